"""The axis along which two convex shapes are farthest apart, or least deep in each other.

GJK finds it for shapes that are apart. Shapes that overlap are first drawn just apart along the
best axis that is known; the axis between them there is at least as good, and is that of a face, or
square to two edges. From last tick's axis, one or two rounds settle it.
"""

from typing import NamedTuple

from ..geometry.gjk import Convex, new_simplex, separate_pair, support
from ..geometry.vectors import Vec3, along, apply_linear, dot, largest_part, scale, sub, unit, vec
from ..runtime.arrays import Array
from ..runtime.compiler import inline, subroutine
from ..settings import AXIS_ROUNDS, SETTLED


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


@inline
def _first_guess(a: Hullish, b: Hullish, normal: Vec3, gap: float) -> tuple[Vec3, float]:
    normal, gap = _best_face(a, b.convex, normal, gap)
    opposite, gap = _best_face(b, a.convex, scale(normal, -1.0), gap)
    return scale(opposite, -1.0), gap


@subroutine
def find_axis(a: Hullish, b: Hullish, known: Vec3, margin: float, clearance: float) -> Axis:
    """The axis, or else any that shows them to be over `margin` apart. `known` may be zero."""
    radii, is_new = a.convex.radius + b.convex.radius, largest_part(known) == 0
    between = sub(b.convex.frame.shift, a.convex.frame.shift)
    normal = unit(between, (0.0, 0.0, 1.0)) if is_new else known
    gap, point = _core_gap(a.convex, b.convex, normal), b.convex.frame.shift
    simplex, size = new_simplex(), 0
    for _ in range(AXIS_ROUNDS):
        if gap - radii > margin:
            break
        drawn = 0.0 if is_new else max(clearance - gap, 0.0)
        apart = separate_pair(a.convex, b.convex, scale(normal, drawn), normal, simplex, size)
        if apart.distance == 0:
            normal, gap = _first_guess(a, b, normal, gap)
            is_new, size = False, 0
            continue
        found, size = apart.distance - drawn * dot(normal, apart.normal), apart.size
        point = along(along(apart.point, apart.normal, apart.distance), normal, -drawn)
        has_settled = drawn == 0 or found - gap < clearance * SETTLED
        normal, gap = apart.normal, found
        if has_settled:
            break
    return Axis(gap - radii, normal, along(point, normal, -b.convex.radius))
