"""Dividing one progress callback among the stages of a bake."""

from collections.abc import Callable
from typing import Any

from ...geometry.inputs import Progress, as_progress


class Stages:
    """The stages of a piece of work, whose costs add up to `total`."""

    def __init__(self, progress: Progress, total: float) -> None:
        self._report, self._total, self._done = as_progress(progress), total, 0.0

    def next(self, cost: float) -> Callable[[float], Any]:
        """Start the next stage, and return a callback for the fraction of it that is done."""
        start, self._done = self._done, self._done + cost
        self._report(min(start / self._total, 1))
        return lambda fraction: self._report(min((start + cost * fraction) / self._total, 1))
