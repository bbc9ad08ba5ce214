"""What a command prints."""

import contextlib
import os
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO

from ..errors import InputError, SetupError

DONE, CHECK_FAILED, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130

FAILURES = InputError, SetupError, OSError, MemoryError
"""What is no fault of Hitscan's, and so gets a message and no traceback."""

_STDOUT, _STDERR = 1, 2
_PROGRESS_SECONDS = 5


@dataclass
class Result:
    """A command's outcome, for people and for programs."""

    text: str
    document: dict[str, Any]
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    """Why some of the work was not done, by a command that carries on past what fails."""
    is_bad_input: bool = False
    """Whether any error lies in the input. If none does, a check has failed."""
    attachments: dict[str, Any] = field(default_factory=dict)
    """For the command's `finish`, and never printed. JSON must be able to hold it."""
    written: list[Path] = field(default_factory=list)
    """Its output. A batch does the file again if any of these is gone or has changed."""

    def __post_init__(self) -> None:
        self.warnings = list(dict.fromkeys(self.warnings))  # several steps may meet one fault

    @property
    def status(self) -> int:
        """The exit status."""
        if not self.errors:
            return DONE
        return BAD_INPUT if self.is_bad_input else CHECK_FAILED


class Outcome:
    """How one file ended, for a command's `finish`."""

    def __init__(
        self,
        file: Path,
        status: int,
        document: dict[str, Any],
        attachments: dict[str, Any] | Callable[[], dict[str, Any]],
        error: str | None,
        seconds: float,
    ) -> None:
        self.file = file
        self.status = status
        """0 done, 1 a check failed, 2 bad input, a crash or a time-out."""
        self.document = document
        """What --json prints for this file alone, with its warnings. Empty if there is none."""
        self.error = error
        """Why there is no document."""
        self.seconds = seconds
        self._attachments = attachments

    @property
    def attachments(self) -> dict[str, Any]:
        """The result's. In a batch they are read from disk each time, and never kept."""
        return self._attachments() if callable(self._attachments) else self._attachments


class ProgressLines:
    """Takes the share that is done, and says it on standard error every few seconds."""

    def __init__(self, doing: str) -> None:
        self._doing, self._last = doing, time.monotonic()

    def __call__(self, share: float) -> None:
        """Take the latest share."""
        if time.monotonic() - self._last >= _PROGRESS_SECONDS:
            self._last = time.monotonic()
            note(f"hitscan: {self._doing}: {share:.0%}")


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


def reason_of(failure: Exception) -> str:
    """The message for one of `FAILURES`."""
    if isinstance(failure, MemoryError):
        return "there is not enough memory; ask for less, or split the file"
    return str(failure)


def printable(text: str) -> str:
    """Text in which a name can neither break a line nor steer the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def note(line: str) -> None:
    """Print a line on standard error. A log that is closed or full stops no work."""
    with contextlib.suppress(OSError):
        print(printable(line), file=sys.stderr, flush=True)


def complain(kind: str, message: str) -> None:
    """Print a warning or an error."""
    note(f"hitscan: {kind}: {message}")


def number(value: float) -> str:
    """A length, to the tenth of a millimetre."""
    return f"{round(value, 4) + 0.0:.4f}"


def vector(values: Any) -> str:
    """Three numbers, as the command line takes them."""
    return " ".join(map(number, values))


def table(rows: list[list[str]]) -> str:
    """Rows in columns that line up."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
