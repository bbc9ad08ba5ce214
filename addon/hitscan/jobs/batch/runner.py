"""Running one file of a batch, on this machine or on a cluster's worker.

If the file's record is still valid, that is the result. If not, a child process runs the command,
and the record is written before anyone is told. So an interruption loses nothing that was finished.
"""

import contextlib
import json
import os
import shutil
import tempfile
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ...errors import SetupError
from ...formats.folder import real_path
from .processes import ANSWER, LOG, ChildProcess
from .programs import ChildProgram
from .records import RecordHeader, ResultRecord
from .stamps import is_unchanged, stamp_of
from .tasks import BatchConfig, FileStatus, FileTask, TaskSummary

_COMPILE_TIMEOUT_SECONDS = 3600


def core_count() -> int:
    """Return how many cores this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class TaskRunner:
    """A runner of one batch's tasks, which any number of threads may call.

    `slots` is how many tasks will run at a time, and so share the cores.
    """

    def __init__(
        self, batch: BatchConfig, program: ChildProgram, slots: int, log: Callable[[str], None]
    ) -> None:
        self._batch, self._version, self._log = batch, program.version, log
        self._threads = batch.threads or max(1, core_count() // slots)
        self._command, self._variables = program.command_line(self._threads)
        self._compiling, self._has_kernels = threading.Lock(), False

    def run(self, task: FileTask, is_stopped: Callable[[], bool]) -> TaskSummary:
        """Reuse a file's record or run its command, and return a summary of how it ended.

        Raise StoppedError as soon as `is_stopped` returns True.
        """
        record = ResultRecord(self._batch, task)
        header = record.header() if record.is_intact() else None
        if header and header.run == self._batch.run:  # its worker died before reporting it
            return TaskSummary(header.ending, header.seconds)
        if header and self._is_reusable(header):
            record.touch()
            return TaskSummary(header.ending, header.seconds, is_skipped=True)
        try:
            with self._compiling:
                if not self._has_kernels:
                    self._compile(task, is_stopped)
                    self._has_kernels = True
            header = self._run_command(task, record, is_stopped)
        except OSError as error:  # such as a full temporary folder
            raise SetupError(f"Hitscan could not start a job: {error}") from None
        return TaskSummary(header.ending, header.seconds)

    def _is_reusable(self, header: RecordHeader) -> bool:
        """Return whether an earlier result can be reused: the program and files are unchanged."""
        return (
            not self._batch.force
            and header.version == self._version
            and all(is_unchanged(Path(name), stamp) for name, stamp in header.stamps.items())
        )

    def _arguments(self, task: FileTask) -> list[str]:
        return [
            *self._batch.arguments,
            *[f"--out={task.out}"] * bool(task.out),
            "--",
            str(task.file),
        ]

    @contextlib.contextmanager
    def _run_child(
        self, message: dict[str, Any], seconds: float | None, is_stopped: Callable[[], bool]
    ) -> Iterator[tuple[Path, RecordHeader | None]]:
        """Run a child process to its end, and give (its scratch folder, failure).

        The failure is a header that says why the child left no answer, or None if it left one.
        """
        with tempfile.TemporaryDirectory(prefix="hitscan-", ignore_cleanup_errors=True) as name:
            scratch, message = Path(name), message | {"threads": self._threads}
            with ChildProcess(
                self._command, self._variables, message, scratch, self._batch.folder
            ) as child:
                is_in_time = child.wait(seconds, is_stopped, self._log)
            if (scratch / ANSWER).exists():
                yield scratch, None
            elif is_in_time:
                yield scratch, RecordHeader(FileStatus.CRASHED, child.exit_reason())
            else:
                yield (
                    scratch,
                    RecordHeader(FileStatus.TIMED_OUT, f"it was stopped after {seconds:g} s"),
                )

    def _compile(self, task: FileTask, is_stopped: Callable[[], bool]) -> None:
        """Fill the kernel cache in a child process, outside any file's time limit.

        This also finds an install or an option that would fail on every file.
        """
        spare = tempfile.mkdtemp(prefix="hitscan-")
        weakref.finalize(self, shutil.rmtree, spare, ignore_errors=True)
        message = {"arguments": self._arguments(task), "spare_cache": spare}
        with self._run_child(message, _COMPILE_TIMEOUT_SECONDS, is_stopped) as (scratch, failure):
            if failure:
                raise SetupError(f"Hitscan could not start a job: {failure.error}")
            answer = json.loads((scratch / ANSWER).read_bytes())
        if "error" in answer:
            raise SetupError(answer["error"])
        self._variables |= answer["variables"]

    def _run_command(
        self, task: FileTask, record: ResultRecord, is_stopped: Callable[[], bool]
    ) -> RecordHeader:
        """Run the command on a task's file in a child process.

        Write its record; return the header.
        """
        batch, began, started = self._batch, time.time_ns(), time.monotonic()
        paths = [batch.folder / path for path in (task.file, *batch.inputs)]
        stamps = {str(path): stamp_of(path) for path in paths}
        message = {"arguments": self._arguments(task)}
        with self._run_child(message, batch.timeout, is_stopped) as (scratch, failure):
            seconds, rest = time.monotonic() - started, b""
            if failure:
                header = failure
                with contextlib.suppress(OSError):
                    shutil.copyfile(scratch / LOG, record.log)
                    header.error = f"{header.error}; its log is {record.log}"
            else:
                head, _, rest = (scratch / ANSWER).read_bytes().partition(b"\n")
                header = self._header_from_answer(json.loads(head), stamps, began)
        header.run, header.seconds = batch.run, seconds
        record.write(header, rest)
        return header

    def _header_from_answer(
        self, answer: dict[str, Any], stamps: dict[str, Any], began: int
    ) -> RecordHeader:
        """Return the header for a child's answer, with stamps of the files it read and wrote.

        `stamps` are those of the inputs, taken when the task began, at `began` nanoseconds.
        """
        ending = FileStatus(answer["ending"])
        header = RecordHeader(ending, answer["error"], answer["errors"], answer["warnings"])
        if ending is FileStatus.BAD_INPUT:  # perhaps a full disk or a lock, so never reuse it
            return header
        written = {real_path(Path(name)) for name in answer["written"]}
        read = {name: stamp_of(Path(name)) for name in answer["read"]} | stamps
        read = {name: stamp for name, stamp in read.items() if real_path(Path(name)) not in written}
        header.stamps = read | {name: stamp_of(Path(name)) for name in answer["written"]}
        # The file's dependencies are known only now, and may have been saved since they were read.
        meanwhile = range(began, time.time_ns())
        if not any(stamp and stamp.modified in meanwhile for stamp in read.values()):
            header.version = self._version
        return header
