"""Computations on other threads, with progress and cancel."""

import functools
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Generic, Protocol, Self, TypeAlias, TypeVar

T = TypeVar("T")
R = TypeVar("R")
R_co = TypeVar("R_co", covariant=True)
Progress: TypeAlias = Callable[[float], object]
"""It is given the share that is done, and may raise to cancel."""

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
        """Wait for the computation, put its result in the scene or in files, and describe it."""

    def close(self) -> None:
        """Cancel whatever still runs, and wait for it to stop."""


class _CancelledError(Exception):
    pass


def ignore_progress(_share: float) -> None:
    """The `Progress` of work that nobody watches."""


def step_progress(progress: Progress, index: int, count: int) -> Progress:
    """The progress of one of several equal steps."""
    return lambda share: progress((index + share) / count)


class TaskPool(Generic[T]):
    """Computations on threads of their own. Each is given a function to tell its progress to."""

    def __init__(self, tasks: Sequence[Callable[[Progress], T]], threads: int) -> None:
        self._shares, self._is_closed = [0.0] * len(tasks), threading.Event()
        self._pool = ThreadPoolExecutor(threads, "hitscan")
        self._futures = [self._pool.submit(self._run, *each) for each in enumerate(tasks)]

    def _run(self, index: int, task: Callable[[Progress], T]) -> T:
        try:
            return task(functools.partial(self._note, index))
        finally:
            self._shares[index] = 1.0

    def _note(self, index: int, share: float) -> None:
        if self._is_closed.is_set():
            raise _CancelledError
        self._shares[index] = max(self._shares[index], share)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    @property
    def progress(self) -> float:
        """From 0 to 1."""
        return sum(self._shares) / max(len(self._shares), 1)

    def wait(self, seconds: float | None = None) -> bool:
        """Wait for at most so long, and return whether all have ended."""
        return not wait(self._futures, seconds).not_done

    def wait_with_progress(self, progress: Progress) -> None:
        """Wait for their end, while telling of their progress."""
        while not self.wait(_POLL_SECONDS):
            progress(self.progress)

    def close(self) -> None:
        """Cancel what still runs. Every thread and child process has ended when this returns."""
        self._is_closed.set()
        self._pool.shutdown(cancel_futures=True)


class BackgroundTask(TaskPool[T]):
    """One computation."""

    def __init__(self, work: Callable[[Progress], T]) -> None:
        super().__init__([work], 1)

    def result(self) -> T:
        """Wait for it."""
        return self._futures[0].result()


class ThreadedJob(BackgroundTask[T], Generic[T, R]):
    """Work, and what is done with its result on Blender's own thread."""

    def __init__(self, work: Callable[[Progress], T], finish: Callable[[T], R]) -> None:
        super().__init__(work)
        self._finish = finish

    def apply(self) -> R:
        """Wait for the result, and keep it."""
        return self._finish(self.result())

    def run_to_completion(self, progress: Progress) -> R:
        """The same, while telling of its progress."""
        with self:
            self.wait_with_progress(progress)
            return self.apply()
