"""Computations on other threads, with progress reports and cancelling. The core is not loaded."""

import functools
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Generic, Self, TypeAlias, TypeVar

from .steps import Status, Steps

T = TypeVar("T")
Progress: TypeAlias = Callable[[float], object]
"""A callback that takes the fraction of the work that is done. It may raise to cancel."""

_POLL_SECONDS = 0.02
"""The longest that one step waits for threads."""
_TURN_SECONDS = 0.04
"""How long tasks that report progress may go on before one gives way to the window's thread."""
_GIVE_WAY_SECONDS = 0.0003
"""How long a task then sleeps: enough for a waiting thread to wake and take Python's lock."""


class _CancelledError(Exception):
    """Raised in a task by its progress callback, to stop it once its pool is closed."""


def ignore_progress(_fraction: float) -> None:
    """Do nothing: the `Progress` callback for work that nobody watches."""


def step_progress(progress: Progress, index: int, count: int) -> Progress:
    """Return the callback for step `index` of `count` equal steps that report to `progress`."""
    return lambda fraction: progress((index + fraction) / count)


def reporting(items: Collection[T], progress: Progress) -> Iterator[T]:
    """Yield each of `items`, after calling `progress` with the fraction that came before it."""
    for done, item in enumerate(items):
        progress(done / len(items))
        yield item


class TaskPool(Generic[T]):
    """Tasks that start at once on a pool of threads. Each is called with a `Progress` callback."""

    def __init__(self, tasks: Sequence[Callable[[Progress], T]], threads: int) -> None:
        self._fractions, self._is_closed = [0.0] * len(tasks), threading.Event()
        self._turn_ends = time.monotonic() + _TURN_SECONDS
        self._pool = ThreadPoolExecutor(threads, "hitscan")
        self._futures = [self._pool.submit(self._run, *each) for each in enumerate(tasks)]
        self._unfinished = self._futures[::-1]

    def _run(self, index: int, task: Callable[[Progress], T]) -> T:
        try:
            return task(functools.partial(self._record_progress, index))
        finally:
            self._fractions[index] = 1.0

    def _record_progress(self, index: int, fraction: float) -> None:
        """Record a task's progress, or cancel the task if the pool has been closed."""
        if self._is_closed.is_set():
            raise _CancelledError
        self._fractions[index] = max(self._fractions[index], fraction)
        self._give_way()

    def _give_way(self) -> None:
        """Now and then, sleep so that another thread can take Python's lock.

        Python takes the lock from a thread only if that has held it for 5 ms on end. A loop of
        small NumPy calls keeps releasing it, and has it back before the window's thread has woken.
        """
        if time.monotonic() > self._turn_ends:
            self._turn_ends = time.monotonic() + _TURN_SECONDS
            time.sleep(_GIVE_WAY_SECONDS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    @property
    def progress(self) -> float:
        """The mean of the tasks' progress, from 0 to 1."""
        return sum(self._fractions) / max(len(self._fractions), 1)

    def wait(self, seconds: float | None = None) -> bool:
        """Wait for at most `seconds`, or with None for no limit. Return whether all have ended."""
        started = time.monotonic()
        while self._unfinished:  # one at a time, since a poll must not visit thousands of tasks
            remaining = seconds and max(started + seconds - time.monotonic(), 0)
            if wait(self._unfinished[-1:], remaining).not_done:
                return False
            self._unfinished.pop()
        return True

    def result_of(self, index: int) -> T:
        """Wait for the task at `index`, and return its result or raise its error."""
        return self._futures[index].result()

    def wait_in_steps(self, stage: str, *, frees_scene: bool = False) -> Steps[None]:
        """Wait until every task has ended, in one step or more whose stage is called `stage`."""
        yield Status(stage, self.progress, frees_scene)
        while not self.wait(_POLL_SECONDS):
            yield Status(stage, self.progress, frees_scene)

    def close(self) -> None:
        """Cancel the tasks that still run, and wait for their threads and child processes."""
        self._is_closed.set()
        self._pool.shutdown(cancel_futures=True)


class BackgroundTask(TaskPool[T]):
    """A single computation that starts at once on a thread of its own."""

    def __init__(self, compute: Callable[[Progress], T]) -> None:
        super().__init__([compute], 1)

    def result(self) -> T:
        """Wait for the computation, and return its result or raise its error."""
        return self.result_of(0)


def on_thread(
    stage: str, compute: Callable[[Progress], T], *, frees_scene: bool = False
) -> Steps[T]:
    """Run `compute` on another thread, wait for it in steps, and return its result.

    `compute` must not touch Blender's data. Give `frees_scene` only if no caller keeps any either.
    """
    with BackgroundTask(compute) as task:
        yield from task.wait_in_steps(stage, frees_scene=frees_scene)
        return task.result()
