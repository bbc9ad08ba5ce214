"""A line against a convex shape, in the shape's own space.

The direction may have any length, so t means the same in every space. A line that touches a shape
to within rounding hits it.
"""

import math
from typing import NamedTuple

from ..runtime.arrays import AnyRecord, Array
from ..runtime.compiler import inline, subroutine
from ..settings import ROUNDING_64
from .convex import planes_in
from .shape import ROUND
from .vectors import (
    Vec3,
    along,
    dot,
    larger,
    largest_part,
    length,
    map_normal,
    smaller,
    sub,
    vec,
)

NO_FACE = -1


class Span(NamedTuple):
    """The stretch of a line that is inside a shape. It is empty if enter is past leave."""

    enter: float
    leave: float
    enter_face: int
    leave_face: int


@inline
def _ball_span(origin: Vec3, direction: Vec3, radius: float, slack: float) -> tuple[float, float]:
    """Where a line is within `radius` of the origin.

    Working from the line's nearest point avoids the cancellation in b^2 - 4 a c, which loses small
    spheres that are far away.
    """
    speed = dot(direction, direction)
    nearest = -dot(origin, direction) / speed if speed > 0 else 0.0
    gap = length(along(origin, direction, nearest))
    if gap > radius + slack:
        return math.inf, -math.inf
    if speed == 0:
        return -math.inf, math.inf
    half = math.sqrt(larger((radius - gap) * (radius + gap), 0.0) / speed)
    return nearest - half, nearest + half


@inline
def _round_span(shape: AnyRecord, origin: Vec3, direction: Vec3, slack: float) -> Span:
    """A capsule is the union of two balls and the cylinder between them."""
    radius, half = shape.radius, shape.half_segment
    enter, leave = _ball_span(sub(origin, (0.0, 0.0, half)), direction, radius, slack)
    if half > 0:
        first, last = _ball_span(sub(origin, (0.0, 0.0, -half)), direction, radius, slack)
        enter, leave = smaller(enter, first), larger(leave, last)
        flat_origin, flat_direction = (origin[0], origin[1], 0.0), (direction[0], direction[1], 0.0)
        first, last = _ball_span(flat_origin, flat_direction, radius, slack)
        # An infinite t gives NaN or infinity here, and so fails the test.
        if abs(origin[2] + first * direction[2]) <= half:
            enter = smaller(enter, first)
        if abs(origin[2] + last * direction[2]) <= half:
            leave = larger(leave, last)
    return Span(enter, leave, NO_FACE, NO_FACE)


@inline
def _polytope_span(planes: Array, origin: Vec3, direction: Vec3, slack: float) -> Span:
    """Clip the line by each face's plane in turn (Cyrus and Beck)."""
    enter, leave, enter_face, leave_face = -math.inf, math.inf, NO_FACE, NO_FACE
    earliest, latest = -math.inf, math.inf  # the same with every plane moved out by `slack`
    parallel = ROUNDING_64 * largest_part(direction)
    for face in range(len(planes)):
        normal = vec(planes[face].normal)
        depth, rate = planes[face].offset - dot(normal, origin), dot(normal, direction)
        if rate < -parallel:
            earliest = larger(earliest, (depth + slack) / rate)
            if depth / rate > enter:
                enter, enter_face = depth / rate, face
        elif rate > parallel:
            latest = smaller(latest, (depth + slack) / rate)
            if depth / rate < leave:
                leave, leave_face = depth / rate, face
        elif depth < -slack:
            latest = -math.inf
        if earliest > latest:
            return Span(math.inf, -math.inf, NO_FACE, NO_FACE)
    enter = smaller(enter, latest)
    return Span(enter, larger(leave, enter), enter_face, leave_face)


@subroutine
def convex_span(shape: AnyRecord, origin: Vec3, direction: Vec3) -> Span:
    """Where a line is inside a sphere, capsule, box or hull."""
    slack = ROUNDING_64 * (largest_part(origin) + shape.extent)
    if shape.kind == ROUND:
        return _round_span(shape, origin, direction, slack)
    return _polytope_span(planes_in(shape.planes), origin, direction, slack)


@subroutine
def convex_normal(shape: AnyRecord, to_local: Array, point: Vec3, face: int) -> Vec3:
    """The outward normal, of any length, of a face; or of the surface nearest to a point inside.

    `to_local` is needed because uneven scale changes which face is nearest.
    """
    if shape.kind == ROUND:
        height = smaller(larger(point[2], -shape.half_segment), shape.half_segment)
        return sub(point, (0.0, 0.0, height))
    planes = planes_in(shape.planes)
    if face == NO_FACE:
        least = math.inf
        for index in range(len(planes)):
            normal = vec(planes[index].normal)
            depth = planes[index].offset - dot(normal, point)
            depth /= length(map_normal(to_local, normal))
            if depth < least:
                least, face = depth, index
    return vec(planes[face].normal)
