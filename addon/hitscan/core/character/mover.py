"""A kinematic character controller: one move of an upright capsule, made of sweeps alone.

The capsule sweeps toward its target. If that is blocked, it tries to step up (a sweep up, one
forward and one down), or else it slides along the wall. Then it snaps to the floor, sliding down
whatever is too steep to stand on. A position is that of the capsule's centre.
"""

import math
from typing import NamedTuple

from ..colliders.records import WorldArrays
from ..geometry.vectors import (
    ZERO,
    Vec3,
    add_scaled,
    dot,
    length,
    normalize_or,
    put,
    scale,
    sub,
    vec,
)
from ..runtime.arrays import Ints, to_int64
from ..runtime.compiler import inline, subroutine
from ..runtime.counters import CounterRecord
from ..runtime.memory import stack_array
from ..runtime.records import Double3, Record, RecordArray
from ..settings import (
    FLOOR_CLEARANCE,
    MAX_SLIDE_ITERATIONS,
    MAX_SLOPE_SLIDES,
    MAX_STEP_UPS,
    MIN_EDGE_NORMAL_Z,
    MIN_MOVE_DISTANCE,
    WALL_CLEARANCE,
)
from ..traces.records import NO_BODY, HitRecord, QueryRecords
from ..traces.sweeps import cast_shape


class LoggedSweep(Record):
    """One sweep in a mover's log, from `start` toward `end`. The capsule got as far as `stop`."""

    start: Double3
    end: Double3
    stop: Double3


_UP, _NO_ROTATION = (0.0, 0.0, 1.0), (1.0, 0.0, 0.0, 0.0)
_new_hit, _new_counters = stack_array(HitRecord, 1), stack_array(CounterRecord, 1)


class MoverSettings(NamedTuple):
    """The player's limits and the level's constants that the mover needs. Lengths are in metres."""

    spacing: float
    """The side of a cell of the navigation grid."""
    half_height: float
    step_height: float
    max_slope_cosine: float
    """The cosine of the steepest walkable slope: the least Z of a floor's unit normal."""
    max_slope_tangent: float
    """The tangent of the steepest walkable slope: its rise for each metre across."""
    kill_z: float
    """The height below which the player has fallen out of the world."""


class MoverContext(NamedTuple):
    """Everything that the mover's kernels read, and the log to which they write their sweeps."""

    world: WorldArrays
    queries: QueryRecords
    """One query, which holds the capsule and its collision filter."""
    settings: MoverSettings
    log: RecordArray[LoggedSweep]
    sweep_count: Ints
    """One element, which counts every sweep, even those for which `log` has no space."""


class MoverState(NamedTuple):
    """Where a sweep or a move has left the capsule's centre, and the contact that stopped it."""

    position: Vec3
    normal: Vec3
    floor_height: float
    """The Z of the contact point."""
    is_walkable: bool
    """Whether the player can stand on the contact."""
    body: int
    """The body that was hit. It is `NO_BODY` if the sweep was clear, or a fall never ended."""


@subroutine
def sweep_capsule(context: MoverContext, start: Vec3, end: Vec3, gap: float) -> MoverState:
    """Sweep the capsule from `start` to `end`, log the sweep, and return where the capsule stops.

    It stops short of a hit by at least `gap` along the motion, and by `WALL_CLEARANCE` along the
    contact normal. The edge of a walkable face is walkable too, though the capsule's normal there
    is steep.
    """
    hits, state = _new_hit(), MoverState(end, ZERO, -math.inf, False, NO_BODY)
    if cast_shape(
        context.world, context.queries[0], start, end, _NO_ROTATION, hits, 0, _new_counters()[0]
    ):
        hit, motion, min_normal_z = hits[0], sub(end, start), context.settings.max_slope_cosine
        normal = vec(hit.normal)
        pull_back = max(
            WALL_CLEARANCE / max(-dot(normal, motion), WALL_CLEARANCE), gap / length(motion)
        )
        is_on_edge = normal[2] >= MIN_EDGE_NORMAL_Z and hit.impact_normal[2] >= min_normal_z
        position = add_scaled(start, motion, max(hit.time - pull_back, 0.0))
        is_walkable = normal[2] >= min_normal_z
        state = MoverState(
            position, normal, hit.impact_point[2], is_walkable or is_on_edge, to_int64(hit.member)
        )
    if context.sweep_count[0] < len(context.log):
        entry = context.log[context.sweep_count[0]]
        put(entry.start, start)
        put(entry.end, end)
        put(entry.stop, state.position)
    context.sweep_count[0] += 1
    return state


@inline
def _horizontal(a: Vec3) -> Vec3:
    """Return the vector `a` with its Z set to 0."""
    return a[0], a[1], 0.0


@inline
def at_height_of(position: Vec3, target: Vec3) -> Vec3:
    """Return the point with the X and Y of `target`, and the Z of `position`."""
    return target[0], target[1], position[2]


@inline
def grid_cell(position: Vec3, spacing: float) -> tuple[int, int]:
    """Return the (x, y) index of the navigation grid's cell that `position` is over."""
    return math.floor(position[0] / spacing), math.floor(position[1] / spacing)


@subroutine
def snap_to_floor(context: MoverContext, position: Vec3) -> MoverState:
    """Drop the capsule from `position`, sliding down steep slopes, and return where it rests.

    The result is not walkable if the capsule is wedged between steep faces, and its body is
    `NO_BODY` if the capsule falls out of the world.
    """
    settings, slide_count = context.settings, 0
    while True:
        bottom = position[0], position[1], min(settings.kill_z, position[2] - 1)
        down = sweep_capsule(context, position, bottom, FLOOR_CLEARANCE)
        if down.is_walkable or down.body == NO_BODY or slide_count == MAX_SLOPE_SLIDES:
            return down
        downhill = normalize_or(sub(scale(down.normal, down.normal[2]), _UP), ZERO)
        lifted = add_scaled(down.position, down.normal, WALL_CLEARANCE)
        slide_target = add_scaled(lifted, downhill, settings.spacing * (1 + slide_count / 8))
        position = sweep_capsule(context, down.position, slide_target, 0.0).position
        slide_count = slide_count + 1
        if position[2] > down.position[2] - MIN_MOVE_DISTANCE:
            return down


@subroutine
def _slide_along_walls(context: MoverContext, blocked: MoverState, target: Vec3) -> Vec3:
    """Continue a sweep that stopped at `blocked` toward `target`, and return the position reached.

    This is collide and slide, in the horizontal plane: the remaining motion r becomes r - (r . n) n
    at a wall with the normal n.
    """
    target, is_direct = at_height_of(blocked.position, target), True
    for _ in range(MAX_SLIDE_ITERATIONS):
        end = target
        remaining = sub(target, blocked.position)
        wall_normal = normalize_or(_horizontal(blocked.normal), ZERO)
        if blocked.body != NO_BODY:
            tangential = add_scaled(remaining, wall_normal, -dot(remaining, wall_normal))
            if length(tangential) < 2 * WALL_CLEARANCE:
                break
            end = add_scaled(
                add_scaled(blocked.position, tangential, 1.0), wall_normal, WALL_CLEARANCE
            )
        elif is_direct:
            break
        is_direct = blocked.body == NO_BODY
        blocked = sweep_capsule(context, blocked.position, end, 0.0)
    return blocked.position


@inline
def _distance_gained(before: Vec3, after: Vec3, target: Vec3) -> float:
    """Return how much closer to `target` the point `after` is than `before`, horizontally."""
    return length(_horizontal(sub(target, before))) - length(_horizontal(sub(target, after)))


@subroutine
def _step_up(
    context: MoverContext, standing: MoverState, blocked: MoverState, target: Vec3
) -> MoverState:
    """Get the capsule over what has `blocked` its sweep toward `target`, and return where it lands.

    `standing` is the state before that sweep. Three lifts are tried in turn: enough for a ramp,
    just enough for the step, and the whole step height. That one is last because it would strike a
    low beam, and may land two stairs up. If none works, the capsule slides along the obstacle.
    """
    settings = context.settings
    is_ramp = blocked.normal[2] >= settings.max_slope_cosine
    feet = blocked.position[2] - settings.half_height - FLOOR_CLEARANCE
    is_step = is_ramp or (
        blocked.normal[2] > 0
        and blocked.floor_height < standing.floor_height + settings.step_height
    )
    lifts = (
        length(_horizontal(sub(target, blocked.position))) * settings.max_slope_tangent * is_ramp,
        (blocked.floor_height - feet) * is_step,
        (standing.floor_height + settings.step_height - feet) * (settings.step_height > 0),
    )
    for attempt in range(3):
        if lifts[attempt] < MIN_MOVE_DISTANCE:
            continue
        raised = add_scaled(blocked.position, _UP, lifts[attempt] + WALL_CLEARANCE)
        top = sweep_capsule(context, blocked.position, raised, 0.0).position
        forward = sweep_capsule(context, top, at_height_of(top, target), 0.0)
        over = _slide_along_walls(context, forward, target)
        if _distance_gained(blocked.position, over, target) >= MIN_MOVE_DISTANCE:
            down = snap_to_floor(context, over)
            is_slope = is_ramp and attempt < 2 and down.normal[2] >= settings.max_slope_cosine
            rise = down.floor_height - standing.floor_height
            is_low = rise <= settings.step_height + MIN_MOVE_DISTANCE
            has_gained = _distance_gained(blocked.position, down.position, target) > 0
            if down.body == NO_BODY or (down.is_walkable and (is_low or is_slope) and has_gained):
                return down
    return snap_to_floor(context, _slide_along_walls(context, blocked, target))


@subroutine
def move_capsule(
    context: MoverContext, standing: MoverState, ahead: MoverState, target: Vec3
) -> MoverState:
    """Move the capsule from `standing` toward `target`, and return where it comes to rest.

    `ahead` is the result of the first horizontal sweep toward the target. The move goes on for as
    long as the capsule climbs and has not reached the target's grid cell.
    """
    settings = context.settings
    for _ in range(MAX_STEP_UPS):
        previous = standing
        if ahead.body == NO_BODY:
            standing = snap_to_floor(context, ahead.position)
        else:
            standing = _step_up(context, standing, ahead, target)
        step_limit = previous.floor_height + settings.step_height + MIN_MOVE_DISTANCE
        if standing.floor_height > step_limit and standing.normal[2] < settings.max_slope_cosine:
            # The capsule leans on an edge above the step height, so keep the old floor height.
            standing = MoverState(
                standing.position,
                standing.normal,
                previous.floor_height,
                standing.is_walkable,
                standing.body,
            )
        position = standing.position
        has_arrived = grid_cell(position, settings.spacing) == grid_cell(target, settings.spacing)
        has_stopped_climbing = position[2] < previous.position[2] + MIN_MOVE_DISTANCE
        if has_arrived or has_stopped_climbing or not standing.is_walkable:
            break
        ahead = sweep_capsule(context, position, at_height_of(position, target), 0.0)
    return standing
