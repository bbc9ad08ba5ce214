"""The hidden folders in which files are drafted, beside the place where they are to go.

Each writer of a file has a scratch folder of its own, `.hitscan-HASH/TOKEN`, so any number may
write that file at once. It locks the file `claim` there, and only then makes the folder `new` for
its drafts. The system releases the lock if the writer is killed, and the next writer clears up.

Nothing here uses `tempfile`. Its folders are their owner's alone, and on Windows a file keeps that
when it is moved out. There, it also takes a denial for a clash of names, and tries again for ever.
"""

import atexit
import contextlib
import hashlib
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ..interrupts import interrupts_held

if TYPE_CHECKING:
    from filelock import BaseFileLock

_PREFIX, _LOCK_NAME, _DRAFTS_NAME = ".hitscan-", "claim", "new"
_MKDIR_ATTEMPTS = 5
_DELETE_ATTEMPTS, _RETRY_SECONDS = 20, 0.05
_ABANDONED_SECONDS = 3600
"""The age at which a scratch folder counts as abandoned, if no lock can tell."""


def _token() -> str:
    return os.urandom(4).hex()


def _home_of(target: Path) -> Path:
    """Return the hidden folder that holds this user's scratch folders for the file `target`.

    Users do not share one, since the umask of whoever made it may keep the others out.
    """
    user = os.getuid() if hasattr(os, "getuid") else ""
    digest = hashlib.sha256(os.fsencode(f"{user}/{target.name}")).hexdigest()
    return target.with_name(f"{_PREFIX}{digest[:12]}")


def _lock_of(scratch: Path) -> "BaseFileLock":
    """Return a scratch folder's lock. Acquiring it raises `TimeoutError` if another has it."""
    from filelock import FileLock  # here, so that starting Blender does not load it

    return FileLock(scratch / _LOCK_NAME, timeout=0, fallback_to_soft=False)


def _is_abandoned(scratch: Path) -> bool:
    """Return whether the writer that made a scratch folder is gone."""
    try:
        if (scratch / _DRAFTS_NAME).exists():
            with _lock_of(scratch):
                return True
    except OSError as error:  # some file systems have no locks
        if isinstance(error, TimeoutError | PermissionError):
            return False
    return time.time() - scratch.stat().st_mtime > _ABANDONED_SECONDS


def _blend_beside(scratch: Path) -> Path:
    return scratch.parent.with_name(f"{scratch.parent.name}-{scratch.name}.blend")


def _delete(scratch: Path) -> None:
    """Delete a scratch folder, its writer's .blend, and the folder above it if that is empty."""
    blend = _blend_beside(scratch)
    for each in (blend, Path(f"{blend}@")):  # Blender writes to a name that ends in "@" first
        with contextlib.suppress(OSError):
            each.unlink()
    shutil.rmtree(scratch, ignore_errors=True)
    with contextlib.suppress(OSError):
        scratch.parent.rmdir()


def _make(scratch: Path) -> None:
    """Make a scratch folder, even if a writer that ends meanwhile removes the folder above it."""
    for _ in range(_MKDIR_ATTEMPTS - 1):
        with contextlib.suppress(OSError):
            return scratch.mkdir(parents=True)
    return scratch.mkdir(parents=True)


@contextlib.contextmanager
def draft_folder(target: Path) -> Iterator[Path]:
    """Yield an empty, hidden folder beside `target` for its drafts, and delete that afterwards.

    It is also deleted if the process exits during the block. Any drafts of `target` that a killed
    writer left behind are deleted first.
    """
    home = _home_of(target)
    with contextlib.suppress(OSError):
        for each in list(home.iterdir()):
            with contextlib.suppress(OSError):
                if _is_abandoned(each):
                    _delete(each)
    scratch = home / _token()
    lock = _lock_of(scratch)

    def clean_up() -> None:
        lock.release()
        for _ in range(_DELETE_ATTEMPTS):  # another thread may have a draft open for a moment more
            _delete(scratch)
            if not os.path.exists(scratch):  # noqa: PTH110 (never raises)
                return
            time.sleep(_RETRY_SECONDS)

    atexit.register(clean_up)
    try:
        with interrupts_held():
            _make(scratch)
            with contextlib.suppress(OSError):
                lock.acquire()
        (scratch / _DRAFTS_NAME).mkdir()
        yield scratch / _DRAFTS_NAME
    finally:
        with interrupts_held():
            clean_up()
            atexit.unregister(clean_up)


def blend_beside(draft: Path) -> Path:
    """Return a hidden .blend path in the very folder that the file at `draft` is a draft for.

    It is this writer's alone, and is deleted with the drafts.
    """
    return _blend_beside(draft.parents[1])


def is_draft(path: Path) -> bool:
    """Return whether a path is, or lies in, one of the hidden places where files are drafted."""
    return any(part.startswith(_PREFIX) for part in path.parts)


def try_writing(folder: Path) -> None:
    """Raise `OSError` if nothing can be made in an existing folder. Nothing is left in it."""
    trial = folder / f"{_PREFIX}{_token()}"
    with interrupts_held():
        trial.mkdir()
        trial.rmdir()
