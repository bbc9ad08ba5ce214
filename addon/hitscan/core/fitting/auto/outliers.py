"""Restoring outlying points, such as claws and spires, that decimating a dense mesh has lost."""

import numpy as np

from ...runtime.arrays import Array
from ...settings import STICK_OUT_LIMIT
from ..point_clouds import convex_hull, thicken
from ..surfaces import TriangleSurface
from .pieces import MeshPiece

_BATCH_SIZE = 8192
"""The number of points whose heights above a hull's faces are held in memory at a time."""


def _distances_to_hull(piece: MeshPiece, points: Array) -> Array:
    """Return a lower bound on each point's distance from a piece's hull; negative inside it."""
    hull = convex_hull(thicken(piece.hull_vertices))
    batches = np.array_split(points, 1 + len(points) // _BATCH_SIZE)
    return np.concatenate([(each @ hull.normals.T - hull.offsets).max(axis=1) for each in batches])


def _find_outliers(pieces: list[MeshPiece], points: Array, limit: float) -> Array:
    """Return those of `points` that are farther than `limit` from every piece's hull."""
    for piece in pieces:
        is_near = ((piece.lower - limit <= points) & (points <= piece.upper + limit)).all(axis=1)
        is_near[is_near] = _distances_to_hull(piece, points[is_near]) <= limit
        points = points[~is_near]
    return points


def _add_points(piece: MeshPiece, points: Array) -> MeshPiece:
    """Return `piece` with `points` added to it, so that its hull encloses them."""
    surface = TriangleSurface(np.vstack([piece.surface.points, points]), piece.surface.triangles)
    return MeshPiece(piece.field, surface, piece.cuts) if len(points) else piece


def restore_outliers(pieces: list[MeshPiece], points: Array) -> list[MeshPiece]:
    """Return the pieces, with each point that sticks out too far added to the nearest piece."""
    if not pieces:
        return pieces
    outliers = _find_outliers(pieces, points, STICK_OUT_LIMIT * pieces[0].field.tolerance)
    nearest = np.argmin([_distances_to_hull(piece, outliers) for piece in pieces], axis=0)
    return [_add_points(piece, outliers[nearest == index]) for index, piece in enumerate(pieces)]
