"""How the files of a batch ended. Each outcome is read from its record when it is asked for."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...jobs.batch.records import RecordHeader, ResultRecord
from ...jobs.batch.tasks import BatchConfig, FileStatus, FileTask, TaskSummary
from ..common.results import DONE, CommandResult, FileOutcome


def failure_reason(header: RecordHeader) -> str | None:
    """Return the message that says why a file has no result, or None if it has one."""
    if header.ending in {FileStatus.CRASHED, FileStatus.TIMED_OUT}:
        return f"{header.ending.replace('_', ' ')}: {header.error}"
    return header.error


def with_file_name(file: Path, message: str) -> str:
    """Return a message prefixed with its file's name, in place of any absolute path it
    starts with.
    """
    whole = str(file.absolute())
    rest = message.removeprefix(whole) if message.startswith(whole) else f": {message}"
    return f"{file}{rest}"


class BatchOutcomes(Sequence[FileOutcome]):
    """The outcomes of a batch's files, in the order of the files, whichever ended first."""

    def __init__(self, batch: BatchConfig, files: list[Path], tasks: list[FileTask]) -> None:
        self._batch, self.files, self.tasks = batch, files, tasks
        self.summaries: dict[int, TaskSummary] = {}

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: Any) -> Any:
        position = range(len(self))[index]
        if isinstance(position, range):
            return [self[each] for each in position]
        record, header = self.record(position), self.header(position)
        document = {} if header.error else record.result()[1] | {"warnings": header.warnings}
        return FileOutcome(
            self.files[position],
            header.ending.exit_status,
            document,
            record.attachments,
            failure_reason(header),
            header.seconds,
        )

    @property
    def status(self) -> int:
        """The highest exit status among the files that have ended."""
        return max((each.ending.exit_status for each in self.summaries.values()), default=DONE)

    def record(self, index: int) -> ResultRecord:
        """Return the record of the file at `index`."""
        return ResultRecord(self._batch, self.tasks[index])

    def header(self, index: int) -> RecordHeader:
        """Read and return the record header of the finished file at `index`."""
        return self.record(index).header()

    def result(self, index: int) -> CommandResult:
        """Return the result of the file at `index`, or raise its error, as if it had run here."""
        record, header = self.record(index), self.header(index)
        if header.ending is FileStatus.BAD_INPUT and header.error:
            raise InputError(header.error)
        if header.error:
            raise InputError(f"{self.files[index]} {failure_reason(header)}")
        return CommandResult(
            *record.result(),
            header.warnings,
            header.errors,
            header.ending is FileStatus.BAD_INPUT,
            record.attachments(),
        )
