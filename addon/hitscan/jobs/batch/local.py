"""Running a batch on this machine."""

import itertools
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from .programs import Program
from .runner import Runner, core_count
from .tasks import Job, Order, Verdict

MOST_JOBS_BY_DEFAULT = 8
"""Each holds a Blender and a scene, so memory runs out before a large machine's cores do."""

_WAKING_SECONDS = 0.5
"""On Windows, Ctrl+C does not break a wait."""


def run(
    order: Order,
    jobs: Sequence[Job],
    program: Program,
    at_a_time: int | None,
    say: Callable[[str], None],
) -> Generator[tuple[int, Verdict], None, None]:
    """Each job's index and verdict, as it ends. Closing this ends every child."""
    slots = max(1, min(at_a_time or min(core_count(), MOST_JOBS_BY_DEFAULT), len(jobs)))
    runner, stop = Runner(order, program, slots, say), threading.Event()
    waiting = enumerate(jobs)
    running: dict[Future[Verdict], int] = {}
    with ThreadPoolExecutor(slots, "hitscan") as pool:
        try:
            while True:
                for index, job in itertools.islice(waiting, slots - len(running)):
                    running[pool.submit(runner.run, job, stop.is_set)] = index
                if not running:
                    return
                for future in wait(running, _WAKING_SECONDS, FIRST_COMPLETED).done:
                    yield running.pop(future), future.result()
        finally:
            stop.set()
