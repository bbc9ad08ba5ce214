"""Timing, and the table of results."""

import contextlib
import math
import time
from collections.abc import Callable
from typing import Any

from hitscan.cli.common.output import claim_stdout


def race(*runners: Callable[[], Any], rounds: int = 7) -> list[float]:
    """Each one's best time in seconds. They take turns, so a busy spell slows them all alike."""
    best = [math.inf] * len(runners)
    for _ in range(rounds):
        for index, runner in enumerate(runners):
            started = time.perf_counter()
            runner()
            best[index] = min(best[index], time.perf_counter() - started)
    return best


class Report:
    """Markdown tables on standard output; Blender's own chatter goes to standard error."""

    def __init__(self) -> None:
        self._stack = contextlib.ExitStack()
        self._output = self._stack.enter_context(claim_stdout())
        self._wrong = self._missed = 0

    def say(self, text: str) -> None:
        """Print a line."""
        print(text, file=self._output, flush=True)

    def table(self, title: str) -> None:
        """Start a table."""
        self.say(f"\n### {title}\n\n| Measure | Result | Target |\n|---|---|---|")

    def row(self, measure: str, result: str, target: str = "", *, met: bool = True) -> None:
        """A measurement. A target that is missed is marked, and fails nothing."""
        self._missed += not met
        self.say(f"| {measure} | {result} | {target}{'' if met else ' **missed**'} |")

    def answer(self, measure: str, result: str, target: str, *, right: bool) -> None:
        """A check of answers. A wrong one fails the run."""
        self._wrong += not right
        self.say(f"| {measure} | {result} | {target}{'' if right else ' **WRONG**'} |")

    def finish(self) -> int:
        """Sum up, and return the exit status."""
        self.say(f"\n{self._missed} targets missed, {self._wrong} wrong answers.")
        self._stack.close()
        return int(self._wrong > 0)
