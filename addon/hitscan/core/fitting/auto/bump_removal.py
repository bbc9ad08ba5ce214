"""Leaving low bumps, such as rivets and proud bricks, outside of a piece."""

import numpy as np

from ...runtime.arrays import Array
from ...settings import FLUSH_CUTS, HAIR, LEAST_GAIN, STICK_OUT_LIMIT, STICK_OUT_WEIGHT
from ..point_clouds import hull_of, overhangs, thickened
from .concavity import weight
from .cutting_planes import flush_planes
from .distance_field import TOUCHING, clearances
from .pieces import Piece

_DOWN = 0, 0, -1
_ROUGHLY_ALONG = 0.7
"""The cosine of 45 degrees."""


def _stick_outs(piece: Piece, planes: Array) -> Array:
    """For each plane, the piece's area above it, weighed by its height as air is by its depth."""
    points, triangles = piece.surface
    heights = np.maximum(points @ planes[:, :3].T - planes[:, 3], 0)
    areas = np.bincount(triangles.ravel(), piece.surface.areas().repeat(3) / 3, len(points))
    totals: Array = STICK_OUT_WEIGHT * areas @ weight(heights)
    return totals


def _leaves_hole(piece: Piece, rest: Piece, plane: Array) -> bool:
    """Whether what is shaved off has air under it, or none of the rest, as a rise in a sheet."""
    points = piece.surface.points
    heights = points @ plane[:3] - plane[3]
    shadows = (points - np.outer(heights, plane[:3]))[heights >= min(heights.max(), 0)]
    if np.median(clearances(piece.air.clearance, shadows - TOUCHING * plane[:3])) > 0:
        return True
    return bool(overhangs(hull_of(thickened(rest.corners)), shadows)[1].max() > piece.leeway)


def shaved(piece: Piece, price: float) -> Piece:
    """The piece without the low bumps on its large faces, each of which would raise a tent.

    It is never shaved toward the floor or a cut, which would sink the prop or open a crack.
    """
    limit = STICK_OUT_LIMIT * piece.air.tolerance
    barred = np.vstack([piece.cuts[piece.heights_over(piece.cuts) < limit, :3], _DOWN])
    planes = flush_planes(piece, FLUSH_CUTS) + (0, 0, 0, HAIR)
    is_free = (planes[:, :3] @ barred.T).max(axis=1) < _ROUGHLY_ALONG
    planes = planes[is_free & (piece.heights_over(planes) < limit)]
    for plane, cost in zip(planes, _stick_outs(piece, planes), strict=True):
        trial = piece.below(plane, is_cut=False)
        if trial and piece.air_waste - trial.air_waste > cost + LEAST_GAIN * price:
            piece = piece if _leaves_hole(piece, trial, plane) else trial
    return piece
