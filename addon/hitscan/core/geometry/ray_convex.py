"""A line against a convex shape, in the shape's local space.

The direction may have any length, so t means the same in every space. A line that touches a shape
to within rounding hits it.
"""

import math
from typing import NamedTuple

from ..runtime.arrays import Array
from ..runtime.compiler import inline, subroutine
from ..runtime.records import RecordArray
from ..settings import EPSILON_64
from .convex import FacePlane, planes_in
from .shape import ROUND, ShapeRecord
from .vectors import (
    Vec3,
    add_scaled,
    dot,
    fast_max,
    fast_min,
    length,
    max_abs,
    sub,
    transform_normal,
    vec,
)

NO_FACE = -1
"""The face index of a point that is on no flat face, as on a sphere or a capsule."""


class RayInterval(NamedTuple):
    """The range of t over which a line is inside a shape, with the faces at its two ends.

    The line misses if t_enter > t_exit.
    """

    t_enter: float
    t_exit: float
    enter_face: int
    exit_face: int


@inline
def _intersect_sphere(
    origin: Vec3, direction: Vec3, radius: float, tolerance: float
) -> tuple[float, float]:
    """Return (t_enter, t_exit) of a line in a sphere about (0, 0, 0), or (inf, -inf) on a miss.

    If the line passes the centre at the distance g when t = t_closest, then

        t = t_closest -+ sqrt((radius - g) (radius + g) / direction . direction).

    This avoids the cancellation in b^2 - 4 a c, which loses small spheres that are far away.
    """
    speed_squared = dot(direction, direction)
    t_closest = -dot(origin, direction) / speed_squared if speed_squared > 0 else 0.0
    gap = length(add_scaled(origin, direction, t_closest))
    if gap > radius + tolerance:
        return math.inf, -math.inf
    if speed_squared == 0:
        return -math.inf, math.inf
    half_chord = math.sqrt(fast_max((radius - gap) * (radius + gap), 0.0) / speed_squared)
    return t_closest - half_chord, t_closest + half_chord


@inline
def _intersect_capsule(
    shape: ShapeRecord, origin: Vec3, direction: Vec3, tolerance: float
) -> RayInterval:
    """Return the range of t over which a line is inside a sphere or a capsule.

    A capsule is the union of two spheres and the cylinder between them.
    """
    radius, half = shape.radius, shape.half_segment
    t_enter, t_exit = _intersect_sphere(sub(origin, (0.0, 0.0, half)), direction, radius, tolerance)
    if half > 0:
        first, last = _intersect_sphere(
            sub(origin, (0.0, 0.0, -half)), direction, radius, tolerance
        )
        t_enter, t_exit = fast_min(t_enter, first), fast_max(t_exit, last)
        flat_origin, flat_direction = (origin[0], origin[1], 0.0), (direction[0], direction[1], 0.0)
        first, last = _intersect_sphere(flat_origin, flat_direction, radius, tolerance)
        # Keep a crossing of the infinite cylinder only if it lies between the two caps. An infinite
        # t gives NaN or infinity here, and so fails the test.
        if abs(origin[2] + first * direction[2]) <= half:
            t_enter = fast_min(t_enter, first)
        if abs(origin[2] + last * direction[2]) <= half:
            t_exit = fast_max(t_exit, last)
    return RayInterval(t_enter, t_exit, NO_FACE, NO_FACE)


@inline
def _intersect_polytope(
    planes: RecordArray[FacePlane], origin: Vec3, direction: Vec3, tolerance: float
) -> RayInterval:
    """Return the range of t over which a line is behind all of a polytope's planes.

    Cyrus-Beck clipping: the line crosses a plane at t = (offset - n . origin) / (n . direction). It
    enters at the latest crossing with n . direction < 0, and leaves at the earliest other one.
    """
    t_enter, t_exit, enter_face, exit_face = -math.inf, math.inf, NO_FACE, NO_FACE
    # The same interval with every plane moved out by `tolerance`. It decides between hit and miss.
    wide_enter, wide_exit = -math.inf, math.inf
    parallel = EPSILON_64 * max_abs(direction)
    for face in range(len(planes)):
        normal = vec(planes[face].normal)
        depth, slope = planes[face].offset - dot(normal, origin), dot(normal, direction)
        if slope < -parallel:
            wide_enter = fast_max(wide_enter, (depth + tolerance) / slope)
            if depth / slope > t_enter:
                t_enter, enter_face = depth / slope, face
        elif slope > parallel:
            wide_exit = fast_min(wide_exit, (depth + tolerance) / slope)
            if depth / slope < t_exit:
                t_exit, exit_face = depth / slope, face
        elif depth < -tolerance:
            wide_exit = -math.inf
        if wide_enter > wide_exit:
            return RayInterval(math.inf, -math.inf, NO_FACE, NO_FACE)
    t_enter = fast_min(t_enter, wide_exit)
    return RayInterval(t_enter, fast_max(t_exit, t_enter), enter_face, exit_face)


@subroutine
def intersect_convex(shape: ShapeRecord, origin: Vec3, direction: Vec3) -> RayInterval:
    """Return the range of t over which a line is inside a sphere, capsule, box, cylinder
    or hull.
    """
    tolerance = EPSILON_64 * (max_abs(origin) + shape.extent)
    if shape.kind == ROUND:
        return _intersect_capsule(shape, origin, direction, tolerance)
    return _intersect_polytope(planes_in(shape.planes), origin, direction, tolerance)


@subroutine
def convex_normal(shape: ShapeRecord, to_local: Array, point: Vec3, face: int) -> Vec3:
    """Return a convex shape's outward normal at a point, in local space and not normalized.

    On a polytope this is the normal of `face`, or for `NO_FACE` that of the face nearest to the
    point inside. `to_local` is needed because non-uniform scale changes which face is nearest.
    """
    if shape.kind == ROUND:
        height = fast_min(fast_max(point[2], -shape.half_segment), shape.half_segment)
        return sub(point, (0.0, 0.0, height))
    planes = planes_in(shape.planes)
    if face == NO_FACE:
        min_depth = math.inf
        for index in range(len(planes)):
            normal = vec(planes[index].normal)
            depth = planes[index].offset - dot(normal, point)
            depth /= length(transform_normal(to_local, normal))
            if depth < min_depth:
                min_depth, face = depth, index
    return vec(planes[face].normal)
