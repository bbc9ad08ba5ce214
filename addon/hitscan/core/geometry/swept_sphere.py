"""A moving sphere against an axis-aligned box, exact at its edges and corners."""

import math

from ...errors import InputError
from ..runtime.compiler import inline, kernel
from ..settings import CONTACT_TOLERANCE, MAX_SWEEP_ITERATIONS
from .inputs import Numbers, as_non_negative, as_vector
from .vectors import Vec3, add_scaled, dot, length, max_components, min_components, sub


@inline
def sweep_sphere_aabb(
    start: Vec3, displacement: Vec3, radius: float, lower: Vec3, upper: Vec3
) -> float:
    """Return the fraction of `displacement` at which a moving sphere first touches an axis-aligned
    box, or infinity on a miss.

    Conservative advancement: each step adds gap / approach speed to t. The gap is a convex function
    of time, so no step passes its first zero.
    """
    t = 0.0
    for _ in range(MAX_SWEEP_ITERATIONS):
        centre = add_scaled(start, displacement, t)
        offset = sub(centre, min_components(max_components(centre, lower), upper))
        gap = length(offset) - radius
        if gap <= CONTACT_TOLERANCE:
            break
        approach_speed = -dot(offset, displacement) / length(offset)
        if gap > approach_speed * (1 - t) + CONTACT_TOLERANCE:
            return math.inf
        t = min(t + gap / approach_speed, 1.0)
    return t


@kernel("swept spheres")
def _sweep_sphere(
    start: Vec3, displacement: Vec3, radius: float, lower: Vec3, upper: Vec3
) -> float:
    """Return the result of `sweep_sphere_aabb`, as a kernel that Python can call."""
    return sweep_sphere_aabb(start, displacement, radius, lower, upper)


def swept_sphere_vs_aabb(
    start: Numbers, end: Numbers, radius: float, lower: Numbers, upper: Numbers
) -> float | None:
    """Return the fraction of the way from `start` to `end` at which a sphere first touches the
    axis-aligned box from `lower` to `upper`.

    The result is 0 if the sphere starts in contact, and None if it misses.
    """
    named = {"start": start, "end": end, "lower": lower, "upper": upper}
    a, b, low, high = (as_vector(value, name) for name, value in named.items())
    if (low > high).any():
        raise InputError(f"lower {low.tolist()} must not be above upper {high.tolist()}")
    origin, displacement, box_lower, box_upper = (
        tuple(each.tolist()) for each in (a, b - a, low, high)
    )
    t = _sweep_sphere(origin, displacement, as_non_negative(radius, "radius"), box_lower, box_upper)
    return t if t < math.inf else None
