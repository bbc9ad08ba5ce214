"""How far CoACD has come, by its log.

It checks or remeshes its input, cuts in rounds, and then merges. A round takes every piece that is
waiting, and either settles it or cuts it in two. So the size of the next round tells what share of
the pieces was cut, and only that share of the work remains. How many rounds there will be is not
known, so each is also taken for a fixed part of what remains.
"""

import re

_CHECKED, _CUTTING, _MERGING = 0.02, 0.05, 0.85
"""Shares of the whole, as each stage begins."""

_ROUND = 0.15
"""Of the cutting that remains. Ten rounds then make up four fifths of it."""

_STAGES = {"Manifold Check": _CHECKED, "Merge Convex": _MERGING}
_NEW_ROUND = re.compile(r"waiting pool: (\d+)")
_WITHIN_ROUND = re.compile(r"Processing \[(\d+(?:\.\d+)?)%\]")


def progress_of(log: str) -> float:
    """From 0 to short of 1. More of the same log never gives less."""
    progress, remaining, waiting = 0.0, 1.0, 0
    for line in log.split("\n")[:-1]:  # the last may be half written
        if found := _NEW_ROUND.search(line):
            if waiting:
                remaining *= (1 - _ROUND) * min(int(found[1]) / (2 * waiting), 1)
            waiting, left = int(found[1]), remaining
        elif found := _WITHIN_ROUND.search(line):
            left = remaining * (1 - _ROUND * float(found[1]) / 100)
        else:
            progress = max([progress, *(at for words, at in _STAGES.items() if words in line)])
            continue
        progress = max(progress, _MERGING - left * (_MERGING - _CUTTING))
    return progress
