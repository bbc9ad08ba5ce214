"""A moving sphere, capsule or box against one triangle, where that needs no GJK.

All is measured in the moving shape's own space. Each function settles the usual cases. Where faces
or edges are parallel, or shapes only just touch, it returns `UNSETTLED` for `sweep_convex` to do.
"""

import math
from typing import NamedTuple

from ..runtime.compiler import inline, subroutine
from ..settings import CONTACT_TIE_DISTANCE, MAX_SWEEP_ITERATIONS, RELIABLE_NORMAL_FACTOR
from .closest_point import closest_points_on_segments
from .sweep import MovingShape, SweepContact, no_contact
from .vectors import (
    BASIS_VECTORS,
    ZERO,
    Triangle,
    Vec3,
    abs_components,
    add_scaled,
    cross,
    divide,
    dot,
    fast_max,
    fast_min,
    length,
    normalize_or,
    scale,
    sub,
)

UNSETTLED, CORES_OVERLAP = -1.0, -2.0
"""The times of a contact that is not known, and of one whose shapes start overlapping even without
the moving one's radius. `minimum_translation` gives the second its depth."""


@inline
def bare_contact(t: float) -> SweepContact:
    """Return a contact that has only a time."""
    return SweepContact(t, ZERO, ZERO, 0.0)


@inline
def is_over_face(triangle: Triangle, point: Vec3, face_normal: Vec3) -> bool:
    """Return whether a point lies straight above or below a triangle, along its normal."""
    a, b, c = sub(triangle[0], point), sub(triangle[1], point), sub(triangle[2], point)
    u = dot(cross(b, c), face_normal)
    v = dot(cross(c, a), face_normal)
    w = dot(cross(a, b), face_normal)
    margin = CONTACT_TIE_DISTANCE * abs(u + v + w)
    return fast_min(fast_min(u, v), w) >= -margin or fast_max(fast_max(u, v), w) <= margin


@inline
def _blocked_interval(triangle: Triangle, axis: Vec3, half_extents: Vec3) -> tuple[float, float]:
    """Return between which values of axis . centre a box's projection overlaps a triangle's."""
    a, b, c = dot(axis, triangle[0]), dot(axis, triangle[1]), dot(axis, triangle[2])
    reach = dot(abs_components(axis), half_extents)
    return fast_min(fast_min(a, b), c) - reach, fast_max(fast_max(a, b), c) + reach


class _AxisTimes(NamedTuple):
    """When a moving box overlaps a triangle on all the axes so far, give or take a margin."""

    may_enter: float
    may_leave: float
    sure_leave: float
    sure_enter: float
    sure_enter_others: float
    """The latest sure time of entry on the axes other than that of `sure_enter`."""
    last_axis: int
    """The number of the axis of `sure_enter`."""


@inline
def _clip(
    times: _AxisTimes, number: int, axis: Vec3, triangle: Triangle, mover: MovingShape, gap: float
) -> _AxisTimes:
    """Return `times` with one more axis. One of no length gives NaN, which changes nothing."""
    low, high = _blocked_interval(triangle, axis, mover.half_extents)
    speed = dot(axis, mover.displacement)
    near, far = (low, high) if speed >= 0 else (-high, -low)
    inverse, margin = 1 / abs(speed), gap * (abs(axis[0]) + abs(axis[1]) + abs(axis[2]))
    enter = (near + margin) * inverse
    return _AxisTimes(
        fast_max((near - margin) * inverse, times.may_enter),
        fast_min((far + margin) * inverse, times.may_leave),
        fast_min((far - margin) * inverse, times.sure_leave),
        fast_max(enter, times.sure_enter),
        fast_max(fast_min(times.sure_enter, enter), times.sure_enter_others),
        number if enter > times.sure_enter else times.last_axis,
    )


@inline
def _box_contact(triangle: Triangle, mover: MovingShape, number: int) -> SweepContact:
    """Return the contact on the axis of this number, as `sweep_box` counts them."""
    (a, b, c), edge_index, box_axis = triangle, number // 3, BASIS_VECTORS[number % 3]
    start = triangle[edge_index % 3]
    edge = sub(triangle[(edge_index + 1) % 3], start)
    axis = cross(edge, box_axis) if edge_index < 3 else box_axis
    speed = dot(axis, mover.displacement)
    normal = normalize_or(scale(axis, -math.copysign(1.0, speed)), ZERO)
    t = _blocked_interval(triangle, normal, mover.half_extents)[1] / dot(normal, mover.displacement)
    if edge_index == 3:  # the triangle's foremost corner meets a face of the box
        point = a if dot(sub(a, b), normal) > 0 else b
        return SweepContact(t, normal, point if dot(sub(point, c), normal) > 0 else c, 0.0)
    (x, y, z), (nx, ny, nz) = mover.half_extents, normal
    corner = -math.copysign(x, nx), -math.copysign(y, ny), -math.copysign(z, nz)
    across = cross(normal, box_axis)  # the box's edge lies in the plane that this is normal to
    offset = sub(add_scaled(corner, mover.displacement, t), start)
    return SweepContact(
        t, normal, add_scaled(start, edge, dot(offset, across) / dot(edge, across)), 0.0
    )


@subroutine
def sweep_box(
    triangle: Triangle, mover: MovingShape, t_max: float, tolerance: float
) -> SweepContact:
    """Return a box's first contact with a triangle, by the swept separating axis test.

    The shapes overlap while they do on all of 13 axes. Numbers 0 to 8 are the cross products of the
    triangle's edges with the box's axes, 9 to 11 are those axes, and 12 is the triangle's normal.
    The last axis to be entered is the contact's normal. If clearly last, they touch at a point.
    """
    (a, b, c), gap = triangle, CONTACT_TIE_DISTANCE + tolerance
    times = _AxisTimes(0.0, t_max, math.inf, -math.inf, -math.inf, 0)
    times = _clip(times, 12, cross(sub(b, a), sub(c, a)), triangle, mover, gap)
    for index in range(3):
        times = _clip(times, 9 + index, BASIS_VECTORS[index], triangle, mover, gap)
    for number in range(0, 9, 3):
        x, y, z = sub(b, a)
        times = _clip(times, number, (0.0, z, -y), triangle, mover, gap)
        times = _clip(times, number + 1, (-z, 0.0, x), triangle, mover, gap)
        times = _clip(times, number + 2, (y, -x, 0.0), triangle, mover, gap)
        a, b, c = b, c, a
    if times.may_enter > times.may_leave:
        return no_contact()
    if times.sure_enter < 0 < times.sure_leave:
        return bare_contact(CORES_OVERLAP)
    if times.last_axis < 12 and times.may_enter > fast_max(times.sure_enter_others, 0.0):
        contact = _box_contact(triangle, mover, times.last_axis)
        if contact.t < fast_min(times.sure_leave, t_max):
            return contact
    return bare_contact(UNSETTLED)


@inline
def _shallower(
    best: SweepContact, axis: Vec3, triangle: Triangle, mover: MovingShape, tolerance: float
) -> SweepContact:
    """Return the shallowest of `best` and the pushes along an axis, in both directions."""
    low, high = _blocked_interval(triangle, axis, mover.half_extents)
    inverse = 1 / length(axis)
    depth = fast_min(high, -low) * inverse + mover.radius
    if not depth < best.depth - tolerance:
        return best
    is_reversed = (high + low) * inverse > tolerance
    return SweepContact(0.0, scale(axis, -inverse if is_reversed else inverse), ZERO, depth)


@subroutine
def minimum_translation(triangle: Triangle, mover: MovingShape, tolerance: float) -> SweepContact:
    """Return the shortest push that frees a shape whose core overlaps a triangle, with no point."""
    (a, b, c), best = triangle, SweepContact(0.0, ZERO, ZERO, math.inf)
    best = _shallower(best, cross(sub(b, a), sub(c, a)), triangle, mover, tolerance)
    for _ in range(3):
        for axis in BASIS_VECTORS:
            best = _shallower(best, cross(sub(b, a), axis), triangle, mover, tolerance)
        a, b, c = b, c, a
    for index in range(2, -1, -1):
        best = _shallower(best, BASIS_VECTORS[index], triangle, mover, tolerance)
    return best


class _EdgeGap(NamedTuple):
    """How far a capsule's core is from an edge at one time."""

    distance: float
    offset: Vec3
    """The vector from `point`, on the edge, to the core."""
    point: Vec3
    step: float
    """The time of a Newton step. The gap is convex in time, so the step passes no contact."""


@inline
def _edge_gap(start: Vec3, end: Vec3, mover: MovingShape, t: float) -> _EdgeGap:
    half_height, motion = mover.half_extents[2], mover.displacement
    foot, core = add_scaled((0.0, 0.0, -half_height), motion, t), (0.0, 0.0, 2 * half_height)
    on_core, point = closest_points_on_segments(foot, core, start, sub(end, start))
    offset = sub(on_core, point)
    distance, approach = length(offset), fast_max(-dot(offset, motion), 0.0)
    return _EdgeGap(distance, offset, point, (distance - mover.radius) * distance / approach)


@inline
def _sweep_edges(
    triangle: Triangle, mover: MovingShape, t: float, t_max: float, tolerance: float
) -> SweepContact:
    """Return a capsule's first contact with a triangle's edges, from the time `t` on."""
    a, b, c = triangle
    for _ in range(MAX_SWEEP_ITERATIONS):
        ab, bc, ca = _edge_gap(a, b, mover, t), _edge_gap(b, c, mover, t), _edge_gap(c, a, mover, t)
        distance = fast_min(fast_min(ab.distance, bc.distance), ca.distance)
        if distance <= RELIABLE_NORMAL_FACTOR * tolerance:
            break
        if distance - mover.radius <= tolerance:
            nearest = ab if ab.distance == distance else bc if bc.distance == distance else ca
            depth = fast_max(mover.radius - distance, 0.0) if t == 0 else 0.0
            return SweepContact(t, divide(nearest.offset, distance), nearest.point, depth)
        step = fast_min(fast_min(ab.step, bc.step), ca.step)
        if step == math.inf or t == t_max:
            return no_contact()
        t = fast_min(t + step, t_max)
    return bare_contact(UNSETTLED)


@subroutine
def sweep_round(
    triangle: Triangle,
    mover: MovingShape,
    plane: SweepContact,
    t_min: float,
    t_max: float,
    tolerance: float,
) -> SweepContact:
    """Return the first contact with a triangle of a sphere or a capsule that misses its face.

    `plane` is the push that frees the shape from the triangle's plane, with a negative depth if it
    is clear of that. If its lowest point is off the face when it meets the plane, it hits an edge.
    """
    normal, half_height, t = plane.normal, mover.half_extents[2], 0.0
    if abs(plane.depth) <= CONTACT_TIE_DISTANCE + tolerance or not dot(normal, normal):
        return bare_contact(UNSETTLED)
    if plane.depth < 0:
        approach_speed = -dot(normal, mover.displacement)
        if approach_speed * t_max + plane.depth < -CONTACT_TIE_DISTANCE - tolerance:
            return no_contact()
        t = fast_min(-plane.depth / approach_speed, t_max)
    pierces = plane.depth > mover.radius
    along = -length(plane.point) / normal[2] if pierces else -math.copysign(half_height, normal[2])
    lowest = add_scaled((0.0, 0.0, along), mover.displacement, t)
    if not is_over_face(triangle, lowest, normal):
        return _sweep_edges(triangle, mover, fast_min(fast_max(t, t_min), t_max), t_max, tolerance)
    if plane.depth < 0:
        return bare_contact(UNSETTLED)
    if pierces:
        return SweepContact(CORES_OVERLAP, ZERO, lowest, 0.0)
    point = add_scaled(lowest, normal, plane.depth - mover.radius)
    return SweepContact(0.0, normal, point, plane.depth)
