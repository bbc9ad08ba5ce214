"""The 3D digital differential analyser (DDA) of Amanatides and Woo (1987), in exact integers.

Coordinates are in fixed point, with `UNITS_PER_CELL` units to a cell. On each axis, the segment is
`length` units long and the next cell boundary is `to_boundary` units from its start, so that

    tMax = to_boundary / length,    tDelta = UNITS_PER_CELL / length.

Each step crosses the axis with the smallest tMax, and adds tDelta to it. Both stay fractions and
are compared by cross-multiplying, so a tie is exactly a tie. An axis with no motion has a length of
0, which makes both infinite.

The policies differ only in which cells a crossing visits, and in how a boundary at an end counts. A
set of axes is a bit mask: 1 for X, 2 for Y and 4 for Z.
"""

import math
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from ..geometry.vectors import Vec3, fast_max, fast_min, length
from ..runtime.arrays import to_int64
from ..runtime.compiler import inline
from ..runtime.products import compare_products
from ..settings import SKIP_MARGIN, UNITS_PER_CELL
from .chunks import Cell, cell_corner

Policy: TypeAlias = Literal["supercover", "priority", "interior"]
"""The rule for a line that touches a cell only at its boundary.

A supercover visits every cell that is touched, priority visits one path of face neighbours, and
interior visits only cells that are entered.
"""
POLICIES: tuple[Policy, ...] = get_args(Policy)
SUPERCOVER, PRIORITY, INTERIOR = range(3)

_SUBSETS = tuple(sum(1 << part for part in range(8) if not part & ~mask) for mask in range(8))
"""The subsets of each axis mask.

Bit m of entry n is set if the mask m is a subset of the mask n.
"""


class ExactTime(NamedTuple):
    """A parameter t along a segment as an exact fraction: 0 at the start, and 1 at the end."""

    numerator: int
    denominator: int


class GridSegment(NamedTuple):
    """A line segment whose ends are in fixed-point units, with the policy to traverse it by."""

    start: Cell
    end: Cell
    limit: ExactTime
    """The time at which a maximum distance cuts the segment short, or else 1."""
    policy: int


class DdaAxis(NamedTuple):
    """The DDA's state on one axis. Its tMax is to_boundary / length."""

    cell: int
    """The coordinate of the present cell."""
    step: int
    """The direction of travel: 1, -1, or 0 with no motion."""
    to_boundary: int
    """The distance from the segment's start to the next cell boundary, in fixed-point units."""
    length: int
    """The segment's length on this axis, in fixed-point units."""
    inverse_length: float
    """1 / length as a float, for skipping empty space."""


DdaState: TypeAlias = tuple[DdaAxis, DdaAxis, DdaAxis]


@inline
def compare_times(a: ExactTime, b: ExactTime) -> int:
    """Return the sign of a - b exactly: -1, 0 or 1."""
    return int(compare_products(a.numerator, b.denominator, b.numerator, a.denominator))


@inline
def time_to_float(time: ExactTime) -> float:
    """Return an exact time as a float."""
    return time.numerator / time.denominator


@inline
def to_fixed_point(point: Vec3) -> Cell:
    """Return a point that is measured in cells, rounded to the nearest fixed-point unit."""
    x, y, z = point
    return (
        to_int64(np.rint(x * UNITS_PER_CELL)),
        to_int64(np.rint(y * UNITS_PER_CELL)),
        to_int64(np.rint(z * UNITS_PER_CELL)),
    )


@inline
def make_segment(start: Vec3, end: Vec3, max_distance: float, policy: int) -> GridSegment:
    """Return the fixed-point segment between two points, cut short at `max_distance`.

    All three are measured in cells.
    """
    a, b = to_fixed_point(start), to_fixed_point(end)
    full_length = np.rint(length(cell_corner((b[0] - a[0], b[1] - a[1], b[2] - a[2]))))
    max_length = np.rint(max_distance * UNITS_PER_CELL)
    return GridSegment(
        a,
        b,
        ExactTime(to_int64(max_length), to_int64(full_length))
        if max_length < full_length
        else ExactTime(1, 1),
        policy,
    )


@inline
def _init_axis(segment: GridSegment, axis: int) -> DdaAxis:
    """Return the DDA's state on one axis at the segment's start.

    A supercover that starts on a boundary starts in the cell behind it, and crosses it at time 0.
    """
    cell, within = divmod(segment.start[axis], UNITS_PER_CELL)
    delta = segment.end[axis] - segment.start[axis]
    if within == 0 and segment.policy == (INTERIOR if delta < 0 else SUPERCOVER):
        cell, within = cell - 1, UNITS_PER_CELL
    to_boundary = UNITS_PER_CELL - within if delta > 0 else within if delta < 0 else 1
    return DdaAxis(
        cell,
        to_int64(delta > 0) - to_int64(delta < 0),
        to_boundary,
        abs(delta),
        1 / float(abs(delta)),
    )


@inline
def init_dda(segment: GridSegment) -> DdaState:
    """Return the DDA's state at the start of a segment."""
    return _init_axis(segment, 0), _init_axis(segment, 1), _init_axis(segment, 2)


@inline
def axes_on_boundary(segment: GridSegment) -> int:
    """Return the mask of the axes on which the whole segment lies in a boundary between cells."""
    mask = 0
    for axis in range(3):
        start = segment.start[axis]
        mask |= to_int64(start == segment.end[axis] and start % UNITS_PER_CELL == 0) << axis
    return mask


@inline
def _earlier_crossing(time: ExactTime, axes: int, axis: DdaAxis, bit: int) -> tuple[ExactTime, int]:
    """Return (time, axis mask) of the earlier of a crossing and the tMax of `axis`, whose mask is
    `bit`. A tie joins the masks.
    """
    order = compare_times(ExactTime(axis.to_boundary, axis.length), time)
    if order < 0:
        return ExactTime(axis.to_boundary, axis.length), bit
    return time, axes | bit if order == 0 else axes


@inline
def next_crossing(state: DdaState, segment: GridSegment) -> tuple[ExactTime, int]:
    """Return (time, axis mask) of the DDA's next step into another cell: its smallest tMax.

    The mask is 0 if the segment ends first.
    """
    x, y, z = state
    time, axes = _earlier_crossing(ExactTime(x.to_boundary, x.length), 1, y, 2)
    time, axes = _earlier_crossing(time, axes, z, 4)
    order = compare_times(time, segment.limit)
    if order > 0 or (order == 0 and segment.policy == INTERIOR):
        return time, 0
    if segment.policy == PRIORITY:
        if order == 0:  # a cell owns its lower faces, so only a step up reaches a new one
            axes &= to_int64(x.step > 0) | to_int64(y.step > 0) << 1 | to_int64(z.step > 0) << 2
        axes &= -axes
    return time, axes


@inline
def first_crossing(state: DdaState, segment: GridSegment) -> tuple[ExactTime, int]:
    """Return the segment's start as a crossing (time 0, axis mask).

    The mask is 0, unless a supercover starts on boundaries that it crosses at once.
    """
    time, axes = next_crossing(state, segment)
    return ExactTime(0, 1), axes if time.numerator == 0 and segment.policy == SUPERCOVER else 0


@inline
def crossing_offsets(time: ExactTime, axes: int, boundary_axes: int, policy: int) -> int:
    """Return the cells that a crossing visits, as a bit set: bit m means `cell_after(state, m)`.

    A supercover takes every way round an edge or a corner, on both sides of any boundary that it
    lies in. It leaves out the cells that it comes from, except at the start.
    """
    if policy != SUPERCOVER:
        return 1 << axes
    return _SUBSETS[axes | boundary_axes] & ~(_SUBSETS[boundary_axes] if time.numerator else 0)


@inline
def cell_after(state: DdaState, axes: int) -> Cell:
    """Return the cell that is one step past the present one on each axis in the mask `axes`.

    On an axis with no motion, the step is upward.
    """
    x, y, z = state
    return (
        x.cell + (axes & 1) * (x.step | 1),
        y.cell + (axes >> 1 & 1) * (y.step | 1),
        z.cell + (axes >> 2) * (z.step | 1),
    )


@inline
def _advance_axis(axis: DdaAxis, cells: int) -> DdaAxis:
    """Return the state of one axis after `cells` steps, each of which adds tDelta to tMax."""
    cell, step, to_boundary, delta, inverse_length = axis
    return DdaAxis(
        cell + cells * step, step, to_boundary + cells * UNITS_PER_CELL, delta, inverse_length
    )


@inline
def step_dda(state: DdaState, axes: int) -> DdaState:
    """Return the DDA's state after one step on each axis in the mask `axes`."""
    return (
        _advance_axis(state[0], axes & 1),
        _advance_axis(state[1], axes >> 1 & 1),
        _advance_axis(state[2], axes >> 2),
    )


@inline
def _t_max_after(axis: DdaAxis, cells: int) -> float:
    """Return, as a float, the tMax that an axis will have after `cells` more steps."""
    return (axis.to_boundary + cells * float(UNITS_PER_CELL)) * axis.inverse_length


@inline
def _axis_exit_time(axis: DdaAxis, side: int) -> float:
    """Return when one axis leaves the aligned block of `side` cells that it is in."""
    within = axis.cell & (side - 1)
    return _t_max_after(axis, side - 1 - within if axis.step > 0 else within)


@inline
def exit_time(state: DdaState, side: int) -> float:
    """Return the time at which the DDA leaves the brick or chunk, `side` cells wide, that
    it is in.
    """
    x, y, z = state
    return fast_min(
        fast_min(_axis_exit_time(x, side), _axis_exit_time(y, side)), _axis_exit_time(z, side)
    )


@inline
def entry_time(state: DdaState, first: Cell, last: Cell) -> float:
    """Return the earliest time at which the DDA can be in the box of cells from `first`
    to `last`.
    """
    time = 0.0
    for index in range(3):
        axis = state[index]
        cells = (first[index] if axis.step > 0 else last[index]) - axis.cell
        if cells * axis.step > 0:
            time = fast_max(time, _t_max_after(axis, abs(cells) - 1))
    return time


@inline
def _is_past(axis: DdaAxis, first: int, last: int) -> bool:
    """Return whether one axis is outside the cells from `first` to `last`, and will never reach
    them.
    """
    # On an axis with no motion, the segment may lie in the face of the next cell up.
    top_cell = axis.cell + 1 - abs(axis.step)
    return (axis.cell > last and axis.step >= 0) or (top_cell < first and axis.step <= 0)


@inline
def is_past(state: DdaState, first: Cell, last: Cell) -> bool:
    """Return whether one axis shows that the DDA will never be in the box of cells from `first` to
    `last`.
    """
    x, y, z = state
    return (
        _is_past(x, first[0], last[0])
        or _is_past(y, first[1], last[1])
        or _is_past(z, first[2], last[2])
    )


@inline
def _skip_axis(axis: DdaAxis, time: float) -> DdaAxis:
    """Return the state of one axis after all its crossings that surely come before `time`."""
    cells = (time * axis.length - axis.to_boundary) * (1 / UNITS_PER_CELL) - SKIP_MARGIN
    return _advance_axis(axis, max(math.floor(cells) + 1, 0))


@inline
def skip_to(state: DdaState, time: float) -> DdaState:
    """Return the DDA's state after all crossings that surely come before `time`, in one jump.

    Rounding may leave out a crossing that comes just before `time`. The exact steps that follow
    take that one first, so the state is exact again by `time` itself.
    """
    time = fast_min(time, 1.0)
    return _skip_axis(state[0], time), _skip_axis(state[1], time), _skip_axis(state[2], time)


@inline
def intersect_box_exact(
    segment: GridSegment, lower: Cell, upper: Cell
) -> tuple[bool, ExactTime, int]:
    """Return (is_hit, entry time, mask of the entry faces' axes) of a segment and a fixed-point
    box.

    This is the slab test in exact fractions. The box includes all its faces for a supercover, its
    lower faces for priority, and none for interior.
    """
    t_enter, t_exit, axes, enters_open, exits_open = ExactTime(0, 1), segment.limit, 0, False, False
    for axis in range(3):
        start, delta = segment.start[axis], segment.end[axis] - segment.start[axis]
        near, near_is_open = lower[axis] - start, segment.policy == INTERIOR
        far, far_is_open = upper[axis] - start, segment.policy != SUPERCOVER
        if delta == 0:
            if near + near_is_open > 0 or far - far_is_open < 0:
                return False, t_enter, 0
            continue
        if delta < 0:
            near, far, near_is_open, far_is_open = -far, -near, far_is_open, near_is_open
        order = compare_times(ExactTime(near, abs(delta)), t_enter)
        if order >= 0:
            t_enter, axes = ExactTime(near, abs(delta)), 1 << axis | (0 if order else axes)
            enters_open = near_is_open or (enters_open and not order)
        order = compare_times(ExactTime(far, abs(delta)), t_exit)
        if order <= 0:
            t_exit = ExactTime(far, abs(delta))
            exits_open = far_is_open or (exits_open and not order)
    order = compare_times(t_enter, t_exit)
    return order < 0 or (order == 0 and not (enters_open or exits_open)), t_enter, axes
