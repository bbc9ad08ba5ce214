"""One file of a batch, on this machine or on a cluster's worker.

If its record still stands, that is the result. If not, a child process runs the command, and the
record is written before anyone is told. So whatever is interrupted, nothing finished is lost.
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
from .discovery import real
from .processes import ANSWER, LOG, Child
from .programs import Program
from .records import Header, Record
from .stamps import is_unchanged, stamp_of
from .tasks import Ending, Job, Order, Verdict

_LONGEST_COMPILING_SECONDS = 3600


def core_count() -> int:
    """How many cores this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Runner:
    """Does an order's jobs, on any number of threads. `slots` is how many will run at a time."""

    def __init__(
        self, order: Order, program: Program, slots: int, say: Callable[[str], None]
    ) -> None:
        self._order, self._version, self._say = order, program.version, say
        self._threads = order.threads or max(1, core_count() // slots)
        self._command, self._variables = program.launch(self._threads)
        self._compiling, self._has_kernels = threading.Lock(), False

    def run(self, job: Job, is_stopped: Callable[[], bool]) -> Verdict:
        """Give a file its record. Raises StoppedError as soon as `is_stopped` says so."""
        record = Record(self._order, job)
        header = record.header() if record.is_intact() else None
        if header and header.run == self._order.run:  # by a worker that died before it could tell
            return Verdict(header.ending, header.seconds)
        if header and self._stands(header):
            record.keep()
            return Verdict(header.ending, header.seconds, is_skipped=True)
        try:
            with self._compiling:
                if not self._has_kernels:
                    self._compile(job, is_stopped)
                    self._has_kernels = True
            header = self._work(job, record, is_stopped)
        except OSError as error:  # such as a full temporary folder
            raise SetupError(f"Hitscan could not start a job: {error}") from None
        return Verdict(header.ending, header.seconds)

    def _stands(self, header: Header) -> bool:
        return (
            not self._order.force
            and header.version == self._version
            and all(is_unchanged(Path(name), stamp) for name, stamp in header.stamps.items())
        )

    def _arguments(self, job: Job) -> list[str]:
        return [*self._order.arguments, *[f"--out={job.out}"] * bool(job.out), "--", str(job.file)]

    @contextlib.contextmanager
    def _child(
        self, task: dict[str, Any], seconds: float | None, is_stopped: Callable[[], bool]
    ) -> Iterator[tuple[Path, Header | None]]:
        """Run a task. Gives its scratch folder, and if it left no answer there, why."""
        with tempfile.TemporaryDirectory(prefix="hitscan-", ignore_cleanup_errors=True) as name:
            scratch, task = Path(name), task | {"threads": self._threads}
            with Child(self._command, self._variables, task, scratch, self._order.folder) as child:
                is_in_time = child.wait(seconds, is_stopped, self._say)
            if (scratch / ANSWER).exists():
                yield scratch, None
            elif is_in_time:
                yield scratch, Header(Ending.CRASHED, child.cause_of_death())
            else:
                yield scratch, Header(Ending.TIMED_OUT, f"it was stopped after {seconds:g} s")

    def _compile(self, job: Job, is_stopped: Callable[[], bool]) -> None:
        """Fill the kernel cache, outside any file's time limit.

        This also finds an install or an option that would fail on every file.
        """
        spare = tempfile.mkdtemp(prefix="hitscan-")
        weakref.finalize(self, shutil.rmtree, spare, ignore_errors=True)
        task = {"arguments": self._arguments(job), "spare_cache": spare}
        with self._child(task, _LONGEST_COMPILING_SECONDS, is_stopped) as (scratch, failure):
            if failure:
                raise SetupError(f"Hitscan could not start a job: {failure.error}")
            answer = json.loads((scratch / ANSWER).read_bytes())
        if "error" in answer:
            raise SetupError(answer["error"])
        self._variables |= answer["variables"]

    def _work(self, job: Job, record: Record, is_stopped: Callable[[], bool]) -> Header:
        order, began, started = self._order, time.time_ns(), time.monotonic()
        paths = [order.folder / path for path in (job.file, *order.inputs)]
        stamps = {str(path): stamp_of(path) for path in paths}
        task = {"arguments": self._arguments(job)}
        with self._child(task, order.timeout, is_stopped) as (scratch, failure):
            seconds, rest = time.monotonic() - started, b""
            if failure:
                header = failure
                with contextlib.suppress(OSError):
                    shutil.copyfile(scratch / LOG, record.log)
                    header.error = f"{header.error}; its log is {record.log}"
            else:
                head, _, rest = (scratch / ANSWER).read_bytes().partition(b"\n")
                header = self._answered(json.loads(head), stamps, began)
        header.run, header.seconds = order.run, seconds
        record.write(header, rest)
        return header

    def _answered(self, answer: dict[str, Any], stamps: dict[str, Any], began: int) -> Header:
        ending = Ending(answer["ending"])
        header = Header(ending, answer["error"], answer["errors"], answer["warnings"])
        if ending is Ending.BAD_INPUT:  # as like as not a full disk or a lock: try again next time
            return header
        written = {real(Path(name)) for name in answer["written"]}
        read = {name: stamp_of(Path(name)) for name in answer["read"]} | stamps
        read = {name: stamp for name, stamp in read.items() if real(Path(name)) not in written}
        header.stamps = read | {name: stamp_of(Path(name)) for name in answer["written"]}
        # What the file draws on is known only now, and may have been saved since it was read.
        meanwhile = range(began, time.time_ns())
        if not any(stamp and stamp.modified in meanwhile for stamp in read.values()):
            header.version = self._version
        return header
