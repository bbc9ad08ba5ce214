"""The split-and-merge search for the pieces of least total cost, with a fixed cost for each shape.

As in V-HACD and CoACD, the most concave piece is split by a plane, again and again. Pieces are
split further than they need be, since one cut alone gains nothing on a ring or a cup. They are then
merged greedily, cheapest pair first, for as long as that pays and keeps within the tolerance.
"""

import functools
from collections.abc import Callable, Iterable

import numpy as np

from ...settings import (
    CUT_SHAPE_COST_FACTOR,
    CUTS_PER_SHAPE,
    MERGE_NEIGHBOURS,
    MIN_CONCAVITY_TO_CUT,
    MIN_GAIN,
    MIN_TOLERANCE_CELLS,
    RECUTS_PER_SHAPE,
)
from .cutting_planes import is_stalled, split_at_best_plane, split_at_largest_face
from .distance_field import SURFACE_BAND
from .pieces import MeshPiece, measure_hull, merge_pieces

Pair = tuple[MeshPiece, MeshPiece]


def neighbour_pairs(pieces: list[MeshPiece], count: int) -> list[Pair]:
    """Return the pairs of pieces whose bounds touch, and each piece with its `count` nearest."""
    lower, upper = np.array([(piece.lower, piece.upper) for piece in pieces]).transpose(1, 0, 2)
    gaps = np.maximum(lower[:, None] - upper, lower - upper[:, None]).max(axis=2)
    np.fill_diagonal(gaps, np.inf)
    near = gaps < 2 * SURFACE_BAND
    np.put_along_axis(near, np.argsort(gaps, axis=1, kind="stable")[:, :count], True, axis=1)
    return [(pieces[i], pieces[j]) for i, j in np.argwhere(np.triu(near | near.T, 1)).tolist()]


def replace_pair(pieces: list[MeshPiece], old: Pair, new: Iterable[MeshPiece]) -> list[MeshPiece]:
    """Return `pieces` without the two in `old`, and with those in `new` at the end."""
    return [*(piece for piece in pieces if piece not in old), *new]


def evaluate_merge(a: MeshPiece, b: MeshPiece) -> tuple[float, float]:
    """Return (the cost that merging two pieces would add, the depth of the merged hull)."""
    merged = measure_hull(a.field, np.concatenate([a.hull_vertices, b.hull_vertices]))
    return merged.cost - a.cost - b.cost, merged.depth


class ConvexDecomposer:
    """The split-and-merge search that divides one mesh into nearly convex pieces.

    `tolerance` is the greatest depth that a piece should have, and `room_clearance` the depth from
    which a hollow counts as a room, both in cells. `shape_cost` is the cost that one more piece
    must save. `progress` is called with the fraction that is done.
    """

    def __init__(
        self,
        tolerance: float,
        room_clearance: float,
        max_shapes: int,
        shape_cost: float,
        progress: Callable[[float], None],
    ) -> None:
        self._tolerance, self._max_shapes, self._shape_cost = tolerance, max_shapes, shape_cost
        self._room_clearance, self._progress, self._cuts_made = room_clearance, progress, 0
        self._merge_outcome = functools.cache(evaluate_merge)

    def run(self, parts: list[MeshPiece]) -> list[MeshPiece]:
        """Return the best decomposition found for a mesh's loose `parts`, within `max_shapes`."""
        if not parts:
            return []
        best = self._merge(self._split(parts))
        if len(parts) > 1 and any(piece.is_cut for piece in best):  # one cut may serve many parts
            best = min(best, self._merge(self._split([merge_pieces(*parts)])), key=self._rank)
        best = self._merge(self._recut(best))
        if any(piece.is_cut for piece in best) and self._is_room(whole := merge_pieces(*parts)):
            peeled = self._merge(self._split([whole], peel=True))
            best = min(best, self._merge(self._recut(peeled)), key=self._rank)
        return best

    def _is_room(self, whole: MeshPiece) -> bool:
        """Return whether a mesh is like a room or a tunnel: deeply hollow, with no good single cut.

        Cuts through the middle of such a mesh leave more pieces than it has walls.
        """
        return whole.depth > self._room_clearance and is_stalled(whole)

    def _shape_cost_of(self, piece: MeshPiece) -> float:
        """Return the fixed cost of keeping `piece` as a shape. A cut piece costs more."""
        return self._shape_cost * (CUT_SHAPE_COST_FACTOR if piece.is_cut else 1)

    def _rank(self, pieces: Iterable[MeshPiece]) -> tuple[bool, float]:
        """Return the sort key (whether any piece is too deep, total cost). Lower is better."""
        return (
            any(piece.depth > self._tolerance for piece in pieces),
            sum(piece.cost + self._shape_cost_of(piece) for piece in pieces),
        )

    def _report_progress(self) -> None:
        self._progress(
            self._cuts_made / (self._max_shapes * (3 * CUTS_PER_SHAPE + 2 * RECUTS_PER_SHAPE))
        )

    def _cut(self, piece: MeshPiece, *, final: bool, peel: bool = False) -> Pair | None:
        """Return a piece's two halves, or None if it cannot be cut.

        With `peel`, a cut along its largest face is tried first, to take a wall off a room.
        """
        self._report_progress()
        self._cuts_made += 1
        return (peel and split_at_largest_face(piece)) or split_at_best_plane(piece, final=final)

    def _needs_cut(self, piece: MeshPiece) -> bool:
        """Return whether a piece is too deep, or concave enough that a cut may pay."""
        is_concave = (
            piece.depth > MIN_TOLERANCE_CELLS
            and piece.concavity > MIN_CONCAVITY_TO_CUT * self._shape_cost
        )
        return is_concave or piece.depth > self._tolerance

    def _split(self, parts: list[MeshPiece], *, peel: bool = False) -> list[MeshPiece]:
        """Cut the most concave piece repeatedly, until none needs it or the cuts run out."""
        pieces, uncuttable = list(parts), []
        for _ in range(CUTS_PER_SHAPE * self._max_shapes):
            worst = max(filter(self._needs_cut, pieces), key=lambda p: p.concavity, default=None)
            if worst is None:
                break
            pieces.remove(worst)
            if halves := self._cut(worst, final=False, peel=peel):
                pieces += halves
            else:
                uncuttable.append(worst)
        return pieces + uncuttable

    def _is_worth_merging(self, pair: Pair) -> bool:
        """Return whether two pieces of the mesh should share one convex hull.

        They should if the concavity that this adds is less than the cost of one more shape, and the
        hull stands no farther off the mesh than the tolerance, or than either piece's hull did.
        """
        added, depth = self._merge_outcome(*pair)
        limit = max(self._tolerance, *(piece.depth for piece in pair))
        return depth <= limit and added <= min(map(self._shape_cost_of, pair))

    def _merge(self, pieces: list[MeshPiece]) -> list[MeshPiece]:
        """Merge the cheapest pair of neighbours while that pays, or the pieces are too many."""
        while len(pieces) > 1:
            self._report_progress()
            pairs = neighbour_pairs(pieces, MERGE_NEIGHBOURS)
            worthwhile = list(filter(self._is_worth_merging, pairs))
            if not worthwhile and len(pieces) <= self._max_shapes:
                break
            cheapest = min(worthwhile or pairs, key=lambda pair: self._merge_outcome(*pair)[0])
            pieces = replace_pair(pieces, cheapest, [merge_pieces(*cheapest)])
        return pieces

    def _recut_priority(self, pair: Pair) -> float:
        """Return a pair's priority for a new cut: high if they are concave and close; 0 to skip."""
        concavity = pair[0].concavity + pair[1].concavity
        if concavity < MIN_CONCAVITY_TO_CUT * self._shape_cost:
            return 0.0
        return concavity / float(np.sqrt(concavity + max(self._merge_outcome(*pair)[0], 0)))

    def _recut(self, pieces: list[MeshPiece]) -> list[MeshPiece]:
        """Merge pairs of neighbours and cut them anew, keeping each result that ranks better."""
        tried: set[Pair] = set()
        for _ in range(RECUTS_PER_SHAPE * len(pieces)):
            untried = [pair for pair in neighbour_pairs(pieces, 1) if pair not in tried]
            pair = max(untried, key=self._recut_priority, default=None)
            if pair is None or not self._recut_priority(pair):
                break
            tried.add(pair)
            is_too_deep, cost = self._rank(pair)
            halves = self._cut(merge_pieces(*pair), final=True)
            if halves and self._rank(halves) < (is_too_deep, cost - MIN_GAIN * self._shape_cost):
                pieces = replace_pair(pieces, pair, halves)
                tried.add(halves)
        return pieces
