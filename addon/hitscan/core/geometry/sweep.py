"""A moving sphere, capsule or box against one convex shape, in the mover's own space.

All three are a box grown by a radius. The gap between two convex shapes is a convex function of
time, so Newton's method finds where it closes and never steps past that: move on until the plane
between the nearest points is reached, and measure again.
"""

import math
from typing import NamedTuple

from ..runtime.compiler import inline, subroutine
from ..settings import CLEAR_NORMAL, SWEEP_STEPS
from .gjk import Convex, new_simplex, separate, support
from .vectors import (
    ZERO,
    Vec3,
    along,
    apply,
    cross,
    dot,
    larger,
    length,
    magnitudes,
    scale,
    smaller,
    sub,
    triple,
    unit,
)


class Mover(NamedTuple):
    """It starts at the origin, and is at t * motion at time t."""

    half: Vec3
    radius: float
    motion: Vec3


class Touch(NamedTuple):
    """A first contact. At t = 0 it is an overlap, which `depth` along the normal ends."""

    t: float
    normal: Vec3
    point: Vec3
    depth: float


@inline
def no_touch() -> Touch:
    """A miss, which is at infinite time."""
    return Touch(math.inf, ZERO, ZERO, 0.0)


@subroutine
def _try_axis(best: Touch, axis: Vec3, corner: Vec3, convex: Convex, mover: Mover) -> Touch:
    """The shorter of a push and the one along an axis. One corner rules most axes out at once."""
    normal = unit(axis, ZERO)
    reach = dot(magnitudes(normal), mover.half) + mover.radius + convex.radius
    for _ in range(2 if dot(normal, normal) > 0 else 0):
        if dot(corner, normal) + reach < best.depth - convex.tolerance:
            depth = dot(support(convex, normal), normal) + reach
            if depth < best.depth - convex.tolerance:
                best = Touch(0.0, normal, best.point, depth)
        normal = scale(normal, -1.0)
    return best


@inline
def _axis(index: int) -> Vec3:
    return 1.0 * (index == 0), 1.0 * (index == 1), 1.0 * (index == 2)


@inline
def _corner(convex: Convex, place: int) -> Vec3:
    return apply(convex.frame, triple(convex.points, convex.triangles[place]))


@subroutine
def _push_out(convex: Convex, mover: Mover, point: Vec3) -> Touch:
    """The shortest push that parts two cores: along a face's normal, or square to two edges."""
    best = Touch(0.0, ZERO, point, math.inf)
    for start in range(0, len(convex.triangles), 3):
        a, b, c = _corner(convex, start), _corner(convex, start + 1), _corner(convex, start + 2)
        best = _try_axis(best, cross(sub(b, a), sub(c, a)), a, convex, mover)
        for _ in range(3):
            for index in range(3):
                best = _try_axis(best, cross(sub(b, a), _axis(index)), a, convex, mover)
            a, b, c = b, c, a
    for index in range(2, -1, -1):
        best = _try_axis(best, _axis(index), point, convex, mover)
    if convex.ball > 0:
        best = _try_axis(best, convex.frame.shift, point, convex, mover)
    return Touch(0.0, best.normal, point, larger(best.depth, 0.0))


@subroutine
def sweep_convex(convex: Convex, mover: Mover, t_max: float, wants_depth: bool) -> Touch:
    """The first contact up to `t_max`. Touching counts, at the start as well."""
    simplex, size = new_simplex(), 0
    t, gap, normal, point = 0.0, 0.0, ZERO, ZERO
    for _ in range(SWEEP_STEPS):
        apart = separate(convex, mover.half, scale(mover.motion, t), simplex, size)
        gap, point, size = apart.distance - mover.radius - convex.radius, apart.point, apart.size
        if gap > convex.tolerance or apart.distance > CLEAR_NORMAL * convex.tolerance:
            normal = apart.normal  # cores that touch keep the plane that they last came up to
        if gap <= convex.tolerance:
            break
        closing = -dot(normal, mover.motion)
        if gap > closing * (t_max - t) + convex.tolerance:
            return no_touch()
        t = smaller(t + gap / closing, t_max)
    if t == 0 and dot(normal, normal) == 0 and wants_depth:
        return _push_out(convex, mover, point)
    depth = larger(-gap, 0.0) if t == 0 else 0.0
    return Touch(t, normal, along(point, normal, convex.radius), depth)


@subroutine
def central_contact(convex: Convex, mover: Mover, touch: Touch) -> Touch:
    """Where contact is a line or a patch, prefer its point nearest to the mover's centre."""
    centre = scale(mover.motion, touch.t)
    nearest = separate(convex, ZERO, centre, new_simplex(), 0)
    point = along(nearest.point, nearest.normal, convex.radius)
    x, y, z = sub(magnitudes(sub(point, centre)), mover.half)
    beyond = length((larger(x, 0.0), larger(y, 0.0), larger(z, 0.0))) - mover.radius
    if beyond > CLEAR_NORMAL * convex.tolerance:
        return touch
    return Touch(touch.t, touch.normal, point, touch.depth)
