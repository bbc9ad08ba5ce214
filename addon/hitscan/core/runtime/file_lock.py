"""A lock between processes, which the system releases if its holder dies."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

_LONGEST_WAIT_SECONDS = 300
"""Far longer than any kernel takes to compile: after this, the holder must have been suspended."""


@contextlib.contextmanager
def best_effort_lock(path: Path) -> Iterator[None]:
    """Hold a lock file during the block, and delete it afterwards.

    The lock only saves duplicate work, so the block also runs if the lock cannot be had.
    """
    from filelock import FileLock  # here, since a process that compiles nothing has no use for it

    with contextlib.ExitStack() as stack:
        stack.callback(_remove, path)
        with contextlib.suppress(OSError):
            stack.enter_context(FileLock(path, _LONGEST_WAIT_SECONDS, fallback_to_soft=False))
        yield


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink()
