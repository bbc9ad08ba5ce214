"""Point sets: convex hulls and their simplification, support points and principal axes."""

from typing import NamedTuple

import manifold3d
import numpy as np

from ...errors import InputError
from ..geometry.inputs import Numbers, as_points
from ..runtime.arrays import Array
from ..settings import COPLANAR_TOLERANCE, MIN_THICKNESS

_MAX_DOT_PRODUCTS = 4_000_000
"""The most point-direction dot products that are held in memory at a time."""

_EDGE_WEIGHT = 0.5
"""The weight of a distance past an edge, against one past a face, so only sharp edges count."""


def cross_rows(a: Array, b: Array) -> Array:
    """Return the row-wise cross products of `a` and `b`, thrice as fast as `np.cross` on few."""
    (ax, ay, az), (bx, by, bz) = a.T, b.T
    return np.array([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx]).T


class ConvexPolytope(NamedTuple):
    """A triangulated convex solid, with each triangle's outward unit normal, offset and area."""

    vertices: Array
    triangles: Array
    normals: Array
    offsets: Array
    areas: Array

    @property
    def volume(self) -> float:
        """The enclosed volume: the sum of area * offset / 3 over the triangles."""
        return float(self.areas @ self.offsets / 3)

    @property
    def centroid(self) -> Array:
        """The area-weighted centroid of the polytope's surface, which lies well inside it."""
        centre: Array = self.areas @ self.vertices[self.triangles].mean(axis=1) / self.areas.sum()
        return centre


def convex_hull(points: Array) -> ConvexPolytope:
    """Return the exact convex hull of `points`, which must not be coplanar: see `thicken`."""
    surface = manifold3d.Manifold.hull_points(np.array(points, np.float64, order="C")).to_mesh64()
    vertices = np.array(surface.vert_properties, np.float64)
    triangles = np.array(surface.tri_verts, np.int64)
    a, b, c = vertices[triangles].transpose(1, 0, 2)
    normals = cross_rows(b - a, c - a)
    lengths = np.linalg.norm(normals, axis=1)
    has_area = lengths > 0
    normals = normals[has_area] / lengths[has_area, None]
    return ConvexPolytope(
        vertices,
        triangles[has_area],
        normals,
        (normals * a[has_area]).sum(1),
        lengths[has_area] / 2,
    )


def centre_points(points: Numbers) -> tuple[Array, Array]:
    """Validate `points`, and return (the centre of their bounds, the points relative to it)."""
    points = as_points(points, "points")
    if not len(points):
        raise InputError("there are no points to fit a shape to")
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    return centre, points - centre


def principal_axes(points: Array) -> Array:
    """Return the points' principal axes (PCA) as rows, from the least variance to the most."""
    centred = points - points.mean(axis=0)
    axes: Array = np.linalg.eigh(centred.T @ centred)[1].T
    return axes


def thicken(points: Array) -> Array:
    """Return the points, extruded along any direction in which they are flat, to have volume."""
    min_thickness = max(MIN_THICKNESS, COPLANAR_TOLERANCE * np.ptp(points, axis=0).max())
    for direction in principal_axes(points):
        thickness = np.ptp(points @ direction)
        if thickness < min_thickness / 2:
            step = direction * (min_thickness - thickness) / 2
            points = np.vstack([points - step, points + step])
    return points


def support_points(directions: Array, points: Array) -> tuple[Array, Array]:
    """Return, for each direction, (the index of the point farthest along it, their dot product)."""
    batches = np.array_split(directions, 1 + len(directions) * len(points) // _MAX_DOT_PRODUCTS)
    farthest = np.concatenate([(part @ points.T).argmax(axis=1) for part in batches])
    return farthest, (directions * points[farthest]).sum(axis=1)


def _initial_simplex(points: Array) -> list[int]:
    """Return the indices of four points that span a large tetrahedron.

    Each is the farthest from the point, line or plane through those before it.
    """
    chosen = [int(np.linalg.norm(points - points.mean(axis=0), axis=1).argmax())]
    residuals = points - points[chosen[0]]
    for _ in range(3):
        distances = np.linalg.norm(residuals, axis=1)
        chosen.append(int(distances.argmax()))
        axis = residuals[chosen[-1]] / distances.max()
        residuals = residuals - np.outer(residuals @ axis, axis)
    return chosen


def protrusions(hull: ConvexPolytope, points: Array) -> tuple[Array, Array]:
    """Measure how far `points` protrude from `hull`, past each of its faces and edges.

    Return, for each such direction, (the index of the farthest point, a lower bound on its distance
    from the hull). A value of 0 or less means that nothing protrudes there. Edges are tested
    because, beyond a sharp one, a point can be far from the hull and yet barely above any face.
    """
    corners = hull.vertices[hull.triangles]
    edges = (np.roll(corners, -1, axis=1) - corners).reshape(-1, 3)
    sideways = cross_rows(edges, hull.normals.repeat(3, axis=0))
    sideways /= np.linalg.norm(sideways, axis=1, keepdims=True)
    farthest, support = support_points(np.vstack([hull.normals, sideways * _EDGE_WEIGHT]), points)
    hull_support = support_points(sideways * _EDGE_WEIGHT, hull.vertices)[1]
    return farthest, support - np.append(hull.offsets, hull_support)


def simplified_hull(points: Array, max_vertices: int, tolerance: float = 0.0) -> ConvexPolytope:
    """Return an inner approximation of the points' convex hull, with at most `max_vertices`.

    As in Quickhull, the points that protrude farthest are added first. That stops once none
    protrudes by more than `tolerance`, or the vertices run out.
    """
    tolerance = max(tolerance, COPLANAR_TOLERANCE * np.ptp(points, axis=0).max() / 10)
    hull = convex_hull(points[_initial_simplex(points)])
    for _ in range(2 * max_vertices):
        (farthest, heights) = protrusions(hull, points)
        remaining = max_vertices - len(hull.vertices)
        if heights.max() <= tolerance or remaining <= 0:
            break
        order = np.argsort(-heights, kind="stable")
        candidates = dict.fromkeys(farthest[order[heights[order] > heights.max() / 2]].tolist())
        taken = list(candidates)[: min(remaining, 1 + len(hull.vertices) // 8)]
        hull = convex_hull(np.vstack([hull.vertices, points[taken]]))
    return hull


def dominant_directions(directions: Array, weights: Array, count: int) -> Array:
    """Return the `count` unit directions that have the largest total weight.

    Directions that are nearly equal or opposite count as one, and their weights are summed.
    """
    leading = np.take_along_axis(directions, np.abs(directions).round(2).argmax(1)[:, None], 1)
    directions = directions * np.where(leading < 0, -1, 1)
    order = np.argsort(-weights, kind="stable")
    keys = np.rint(directions[order] * 100).astype(np.int64) @ (1 << 16, 1 << 8, 1)
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    heaviest = np.argsort(-np.bincount(group, weights[order]), kind="stable")[:count]
    chosen: Array = directions[order[first[heaviest]]]
    return chosen
