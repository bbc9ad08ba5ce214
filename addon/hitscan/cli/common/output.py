"""Standard output, for the result; and standard error, for everything else."""

import contextlib
import os
import sys
import time
from collections.abc import Iterator
from typing import TextIO

from ...errors import InputError
from .tables import printable

_STDOUT, _STDERR = 1, 2
_PROGRESS_SECONDS = 5


class ProgressLines:
    """Takes the share that is done, and says it on standard error every few seconds."""

    def __init__(self, doing: str) -> None:
        self._doing, self._last = doing, time.monotonic()

    def __call__(self, share: float) -> None:
        """Take the latest share."""
        if time.monotonic() - self._last >= _PROGRESS_SECONDS:
            self._last = time.monotonic()
            log_line(f"hitscan: {self._doing}: {share:.0%}")


@contextlib.contextmanager
def claim_stdout() -> Iterator[TextIO]:
    """Standard output, for the result alone. Whatever else is printed goes to standard error.

    Blender prints from C, and goes on doing so as it quits, so that lasts until the process ends.
    """
    sys.stdout.flush()
    claimed = os.fdopen(os.dup(_STDOUT), "w", encoding="utf-8", errors="replace", newline="")
    os.dup2(_STDERR, _STDOUT)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield claimed
    finally:
        with contextlib.suppress(OSError):  # `printing` has told of it
            claimed.close()


@contextlib.contextmanager
def printing(output: TextIO) -> Iterator[None]:
    """While a result is printed. Its reader may leave early, as `head` does."""
    try:
        yield
        output.flush()
    except BrokenPipeError:
        pass
    except OSError as error:
        raise InputError(f"the result cannot be printed: {error.strerror}") from None


def log_line(line: str) -> None:
    """Print a line on standard error. A log that is closed or full stops no work."""
    with contextlib.suppress(OSError):
        print(printable(line), file=sys.stderr, flush=True)


def log_problem(kind: str, message: str) -> None:
    """Print a warning or an error."""
    log_line(f"hitscan: {kind}: {message}")
