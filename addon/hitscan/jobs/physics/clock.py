"""Keeping a live simulation to the pace of the clock."""

import time
from collections.abc import Iterator

from ...scene.physics.settings import LONGEST_CATCH_UP


class Clock:
    """Counts the steps that are due."""

    def __init__(self) -> None:
        self._reached = self._left_off = time.perf_counter()

    def due(self, step: float, budget: float) -> Iterator[None]:
        """Yields for each step of so many seconds, until the caller has spent its budget.

        Where drawing takes longer than the budget, simulating may take as long as that did.
        """
        now = time.perf_counter()
        budget = max(budget, min(now - self._left_off, LONGEST_CATCH_UP))
        self._reached = max(self._reached, now - max(LONGEST_CATCH_UP, step))
        while self._reached + step <= now and time.perf_counter() - now < budget:
            self._reached += step
            yield
        self._left_off = time.perf_counter()
