"""Choosing each piece's final shape: a primitive if one fits about as well, or else a hull."""

from collections.abc import Iterator

import numpy as np

from ...geometry.convex import Hull
from ...geometry.shape import PlacedShape
from ...geometry.transforms import transform_points
from ...runtime.arrays import Array
from ...settings import (
    FLUSH_PLANE_OFFSET,
    HULL_SIMPLIFY_TOLERANCE,
    MIN_ROUND_ASPECT_RATIO,
    PRIMITIVE_ALLOWANCES,
)
from ..boxes import bounding_box, obb_axes
from ..hulls import fit_hull
from ..point_clouds import centre_points, convex_hull, protrusions, simplified_hull, thicken
from ..round_shapes import bounding_capsule, bounding_cylinder, fit_sphere
from ..wireframes import wireframe
from .bump_removal import remove_bumps
from .distance_field import GRID_MARGIN, SURFACE_BAND
from .pieces import MeshPiece, measure_hull

_MIN_ROUND_VERTICES = 12
"""The fewest hull vertices for which a sphere, capsule or cylinder is tried."""


def _candidate_primitives(corners: Array) -> Iterator[tuple[str, PlacedShape]]:
    """Yield (key in `PRIMITIVE_ALLOWANCES`, shape) for each primitive worth trying on `corners`."""
    axes = obb_axes(corners, rounds=1)
    yield "upright box", bounding_box(np.eye(3), corners)
    yield "box", bounding_box(axes, corners)
    sizes = np.ptp(corners @ axes.T, axis=0)
    for axis in range(3 if len(corners) >= _MIN_ROUND_VERTICES else 0):
        section = np.delete(sizes, axis)
        if section.min() > MIN_ROUND_ASPECT_RATIO * section.max():
            yield "cylinder", bounding_cylinder(axes[axis], corners)[1]
            if axis == sizes.argmax():
                yield "capsule", bounding_capsule(axes[axis], corners)[1]
                yield "sphere", fit_sphere(corners)


def points_on_cuts(piece: MeshPiece) -> Array:
    """Return a piece's points on its cutting planes. A shape that misses one leaves a crack."""
    points = piece.surface.points
    gaps = np.abs(points @ piece.cuts[:, :3].T - piece.cuts[:, 3])
    seam: Array = points[(gaps < FLUSH_PLANE_OFFSET / 2).any(axis=1)]
    return seam


def _piece_hull(
    piece: MeshPiece, corners: Array, cell_size: float, max_vertices: int
) -> PlacedShape:
    """Return a hull of at most `max_vertices` for a piece whose `corners` are given in metres.

    Insignificant vertices are dropped. If the piece would then stick out too far, a hull that
    encloses all of it is fitted instead.
    """
    centre, offsets = centre_points(corners)
    offsets = thicken(offsets)
    hull = simplified_hull(offsets, max_vertices, HULL_SIMPLIFY_TOLERANCE * cell_size)
    sealed = convex_hull(np.vstack([hull.vertices, points_on_cuts(piece) * cell_size - centre]))
    hull = sealed if len(sealed.vertices) <= max_vertices else hull
    if protrusions(hull, offsets)[1].max() > piece.max_protrusion * cell_size:
        return fit_hull(corners, max_vertices)
    return Hull(hull.vertices).at(centre)


def choose_shape(
    piece: MeshPiece, cell_size: float, shape_cost: float, max_vertices: int
) -> PlacedShape:
    """Return the primitive or hull for a piece, in metres from the grid's first node.

    A primitive wins if it is no deeper than allowed, and adds less cost than its allowance, which
    is a fraction of `shape_cost`.
    """
    piece = remove_bumps(piece, shape_cost)
    corners = np.vstack([piece.hull_vertices, points_on_cuts(piece)]) * cell_size
    field = piece.field
    lower, upper = (0, 0, GRID_MARGIN - SURFACE_BAND / 2), np.array(field.sdf.shape) - 1
    best, best_cost = None, piece.cost
    for name, placed in _candidate_primitives(corners):
        points = transform_points(placed.matrix, wireframe(placed.shape).vertices) / cell_size
        if (points >= lower).all() and (points <= upper).all():  # on the grid, and off the floor
            metrics = measure_hull(field, points)
            cost = metrics.cost - PRIMITIVE_ALLOWANCES[name] * shape_cost
            if cost < best_cost and metrics.depth <= max(field.tolerance, piece.depth):
                best, best_cost = placed, cost
    return _piece_hull(piece, corners, cell_size, max_vertices) if best is None else best
