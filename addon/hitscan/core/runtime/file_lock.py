"""Taking turns with other processes, by a lock that the system lifts if its holder dies."""

import contextlib
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO

_PAUSE_SECONDS = 0.1
_LONGEST_WAIT_SECONDS = 300
"""Far longer than any kernel compiles: the holder must have been suspended."""

if sys.platform == "win32":
    import msvcrt

    def _lock(file: IO[bytes]) -> None:
        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
else:
    import fcntl

    def _lock(file: IO[bytes]) -> None:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _wait_for(file: IO[bytes]) -> None:
    deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
    while time.monotonic() < deadline:
        with contextlib.suppress(BlockingIOError, PermissionError):
            return _lock(file)
        time.sleep(_PAUSE_SECONDS)
    return None


@contextlib.contextmanager
def turn(path: Path) -> Iterator[None]:
    """Wait for whoever holds this file. It only saves work: without a lock, go ahead anyway."""
    with contextlib.ExitStack() as stack:
        stack.callback(_remove, path)
        with contextlib.suppress(OSError):
            _wait_for(stack.enter_context(path.open("ab")))
        yield


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink()
