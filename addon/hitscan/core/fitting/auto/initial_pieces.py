"""The pieces that the search starts from: a mesh's loose parts, without its ornaments."""

import numpy as np

from ...runtime.arrays import Array
from ...settings import GRID_TRIANGLES, MOST_PARTS, ORNAMENT, SEARCH_TRIANGLES, STICK_OUT_LIMIT
from ..surfaces import Surface, grouped, part_labels, thinned
from .concavity import Air
from .distance_field import TOUCHING, clearance_grid, clearances
from .pieces import Piece
from .retriangulation import with_plain_facets

_SPOTS = np.array([(6, 0, 0), (0, 6, 0), (0, 0, 6), (0, 3, 3), (3, 0, 3), (3, 3, 0), (2, 2, 2)]) / 6
"""Where a triangle is looked at: its corners, the middles of its edges, and its centre."""


def _range_by_part(labels: Array, values: Array) -> tuple[Array, Array]:
    """The least and the most of each part, from several values for each triangle."""
    order = np.argsort(labels, kind="stable")
    starts = np.searchsorted(labels[order], np.arange(labels.max() + 1))
    return (
        np.minimum.reduceat(values.min(axis=1)[order], starts),
        np.maximum.reduceat(values.max(axis=1)[order], starts),
    )


def _ornaments(air: Air, surface: Surface, labels: Array, sizes: Array, room: float) -> Array:
    """Marks the triangles of small parts that lie close upon the large ones, as rivets do.

    Left in, each would raise a tent in its host's hull, or take a shape of its own.
    """
    largest, most_area = ORNAMENT
    is_small = (sizes < largest * np.linalg.norm(np.ptp(surface.points, axis=0)))[labels]
    areas = surface.areas()
    if not 0 < areas[is_small].sum() < most_area * areas.sum():
        return np.zeros(len(labels), bool)
    hosts = thinned(surface.only(~is_small), GRID_TRIANGLES)
    grid = clearance_grid(hosts, surface.points.max(axis=0), room)
    spots = _SPOTS @ surface.points[surface.triangles[is_small]]
    heights = np.full((len(labels), len(_SPOTS)), np.inf)
    heights[is_small] = clearances(grid, spots.reshape(-1, 3)).reshape(-1, len(_SPOTS))
    lowest, highest = _range_by_part(labels, heights)
    bottoms = _range_by_part(labels, surface.points[surface.triangles, 2])[0]
    is_foot = bottoms < hosts.points[:, 2].min() - TOUCHING
    is_ornament = (lowest < TOUCHING) & (highest < STICK_OUT_LIMIT * air.tolerance) & ~is_foot
    marks: Array = is_ornament[labels]
    return marks


def _bundles(centres: Array, sizes: Array) -> Array:
    """A number for each part, of few in all. The largest have their own; the rest go by place."""
    numbers, bundles = np.arange(len(sizes)), [np.argsort(-sizes, kind="stable")[MOST_PARTS:]]
    for _ in range(MOST_PARTS if len(bundles[0]) else 0):
        bundles.sort(key=len)
        if len(bundles[-1]) > 1:
            widest = np.ptp(centres[bundles[-1]], axis=0).argmax()
            order = np.argsort(centres[bundles[-1], widest], kind="stable")
            bundles += np.array_split(bundles.pop()[order], 2)
    for bundle in bundles:
        numbers[bundle] = bundle[:1]
    return numbers


def _lightened(part: Surface, most: int) -> Surface:
    return part if len(part.triangles) <= most else thinned(with_plain_facets(part), most)


def starting_pieces(air: Air, surface: Surface, wanted: Array, room: float) -> list[Piece]:
    """Pieces for the triangles of a welded surface that are `wanted`."""
    labels = part_labels(surface)
    lower, upper = _range_by_part(labels, surface.points[surface.triangles])
    sizes = np.linalg.norm(upper - lower, axis=1)
    wanted = wanted & ~_ornaments(air, surface, labels, sizes, room)
    if not wanted.any():
        return []
    surface = surface.only(wanted)
    labels = part_labels(surface)
    lower, upper = _range_by_part(labels, surface.points[surface.triangles])
    parts = grouped(surface, _bundles(lower + upper, np.linalg.norm(upper - lower, axis=1))[labels])
    areas = np.array([part.areas().sum() for part in parts]) + 1
    shares = np.maximum(areas / areas.sum(), 1 / MOST_PARTS / 2) * SEARCH_TRIANGLES
    is_light = len(surface.triangles) <= SEARCH_TRIANGLES
    return [
        Piece(air, part if is_light else _lightened(part, int(share)))
        for part, share in zip(parts, shares, strict=True)
    ]
