"""Keeping a live simulation to the pace of the clock."""

import time
from collections.abc import Iterator

from ...scene.physics.settings import LONGEST_CATCH_UP


class Clock:
    """Counts the steps that are due."""

    def __init__(self) -> None:
        self._reached = time.perf_counter()

    def due(self, step: float, budget: float) -> Iterator[None]:
        """Yields for each step of so many seconds, until the caller has spent its budget."""
        now = time.perf_counter()
        self._reached = max(self._reached, now - max(LONGEST_CATCH_UP, step))
        while self._reached + step <= now and time.perf_counter() - now < budget:
            self._reached += step
            yield
