"""Choosing the plane to cut a piece by. A plane is a row of four: its normal and its offset."""

import numpy as np

from ...runtime.arrays import Array
from ...settings import CUT_BALANCE, CUT_TILTS, FLUSH_CUTS, HAIR, SLANT_PENALTY, STALLED_GAIN
from ..point_clouds import principal_axes
from .pieces import Piece

_DIAGONALS = np.array([(1, 1, 0), (1, -1, 0), (1, 0, 1), (1, 0, -1), (0, 1, 1), (0, 1, -1)])
_EITHER_SIDE = np.array([-HAIR, HAIR])
_ALIKE = 50, 50, 50, 4
"""Planes are one if they round alike when scaled by this: to a degree, and a quarter of a cell."""
_PARALLEL = 0.9999
_AMONG_LARGEST = 8


def _planes(normals: Array, offsets: Array) -> Array:
    """A plane for each normal and each of its row of offsets."""
    return np.column_stack([normals.repeat(offsets.shape[1], axis=0), offsets.ravel()])


def flush_planes(piece: Piece, count: int) -> Array:
    """The planes of a piece's largest flat areas, of those that have some of it above them."""
    points, triangles = piece.surface
    normals = piece.surface.doubled_areas()
    areas = np.linalg.norm(normals, axis=1)
    real = areas > 0
    normals = normals[real] / areas[real, None]
    planes = np.column_stack([normals, (normals * points[triangles[real, 0]]).sum(axis=1)])
    keys = np.rint(planes * _ALIKE).astype(np.int64) @ (1, 1 << 8, 1 << 16, 1 << 24)
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(-np.bincount(groups, areas[real]), kind="stable")
    largest: Array = planes[firsts[order[: _AMONG_LARGEST * count]]]
    return largest[piece.heights_over(largest) > 1 / _ALIKE[3]][:count]


def _first_guesses(piece: Piece) -> Array:
    """Planes flush with the piece's largest faces, and others spread evenly through it."""
    flush = flush_planes(piece, FLUSH_CUTS)
    guesses = [_planes(flush[:, :3], flush[:, 3:] + _EITHER_SIDE)]
    slanted = np.vstack([principal_axes(piece.corners)[1:], _DIAGONALS / 2**0.5])
    for normals, parts in ((np.eye(3), 6), (slanted, 4)):
        along = piece.corners @ normals.T
        offsets = np.linspace(along.min(axis=0), along.max(axis=0), parts + 1, axis=1)
        guesses.append(_planes(normals, offsets[:, 1:-1]))
    return np.vstack(guesses)


def _slid(piece: Piece, plane: Array, share: float) -> Array:
    """Parallel planes within a share of the piece's width, most of them beside a point of it."""
    along = piece.surface.points @ plane[:3]
    wanted = plane[3] + np.ptp(along) * share * np.linspace(-1, 1, 5)
    nearest = np.unique(along[np.abs(along - wanted[:, None]).argmin(axis=1)])
    return _planes(plane[None, :3], np.append(nearest[:, None] + _EITHER_SIDE, wanted[1::2])[None])


def _tilted(piece: Piece, plane: Array, angle: float) -> Array:
    """Planes turned four ways about the middle of where one meets the piece."""
    normal, points = plane[:3], piece.surface.points
    distances = np.abs(points @ normal - plane[3])
    near = points[distances <= distances.min() + np.ptp(distances) / 8]
    middle = (near.min(axis=0) + near.max(axis=0)) / 2
    middle -= normal * (middle @ normal - plane[3])
    across = np.linalg.svd(normal[None])[2][1:]
    normals = normal * np.cos(angle) + np.vstack([across, -across]) * np.sin(angle)
    return np.column_stack([normals, normals @ middle])


def _scores(piece: Piece, planes: Array, wastes: Array, balance: float) -> Array:
    is_slanted = np.abs(planes[:, :3]).max(axis=1) < _PARALLEL
    penalties = SLANT_PENALTY * piece.air_waste * is_slanted
    scores: Array = wastes.sum(axis=1) + balance * wastes.max(axis=1) + penalties
    return scores


def _halves(piece: Piece, plane: Array) -> tuple[Piece, Piece] | None:
    below, above = piece.below(plane), piece.below(-plane)
    return (below, above) if below and above else None


def is_stalled(piece: Piece) -> bool:
    """Whether no one cut gains much, as in a ring, a cup or a room."""
    return _gains_little(piece, piece.wastes_if_cut(_first_guesses(piece)))


def _gains_little(piece: Piece, wastes: Array) -> bool:
    return bool(piece.waste - wastes.sum(axis=1).min() < STALLED_GAIN * piece.air_waste)


def peeling_cut(piece: Piece) -> tuple[Piece, Piece] | None:
    """The two sides of the largest flat face, if no cut gains much: a room loses a wall."""
    planes = flush_planes(piece, FLUSH_CUTS**2) + (0, 0, 0, HAIR)
    return _halves(piece, planes[0]) if len(planes) and is_stalled(piece) else None


def best_cut(piece: Piece, *, final: bool) -> tuple[Piece, Piece] | None:
    """The two sides of the best cut that is found, if the piece can be cut at all.

    Where no cut gains much, one that is not `final` goes through the middle, to open the way.
    """
    planes = _first_guesses(piece)
    wastes = piece.wastes_if_cut(planes)
    if not np.isfinite(wastes.sum(axis=1).min()):
        return None
    balance = CUT_BALANCE[not final and _gains_little(piece, wastes)]
    scores = _scores(piece, planes, wastes, balance)
    ranked, least = planes[np.argsort(scores, kind="stable")], scores.min()
    best = ranked[0]
    rival = ranked[np.argmax(np.abs(ranked[:, :3] @ best[:3]) < _PARALLEL)]
    for tilt in (0, *CUT_TILTS[final]):
        if tilt:
            planes = np.vstack([_tilted(piece, best, tilt), _slid(piece, best, tilt / 4)])
        else:
            planes = np.vstack([_slid(piece, best, 1 / 6), _slid(piece, rival, 1 / 6)])
        scores = _scores(piece, planes, piece.wastes_if_cut(planes), balance)
        if scores.min() < least:
            best, least = planes[scores.argmin()], scores.min()
    return _halves(piece, best)
