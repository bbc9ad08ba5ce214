"""A line through a grid: the cells that it visits, and the first thing in them that it meets."""

import math
from typing import NamedTuple, TypeAlias

from ..geometry.vectors import (
    ZERO,
    Vec3,
    along,
    dot,
    highest,
    largest_part,
    lowest,
    put,
    scale,
    slab_times,
    sub,
    vec,
    with_part,
)
from ..runtime.arrays import AnyRecord, Array
from ..runtime.compiler import inline, subroutine
from ..runtime.memory import stack_array
from ..runtime.records import Double3, Int3, Int32, Record, RecordArray
from ..runtime.simd import first_lane
from ..settings import CELL_UNITS, MAX_CELL
from .blocks import ONES, is_open_at
from .chunks import (
    EMPTY,
    NO_CHUNK,
    SIDE,
    UNLOADED,
    Cell,
    as_point,
    box_in,
    cell_around,
    cell_code,
    chunk_around,
    is_cube,
    look_at,
    row_of,
)
from .dda import (
    INTERIOR,
    Segment,
    Time,
    begin_walk,
    cell_after,
    compare,
    crossed,
    enter_box,
    first_crossing,
    flat_axes,
    in_units,
    is_past,
    leapt,
    moves_of,
    next_crossing,
    segment_of,
    share_of,
    time_to_enter,
    time_to_leave,
)


class CellVisit(Record):
    """TODO: describe this record."""

    cell: Int3
    value: Int32
    time: float
    hit_time: float  # infinite if the line does not meet what the cell holds
    normal: Double3
    is_entered: bool


Visits: TypeAlias = RecordArray[CellVisit]
new_visits = stack_array(CellVisit, 1)

NO_LIMIT = 2**62


class Rules(NamedTuple):
    """How to follow a line."""

    first: Cell
    last: Cell
    """Cells outside these two are passed over."""
    max_cells: int
    reads: bool
    """Whether to look at what the cells hold."""
    skips: bool
    """Whether to leap over empty bricks and chunks, whose cells then go uncounted."""
    stops: bool
    """Whether to stop at the first hit."""


class Strike(NamedTuple):
    """A hit, if its value is not `EMPTY`: with the axes whose faces the line came through."""

    time: Time
    cell: Cell
    value: int
    axes: int


@inline
def _is_among(cell: Cell, rules: Rules) -> bool:
    (x, y, z), first, last = cell, rules.first, rules.last
    return first[0] <= x <= last[0] and first[1] <= y <= last[1] and first[2] <= z <= last[2]


@subroutine
def _narrowed(grid: AnyRecord, segment: Segment, cell: Cell, value: int) -> Strike:
    """The hit on a shape that is smaller than its cell."""
    lower, upper = box_in(grid, (0, 0, 0), value)
    (a, b, c), (i, j, k) = in_units(lower), in_units(upper)
    x, y, z = cell[0] * CELL_UNITS, cell[1] * CELL_UNITS, cell[2] * CELL_UNITS
    is_met, time, axes = enter_box(segment, (x + a, y + b, z + c), (x + i, y + j, z + k))
    return Strike(time, cell, value if is_met else EMPTY, axes)


@inline
def _strike_in(grid: AnyRecord, segment: Segment, arrival: Strike) -> Strike:
    if arrival.value == EMPTY or is_cube(arrival.value):
        return arrival
    return _narrowed(grid, segment, arrival.cell, arrival.value)


@inline
def _is_sooner(new: Strike, old: Strike) -> bool:
    """In a tie, what is known to be solid comes before what is not loaded."""
    order = compare(new.time, old.time)
    return order < 0 or (order == 0 and old.value == UNLOADED != new.value)


@subroutine
def normal_of(grid: AnyRecord, segment: Segment, strike: Strike) -> Vec3:
    """At an edge or a corner, the most opposed of the faces in the open. Zero from inside."""
    start = scale(as_point(segment.start), 1 / CELL_UNITS)
    move = sub(scale(as_point(segment.end), 1 / CELL_UNITS), start)
    lower, upper = box_in(grid, strike.cell, strike.value)
    point, normal, best = along(start, move, share_of(strike.time)), ZERO, (False, 0.0)
    for axis in range(3):
        if strike.axes >> axis & 1 and strike.time.over:
            sign = 1.0 if segment.end[axis] < segment.start[axis] else -1.0
            is_open = strike.axes == 1 << axis or is_open_at(grid, lower, upper, point, axis, sign)
            if (is_open, abs(move[axis])) >= best:
                normal, best = with_part(ZERO, axis, sign), (is_open, abs(move[axis]))
    return normal


@subroutine
def _note(
    visit: AnyRecord,
    grid: AnyRecord,
    segment: Segment,
    strike: Strike,
    reads: bool,
    value: int,
    time: float,
) -> None:
    visit.cell[0], visit.cell[1], visit.cell[2] = x, y, z = strike.cell
    visit.value, visit.time = value, time
    if not reads:
        return
    lower = x * CELL_UNITS, y * CELL_UNITS, z * CELL_UNITS
    upper = lower[0] + CELL_UNITS, lower[1] + CELL_UNITS, lower[2] + CELL_UNITS
    inside = Segment(segment.start, segment.end, segment.limit, INTERIOR)
    visit.is_entered = enter_box(inside, lower, upper)[0]
    visit.hit_time = math.inf
    if strike.value != EMPTY:
        visit.hit_time = share_of(strike.time)
        put(visit.normal, normal_of(grid, segment, strike))


@subroutine
def follow(grid: AnyRecord, segment: Segment, rules: Rules, visits: Array) -> tuple[Strike, int]:
    """The first hit, and the number of cells visited: one more than `max_cells` if that ends it.

    It writes the visits that there is room for. A hit is final once no cell can be reached by then,
    since a slab may be met later than a cube that is beside it.
    """
    best, count, flats = Strike(Time(1, 0), (0, 0, 0), EMPTY, 0), 0, flat_axes(segment)
    if flats and segment.policy == INTERIOR:
        return best, 0
    walk = begin_walk(segment)
    walk = leapt(walk, time_to_enter(walk, rules.first, rules.last))
    time, axes = first_crossing(walk, segment)
    key, row = (NO_LIMIT, 0, 0), NO_CHUNK
    while not is_past(walk, rules.first, rules.last):
        moves, room = moves_of(time, axes, flats, segment.policy), SIDE
        while moves:
            move, value = first_lane(moves), EMPTY
            cell, moves = cell_after(walk, move), moves & (moves - 1)
            if rules.reads:
                if chunk_around(cell) != key:
                    key, row = chunk_around(cell), row_of(grid, cell)
                value, side = look_at(grid, row, cell)
                room = min(room, side)
            if (value == EMPTY and rules.skips) or not _is_among(cell, rules):
                continue
            if count == rules.max_cells:
                return best, count + 1
            strike = _strike_in(grid, segment, Strike(time, cell, value, move & axes))
            if strike.value != EMPTY and _is_sooner(strike, best):
                best = strike
            if count < len(visits):
                visit = visits[count]
                _note(visit, grid, segment, strike, rules.reads, value, share_of(time))
            count += 1
        walk = crossed(walk, axes)
        if rules.skips and room > 1:
            walk = leapt(walk, time_to_leave(walk, room))
        time, axes = next_crossing(walk, segment)
        if not axes or (rules.stops and compare(time, best.time) > 0):
            break
    return best, count


@inline
def first_strike(grid: AnyRecord, segment: Segment) -> Strike:
    """The first hit, by the quickest way."""
    first, last = cell_around(vec(grid.lower)), cell_around(sub(vec(grid.upper), ONES))
    rules = Rules(first, last, NO_LIMIT, True, True, True)
    return follow(grid, segment, rules, new_visits()[:0])[0]


@subroutine
def meet_voxels(
    grid: AnyRecord, origin: Vec3, direction: Vec3, reach: float, policy: int
) -> tuple[float, Vec3, int]:
    """The t, the normal and the `cell_code` of a ray's first hit by `reach`, which may be infinite.

    A ray that goes out of the fixed-point range is first cut to the part near the grid.
    """
    start, size = 0.0, reach
    if not largest_part(origin) + largest_part(direction) * reach <= MAX_CELL:
        lower, upper = sub(vec(grid.lower), ONES), along(vec(grid.upper), ONES, 1.0)
        start, end = slab_times(origin, direction, lower, upper)
        if start > min(end, reach):
            return math.inf, ZERO, 0
        start = start if largest_part(origin) > MAX_CELL else 0.0
        size = min(end, reach) - start
    bound = scale(ONES, MAX_CELL + 1.0)
    ends = along(origin, direction, start), along(origin, direction, start + size)
    near = highest(lowest(ends[0], bound), scale(bound, -1.0))
    far = highest(lowest(ends[1], bound), scale(bound, -1.0))
    segment = segment_of(near, far, math.inf, policy)
    strike = first_strike(grid, segment)
    if strike.value == EMPTY:
        return math.inf, ZERO, 0
    t, normal = start + size * share_of(strike.time), normal_of(grid, segment, strike)
    if dot(normal, direction) < 0:  # from the face itself, without the units' rounding
        lower, upper = box_in(grid, strike.cell, strike.value)
        t = dot(sub(upper if max(normal) > 0 else lower, origin), normal) / dot(direction, normal)
    return min(max(t, 0.0), reach), normal, cell_code(grid, strike.cell)
