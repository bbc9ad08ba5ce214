"""One shape that encloses some points. Boxes and capsules follow the axes of the points' space."""

import numpy as np

from ...errors import InputError
from ..geometry.convex import Box, Capsule, Hull, Sphere
from ..geometry.inputs import Numbers, as_points
from ..geometry.shape import PlacedShape
from ..runtime.arrays import Array
from ..settings import MIN_THICKNESS

_Z_ONTO_AXIS = ((1, 0, 1, 0), (1, -1, 0, 0), (1, 0, 0, 0))
"""Quarter turns, as quaternions, that lay the Z axis along X, Y and Z."""


def _about_centre(points: Numbers) -> tuple[Array, Array]:
    """The centre of the points' bounds, and the points as seen from it."""
    points = as_points(points, "points")
    if not len(points):
        raise InputError("there are no points to fit a shape to")
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    return centre, points - centre


def fit_box(points: Numbers) -> PlacedShape:
    """The axis-aligned box around the points."""
    centre, offsets = _about_centre(points)
    return Box(np.maximum(offsets.max(axis=0), MIN_THICKNESS / 2)).at(centre)


def fit_sphere(points: Numbers) -> PlacedShape:
    """A sphere about the centre of the points' bounds."""
    centre, offsets = _about_centre(points)
    return Sphere(max(np.linalg.norm(offsets, axis=1).max(), MIN_THICKNESS / 2)).at(centre)


def fit_capsule(points: Numbers) -> PlacedShape:
    """The thinnest capsule along the points' longest axis, then the shortest of that radius."""
    centre, offsets = _about_centre(points)
    axis = 2 - int(np.argmax(offsets.max(axis=0)[::-1]))  # of axes as long, prefer Z
    across = np.linalg.norm(np.delete(offsets, axis, axis=1), axis=1)
    radius = max(across.max(), MIN_THICKNESS / 2)
    cap = np.sqrt((radius - across) * (radius + across))  # how far a cap reaches at each point
    top, bottom = (offsets[:, axis] - cap).max(), (offsets[:, axis] + cap).min()
    centre[axis] += (top + bottom) / 2
    return Capsule(radius, radius + max(top - bottom, 0) / 2).at(centre, _Z_ONTO_AXIS[axis])


def fit_hull(points: Numbers) -> PlacedShape:
    """The convex hull, thickened along any direction in which the points are flat."""
    centre, offsets = _about_centre(points)
    spread = offsets - offsets.mean(axis=0)
    for direction in np.linalg.eigh(spread.T @ spread)[1].T:
        thickness = np.ptp(offsets @ direction)
        if thickness < MIN_THICKNESS / 2:
            step = direction * (MIN_THICKNESS - thickness) / 2
            offsets = np.vstack([offsets - step, offsets + step])
    return Hull(offsets).at(centre)
