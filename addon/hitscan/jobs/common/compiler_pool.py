"""Child processes that compile kernels into the cache. This module does not load the core."""

import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from .features import Features

MAX_COMPILERS = 4
"""More processes would gain little: each repeats the helpers that its kernels share with others."""

_NICENESS = 10
_PACKAGE = __name__.removesuffix(".jobs.common.compiler_pool")


def compiler_count() -> int:
    """Return how many processes should compile at once on this machine."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return min(cores or 1, MAX_COMPILERS)


class CompilerPool:
    """A queue of features to compile, and the child processes that work through it.

    Each process ends by itself once the cache holds every feature of the queue.
    """

    def __init__(self, *, low_priority: bool) -> None:
        self._low_priority = low_priority
        self._folder = tempfile.TemporaryDirectory(prefix="hitscan-", ignore_cleanup_errors=True)
        self._queue, self._log = (Path(self._folder.name, name) for name in ("queue", "log"))
        self._processes: list[subprocess.Popen[bytes]] = []
        self._log.touch()

    def put_first(self, features: Features) -> None:
        """Have `features` compiled before all that were asked for earlier."""
        with self._queue.open("a", encoding="ascii") as queue:
            print(",".join(features), file=queue)

    @property
    def started_count(self) -> int:
        """The number of processes that the pool has started, whether or not they have ended."""
        return len(self._processes)

    @property
    def running_count(self) -> int:
        """The number of the pool's processes that have not ended."""
        return sum(process.poll() is None for process in self._processes)

    @property
    def log(self) -> str:
        """What the processes have printed: a line for each kernel that they began, and errors."""
        with contextlib.suppress(OSError):  # something may have emptied the temporary folder
            return self._log.read_text("utf-8", errors="replace")
        return ""

    def start(self, count: int, variables: Mapping[str, str] | None = None) -> None:
        """Start processes until `count` are running, with `variables` added to their environment.

        Raises OSError if one cannot be started.
        """
        environment = {
            **os.environ,
            **(variables or {}),
            "PYTHONPATH": os.pathsep.join(each for each in sys.path if isinstance(each, str)),
            "PYTHONIOENCODING": "utf-8",
            "OPENBLAS_NUM_THREADS": "1",  # or NumPy starts a spinning thread for each core
        }
        program = Path(__file__).with_name("compiler_child.py")
        niceness, flags = _NICENESS if self._low_priority else 0, 0
        if sys.platform == "win32":
            flags = subprocess.BELOW_NORMAL_PRIORITY_CLASS if self._low_priority else 0
            flags |= subprocess.CREATE_NO_WINDOW
        with self._log.open("ab") as log:
            for _ in range(count - self.running_count):
                process = subprocess.Popen(
                    [sys.executable, "-P", program, _PACKAGE, self._queue, str(niceness)],
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    creationflags=flags,
                )
                self._processes.append(process)

    def close(self) -> str:
        """Stop the processes, and return their log. Kernels that are finished stay in the cache."""
        for process in self._processes:
            process.kill()
        for process in self._processes:
            process.wait()
        with self._folder:
            return self.log
