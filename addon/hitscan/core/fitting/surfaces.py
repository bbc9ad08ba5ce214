"""Meshes for fitting: validation, sampling, welding, decimation and connected components."""

import functools
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ..geometry.inputs import Numbers, as_indices, as_points, as_rows
from ..geometry.transforms import transform_points
from ..runtime.arrays import Array, IntRows, Ints
from ..runtime.compiler import kernel
from ..runtime.groups import indices_by_label, row_groups
from ..runtime.union_find import union_sets
from ..settings import COPLANAR_TOLERANCE, FIT_ERROR_SAMPLES
from .point_clouds import cross_rows

_R2_STEPS = np.array([0.7548776662466927, 0.5698402909980532])
"""Roberts's R2 low-discrepancy sequence: multiples of these, modulo 1, cover a square evenly."""


class TriangleSurface(NamedTuple):
    """An indexed triangle mesh: `points` of shape (n, 3), and `triangles` as int32 triples."""

    points: Array
    triangles: Array

    def subset(self, rows: Array) -> "TriangleSurface":
        """Return the triangles that `rows` (indices or a mask) selects, without unused points."""
        used, triangles = np.unique(self.triangles[rows], return_inverse=True)
        return TriangleSurface(self.points[used], triangles.reshape(-1, 3).astype(np.int32))

    def transformed(self, matrix: Array) -> "TriangleSurface":
        """Return the surface transformed by a 4 x 4 matrix. A mirror keeps its faces outward."""
        triangles = self.triangles[:, :: -1 if np.linalg.det(matrix) < 0 else 1]
        return TriangleSurface(
            transform_points(matrix, self.points), np.ascontiguousarray(triangles)
        )

    def scaled_normals(self) -> Array:
        """Return each triangle's normal, (b - a) x (c - a), whose length is twice its area."""
        a, b, c = self.points[self.triangles].transpose(1, 0, 2)
        return cross_rows(b - a, c - a)

    def areas(self) -> Array:
        """Return the area of each triangle."""
        areas: Array = np.linalg.norm(self.scaled_normals(), axis=1) / 2
        return areas


def as_surface(vertices: Numbers, triangles: Numbers) -> TriangleSurface:
    """Validate a caller's mesh, and return it without the vertices that no triangle uses."""
    points = as_points(vertices, "vertices")
    triangles = as_indices(as_rows(triangles, "triangles"), "triangles", len(points))
    if not len(triangles):
        raise InputError("there are no triangles to fit shapes to")
    return TriangleSurface(points, triangles).subset(np.arange(len(triangles)))


def join_surfaces(surfaces: list[TriangleSurface]) -> TriangleSurface:
    """Return one surface that holds the points and triangles of all `surfaces`, without welding."""
    starts = np.cumsum([0, *(len(each.points) for each in surfaces)], dtype=np.int32)
    return TriangleSurface(
        np.concatenate([each.points for each in surfaces]),
        np.concatenate([each.triangles + starts[index] for index, each in enumerate(surfaces)]),
    )


@functools.cache
def _sample_pattern() -> tuple[Array, Array, Array]:
    """Return each sample's step along a surface's area, and its two barycentric coordinates."""
    steps = np.arange(FIT_ERROR_SAMPLES) + 0.5
    in_square = steps[:, None] * _R2_STEPS % 1
    in_triangle = np.where(in_square.sum(axis=1, keepdims=True) > 1, 1 - in_square, in_square)
    return steps, in_triangle[:, :1], in_triangle[:, 1:]


def sample_surface(surface: TriangleSurface) -> tuple[Array, Array]:
    """Return (points spread evenly over a surface by area, the index of each one's triangle)."""
    areas, (steps, u, v) = np.cumsum(surface.areas()), _sample_pattern()
    rows = np.searchsorted(areas, steps * areas[-1] / FIT_ERROR_SAMPLES)
    a, b, c = surface.points.take(surface.triangles.take(rows, axis=0).T, axis=0)
    return a + u * (b - a) + v * (c - a), rows


def _cluster_vertices(surface: TriangleSurface, cell_size: float) -> TriangleSurface:
    """Merge the points that share a grid cell of side `cell_size` into the first of them.

    Every triangle is kept, even if it becomes degenerate.
    """
    cells = np.rint((surface.points - surface.points.min(axis=0)) / cell_size).astype(np.int64)
    firsts, groups = row_groups(cells)
    new_indices = np.argsort(np.argsort(firsts)).astype(np.int32)  # keeps the points' order
    return TriangleSurface(surface.points[np.sort(firsts)], new_indices[groups[surface.triangles]])


def weld(surface: TriangleSurface) -> TriangleSurface:
    """Return the surface with coincident vertices merged, which closes its seams."""
    return _cluster_vertices(
        surface, COPLANAR_TOLERANCE * np.ptp(surface.points, axis=0).max() or 1.0
    )


def _initial_cell_size(areas: Array, max_triangles: int) -> float:
    """Estimate the clustering cell size that leaves `max_triangles` of triangles with these areas.

    Triangles that are larger than half a cell's square are assumed to survive.
    """
    areas = np.sort(areas)[::-1]
    mean_areas = np.cumsum(areas[::-1])[::-1][:max_triangles] / (
        max_triangles - np.arange(max_triangles)
    )
    return float(np.sqrt(2 * mean_areas[np.argmax(areas[:max_triangles] <= mean_areas)]))


def decimate(surface: TriangleSurface, max_triangles: int) -> TriangleSurface:
    """Return a surface of at most `max_triangles`, by vertex clustering on ever coarser grids.

    Each cell keeps its outermost point. A triangle that collapses to a line or a point is kept
    unless whole triangles use its ends, so that a thin wire does not vanish.
    """
    if len(surface.triangles) <= max_triangles:
        return surface
    points = surface.points
    order = np.argsort(-np.linalg.norm(points - points.mean(axis=0), axis=1), kind="stable")
    result = TriangleSurface(points[order], np.argsort(order).astype(np.int32)[surface.triangles])
    cell_size = max(
        _initial_cell_size(surface.areas(), max_triangles),
        COPLANAR_TOLERANCE * np.ptp(points),
        1e-9,
    )
    while len(result.triangles) > max_triangles:
        result = _cluster_vertices(result, cell_size)
        a, b, c = np.sort(result.triangles, axis=1).T
        is_first, is_whole = np.zeros(len(a), bool), (a != b) & (b != c)
        is_first[row_groups(np.stack([a, np.where(b == c, a, b), c], axis=1))[0]] = True
        is_used = np.bincount(result.triangles[is_whole].ravel(), minlength=len(result.points)) > 0
        result = result.subset(is_first & (is_whole | ~(is_used[a] & is_used[c])))
        cell_size *= 1.3
    return result


def subdivide(
    surface: TriangleSurface, max_edge: float, owners: Array, max_triangles: int
) -> tuple[TriangleSurface, Array]:
    """Bisect triangles at their longest edges until none is over `max_edge`, or they are too many.

    Return (the new surface, the entry of `owners` that each new triangle inherits).
    """
    (points, triangles), done, done_owners = surface, list[Array](), list[Array]()
    while True:
        corners = points[triangles]
        sides = corners - corners[:, [1, 2, 0]]
        squares = np.einsum("nki,nki->nk", sides, sides)
        is_long = np.maximum.reduce([*squares.T]) > max_edge**2
        count = sum(map(len, done)) + len(triangles)
        is_long &= count + is_long.sum() <= max_triangles
        done.append(triangles[~is_long])
        done_owners.append(owners[~is_long])
        if not is_long.any():
            return TriangleSurface(points, np.vstack(done)), np.concatenate(done_owners)
        from_longest = (squares[is_long].argmax(axis=1)[:, None] + np.arange(3)) % 3
        a, b, c = np.take_along_axis(triangles[is_long], from_longest, axis=1).T
        keys = np.minimum(a, b).astype(np.int64) << 32 | np.maximum(a, b)
        edges, midpoints = np.unique(keys, return_inverse=True)
        midpoints += len(points)
        points = np.vstack([points, (points[edges >> 32] + points[edges & 0xFFFFFFFF]) / 2])
        triangles = np.vstack(
            [np.column_stack([a, midpoints, c]), np.column_stack([midpoints, b, c])]
        )
        owners = np.tile(owners[is_long], 2)


@kernel("fitting")
def _label_vertices(triangles: IntRows, parents: Ints) -> None:
    """Write into `parents` the lowest vertex of each vertex's connected component, by union-find.

    `parents` must start as 0, 1, 2 and so on.
    """
    for index in range(len(triangles)):
        for corner in (1, 2):
            union_sets(parents, triangles[index, 0], triangles[index, corner])
    for vertex in range(len(parents)):
        parents[vertex] = parents[parents[vertex]]


def component_labels(surface: TriangleSurface) -> Array:
    """Return the connected component, numbered from 0, of each triangle of a welded surface."""
    parents = np.arange(len(surface.points), dtype=np.int32)
    _label_vertices(surface.triangles, parents)
    labels: Array = np.unique(parents[surface.triangles[:, 0]], return_inverse=True)[1]
    return labels


def split_by_label(surface: TriangleSurface, labels: Array) -> list[TriangleSurface]:
    """Return one surface for each value of the per-triangle `labels`, lowest label first."""
    return [surface.subset(rows) for rows in indices_by_label(labels)]


def loose_parts(vertices: Numbers, triangles: Numbers) -> list[TriangleSurface]:
    """Return a mesh's connected components. It is welded first, so seams do not separate them."""
    surface = weld(as_surface(vertices, triangles))
    return split_by_label(surface, component_labels(surface))
