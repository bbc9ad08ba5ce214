"""Triangles made ready for fitting: checked, welded, split into loose parts and thinned out."""

from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ..geometry.inputs import Numbers, as_indices, as_points, as_rows
from ..geometry.transforms import transform_points
from ..runtime.arrays import Array, IntRows, Ints
from ..runtime.compiler import kernel
from ..runtime.groups import groups_of, row_groups
from ..runtime.union_find import join_sets
from ..settings import SAME_PLANE
from .point_clouds import crosses


class Surface(NamedTuple):
    """Points, and triangles as int32 rows of three indices into them."""

    points: Array
    triangles: Array

    def only(self, rows: Array) -> "Surface":
        """Some of the triangles, with just the points that they use."""
        used, triangles = np.unique(self.triangles[rows], return_inverse=True)
        return Surface(self.points[used], triangles.reshape(-1, 3).astype(np.int32))

    def moved(self, matrix: Array) -> "Surface":
        """The surface through a 4 x 4 matrix. It faces outward still, even in a mirror."""
        triangles = self.triangles[:, :: -1 if np.linalg.det(matrix) < 0 else 1]
        return Surface(transform_points(matrix, self.points), np.ascontiguousarray(triangles))

    def doubled_areas(self) -> Array:
        """Each triangle's normal, as long as twice its area."""
        a, b, c = self.points[self.triangles].transpose(1, 0, 2)
        return crosses(b - a, c - a)

    def areas(self) -> Array:
        """Of each triangle."""
        areas: Array = np.linalg.norm(self.doubled_areas(), axis=1) / 2
        return areas


def as_surface(vertices: Numbers, triangles: Numbers) -> Surface:
    """A caller's mesh, without the vertices that no triangle uses."""
    points = as_points(vertices, "vertices")
    triangles = as_indices(as_rows(triangles, "triangles"), "triangles", len(points))
    if not len(triangles):
        raise InputError("there are no triangles to fit shapes to")
    return Surface(points, triangles).only(np.arange(len(triangles)))


def joined(surfaces: list[Surface]) -> Surface:
    """Several surfaces as one."""
    starts = np.cumsum([0, *(len(each.points) for each in surfaces)], dtype=np.int32)
    return Surface(
        np.concatenate([each.points for each in surfaces]),
        np.concatenate([each.triangles + starts[index] for index, each in enumerate(surfaces)]),
    )


def _snapped(surface: Surface, cell: float) -> Surface:
    """The surface with the first of its points standing for all that share a cell of a grid."""
    cells = np.rint((surface.points - surface.points.min(axis=0)) / cell).astype(np.int64)
    firsts, groups = row_groups(cells)
    places = np.argsort(np.argsort(firsts)).astype(np.int32)  # the points keep their order
    return Surface(surface.points[np.sort(firsts)], places[groups[surface.triangles]])


def welded(surface: Surface) -> Surface:
    """The surface with its seams closed: vertices in one place are one vertex."""
    return _snapped(surface, SAME_PLANE * np.ptp(surface.points, axis=0).max() or 1.0)


def _first_cell(areas: Array, most: int) -> float:
    """The cell that should leave `most` triangles. Those that are larger than half of it stay."""
    areas = np.sort(areas)[::-1]
    shares = np.cumsum(areas[::-1])[::-1][:most] / (most - np.arange(most))
    return float(np.sqrt(2 * shares[np.argmax(areas[:most] <= shares)]))


def thinned(surface: Surface, most: int) -> Surface:
    """At most `most` triangles, by snapping to ever larger cells. Each keeps its outermost point.

    A triangle that shrinks to a line or a point is kept if no other is there, as a wire's are.
    """
    if len(surface.triangles) <= most:
        return surface
    points = surface.points
    order = np.argsort(-np.linalg.norm(points - points.mean(axis=0), axis=1), kind="stable")
    thin = Surface(points[order], np.argsort(order).astype(np.int32)[surface.triangles])
    cell = max(_first_cell(surface.areas(), most), SAME_PLANE * np.ptp(points), 1e-9)
    while len(thin.triangles) > most:
        thin = _snapped(thin, cell)
        a, b, c = np.sort(thin.triangles, axis=1).T
        is_first, is_whole = np.zeros(len(a), bool), (a != b) & (b != c)
        is_first[row_groups(np.stack([a, np.where(b == c, a, b), c], axis=1))[0]] = True
        is_held = np.bincount(thin.triangles[is_whole].ravel(), minlength=len(thin.points)) > 0
        thin = thin.only(is_first & (is_whole | ~(is_held[a] & is_held[c])))
        cell *= 1.3
    return thin


@kernel("fitting")
def _link_vertices(triangles: IntRows, parents: Ints) -> None:
    """Leave in `parents` the lowest vertex that each is joined to."""
    for index in range(len(triangles)):
        for corner in (1, 2):
            join_sets(parents, triangles[index, 0], triangles[index, corner])
    for vertex in range(len(parents)):
        parents[vertex] = parents[parents[vertex]]


def part_labels(surface: Surface) -> Array:
    """For each triangle of a welded surface, the number of the loose part that it is in."""
    parents = np.arange(len(surface.points), dtype=np.int32)
    _link_vertices(surface.triangles, parents)
    labels: Array = np.unique(parents[surface.triangles[:, 0]], return_inverse=True)[1]
    return labels


def grouped(surface: Surface, labels: Array) -> list[Surface]:
    """A surface for each label that its triangles have."""
    return [surface.only(rows) for rows in groups_of(labels)]


def loose_parts(vertices: Numbers, triangles: Numbers) -> list[Surface]:
    """A mesh's loose parts, as (vertices, triangles). Seams and split edges do not part them."""
    surface = welded(as_surface(vertices, triangles))
    return grouped(surface, part_labels(surface))
