"""A moving sphere against an axis-aligned box, exact at its edges and corners."""

import math

from ...errors import InputError
from ..runtime.compiler import inline, kernel
from ..settings import CONTACT_GAP, SWEEP_STEPS
from .inputs import Numbers, as_size, as_vector
from .vectors import Vec3, along, dot, highest, length, lowest, sub


@inline
def sphere_meets_box(start: Vec3, move: Vec3, radius: float, lower: Vec3, upper: Vec3) -> float:
    """The share of the move at which they first touch, or infinity.

    The gap is a convex function of time, so Newton's method never steps past its first zero.
    """
    t = 0.0
    for _ in range(SWEEP_STEPS):
        centre = along(start, move, t)
        way = sub(centre, lowest(highest(centre, lower), upper))
        gap = length(way) - radius
        if gap <= CONTACT_GAP:
            break
        closing = -dot(way, move) / length(way)
        if gap > closing * (1 - t) + CONTACT_GAP:
            return math.inf
        t = min(t + gap / closing, 1.0)
    return t


@kernel("swept spheres")
def _sweep_sphere(start: Vec3, move: Vec3, radius: float, lower: Vec3, upper: Vec3) -> float:
    return sphere_meets_box(start, move, radius, lower, upper)


def swept_sphere_vs_aabb(
    start: Numbers, end: Numbers, radius: float, lower: Numbers, upper: Numbers
) -> float | None:
    """The share of its move at which a sphere first touches a box: 0 if it starts so, or None."""
    named = {"start": start, "end": end, "lower": lower, "upper": upper}
    a, b, low, high = (as_vector(value, name) for name, value in named.items())
    if (low > high).any():
        raise InputError(f"lower {low.tolist()} must not be above upper {high.tolist()}")
    origin, move, least, most = (tuple(each.tolist()) for each in (a, b - a, low, high))
    t = _sweep_sphere(origin, move, as_size(radius, "radius"), least, most)
    return t if t < math.inf else None
