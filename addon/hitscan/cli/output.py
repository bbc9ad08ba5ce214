"""What a command prints."""

import contextlib
import os
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TextIO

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


class ProgressLines:
    """Takes the share that is done, and says it on standard error every few seconds."""

    def __init__(self, doing: str) -> None:
        self._doing, self._last = doing, time.monotonic()

    def __call__(self, share: float) -> None:
        """Take the latest share."""
        if time.monotonic() - self._last >= _PROGRESS_SECONDS:
            self._last = time.monotonic()
            print(f"hitscan: {self._doing}: {share:.0%}", file=sys.stderr, flush=True)


@contextlib.contextmanager
def claim_stdout() -> Iterator[TextIO]:
    """Standard output, for the result alone. Whatever else is printed goes to standard error.

    Blender prints from C, and goes on doing so as it quits, so that lasts until the process ends.
    """
    sys.stdout.flush()
    with (
        contextlib.suppress(BrokenPipeError),
        os.fdopen(os.dup(_STDOUT), "w", encoding="utf-8", errors="replace", newline="") as claimed,
        contextlib.redirect_stdout(sys.stderr),
    ):
        os.dup2(_STDERR, _STDOUT)
        yield claimed


def printable(text: str) -> str:
    """Text in which a name can neither break a line nor steer the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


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
