"""What a batch is asked to do, and how each of its files ends."""

import enum
import uuid
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple


@dataclass(frozen=True)
class Order:
    """What all the files of one run share."""

    arguments: tuple[str, ...]
    """The command line, less FILE and --out."""
    settings: str
    """Any text that changes whenever an option changes the result."""
    state: Path
    """The folder of the records."""
    inputs: tuple[Path, ...] = ()
    """Files that the options name, which every job reads."""
    timeout: float | None = None
    threads: int | None = None
    force: bool = False
    folder: Path = field(default_factory=Path.cwd)
    """What relative paths start from."""
    run: str = field(default_factory=lambda: uuid.uuid4().hex)


class Job(NamedTuple):
    """One file, and where its output goes."""

    file: Path
    out: Path | None


class Ending(enum.StrEnum):
    """How a file ended."""

    DONE = "done"
    FAILED = "failed"
    BAD_INPUT = "bad_input"
    CRASHED = "crashed"
    TIMED_OUT = "timed_out"

    @property
    def status(self) -> int:
        """The exit status that stands for it."""
        return {Ending.DONE: 0, Ending.FAILED: 1}.get(self, 2)


class Verdict(NamedTuple):
    """All that stays in memory of a finished file. The rest is in its record."""

    ending: Ending
    seconds: float
    is_skipped: bool = False
    """Whether an earlier run's result stands."""


class StoppedError(Exception):
    """The run was interrupted before this file was done."""
