"""Running a batch on this machine."""

import itertools
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from .programs import ChildProgram
from .runner import TaskRunner, core_count
from .tasks import BatchConfig, FileTask, TaskSummary

DEFAULT_MAX_PARALLEL = 8
"""The most files that run at once by default.

Each file has a Blender of its own, so memory runs out before the cores do.
"""

_POLL_SECONDS = 0.5
"""The longest single wait, since on Windows Ctrl+C does not interrupt one."""


def run(
    batch: BatchConfig,
    tasks: Sequence[FileTask],
    program: ChildProgram,
    max_parallel: int | None,
    log: Callable[[str], None],
) -> Generator[tuple[int, TaskSummary], None, None]:
    """Run tasks in child processes, and yield (index, summary) as each ends.

    Closing the generator kills every child. `log` prints one line for the user.
    """
    slots = max(1, min(max_parallel or min(core_count(), DEFAULT_MAX_PARALLEL), len(tasks)))
    runner, stop = TaskRunner(batch, program, slots, log), threading.Event()
    waiting = enumerate(tasks)
    running: dict[Future[TaskSummary], int] = {}
    with ThreadPoolExecutor(slots, "hitscan") as pool:
        try:
            while True:
                for index, task in itertools.islice(waiting, slots - len(running)):
                    running[pool.submit(runner.run, task, stop.is_set)] = index
                if not running:
                    return
                for future in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
                    yield running.pop(future), future.result()
        finally:
            stop.set()
