"""Computations on other threads, with progress reports and cancelling. The core is not loaded."""

import functools
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Generic, Protocol, Self, TypeAlias, TypeVar

T = TypeVar("T")
R = TypeVar("R")
R_co = TypeVar("R_co", covariant=True)
Progress: TypeAlias = Callable[[float], object]
"""A callback that takes the fraction of the work that is done. It may raise to cancel."""

_POLL_SECONDS = 0.2


class BackgroundJob(Protocol[R_co]):
    """A job that computes on other threads, and leaves the scene alone until `apply` is called.

    Making the job reads the scene and starts the threads. Only Blender's main thread may make a
    job or call its methods, and it must call `close` in the end.
    """

    @property
    def progress(self) -> float:
        """The fraction of the computation that is done, from 0 to 1."""

    def wait(self, seconds: float | None = None) -> bool:
        """Wait for at most `seconds`, or with None for no limit. Return whether it has ended."""

    def apply(self) -> R_co:
        """Wait for the computation and put its result in the scene or files. Return a report."""

    def close(self) -> None:
        """Cancel whatever still runs, and wait for it to stop."""


class _CancelledError(Exception):
    """Raised in a task by its progress callback, to stop it once its pool is closed."""


def ignore_progress(_fraction: float) -> None:
    """Do nothing: the `Progress` callback for work that nobody watches."""


def step_progress(progress: Progress, index: int, count: int) -> Progress:
    """Return the callback for step `index` of `count` equal steps that report to `progress`."""
    return lambda fraction: progress((index + fraction) / count)


class TaskPool(Generic[T]):
    """Tasks that start at once on a pool of threads. Each is called with a `Progress` callback."""

    def __init__(self, tasks: Sequence[Callable[[Progress], T]], threads: int) -> None:
        self._fractions, self._is_closed = [0.0] * len(tasks), threading.Event()
        self._pool = ThreadPoolExecutor(threads, "hitscan")
        self._futures = [self._pool.submit(self._run, *each) for each in enumerate(tasks)]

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
        return not wait(self._futures, seconds).not_done

    def wait_with_progress(self, progress: Progress) -> None:
        """Wait until every task has ended, calling `progress` a few times a second."""
        while not self.wait(_POLL_SECONDS):
            progress(self.progress)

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
        return self._futures[0].result()


class ThreadedJob(BackgroundTask[T], Generic[T, R]):
    """A `BackgroundJob` made of two functions.

    `compute` runs on another thread, and `finish` takes its result on Blender's main thread.
    """

    def __init__(self, compute: Callable[[Progress], T], finish: Callable[[T], R]) -> None:
        super().__init__(compute)
        self._finish = finish

    def apply(self) -> R:
        """Wait for the computation, and return what `finish` makes of its result."""
        return self._finish(self.result())

    def run_to_completion(self, progress: Progress) -> R:
        """Wait while reporting progress, then apply and close the job. Return its result."""
        with self:
            self.wait_with_progress(progress)
            return self.apply()
