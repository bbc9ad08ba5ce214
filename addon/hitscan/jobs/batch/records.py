"""What is kept of each finished file, for the summary and for later runs.

A record is a checksum of the rest, and then three lines of JSON, so that each can be read without
those after it: the `Header`, the command's text and document, and its attachments.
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
from ...formats.folder import Folder
from .tasks import Ending, Job, Order

KEPT_DAYS = 30
"""How long a record that no run has used is kept."""

_OURS = re.compile(r"[0-9a-f]{32}\.(record|log)")


@dataclass
class Header:
    """How a file ended, and what must stay as it is for that to stand."""

    ending: Ending
    error: str | None = None
    """Why there is no result."""
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    seconds: float = 0.0
    run: str = ""
    version: str = ""
    """Of the program that gave the result. Empty if no later run may take it."""
    stamps: dict[str, Any] = field(default_factory=dict)
    """Of each file that was read or written."""


class Record:
    """The record of one job under one set of options."""

    def __init__(self, order: Order, job: Job) -> None:
        paths = [path and os.path.normpath(order.folder / path) for path in job]
        name = hashlib.sha256(json.dumps([order.settings, paths]).encode()).hexdigest()[:32]
        self._path = order.state / f"{name}.record"
        self.log = self._path.with_suffix(".log")
        """What its process printed, if that crashed or ran out of time."""

    def is_intact(self) -> bool:
        """Whether it is there, and just as it was written. This alone reads all of it."""
        try:
            checksum, _, lines = self._path.read_bytes().partition(b"\n")
        except OSError:
            return False
        return checksum == _checksum(lines)

    def _line(self, index: int) -> dict[str, Any]:
        try:
            with self._path.open("rb") as file:
                return json.loads(next(itertools.islice(file, 1 + index, None)))
        except (OSError, ValueError, StopIteration):
            raise InputError(
                f"{self._path} was lost or damaged; its folder must stay in place during a run, "
                "on storage that every worker shares"
            ) from None

    def header(self) -> Header:
        """How the file ended."""
        header = Header(**self._line(0))
        header.ending = Ending(header.ending)
        return header

    def result(self) -> tuple[str, dict[str, Any]]:
        """The command's text and its document; both are empty if it gave none."""
        line = self._line(1)
        return line.get("text", ""), line.get("document", {})

    def attachments(self) -> dict[str, Any]:
        """The command's attachments."""
        return self._line(2)

    def keep(self) -> None:
        """Note that a run has used it."""
        with contextlib.suppress(OSError):
            os.utime(self._path)

    def write(self, header: Header, rest: bytes = b"") -> None:
        """Write it whole or not at all. `rest` is the other two lines, if there is a result."""
        lines = json.dumps(asdict(header)).encode() + b"\n" + (rest or b"{}\n{}\n")
        with _writing(), Folder(self._path.parent).drafting(self._path.name) as draft:
            draft.write_bytes(_checksum(lines) + b"\n" + lines)


def _checksum(lines: bytes) -> bytes:
    return hashlib.sha256(lines).hexdigest().encode()


@contextlib.contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(
            f"results cannot be kept: {error}; name another folder with --state"
        ) from None


def make_state(state: Path) -> None:
    """Make the folder of the records, and refuse one that cannot be written."""
    with _writing():
        folder = Folder(state)
        folder.require_writable()
        if not state.is_dir():
            with folder.drafting(".gitignore") as draft:
                draft.write_text("*\n")


def forget_unused(state: Path) -> None:
    """Delete the records that no run has used for a long time."""
    oldest = time.time() - KEPT_DAYS * 24 * 3600
    with contextlib.suppress(OSError), os.scandir(state) as entries:
        for entry in entries:
            with contextlib.suppress(OSError):
                if _OURS.fullmatch(entry.name) and entry.stat().st_mtime < oldest:
                    Path(entry).unlink()
