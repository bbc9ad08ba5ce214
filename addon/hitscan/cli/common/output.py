"""Standard output, which is for the result alone, and standard error, which is for all else."""

import contextlib
import io
import os
import sys
import time
from collections.abc import Iterator
from typing import TextIO

from ...errors import InputError
from ...steps import Status
from .tables import printable

_STDOUT, _STDERR = 1, 2
_PROGRESS_SECONDS = 2


class ProgressLines:
    """A callback for a job's status that prints it on standard error every few seconds."""

    def __init__(self) -> None:
        self._last = time.monotonic()

    def __call__(self, status: Status) -> None:
        """Print the stage and how much of it is done, if enough time has passed since the last."""
        if time.monotonic() - self._last >= _PROGRESS_SECONDS:
            self._last = time.monotonic()
            log_line(f"hitscan: {status.stage.lower()}: {status.fraction:.0%}")


def use_utf8() -> None:
    """Make standard output and standard error UTF-8, as Blender's own messages on them are.

    In a pipe or a file, Python would use the locale's encoding, which on Windows is a code page.
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


@contextlib.contextmanager
def claim_stdout() -> Iterator[TextIO]:
    """Give a stream on standard output, and send everything else that is printed to standard error.

    Blender prints from C, and goes on doing so as it quits, so the redirection lasts until the
    process ends.
    """
    sys.stdout.flush()
    claimed = os.fdopen(os.dup(_STDOUT), "w", encoding="utf-8", errors="replace", newline="")
    os.dup2(_STDERR, _STDOUT)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield claimed
    finally:
        with contextlib.suppress(OSError):  # `guarding_output` has reported the error
            claimed.close()


@contextlib.contextmanager
def guarding_output(output: TextIO) -> Iterator[None]:
    """Flush `output` after the block, and turn a failure to write it into InputError.

    A broken pipe is ignored, since a reader may leave early, as `head` does.
    """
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
    """Print "hitscan: KIND: MESSAGE" on standard error, where `kind` is "warning" or "error"."""
    log_line(f"hitscan: {kind}: {message}")
