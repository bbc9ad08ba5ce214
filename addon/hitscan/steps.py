"""Long work as a generator of short steps, so that its caller can show progress and cancel it.

Each step ends by yielding a `Status`, and the generator returns the work's result. Closing the
generator cancels the work, which cleans up in its `finally` clauses and `with` blocks. Importing
this module loads nothing else of Hitscan.
"""

import contextlib
import time
from collections.abc import Callable, Collection, Generator, Iterator
from typing import Generic, NamedTuple, TypeAlias, TypeVar

T = TypeVar("T")
R = TypeVar("R")


class Status(NamedTuple):
    """How far some work has come, and what may happen before its next step."""

    stage: str
    """The words for what is being done, such as "Reading the scene"."""
    fraction: float = 0.0
    """The fraction of the stage that is done, from 0 to 1."""
    frees_scene: bool = False
    """Whether the work only waits for threads and holds no Blender data, so the user may edit."""
    can_cancel: bool = True
    """Whether closing the work now would leave everything as it was."""
    ends_slice: bool = False
    """Whether a window must show this status first, since Blender may then pause for long."""
    is_waiting: bool = False
    """Whether the work waits for threads, so a window may read the scene but not edit it."""

    @property
    def is_idle(self) -> bool:
        """Whether the work needs no time on the calling thread."""
        return self.frees_scene or self.is_waiting


Steps: TypeAlias = Generator[Status, None, R]
"""Work that is done a step at a time, and whose result has the type R."""


def complete(steps: Steps[R], report: Callable[[Status], object] = lambda _status: None) -> R:
    """Do all the remaining steps, passing each status to `report`, and return their result."""
    with contextlib.closing(steps):
        while True:
            try:
                status = next(steps)
            except StopIteration as end:
                result: R = end.value
                return result
            report(status)


def with_status(stage: str, items: Collection[T]) -> Iterator[tuple[Status, T]]:
    """Yield each of `items` after the status of a stage that has handled those before it."""
    count = len(items)
    return ((Status(stage, done / count), item) for done, item in enumerate(items))


def map_steps(stage: str, function: Callable[[T], R], items: Collection[T]) -> Steps[list[R]]:
    """Call `function` on each of `items`, one in each step, and return the results."""
    results = []
    for status, item in with_status(stage, items):
        yield status
        results.append(function(item))
    return results


def _with_changed_status(change: Callable[[Status], Status], steps: Steps[R]) -> Steps[R]:
    """Do some steps, but yield what `change` makes of each status. They are never closed."""
    while True:
        try:
            status = next(steps)
        except StopIteration as end:
            result: R = end.value
            return result
        yield change(status)


def shown_as(status: Status, steps: Steps[R]) -> Steps[R]:
    """Do some steps as one item of a larger stage, whose `status` is yielded in place of theirs."""
    with contextlib.closing(steps):
        return (yield from _with_changed_status(lambda _own: status, steps))


def uncancellable(steps: Steps[R]) -> Steps[R]:
    """Do steps that cannot be undone. If they are closed, the rest of them are done at once."""
    try:
        return (yield from _with_changed_status(lambda own: own._replace(can_cancel=False), steps))
    finally:
        complete(steps)


class SlicedWork(Generic[R]):
    """Steps that are done a time slice at a time, so that a window can redraw in between."""

    result: R
    """The result of the steps, once `work` has returned True."""

    def __init__(self, steps: Steps[R]) -> None:
        self.status = Status("Starting")
        """The status after the latest step."""
        self.is_done = False
        self._steps = steps

    def work(self, seconds: float, idle_seconds: float = 0) -> bool:
        """Do steps for about `seconds`, and return whether the last one is done.

        Steps that only wait for threads get `idle_seconds` instead.
        """
        started = time.perf_counter()
        while not self.is_done:
            try:
                self.status = next(self._steps)
            except StopIteration as end:
                self.result, self.is_done = end.value, True
            limit = idle_seconds if self.status.is_idle else seconds
            if self.status.ends_slice or time.perf_counter() - started >= limit:
                break
        return self.is_done

    def close(self) -> None:
        """Cancel the steps that remain."""
        self._steps.close()
