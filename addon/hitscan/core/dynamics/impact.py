"""The time of impact of two convex shapes that both move and turn, by conservative advancement.

No point closes the gap faster than the two bodies' approach along its normal, plus the most that
turning can add. Moving on by the gap over that speed can therefore never pass the impact.
"""

from typing import NamedTuple

import numpy as np

from ..geometry.gjk import Convex, new_simplex, separate_pair
from ..geometry.quaternions import from_turn, pose_map, rotate
from ..geometry.vectors import (
    ZERO,
    Vec3,
    along,
    apply,
    compose,
    cross,
    dot,
    length,
    scale,
    sub,
    triple,
    unit,
)
from ..runtime.compiler import subroutine
from ..runtime.memory import stack_array
from ..settings import IMPACT_GAP, IMPACT_STEPS

_new_point = stack_array(np.float64, 3)
_MISS, _HIT, _STUCK = range(3)
"""Stuck: the two touch from the start, or come so slowly that the search gives up."""


class Path(NamedTuple):
    """A body's centre at the start of a tick, and how it moves and turns about that."""

    centre: Vec3
    shift: Vec3
    turn: Vec3


class _Outcome(NamedTuple):
    kind: int
    t: float
    normal: Vec3
    gap: float


@subroutine
def _at(shape: Convex, path: Path, t: float) -> Convex:
    rotation = from_turn(scale(path.turn, t))
    origin = sub(along(path.centre, path.shift, t), rotate(rotation, path.centre))
    frame = compose(pose_map(rotation, origin), shape.frame)
    return Convex(shape.points, shape.triangles, 0.0, frame, shape.radius, shape.tolerance)


@subroutine
def _swing(shape: Convex, path: Path) -> float:
    """The most that turning moves any of a shape's points in the tick."""
    most = 0.0
    for index in range(len(shape.points) // 3 if dot(path.turn, path.turn) > 0 else 0):
        arm = sub(apply(shape.frame, triple(shape.points, index)), path.centre)
        most = max(most, length(cross(path.turn, arm)))
    return most


@subroutine
def _advance(
    a: Convex, path_a: Path, b: Convex, path_b: Path, near: float, limit: float
) -> _Outcome:
    swing_a, swing_b, move = _swing(a, path_a), _swing(b, path_b), sub(path_b.shift, path_a.shift)
    axis_a, axis_b = unit(path_a.turn, ZERO), unit(path_b.turn, ZERO)
    simplex, t, normal, gap = new_simplex(), 0.0, unit(scale(move, -1.0), (0.0, 0.0, 1.0)), 0.0
    now_a, now_b = a, b
    for _ in range(IMPACT_STEPS):
        apart = separate_pair(now_a, now_b, ZERO, normal, simplex, 0)
        gap = apart.distance - a.radius - b.radius
        if gap <= near:
            return _Outcome(_HIT if t > 0 else _STUCK, t, normal, gap)
        normal = apart.normal
        closing = swing_a * length(cross(axis_a, normal)) + swing_b * length(cross(axis_b, normal))
        closing -= dot(move, normal)
        if gap - near / 2 >= closing * (limit - t):
            return _Outcome(_MISS, limit, normal, gap)
        t += (gap - near / 2) / closing
        now_a, now_b = _at(a, path_a, t), _at(b, path_b, t)
    return _Outcome(_STUCK, t, normal, gap)


@subroutine
def first_impact(
    a: Convex,
    path_a: Path,
    b: Convex,
    inset: Convex,
    path_b: Path,
    inner_radius: float,
    limit: float,
) -> float:
    """The share of the tick at which B must stop short of A, or else `limit`."""
    near = IMPACT_GAP * inner_radius
    found = _advance(a, path_a, inset, path_b, near, limit)
    if found.kind == _HIT:
        exact = _advance(a, path_a, b, path_b, near, found.t)
        found = exact if exact.kind == _HIT else found
    elif found.kind == _STUCK:  # whatever else, its centre stays on this side
        point = _new_point()
        point[0], point[1], point[2] = ZERO
        centre = Convex(point, b.triangles, 0.0, b.frame, 0.0, b.tolerance)
        gap = _advance(a, path_a, centre, path_b, near, 0.0).gap
        found = _advance(a, path_a, centre, path_b, max(min(inner_radius, gap) / 2, near), limit)
        if found.t == 0:
            return limit
    # A body that is run into from behind is not the one to stop.
    is_approaching = dot(path_b.shift, found.normal) < _swing(b, path_b)
    return found.t if found.kind != _MISS and is_approaching else limit
