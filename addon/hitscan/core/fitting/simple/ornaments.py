"""Ornaments, which get no shape: small loose parts, and minor shapes beside larger ones."""

from collections.abc import Callable

import numpy as np

from ...geometry.shape import PlacedShape
from ...geometry.transforms import transform_points
from ...runtime.arrays import Array
from ..auto.distance_field import GRID_MARGIN, SURFACE_BAND, sample_sdf_batch
from ..auto.initial_pieces import range_by_part, triangle_samples
from ..auto.pieces import MeshPiece
from ..point_clouds import convex_hull, thicken
from ..surfaces import TriangleSurface, component_labels
from ..wireframes import wireframe
from .levels import facing_areas, is_broad
from .settings import CLADDING_FRACTION, MINOR_SHAPES, ORNAMENT_LIMITS, SPECK_AREA, STICK_OUT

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
    surface: TriangleSurface, tolerance: float, sdf_of: Callable[[TriangleSurface], Array]
) -> tuple[Array, Array]:
    """Return (a mask of the triangles that are no ornament, the distance field of those).

    An ornament is a small loose part that lies close upon the large ones, or a mere speck. A part
    that the prop stands on is none. Lengths are in cells.
    """
    labels, areas = component_labels(surface), surface.areas()
    lower, upper = range_by_part(labels, surface.points[surface.triangles])
    max_size, max_area = ORNAMENT_LIMITS
    is_small = np.linalg.norm(upper - lower, axis=1) < max_size * np.linalg.norm(
        np.ptp(surface.points, axis=0)
    )
    is_small[labels[_is_cladding(surface, is_small[labels])]] = False
    small = is_small[labels]
    if not 0 < areas[small].sum() < max_area * areas.sum():
        return np.ones(len(labels), bool), sdf_of(surface)
    sdf = sdf_of(surface.subset(~small))
    samples, heights = triangle_samples(surface.subset(small)), np.zeros(len(is_small))
    distances = sample_sdf_batch(sdf, samples.reshape(-1, 3)).reshape(samples.shape[:2])
    np.maximum.at(heights, labels[small], distances.max(axis=1))
    is_speck = np.bincount(labels, areas) < SPECK_AREA * tolerance**2
    is_foot = lower[:, 2] < lower[~is_small, 2].min() - _SAME_FOOTING
    is_kept = (~is_small | is_foot | ~(is_speck | (heights < STICK_OUT * tolerance)))[labels]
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


def without_minor_shapes(
    groups: list[tuple[MeshPiece, list[PlacedShape]]], fixed: list[PlacedShape], cell_size: float
) -> list[PlacedShape]:
    """Return the shapes of the pieces in `groups`, the largest first, less those of ornaments.

    A small piece is an ornament if it lies close upon the other shapes and those in `fixed`, unless
    the prop stands on it or it can be walked on.
    """
    groups = sorted(groups, key=lambda each: -each[0].volume)
    total = sum(piece.volume for piece, _ in groups)
    for group in groups[::-1]:
        piece, others = group[0], [each for each in groups if each is not group]
        tolerance, share = piece.field.tolerance, 0 if fixed else piece.volume / max(total, 1e-9)
        limit = next((reach for largest, reach in MINOR_SHAPES if share < largest), 0)
        lowest = (
            GRID_MARGIN if fixed else min((each.lower[2] for each, _ in others), default=np.inf)
        )
        if (
            limit
            and piece.lower[2] > lowest - _SAME_FOOTING
            and not is_broad(piece.surface, tolerance)
        ):
            rest = fixed + [shape for _, shapes in others for shape in shapes]
            points = triangle_samples(piece.surface).reshape(-1, 3) * cell_size
            if distances_outside(rest, points).max() < limit * tolerance * cell_size:
                groups = others
    return [shape for _, shapes in groups for shape in shapes]
