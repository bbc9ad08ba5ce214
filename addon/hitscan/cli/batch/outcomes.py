"""How the files of a batch ended. Each is read from its record when it is asked for."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...jobs.batch.records import Header, Record
from ...jobs.batch.tasks import Ending, Job, Order, Verdict
from ..common.results import DONE, CommandResult, FileOutcome


def reason(header: Header) -> str | None:
    """Why a file has no result, if it has none."""
    if header.ending in {Ending.CRASHED, Ending.TIMED_OUT}:
        return f"{header.ending.replace('_', ' ')}: {header.error}"
    return header.error


def about(file: Path, message: str) -> str:
    """A message that begins with its file's name, once."""
    whole = str(file.absolute())
    rest = message.removeprefix(whole) if message.startswith(whole) else f": {message}"
    return f"{file}{rest}"


class Outcomes(Sequence[FileOutcome]):
    """In the order of the files, whichever ended first."""

    def __init__(self, order: Order, files: list[Path], jobs: list[Job]) -> None:
        self._order, self.files, self.jobs = order, files, jobs
        self.verdicts: dict[int, Verdict] = {}

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: Any) -> Any:
        place = range(len(self))[index]
        if isinstance(place, range):
            return [self[each] for each in place]
        record, header = self.record(place), self.header(place)
        document = {} if header.error else record.result()[1] | {"warnings": header.warnings}
        return FileOutcome(
            self.files[place],
            header.ending.status,
            document,
            record.attachments,
            reason(header),
            header.seconds,
        )

    @property
    def status(self) -> int:
        """The worst of the files' exit statuses."""
        return max((each.ending.status for each in self.verdicts.values()), default=DONE)

    def record(self, index: int) -> Record:
        """A file's record."""
        return Record(self._order, self.jobs[index])

    def header(self, index: int) -> Header:
        """The header of a finished file's record."""
        return self.record(index).header()

    def result(self, index: int) -> CommandResult:
        """What the command would have returned or raised, had it run in this process."""
        record, header = self.record(index), self.header(index)
        if header.ending is Ending.BAD_INPUT and header.error:
            raise InputError(header.error)
        if header.error:
            raise InputError(f"{self.files[index]} {reason(header)}")
        return CommandResult(
            *record.result(),
            header.warnings,
            header.errors,
            header.ending is Ending.BAD_INPUT,
            record.attachments(),
        )
