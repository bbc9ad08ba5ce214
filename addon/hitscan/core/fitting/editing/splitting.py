"""Cutting a convex shape or a triangle surface in two by a plane."""

import numpy as np

from ....defaults import MIN_HULL_VERTICES
from ....errors import InputError
from ...geometry.convex import Box, Capsule, Cylinder, Hull, Sphere
from ...geometry.edges import triangle_edges
from ...geometry.inputs import Numbers, as_count, as_direction, as_vector
from ...geometry.shape import PlacedShape, Shape, as_placed
from ...geometry.transforms import has_zero_scale, transform_points
from ...runtime.arrays import Array
from ...settings import COPLANAR_TOLERANCE, MIN_THICKNESS
from ..hulls import fit_hull
from ..point_clouds import ConvexPolytope, convex_hull, simplified_hull, thicken
from ..surfaces import TriangleSurface
from ..wireframes import wireframe
from .sizing import axes_of, centre_of, size_of, with_side_moved

_SQUARE_ANGLE = 1e-4
"""The angle, in radians, within which a cut is square to a side. It allows for float32."""


def square_normals(placed: PlacedShape) -> dict[int, Array]:
    """Return, by the shape's own axis, the unit normal of each cut that keeps the shape's kind."""
    axes = (0, 1, 2) if isinstance(placed.shape, Box) else (2,) * isinstance(placed.shape, Cylinder)
    normals = np.linalg.inv(placed.matrix[:3, :3])
    return {axis: normals[axis] / np.linalg.norm(normals[axis]) for axis in axes}


def _split_square(
    placed: PlacedShape, axis: int, point: Array, normal: Array
) -> tuple[PlacedShape, PlacedShape]:
    """Return the (front, back) parts of a box or a cylinder that is cut across one of its axes."""
    slope, half = axes_of(placed)[:, axis] @ normal, size_of(placed)[axis] / 2
    cut, sign = (point - centre_of(placed)) @ normal / abs(slope), int(np.sign(slope))
    return (
        with_side_moved(placed, axis, -sign, half - cut),
        with_side_moved(placed, axis, sign, half + cut),
    )


def _creases(hull: ConvexPolytope) -> Array:
    """Return a hull's edges as pairs of vertex indices, without the diagonals of its flat faces."""
    ends = np.sort(triangle_edges(hull.triangles), axis=1)
    edges, index = np.unique(ends, axis=0, return_inverse=True)
    sums = np.zeros((len(edges), 3))
    np.add.at(sums, index.ravel(), hull.normals.repeat(3, axis=0))
    creases: Array = edges[np.linalg.norm(sums, axis=1) < 2 - COPLANAR_TOLERANCE**2]
    return creases


def _crossings(points: Array, heights: Array, edges: Array) -> Array:
    """Return where each edge, whose ends' `heights` differ in sign, meets the plane."""
    a, b = edges.T
    fractions = heights[a] / (heights[a] - heights[b])
    crossings: Array = points[a] + fractions[:, None] * (points[b] - points[a])
    return crossings


def _heights(points: Array, point: Array, normal: Array) -> Array:
    """Return how far points are in front of a plane. Those that are on it get exactly 0."""
    heights = (points - point) @ normal
    return np.where(np.abs(heights) < COPLANAR_TOLERANCE * np.ptp(points, axis=0).max(), 0, heights)


def _is_crossed(heights: Array) -> bool:
    """Return whether a plane leaves at least `MIN_THICKNESS` on each of its sides."""
    return bool(min(heights.max(), -heights.min()) >= MIN_THICKNESS)


def _hull_within(points: Array, max_vertices: int | None) -> PlacedShape:
    """Return the points' hull, leaving out those that matter least if it has too many vertices.

    An enclosing hull, such as `fit_hull` gives, would cross the cut.
    """
    exact = fit_hull(points)
    if max_vertices is None or len(wireframe(exact.shape).vertices) <= max_vertices:
        return exact
    return fit_hull(simplified_hull(thicken(points), max_vertices).vertices)


def split_shape(
    shape: Shape | PlacedShape, point: Numbers, normal: Numbers, *, max_vertices: int | None = None
) -> tuple[PlacedShape, PlacedShape] | None:
    """Return the parts of a convex shape in front of a plane and behind it, or None if it misses.

    A box that is cut square to a side gives two boxes, and a cylinder that is cut square to its
    axis two cylinders. Any other cut gives two hulls, of at most `max_vertices` if that is given.
    """
    point, normal = (
        as_vector(point, "the plane's point"),
        as_direction(normal, "the plane's normal"),
    )
    if max_vertices is not None:
        max_vertices = as_count(max_vertices, "max_vertices", MIN_HULL_VERTICES)
    [placed] = as_placed([shape], "shape")
    if not isinstance(placed.shape, Box | Sphere | Capsule | Cylinder | Hull):
        raise InputError(f"only a convex shape can be split, not a {type(placed.shape).__name__}")
    if has_zero_scale(placed.matrix):
        raise InputError("a shape with a scale of zero cannot be split")
    corners = transform_points(placed.matrix, wireframe(placed.shape).vertices)
    hull = convex_hull(thicken(corners))
    heights = _heights(hull.vertices, point, normal)
    if not _is_crossed(heights):
        return None
    for axis, square in square_normals(placed).items():
        if np.linalg.norm(np.cross(square, normal)) <= _SQUARE_ANGLE:
            return _split_square(placed, axis, point, normal)
    edges = _creases(hull)
    section = _crossings(hull.vertices, heights, edges[heights[edges].prod(axis=1) < 0])
    return (
        _hull_within(np.vstack([hull.vertices[heights >= 0], section]), max_vertices),
        _hull_within(np.vstack([hull.vertices[heights <= 0], section]), max_vertices),
    )


def _clipped(surface: TriangleSurface, heights: Array, keeps_coplanar: bool) -> TriangleSurface:
    """Return the part of a surface on which `heights`, one for each point, is positive.

    Each triangle that crosses the plane is clipped as in Sutherland and Hodgman's algorithm.
    """
    corners = heights[surface.triangles]
    has_front, has_back = (corners > 0).any(axis=1), (corners < 0).any(axis=1)
    triangles = surface.triangles[~has_back & (has_front | keeps_coplanar)].tolist()
    cut_edges: dict[tuple[int, int], int] = {}
    for triangle in surface.triangles[has_front & has_back].tolist():
        polygon = []
        for a, b in zip(triangle, triangle[1:] + triangle[:1], strict=True):
            if heights[a] >= 0:
                polygon.append(a)
            if heights[a] * heights[b] < 0:
                edge = min(a, b), max(a, b)
                polygon.append(cut_edges.setdefault(edge, len(heights) + len(cut_edges)))
        triangles += [[polygon[0], *polygon[i : i + 2]] for i in range(1, len(polygon) - 1)]
    added = _crossings(surface.points, heights, np.array([*cut_edges], int).reshape(-1, 2))
    whole = TriangleSurface(np.vstack([surface.points, added]), np.array(triangles, np.int32))
    return whole.subset(np.arange(len(triangles)))


def split_surface(
    surface: TriangleSurface, point: Array, normal: Array
) -> tuple[TriangleSurface, TriangleSurface] | None:
    """Return the triangles in front of a plane and those behind it, or None if it misses them.

    The cut is left open.
    """
    heights = _heights(surface.points, point, as_direction(normal, "the plane's normal"))
    if not _is_crossed(heights[surface.triangles]):
        return None
    return _clipped(surface, heights, True), _clipped(surface, -heights, False)
