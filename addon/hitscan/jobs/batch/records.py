"""What is kept of each finished file, for the summary and for later runs.

A record is three lines of JSON, so that each can be read without those after it: the `Header`,
the command's text and document, and its attachments.
"""

import contextlib
import hashlib
import json
import os
import re
import shutil
import time
import uuid
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import IO, Any

from ...errors import InputError
from .orders import Ending, Job, Order

KEPT_DAYS = 30
"""How long a record that no run has used is kept."""

_OURS = re.compile(r"[0-9a-f]{32}\.(record|log|part)")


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
    size: int = 0
    """Of the lines that follow, in bytes."""


class Record:
    """The record of one job under one set of options."""

    def __init__(self, order: Order, job: Job) -> None:
        paths = [path and os.path.normpath(order.folder / path) for path in job]
        name = hashlib.sha256(json.dumps([order.settings, paths]).encode()).hexdigest()[:32]
        self._path = order.state / f"{name}.record"
        self.log = self._path.with_suffix(".log")
        """What its process printed, if that crashed or ran out of time."""

    def header(self) -> Header | None:
        """None if the record is missing or damaged."""
        try:
            with self._path.open("rb") as file:
                header = Header(**json.loads(file.readline()))
                header.ending = Ending(header.ending)
                is_whole = file.tell() + header.size == os.fstat(file.fileno()).st_size
        except (OSError, ValueError, TypeError):
            return None
        return header if is_whole else None

    def _line(self, index: int) -> dict[str, Any]:
        try:
            with self._path.open("rb") as file:
                for _ in range(index):
                    file.readline()
                return json.loads(file.readline() or "{}")
        except (OSError, ValueError):
            raise InputError(f"{self._path} was lost or damaged; run again with --force") from None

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

    def write(self, header: Header, rest: IO[bytes] | None = None) -> None:
        """Write it whole or not at all. `rest` is a file that is open at the other two lines."""
        header.size = os.fstat(rest.fileno()).st_size - rest.tell() if rest else 0
        draft = self._path.with_name(f"{uuid.uuid4().hex}.part")
        with _writing(self._path.parent):
            with draft.open("wb") as file:
                file.write(json.dumps(asdict(header)).encode() + b"\n")
                if rest:
                    shutil.copyfileobj(rest, file)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self._path)


@contextlib.contextmanager
def _writing(state: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"results cannot be kept in {state}: {error.strerror}; name another folder with --state"
        ) from None


def make_state(state: Path) -> None:
    """Make the folder of the records, and refuse one that cannot be written."""
    with _writing(state):
        if not state.is_dir():
            state.mkdir(parents=True, exist_ok=True)
            (state / ".gitignore").write_text("*\n")
        trial = state / f"{uuid.uuid4().hex}.part"
        trial.touch()
        trial.unlink()


def forget_unused(state: Path) -> None:
    """Delete the records that no run has used for a long time."""
    oldest = time.time() - KEPT_DAYS * 24 * 3600
    with contextlib.suppress(OSError), os.scandir(state) as entries:
        for entry in entries:
            with contextlib.suppress(OSError):
                if _OURS.fullmatch(entry.name) and entry.stat().st_mtime < oldest:
                    Path(entry).unlink()
