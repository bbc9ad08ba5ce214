"""Holding Ctrl+C back during work that must not stop halfway."""

import _signal  # type: ignore[import-not-found]  # `signal` wraps this, at ten times the cost
import contextlib
import threading
import traceback
from types import CodeType, FrameType
from typing import Any, Self


class InterruptHold(contextlib.ContextDecorator):
    """A context in which Ctrl+C waits, and is acted on once the context has ended.

    It does not wait while the function whose code is `unless_in` is running.
    """

    def __init__(self, unless_in: CodeType | None = None) -> None:
        self._unless_in = unless_in
        self._handler: Any = None
        self._frames: list[FrameType | None] = []

    def _recreate_cm(self) -> Self:
        """Return a new hold for one call of a decorated function."""
        return type(self)(self._unless_in)

    def __enter__(self) -> Self:
        handler, self._handler = _signal.getsignal(_signal.SIGINT), None
        if callable(handler) and threading.get_ident() == threading.main_thread().ident:
            self._handler = handler  # otherwise Ctrl+C cannot interrupt this thread's Python
            _signal.signal(_signal.SIGINT, self._receive)
        return self

    def __exit__(self, *_: object) -> None:
        if self._handler is not None:
            _signal.signal(_signal.SIGINT, self._handler)
            if self._frames:
                frame, self._frames = self._frames[0], []
                self._handler(_signal.SIGINT, frame)

    def _receive(self, number: int, frame: FrameType | None) -> None:
        if any(each.f_code is self._unless_in for each, _ in traceback.walk_stack(frame)):
            self._handler(number, frame)
        else:
            self._frames.append(frame)

    def let_through(self) -> None:
        """Act now on a Ctrl+C that is waiting, and go on holding later ones back."""
        if self._frames:
            try:
                self.__exit__()
            finally:
                self.__enter__()


def interrupts_held() -> InterruptHold:
    """Hold Ctrl+C back during a block or a decorated function, and act on it afterwards."""
    return InterruptHold()
