"""Choosing the cutting plane that splits a piece into two of least concavity.

A plane is a row of four numbers: its unit normal and its offset.
"""

import numpy as np

from ...runtime.arrays import Array
from ...settings import (
    CUT_BALANCE,
    CUT_TILTS,
    FLUSH_PLANE_OFFSET,
    MAX_FLUSH_PLANES,
    SLANT_PENALTY,
    STALLED_GAIN,
)
from ..point_clouds import principal_axes
from .pieces import MeshPiece

_DIAGONALS = np.array([(1, 1, 0), (1, -1, 0), (1, 0, 1), (1, 0, -1), (0, 1, 1), (0, 1, -1)])
_EITHER_SIDE = np.array([-FLUSH_PLANE_OFFSET, FLUSH_PLANE_OFFSET])
_PLANE_QUANTIZATION = 50, 50, 50, 4
"""Planes that round alike when scaled by this are merged: to a degree, and a quarter of a cell."""
_PARALLEL_COSINE = 0.9999
_CANDIDATES_PER_PLANE = 8
"""The flat areas that are examined for each plane that `face_planes` is asked for."""


def _make_planes(normals: Array, offsets: Array) -> Array:
    """Return one plane for each normal and each offset in that normal's row of `offsets`."""
    return np.column_stack([normals.repeat(offsets.shape[1], axis=0), offsets.ravel()])


def face_planes(piece: MeshPiece, count: int) -> Array:
    """Return the planes of up to `count` of a piece's largest flat areas, the largest first.

    A plane is left out unless some of the piece lies above it.
    """
    points, triangles = piece.surface
    normals = piece.surface.scaled_normals()
    areas = np.linalg.norm(normals, axis=1)
    has_area = areas > 0
    normals = normals[has_area] / areas[has_area, None]
    planes = np.column_stack([normals, (normals * points[triangles[has_area, 0]]).sum(axis=1)])
    keys = np.rint(planes * _PLANE_QUANTIZATION).astype(np.int64) @ (1, 1 << 8, 1 << 16, 1 << 24)
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(-np.bincount(groups, areas[has_area]), kind="stable")
    largest: Array = planes[firsts[order[: _CANDIDATES_PER_PLANE * count]]]
    return largest[piece.heights_above(largest) > 1 / _PLANE_QUANTIZATION[3]][:count]


def _candidate_planes(piece: MeshPiece) -> Array:
    """Return the first cutting planes to try: on a piece's largest faces, and evenly spaced."""
    flush = face_planes(piece, MAX_FLUSH_PLANES)
    candidates = [_make_planes(flush[:, :3], flush[:, 3:] + _EITHER_SIDE)]
    slanted = np.vstack([principal_axes(piece.hull_vertices)[1:], _DIAGONALS / 2**0.5])
    for normals, divisions in ((np.eye(3), 6), (slanted, 4)):
        projected = piece.hull_vertices @ normals.T
        offsets = np.linspace(projected.min(axis=0), projected.max(axis=0), divisions + 1, axis=1)
        candidates.append(_make_planes(normals, offsets[:, 1:-1]))
    return np.vstack(candidates)


def _shifted_planes(piece: MeshPiece, plane: Array, fraction: float) -> Array:
    """Return planes parallel to `plane`, within `fraction` of the piece's width to either side.

    Most of them are snapped to lie just beside a vertex.
    """
    projected = piece.surface.points @ plane[:3]
    targets = plane[3] + np.ptp(projected) * fraction * np.linspace(-1, 1, 5)
    nearest = np.unique(projected[np.abs(projected - targets[:, None]).argmin(axis=1)])
    return _make_planes(
        plane[None, :3], np.append(nearest[:, None] + _EITHER_SIDE, targets[1::2])[None]
    )


def _tilted_planes(piece: MeshPiece, plane: Array, angle: float) -> Array:
    """Return `plane` tilted by `angle` radians in four directions, about the middle of its cut."""
    normal, points = plane[:3], piece.surface.points
    distances = np.abs(points @ normal - plane[3])
    near = points[distances <= distances.min() + np.ptp(distances) / 8]
    pivot = (near.min(axis=0) + near.max(axis=0)) / 2
    pivot -= normal * (pivot @ normal - plane[3])
    tangents = np.linalg.svd(normal[None])[2][1:]
    normals = normal * np.cos(angle) + np.vstack([tangents, -tangents]) * np.sin(angle)
    return np.column_stack([normals, normals @ pivot])


def _scores(piece: MeshPiece, planes: Array, costs: Array, balance: float) -> Array:
    """Return a score for each cutting plane, given the `costs` of its two sides. Lower is better.

    The score is their sum, plus `balance` times the worse side, plus a penalty if the plane is not
    axis-aligned.
    """
    is_slanted = np.abs(planes[:, :3]).max(axis=1) < _PARALLEL_COSINE
    penalties = SLANT_PENALTY * piece.concavity * is_slanted
    scores: Array = costs.sum(axis=1) + balance * costs.max(axis=1) + penalties
    return scores


def _split(piece: MeshPiece, plane: Array) -> tuple[MeshPiece, MeshPiece] | None:
    """Return the pieces (below, above) a plane, or None if either would be empty."""
    below, above = piece.clip(plane), piece.clip(-plane)
    return (below, above) if below and above else None


def is_stalled(piece: MeshPiece) -> bool:
    """Return whether no single cut lowers the piece's cost much, as in a ring, a cup or a room."""
    return _gains_little(piece, piece.cut_costs(_candidate_planes(piece)))


def _gains_little(piece: MeshPiece, costs: Array) -> bool:
    """Return whether even the best of the cuts with these (below, above) `costs` saves little."""
    return bool(piece.cost - costs.sum(axis=1).min() < STALLED_GAIN * piece.concavity)


def split_at_largest_face(piece: MeshPiece) -> tuple[MeshPiece, MeshPiece] | None:
    """Split a stalled piece along its largest flat face, which takes one wall off a room.

    Return the two halves, or None if an ordinary cut would do well or there is no such face.
    """
    planes = face_planes(piece, MAX_FLUSH_PLANES**2) + (0, 0, 0, FLUSH_PLANE_OFFSET)
    return _split(piece, planes[0]) if len(planes) and is_stalled(piece) else None


def split_at_best_plane(piece: MeshPiece, *, final: bool) -> tuple[MeshPiece, MeshPiece] | None:
    """Return a piece's two halves at the best cutting plane found, or None if it cannot be cut.

    The best candidate plane is refined by shifting and tilting it, more finely if the cut is
    `final`. Where no cut gains much, one that is not final favours even halves, so that later cuts
    can gain.
    """
    planes = _candidate_planes(piece)
    costs = piece.cut_costs(planes)
    if not np.isfinite(costs.sum(axis=1).min()):
        return None
    balance = CUT_BALANCE[not final and _gains_little(piece, costs)]
    scores = _scores(piece, planes, costs, balance)
    ranked, best_score = planes[np.argsort(scores, kind="stable")], scores.min()
    best = ranked[0]
    runner_up = ranked[np.argmax(np.abs(ranked[:, :3] @ best[:3]) < _PARALLEL_COSINE)]
    for tilt in (0, *CUT_TILTS[final]):
        if tilt:
            planes = np.vstack(
                [_tilted_planes(piece, best, tilt), _shifted_planes(piece, best, tilt / 4)]
            )
        else:
            planes = np.vstack(
                [_shifted_planes(piece, best, 1 / 6), _shifted_planes(piece, runner_up, 1 / 6)]
            )
        scores = _scores(piece, planes, piece.cut_costs(planes), balance)
        if scores.min() < best_score:
            best, best_score = planes[scores.argmin()], scores.min()
    return _split(piece, best)


def split_squarely(piece: MeshPiece, box_weight: float) -> tuple[MeshPiece, MeshPiece] | None:
    """Return a piece's two halves at the plane that best suits boxes, or None if it cannot be cut.

    The plane lies along a face or across an axis. `box_weight` is as for `MeshPiece.cut_costs`.
    """
    flush = face_planes(piece, MAX_FLUSH_PLANES)
    evenly = np.linspace(piece.lower, piece.upper, 5, axis=1)[:, 1:-1]
    planes = np.vstack([flush + (0, 0, 0, FLUSH_PLANE_OFFSET), _make_planes(np.eye(3), evenly)])
    costs = piece.cut_costs(planes, box_weight)
    if not np.isfinite(costs.sum(axis=1).min()):
        return None
    whole = box_weight * np.prod(piece.upper - piece.lower)
    balance = CUT_BALANCE[_gains_little(piece, costs - whole / 2)]
    scores = _scores(piece, planes, costs, balance)
    shifted = _shifted_planes(piece, planes[scores.argmin()], 1 / 4)
    scores = np.append(
        scores, _scores(piece, shifted, piece.cut_costs(shifted, box_weight), balance)
    )
    return _split(piece, np.vstack([planes, shifted])[scores.argmin()])
