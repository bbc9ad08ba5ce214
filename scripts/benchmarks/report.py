"""The timer and the Markdown report that all benchmarks use."""

import contextlib
import math
import time
from collections.abc import Callable
from typing import Any

from hitscan.cli.common.output import claim_stdout


def best_times(*runners: Callable[[], Any], rounds: int = 7) -> list[float]:
    """Call each of `runners` `rounds` times, and return each one's shortest time in seconds.

    The calls are interleaved, so that a busy spell on the machine slows them all alike.
    """
    best = [math.inf] * len(runners)
    for _ in range(rounds):
        for index, runner in enumerate(runners):
            started = time.perf_counter()
            runner()
            best[index] = min(best[index], time.perf_counter() - started)
    return best


class BenchmarkReport:
    """A printer of Markdown tables that counts missed targets and wrong answers.

    It takes standard output for itself, so Blender's own messages go to standard error.
    """

    def __init__(self) -> None:
        self._stack = contextlib.ExitStack()
        self._output = self._stack.enter_context(claim_stdout())
        self._wrong = self._missed = 0

    def print_line(self, text: str) -> None:
        """Print one line of the report."""
        print(text, file=self._output, flush=True)

    def start_table(self, title: str) -> None:
        """Print a heading, and the header of a table of measures, results and targets."""
        self.print_line(f"\n### {title}\n\n| Measure | Result | Target |\n|---|---|---|")

    def add_row(self, measure: str, result: str, target: str = "", *, met: bool = True) -> None:
        """Print a measurement as a table row. A missed target is marked, but fails nothing."""
        self._missed += not met
        self.print_line(f"| {measure} | {result} | {target}{'' if met else ' **missed**'} |")

    def add_check(self, measure: str, result: str, target: str, *, correct: bool) -> None:
        """Print a correctness check as a table row. An incorrect result fails the run."""
        self._wrong += not correct
        self.print_line(f"| {measure} | {result} | {target}{'' if correct else ' **WRONG**'} |")

    def finish(self) -> int:
        """Print the totals, and return the exit status: 1 if any answer was wrong, or else 0."""
        self.print_line(f"\n{self._missed} targets missed, {self._wrong} wrong answers.")
        self._stack.close()
        return int(self._wrong > 0)
