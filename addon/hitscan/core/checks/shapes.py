"""What every check asks of some placed shapes: their surfaces, and how far points are from them."""

from collections.abc import Sequence

import numpy as np

from ..fitting.surfaces import Surface, joined
from ..fitting.wireframes import surface_of
from ..geometry.convex import Capsule, Sphere
from ..geometry.shape import PlacedShape, Shapes
from ..geometry.transforms import transform_points
from ..runtime.arrays import Array
from ..world import World


def world_of(shapes: Shapes) -> World:
    """A world of one body."""
    world = World(warn=False)
    world.add(shapes)
    return world


def distances_outside(shapes: Shapes, points: Array) -> Array:
    """How far each point is from the nearest of some shapes; 0 inside one."""
    return np.array(world_of(shapes).nearest_point_batch(points).distance)


def outline_of(shapes: Sequence[PlacedShape]) -> tuple[Surface, Array]:
    """Their wireframes in place, as one surface; and the shape that each triangle is of."""
    surfaces = [Surface(*surface_of(each.shape)).moved(each.matrix) for each in shapes]
    owners = np.arange(len(shapes)).repeat([len(each.triangles) for each in surfaces])
    return joined(surfaces), owners


def corners_in(frame: Array, shapes: Sequence[PlacedShape]) -> Array:
    """Of the triangles of their wireframes, through a matrix: an array of shape (n, 3, 3)."""
    points, triangles = outline_of(shapes)[0]
    corners: Array = transform_points(frame, points)[triangles]
    return corners


def onto_surfaces(shapes: Sequence[PlacedShape], points: Array, owners: Array) -> Array:
    """Points of their wireframes, with those of round shapes moved out to the true surface."""
    points = points.copy()
    for owner, placed in enumerate(shapes):
        if isinstance(shape := placed.shape, Sphere | Capsule):
            local = transform_points(np.linalg.inv(placed.matrix), points[owners == owner])
            end = np.array([0, 0, shape.bounds[1][2] - shape.radius])
            cores = local.clip(-end, end)
            arms = local - cores
            local = cores + arms * shape.radius / np.linalg.norm(arms, axis=1, keepdims=True)
            points[owners == owner] = transform_points(placed.matrix, local)
    return points
