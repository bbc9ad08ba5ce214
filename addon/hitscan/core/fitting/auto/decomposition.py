"""The search for pieces of least cost: their waste, and a price for each.

Pieces are cut further than they need be, since one cut alone gains nothing on a ring or a cup. They
are then joined, cheapest first, for as long as that pays and keeps within the tolerance.
"""

import functools
from collections.abc import Callable, Iterable

import numpy as np

from ...settings import (
    CUT_PRICE,
    CUTS_A_SHAPE,
    LEAST_GAIN,
    LEAST_TOLERANCE,
    NEIGHBOURS,
    RECUTS_A_SHAPE,
    WORTH_A_CUT,
)
from .cutting_planes import best_cut, is_stalled, peeling_cut
from .distance_field import TOUCHING
from .pieces import Piece, join, weigh

Pair = tuple[Piece, Piece]


def _neighbours(pieces: list[Piece], count: int) -> list[Pair]:
    """The pairs whose bounds touch, and each piece with the `count` that are nearest to it."""
    lower, upper = np.array([(piece.lower, piece.upper) for piece in pieces]).transpose(1, 0, 2)
    gaps = np.maximum(lower[:, None] - upper, lower - upper[:, None]).max(axis=2)
    np.fill_diagonal(gaps, np.inf)
    near = gaps < 2 * TOUCHING
    np.put_along_axis(near, np.argsort(gaps, axis=1, kind="stable")[:, :count], True, axis=1)
    return [(pieces[i], pieces[j]) for i, j in np.argwhere(np.triu(near | near.T, 1)).tolist()]


def _replaced(pieces: list[Piece], old: Pair, new: Iterable[Piece]) -> list[Piece]:
    return [*(piece for piece in pieces if piece not in old), *new]


def _if_joined(a: Piece, b: Piece) -> tuple[float, float]:
    """The waste that joining two pieces would add, and the depth that it would give."""
    whole = weigh(a.air, np.concatenate([a.corners, b.corners]))
    return whole.waste - a.waste - b.waste, whole.depth


class Search:
    """One mesh's search. Lengths are in cells, and the price is a waste."""

    def __init__(
        self,
        tolerance: float,
        room: float,
        budget: int,
        price: float,
        progress: Callable[[float], None],
    ) -> None:
        self._tolerance, self._budget, self._price = tolerance, budget, price
        self._room, self._progress, self._cuts_made = room, progress, 0
        self._if_joined = functools.cache(_if_joined)

    def run(self, parts: list[Piece]) -> list[Piece]:
        """The best pieces that are found for some loose parts."""
        if not parts:
            return []
        best = self._merge(self._split(parts))
        if len(parts) > 1 and any(piece.is_cut for piece in best):  # one cut may serve several
            best = min(best, self._merge(self._split([join(*parts)])), key=self._rank)
        best = self._merge(self._recut(best))
        if any(piece.is_cut for piece in best) and self._is_walk_in(whole := join(*parts)):
            peeled = self._merge(self._split([whole], peel=True))
            best = min(best, self._merge(self._recut(peeled)), key=self._rank)
        return best

    def _is_walk_in(self, whole: Piece) -> bool:
        """Cuts through the middle of a room or a tunnel leave more pieces than it has walls."""
        return whole.depth > self._room and is_stalled(whole)

    def _price_of(self, piece: Piece) -> float:
        return self._price * (CUT_PRICE if piece.is_cut else 1)

    def _rank(self, pieces: Iterable[Piece]) -> tuple[bool, float]:
        """Lower is better: whether any is too deep, and then their cost."""
        return (
            any(piece.depth > self._tolerance for piece in pieces),
            sum(piece.waste + self._price_of(piece) for piece in pieces),
        )

    def _report(self) -> None:
        self._progress(self._cuts_made / (self._budget * (3 * CUTS_A_SHAPE + 2 * RECUTS_A_SHAPE)))

    def _cut(self, piece: Piece, *, final: bool, peel: bool = False) -> Pair | None:
        self._report()
        self._cuts_made += 1
        return (peel and peeling_cut(piece)) or best_cut(piece, final=final)

    def _needs_cut(self, piece: Piece) -> bool:
        is_wasteful = piece.depth > LEAST_TOLERANCE and piece.air_waste > WORTH_A_CUT * self._price
        return is_wasteful or piece.depth > self._tolerance

    def _split(self, parts: list[Piece], *, peel: bool = False) -> list[Piece]:
        pieces, uncuttable = list(parts), []
        for _ in range(CUTS_A_SHAPE * self._budget):
            worst = max(filter(self._needs_cut, pieces), key=lambda p: p.air_waste, default=None)
            if worst is None:
                break
            pieces.remove(worst)
            if halves := self._cut(worst, final=False, peel=peel):
                pieces += halves
            else:
                uncuttable.append(worst)
        return pieces + uncuttable

    def _pays_to_join(self, pair: Pair) -> bool:
        added, depth = self._if_joined(*pair)
        limit = max(self._tolerance, *(piece.depth for piece in pair))
        return depth <= limit and added <= min(map(self._price_of, pair))

    def _merge(self, pieces: list[Piece]) -> list[Piece]:
        while len(pieces) > 1:
            self._report()
            pairs = _neighbours(pieces, NEIGHBOURS)
            paying = list(filter(self._pays_to_join, pairs))
            if not paying and len(pieces) <= self._budget:
                break
            cheapest = min(paying or pairs, key=lambda pair: self._if_joined(*pair)[0])
            pieces = _replaced(pieces, cheapest, [join(*cheapest)])
        return pieces

    def _promise(self, pair: Pair) -> float:
        """What a new cut between two pieces might gain: much, if they are wasteful and close."""
        waste = pair[0].air_waste + pair[1].air_waste
        if waste < WORTH_A_CUT * self._price:
            return 0.0
        return waste / float(np.sqrt(waste + max(self._if_joined(*pair)[0], 0)))

    def _recut(self, pieces: list[Piece]) -> list[Piece]:
        """Join neighbours and cut them afresh, where that is better."""
        tried: set[Pair] = set()
        for _ in range(RECUTS_A_SHAPE * len(pieces)):
            untried = [pair for pair in _neighbours(pieces, 1) if pair not in tried]
            pair = max(untried, key=self._promise, default=None)
            if pair is None or not self._promise(pair):
                break
            tried.add(pair)
            is_too_deep, cost = self._rank(pair)
            halves = self._cut(join(*pair), final=True)
            if halves and self._rank(halves) < (is_too_deep, cost - LEAST_GAIN * self._price):
                pieces = _replaced(pieces, pair, halves)
                tried.add(halves)
        return pieces
