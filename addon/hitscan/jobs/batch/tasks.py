"""What a batch is asked to do, and how each of its files ends."""

import enum
import uuid
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple


@dataclass(frozen=True)
class BatchConfig:
    """The settings that all the files of one batch share."""

    arguments: tuple[str, ...]
    """The command line, without FILE and --out."""
    settings: str
    """Text that changes whenever an option changes the result. It keys the records."""
    state: Path
    """The folder that holds the records."""
    inputs: tuple[Path, ...] = ()
    """The files that the options name, which every task reads."""
    timeout: float | None = None
    threads: int | None = None
    force: bool = False
    folder: Path = field(default_factory=Path.cwd)
    """The folder that relative paths start from."""
    run: str = field(default_factory=lambda: uuid.uuid4().hex)
    """A random id that tells this run's records from those of earlier runs."""


class FileTask(NamedTuple):
    """One input file of a batch, and the path of its output if it has one."""

    file: Path
    out: Path | None


class FileStatus(enum.StrEnum):
    """The way in which one file's command ended. The values appear in JSON."""

    DONE = "done"
    FAILED = "failed"
    BAD_INPUT = "bad_input"
    CRASHED = "crashed"
    TIMED_OUT = "timed_out"

    @property
    def exit_status(self) -> int:
        """The exit status for this ending: 0 if done, 1 if a check failed, and otherwise 2."""
        return {FileStatus.DONE: 0, FileStatus.FAILED: 1}.get(self, 2)


class TaskSummary(NamedTuple):
    """All that stays in memory about a finished file. The rest is in its record."""

    ending: FileStatus
    seconds: float
    is_skipped: bool = False
    """Whether an earlier run's result was reused."""


class StoppedError(Exception):
    """Raised for a file that was not finished because the run was interrupted."""
