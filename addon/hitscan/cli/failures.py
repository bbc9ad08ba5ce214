"""The outcome of a command that carries on past what fails."""

from dataclasses import dataclass, field

from .output import Result


@dataclass
class PartialResult(Result):
    """What was done, and why the rest was not."""

    errors: list[str] = field(default_factory=list)
    is_bad_input: bool = False
    """Whether any error lies in the input. If none does, a check has failed."""
