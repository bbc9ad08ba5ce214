"""The time of impact of two convex shapes that both move and rotate, by conservative advancement.

Time t runs from 0 to 1 over a tick. With n the normal between the closest points, d each body's
translation, u its unit axis of rotation, and s the longest arc on which that carries any of its
points, the gap closes no faster than

    closing = s_a |u_a x n| + s_b |u_b x n| - (d_b - d_a) . n.

Advancing t by gap / closing can therefore never pass the impact.
"""

from typing import NamedTuple

from ...geometry.gjk import (
    ConvexProxy,
    gjk_distance,
    new_simplex,
    place_proxy,
    shrink_proxy,
    support,
)
from ...geometry.quaternions import affine_from_pose, from_rotation_vector, rotate
from ...geometry.vectors import (
    ZERO,
    Vec3,
    add_scaled,
    apply_affine,
    apply_linear,
    compose,
    cross,
    dot,
    length,
    normalize_or,
    scale,
    sub,
    vec_at,
)
from ...runtime.compiler import inline, subroutine
from ..settings import MAX_TOI_ITERATIONS, SHRINK_FACTORS, TOI_TOLERANCE

_SEPARATED, _HIT, _FAILED = range(3)
"""The states in which advancement ends. It fails if the shapes touch from the start, or if it runs
out of iterations."""


class BodySweep(NamedTuple):
    """A body's motion through one tick: a translation, and a rotation about its centre of mass."""

    centre: Vec3
    """The centre of mass at the start of the tick."""
    delta_position: Vec3
    delta_rotation: Vec3
    """A rotation vector: the axis, as long as the angle in radians."""


class TimeOfImpact(NamedTuple):
    """How far through a tick a fast body may move before it must stop."""

    fraction: float
    """From 0 to 1, where 1 means that it hits nothing."""
    escape_normal: Vec3
    """The direction out of an obstacle that the body is too deep in for its contacts to turn it
    back. It is zero for an ordinary impact."""


class SweptConvex(NamedTuple):
    """A convex shape at the start and at the end of a tick."""

    start: ConvexProxy
    end: ConvexProxy
    sagitta: float
    """The farthest that any point strays from the straight line between its two positions."""


class _AdvancementResult(NamedTuple):
    """The state in which conservative advancement ended, its time, and the normal from A to B."""

    state: int
    t: float
    normal: Vec3


@subroutine
def _shape_at_time(shape: ConvexProxy, sweep: BodySweep, t: float) -> ConvexProxy:
    """Return a shape where its body's sweep has carried it at the fraction `t` of the tick."""
    rotation = from_rotation_vector(scale(sweep.delta_rotation, t))
    origin = sub(add_scaled(sweep.centre, sweep.delta_position, t), rotate(rotation, sweep.centre))
    to_world = compose(affine_from_pose(rotation, origin), shape.transform)
    return place_proxy(shape, to_world, shape.radius)


@subroutine
def _longest_arc(shape: ConvexProxy, sweep: BodySweep) -> float:
    """Return the longest distance that a sweep's rotation alone carries a shape's outline."""
    longest, rotation = 0.0, sweep.delta_rotation
    for index in range(len(shape.points) // 3 if dot(rotation, rotation) > 0 else 0):
        arm = sub(apply_affine(shape.transform, vec_at(shape.points, index)), sweep.centre)
        longest = max(longest, length(cross(rotation, arm)))
    if shape.disc_radius:  # a disc's rim moves only as its axis tilts
        axis = apply_linear(shape.transform, (0.0, 0.0, shape.disc_radius))
        longest += length(cross(rotation, axis))
    return longest


@inline
def make_swept_convex(shape: ConvexProxy, sweep: BodySweep) -> SweptConvex:
    """Return a shape at both ends of a sweep.

    An arc of length s through an angle a strays from its chord by at most s a / 8.
    """
    sagitta = _longest_arc(shape, sweep) * length(sweep.delta_rotation) / 8
    return SweptConvex(shape, _shape_at_time(shape, sweep, 1.0), sagitta)


@subroutine
def swept_extent(swept: SweptConvex, direction: Vec3) -> float:
    """Return an upper bound on dot(x, direction), a unit vector, for all x that a shape sweeps."""
    ends = (
        dot(support(swept.start, direction), direction),
        dot(support(swept.end, direction), direction),
    )
    return max(ends) + swept.start.radius + swept.sagitta


@subroutine
def _advance(
    a: ConvexProxy,
    sweep_a: BodySweep,
    b: ConvexProxy,
    sweep_b: BodySweep,
    tolerance: float,
    max_t: float,
) -> _AdvancementResult:
    """Advance two shapes until their gap is within `tolerance`, or cannot close before `max_t`."""
    arc_a, arc_b = _longest_arc(a, sweep_a), _longest_arc(b, sweep_b)
    relative = sub(sweep_b.delta_position, sweep_a.delta_position)
    axis_a = normalize_or(sweep_a.delta_rotation, ZERO)
    axis_b = normalize_or(sweep_b.delta_rotation, ZERO)
    simplex, t, normal = new_simplex(), 0.0, normalize_or(scale(relative, -1.0), (0.0, 0.0, 1.0))
    moved_a, moved_b = a, b
    for _ in range(MAX_TOI_ITERATIONS):
        closest = gjk_distance(moved_a, moved_b, ZERO, normal, simplex, 0)
        gap = closest.distance - a.radius - b.radius
        if gap <= tolerance:
            if t > 0:
                return _AdvancementResult(_HIT, t, normal)
            return _AdvancementResult(_FAILED, t, closest.normal)
        normal = closest.normal
        closing = arc_a * length(cross(axis_a, normal)) + arc_b * length(cross(axis_b, normal))
        closing -= dot(relative, normal)
        if gap - tolerance / 2 >= closing * (max_t - t):
            return _AdvancementResult(_SEPARATED, max_t, normal)
        t += (gap - tolerance / 2) / closing
        moved_a, moved_b = _shape_at_time(a, sweep_a, t), _shape_at_time(b, sweep_b, t)
    return _AdvancementResult(_FAILED, t, normal)


@subroutine
def find_time_of_impact(
    a: ConvexProxy,
    sweep_a: BodySweep,
    b: ConvexProxy,
    inset_b: ConvexProxy,
    sweep_b: BodySweep,
    inner_radius: float,
    earliest: TimeOfImpact,
) -> TimeOfImpact:
    """Return when B must stop short of A, if that is before `earliest`; or else `earliest`.

    An impact counts only if `inset_b`, which is B less a thin skin, would hit A too. If that
    overlaps A already, ever smaller copies are tried, down to its centre. `inner_radius` is B's.
    """
    tolerance, factor = TOI_TOLERANCE * inner_radius, 1.0
    result = _AdvancementResult(_FAILED, 0.0, ZERO)
    for factor in SHRINK_FACTORS:
        result = _advance(
            a, sweep_a, shrink_proxy(inset_b, factor), sweep_b, tolerance, earliest.fraction
        )
        if result.state != _FAILED:
            break
    if result.state == _HIT and factor == 1:
        exact = _advance(a, sweep_a, b, sweep_b, tolerance, result.t)
        result = exact if exact.state == _HIT else result
    # A body that is run into from behind is not the one to stop.
    arc = _longest_arc(b, sweep_b) if factor else 0.0
    if result.state == _SEPARATED or dot(sweep_b.delta_position, result.normal) >= arc:
        return earliest
    return TimeOfImpact(result.t, result.normal if factor < 1 else ZERO)
