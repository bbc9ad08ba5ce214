"""Giving pieces back the tips, such as claws and spires, that thinning a dense mesh has lost."""

import numpy as np

from ...runtime.arrays import Array
from ...settings import STICK_OUT_LIMIT
from ..point_clouds import hull_of, thickened
from ..surfaces import Surface
from .pieces import Piece

_AT_ONCE = 8192
"""Points whose heights over a hull's faces are held in memory at a time."""


def _heights(piece: Piece, points: Array) -> Array:
    """At least how far each point is from a piece's hull."""
    hull = hull_of(thickened(piece.corners))
    batches = np.array_split(points, 1 + len(points) // _AT_ONCE)
    return np.concatenate([(each @ hull.normals.T - hull.offsets).max(axis=1) for each in batches])


def _strays(pieces: list[Piece], points: Array, limit: float) -> Array:
    """The points that are farther than a limit from every piece."""
    for piece in pieces:
        is_near = ((piece.lower - limit <= points) & (points <= piece.upper + limit)).all(axis=1)
        is_near[is_near] = _heights(piece, points[is_near]) <= limit
        points = points[~is_near]
    return points


def _with_points(piece: Piece, points: Array) -> Piece:
    surface = Surface(np.vstack([piece.surface.points, points]), piece.surface.triangles)
    return Piece(piece.air, surface, piece.cuts) if len(points) else piece


def reaching(pieces: list[Piece], points: Array) -> list[Piece]:
    """The pieces, with each point that sticks out too far added to the one that is nearest."""
    if not pieces:
        return pieces
    strays = _strays(pieces, points, STICK_OUT_LIMIT * pieces[0].air.tolerance)
    nearest = np.argmin([_heights(piece, strays) for piece in pieces], axis=0)
    return [_with_points(piece, strays[nearest == index]) for index, piece in enumerate(pieces)]
