"""The points that clipping gives, and their reduction to the four that a manifold holds."""

import math
from typing import TypeAlias

from ...geometry.vectors import (
    Vec3,
    any_perpendicular,
    cross,
    dot,
    scale,
    sub,
    vec,
)
from ...runtime.compiler import inline, subroutine
from ...runtime.memory import stack_array
from ...runtime.records import Double3, Record, RecordArray
from ...settings import MAX_SIMULATED_FACE_VERTICES
from ..records import MAX_MANIFOLD_POINTS
from ..settings import (
    LEVEL_MARGIN,
    LEVEL_SLOPS,
)


class ClipPoint(Record):
    """A vertex of a polygon being clipped, which ends up as a contact point on B's surface."""

    position: Double3  # in world space
    separation: float


ClipPoints: TypeAlias = RecordArray[ClipPoint]

CLIP_CAPACITY = 4 * MAX_SIMULATED_FACE_VERTICES
new_clip_points = stack_array(ClipPoint, CLIP_CAPACITY)
_new_chosen_points = stack_array(ClipPoint, MAX_MANIFOLD_POINTS)


@inline
def _signed_area(a: Vec3, b: Vec3, c: Vec3, normal: Vec3) -> float:
    """Return twice a triangle's area seen along `normal`, which is positive if anticlockwise."""
    return dot(cross(sub(b, a), sub(c, a)), normal)


@inline
def _spread_gain(point: Vec3, chosen: ClipPoints, count: int, normal: Vec3) -> float:
    """Return how much a point would widen the `count` chosen points, in m².

    With one chosen, that is the squared distance to it. With more, it is twice the area added.
    """
    a = vec(chosen[0].position)
    if count == 1:
        return dot(sub(point, a), sub(point, a))
    b = vec(chosen[1].position)
    if count == 2:
        return abs(_signed_area(a, b, point, normal))
    c = vec(chosen[2].position)
    up = scale(normal, math.copysign(1.0, _signed_area(a, b, c, normal)))
    return max(
        _signed_area(b, a, point, up), _signed_area(c, b, point, up), _signed_area(a, c, point, up)
    )


@subroutine
def reduce_points(points: ClipPoints, count: int, normal: Vec3, margin: float, slop: float) -> int:
    """Reduce the first `count` contact points to at most four, in place, and return how many.

    The deepest is kept. The others are chosen greedily for the widest base, preferring those that
    touch.
    """
    if count <= 1:
        return count
    tangent, best, best_score, deepest = any_perpendicular(normal), 0, -math.inf, math.inf
    origin, width = vec(points[0].position), slop
    for index in range(count):
        width = max(width, abs(dot(sub(vec(points[index].position), origin), tangent)))
        deepest = min(deepest, points[index].separation)
    for index in range(count):  # among points that are about as deep, prefer one on the rim
        bonus = dot(sub(vec(points[index].position), origin), tangent) / width * slop / 4
        if bonus - points[index].separation > best_score:
            best, best_score = index, bonus - points[index].separation
    chosen, kept = _new_chosen_points(), 1
    chosen[0] = points[best]
    while kept < min(count, MAX_MANIFOLD_POINTS):
        is_last = kept == MAX_MANIFOLD_POINTS - 1
        best_score, level = 0.0, LEVEL_SLOPS * slop + LEVEL_MARGIN * margin * is_last
        for index in range(count):
            gain = _spread_gain(vec(points[index].position), chosen, kept, normal)
            lift = max(points[index].separation, 0.0) - max(deepest, 0.0)
            score = gain / (level + lift) ** 2
            if gain > slop * slop and score > best_score:
                best, best_score = index, score
        if best_score == 0:
            break
        chosen[kept], kept = points[best], kept + 1
    for index in range(kept):
        points[index] = chosen[index]
    return kept
