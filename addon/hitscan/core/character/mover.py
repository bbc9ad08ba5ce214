"""One move of a player's capsule, as a character controller makes it: by sweeps alone.

It goes ahead. If that is blocked, it goes up, ahead and down again, or else slides along the wall.
Then it drops to a floor, slipping down whatever is too steep to stand on.
"""

import math
from typing import NamedTuple

from ..colliders.records import WorldArrays
from ..geometry.vectors import ZERO, Vec3, along, dot, length, put, scale, sub, unit, vec
from ..runtime.arrays import Ints, wide
from ..runtime.compiler import inline, subroutine
from ..runtime.counters import CounterRecord
from ..runtime.memory import stack_array
from ..runtime.records import Double3, Record, RecordArray
from ..settings import FLOOR_GAP, LEAST_FOOTING, LEAST_STRIDE, SLIDES, SLIPS, STRIDES, WALL_GAP
from ..traces.records import NO_BODY, HitRecord, Queries
from ..traces.sweeps import cast_shape


class LoggedSweep(Record):
    """TODO: describe this record."""

    start: Double3
    end: Double3
    stop: Double3


_UP, _UNTURNED = (0.0, 0.0, 1.0), (1.0, 0.0, 0.0, 0.0)
_new_hit, _new_tally = stack_array(HitRecord, 1), stack_array(CounterRecord, 1)


class Gait(NamedTuple):
    """A player and a level, as moves need them."""

    spacing: float
    half_height: float
    step_height: float
    upright: float
    """The cosine of the steepest slope."""
    rise: float
    """Its tangent."""
    bottom: float
    """The height at which a player has left the world."""


class Walker(NamedTuple):
    """All that a move reads, and a log of its sweeps. They are counted even past its end."""

    world: WorldArrays
    queries: Queries
    gait: Gait
    log: RecordArray[LoggedSweep]
    tally: Ints


class Stop(NamedTuple):
    """Where a sweep has left the capsule's centre, and what it met."""

    place: Vec3
    normal: Vec3
    floor: float
    """The height of the contact."""
    is_firm: bool
    """Whether the contact can be stood on."""
    body: int
    """`NO_BODY` if the way was clear, or after a drop if it has no end."""


@subroutine
def sweep(walker: Walker, start: Vec3, end: Vec3, gap: float) -> Stop:
    """Stop short of what is in the way, by `gap` along the way and by `WALL_GAP` across."""
    hits, stop = _new_hit(), Stop(end, ZERO, -math.inf, False, NO_BODY)
    if cast_shape(walker.world, walker.queries[0], start, end, _UNTURNED, hits, 0, _new_tally()[0]):
        hit, way, upright = hits[0], sub(end, start), walker.gait.upright
        normal = vec(hit.normal)
        back = max(WALL_GAP / max(-dot(normal, way), WALL_GAP), gap / length(way))
        is_on_edge = normal[2] >= LEAST_FOOTING and hit.impact_normal[2] >= upright
        place, is_firm = along(start, way, max(hit.time - back, 0.0)), normal[2] >= upright
        stop = Stop(place, normal, hit.impact_point[2], is_firm or is_on_edge, wide(hit.member))
    if walker.tally[0] < len(walker.log):
        entry = walker.log[walker.tally[0]]
        put(entry.start, start)
        put(entry.end, end)
        put(entry.stop, stop.place)
    walker.tally[0] += 1
    return stop


@inline
def _level(a: Vec3) -> Vec3:
    return a[0], a[1], 0.0


@inline
def level_with(place: Vec3, target: Vec3) -> Vec3:
    """The target at the height of a place."""
    return target[0], target[1], place[2]


@inline
def cell_of(place: Vec3, spacing: float) -> tuple[int, int]:
    """The square of the lattice that a place is over."""
    return math.floor(place[0] / spacing), math.floor(place[1] / spacing)


@subroutine
def drop(walker: Walker, place: Vec3) -> Stop:
    """Come to rest below a place. Between steep faces that is wedged, and not firm."""
    gait, slips = walker.gait, 0
    while True:
        down = sweep(walker, place, (place[0], place[1], min(gait.bottom, place[2] - 1)), FLOOR_GAP)
        if down.is_firm or down.body == NO_BODY or slips == SLIPS:
            return down
        downhill = unit(sub(scale(down.normal, down.normal[2]), _UP), ZERO)
        clear = along(down.place, down.normal, WALL_GAP)
        aim = along(clear, downhill, gait.spacing * (1 + slips / 8))
        place, slips = sweep(walker, down.place, aim, 0.0).place, slips + 1
        if place[2] > down.place[2] - LEAST_STRIDE:
            return down


@subroutine
def _slide(walker: Walker, met: Stop, target: Vec3) -> Vec3:
    """From where a sweep toward the target has stopped, as near to it as walls allow."""
    target, is_aimed = level_with(met.place, target), True
    for _ in range(SLIDES):
        aim, rest, wall = target, sub(target, met.place), unit(_level(met.normal), ZERO)
        if met.body != NO_BODY:
            aside = along(rest, wall, -dot(rest, wall))
            if length(aside) < 2 * WALL_GAP:
                break
            aim = along(along(met.place, aside, 1.0), wall, WALL_GAP)
        elif is_aimed:
            break
        is_aimed = met.body == NO_BODY
        met = sweep(walker, met.place, aim, 0.0)
    return met.place


@inline
def _gain(before: Vec3, after: Vec3, target: Vec3) -> float:
    return length(_level(sub(target, before))) - length(_level(sub(target, after)))


@subroutine
def _stride(walker: Walker, stand: Stop, met: Stop, target: Vec3) -> Stop:
    """Past what the way ahead has met: up a ramp, just onto a step, or by the whole step height.

    The last would strike a low beam, and may land two stairs up.
    """
    gait = walker.gait
    is_ramp, feet = met.normal[2] >= gait.upright, met.place[2] - gait.half_height - FLOOR_GAP
    is_step = is_ramp or (met.normal[2] > 0 and met.floor < stand.floor + gait.step_height)
    lifts = (
        length(_level(sub(target, met.place))) * gait.rise * is_ramp,
        (met.floor - feet) * is_step,
        (stand.floor + gait.step_height - feet) * (gait.step_height > 0),
    )
    for attempt in range(3):
        if lifts[attempt] < LEAST_STRIDE:
            continue
        top = sweep(walker, met.place, along(met.place, _UP, lifts[attempt] + WALL_GAP), 0.0).place
        over = _slide(walker, sweep(walker, top, level_with(top, target), 0.0), target)
        if _gain(met.place, over, target) >= LEAST_STRIDE:
            down = drop(walker, over)
            is_slope = is_ramp and attempt < 2 and down.normal[2] >= gait.upright
            is_low = down.floor - stand.floor <= gait.step_height + LEAST_STRIDE
            has_gained = _gain(met.place, down.place, target) > 0
            if down.body == NO_BODY or (down.is_firm and (is_low or is_slope) and has_gained):
                return down
    return drop(walker, _slide(walker, met, target))


@subroutine
def move(walker: Walker, stand: Stop, ahead: Stop, target: Vec3) -> Stop:
    """Where a player comes to rest who makes for a target. `ahead` is the first sweep toward it."""
    gait = walker.gait
    for _ in range(STRIDES):
        former = stand
        if ahead.body == NO_BODY:
            stand = drop(walker, ahead.place)
        else:
            stand = _stride(walker, stand, ahead, target)
        is_high = stand.floor > former.floor + gait.step_height + LEAST_STRIDE
        if is_high and stand.normal[2] < gait.upright:
            # It leans on an edge that is too high to have been stepped on.
            stand = Stop(stand.place, stand.normal, former.floor, stand.is_firm, stand.body)
        has_arrived = cell_of(stand.place, gait.spacing) == cell_of(target, gait.spacing)
        if has_arrived or stand.place[2] < former.place[2] + LEAST_STRIDE or not stand.is_firm:
            break
        ahead = sweep(walker, stand.place, level_with(stand.place, target), 0.0)
    return stand
