"""From a piece to its shape: a primitive if one fits about as well, or else its hull."""

from collections.abc import Iterator

import numpy as np

from ...geometry.convex import Hull
from ...geometry.shape import PlacedShape
from ...geometry.transforms import transform_points
from ...runtime.arrays import Array
from ...settings import (
    HULL_GAP,
    PRIMITIVE_ALLOWANCES,
    ROUND_ENOUGH,
)
from ..boxes import box_along, tight_axes
from ..clouds import about_centre, inner_hull, thickened
from ..rounds import capsule_along, cylinder_along, fit_sphere
from ..wireframes import wireframe
from .clearance import MARGIN, TOUCHING
from .pieces import Piece, weigh
from .shaving import shaved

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


def shape_of(piece: Piece, cell: float, price: float, max_vertices: int) -> PlacedShape:
    """A piece's shape, in metres from the grid's first node."""
    piece = shaved(piece, price)
    corners, air = piece.corners * cell, piece.air
    lower, upper = (0, 0, MARGIN - TOUCHING / 2), np.array(air.clearance.shape) - 1
    best, least = None, piece.waste
    for name, placed in _primitives(corners):
        points = transform_points(placed.matrix, wireframe(placed.shape).vertices) / cell
        if (points >= lower).all() and (points <= upper).all():  # on the grid, and off the floor
            fit = weigh(air, points)
            cost = fit.waste - PRIMITIVE_ALLOWANCES[name] * price
            if cost < least and fit.depth <= max(air.tolerance, piece.depth):
                best, least = placed, cost
    if best is not None:
        return best
    centre, offsets = about_centre(corners)
    return Hull(inner_hull(thickened(offsets), max_vertices, HULL_GAP * cell).vertices).at(centre)
