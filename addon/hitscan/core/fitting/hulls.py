"""Convex hulls and k-DOPs that enclose some points."""

import itertools

import numpy as np

from ...defaults import FEWEST_CORNERS
from ...errors import InputError
from ..geometry.convex import Hull
from ..geometry.inputs import Numbers, as_count
from ..geometry.shape import PlacedShape
from ..runtime.arrays import Array
from ..settings import HULL_SEARCH_CORNERS, SAME_PLANE
from .boxes import tight_axes
from .point_clouds import Polytope, about_centre, hull_of, inner_hull, reach_along, thickened

_NEIGHBOURS = np.array(list(itertools.product((-1.0, 0.0, 1.0), repeat=3)))
_SIDES, _EDGES, _CORNERS = (
    _NEIGHBOURS[np.abs(_NEIGHBOURS).sum(axis=1) == count] for count in (1, 2, 3)
)

DOP_BEVELS = {
    "10x": _EDGES[_EDGES[:, 0] == 0],
    "10y": _EDGES[_EDGES[:, 1] == 0],
    "10z": _EDGES[_EDGES[:, 2] == 0],
    "14": _CORNERS,
    "18": _EDGES,
    "26": np.vstack([_EDGES, _CORNERS]),
}
"""The directions in which each k-DOP bevels its box."""


def _corners_within(normals: Array, points: Array) -> Array:
    """The corners of the solid that touches the points in each of some directions.

    Seen from inside, a plane n . x = d has the dual n / d, and each face of the duals' hull is the
    dual of a corner.
    """
    centre = points.mean(axis=0)
    dual = hull_of(normals / reach_along(normals, points - centre)[1][:, None])
    corners = dual.normals / dual.offsets[:, None]
    gaps = np.abs(corners[:, None] - corners).max(axis=2)
    is_first = ~np.tril(gaps < SAME_PLANE * np.ptp(corners), -1).any(axis=1)
    distinct: Array = corners[is_first] + centre
    return distinct


def _grown(hull: Polytope, points: Array) -> Polytope:
    """The polytope, scaled about its centre until it holds the points."""
    centre = hull.centroid
    inside = hull.normals @ centre
    factor = ((reach_along(hull.normals, points)[1] - inside) / (hull.offsets - inside)).max()
    return hull_of(centre + (hull.vertices - centre) * max(factor, 1))


def _carved(points: Array, most: int) -> Polytope | None:
    """The points' box, bevelled where it stands off farthest for as long as the budget lasts."""
    guide = inner_hull(points, HULL_SEARCH_CORNERS)
    offsets, normals, best = reach_along(guide.normals, points)[1], _SIDES, None
    for _ in range(min(most, HULL_SEARCH_CORNERS)):
        corners = _corners_within(normals, points)
        if len(corners) <= most:
            best = corners
        heights = reach_along(guide.normals, corners)[1] - offsets
        if heights.max() <= SAME_PLANE or len(corners) > most + 4:  # a bevel can remove corners too
            break
        normals = np.vstack([normals, guide.normals[heights.argmax()]])
    return None if best is None else hull_of(best)


def fit_hull(points: Numbers, max_vertices: int | None = None) -> PlacedShape:
    """The convex hull, or a hull of at most `max_vertices` that still encloses the points.

    It is thickened along any direction in which the points are flat. To meet a budget, the tighter
    of two is taken: a box that is bevelled down, which suits flat faces, and a hull of some of the
    points that is scaled up, which suits curves.
    """
    most = None if max_vertices is None else as_count(max_vertices, "max_vertices", FEWEST_CORNERS)
    centre, offsets = about_centre(points)
    exact = Hull(thickened(offsets))
    if most is None or len(exact.vertices) <= most:
        return exact.at(centre)
    axes = tight_axes(exact.vertices)
    sizes = np.ptp(exact.vertices @ axes.T, axis=0)
    corners = exact.vertices @ axes.T / sizes  # in a cube, so that a thin side counts as much
    choices = filter(None, (inner_hull(corners, most), _carved(corners, most)))
    best = min((_grown(each, corners) for each in choices), key=lambda hull: hull.volume)
    return Hull(best.vertices * sizes @ axes).at(centre)


def fit_dop(points: Numbers, k: int | str = 18) -> PlacedShape:
    """The points' box, bevelled to k faces: 14, 18, 26, or "10x", "10y" or "10z" along one axis."""
    bevels = DOP_BEVELS.get(str(k).lower())
    if bevels is None:
        raise InputError(f"k must be one of {', '.join(DOP_BEVELS)}, not {k!r}")
    centre, offsets = about_centre(points)
    offsets = hull_of(thickened(offsets)).vertices
    return Hull(_corners_within(np.vstack([_SIDES, bevels]), offsets)).at(centre)
