"""Keeping a live simulation in step with real time."""

import time
from collections.abc import Iterator

from ...scene.physics.settings import MAX_CATCH_UP


class FixedStepClock:
    """A fixed-time-step accumulator, which counts the simulation steps that real time makes due."""

    def __init__(self) -> None:
        self._simulated_until = self._last_call_ended = time.perf_counter()

    def due_steps(self, step: float, budget: float) -> Iterator[None]:
        """Yield once for each due step of `step` seconds, until `budget` seconds have been spent.

        If drawing since the last call took longer than the budget, simulating may take as long as
        that did. A backlog of more than the catch-up limit is dropped.
        """
        now = time.perf_counter()
        budget = max(budget, min(now - self._last_call_ended, MAX_CATCH_UP))
        self._simulated_until = max(self._simulated_until, now - max(MAX_CATCH_UP, step))
        while self._simulated_until + step <= now and time.perf_counter() - now < budget:
            self._simulated_until += step
            yield
        self._last_call_ended = time.perf_counter()
