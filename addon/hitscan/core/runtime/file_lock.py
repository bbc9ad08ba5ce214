"""A lock between processes, which the system releases if its holder dies."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

_LONGEST_WAIT_SECONDS = 300
"""Far longer than any kernel takes to compile: after this, the holder must have been suspended."""


@contextlib.contextmanager
def best_effort_lock(path: Path, *, wait: bool = True) -> Iterator[bool]:
    """Hold a lock file during the block, and delete it afterwards.

    The block is given True if another process still holds the lock. The lock only saves duplicate
    work, so the block runs in that case too, and also where the file system has no locks.
    """
    import filelock  # here, since a process that compiles nothing has no use for it

    lock = filelock.FileLock(path, _LONGEST_WAIT_SECONDS if wait else 0, fallback_to_soft=False)
    is_held_elsewhere = False
    try:
        lock.acquire()
    except OSError as error:
        is_held_elsewhere = isinstance(error, filelock.Timeout)
    try:
        yield is_held_elsewhere
    finally:
        lock.release()
        if not is_held_elsewhere:
            with contextlib.suppress(OSError):
                path.unlink()
