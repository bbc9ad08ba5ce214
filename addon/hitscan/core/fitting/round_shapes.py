"""Fitting a bounding sphere, capsule or cylinder to a set of points."""

import itertools
from collections.abc import Callable

import numpy as np

from ..geometry.convex import CYLINDER_SIDES, Capsule, Cylinder, Sphere
from ..geometry.inputs import Numbers
from ..geometry.shape import PlacedShape
from ..geometry.transforms import affine_matrix
from ..runtime.arrays import Array
from ..settings import (
    EPSILON_32,
    LOCAL_AXES_PREFERENCE,
    MAX_BOUNDING_SPHERE_ITERATIONS,
    MIN_THICKNESS,
)
from .boxes import obb_axes
from .point_clouds import centre_points, convex_hull, dominant_directions, principal_axes, thicken

_MIN_RADIUS = MIN_THICKNESS / 2
_SIDE_ANGLE = 2 * np.pi / CYLINDER_SIDES
_RADIUS_FACTORS = np.concatenate([[1], 1 + np.geomspace(0.002, 0.5, 15)])[:, None]
"""Multiples of the least radius at which a capsule is tried. A wider one can be much shorter."""


def _circumcentre(points: Array) -> Array:
    """Return the centre of the smallest ball that has all of a few points on its surface.

    With e_i = p_i - p_0, it is p_0 + c for the least-norm solution of e_i . c = |e_i|^2 / 2.
    """
    edges = points[1:] - points[0]
    centre: Array = points[0] + np.linalg.lstsq(edges, (edges * edges).sum(1) / 2, rcond=None)[0]
    return centre


def minimum_enclosing_ball(points: Array) -> tuple[Array, float]:
    """Return (centre, radius) of the smallest ball around points of any dimension.

    As in Welzl's algorithm, a ball in d dimensions is fixed by a support set of at most d + 1
    points. Each step pivots on the farthest point: the smallest ball around that point and the
    support set must touch it, and is found by trying every subset.
    """
    support, centre, radius = points[:1], points[0], 0.0
    for _ in range(MAX_BOUNDING_SPHERE_ITERATIONS):
        distances = np.linalg.norm(points - centre, axis=1)
        if distances.max() <= radius * (1 + EPSILON_32**2):
            break
        candidates, radius = np.vstack([points[distances.argmax()], support]), np.inf
        for count in range(1, min(len(candidates), points.shape[1] + 1)):
            for others in itertools.combinations(range(1, len(candidates)), count):
                trial_centre = _circumcentre(candidates[[0, *others]])
                trial_radius = float(np.linalg.norm(candidates - trial_centre, axis=1).max())
                if trial_radius < radius:
                    support, centre, radius = candidates[[0, *others]], trial_centre, trial_radius
    return centre, float(np.linalg.norm(points - centre, axis=1).max())


def _frame_with_z(axis: Array) -> Array:
    """Return an orthonormal frame, as rows, whose last row is the unit vector `axis`."""
    x = np.eye(3)[np.abs(axis).argmin()]
    x = x - axis * (x @ axis)
    x /= np.linalg.norm(x)
    return np.array([x, np.cross(axis, x), axis])


def _pose_in_frame(frame: Array, centre: Array) -> Array:
    """Return the 4 x 4 pose of a shape with the axes `frame` (rows), at `centre` in that frame."""
    return affine_matrix(frame.T, centre @ frame)


def bounding_capsule(axis: Array, points: Array) -> tuple[float, PlacedShape]:
    """Return (volume, capsule) for the tightest fit around `points` along the unit `axis`.

    A cap of radius r reaches sqrt(r^2 - d^2) past the segment's end at a distance d from the axis.
    That gives the shortest segment for each of several radii, and the least volume wins.
    """
    frame = _frame_with_z(axis)
    local = points @ frame.T
    centre_xy, min_radius = minimum_enclosing_ball(local[:, :2])
    radial = np.linalg.norm(local[:, :2] - centre_xy, axis=1)
    radii = max(min_radius, _MIN_RADIUS) * _RADIUS_FACTORS
    caps = np.sqrt((radii - radial) * (radii + radial))  # a cap's height at each point
    tops, bottoms = (local[:, 2] - caps).max(axis=1), (local[:, 2] + caps).min(axis=1)
    radii, lengths = radii[:, 0], np.maximum(tops - bottoms, 0)
    volumes = np.pi * radii**2 * (lengths + 4 / 3 * radii)
    best = volumes.argmin()
    capsule = Capsule(radii[best], radii[best] + lengths[best] / 2)
    centre = np.append(centre_xy, (tops[best] + bottoms[best]) / 2)
    return volumes[best], capsule.at(matrix=_pose_in_frame(frame, centre))


def bounding_cylinder(axis: Array, points: Array) -> tuple[float, PlacedShape]:
    """Return (volume, cylinder) for the tightest fit around `points` along the unit `axis`.

    A cylinder is a prism, so several rotations about the axis are tried, and the thinnest wins.
    """
    frame = _frame_with_z(axis)
    local = points @ frame.T
    centre_xy, _ = minimum_enclosing_ball(local[:, :2])
    x, y = (local[:, :2] - centre_xy).T
    radial, azimuths = np.hypot(x, y), np.arctan2(y, x)
    is_outer = radial >= radial.max() * np.cos(_SIDE_ANGLE / 2)
    rotations = np.array([0, azimuths[radial.argmax()], *np.linspace(0, _SIDE_ANGLE, 8)[1:-1]])
    off_normal = (azimuths[is_outer] - rotations[:, None]) % _SIDE_ANGLE - _SIDE_ANGLE / 2
    radii = (radial[is_outer] * np.cos(off_normal)).max(axis=1) / np.cos(_SIDE_ANGLE / 2)
    best = np.argmax(radii <= radii.min() * (1 + EPSILON_32))
    bottom, top = local[:, 2].min(), local[:, 2].max()
    radius, half_height = max(radii[best], MIN_THICKNESS), max((top - bottom) / 2, _MIN_RADIUS)
    matrix = _pose_in_frame(frame, np.append(centre_xy, (bottom + top) / 2))
    cos, sin = np.cos(rotations[best]), np.sin(rotations[best])
    matrix[:3, :2] = matrix[:3, :2] @ [[cos, -sin], [sin, cos]]
    return 2 * np.pi * radius**2 * half_height, Cylinder(radius, half_height).at(matrix=matrix)


def _fit_along_best_axis(
    points: Numbers, fit_along: Callable[[Array, Array], tuple[float, PlacedShape]]
) -> PlacedShape:
    """Return the smallest shape that `fit_along(axis, points)` gives over a set of likely axes.

    The candidates are X, Y and Z, which are preferred, and the oriented box's axes, the principal
    axes, the hull's dominant face normals and its approximate diameter.
    """
    centre, offsets = centre_points(points)
    hull = convex_hull(thicken(offsets))
    corners = offsets if len(offsets) < len(hull.vertices) else hull.vertices
    end = corners[np.linalg.norm(corners - hull.centroid, axis=1).argmax()]
    diameter = hull.vertices[np.linalg.norm(hull.vertices - end, axis=1).argmax()] - end
    other_axes = [
        *obb_axes(corners),
        *principal_axes(corners),
        *dominant_directions(hull.normals, hull.areas, 3),
        diameter / np.linalg.norm(diameter),
    ]
    aligned = [fit_along(axis, corners + centre) for axis in np.eye(3)[::-1]]  # Z wins a tie
    rotated = [fit_along(axis, corners + centre) for axis in other_axes]
    volumes = np.array([volume for volume, _ in aligned + rotated])
    volumes[len(aligned) :] *= LOCAL_AXES_PREFERENCE
    return (aligned + rotated)[np.argmax(volumes <= volumes.min() * (1 + EPSILON_32))][1]


def fit_sphere(points: Numbers) -> PlacedShape:
    """Return the smallest sphere that encloses the points."""
    centre, offsets = centre_points(points)
    offset, radius = minimum_enclosing_ball(offsets)
    return Sphere(max(radius, _MIN_RADIUS)).at(centre + offset)


def fit_capsule(points: Numbers) -> PlacedShape:
    """Return a tight capsule that encloses the points. Its axis may have any direction."""
    return _fit_along_best_axis(points, bounding_capsule)


def fit_cylinder(points: Numbers) -> PlacedShape:
    """Return a tight cylinder that encloses the points. Its axis may have any direction."""
    return _fit_along_best_axis(points, bounding_cylinder)
