"""The axis along which two convex shapes are farthest apart, or least deep in each other.

GJK finds it for shapes that are apart. Shapes that overlap are first drawn just apart along the
best axis that is known; the axis between them there is at least as good, and is that of a face, or
square to two edges. From last tick's axis, one or two rounds settle it.

That finds only the best axis nearby. A plank that leans on a ledge is far behind the ledge's top,
and no small turn of that axis shows that the two only touch. So a deep overlap is checked afresh.
"""

from typing import NamedTuple

from ..geometry.gjk import Convex, new_simplex, separate_pair, shrunk, support
from ..geometry.vectors import (
    ZERO,
    Vec3,
    along,
    apply_linear,
    dot,
    largest_part,
    scale,
    sub,
    unit,
    vec,
)
from ..runtime.arrays import Array
from ..runtime.compiler import inline, subroutine
from ..settings import AXIS_ROUNDS, DEEP, SETTLED, SHRUNK_SIZES, SIDE_CHANGE


class Hullish(NamedTuple):
    """A convex shape, with its faces if it has any."""

    convex: Convex
    faces: Array
    loops: Array


class Axis(NamedTuple):
    """The normal points from A to B. The separation is of their surfaces, and may be negative."""

    separation: float
    normal: Vec3
    point: Vec3
    """Where they are nearest, on B's surface."""


@inline
def is_deep(separation: float, slop: float) -> bool:
    """Whether an overlap is more than resting bodies have."""
    return separation < -DEEP * slop


@subroutine
def _core_gap(a: Convex, b: Convex, normal: Vec3) -> float:
    """Along an axis, between the hulls of their points."""
    return dot(sub(support(b, scale(normal, -1.0)), support(a, normal)), normal)


@subroutine
def _best_face(own: Hullish, other: Convex, best: Vec3, gap: float) -> tuple[Vec3, float]:
    """An axis away from a shape and its gap, or else a better one among its faces."""
    for index in range(len(own.faces)):
        normal = apply_linear(own.convex.frame, vec(own.faces[index].normal))
        found = _core_gap(own.convex, other, normal)
        if found > gap:
            best, gap = normal, found
    return best, gap


@subroutine
def _first_guess(
    a: Hullish, b: Hullish, normal: Vec3, gap: float, slop: float
) -> tuple[Vec3, float]:
    """The best of the faces' axes. If those are all deep, two edges may only just cross."""
    normal, gap = _best_face(a, b.convex, normal, gap)
    opposite, gap = _best_face(b, a.convex, scale(normal, -1.0), gap)
    normal, simplex = scale(opposite, -1.0), new_simplex()
    for factor in SHRUNK_SIZES[1:]:
        if is_deep(gap, slop):
            apart = separate_pair(a.convex, shrunk(b.convex, factor), ZERO, normal, simplex, 0)
            found = _core_gap(a.convex, b.convex, apart.normal) if apart.distance else gap
            if found > gap:
                normal, gap = apart.normal, found
    return normal, gap


@subroutine
def _improve(a: Hullish, b: Hullish, start: Vec3, gap: float, margin: float, slop: float) -> Axis:
    """From an axis and its cores' gap; or, if the axis is zero, from nothing."""
    radii, is_new = a.convex.radius + b.convex.radius, largest_part(start) == 0
    normal, point = start, b.convex.frame.shift
    if is_new:
        normal = unit(sub(point, a.convex.frame.shift), (0.0, 0.0, 1.0))
        gap = _core_gap(a.convex, b.convex, normal)
    simplex, size = new_simplex(), 0
    for _ in range(AXIS_ROUNDS):
        if gap - radii > margin:
            break
        drawn = 0.0 if is_new else max(slop - gap, 0.0)
        apart = separate_pair(a.convex, b.convex, scale(normal, drawn), normal, simplex, size)
        if apart.distance == 0:
            normal, gap = _first_guess(a, b, normal, gap, slop)
            is_new, size = False, 0
            continue
        found, size = apart.distance - drawn * dot(normal, apart.normal), apart.size
        point = along(along(apart.point, apart.normal, apart.distance), normal, -drawn)
        has_settled = drawn == 0 or found - gap < slop * SETTLED
        normal, gap = apart.normal, found
        if has_settled:
            break
    return Axis(gap - radii, normal, along(point, normal, -b.convex.radius))


@inline
def find_axis(a: Hullish, b: Hullish, known: Vec3, margin: float, slop: float) -> Axis:
    """The axis, or else any that shows them to be over `margin` apart. `known` may be zero."""
    if largest_part(known) == 0:
        return _improve(a, b, ZERO, 0.0, margin, slop)
    gap = _core_gap(a.convex, b.convex, known)
    if not is_deep(gap - a.convex.radius - b.convex.radius, slop):
        return _improve(a, b, known, gap, margin, slop)
    fresh = _improve(a, b, ZERO, 0.0, margin, slop)
    if not is_deep(fresh.separation, slop):
        return fresh
    kept = _improve(a, b, known, gap, margin, slop)
    return fresh if fresh.separation > SIDE_CHANGE * kept.separation else kept
