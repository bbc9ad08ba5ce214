"""Fitting convex hulls and k-DOPs (discrete oriented polytopes) that enclose a set of points."""

import itertools

import numpy as np

from ...defaults import MIN_HULL_VERTICES
from ...errors import InputError
from ..geometry.convex import Hull
from ..geometry.inputs import Numbers, as_count
from ..geometry.shape import PlacedShape
from ..runtime.arrays import Array
from ..settings import COPLANAR_TOLERANCE, HULL_SEARCH_VERTICES
from .boxes import obb_axes
from .point_clouds import (
    ConvexPolytope,
    centre_points,
    convex_hull,
    simplified_hull,
    support_points,
    thicken,
)

_NEIGHBOURS = np.array(list(itertools.product((-1.0, 0.0, 1.0), repeat=3)))
_FACE_NORMALS, _EDGE_NORMALS, _CORNER_NORMALS = (
    _NEIGHBOURS[np.abs(_NEIGHBOURS).sum(axis=1) == count] for count in (1, 2, 3)
)

DOP_BEVELS = {
    "10x": _EDGE_NORMALS[_EDGE_NORMALS[:, 0] == 0],
    "10y": _EDGE_NORMALS[_EDGE_NORMALS[:, 1] == 0],
    "10z": _EDGE_NORMALS[_EDGE_NORMALS[:, 2] == 0],
    "14": _CORNER_NORMALS,
    "18": _EDGE_NORMALS,
    "26": np.vstack([_EDGE_NORMALS, _CORNER_NORMALS]),
}
"""For each k-DOP, the normals of the planes that it has beside the six of the axis-aligned box."""


def _intersect_half_spaces(normals: Array, points: Array) -> Array:
    """Return the vertices of the tightest polytope around `points` that has the given face normals.

    This is half-space intersection by polar duality. With the origin inside, the plane n . x = d
    has the dual point n / d, and each face of the dual points' hull is the dual of a vertex.
    """
    centre = points.mean(axis=0)
    dual = convex_hull(normals / support_points(normals, points - centre)[1][:, None])
    corners = dual.normals / dual.offsets[:, None]
    gaps = np.abs(corners[:, None] - corners).max(axis=2)
    is_first = ~np.tril(gaps < COPLANAR_TOLERANCE * np.ptp(corners), -1).any(axis=1)
    distinct: Array = corners[is_first] + centre
    return distinct


def _scale_to_enclose(hull: ConvexPolytope, points: Array) -> ConvexPolytope:
    """Return `hull`, scaled up about its centroid just enough to enclose `points`."""
    centre = hull.centroid
    centre_offsets = hull.normals @ centre
    support = support_points(hull.normals, points)[1]
    factor = ((support - centre_offsets) / (hull.offsets - centre_offsets)).max()
    return convex_hull(centre + (hull.vertices - centre) * max(factor, 1))


def _bevel_box(points: Array, max_vertices: int) -> ConvexPolytope | None:
    """Return a polytope of at most `max_vertices` around `points`, made by bevelling their box.

    Each step adds the face plane of the points' hull that the polytope overshoots most. The result
    is None if no step stays within `max_vertices`.
    """
    guide = simplified_hull(points, HULL_SEARCH_VERTICES)
    offsets, normals, best = support_points(guide.normals, points)[1], _FACE_NORMALS, None
    for _ in range(min(max_vertices, HULL_SEARCH_VERTICES)):
        corners = _intersect_half_spaces(normals, points)
        if len(corners) <= max_vertices:
            best = corners
        heights = support_points(guide.normals, corners)[1] - offsets
        # Go a little past the budget, since a bevel can remove vertices as well as add them.
        if heights.max() <= COPLANAR_TOLERANCE or len(corners) > max_vertices + 4:
            break
        normals = np.vstack([normals, guide.normals[heights.argmax()]])
    return None if best is None else convex_hull(best)


def fit_hull(points: Numbers, max_vertices: int | None = None) -> PlacedShape:
    """Return the points' convex hull, or an enclosing hull of at most `max_vertices`.

    The hull is thickened along any direction in which the points are flat. To meet `max_vertices`,
    the smaller of two candidates is taken: a bevelled box, which suits flat faces, and the hull of
    a subset of the points, scaled up, which suits curves.
    """
    budget = (
        None if max_vertices is None else as_count(max_vertices, "max_vertices", MIN_HULL_VERTICES)
    )
    centre, offsets = centre_points(points)
    exact = Hull(thicken(offsets))
    if budget is None or len(exact.vertices) <= budget:
        return exact.at(centre)
    axes = obb_axes(exact.vertices)
    sizes = np.ptp(exact.vertices @ axes.T, axis=0)
    corners = exact.vertices @ axes.T / sizes  # scaled to a cube, so a thin side counts equally
    candidates = filter(None, (simplified_hull(corners, budget), _bevel_box(corners, budget)))
    best = min(
        (_scale_to_enclose(each, corners) for each in candidates), key=lambda hull: hull.volume
    )
    return Hull(best.vertices * sizes @ axes).at(centre)


def fit_dop(points: Numbers, k: int | str = 18) -> PlacedShape:
    """Return the k-DOP around the points: their axis-aligned box, bevelled to `k` faces.

    `k` is 14, 18 or 26; or "10x", "10y" or "10z" to bevel only the four edges along that axis.
    """
    bevels = DOP_BEVELS.get(str(k).lower())
    if bevels is None:
        raise InputError(f"k must be one of {', '.join(DOP_BEVELS)}, not {k!r}")
    centre, offsets = centre_points(points)
    offsets = convex_hull(thicken(offsets)).vertices
    return Hull(_intersect_half_spaces(np.vstack([_FACE_NORMALS, bevels]), offsets)).at(centre)
