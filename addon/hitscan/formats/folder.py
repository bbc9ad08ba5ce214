"""The output folder of a job. Files are written to it atomically: whole, or not at all."""

import contextlib
import os
import shutil
import stat
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from ..errors import InputError
from ..interrupts import interrupts_held
from .drafts import draft_folder, is_draft, try_writing

TRUNCATED_REASON = "it was cut short, so the disk may be full"
"""The reason to give when a file that was just written turns out to be truncated."""

_IS_WINDOWS = sys.platform == "win32"
_DEVICE_PREFIX = "\\\\.\\"
"""How Windows begins the full path of a reserved name, such as NUL or COM1."""
_RETRY_SECONDS, _RETRIES = 0.05, 40
_READ_WRITE = 0o666


def real_path(path: Path) -> Path:
    """Return the absolute path with every link resolved, whether or not it exists."""
    return Path(os.path.realpath(path))


def write_error(path: Path, cause: OSError) -> InputError:
    """Return the error that says why the file `path` cannot be written.

    If the fault is another file's, such as one that had to be read, the error begins with that.
    """
    reason, target = cause.strerror or cause, real_path(path)
    if isinstance(cause.filename, str | Path):
        culprit = Path(cause.filename)
        if not (is_draft(culprit) or real_path(culprit) in {target, *target.parents}):
            return InputError(f"{culprit} cannot be used: {reason}. It is needed for {path.name}")
    return InputError(f"{path} cannot be written: {reason}")


def move_file(source: Path, target: Path) -> None:
    """Rename `source` to `target`, in place of any file there.

    Windows refuses while either is open. A virus scanner, an engine's importer or another writer
    soon lets go, so there this waits for up to 2 s.
    """
    for _ in range(_RETRIES if _IS_WINDOWS else 0):
        try:
            source.replace(target)
        except PermissionError:
            time.sleep(_RETRY_SECONDS)
        else:
            return
    source.replace(target)


def _require_replaceable(target: Path) -> None:
    """Raise `InputError` if this is Windows, and it would not let the file `target` be replaced."""
    if not (_IS_WINDOWS and target.exists()):
        return
    if not os.access(target, os.W_OK):
        raise InputError(f"{target} cannot be written: it is read-only")
    try:
        move_file(target, target)
    except PermissionError:
        raise InputError(
            f"{target} cannot be replaced: another program has it open, or you may not change it"
        ) from None


def _finish_draft(draft: Path) -> None:
    """Give a draft the permissions of a file made plainly beside it, and force it to the disk.

    USD sets a mode of its own, which overrides a folder's default ACL. A file server may not report
    a full disk until the file is forced out.
    """
    status, plain_mode = draft.stat(), draft.parent.stat().st_mode & _READ_WRITE
    is_backup = status.st_nlink > 1  # a link to the file that is being replaced
    if stat.S_IMODE(status.st_mode) != plain_mode and not is_backup:
        with contextlib.suppress(OSError):  # some file systems have no modes
            draft.chmod(plain_mode)
    with draft.open("r+b") as file:
        os.fsync(file.fileno())


class OutputFolder:
    """A folder that files are written to atomically.

    `source` is an input file that they must never replace. Where a file in the folder is a symbolic
    link, the link stays and its target is written.
    """

    def __init__(self, path: Path, source: Path | None = None) -> None:
        self.path, self._source = real_path(path), source
        try:
            if not (nearest := self._nearest_existing()).is_dir():
                raise InputError(f"{nearest} is a file; name a folder to write to")
        except OSError as error:
            raise InputError(f"{path} cannot be used: {error.strerror}") from None

    def _nearest_existing(self) -> Path:
        """Return the folder's path if it exists, or else its nearest ancestor that does."""
        for each in (self.path, *self.path.parents):
            if each.exists():
                return each
        raise InputError(f"{self.path} cannot be used: there is no drive {self.path.anchor}")

    def require_writable(self) -> None:
        """Raise `InputError` if files cannot be created in the folder.

        Call it before the work is done.
        """
        try:
            try_writing(self._nearest_existing())
        except OSError as error:
            raise InputError(f"{self.path} cannot be written: {error.strerror}") from None

    def scratch(self) -> contextlib.AbstractContextManager[Path]:
        """Return a context that yields a hidden, temporary folder on this folder's disk.

        The output folder itself is not made. Entering the context may raise `OSError`.
        """
        return draft_folder(self._nearest_existing() / "scratch")

    def _target_of(self, path: Path) -> Path:
        """Return the file that writing to `path` replaces, or raise `InputError` if it must not."""
        target = real_path(path)
        if target.is_symlink():
            raise InputError(f"{path} is a link that leads in a circle")
        if target.is_dir():
            raise InputError(f"{path} is a folder")
        if str(target).startswith(_DEVICE_PREFIX) or (target.exists() and not target.is_file()):
            raise InputError(f"{path} is a device or a pipe, not a file; choose another name")
        if self._source and target.exists() and target.samefile(self._source):
            raise InputError(f"{path} is the input; choose another folder")
        return target

    def _commit_drafts(self, last: Path, destination: Path, drafted_in: Path) -> None:
        """Move `last` and all the files beside or below it into `destination`, `last` at the end.

        They inherited the permissions of the folder `drafted_in`. A file whose target lies in any
        other, and perhaps on another disk, is first copied to a draft there.
        """
        drafts, moves = last.parent, {}
        others = [each for each in drafts.rglob("*") if each.is_file() and each != last]
        with contextlib.ExitStack() as copies:
            for each in (*others, last):  # all that may fail, before anything is replaced
                draft, target = each, self._target_of(destination / each.relative_to(drafts))
                if target.parent != drafted_in:
                    draft = copies.enter_context(draft_folder(target)) / target.name
                    shutil.copyfile(each, draft)
                _finish_draft(draft)
                _require_replaceable(target)
                moves[draft] = target
            with interrupts_held():
                for draft, target in moves.items():
                    move_file(draft, target)

    @contextlib.contextmanager
    def atomic_write(self, name: str) -> Iterator[Path]:
        """Yield a temporary path at which to write a draft of the file `name`.

        If the `with` block succeeds, the draft is moved into the folder, after any other files that
        were written beside it. Engines that watch the folder ignore drafts, because they lie in a
        folder whose name begins with a dot.
        """
        path = self.path / name
        try:
            target = self._target_of(path)
            with draft_folder(target) as drafts:
                yield drafts / path.name
                self._commit_drafts(drafts / path.name, path.parent, target.parent)
        except OSError as error:
            raise write_error(path, error) from None


def require_writable_file(path: Path) -> None:
    """Raise `InputError` if the file `path`, or its target if it is a link, cannot be written.

    Call it before the work is done.
    """
    try:
        target = OutputFolder(path.parent)._target_of(path)
    except OSError as error:
        raise InputError(f"{path} cannot be used: {error.strerror}") from None
    OutputFolder(target.parent).require_writable()
