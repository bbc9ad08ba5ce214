"""How a command ends: its result, and its exit status."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ...errors import InputError, SetupError

DONE, CHECK_FAILED, BAD_INPUT = 0, 1, 2

EXPECTED_ERRORS = InputError, SetupError, OSError, MemoryError
"""The errors that are no fault of Hitscan's, and so get a message and no traceback."""


def error_message(failure: Exception) -> str:
    """Return the message to show for one of `EXPECTED_ERRORS`."""
    if isinstance(failure, MemoryError):
        return "there is not enough memory; ask for less, or split the file"
    return str(failure)


@dataclass
class CommandResult:
    """What a command gives for one file: text for people, and a JSON document for programs."""

    text: str
    document: dict[str, Any]
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    """Why some of the work was not done, from a command that carries on past what fails."""
    is_bad_input: bool = False
    """Whether any of the errors lies in the input. If none does, a check has failed."""
    attachments: dict[str, Any] = field(default_factory=dict)
    """Data for the command's `finish`, which is never printed. JSON must be able to hold it."""
    written: list[Path] = field(default_factory=list)
    """The files written. A batch runs the input again if any of these is gone or has changed."""

    def __post_init__(self) -> None:
        self.warnings = list(dict.fromkeys(self.warnings))  # several steps may meet one fault

    @property
    def status(self) -> int:
        """The exit status: 0 with no errors, 2 for bad input, and 1 for a failed check."""
        if not self.errors:
            return DONE
        return BAD_INPUT if self.is_bad_input else CHECK_FAILED


class FileOutcome(NamedTuple):
    """How one file ended, as a command's `finish` sees it."""

    file: Path
    status: int
    """The exit status: 0 done, 1 a check failed, 2 bad input, a crash or a time-out."""
    document: dict[str, Any]
    """What --json prints for this file alone, with its warnings. Empty if there is none."""
    attachments: Callable[[], dict[str, Any]]
    """A function that returns the result's attachments. A batch reads them from disk each time."""
    error: str | None
    """Why there is no document, or None if there is one."""
    seconds: float
