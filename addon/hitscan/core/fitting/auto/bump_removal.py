"""Clipping low bumps, such as rivets and raised bricks, off a piece so that its hull stays flat."""

import numpy as np

from ...runtime.arrays import Array
from ...settings import (
    FLUSH_PLANE_OFFSET,
    MAX_FLUSH_PLANES,
    MIN_GAIN,
    STICK_OUT_LIMIT,
    STICK_OUT_WEIGHT,
)
from ..point_clouds import convex_hull, protrusions, thicken
from .concavity import air_weight
from .cutting_planes import face_planes
from .distance_field import SURFACE_BAND, sample_sdf_batch
from .pieces import MeshPiece

_DOWN = 0, 0, -1
_SIMILAR_COSINE = 0.7
"""The cosine of 45 degrees. Two normals that are closer point roughly the same way."""


def _protrusion_costs(piece: MeshPiece, planes: Array) -> Array:
    """Return, for each plane, the cost of leaving the piece's surface above it uncovered.

    That is the area above the plane, weighted by its height as air is by its distance.
    """
    points, triangles = piece.surface
    heights = np.maximum(points @ planes[:, :3].T - planes[:, 3], 0)
    areas = np.bincount(triangles.ravel(), piece.surface.areas().repeat(3) / 3, len(points))
    totals: Array = STICK_OUT_WEIGHT * areas @ air_weight(heights)
    return totals


def _leaves_hole(piece: MeshPiece, remainder: MeshPiece, plane: Array) -> bool:
    """Return whether clipping `piece` down to `remainder` by `plane` would open a hole.

    It would if what is clipped off has air under it, or none of the remainder, as a bulge in a
    sheet has.
    """
    points = piece.surface.points
    heights = points @ plane[:3] - plane[3]
    projected = (points - np.outer(heights, plane[:3]))[heights >= min(heights.max(), 0)]
    if np.median(sample_sdf_batch(piece.field.sdf, projected - SURFACE_BAND * plane[:3])) > 0:
        return True
    hull = convex_hull(thicken(remainder.hull_vertices))
    return bool(protrusions(hull, projected)[1].max() > piece.max_protrusion)


def remove_bumps(piece: MeshPiece, shape_cost: float) -> MeshPiece:
    """Return the piece without the low bumps on its large faces, which would bulge its hull.

    It is never clipped on the side of the floor or of a cut, which would sink the prop or open a
    crack. `shape_cost` sets the least gain for which a bump is removed.
    """
    limit = STICK_OUT_LIMIT * piece.field.tolerance
    forbidden = np.vstack([piece.cuts[piece.heights_above(piece.cuts) < limit, :3], _DOWN])
    planes = face_planes(piece, MAX_FLUSH_PLANES) + (0, 0, 0, FLUSH_PLANE_OFFSET)
    is_allowed = (planes[:, :3] @ forbidden.T).max(axis=1) < _SIMILAR_COSINE
    planes = planes[is_allowed & (piece.heights_above(planes) < limit)]
    for plane, cost in zip(planes, _protrusion_costs(piece, planes), strict=True):
        trial = piece.clip(plane, is_cut=False)
        if trial and piece.concavity - trial.concavity > cost + MIN_GAIN * shape_cost:
            piece = piece if _leaves_hole(piece, trial, plane) else trial
    return piece
