"""The record that is kept on disk of each finished file, for the summary and for later runs.

A record is a checksum of the rest, and then three lines of JSON, so that each can be read without
those after it: the header, the command's text and document, and its attachments.
"""

import contextlib
import hashlib
import itertools
import json
import os
import re
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...formats.folder import OutputFolder
from .tasks import BatchConfig, FileStatus, FileTask

KEPT_DAYS = 30
"""The number of days after which a record that no run has used is deleted."""

_RECORD_NAME = re.compile(r"[0-9a-f]{32}\.(record|log)")


@dataclass
class RecordHeader:
    """How a file ended, and what must stay unchanged for a later run to reuse its result.

    The field names are keys in the stored JSON.
    """

    ending: FileStatus
    error: str | None = None
    """Why there is no result, or None if there is one."""
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    seconds: float = 0.0
    run: str = ""
    """The id of the run that wrote the record."""
    version: str = ""
    """The version of the program that gave the result. Empty if no later run may reuse it."""
    stamps: dict[str, Any] = field(default_factory=dict)
    """The stamp of each file that was read or written, by its path."""


class ResultRecord:
    """The file in the state folder that holds one task's result under one set of options."""

    def __init__(self, batch: BatchConfig, task: FileTask) -> None:
        paths = [path and os.path.normpath(batch.folder / path) for path in task]
        name = hashlib.sha256(json.dumps([batch.settings, paths]).encode()).hexdigest()[:32]
        self._path = batch.state / f"{name}.record"
        self.log = self._path.with_suffix(".log")
        """The path of the child's output, which is kept if the child crashed or ran out of time."""

    def is_intact(self) -> bool:
        """Return whether the record exists and matches its checksum. Only this reads all of it."""
        try:
            checksum, _, lines = self._path.read_bytes().partition(b"\n")
        except OSError:
            return False
        return checksum == _checksum(lines)

    def _line(self, index: int) -> dict[str, Any]:
        """Return one of the record's three lines of JSON, parsed."""
        try:
            with self._path.open("rb") as file:
                return json.loads(next(itertools.islice(file, 1 + index, None)))
        except (OSError, ValueError, StopIteration):
            raise InputError(
                f"{self._path} was lost or damaged; its folder must stay in place during a run, "
                "on storage that every worker shares"
            ) from None

    def header(self) -> RecordHeader:
        """Read and return the record's header."""
        header = RecordHeader(**self._line(0))
        header.ending = FileStatus(header.ending)
        return header

    def result(self) -> tuple[str, dict[str, Any]]:
        """Read and return the command's text and its document. Both are empty if it gave none."""
        line = self._line(1)
        return line.get("text", ""), line.get("document", {})

    def attachments(self) -> dict[str, Any]:
        """Read and return the attachments of the command's result."""
        return self._line(2)

    def touch(self) -> None:
        """Mark the record as used now, so that it is not deleted as old."""
        with contextlib.suppress(OSError):
            os.utime(self._path)

    def write(self, header: RecordHeader, rest: bytes = b"") -> None:
        """Write the record atomically. `rest` is its last two lines, if there is a result."""
        lines = json.dumps(asdict(header)).encode() + b"\n" + (rest or b"{}\n{}\n")
        with (
            _explaining_write_errors(),
            OutputFolder(self._path.parent).atomic_write(self._path.name) as draft,
        ):
            draft.write_bytes(_checksum(lines) + b"\n" + lines)


def _checksum(lines: bytes) -> bytes:
    return hashlib.sha256(lines).hexdigest().encode()


@contextlib.contextmanager
def _explaining_write_errors() -> Iterator[None]:
    """Add advice about --state to an InputError that the block raises."""
    try:
        yield
    except InputError as error:
        raise InputError(
            f"results cannot be kept: {error}; name another folder with --state"
        ) from None


def make_state_folder(state: Path) -> None:
    """Make the folder for the records, or raise InputError if it cannot be written."""
    with _explaining_write_errors():
        folder = OutputFolder(state)
        folder.require_writable()
        if not state.is_dir():
            with folder.atomic_write(".gitignore") as draft:
                draft.write_text("*\n")


def delete_old_records(state: Path) -> None:
    """Delete the records and logs that no run has used for `KEPT_DAYS` days."""
    oldest = time.time() - KEPT_DAYS * 24 * 3600
    with contextlib.suppress(OSError), os.scandir(state) as entries:
        for entry in entries:
            with contextlib.suppress(OSError):
                if _RECORD_NAME.fullmatch(entry.name) and entry.stat().st_mtime < oldest:
                    Path(entry).unlink()
