"""Estimating CoACD's progress from its log.

CoACD checks or remeshes its input, cuts in rounds, and then merges. A round takes every piece that
is waiting, and either accepts it or cuts it in two. So the size of the next round tells what
fraction of the pieces was cut, and only that fraction of the work remains. The number of rounds is
unknown, so each round also counts as a fixed fraction of what remains.
"""

import re

_CHECKED, _CUTTING, _MERGING = 0.02, 0.05, 0.85
"""The overall progress when the manifold check is logged, cutting begins, and merging begins."""

_ROUND_FRACTION = 0.15
"""The fraction of the remaining cutting that one round counts for. Ten rounds make four fifths."""

_STAGES = {"Manifold Check": _CHECKED, "Merge Convex": _MERGING}
_NEW_ROUND = re.compile(r"waiting pool: (\d+)")
_WITHIN_ROUND = re.compile(r"Processing \[(\d+(?:\.\d+)?)%\]")


def progress_from_log(log: str) -> float:
    """Return CoACD's progress, from 0 to under 1, given its log so far. It never falls."""
    progress, remaining, waiting = 0.0, 1.0, 0
    for line in log.split("\n")[:-1]:  # the last may be half written
        if match := _NEW_ROUND.search(line):
            if waiting:
                remaining *= (1 - _ROUND_FRACTION) * min(int(match[1]) / (2 * waiting), 1)
            waiting, left = int(match[1]), remaining
        elif match := _WITHIN_ROUND.search(line):
            left = remaining * (1 - _ROUND_FRACTION * float(match[1]) / 100)
        else:
            progress = max([progress, *(at for words, at in _STAGES.items() if words in line)])
            continue
        progress = max(progress, _MERGING - left * (_MERGING - _CUTTING))
    return progress
