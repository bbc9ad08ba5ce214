"""The time of impact of two convex shapes that both move and turn, by conservative advancement.

No point closes the gap faster than the two bodies' approach along its normal, plus the most that
turning can add. Moving on by the gap over that speed can therefore never pass the impact.
"""

from typing import NamedTuple

from ..geometry.gjk import Convex, new_simplex, separate_pair, shrunk, support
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
from ..runtime.compiler import inline, subroutine
from ..settings import IMPACT_GAP, IMPACT_STEPS, SHRUNK_SIZES

_MISS, _HIT, _STUCK = range(3)
"""Stuck: the two touch from the start, or come so slowly that the search gives up."""


class Path(NamedTuple):
    """A body's centre at the start of a tick, and how it moves and turns about that."""

    centre: Vec3
    shift: Vec3
    turn: Vec3


class Impact(NamedTuple):
    """The share of the tick that a body can move by."""

    t: float
    barrier: Vec3
    """If it has sunk in too deep for its contacts to turn it back: the way out. Else zero."""


class _Outcome(NamedTuple):
    kind: int
    t: float
    normal: Vec3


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


class Arc(NamedTuple):
    """A shape at both ends of a tick, and how far its points stray from the lines between."""

    start: Convex
    end: Convex
    sag: float


@inline
def arc_of(shape: Convex, path: Path) -> Arc:
    """A point that swings by s through an angle a strays by at most s a / 8."""
    return Arc(shape, _at(shape, path, 1.0), _swing(shape, path) * length(path.turn) / 8)


@subroutine
def reach_of(arc: Arc, direction: Vec3) -> float:
    """The farthest that a shape gets along a unit direction in the tick."""
    ends = (
        dot(support(arc.start, direction), direction),
        dot(support(arc.end, direction), direction),
    )
    return max(ends) + arc.start.radius + arc.sag


@subroutine
def _advance(
    a: Convex, path_a: Path, b: Convex, path_b: Path, near: float, limit: float
) -> _Outcome:
    swing_a, swing_b, move = _swing(a, path_a), _swing(b, path_b), sub(path_b.shift, path_a.shift)
    axis_a, axis_b = unit(path_a.turn, ZERO), unit(path_b.turn, ZERO)
    simplex, t, normal = new_simplex(), 0.0, unit(scale(move, -1.0), (0.0, 0.0, 1.0))
    now_a, now_b = a, b
    for _ in range(IMPACT_STEPS):
        apart = separate_pair(now_a, now_b, ZERO, normal, simplex, 0)
        gap = apart.distance - a.radius - b.radius
        if gap <= near:
            return _Outcome(_HIT, t, normal) if t > 0 else _Outcome(_STUCK, t, apart.normal)
        normal = apart.normal
        closing = swing_a * length(cross(axis_a, normal)) + swing_b * length(cross(axis_b, normal))
        closing -= dot(move, normal)
        if gap - near / 2 >= closing * (limit - t):
            return _Outcome(_MISS, limit, normal)
        t += (gap - near / 2) / closing
        now_a, now_b = _at(a, path_a, t), _at(b, path_b, t)
    return _Outcome(_STUCK, t, normal)


@subroutine
def first_impact(
    a: Convex,
    path_a: Path,
    b: Convex,
    inset: Convex,
    path_b: Path,
    inner_radius: float,
    best: Impact,
) -> Impact:
    """Where B must stop short of A, if that is before the best so far.

    If B has sunk in already, ever smaller copies of it are tried, down to its centre.
    """
    near, found, factor = IMPACT_GAP * inner_radius, _Outcome(_STUCK, 0.0, ZERO), 1.0
    for factor in SHRUNK_SIZES:
        found = _advance(a, path_a, shrunk(inset, factor), path_b, near, best.t)
        if found.kind != _STUCK:
            break
    if found.kind == _HIT and factor == 1:
        exact = _advance(a, path_a, b, path_b, near, found.t)
        found = exact if exact.kind == _HIT else found
    # A body that is run into from behind is not the one to stop.
    swing = _swing(b, path_b) if factor else 0.0
    if found.kind == _MISS or dot(path_b.shift, found.normal) >= swing:
        return best
    return Impact(found.t, found.normal if factor < 1 else ZERO)
