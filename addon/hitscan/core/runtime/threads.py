"""Running a batch on all cores."""

import collections
import contextlib
import contextvars
import numbers
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from ...errors import InputError
from ..settings import QUERIES_PER_TASK

R = TypeVar("R")
T = TypeVar("T")

_chosen_count: int | None = None
_is_single_threaded = contextvars.ContextVar("is_single_threaded", default=False)


def set_thread_count(count: int | None) -> None:
    """Set how many threads a batch uses; None means every core. Results do not depend on it."""
    global _chosen_count  # noqa: PLW0603
    if count is not None and not (isinstance(count, numbers.Integral) and count >= 1):
        raise InputError(f"the thread count must be a whole number from 1 up, not {count!r}")
    _chosen_count = count


def thread_count() -> int:
    """Return how many threads a batch uses."""
    if _is_single_threaded.get():
        return 1
    if _chosen_count:
        return _chosen_count
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def single_threaded(work: Callable[..., R], *arguments: object) -> R:
    """Return `work(*arguments)`, whose batches use only the calling thread.

    This is for one of many tasks that already keep every core busy.
    """
    context = contextvars.copy_context()
    context.run(_is_single_threaded.set, True)
    return context.run(work, *arguments)


def map_chunks(
    work: Callable[[slice], R], count: int, sizes: tuple[int, int] = QUERIES_PER_TASK
) -> list[R]:
    """Call `work` on slices of `range(count)` in parallel, and return the results in order.

    `sizes` gives the least and the greatest length of a slice. All threads have ended on return.
    """
    fewest, most = sizes
    size = min(max(count // (8 * thread_count()), fewest), most)
    chunks = [slice(start, start + size) for start in range(0, count, size)]
    return map_items(work, chunks)


def map_items(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Call `work` on each item in parallel, and return the results in order.

    The calling thread works too, and all other threads have ended on return.
    """
    extra_threads = min(thread_count(), len(items)) - 1
    if extra_threads <= 0:
        return [work(item) for item in items]
    waiting, results = collections.deque(enumerate(items)), {}

    def work_through_queue() -> None:
        try:
            for index, item in _drained(waiting):
                results[index] = work(item)
        finally:
            waiting.clear()  # after an error, or Ctrl+C, the others stop too

    with ThreadPoolExecutor(extra_threads, "hitscan") as pool:
        futures = [pool.submit(work_through_queue) for _ in range(extra_threads)]
        work_through_queue()
    for future in futures:
        future.result()
    return [results[index] for index in range(len(items))]


def _drained(queue: collections.deque[T]) -> Iterator[T]:
    """Pop and yield a queue's items until it is empty. Several threads may do so at once."""
    with contextlib.suppress(IndexError):
        while True:
            yield queue.popleft()
