"""Finding convex shapes that lie inside each other, by manifold3d and not by the narrow phase."""

import functools

import numpy as np
from manifold3d import Manifold

from hitscan.core import Capsule, Cylinder, Sphere
from hitscan.core.geometry.shape import as_placed

_SEGMENTS = 64


def _planes(shape):
    a, b, c = shape.vertices[shape.triangles].transpose(1, 0, 2)
    normals = np.cross(b - a, c - a)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    return normals, (normals * a).sum(axis=1)


@functools.cache
def thickness(shape):
    """Return a convex shape's least width: for a polytope, the least across any of its faces."""
    if isinstance(shape, Sphere | Capsule | Cylinder):
        return np.ptp(shape.bounds, axis=0).min()
    return np.ptp(shape.vertices @ _planes(shape)[0].T, axis=0).min()


@functools.cache
def _eroded(shape, depth):
    """Return a shape less a skin of `depth`, as a Manifold. A cylinder is round."""
    if isinstance(shape, Sphere | Capsule):
        ball = Manifold.sphere(shape.radius - depth, _SEGMENTS)
        end = shape.bounds[1][2] - shape.radius
        return Manifold.batch_hull([ball.translate((0, 0, z)) for z in (-end, end)])
    if isinstance(shape, Cylinder):
        height, radius = 2 * (shape.half_height - depth), shape.radius - depth
        return Manifold.cylinder(height, radius, radius, _SEGMENTS, center=True)
    solid = Manifold.hull_points(shape.vertices.copy())
    for normal, offset in zip(*_planes(shape), strict=True):
        solid = solid.trim_by_plane(-normal, depth - offset)
    return solid


@functools.cache
def _vertices(shape, depth):
    return np.array(_eroded(shape, depth).to_mesh64().vert_properties)


def _intersect(pair, depth):
    """Return whether two (shape, matrix) still intersect when each has lost a skin of `depth`."""
    axes = np.vstack([matrix[:3, :3].T for _, matrix in pair])
    axes = np.vstack([axes, pair[0][1][:3, 3] - pair[1][1][:3, 3]])
    a, b = ((_vertices(s, depth) @ m[:3, :3].T + m[:3, 3]) @ axes.T for s, m in pair)
    if ((a.min(axis=0) > b.max(axis=0)) | (b.min(axis=0) > a.max(axis=0))).any():
        return False
    a, b = (_eroded(shape, depth).transform(matrix[:3]) for shape, matrix in pair)
    return not (a ^ b).is_empty()


def overlapping_bodies(shapes, matrices, fraction=0.02):
    """Return the indices of the bodies that overlap another by over `fraction` of a thickness.

    `shapes` and `matrices` have an item for each body. The thinner shape of each pair counts.
    """
    parts = [
        (body, each.shape, matrix @ each.matrix)
        for body, (own, matrix) in enumerate(zip(shapes, matrices, strict=True))
        for each in as_placed(own, "shapes")
    ]
    centres = np.array([matrix[:3, 3] for *_, matrix in parts])
    radii = np.array([np.linalg.norm(_vertices(shape, 0), axis=1).max() for _, shape, _ in parts])
    found = set()
    for index, (body, *placed) in enumerate(parts):
        gaps = np.linalg.norm(centres[:index] - centres[index], axis=1) - radii[:index]
        for other, *near in (parts[each] for each in np.flatnonzero(gaps < radii[index])):
            depth = fraction / 2 * min(thickness(placed[0]), thickness(near[0]))
            if other != body and _intersect((placed, near), depth):
                found |= {body, other}
    return sorted(found)
