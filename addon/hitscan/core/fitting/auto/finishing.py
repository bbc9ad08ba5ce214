"""From a piece to its shape: low bumps are shaved off, and a primitive is tried for its hull."""

from collections.abc import Iterator

import numpy as np

from ...geometry.convex import Hull
from ...geometry.shape import PlacedShape
from ...geometry.transforms import transform_points
from ...runtime.arrays import Array
from ...settings import (
    FLUSH_CUTS,
    HAIR,
    HULL_GAP,
    LEAST_GAIN,
    PRIMITIVE_ALLOWANCES,
    ROUND_ENOUGH,
    STICK_OUT_LIMIT,
    STICK_OUT_WEIGHT,
)
from ..boxes import box_along, tight_axes
from ..clouds import about_centre, inner_hull, thickened
from ..rounds import capsule_along, cylinder_along, fit_sphere
from ..wireframes import wireframe
from .clearance import MARGIN, TOUCHING
from .cuts import flush_planes
from .pieces import Piece, weigh
from .waste import weight

_DOWN = 0, 0, -1
_ROUGHLY_ALONG = 0.7
"""The cosine of 45 degrees."""
_FEWEST_ROUND_CORNERS = 12


def _stick_outs(piece: Piece, planes: Array) -> Array:
    """For each plane, the piece's area above it, weighed by its height as air is by its depth."""
    points, triangles = piece.surface
    heights = np.maximum(points @ planes[:, :3].T - planes[:, 3], 0)
    areas = np.bincount(triangles.ravel(), piece.surface.areas().repeat(3) / 3, len(points))
    totals: Array = STICK_OUT_WEIGHT * areas @ weight(heights)
    return totals


def _shaved(piece: Piece, price: float) -> Piece:
    """The piece without the low bumps on its large faces, each of which would raise a tent.

    It is never shaved toward the floor or a cut, which would sink the prop or open a crack.
    """
    limit = STICK_OUT_LIMIT * piece.air.tolerance
    barred = np.vstack([piece.cuts[piece.heights_over(piece.cuts) < limit, :3], _DOWN])
    planes = flush_planes(piece, FLUSH_CUTS) + (0, 0, 0, HAIR)
    is_free = (planes[:, :3] @ barred.T).max(axis=1) < _ROUGHLY_ALONG
    planes = planes[is_free & (piece.heights_over(planes) < limit)]
    for plane, cost in zip(planes, _stick_outs(piece, planes), strict=True):
        trial = piece.below(plane)
        if trial and piece.air_waste - trial.air_waste > cost + LEAST_GAIN * price:
            piece = trial
    return piece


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
    piece = _shaved(piece, price)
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
