"""The search for the pieces whose covers cost the least in all.

Pieces are cut until each has an acceptable cover, and a dear one is cut again if that pays. Then
neighbours are merged while that pays, or while the shapes are too many. The search starts in turn
from the mesh's loose parts, from the frames of its holes, and from the whole.
"""

import functools
import math
from collections.abc import Callable

from ...settings import CUTS_PER_SHAPE, MERGE_NEIGHBOURS
from ..auto.cutting_planes import split_squarely
from ..auto.decomposition import Pair, evaluate_merge, neighbour_pairs, replace_pair
from ..auto.pieces import MeshPiece, merge_pieces
from .covers import CoverChooser
from .holes import Hole
from .settings import (
    BOX_CUT_WEIGHT,
    FUSED_COST,
    MAX_DEPTH,
    MAX_PIECES_TO_RETRY,
    RECUT_COSTS,
    STRUCTURE_PREFERENCE,
    SUPPORT_HEIGHT,
)


class SimpleDecomposer:
    """The search that divides one mesh into pieces for at most `max_shapes` shapes.

    `progress` is called with the fraction that is done.
    """

    def __init__(
        self, chooser: CoverChooser, max_shapes: int, progress: Callable[[float], None]
    ) -> None:
        self.cover = functools.cache(chooser.cover)
        self._max_shapes, self._progress, self._cuts_made = max_shapes, progress, 0
        self._max_cuts = CUTS_PER_SHAPE * max_shapes // 2 ** len(chooser.symmetry.axes) + 1
        self._merge_outcome = functools.cache(evaluate_merge)
        self._merged, self._halves = functools.cache(merge_pieces), functools.cache(self._cut)

    def run(self, parts: list[MeshPiece], holes: list[Hole]) -> list[MeshPiece]:
        """Return the best decomposition that is found for a mesh's loose parts."""
        whole = merge_pieces(*parts) if len(parts) > 1 else parts[0]
        if self.cover(whole).cost <= RECUT_COSTS[0]:
            return [whole]
        frames = [whole]
        for hole in holes:
            frames = [part for each in frames for part in hole.frame_of(each)]
        best = self._solve(self._merge(self._fuse(parts), is_final=False), self._max_cuts)
        if frames and frames != [whole]:
            best = self._better(self._solve(frames, self._max_cuts), best)
        if len(parts) > 1 and len(best) <= MAX_PIECES_TO_RETRY:
            best = self._better(best, self._solve([whole], len(best)))
        return best

    def _better(self, preferred: list[MeshPiece], other: list[MeshPiece]) -> list[MeshPiece]:
        """Return the `preferred` of two decompositions, unless the other is clearly better."""
        depth, cost = self._rank(other)
        return other if (depth, cost + STRUCTURE_PREFERENCE) < self._rank(preferred) else preferred

    def _fuse(self, pieces: list[MeshPiece]) -> list[MeshPiece]:
        """While the pieces are many, merge those that are about convex together, whatever the cost.

        That takes far less time than judging their covers.
        """
        while len(pieces) > MAX_PIECES_TO_RETRY:
            self._report_progress()
            pairs = neighbour_pairs(pieces, 1)
            pair = min(pairs, key=self._added_fraction)
            if self._added_fraction(pair) > FUSED_COST:
                break
            pieces = replace_pair(pieces, pair, [self._merged(*pair)])
        return pieces

    def _added_fraction(self, pair: Pair) -> float:
        """Return the fraction that merging adds to two hulls' cost; infinite if too deep."""
        added, depth = self._merge_outcome(*pair)
        is_shallow = depth <= pair[0].field.tolerance
        return added / (pair[0].cost + pair[1].cost + 1) if is_shallow else math.inf

    def _solve(self, pieces: list[MeshPiece], max_cuts: int) -> list[MeshPiece]:
        """Cut, refine and merge some pieces, with at most `max_cuts` to make them acceptable."""
        pieces = self._merge(self._split(pieces, max_cuts), is_final=False)
        if all(self.cover(each).cost < math.inf for each in pieces):
            pieces = [part for each in pieces for part in self._refine(each)]
        return self._merge(self._merge(pieces, is_final=False), is_final=True)

    def _rank(self, pieces: list[MeshPiece]) -> tuple[float, float]:
        """Return the sort key (the greatest depth that is not acceptable, the total cost)."""
        costs = [self.cover(each).cost for each in pieces]
        depths = (each.depth for each, cost in zip(pieces, costs, strict=True) if cost == math.inf)
        return max(depths, default=-1), round(sum(costs), 6)

    def _report_progress(self) -> None:
        self._progress(self._cuts_made / (self._cuts_made + self._max_cuts))

    def _cut(self, piece: MeshPiece) -> Pair | None:
        self._report_progress()
        self._cuts_made += 1
        return split_squarely(piece, BOX_CUT_WEIGHT)

    def _split(self, pieces: list[MeshPiece], max_cuts: int) -> list[MeshPiece]:
        """Cut the most concave piece that has no acceptable cover, until there is none."""
        pieces, uncuttable = list(pieces), []
        for _ in range(max_cuts):
            bare = [each for each in pieces if self.cover(each).cost == math.inf]
            if not bare:
                break
            pieces.remove(worst := max(bare, key=lambda each: each.concavity))
            if halves := self._halves(worst):
                pieces += halves
            else:
                uncuttable.append(worst)
        return pieces + uncuttable

    def _refine(self, piece: MeshPiece, *, may_repeat: bool = True) -> list[MeshPiece]:
        """Return the cheapest of a piece and what one level of cuts, or two, makes of it."""
        cover, (once, twice) = self.cover(piece), RECUT_COSTS
        is_dear = cover.cost - (cover.copies - 1) > once
        parts = [*((is_dear and self._halves(piece)) or [piece])]
        if may_repeat and len(parts) > 1 and cover.cost > twice:
            parts = [part for each in parts for part in self._refine(each, may_repeat=False)]
        return min([piece], parts, key=self._rank)

    def _is_worth_merging(self, pair: Pair, *, is_final: bool) -> bool:
        """Return whether two pieces cost less as one.

        A primitive is lost to a hull only if `is_final`, and never if it holds the other piece up,
        as a trunk or a leg does.
        """
        tolerance = pair[0].field.tolerance
        if self._merge_outcome(*pair)[1] > MAX_DEPTH * tolerance:
            return False
        merged = self.cover(self._merged(*pair))
        lost = [] if merged.primitive else [each for each in pair if self.cover(each).primitive]
        top = max(each.lower[2] for each in pair)
        if any(not is_final or each.lower[2] < top - SUPPORT_HEIGHT * tolerance for each in lost):
            return False
        return merged.cost < sum(self.cover(each).cost for each in pair)

    def _merge(self, pieces: list[MeshPiece], *, is_final: bool) -> list[MeshPiece]:
        """Merge neighbours while that pays, the tightest pair first.

        If `is_final`, go on until the shapes are within the budget.
        """
        while len(pieces) > 1:
            self._report_progress()
            pairs = neighbour_pairs(pieces, MERGE_NEIGHBOURS)
            pairs.sort(key=lambda pair: self._merge_outcome(*pair)[0])
            chosen = next((p for p in pairs if self._is_worth_merging(p, is_final=is_final)), None)
            if chosen is None:
                if not is_final or sum(self.cover(e).copies for e in pieces) <= self._max_shapes:
                    break
                chosen = pairs[0]
            pieces = replace_pair(pieces, chosen, [self._merged(*chosen)])
        return pieces
