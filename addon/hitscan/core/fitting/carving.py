"""Carving a box out of convex shapes, which leaves convex remnants around it."""

import numpy as np
from manifold3d import Manifold

from ..geometry.convex import Box, Hull, box_corners
from ..geometry.shape import PlacedShape
from ..geometry.transforms import transform_points
from ..runtime.arrays import Array
from ..settings import COPLANAR_TOLERANCE, MIN_THICKNESS
from .boxes import bounding_box
from .point_clouds import centre_points, principal_axes, simplified_hull
from .wireframes import wireframe


def solid_of(placed: PlacedShape) -> Manifold:
    """Return a convex shape as a solid. A round one gives its wireframe's."""
    return Manifold.hull_points(transform_points(placed.matrix, wireframe(placed.shape).vertices))


def overlaps_box(placed: PlacedShape, frame: Array, lower: Array, upper: Array) -> bool:
    """Return whether a convex shape shares some volume with the box of these corners in a frame."""
    box = Manifold.hull_points(box_corners(lower, upper) @ frame)
    return bool((solid_of(placed) ^ box).volume() > 0)


def _remnant(solid: Manifold, source: PlacedShape, max_vertices: int) -> PlacedShape | None:
    """Return the shape of a part of `source`: a box if it is one, and None if it is a sliver."""
    points = np.array(solid.to_mesh64().vert_properties)
    if not len(points) or np.ptp(points @ principal_axes(points)[0]) < MIN_THICKNESS / 4:
        return None
    if isinstance(source.shape, Box):
        box = bounding_box(source.matrix[:3, :3].T, points)
        if 8 * box.shape.bounds[1].prod() < solid.volume() * (1 + COPLANAR_TOLERANCE):
            return box
    centre, offsets = centre_points(points)
    is_small = len(offsets) <= max_vertices
    return Hull(offsets if is_small else simplified_hull(offsets, max_vertices).vertices).at(centre)


def carve_box(
    placed: PlacedShape, frame: Array, lower: Array, upper: Array, max_vertices: int
) -> list[PlacedShape]:
    """Return the convex remnants of a rigidly placed shape, outside a box of corners in a frame.

    They are those beyond the box's sides across the frame's first axis, then its third and second.
    """
    solid, remnants = solid_of(placed), []
    for axis in 0, 2, 1:
        for normal, offset in (-frame[axis], -lower[axis]), (frame[axis], upper[axis]):
            outside, solid = solid.split_by_plane(tuple(normal), offset)
            remnants.append(_remnant(outside, placed, max_vertices))
    return [each for each in remnants if each]
