"""Convex hulls and k-DOPs that enclose some points."""

import itertools
from typing import Any

import numpy as np

from ...errors import InputError
from ..geometry.convex import Hull
from ..geometry.inputs import Numbers, as_count
from ..geometry.shape import PlacedShape
from ..geometry.transforms import transform_points
from ..runtime.arrays import Array
from ..settings import HULL_SEARCH_CORNERS, SAME_PLANE
from .boxes import fit_box, tight_axes
from .clouds import (
    FEWEST_CORNERS,
    Polytope,
    about_centre,
    hull_of,
    inner_hull,
    polytope_of,
    reach_along,
    solid_around,
    thickened,
)
from .wireframes import wireframe

_NEIGHBOURS = np.array(list(itertools.product((-1.0, 0.0, 1.0), repeat=3)))
_EDGES, _CORNERS = (_NEIGHBOURS[np.abs(_NEIGHBOURS).sum(axis=1) == count] for count in (2, 3))

DOP_BEVELS = {
    "10x": _EDGES[_EDGES[:, 0] == 0],
    "10y": _EDGES[_EDGES[:, 1] == 0],
    "10z": _EDGES[_EDGES[:, 2] == 0],
    "14": _CORNERS,
    "18": _EDGES,
    "26": np.vstack([_EDGES, _CORNERS]),
}
"""The directions in which each k-DOP bevels its box."""


def _box_solid(points: Array) -> Any:
    box = fit_box(points, aligned=True)
    return solid_around(transform_points(box.matrix, wireframe(box.shape).vertices))


def _bevelled(solid: Any, normal: Array, points: Array) -> Any:
    """The solid, cut down to the points in one direction."""
    return solid.trim_by_plane(tuple(-normal), -(points @ normal).max())


def _corners_of(solid: Any) -> Polytope:
    """A cut solid without the vertices that cutting leaves on its faces and edges."""
    vertices = polytope_of(solid).vertices
    return inner_hull(vertices, len(vertices))


def _grown(hull: Polytope, points: Array) -> Polytope:
    """The polytope, scaled about its centre until it holds the points."""
    centre = hull.centroid
    inside = hull.normals @ centre
    factor = ((reach_along(hull.normals, points)[1] - inside) / (hull.offsets - inside)).max()
    return hull_of(centre + (hull.vertices - centre) * max(factor, 1))


def _carved(points: Array, most: int) -> Polytope | None:
    """The points' box, bevelled where it stands off farthest for as long as the budget lasts."""
    guide = inner_hull(points, HULL_SEARCH_CORNERS)
    offsets, least = (
        reach_along(guide.normals, points)[1],
        SAME_PLANE * np.ptp(points, axis=0).max(),
    )
    solid, best = _box_solid(points), None
    for _ in range(most):
        hull = _corners_of(solid)
        if len(hull.vertices) <= most:
            best = hull
        elif len(hull.vertices) > most + 4:  # a later cut can take away more corners than it makes
            break
        heights = reach_along(guide.normals, hull.vertices)[1] - offsets
        if heights.max() <= least:
            break
        solid = _bevelled(solid_around(hull.vertices), guide.normals[heights.argmax()], points)
    return best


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
    solid = _box_solid(offsets)
    for direction in bevels:
        solid = _bevelled(solid, direction / np.linalg.norm(direction), offsets)
    return Hull(_grown(_corners_of(solid), offsets).vertices).at(centre)
