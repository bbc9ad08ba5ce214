"""The decomposition's starting pieces: a mesh's connected components, less its ornaments."""

import numpy as np

from ...runtime.arrays import Array
from ...settings import (
    GRID_TRIANGLES,
    MAX_INITIAL_PARTS,
    ORNAMENT_LIMITS,
    SEARCH_TRIANGLES,
    STICK_OUT_LIMIT,
)
from ..surfaces import TriangleSurface, component_labels, decimate, split_by_label
from .concavity import ConcavityField
from .distance_field import SURFACE_BAND, build_sdf, sample_sdf_batch
from .pieces import MeshPiece
from .retriangulation import retriangulate_flat_regions

_BARYCENTRIC_SAMPLES = (
    np.array([(6, 0, 0), (0, 6, 0), (0, 0, 6), (0, 3, 3), (3, 0, 3), (3, 3, 0), (2, 2, 2)]) / 6
)
"""The barycentric coordinates of a triangle's samples: corners, edge midpoints and centre."""


def triangle_samples(surface: TriangleSurface) -> Array:
    """Return the corners, edge midpoints and centre of each triangle, with the shape (n, 7, 3)."""
    samples: Array = _BARYCENTRIC_SAMPLES @ surface.points[surface.triangles]
    return samples


def range_by_part(labels: Array, values: Array) -> tuple[Array, Array]:
    """Return each part's (minimum, maximum) of `values`, which has a row for each triangle."""
    order = np.argsort(labels, kind="stable")
    starts = np.searchsorted(labels[order], np.arange(labels.max() + 1))
    return (
        np.minimum.reduceat(values.min(axis=1)[order], starts),
        np.maximum.reduceat(values.max(axis=1)[order], starts),
    )


def _find_ornaments(
    field: ConcavityField,
    surface: TriangleSurface,
    labels: Array,
    sizes: Array,
    room_clearance: float,
) -> Array:
    """Return a mask of the triangles of small parts that lie close upon large ones, as rivets do.

    `labels` gives each triangle's part, and `sizes` each part's diagonal. Left in, an ornament
    would bulge its host's hull, or take a shape of its own. A part that the prop stands on is no
    ornament.
    """
    max_size, max_area = ORNAMENT_LIMITS
    is_small = (sizes < max_size * np.linalg.norm(np.ptp(surface.points, axis=0)))[labels]
    areas = surface.areas()
    if not 0 < areas[is_small].sum() < max_area * areas.sum():
        return np.zeros(len(labels), bool)
    hosts = decimate(surface.subset(~is_small), GRID_TRIANGLES)
    grid = build_sdf(hosts, surface.points.max(axis=0), room_clearance)
    samples = triangle_samples(surface._replace(triangles=surface.triangles[is_small]))
    heights = np.full((len(labels), len(_BARYCENTRIC_SAMPLES)), np.inf)
    heights[is_small] = sample_sdf_batch(grid, samples.reshape(-1, 3)).reshape(samples.shape[:2])
    lowest, highest = range_by_part(labels, heights)
    bottoms = range_by_part(labels, surface.points[surface.triangles, 2])[0]
    is_foot = bottoms < hosts.points[:, 2].min() - SURFACE_BAND
    is_ornament = (lowest < SURFACE_BAND) & (highest < STICK_OUT_LIMIT * field.tolerance) & ~is_foot
    mask: Array = is_ornament[labels]
    return mask


def _group_parts(centres: Array, sizes: Array) -> Array:
    """Return a group label for each part, so that even very many parts make few groups.

    The `MAX_INITIAL_PARTS` largest are each a group. The rest are grouped by median splits of
    `centres`.
    """
    labels, groups = np.arange(len(sizes)), [np.argsort(-sizes, kind="stable")[MAX_INITIAL_PARTS:]]
    for _ in range(MAX_INITIAL_PARTS if len(groups[0]) else 0):
        groups.sort(key=len)
        if len(groups[-1]) > 1:
            widest = np.ptp(centres[groups[-1]], axis=0).argmax()
            order = np.argsort(centres[groups[-1], widest], kind="stable")
            groups += np.array_split(groups.pop()[order], 2)
    for group in groups:
        labels[group] = group[:1]
    return labels


def _simplify(part: TriangleSurface, max_triangles: int) -> TriangleSurface:
    """Return `part` with at most `max_triangles`, by retriangulation and then decimation."""
    if len(part.triangles) <= max_triangles:
        return part
    return decimate(retriangulate_flat_regions(part), max_triangles)


def make_initial_pieces(
    field: ConcavityField, surface: TriangleSurface, wanted: Array, room_clearance: float
) -> list[MeshPiece]:
    """Return the pieces of a welded surface's triangles in the mask `wanted`, less ornaments."""
    labels = component_labels(surface)
    lower, upper = range_by_part(labels, surface.points[surface.triangles])
    sizes = np.linalg.norm(upper - lower, axis=1)
    wanted = wanted & ~_find_ornaments(field, surface, labels, sizes, room_clearance)
    return split_into_pieces(field, surface.subset(wanted)) if wanted.any() else []


def split_into_pieces(field: ConcavityField, surface: TriangleSurface) -> list[MeshPiece]:
    """Return one piece for each loose part, or group of small parts, of a welded surface.

    A dense mesh is simplified, with each part's triangle budget in proportion to its area.
    """
    labels = component_labels(surface)
    lower, upper = range_by_part(labels, surface.points[surface.triangles])
    groups = _group_parts(lower + upper, np.linalg.norm(upper - lower, axis=1))
    parts = split_by_label(surface, groups[labels])
    areas = np.array([part.areas().sum() for part in parts]) + 1
    budgets = np.maximum(areas / areas.sum(), 1 / MAX_INITIAL_PARTS / 2) * SEARCH_TRIANGLES
    is_within_budget = len(surface.triangles) <= SEARCH_TRIANGLES
    return [
        MeshPiece(field, part if is_within_budget else _simplify(part, int(budget)))
        for part, budget in zip(parts, budgets, strict=True)
    ]
