"""The 3D digital differential analyser of Amanatides and Woo, in whole numbers.

A coordinate is a count of `CELL_UNITS`ths of a cell. On each axis the next boundary is `ahead`
units along a segment of `length` units, so that

    tMax = ahead / length,    tDelta = CELL_UNITS / length.

These stay fractions, and are compared by their cross products, so a tie is exactly a tie. An axis
with no motion has a length of 0, which makes both infinite.

The policies differ only in which cells a crossing gives, and in what a boundary at an end counts
as. Axes are bits in a mask: 1 for X, 2 for Y and 4 for Z.
"""

import math
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from ..geometry.vectors import Vec3, larger, length, smaller
from ..runtime.arrays import wide
from ..runtime.compiler import inline
from ..runtime.products import compare_products
from ..settings import CELL_UNITS, LEAP_MARGIN
from .chunks import Cell, as_point

Policy: TypeAlias = Literal["supercover", "priority", "interior"]
POLICIES: tuple[Policy, ...] = get_args(Policy)
SUPERCOVER, PRIORITY, INTERIOR = range(3)

_SUBSETS = tuple(sum(1 << part for part in range(8) if not part & ~mask) for mask in range(8))
"""For each mask of axes, a bit for each mask within it."""


class Time(NamedTuple):
    """A share of the segment, as a fraction."""

    over: int
    under: int


class Segment(NamedTuple):
    """Its ends in units, and the time at which a limit on distance cuts it short, or else 1."""

    start: Cell
    end: Cell
    limit: Time
    policy: int


class Axis(NamedTuple):
    """One axis of a walk."""

    cell: int
    step: int
    ahead: int
    length: int
    pace: float
    """1 / length, for leaps."""


Walk: TypeAlias = tuple[Axis, Axis, Axis]


@inline
def compare(a: Time, b: Time) -> int:
    """The sign of a - b."""
    return int(compare_products(a.over, b.under, b.over, a.under))


@inline
def share_of(time: Time) -> float:
    """A time as a number."""
    return time.over / time.under


@inline
def in_units(point: Vec3) -> Cell:
    """A point that is measured in cells, rounded to the nearest unit."""
    x, y, z = point
    return (
        wide(np.rint(x * CELL_UNITS)),
        wide(np.rint(y * CELL_UNITS)),
        wide(np.rint(z * CELL_UNITS)),
    )


@inline
def segment_of(start: Vec3, end: Vec3, max_distance: float, policy: int) -> Segment:
    """From lengths in cells."""
    a, b = in_units(start), in_units(end)
    whole = np.rint(length(as_point((b[0] - a[0], b[1] - a[1], b[2] - a[2]))))
    most = np.rint(max_distance * CELL_UNITS)
    return Segment(a, b, Time(wide(most), wide(whole)) if most < whole else Time(1, 1), policy)


@inline
def _first(segment: Segment, axis: int) -> Axis:
    """A supercover that starts on a boundary starts behind it, and crosses it at time 0."""
    cell, within = divmod(segment.start[axis], CELL_UNITS)
    move = segment.end[axis] - segment.start[axis]
    if within == 0 and segment.policy == (INTERIOR if move < 0 else SUPERCOVER):
        cell, within = cell - 1, CELL_UNITS
    ahead = CELL_UNITS - within if move > 0 else within if move < 0 else 1
    return Axis(cell, wide(move > 0) - wide(move < 0), ahead, abs(move), 1 / float(abs(move)))


@inline
def begin_walk(segment: Segment) -> Walk:
    """The walk at the start."""
    return _first(segment, 0), _first(segment, 1), _first(segment, 2)


@inline
def flat_axes(segment: Segment) -> int:
    """Those on which the whole segment lies in a boundary."""
    mask = 0
    for axis in range(3):
        start = segment.start[axis]
        mask |= wide(start == segment.end[axis] and start % CELL_UNITS == 0) << axis
    return mask


@inline
def _sooner(time: Time, axes: int, axis: Axis, bit: int) -> tuple[Time, int]:
    order = compare(Time(axis.ahead, axis.length), time)
    if order < 0:
        return Time(axis.ahead, axis.length), bit
    return time, axes | bit if order == 0 else axes


@inline
def next_crossing(walk: Walk, segment: Segment) -> tuple[Time, int]:
    """When the walk next changes cell, and on which axes: none if the segment ends first."""
    x, y, z = walk
    time, axes = _sooner(Time(x.ahead, x.length), 1, y, 2)
    time, axes = _sooner(time, axes, z, 4)
    order = compare(time, segment.limit)
    if order > 0 or (order == 0 and segment.policy == INTERIOR):
        return time, 0
    if segment.policy == PRIORITY:
        if order == 0:  # a cell owns its lower faces, so only a step up reaches a new one
            axes &= wide(x.step > 0) | wide(y.step > 0) << 1 | wide(z.step > 0) << 2
        axes &= -axes
    return time, axes


@inline
def first_crossing(walk: Walk, segment: Segment) -> tuple[Time, int]:
    """The start, as a crossing: of no axis, but for those that a supercover crosses at once."""
    time, axes = next_crossing(walk, segment)
    return Time(0, 1), axes if time.over == 0 and segment.policy == SUPERCOVER else 0


@inline
def moves_of(time: Time, axes: int, flats: int, policy: int) -> int:
    """The cells that a crossing gives, as a bit for each mask to call `cell_after` with.

    A supercover takes each way round an edge or a corner, on both sides of any boundary that it
    lies in. It has been in the cells that it comes from, except at the start.
    """
    if policy != SUPERCOVER:
        return 1 << axes
    return _SUBSETS[axes | flats] & ~(_SUBSETS[flats] if time.over else 0)


@inline
def cell_after(walk: Walk, axes: int) -> Cell:
    """The cell that is one further on some axes. On a flat one, that is the upper of two."""
    x, y, z = walk
    return (
        x.cell + (axes & 1) * (x.step | 1),
        y.cell + (axes >> 1 & 1) * (y.step | 1),
        z.cell + (axes >> 2) * (z.step | 1),
    )


@inline
def _on_by(axis: Axis, cells: int) -> Axis:
    cell, step, ahead, size, pace = axis
    return Axis(cell + cells * step, step, ahead + cells * CELL_UNITS, size, pace)


@inline
def crossed(walk: Walk, axes: int) -> Walk:
    """The walk after a crossing."""
    return _on_by(walk[0], axes & 1), _on_by(walk[1], axes >> 1 & 1), _on_by(walk[2], axes >> 2)


@inline
def _time_past(axis: Axis, cells: int) -> float:
    return (axis.ahead + cells * float(CELL_UNITS)) * axis.pace


@inline
def _time_out(axis: Axis, side: int) -> float:
    within = axis.cell & (side - 1)
    return _time_past(axis, side - 1 - within if axis.step > 0 else within)


@inline
def time_to_leave(walk: Walk, side: int) -> float:
    """When the walk leaves the brick or the chunk that it is in."""
    x, y, z = walk
    return smaller(smaller(_time_out(x, side), _time_out(y, side)), _time_out(z, side))


@inline
def time_to_enter(walk: Walk, first: Cell, last: Cell) -> float:
    """The earliest that the walk can be among some cells."""
    time = 0.0
    for index in range(3):
        axis = walk[index]
        cells = (first[index] if axis.step > 0 else last[index]) - axis.cell
        if cells * axis.step > 0:
            time = larger(time, _time_past(axis, abs(cells) - 1))
    return time


@inline
def _is_past(axis: Axis, first: int, last: int) -> bool:
    highest = axis.cell + 1 - abs(axis.step)  # with no step, it may lie on the next cell's face
    return (axis.cell > last and axis.step >= 0) or (highest < first and axis.step <= 0)


@inline
def is_past(walk: Walk, first: Cell, last: Cell) -> bool:
    """Whether the rest of the walk is outside some cells."""
    x, y, z = walk
    return (
        _is_past(x, first[0], last[0])
        or _is_past(y, first[1], last[1])
        or _is_past(z, first[2], last[2])
    )


@inline
def _leap(axis: Axis, time: float) -> Axis:
    cells = (time * axis.length - axis.ahead) * (1 / CELL_UNITS) - LEAP_MARGIN
    return _on_by(axis, max(math.floor(cells) + 1, 0))


@inline
def leapt(walk: Walk, time: float) -> Walk:
    """The walk after the crossings that surely come before a time.

    Rounding may leave out one that comes just before. The exact steps that follow then make it
    first, so the walk is true again by the time itself.
    """
    time = smaller(time, 1.0)
    return _leap(walk[0], time), _leap(walk[1], time), _leap(walk[2], time)


@inline
def enter_box(segment: Segment, lower: Cell, upper: Cell) -> tuple[bool, Time, int]:
    """Whether the segment meets a box of units, when, and through the faces of which axes.

    The box has all its faces for a supercover, its lower ones by priority, and none for interior.
    """
    enter, leave, axes, enters_open, leaves_open = Time(0, 1), segment.limit, 0, False, False
    for axis in range(3):
        start, move = segment.start[axis], segment.end[axis] - segment.start[axis]
        near, near_is_open = lower[axis] - start, segment.policy == INTERIOR
        far, far_is_open = upper[axis] - start, segment.policy != SUPERCOVER
        if move == 0:
            if near + near_is_open > 0 or far - far_is_open < 0:
                return False, enter, 0
            continue
        if move < 0:
            near, far, near_is_open, far_is_open = -far, -near, far_is_open, near_is_open
        order = compare(Time(near, abs(move)), enter)
        if order >= 0:
            enter, axes = Time(near, abs(move)), 1 << axis | (0 if order else axes)
            enters_open = near_is_open or (enters_open and not order)
        order = compare(Time(far, abs(move)), leave)
        if order <= 0:
            leave, leaves_open = Time(far, abs(move)), far_is_open or (leaves_open and not order)
    order = compare(enter, leave)
    return order < 0 or (order == 0 and not (enters_open or leaves_open)), enter, axes
