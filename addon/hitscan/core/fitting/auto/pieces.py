"""A piece of a mesh with its hull, and the two things done to pieces: cutting and joining."""

from typing import NamedTuple

import numpy as np

from ...geometry.edges import edges_of
from ...geometry.vectors import Vec3, along, dot, row, scale, sub, vec
from ...runtime.arrays import (
    Array,
    DoubleRows,
    Doubles,
    IntRows,
    Ints,
    wide,
)
from ...runtime.compiler import inline, kernel, subroutine
from ...runtime.threads import map_chunks, thread_count
from ...settings import BULK_WEIGHT, CUT_WORK, SAMPLE_SPACINGS, STICK_OUT_LIMIT
from ..surfaces import Surface, joined
from .concavity import Air, deepest_pocket, waste_of
from .distance_field import TOUCHING, clearance_at
from .quickhull import Workspace, build_hull, workspace

_FINE, _COARSE = SAMPLE_SPACINGS
_NO_CUTS = np.empty((0, 4))


class _Solid(NamedTuple):
    """A piece as kernels see it. `ribs` are its hull's edges, which hold its inside together."""

    points: DoubleRows
    triangles: IntRows
    ribs: IntRows


class _Cutting(NamedTuple):
    """Room for one side of a cut. Its points go to the hull's workspace."""

    hull: Workspace
    triangles: IntRows
    heights: Doubles
    numbers: Ints


@inline
def _crossing(solid: _Solid, heights: Array, i: int, j: int) -> Vec3:
    a, b = row(solid.points, i), row(solid.points, j)
    return along(a, sub(b, a), heights[i] / (heights[i] - heights[j]))


@inline
def _put_row(rows: Array, index: int, values: tuple[float, float, float]) -> int:
    rows[index, 0], rows[index, 1], rows[index, 2] = values
    return index + 1


@subroutine
def _clip(air: Air, solid: _Solid, normal: Vec3, offset: float, room: _Cutting) -> tuple[int, int]:
    """Keep what is below a plane. Returns the numbers of points and triangles.

    Triangles alone would miss the corners where three cuts meet inside the solid. Those lie on
    ribs, so a rib's crossing is kept as well, unless it is in the air.
    """
    points, heights, numbers, count, made = room.hull.points, room.heights, room.numbers, 0, 0
    for index in range(len(solid.points)):
        heights[index], numbers[index] = dot(normal, row(solid.points, index)) - offset, count
        if heights[index] < 0:
            count = _put_row(points, count, row(solid.points, index))
    for index in range(len(solid.triangles)):
        i, j, k = solid.triangles[index, 0], solid.triangles[index, 1], solid.triangles[index, 2]
        below = (heights[i] < 0) + (heights[j] < 0) + (heights[k] < 0)
        if below == 3:
            made = _put_row(room.triangles, made, (numbers[i], numbers[j], numbers[k]))
        elif below:
            while (heights[i] < 0) != (below == 1):  # until i is alone on its side
                i, j, k = j, k, i
            on_ij, on_ik = count, _put_row(points, count, _crossing(solid, heights, i, j))
            count = _put_row(points, on_ik, _crossing(solid, heights, i, k))
            if below == 1:
                made = _put_row(room.triangles, made, (wide(numbers[i]), on_ij, on_ik))
            else:
                made = _put_row(room.triangles, made, (on_ij, wide(numbers[j]), wide(numbers[k])))
                made = _put_row(room.triangles, made, (on_ij, wide(numbers[k]), on_ik))
    for index in range(len(solid.ribs)):
        i, j = solid.ribs[index, 0], solid.ribs[index, 1]
        if (heights[i] < 0) != (heights[j] < 0):
            point = _crossing(solid, heights, i, j)
            if clearance_at(air.clearance, point) < -TOUCHING / 2:
                count = _put_row(points, count, point)
    return count, made


@kernel("fitting")
def _cut_piece(air: Air, solid: _Solid, plane: Doubles, room: _Cutting) -> tuple[int, int]:
    return _clip(air, solid, vec(plane), plane[3], room)


@kernel("fitting")
def _weigh_cuts(
    air: Air, solid: _Solid, planes: DoubleRows, room: _Cutting, wastes: DoubleRows
) -> None:
    """The waste on either side of each plane; infinite where a side has no triangles."""
    for index in range(len(planes)):
        for side in range(2):
            sign = 1.0 - 2 * side
            normal = scale(row(planes, index), sign)
            count, made = _clip(air, solid, normal, sign * planes[index, 3], room)
            in_air, volume, _ = waste_of(air, room.hull, build_hull(room.hull, count), _COARSE)
            wastes[index, side] = in_air + BULK_WEIGHT * volume if made else np.inf


@kernel("fitting")
def _weigh_hull(air: Air, work: Workspace, count: int) -> tuple[float, float, float, int]:
    face_count = build_hull(work, count)
    in_air, volume, depth = waste_of(air, work, face_count, _FINE)
    return in_air, volume, deepest_pocket(air, work, face_count, depth), face_count


class Weighing(NamedTuple):
    """What `waste` tells of a hull, and its triangles."""

    air_waste: float
    volume: float
    depth: float
    faces: Array

    @property
    def waste(self) -> float:
        """With a little for mere bulk, which tells a flush cut from one that is nearly so."""
        return self.air_waste + BULK_WEIGHT * self.volume


def weigh(air: Air, points: Array) -> Weighing:
    """Weigh the hull of points that lie on the grid."""
    work = workspace(len(points))
    work.points[: len(points)] = points
    in_air, volume, depth, face_count = _weigh_hull(air, work, len(points))
    return Weighing(in_air, volume, depth, work.faces["corners"][:face_count])


class Piece:
    """Some of a mesh's triangles, with the points inside the solid that go with them."""

    def __init__(self, air: Air, surface: Surface, cuts: Array = _NO_CUTS) -> None:
        self.air, self.surface = air, surface
        self.cuts, self.is_cut = cuts, len(cuts) > 0
        hull = weigh(air, surface.points)
        self.air_waste, self.volume, self.depth, faces = hull
        self.waste = hull.waste
        edges = edges_of(faces)
        ribs = edges[(edges[:, 0] < edges[:, 1]) & (edges[:, 1] < len(surface.points))]
        self._solid = _Solid(*surface, np.ascontiguousarray(ribs))
        self.corners = surface.points[np.unique(ribs)] if len(ribs) else surface.points
        self.lower, self.upper = self.corners.min(axis=0), self.corners.max(axis=0)

    @property
    def leeway(self) -> float:
        """How far its shape may fall short of its outline: little, where a neighbour meets it."""
        return TOUCHING if self.is_cut else STICK_OUT_LIMIT * self.air.tolerance

    def _room(self) -> _Cutting:
        points, triangles, ribs = map(len, self._solid)
        return _Cutting(
            workspace(points + 2 * triangles + ribs),
            np.empty((2 * triangles, 3), np.int32),
            np.empty(points),
            np.empty(points, np.int32),
        )

    def heights_over(self, planes: Array) -> Array:
        """How far the piece reaches above each of some planes."""
        heights: Array = (self.corners @ planes[:, :3].T).max(axis=0) - planes[:, 3]
        return heights

    def wastes_if_cut(self, planes: Array) -> Array:
        """The waste on either side of each of some planes; infinite if it misses the piece."""
        planes, wastes = np.ascontiguousarray(planes), np.empty((len(planes), 2))
        fewest = CUT_WORK // (len(self.surface.triangles) + 1)
        share = max(len(planes) // thread_count() + 1, fewest)

        def work(some: slice) -> None:
            _weigh_cuts(self.air, self._solid, planes[some], self._room(), wastes[some])

        map_chunks(work, len(planes), (share, share))
        return wastes

    def below(self, plane: Array, *, is_cut: bool = True) -> "Piece | None":
        """What is below a plane, if any triangle is. It is a cut if another piece is above it."""
        room = self._room()
        count, made = _cut_piece(self.air, self._solid, plane.copy(), room)
        surface = Surface(room.hull.points[:count].copy(), room.triangles[:made].copy())
        cuts = np.vstack([self.cuts, plane]) if is_cut else self.cuts
        return Piece(self.air, surface, cuts) if made else None


def join(*pieces: Piece) -> Piece:
    """Several pieces as one."""
    cuts = np.vstack([piece.cuts for piece in pieces])
    return Piece(pieces[0].air, joined([piece.surface for piece in pieces]), cuts)
