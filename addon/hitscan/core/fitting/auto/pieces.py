"""A piece of the decomposition: part of a mesh with its hull, which can be clipped or merged.

A plane is a row of four numbers, its unit normal n and its offset d. Below it, n . x < d.
"""

from typing import NamedTuple

import numpy as np

from ...geometry.edges import triangle_edges
from ...geometry.vectors import Vec3, add_scaled, dot, row, scale, sub, vec
from ...runtime.arrays import (
    Array,
    DoubleRows,
    Doubles,
    IntRows,
    Ints,
    to_int64,
)
from ...runtime.compiler import inline, kernel, subroutine
from ...runtime.threads import map_chunks, thread_count
from ...settings import MIN_CUT_WORK_PER_TASK, SAMPLE_SPACINGS, STICK_OUT_LIMIT, VOLUME_WEIGHT
from ..surfaces import TriangleSurface, join_surfaces
from .concavity import ConcavityField, hull_depth, measure_concavity
from .distance_field import SURFACE_BAND, sample_sdf
from .quickhull import QuickhullWorkspace, allocate_workspace, build_hull

_FINE_SPACING, _COARSE_SPACING = SAMPLE_SPACINGS
_NO_CUTS = np.empty((0, 4))


class _PieceGeometry(NamedTuple):
    """The arrays of a piece that kernels read. Its hull's edges stand for its solid interior."""

    points: DoubleRows
    triangles: IntRows
    hull_edges: IntRows


class _ClipBuffers(NamedTuple):
    """The output and scratch space for clipping a piece. The kept points go to `hull.points`."""

    hull: QuickhullWorkspace
    triangles: IntRows
    heights: Doubles
    """The signed distance of each input point above the plane."""
    new_indices: Ints
    """The index of each kept input point among the output points."""


@inline
def _edge_intersection(geometry: _PieceGeometry, heights: Array, i: int, j: int) -> Vec3:
    """Return the point where the edge from point i to point j crosses the plane of `heights`."""
    a, b = row(geometry.points, i), row(geometry.points, j)
    return add_scaled(a, sub(b, a), heights[i] / (heights[i] - heights[j]))


@inline
def _append_row(rows: Array, index: int, values: tuple[float, float, float]) -> int:
    """Write `values` to row `index` of `rows`, and return the index of the next row."""
    rows[index, 0], rows[index, 1], rows[index, 2] = values
    return index + 1


@subroutine
def _clip(
    field: ConcavityField,
    geometry: _PieceGeometry,
    normal: Vec3,
    offset: float,
    buffers: _ClipBuffers,
) -> tuple[int, int]:
    """Write the part of a piece below a plane into `buffers`. Return (point count, triangle count).

    Each triangle is clipped as in Sutherland-Hodgman, and the cut is not capped. Triangles alone
    would miss the corners where three cuts meet inside the solid. Those lie on the hull's edges, so
    the point where a hull edge crosses the plane is kept as well, unless it is in the air.
    """
    points = buffers.hull.points
    heights = buffers.heights
    new_indices = buffers.new_indices
    count = 0
    triangle_count = 0
    for index in range(len(geometry.points)):
        heights[index] = dot(normal, row(geometry.points, index)) - offset
        new_indices[index] = count
        if heights[index] < 0:
            count = _append_row(points, count, row(geometry.points, index))
    for index in range(len(geometry.triangles)):
        i = geometry.triangles[index, 0]
        j = geometry.triangles[index, 1]
        k = geometry.triangles[index, 2]
        below = (heights[i] < 0) + (heights[j] < 0) + (heights[k] < 0)
        if below == 3:
            triangle_count = _append_row(
                buffers.triangles, triangle_count, (new_indices[i], new_indices[j], new_indices[k])
            )
        elif below:
            while (heights[i] < 0) != (below == 1):  # until i is alone on its side
                i, j, k = j, k, i
            on_ij = count
            on_ik = _append_row(points, count, _edge_intersection(geometry, heights, i, j))
            count = _append_row(points, on_ik, _edge_intersection(geometry, heights, i, k))
            if below == 1:
                triangle_count = _append_row(
                    buffers.triangles, triangle_count, (to_int64(new_indices[i]), on_ij, on_ik)
                )
            else:
                triangle_count = _append_row(
                    buffers.triangles,
                    triangle_count,
                    (on_ij, to_int64(new_indices[j]), to_int64(new_indices[k])),
                )
                triangle_count = _append_row(
                    buffers.triangles, triangle_count, (on_ij, to_int64(new_indices[k]), on_ik)
                )
    for index in range(len(geometry.hull_edges)):
        i, j = geometry.hull_edges[index, 0], geometry.hull_edges[index, 1]
        if (heights[i] < 0) != (heights[j] < 0):
            point = _edge_intersection(geometry, heights, i, j)
            if sample_sdf(field.sdf, point) < -SURFACE_BAND / 2:
                count = _append_row(points, count, point)
    return count, triangle_count


@kernel("fitting")
def _clip_piece(
    field: ConcavityField, geometry: _PieceGeometry, plane: Doubles, buffers: _ClipBuffers
) -> tuple[int, int]:
    """Clip a piece to below `plane`, into `buffers`. Return (point count, triangle count)."""
    return _clip(field, geometry, vec(plane), plane[3], buffers)


@inline
def _bounds_volume(points: Array, count: int) -> float:
    """Return the volume of the axis-aligned box around the first `count` points."""
    volume = 1.0
    for axis in range(3):
        lower = upper = points[0, axis]
        for index in range(count):
            lower, upper = min(lower, points[index, axis]), max(upper, points[index, axis])
        volume *= upper - lower
    return volume


@kernel("fitting")
def _evaluate_cuts(
    field: ConcavityField,
    geometry: _PieceGeometry,
    planes: DoubleRows,
    box_weight: float,
    buffers: _ClipBuffers,
    costs: DoubleRows,
) -> None:
    """Write into `costs` the costs below and above each plane, as in `MeshPiece.cut_costs`."""
    for index in range(len(planes)):
        for side in range(2):
            sign = 1.0 - 2 * side
            normal = scale(row(planes, index), sign)
            count, triangle_count = _clip(field, geometry, normal, sign * planes[index, 3], buffers)
            box_volume = _bounds_volume(buffers.hull.points, count) if box_weight else 0.0
            concavity, volume, _ = measure_concavity(
                field, buffers.hull, build_hull(buffers.hull, count), _COARSE_SPACING
            )
            cost = concavity + VOLUME_WEIGHT * volume + box_weight * box_volume
            costs[index, side] = cost if triangle_count else np.inf


@kernel("fitting")
def _measure_hull(
    field: ConcavityField, workspace: QuickhullWorkspace, count: int
) -> tuple[float, float, float, int]:
    """Build the hull of the first `count` points. Return (concavity, volume, depth, face count)."""
    face_count = build_hull(workspace, count)
    concavity, volume, depth = measure_concavity(field, workspace, face_count, _FINE_SPACING)
    return concavity, volume, hull_depth(field, workspace, face_count, depth), face_count


class HullMetrics(NamedTuple):
    """The concavity, volume, depth and triangles of a convex hull, in grid cells."""

    concavity: float
    volume: float
    depth: float
    """The largest distance from the mesh to any air inside the hull."""
    faces: Array

    @property
    def cost(self) -> float:
        """The concavity plus a small volume term, which favours an exactly flush cut."""
        return self.concavity + VOLUME_WEIGHT * self.volume


def measure_hull(field: ConcavityField, points: Array) -> HullMetrics:
    """Return the metrics of the convex hull of `points`, which are in grid coordinates."""
    workspace = allocate_workspace(len(points))
    workspace.points[: len(points)] = points
    concavity, volume, depth, face_count = _measure_hull(field, workspace, len(points))
    return HullMetrics(concavity, volume, depth, workspace.faces["vertices"][:face_count])


class MeshPiece:
    """One part of the decomposition: some triangles and interior points, and their hull's metrics.

    `cuts` are the planes that have separated it from other pieces. `hull_vertices` are its hull's
    vertices, and `lower` and `upper` their bounds. For the metrics, see `HullMetrics`.
    """

    def __init__(
        self, field: ConcavityField, surface: TriangleSurface, cuts: Array = _NO_CUTS
    ) -> None:
        self.field, self.surface = field, surface
        self.cuts, self.is_cut = cuts, len(cuts) > 0
        hull = measure_hull(field, surface.points)
        self.concavity, self.volume, self.depth, faces = hull
        self.cost = hull.cost
        edges = triangle_edges(faces)
        hull_edges = edges[(edges[:, 0] < edges[:, 1]) & (edges[:, 1] < len(surface.points))]
        self._geometry = _PieceGeometry(*surface, np.ascontiguousarray(hull_edges))
        self.hull_vertices = (
            surface.points[np.unique(hull_edges)] if len(hull_edges) else surface.points
        )
        self.lower, self.upper = self.hull_vertices.min(axis=0), self.hull_vertices.max(axis=0)

    @property
    def max_protrusion(self) -> float:
        """How many cells the piece may stick out of its shape: less if cut, to avoid gaps."""
        return SURFACE_BAND if self.is_cut else STICK_OUT_LIMIT * self.field.tolerance

    def _allocate_buffers(self) -> _ClipBuffers:
        points, triangles, hull_edges = map(len, self._geometry)
        return _ClipBuffers(
            allocate_workspace(points + 2 * triangles + hull_edges),
            np.empty((2 * triangles, 3), np.int32),
            np.empty(points),
            np.empty(points, np.int32),
        )

    def heights_above(self, planes: Array) -> Array:
        """Return how far the piece's hull extends above each of `planes`."""
        heights: Array = (self.hull_vertices @ planes[:, :3].T).max(axis=0) - planes[:, 3]
        return heights

    def cut_costs(self, planes: Array, box_weight: float = 0.0) -> Array:
        """Return the hull costs (below, above) each of `planes`; infinite for an empty side.

        The volume of each side's axis-aligned box is added to its cost, times `box_weight`.
        """
        planes, costs = np.ascontiguousarray(planes), np.empty((len(planes), 2))
        min_chunk = MIN_CUT_WORK_PER_TASK // (len(self.surface.triangles) + 1)
        chunk_size = max(len(planes) // thread_count() + 1, min_chunk)

        def work(chunk: slice) -> None:
            _evaluate_cuts(
                self.field,
                self._geometry,
                planes[chunk],
                box_weight,
                self._allocate_buffers(),
                costs[chunk],
            )

        map_chunks(work, len(planes), (chunk_size, chunk_size))
        return costs

    def clip(self, plane: Array, *, is_cut: bool = True) -> "MeshPiece | None":
        """Return the part of the piece below `plane`, or None if no triangle is there.

        `is_cut` says that another piece takes the part above, so the plane is recorded in `cuts`.
        """
        buffers = self._allocate_buffers()
        count, triangle_count = _clip_piece(self.field, self._geometry, plane.copy(), buffers)
        surface = TriangleSurface(
            buffers.hull.points[:count].copy(), buffers.triangles[:triangle_count].copy()
        )
        cuts = np.vstack([self.cuts, plane]) if is_cut else self.cuts
        return MeshPiece(self.field, surface, cuts) if triangle_count else None


def merge_pieces(*pieces: MeshPiece) -> MeshPiece:
    """Return one piece that holds the triangles and the cuts of all `pieces`."""
    cuts = np.vstack([piece.cuts for piece in pieces])
    return MeshPiece(pieces[0].field, join_surfaces([piece.surface for piece in pieces]), cuts)
