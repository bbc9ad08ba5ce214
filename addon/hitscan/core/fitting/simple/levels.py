"""Level surfaces: the height of a flat top below its bumps, and the floor of a tile."""

import itertools
import math

import numpy as np

from ...runtime.arrays import Array
from ...settings import FLUSH_PLANE_OFFSET
from ..auto.distance_field import sample_sdf_batch
from ..auto.pieces import MeshPiece
from ..surfaces import TriangleSurface, component_labels, sample_surface, split_by_label, weld
from . import settings

_HEADROOM = 0.2, 0.4
"""The heights above a tread, in metres, at which it must have open air."""


def facing_areas(surface: TriangleSurface) -> Array:
    """Return each triangle's signed area along each axis, or 0 where it does not face along it."""
    normals = surface.scaled_normals() / 2
    areas = np.linalg.norm(normals, axis=1, keepdims=True)
    return np.where(np.abs(normals) > settings.AXIS_COSINE * areas, normals, 0)


def top_level(
    surface: TriangleSurface, footprint: float, lowest: float, highest: float = math.inf
) -> float | None:
    """Return the height at which level faces have covered enough of a footprint, seen from above.

    Only faces between the heights `lowest` and `highest` count. The result is None if they are too
    few.
    """
    areas, heights = facing_areas(surface)[:, 2], surface.points[surface.triangles, 2].max(axis=1)
    rows = np.flatnonzero((areas > 0) & (lowest <= heights) & (heights <= highest))
    rows = rows[np.argsort(-heights[rows], kind="stable")]
    is_enough = np.cumsum(areas[rows]) >= settings.LEVEL_FRACTION * footprint
    return float(heights[rows[is_enough.argmax()]]) if is_enough.any() else None


def floor_level(surface: TriangleSurface) -> float | None:
    """Return the height of the floor if a surface is a floor tile, whatever stands on it.

    A level sheet is a floor, whatever its outline and whichever way it faces.
    """
    lower, (width, depth, height) = surface.points.min(axis=0), np.ptp(surface.points, axis=0)
    side = min(width, depth)
    if not side:
        return None
    level = top_level(surface, width * depth, lower[2], lower[2] + settings.FLOOR_THICKNESS * side)
    is_sheet = height < settings.SHEET_THICKNESS[0] * side
    return lower[2] + height if level is None and is_sheet else level


def capped(points: Array, height: float) -> Array:
    """Return the points, with those that are above a height lowered to it."""
    lowered: Array = np.minimum(points, (np.inf, np.inf, height))
    return lowered


def _layer(piece: MeshPiece, level: float, bottom: float, top: float) -> list[TriangleSurface]:
    """Return the loose parts of a piece between two heights, drawn down to the height `level`."""
    above = piece.clip(np.array([0, 0, -1, -bottom]), is_cut=False)
    if above and top < above.upper[2]:
        above = above.clip(np.array([0, 0, 1, top]), is_cut=False)
    if above is None:
        return []
    surface = weld(above.surface)
    surface.points[surface.points[:, 2] < bottom + FLUSH_PLANE_OFFSET, 2] = level
    return split_by_label(surface, component_labels(surface))


def part_from_floor(piece: MeshPiece, level: float) -> tuple[list[MeshPiece], list[MeshPiece]]:
    """Return (the part of a piece that is floor, the things of it that stand on the floor).

    Bumps and specks are in neither, but something low and broad, such as a pavement, stands.
    """
    field, tolerance = piece.field, piece.field.tolerance
    kerb, bump = level + np.multiply((settings.KERB_HEIGHT, settings.BUMP_HEIGHT), tolerance)
    standing = [each for each in _layer(piece, level, kerb, bump) if _is_broad(each, tolerance)]
    for part in _layer(piece, level, bump, math.inf):
        is_tall = part.points[:, 2].max() > level + settings.STICK_OUT * tolerance
        is_tall |= np.ptp(part.points, axis=0).max() > settings.KERB_LENGTH * tolerance
        is_speck = part.areas().sum() < settings.SPECK_AREA * tolerance**2
        standing += [part] * bool((is_tall and not is_speck) or _is_broad(part, tolerance))
    below = piece.clip(np.array([0, 0, 1, level + FLUSH_PLANE_OFFSET]), is_cut=False)
    floors = [below.surface._replace(points=capped(below.surface.points, level))] if below else []
    return [MeshPiece(field, each) for each in floors], [MeshPiece(field, e) for e in standing]


def tier_levels(surface: TriangleSurface, sdf: Array, cell_size: float) -> list[float]:
    """Return the heights of the tiers that rise from the ground in steps, as on a dais or a porch.

    A tier is a level with open air above it. The result is empty unless there are two or more,
    and the lowest is raised.
    """
    is_level = facing_areas(surface)[:, 2] > 0
    if not is_level.any():
        return []
    level = surface.subset(is_level)
    points, (clearance, min_area) = sample_surface(level)[0], settings.TIER_TREAD
    gaps = [sample_sdf_batch(sdf, points + (0, 0, e / cell_size)) for e in _HEADROOM]
    heights = np.sort(points[np.minimum(*gaps) * cell_size > clearance, 2])
    (least, most), area = (
        np.divide(settings.TIER_RISES, cell_size),
        level.areas().sum() / len(points),
    )
    levels, below = list[float](), surface.points[:, 2].min()
    for alike in np.split(heights, 1 + np.flatnonzero(np.diff(heights) > least / 4)):
        if len(alike) * area * cell_size**2 > min_area:
            if (height := float(np.median(alike))) > below + most:
                break
            if not levels or height > below + least:
                levels.append(below := height)
    return levels if len(levels) > 1 and levels[0] > surface.points[:, 2].min() + least else []


def tiers_of(piece: MeshPiece, levels: list[float]) -> list[list[MeshPiece]]:
    """Return the loose parts of a piece between each two consecutive heights, the lowest first."""
    return [
        [
            MeshPiece(piece.field, each._replace(points=capped(each.points, top)))
            for each in _layer(piece, bottom, bottom + FLUSH_PLANE_OFFSET, top + FLUSH_PLANE_OFFSET)
        ]
        for bottom, top in itertools.pairwise(levels)
    ]


def _is_broad(surface: TriangleSurface, tolerance: float) -> bool:
    """Return whether a surface has a top that is large enough to be walked on."""
    normals = surface.scaled_normals()
    is_top = normals[:, 2] > settings.TOP_COSINE * np.linalg.norm(normals, axis=1)
    if not is_top.any():
        return False
    length = np.ptp(surface.points[surface.triangles[is_top], :2].reshape(-1, 2), axis=0).max()
    width = normals[is_top, 2].sum() / 2 / length
    return bool(width > settings.WALKWAY_WIDTH * tolerance)
