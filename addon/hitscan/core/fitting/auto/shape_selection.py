"""From a piece to its shape: a primitive if one fits about as well, or else its hull."""

from collections.abc import Iterator

import numpy as np

from ...geometry.convex import Hull
from ...geometry.shape import PlacedShape
from ...geometry.transforms import transform_points
from ...runtime.arrays import Array
from ...settings import (
    HAIR,
    HULL_GAP,
    PRIMITIVE_ALLOWANCES,
    ROUND_ENOUGH,
)
from ..boxes import box_along, tight_axes
from ..hulls import fit_hull
from ..point_clouds import about_centre, hull_of, inner_hull, overhangs, thickened
from ..round_shapes import capsule_along, cylinder_along, fit_sphere
from ..wireframes import wireframe
from .bump_removal import shaved
from .distance_field import MARGIN, TOUCHING
from .pieces import Piece, weigh

_FEWEST_ROUND_CORNERS = 12


def _primitives(corners: Array) -> Iterator[tuple[str, PlacedShape]]:
    """Those that might suit some points, each with the name of its allowance."""
    axes = tight_axes(corners, rounds=1)
    yield "upright box", box_along(np.eye(3), corners)
    yield "box", box_along(axes, corners)
    sizes = np.ptp(corners @ axes.T, axis=0)
    for axis in range(3 if len(corners) >= _FEWEST_ROUND_CORNERS else 0):
        across = np.delete(sizes, axis)
        if across.min() > ROUND_ENOUGH * across.max():
            yield "cylinder", cylinder_along(axes[axis], corners)[1]
            if axis == sizes.argmax():
                yield "capsule", capsule_along(axes[axis], corners)[1]
                yield "sphere", fit_sphere(corners)


def _seam(piece: Piece) -> Array:
    """The points of a piece that lie on its cuts. A shape that misses one leaves a crack."""
    points = piece.surface.points
    gaps = np.abs(points @ piece.cuts[:, :3].T - piece.cuts[:, 3])
    seam: Array = points[(gaps < HAIR / 2).any(axis=1)]
    return seam


def _hull(piece: Piece, corners: Array, cell: float, max_vertices: int) -> PlacedShape:
    """The hull of the corners that matter; or one around them all, if those are too many."""
    centre, offsets = about_centre(corners)
    offsets = thickened(offsets)
    hull = inner_hull(offsets, max_vertices, HULL_GAP * cell)
    sealed = hull_of(np.vstack([hull.vertices, _seam(piece) * cell - centre]))
    hull = sealed if len(sealed.vertices) <= max_vertices else hull
    if overhangs(hull, offsets)[1].max() > piece.leeway * cell:
        return fit_hull(corners, max_vertices)
    return Hull(hull.vertices).at(centre)


def shape_of(piece: Piece, cell: float, price: float, max_vertices: int) -> PlacedShape:
    """A piece's shape, in metres from the grid's first node."""
    piece = shaved(piece, price)
    corners, air = np.vstack([piece.corners, _seam(piece)]) * cell, piece.air
    lower, upper = (0, 0, MARGIN - TOUCHING / 2), np.array(air.clearance.shape) - 1
    best, least = None, piece.waste
    for name, placed in _primitives(corners):
        points = transform_points(placed.matrix, wireframe(placed.shape).vertices) / cell
        if (points >= lower).all() and (points <= upper).all():  # on the grid, and off the floor
            fit = weigh(air, points)
            cost = fit.waste - PRIMITIVE_ALLOWANCES[name] * price
            if cost < least and fit.depth <= max(air.tolerance, piece.depth):
                best, least = placed, cost
    return _hull(piece, corners, cell, max_vertices) if best is None else best
