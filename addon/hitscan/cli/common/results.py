"""How a command ends: its result, and its exit status."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ...errors import InputError, SetupError

DONE, CHECK_FAILED, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130

FAILURES = InputError, SetupError, OSError, MemoryError
"""What is no fault of Hitscan's, and so gets a message and no traceback."""


def reason_of(failure: Exception) -> str:
    """The message for one of `FAILURES`."""
    if isinstance(failure, MemoryError):
        return "there is not enough memory; ask for less, or split the file"
    return str(failure)


@dataclass
class CommandResult:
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


class FileOutcome(NamedTuple):
    """How one file ended, for a command's `finish`."""

    file: Path
    status: int
    """0 done, 1 a check failed, 2 bad input, a crash or a time-out."""
    document: dict[str, Any]
    """What --json prints for this file alone, with its warnings. Empty if there is none."""
    attachments: Callable[[], dict[str, Any]]
    """Gives the result's. In a batch they are read from disk each time, and never kept."""
    error: str | None
    """Why there is no document."""
    seconds: float
