"""The output folder of a job. Files are written to it atomically: whole, or not at all."""

import contextlib
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ..errors import InputError

TRUNCATED_REASON = "it was cut short, so the disk may be full"
"""The reason to give when a file that was just written turns out to be truncated."""

_LOCK_NAME = "claim"
"""The file that a draft's writer keeps locked. The system unlocks it if the writer is killed."""


def draft_name(name: str) -> str:
    """Return the hidden name, `.hitscan-` and a hash, that holds the drafts of the file `name`."""
    return f".hitscan-{hashlib.sha256(os.fsencode(name)).hexdigest()[:12]}"


def _lock(scratch: Path) -> contextlib.AbstractContextManager[object]:
    """Return the lock of a scratch folder. Entering it raises `TimeoutError` if another has it."""
    from filelock import FileLock  # here, so that starting Blender does not load it

    return FileLock(scratch / _LOCK_NAME, timeout=0, fallback_to_soft=False)


def _is_in_use(scratch: Path) -> bool:
    """Return whether a running writer, or another user, owns a scratch folder."""
    try:
        with _lock(scratch):
            return False
    except OSError as error:
        return isinstance(error, TimeoutError | PermissionError)


@contextlib.contextmanager
def _scratch_for(folder: Path, name: str) -> Iterator[Path]:
    """Yield an empty, hidden folder for the drafts of one file, and delete it afterwards.

    Any drafts of that file which a killed writer left behind are deleted first.
    """
    home = folder / draft_name(name)
    for each in list(home.glob("*")):
        if not _is_in_use(each):
            shutil.rmtree(each, ignore_errors=True)
    home.mkdir(parents=True, exist_ok=True)
    try:
        with (
            tempfile.TemporaryDirectory(dir=home, ignore_cleanup_errors=True) as scratch,
            contextlib.ExitStack() as locks,
        ):
            with contextlib.suppress(OSError):  # some file systems have no locks
                locks.enter_context(_lock(Path(scratch)))
            (drafts := Path(scratch, "new")).mkdir()
            yield drafts
    finally:
        with contextlib.suppress(OSError):
            home.rmdir()


def _sync_to_disk(path: Path) -> None:
    """Force a file's content to the disk. A file server may not report a full disk until then."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


class OutputFolder:
    """A folder that files are written to atomically.

    `source` is an input file that they must never replace.
    """

    def __init__(self, path: Path, source: Path | None = None) -> None:
        self.path, self._source = Path(os.path.realpath(path)), source
        try:
            if not (nearest := self._nearest_existing()).is_dir():
                raise InputError(f"{nearest} is a file; name a folder to write to")
        except OSError as error:
            raise InputError(f"{path} cannot be used: {error.strerror}") from None

    def _nearest_existing(self) -> Path:
        """Return the folder's path if it exists, or else its nearest ancestor that does."""
        return next(each for each in (self.path, *self.path.parents) if each.exists())

    def require_writable(self) -> None:
        """Raise `InputError` if files cannot be created in the folder.

        Call it before the work is done.
        """
        try:
            tempfile.TemporaryFile(dir=self._nearest_existing()).close()
        except OSError as error:
            raise InputError(f"{self.path} cannot be written: {error.strerror}") from None

    def _check_target(self, target: Path) -> None:
        """Raise `InputError` if the file to be replaced is a folder or is the input file."""
        if target.is_dir():
            raise InputError(f"{target} is a folder")
        if self._source and target.exists() and target.samefile(self._source):
            raise InputError(f"{target} is the input; choose another folder")

    def _commit_drafts(self, drafts: Path, last: Path) -> None:
        """Move every file under `drafts` into the output folder, with `last` after the others."""
        others = (each for each in drafts.rglob("*") if each.is_file() and each != last)
        moves = {each: self.path / each.relative_to(drafts) for each in (*others, last)}
        for draft, target in moves.items():  # all that may fail, before anything is replaced
            self._check_target(target)
            _sync_to_disk(draft)
            target.parent.mkdir(exist_ok=True)
        for draft, target in moves.items():
            draft.replace(target)

    @contextlib.contextmanager
    def atomic_write(self, name: str) -> Iterator[Path]:
        """Yield a temporary path at which to write a draft of the file `name`.

        If the `with` block succeeds, the draft is moved into the folder, after any other files that
        were written beside it. Engines that watch the folder ignore drafts, because they lie in a
        folder whose name begins with a dot.
        """
        try:
            self._check_target(self.path / name)
            with _scratch_for(self.path, name) as drafts:
                draft = drafts / name
                draft.parent.mkdir(exist_ok=True)
                yield draft
                self._commit_drafts(drafts, draft)
        except OSError as error:
            reason = error.strerror or error
            raise InputError(f"{self.path / name} cannot be written: {reason}") from None
