"""Ornaments, which get no shape: small loose parts, and minor shapes beside larger ones."""

from collections.abc import Callable

import numpy as np

from ...geometry.shape import PlacedShape
from ...geometry.transforms import transform_points
from ...runtime.arrays import Array
from ...runtime.groups import row_groups
from ..auto.distance_field import GRID_MARGIN, SURFACE_BAND, sample_sdf_batch
from ..auto.initial_pieces import range_by_part, triangle_samples
from ..auto.pieces import MeshPiece
from ..point_clouds import convex_hull, thicken
from ..surfaces import TriangleSurface, component_labels
from ..wireframes import wireframe
from .levels import facing_areas
from .settings import (
    CLADDING_FRACTION,
    KERB_LENGTH,
    MINOR_AREA,
    MINOR_SHAPES,
    ORNAMENT_AREA,
    ORNAMENT_SIZES,
    SPECK_AREA,
    STEP_SIZE,
    STICK_OUT,
    TIER_RISES,
)

_SAME_FOOTING = 0.05
"""The difference in height, in cells, within which two parts both stand on the ground."""


def _is_cladding(surface: TriangleSurface, is_small: Array) -> Array:
    """Return a mask of the small parts' triangles that together make one side of the mesh."""
    areas, corners = facing_areas(surface), surface.points[surface.triangles[:, 0]]
    lower, upper = surface.points.min(axis=0), surface.points.max(axis=0)
    sides = np.roll(upper - lower, 1) * np.roll(upper - lower, 2)
    mask = np.zeros(len(areas), bool)
    for sign, bound in (-1, lower), (1, upper):
        is_on_side = (
            is_small[:, None] & (sign * areas > 0) & (np.abs(corners - bound) < SURFACE_BAND)
        )
        is_clad = (sign * areas * is_on_side).sum(axis=0) > CLADDING_FRACTION * sides
        mask |= (is_on_side & is_clad).any(axis=1)
    return mask


def remove_ornaments(
    surface: TriangleSurface,
    tolerance: float,
    cell_size: float,
    sdf_of: Callable[[TriangleSurface], Array],
) -> tuple[Array, Array]:
    """Return (a mask of the triangles that are no ornament, the distance field of those).

    An ornament is a small loose part that lies close upon the large ones, or a mere speck. A part
    that the prop stands on is none, and nor is a step. Lengths are in cells.
    """
    labels, areas = component_labels(surface), surface.areas()
    lower, upper = range_by_part(labels, surface.points[surface.triangles])
    sizes = np.linalg.norm(upper - lower, axis=1) / np.linalg.norm(np.ptp(surface.points, axis=0))
    for max_size in ORNAMENT_SIZES:
        is_small = sizes < max_size
        is_small[labels[_is_cladding(surface, is_small[labels])]] = False
        small = is_small[labels]
        if areas[small].sum() < ORNAMENT_AREA * areas.sum():
            break
    if not 0 < areas[small].sum() < ORNAMENT_AREA * areas.sum():
        return np.ones(len(labels), bool), sdf_of(surface)
    sdf = sdf_of(surface.subset(~small))
    samples, heights = triangle_samples(surface.subset(small)), np.zeros(len(is_small))
    distances = sample_sdf_batch(sdf, samples.reshape(-1, 3)).reshape(samples.shape[:2])
    np.maximum.at(heights, labels[small], distances.max(axis=1))
    is_speck = np.bincount(labels, areas) < SPECK_AREA * tolerance**2
    is_foot = lower[:, 2] < lower[~is_small, 2].min() - _SAME_FOOTING
    alike = row_groups(np.rint((upper - lower) / _SAME_FOOTING))[1]
    is_foot = np.isin(alike, alike[is_foot])  # so that like parts are treated alike
    (least, most), extents = TIER_RISES, (upper - lower) * cell_size
    is_step = (least < extents[:, 2]) & (extents[:, 2] < most)
    is_step &= (np.sort(extents[:, :2], axis=1) > STEP_SIZE).all(axis=1)
    is_step &= np.bincount(labels, facing_areas(surface)[:, 2].clip(0)) * cell_size**2 > np.prod(
        STEP_SIZE
    )
    is_kept = (~is_small | is_step | is_foot | ~(is_speck | (heights < STICK_OUT * tolerance)))[
        labels
    ]
    return is_kept, sdf_of(surface.subset(is_kept)) if (is_kept & small).any() else sdf


def distances_outside(shapes: list[PlacedShape], points: Array) -> Array:
    """Return about how far each point is outside the nearest of some convex shapes.

    It is measured to the planes of their faces, so it is too low beyond a sharp edge.
    """
    distances = np.full(len(points), np.inf)
    for each in shapes:
        hull = convex_hull(thicken(transform_points(each.matrix, wireframe(each.shape).vertices)))
        lower, upper = hull.vertices.min(axis=0), hull.vertices.max(axis=0)
        to_box = np.linalg.norm(points - points.clip(lower, upper), axis=1)
        to_planes = (points @ hull.normals.T - hull.offsets).max(axis=1)
        distances = np.minimum(distances, np.maximum(to_box, to_planes))
    return distances


def _touch(a: MeshPiece, b: MeshPiece) -> bool:
    """Return whether the bounds of two pieces meet."""
    return bool(np.maximum(a.lower - b.upper, b.lower - a.upper).max() < SURFACE_BAND)


def _is_needed(piece: MeshPiece, others: list[MeshPiece], *, has_stairs: bool) -> bool:
    """Return whether a piece is large, is stood on, or is all that joins two of the `others`."""
    tolerance, length = piece.field.tolerance, (piece.upper - piece.lower).max()
    is_large = piece.is_cut and piece.surface.areas().sum() > MINOR_AREA * tolerance**2
    if not has_stairs and (is_large or length > KERB_LENGTH * tolerance):
        return True
    lowest = GRID_MARGIN if has_stairs else min((e.lower[2] for e in others), default=np.inf)
    if piece.lower[2] < lowest - _SAME_FOOTING:
        return True
    joined = [each for each in others if _touch(piece, each)]
    is_alone = (not any(_touch(e, other) for other in others if other is not e) for e in joined)
    return len(joined) > 1 and any(is_alone)


def without_minor_shapes(
    groups: list[tuple[MeshPiece, list[PlacedShape]]], stairs: list[PlacedShape], cell_size: float
) -> list[PlacedShape]:
    """Return the shapes of the pieces in `groups`, the largest first, less those of ornaments.

    A small piece is an ornament if it lies close upon the other shapes and those of the `stairs`,
    and so do all that were dropped before it.
    """
    groups = sorted(groups, key=lambda each: -each[0].volume)
    total = max(sum(piece.volume for piece, _ in groups), 1e-9)
    dropped, reaches = np.empty((0, 3)), np.empty(0)
    for group in groups[::-1]:
        piece, others = group[0], [each for each in groups if each is not group]
        share = 0 if stairs else piece.volume / total
        reach = next((reach for largest, reach in MINOR_SHAPES if share < largest), 0)
        if reach and not _is_needed(piece, [each for each, _ in others], has_stairs=bool(stairs)):
            own = triangle_samples(piece.surface).reshape(-1, 3) * cell_size
            points = np.vstack([dropped, own])
            limits = np.append(
                reaches, np.full(len(own), reach * piece.field.tolerance * cell_size)
            )
            rest = stairs + [shape for _, shapes in others for shape in shapes]
            if (distances_outside(rest, points) < limits).all():
                groups, dropped, reaches = others, points, limits
    return [shape for _, shapes in groups for shape in shapes]
