"""Running a batch on all cores, and keeping readers and writers of a world apart."""

import collections
import contextlib
import numbers
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from ...errors import InputError
from ..settings import CHUNK_SIZES

R = TypeVar("R")
T = TypeVar("T")

_chosen_count: int | None = None


def set_thread_count(count: int | None) -> None:
    """Set how many threads a batch uses; None means every core. Results do not depend on it."""
    global _chosen_count  # noqa: PLW0603
    if count is not None and not (isinstance(count, numbers.Integral) and count >= 1):
        raise InputError(f"the thread count must be a whole number from 1 up, not {count!r}")
    _chosen_count = count


def thread_count() -> int:
    """How many threads a batch uses."""
    if _chosen_count:
        return _chosen_count
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def map_chunks(
    work: Callable[[slice], R], count: int, sizes: tuple[int, int] = CHUNK_SIZES
) -> list[R]:
    """Call `work` on each chunk of `range(count)`. All threads have ended when this returns."""
    fewest, most = sizes
    size = min(max(count // (8 * thread_count()), fewest), most)
    chunks = [slice(start, start + size) for start in range(0, count, size)]
    return map_items(work, chunks)


def map_items(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Call `work` on each item, on this thread and others. Those have ended when this returns."""
    helpers = min(thread_count(), len(items)) - 1
    if helpers <= 0:
        return [work(item) for item in items]
    waiting, results = collections.deque(enumerate(items)), {}

    def take_turns() -> None:
        try:
            for index, item in _drained(waiting):
                results[index] = work(item)
        finally:
            waiting.clear()  # after an error, or Ctrl+C, the others stop too

    with ThreadPoolExecutor(helpers, "hitscan") as pool:
        turns = [pool.submit(take_turns) for _ in range(helpers)]
        take_turns()
    for turn in turns:
        turn.result()
    return [results[index] for index in range(len(items))]


def _drained(queue: collections.deque[T]) -> Iterator[T]:
    with contextlib.suppress(IndexError):
        while True:
            yield queue.popleft()


class Gate:
    """Lets in any number of readers, or one writer. A waiting writer holds new readers back.

    A read of a few microseconds may simply hold `turnstile`, which costs far less than `reading`.
    """

    def __init__(self) -> None:
        self.turnstile = threading.RLock()
        self._readers = 0
        self._reader_left = threading.Condition()

    @contextlib.contextmanager
    def reading(self, prepare: Callable[[], R]) -> Iterator[R]:
        """Read what `prepare` returns. It runs alone, and may finish what a writer left."""
        with self.turnstile:
            prepared = prepare()
            with self._reader_left:
                self._readers += 1
        try:
            yield prepared
        finally:
            with self._reader_left:
                self._readers -= 1
                self._reader_left.notify_all()

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """Wait for the readers to leave, and keep them out."""
        with self.turnstile:
            if self._readers:
                with self._reader_left:
                    self._reader_left.wait_for(lambda: not self._readers)
            yield
