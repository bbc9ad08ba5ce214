"""Sets of points: their hull, and the few of them that give it its shape."""

from typing import NamedTuple

import manifold3d
import numpy as np

from ...errors import InputError
from ..geometry.inputs import Numbers, as_points
from ..runtime.arrays import Array
from ..settings import MIN_THICKNESS, SAME_PLANE

_MOST_AT_ONCE = 4_000_000
"""Heights of points over planes that are held in memory at a time."""

_EDGE_WEIGHT = 0.5
"""Of a reach past an edge, against one past a face: it counts only where the edge is sharp."""


def crosses(a: Array, b: Array) -> Array:
    """The cross products of rows. For the few that fitting has, `np.cross` takes thrice as long."""
    (ax, ay, az), (bx, by, bz) = a.T, b.T
    return np.array([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx]).T


class Polytope(NamedTuple):
    """A convex solid's corners, and the outward normal, offset and area of each triangle."""

    vertices: Array
    triangles: Array
    normals: Array
    offsets: Array
    areas: Array

    @property
    def volume(self) -> float:
        """In cubic metres."""
        return float(self.areas @ self.offsets / 3)

    @property
    def centroid(self) -> Array:
        """The centre of its surface, which lies well inside it."""
        centre: Array = self.areas @ self.vertices[self.triangles].mean(axis=1) / self.areas.sum()
        return centre


def hull_of(points: Array) -> Polytope:
    """The convex hull of points that are not flat."""
    surface = manifold3d.Manifold.hull_points(np.array(points, np.float64, order="C")).to_mesh64()
    vertices = np.array(surface.vert_properties, np.float64)
    triangles = np.array(surface.tri_verts, np.int64)
    a, b, c = vertices[triangles].transpose(1, 0, 2)
    normals = crosses(b - a, c - a)
    sizes = np.linalg.norm(normals, axis=1)
    real = sizes > 0
    normals = normals[real] / sizes[real, None]
    return Polytope(vertices, triangles[real], normals, (normals * a[real]).sum(1), sizes[real] / 2)


def about_centre(points: Numbers) -> tuple[Array, Array]:
    """The centre of the points' bounds, and the points as seen from it."""
    points = as_points(points, "points")
    if not len(points):
        raise InputError("there are no points to fit a shape to")
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    return centre, points - centre


def principal_axes(points: Array) -> Array:
    """Three square directions as rows, from that of the least spread to that of the most."""
    spread = points - points.mean(axis=0)
    axes: Array = np.linalg.eigh(spread.T @ spread)[1].T
    return axes


def thickened(points: Array) -> Array:
    """The points, doubled along any direction in which they are flat."""
    least = max(MIN_THICKNESS, SAME_PLANE * np.ptp(points, axis=0).max())
    for direction in principal_axes(points):
        thickness = np.ptp(points @ direction)
        if thickness < least / 2:
            step = direction * (least - thickness) / 2
            points = np.vstack([points - step, points + step])
    return points


def reach_along(directions: Array, points: Array) -> tuple[Array, Array]:
    """For each direction, the point that lies farthest along it, and how far that is."""
    parts = np.array_split(directions, 1 + len(directions) * len(points) // _MOST_AT_ONCE)
    farthest = np.concatenate([(part @ points.T).argmax(axis=1) for part in parts])
    return farthest, (directions * points[farthest]).sum(axis=1)


def _first_four(points: Array) -> list[int]:
    """A large tetrahedron: each corner is the farthest from the span of those before it."""
    chosen = [int(np.linalg.norm(points - points.mean(axis=0), axis=1).argmax())]
    rest = points - points[chosen[0]]
    for _ in range(3):
        distances = np.linalg.norm(rest, axis=1)
        chosen.append(int(distances.argmax()))
        axis = rest[chosen[-1]] / distances.max()
        rest = rest - np.outer(rest @ axis, axis)
    return chosen


def overhangs(hull: Polytope, points: Array) -> tuple[Array, Array]:
    """The points that reach farthest past a hull's faces and edges, and at least how far.

    Beyond a sharp edge, a point can be far from the hull and yet barely above any face.
    """
    corners = hull.vertices[hull.triangles]
    edges = (np.roll(corners, -1, axis=1) - corners).reshape(-1, 3)
    sideways = crosses(edges, hull.normals.repeat(3, axis=0))
    sideways /= np.linalg.norm(sideways, axis=1, keepdims=True)
    farthest, reach = reach_along(np.vstack([hull.normals, sideways * _EDGE_WEIGHT]), points)
    own = reach_along(sideways * _EDGE_WEIGHT, hull.vertices)[1]
    return farthest, reach - np.append(hull.offsets, own)


def inner_hull(points: Array, most: int, gap: float = 0.0) -> Polytope:
    """The hull of at most `most` of the points, taken farthest first until all are within `gap`."""
    gap = max(gap, SAME_PLANE * np.ptp(points, axis=0).max() / 10)
    hull = hull_of(points[_first_four(points)])
    for _ in range(2 * most):
        (farthest, heights), room = overhangs(hull, points), most - len(hull.vertices)
        if heights.max() <= gap or room <= 0:
            break
        order = np.argsort(-heights, kind="stable")
        worthwhile = dict.fromkeys(farthest[order[heights[order] > heights.max() / 2]].tolist())
        taken = list(worthwhile)[: min(room, 1 + len(hull.vertices) // 8)]
        hull = hull_of(np.vstack([hull.vertices, points[taken]]))
    return hull


def distinct_directions(directions: Array, weights: Array, count: int) -> Array:
    """The `count` heaviest directions, with those that are alike or opposite taken as one."""
    leading = np.take_along_axis(directions, np.abs(directions).round(2).argmax(1)[:, None], 1)
    directions = directions * np.where(leading < 0, -1, 1)
    order = np.argsort(-weights, kind="stable")
    keys = np.rint(directions[order] * 100).astype(np.int64) @ (1 << 16, 1 << 8, 1)
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    heaviest = np.argsort(-np.bincount(group, weights[order]), kind="stable")[:count]
    chosen: Array = directions[order[first[heaviest]]]
    return chosen
