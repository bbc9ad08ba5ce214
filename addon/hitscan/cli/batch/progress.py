"""A batch's progress on standard error: a bar on a terminal, and in a log a line for each file."""

import datetime
import shutil
import sys
import threading
import time
from pathlib import Path

from ...formats.messages import fold_repeats
from ...jobs.batch.records import RecordHeader
from ...jobs.batch.tasks import TaskSummary
from ..common.output import log_line
from .outcomes import failure_reason, with_file_name

_BAR_WIDTH = 20


def format_duration(seconds: float) -> str:
    """Return a time as "12.3 s", or from one minute up as "0:01:05"."""
    return f"{seconds:.1f} s" if seconds < 60 else str(datetime.timedelta(seconds=round(seconds)))


def _ending_text(summary: TaskSummary) -> str:
    """Return a few words on how a file ended, and how long it took."""
    when = "unchanged" if summary.is_skipped else format_duration(summary.seconds)
    return f"{summary.ending.replace('_', ' ')} ({when})"


class BatchProgress:
    """A batch's progress display. Leaving its `with` block erases the bar."""

    def __init__(self, total: int) -> None:
        self._total, self._done, self._skipped, self._failed = total, 0, 0, 0
        self._started, self._is_terminal = time.monotonic(), sys.stderr.isatty()
        self._lock, self._drawn = threading.RLock(), 0

    def __enter__(self) -> "BatchProgress":
        self._draw(self._bar())
        return self

    def __exit__(self, *_: object) -> None:
        self._draw("")

    @property
    def seconds(self) -> float:
        """The time since the batch started."""
        return time.monotonic() - self._started

    def _bar(self) -> str:
        filled = _BAR_WIDTH * self._done // max(1, self._total)
        return f"[{'#' * filled:-<{_BAR_WIDTH}}] {self._done:,}/{self._total:,}"

    def _forecast(self) -> str:
        """Return the text after the bar: how many files failed, and an estimate of the
        time left.
        """
        worked, left = self._done - self._skipped, self._total - self._done
        failed = f", {self._failed:,} failed" if self._failed else ""
        return failed + (
            f", {format_duration(self.seconds / worked * left)} left" if worked else ""
        )

    def _draw(self, line: str) -> None:
        if self._is_terminal:
            with self._lock:
                line = line[: shutil.get_terminal_size().columns - 1]
                print(f"\r{'':{self._drawn}}\r{line}", end="", file=sys.stderr, flush=True)
                self._drawn = len(line)

    def log(self, line: str) -> None:
        """Print a line above the bar. Any thread may call this."""
        with self._lock:
            self._draw("")
            log_line(line)
            self._draw(self._bar() + self._forecast())

    def report_file(self, file: Path, summary: TaskSummary, header: RecordHeader) -> None:
        """Count a finished file, and print its warnings and errors."""
        self._done += 1
        self._skipped += summary.is_skipped
        self._failed += bool(summary.ending.exit_status)
        for warning in fold_repeats(header.warnings):
            self.log(f"hitscan: warning: {with_file_name(file, warning)}")
        for error in filter(None, [failure_reason(header), *header.errors]):
            self.log(f"hitscan: error: {with_file_name(file, error)}")
        if self._is_terminal:
            self._draw(self._bar() + self._forecast())
        else:
            self.log(f"hitscan: {self._bar()} {file}: {_ending_text(summary)}")
