"""Changes that happen wholly or not at all, and the lock that keeps readers away from them.

A change runs as a transaction. Before it overwrites anything, it writes the old value to an undo
log. If it raises, for want of memory or for any other reason, the log is played backwards. Ctrl+C
waits until the transaction has ended, unless a kernel is being compiled.
"""

import contextlib
import functools
import operator
import threading
from collections.abc import Callable, Iterator
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

from ..interrupts import InterruptHold
from .runtime.arrays import Array
from .runtime.compiler import Kernel

P = ParamSpec("P")
R = TypeVar("R")

COMPILING = Kernel.compile.__code__
"""The code that Ctrl+C may interrupt within a change, since it can run for many seconds."""


class Gate:
    """A lock for any number of readers or one writer, with the undo log of that writer.

    A waiting writer holds new readers back. A read of a few microseconds may simply hold
    `turnstile`, which costs far less than `reading`. The `keep` methods are for use in a `change`.
    """

    def __init__(self) -> None:
        self.turnstile = threading.RLock()
        self._readers: dict[threading.Lock, int] = {}
        """A lock that each reader holds until it leaves, and the reader's thread."""
        self._log: list[tuple[Any, ...]] = []
        self._hold: InterruptHold | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Gate, ()

    @contextlib.contextmanager
    def reading(self, prepare: Callable[[], R]) -> Iterator[R]:
        """Hold the lock as a reader during the block, and give the block what `prepare` returns.

        `prepare` runs while no other reader can enter, so it may finish work that a writer has
        left.
        """
        presence = threading.Lock()
        try:
            with presence:
                with self.turnstile:
                    prepared = prepare()
                    self._readers[presence] = threading.get_ident()
                yield prepared
        finally:
            self._readers.pop(presence, None)

    def change(self, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Call `function` as a transaction, once all readers have left, and return its result.

        A change within another is undone with it.
        """
        if self._hold is not None and self.turnstile._is_owned():  # type: ignore[attr-defined]
            return self._undo_on_error(function, args, kwargs)
        with InterruptHold(COMPILING) as hold, self.turnstile:
            if self._readers:
                self._wait_for_readers()
            try:
                self._hold = hold
                return self._undo_on_error(function, args, kwargs)
            finally:
                self._hold = None
                self._log.clear()

    def _wait_for_readers(self) -> None:
        """Wait for the readers on other threads. Ctrl+C may have stranded one of this thread."""
        for presence, thread in self._readers.copy().items():
            if thread != threading.get_ident():
                with presence:
                    pass

    def _undo_on_error(self, function: Callable[..., R], args: Any, kwargs: Any) -> R:
        log, start = self._log, len(self._log)
        try:
            return function(*args, **kwargs)
        except BaseException:
            while len(log) > start:
                operator.call(*log.pop())
            raise

    def allow_interrupt(self) -> None:
        """Act on a Ctrl+C that waits for this change. If its handler raises, all is undone."""
        if self._hold is not None:
            self._hold.let_through()

    def on_undo(self, function: Callable[..., object], *args: object) -> None:
        """Have `function(*args)` called if the change is undone."""
        self._log.append((function, *args))

    def keep(self, owner: object, *names: str) -> None:
        """Log what the named attributes of `owner` refer to, or with no names, all of them."""
        if not names:
            self._log.append((vars(owner).update, vars(owner).copy()))
        for name in names:
            self._log.append((setattr, owner, name, getattr(owner, name)))

    def keep_rows(self, array: Array, indices: int | list[int] | Array) -> None:
        """Log the records of a flat array at `indices`."""
        self._log.append((array.put, indices, array.take(indices)))

    def keep_item(self, mapping: dict[Any, Any], key: object) -> None:
        """Log a dictionary's value for `key`, or that it has none."""
        if key in mapping:
            self._log.append((mapping.__setitem__, key, mapping[key]))
        else:
            self._log.append((mapping.pop, key, None))

    def keep_tail(self, items: list[Any], count: int = 0) -> None:
        """Log the length of a list, and its last `count` items."""
        tail = slice(len(items) - count, None)
        self._log.append((items.__setitem__, tail, items[tail]))


class _Gated(Protocol):
    @property
    def _gate(self) -> Gate: ...


G = TypeVar("G", bound=_Gated)


def atomic(method: Callable[Concatenate[G, P], R]) -> Callable[Concatenate[G, P], R]:
    """Make each call of a method a transaction of its object's `_gate`."""

    @functools.wraps(method)
    def change(self: G, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return self._gate.change(method, self, *args, **kwargs)

    return change
