"""The sphere, capsule and cylinder that enclose some points."""

import itertools
from collections.abc import Callable

import numpy as np

from ..geometry.convex import CYLINDER_SIDES, Capsule, Cylinder, Sphere
from ..geometry.inputs import Numbers
from ..geometry.shape import PlacedShape
from ..geometry.transforms import pose_of
from ..runtime.arrays import Array
from ..settings import BALL_STEPS, MIN_THICKNESS, OWN_AXES_PREFERENCE, ROUNDING_32
from .boxes import tight_axes
from .point_clouds import about_centre, distinct_directions, hull_of, principal_axes, thickened

_THINNEST = MIN_THICKNESS / 2
_SIDE_ANGLE = 2 * np.pi / CYLINDER_SIDES
_FATTER = np.concatenate([[1], 1 + np.geomspace(0.002, 0.5, 15)])[:, None]
"""The radii that a capsule is tried at, against the thinnest. A fatter one can be much shorter."""


def _centre_through(points: Array) -> Array:
    """The centre of the smallest ball that has these few points on its surface."""
    arms = points[1:] - points[0]
    centre: Array = points[0] + np.linalg.lstsq(arms, (arms * arms).sum(1) / 2, rcond=None)[0]
    return centre


def smallest_ball(points: Array) -> tuple[Array, float]:
    """The centre and radius of the smallest ball around points of any dimension.

    A ball rests on at most one point more than it has dimensions. The farthest point joins those
    of the ball so far, and the smallest ball around them all must rest on it.
    """
    support, centre, radius = points[:1], points[0], 0.0
    for _ in range(BALL_STEPS):
        distances = np.linalg.norm(points - centre, axis=1)
        if distances.max() <= radius * (1 + ROUNDING_32**2):
            break
        held, radius = np.vstack([points[distances.argmax()], support]), np.inf
        for count in range(1, min(len(held), points.shape[1] + 1)):
            for others in itertools.combinations(range(1, len(held)), count):
                trial = _centre_through(held[[0, *others]])
                reach = float(np.linalg.norm(held - trial, axis=1).max())
                if reach < radius:
                    support, centre, radius = held[[0, *others]], trial, reach
    return centre, float(np.linalg.norm(points - centre, axis=1).max())


def _frame_about(axis: Array) -> Array:
    """Axes as rows, of which the last is this one."""
    x = np.eye(3)[np.abs(axis).argmin()]
    x = x - axis * (x @ axis)
    x /= np.linalg.norm(x)
    return np.array([x, np.cross(axis, x), axis])


def _matrix(frame: Array, centre: Array) -> Array:
    """The pose of a shape with these axes, whose centre is given along them."""
    return pose_of(frame.T, centre @ frame)


def capsule_along(axis: Array, points: Array) -> tuple[float, PlacedShape]:
    """The smallest capsule in one direction, after its volume."""
    frame = _frame_about(axis)
    local = points @ frame.T
    middle, thinnest = smallest_ball(local[:, :2])
    across = np.linalg.norm(local[:, :2] - middle, axis=1)
    radii = max(thinnest, _THINNEST) * _FATTER
    caps = np.sqrt((radii - across) * (radii + across))  # how far a cap reaches at each point
    tops, bottoms = (local[:, 2] - caps).max(axis=1), (local[:, 2] + caps).min(axis=1)
    radii, lengths = radii[:, 0], np.maximum(tops - bottoms, 0)
    volumes = np.pi * radii**2 * (lengths + 4 / 3 * radii)
    best = volumes.argmin()
    capsule = Capsule(radii[best], radii[best] + lengths[best] / 2)
    centre = np.append(middle, (tops[best] + bottoms[best]) / 2)
    return volumes[best], capsule.at(matrix=_matrix(frame, centre))


def cylinder_along(axis: Array, points: Array) -> tuple[float, PlacedShape]:
    """The smallest cylinder in one direction, turned to suit the points, after its volume."""
    frame = _frame_about(axis)
    local = points @ frame.T
    middle, _ = smallest_ball(local[:, :2])
    x, y = (local[:, :2] - middle).T
    across, bearings = np.hypot(x, y), np.arctan2(y, x)
    outer = across >= across.max() * np.cos(_SIDE_ANGLE / 2)
    turns = np.array([0, bearings[across.argmax()], *np.linspace(0, _SIDE_ANGLE, 8)[1:-1]])
    off_normal = (bearings[outer] - turns[:, None]) % _SIDE_ANGLE - _SIDE_ANGLE / 2
    radii = (across[outer] * np.cos(off_normal)).max(axis=1) / np.cos(_SIDE_ANGLE / 2)
    best = np.argmax(radii <= radii.min() * (1 + ROUNDING_32))
    bottom, top = local[:, 2].min(), local[:, 2].max()
    radius, half_height = max(radii[best], MIN_THICKNESS), max((top - bottom) / 2, _THINNEST)
    matrix = _matrix(frame, np.append(middle, (bottom + top) / 2))
    cos, sin = np.cos(turns[best]), np.sin(turns[best])
    matrix[:3, :2] = matrix[:3, :2] @ [[cos, -sin], [sin, cos]]
    return 2 * np.pi * radius**2 * half_height, Cylinder(radius, half_height).at(matrix=matrix)


def _fit_along_best_axis(
    points: Numbers, fit_along: Callable[[Array, Array], tuple[float, PlacedShape]]
) -> PlacedShape:
    centre, offsets = about_centre(points)
    hull = hull_of(thickened(offsets))
    corners = offsets if len(offsets) < len(hull.vertices) else hull.vertices
    end = corners[np.linalg.norm(corners - hull.centroid, axis=1).argmax()]
    span = hull.vertices[np.linalg.norm(hull.vertices - end, axis=1).argmax()] - end
    others = [
        *tight_axes(corners),
        *principal_axes(corners),
        *distinct_directions(hull.normals, hull.areas, 3),
        span / np.linalg.norm(span),
    ]
    own = [fit_along(axis, corners + centre) for axis in np.eye(3)[::-1]]  # of equals, Z wins
    turned = [fit_along(axis, corners + centre) for axis in others]
    volumes = np.array([volume for volume, _ in own + turned])
    volumes[len(own) :] *= OWN_AXES_PREFERENCE
    return (own + turned)[np.argmax(volumes <= volumes.min() * (1 + ROUNDING_32))][1]


def fit_sphere(points: Numbers) -> PlacedShape:
    """The smallest sphere around the points."""
    centre, offsets = about_centre(points)
    middle, radius = smallest_ball(offsets)
    return Sphere(max(radius, _THINNEST)).at(centre + middle)


def fit_capsule(points: Numbers) -> PlacedShape:
    """A tight capsule around the points, in any direction."""
    return _fit_along_best_axis(points, capsule_along)


def fit_cylinder(points: Numbers) -> PlacedShape:
    """A tight cylinder around the points, in any direction."""
    return _fit_along_best_axis(points, cylinder_along)
