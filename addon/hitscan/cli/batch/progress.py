"""A batch's progress on standard error: a bar on a terminal, and in a log a line for each file."""

import datetime
import shutil
import sys
import threading
import time
from pathlib import Path

from ...jobs.batch.records import Header
from ...jobs.batch.tasks import Verdict
from ..common.output import log_line
from .outcomes import about, reason

_BAR_WIDTH = 20


def duration(seconds: float) -> str:
    """A time as people read it."""
    return f"{seconds:.1f} s" if seconds < 60 else str(datetime.timedelta(seconds=round(seconds)))


def _ending_text(verdict: Verdict) -> str:
    """How a file ended, in a few words."""
    when = "unchanged" if verdict.is_skipped else duration(verdict.seconds)
    return f"{verdict.ending.replace('_', ' ')} ({when})"


class Progress:
    """Use it in a `with`, which takes the bar away. Any thread may call `say`."""

    def __init__(self, total: int) -> None:
        self._total, self._done, self._skipped, self._failed = total, 0, 0, 0
        self._started, self._is_terminal = time.monotonic(), sys.stderr.isatty()
        self._lock, self._drawn = threading.RLock(), 0

    def __enter__(self) -> "Progress":
        self._draw(self._bar())
        return self

    def __exit__(self, *_: object) -> None:
        self._draw("")

    @property
    def seconds(self) -> float:
        """Since the start."""
        return time.monotonic() - self._started

    def _bar(self) -> str:
        filled = _BAR_WIDTH * self._done // max(1, self._total)
        return f"[{'#' * filled:-<{_BAR_WIDTH}}] {self._done:,}/{self._total:,}"

    def _forecast(self) -> str:
        worked, left = self._done - self._skipped, self._total - self._done
        failed = f", {self._failed:,} failed" if self._failed else ""
        return failed + (f", {duration(self.seconds / worked * left)} left" if worked else "")

    def _draw(self, line: str) -> None:
        if self._is_terminal:
            with self._lock:
                line = line[: shutil.get_terminal_size().columns - 1]
                print(f"\r{'':{self._drawn}}\r{line}", end="", file=sys.stderr, flush=True)
                self._drawn = len(line)

    def say(self, line: str) -> None:
        """Print a line above the bar."""
        with self._lock:
            self._draw("")
            log_line(line)
            self._draw(self._bar() + self._forecast())

    def take(self, file: Path, verdict: Verdict, header: Header) -> None:
        """Count a finished file, and print its warnings and errors."""
        self._done += 1
        self._skipped += verdict.is_skipped
        self._failed += bool(verdict.ending.status)
        for warning in header.warnings:
            self.say(f"hitscan: warning: {about(file, warning)}")
        for error in filter(None, [reason(header), *header.errors]):
            self.say(f"hitscan: error: {about(file, error)}")
        if self._is_terminal:
            self._draw(self._bar() + self._forecast())
        else:
            self.say(f"hitscan: {self._bar()} {file}: {_ending_text(verdict)}")
