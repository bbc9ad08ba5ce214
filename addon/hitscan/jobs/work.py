"""A computation on another thread, with progress and cancel."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Generic, Self, TypeAlias, TypeVar

T = TypeVar("T")
R = TypeVar("R")
Progress: TypeAlias = Callable[[float], None]

_POLL_SECONDS = 0.2


class _CancelledError(Exception):
    pass


def part_of(progress: Progress, index: int, count: int) -> Progress:
    """The progress of one of several equal steps."""
    return lambda share: progress((index + share) / count)


class Work(Generic[T]):
    """A computation on a thread of its own. It is given a function to tell its progress to."""

    def __init__(self, work: Callable[[Progress], T]) -> None:
        self.progress = 0.0
        self._is_closed, self._pool = threading.Event(), ThreadPoolExecutor(1, "hitscan")
        self._result = self._pool.submit(work, self._note)

    def _note(self, share: float) -> None:
        if self._is_closed.is_set():
            raise _CancelledError
        self.progress = max(self.progress, share)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def wait(self, seconds: float | None = None) -> bool:
        """Wait for at most so long, and return whether it has ended."""
        return not wait([self._result], seconds).not_done

    def result(self) -> T:
        """Wait for it."""
        return self._result.result()

    def close(self) -> None:
        """Cancel it if it still runs. Its threads have ended when this returns."""
        self._is_closed.set()
        self._pool.shutdown()


class Job(Work[T], Generic[T, R]):
    """Work, and what is done with its result on Blender's own thread."""

    def __init__(self, work: Callable[[Progress], T], finish: Callable[[T], R]) -> None:
        super().__init__(work)
        self._finish = finish

    def apply(self) -> R:
        """Wait for the result, and keep it."""
        return self._finish(self.result())

    def to_end(self, progress: Progress) -> R:
        """The same, while telling of its progress."""
        with self:
            while not self.wait(_POLL_SECONDS):
                progress(self.progress)
            return self.apply()
