"""The checks' queries of placed shapes: their surfaces, and points' distances from them."""

import functools
from collections.abc import Sequence

import numpy as np

from ..colliders.channels import CollisionSettings
from ..fitting.surfaces import TriangleSurface, join_surfaces
from ..fitting.wireframes import triangulate_shape
from ..geometry.convex import Capsule, Sphere
from ..geometry.shape import PlacedShape, Shapes
from ..geometry.transforms import transform_points
from ..runtime.arrays import Array
from ..world import World

_stock_settings = functools.cache(CollisionSettings)
"""One set of collision settings for all the worlds here, which never change it. Making one takes
longer than most of their queries."""


def single_body_world(shapes: Shapes) -> World:
    """Return a new world that holds `shapes` as its only body."""
    world = World(collision=_stock_settings(), warn=False)
    world.add(shapes)
    return world


def distances_to_shapes(shapes: Shapes, points: Array) -> Array:
    """Return each point's distance from the nearest of `shapes`, which is 0 inside a solid one."""
    return np.array(single_body_world(shapes).nearest_point_batch(points).distance)


def combined_surface(shapes: Sequence[PlacedShape]) -> tuple[TriangleSurface, Array]:
    """Return (the shapes' placed surfaces as one, the shape index of each triangle)."""
    surfaces = [
        TriangleSurface(*triangulate_shape(each.shape)).transformed(each.matrix) for each in shapes
    ]
    owners = np.arange(len(shapes)).repeat([len(each.triangles) for each in surfaces])
    return join_surfaces(surfaces), owners


def triangle_corners(matrix: Array, shapes: Sequence[PlacedShape]) -> Array:
    """Return the corners, of shape (n, 3, 3), of the shapes' triangles, transformed by `matrix`."""
    points, triangles = combined_surface(shapes)[0]
    corners: Array = transform_points(matrix, points)[triangles]
    return corners


def project_onto_shapes(shapes: Sequence[PlacedShape], points: Array, owners: Array) -> Array:
    """Return wireframe `points`, with those of spheres and capsules moved to the true surface.

    `owners` gives the index of each point's shape.
    """
    points = points.copy()
    for owner, placed in enumerate(shapes):
        if isinstance(shape := placed.shape, Sphere | Capsule):
            local = transform_points(np.linalg.inv(placed.matrix), points[owners == owner])
            end = np.array([0, 0, shape.bounds[1][2] - shape.radius])
            on_axis = local.clip(-end, end)
            offsets = local - on_axis
            local = on_axis + offsets * shape.radius / np.linalg.norm(
                offsets, axis=1, keepdims=True
            )
            points[owners == owner] = transform_points(placed.matrix, local)
    return points
