"""A line through a grid: the cells that it visits, and its first hit in them."""

import math
from typing import NamedTuple, TypeAlias

from ..geometry.shape import ShapeRecord
from ..geometry.vectors import (
    ZERO,
    Vec3,
    add_scaled,
    dot,
    max_abs,
    max_components,
    min_components,
    put,
    scale,
    slab_test,
    sub,
    vec,
    with_component,
)
from ..runtime.compiler import inline, subroutine
from ..runtime.memory import stack_array
from ..runtime.records import Double3, Int3, Int32, Record, RecordArray
from ..runtime.simd import lowest_set_bit
from ..settings import MAX_CELL_COORDINATE, UNITS_PER_CELL
from .cell_boxes import ONES, is_face_exposed_at
from .chunks import (
    CHUNK_SIDE,
    EMPTY,
    NO_CHUNK,
    UNLOADED,
    Cell,
    cell_containing,
    cell_corner,
    cell_shape_bounds,
    chunk_containing,
    encode_cell,
    find_chunk_row,
    is_cube,
    read_cell,
)
from .dda import (
    INTERIOR,
    ExactTime,
    GridSegment,
    axes_on_boundary,
    cell_after,
    compare_times,
    crossing_offsets,
    entry_time,
    exit_time,
    first_crossing,
    init_dda,
    intersect_box_exact,
    is_past,
    make_segment,
    next_crossing,
    skip_to,
    step_dda,
    time_to_float,
    to_fixed_point,
)


class CellVisit(Record):
    """One cell that a line visits. The last three fields are set only if cells' values are read."""

    cell: Int3
    value: Int32
    time: float
    """The fraction of the segment at which the line first touches the cell."""
    hit_time: float
    """The fraction of the segment at which the line hits what the cell holds, or infinity."""
    normal: Double3
    is_entered: bool
    """Whether the line enters the cell's interior, and does not just touch it."""


Visits: TypeAlias = RecordArray[CellVisit]
new_visits = stack_array(CellVisit, 1)

NO_LIMIT = 2**62
"""The value of `max_cells` that sets no limit."""


class DdaOptions(NamedTuple):
    """The bounds and the switches of one traversal of a grid."""

    first: Cell
    last: Cell
    """The highest cell to visit. Cells outside the box from `first` to `last` are passed over."""
    max_cells: int
    read_values: bool
    """Whether to read what the cells hold, and so find hits."""
    skip_empty: bool
    """Whether to skip empty cells, bricks and chunks, whose cells then go uncounted."""
    stop_at_first: bool
    """Whether to stop at the first hit."""


class CellHit(NamedTuple):
    """A line's hit on a cell, or a miss if `value` is `EMPTY`."""

    time: ExactTime
    cell: Cell
    value: int
    axes: int
    """The mask of the axes whose faces the line entered through."""


@inline
def _is_in_range(cell: Cell, options: DdaOptions) -> bool:
    """Return whether a cell is in the box from `options.first` to `options.last`."""
    (x, y, z), first, last = cell, options.first, options.last
    return first[0] <= x <= last[0] and first[1] <= y <= last[1] and first[2] <= z <= last[2]


@subroutine
def _intersect_partial_cell(
    grid: ShapeRecord, segment: GridSegment, cell: Cell, value: int
) -> CellHit:
    """Return the segment's hit on a cell whose box is smaller than the cell, such as a slab."""
    lower, upper = cell_shape_bounds(grid, (0, 0, 0), value)
    (a, b, c), (i, j, k) = to_fixed_point(lower), to_fixed_point(upper)
    x, y, z = cell[0] * UNITS_PER_CELL, cell[1] * UNITS_PER_CELL, cell[2] * UNITS_PER_CELL
    is_hit, time, axes = intersect_box_exact(segment, (x + a, y + b, z + c), (x + i, y + j, z + k))
    return CellHit(time, cell, value if is_hit else EMPTY, axes)


@inline
def _intersect_cell(grid: ShapeRecord, segment: GridSegment, arrival: CellHit) -> CellHit:
    """Return the hit on what a cell holds, given the segment's `arrival` at that cell."""
    if arrival.value == EMPTY or is_cube(arrival.value):
        return arrival
    return _intersect_partial_cell(grid, segment, arrival.cell, arrival.value)


@inline
def _is_earlier(new: CellHit, old: CellHit) -> bool:
    """Return whether the hit `new` comes before `old`.

    In a tie, a solid cell comes before an unloaded one.
    """
    order = compare_times(new.time, old.time)
    return order < 0 or (order == 0 and old.value == UNLOADED != new.value)


@subroutine
def cell_hit_normal(grid: ShapeRecord, segment: GridSegment, hit: CellHit) -> Vec3:
    """Return the normal of the face that a segment hit, or zero for a hit at time 0.

    At an edge or a corner, it is that of the exposed face that most opposes the segment.
    """
    start = scale(cell_corner(segment.start), 1 / UNITS_PER_CELL)
    delta = sub(scale(cell_corner(segment.end), 1 / UNITS_PER_CELL), start)
    lower, upper = cell_shape_bounds(grid, hit.cell, hit.value)
    point, normal, best = add_scaled(start, delta, time_to_float(hit.time)), ZERO, (False, 0.0)
    for axis in range(3):
        if hit.axes >> axis & 1 and hit.time.numerator:
            sign = 1.0 if segment.end[axis] < segment.start[axis] else -1.0
            is_open = hit.axes == 1 << axis or is_face_exposed_at(
                grid, lower, upper, point, axis, sign
            )
            if (is_open, abs(delta[axis])) >= best:
                normal, best = with_component(ZERO, axis, sign), (is_open, abs(delta[axis]))
    return normal


@subroutine
def _record_visit(
    visit: CellVisit,
    grid: ShapeRecord,
    segment: GridSegment,
    hit: CellHit,
    read_values: bool,
    value: int,
    time: float,
) -> None:
    """Write into `visit` the cell of `hit`, its `value` and the `time` of arrival.

    If `read_values`, also write the hit's time and normal, and whether the cell is entered.
    """
    visit.cell[0], visit.cell[1], visit.cell[2] = x, y, z = hit.cell
    visit.value, visit.time = value, time
    if not read_values:
        return
    lower = x * UNITS_PER_CELL, y * UNITS_PER_CELL, z * UNITS_PER_CELL
    upper = lower[0] + UNITS_PER_CELL, lower[1] + UNITS_PER_CELL, lower[2] + UNITS_PER_CELL
    inside = GridSegment(segment.start, segment.end, segment.limit, INTERIOR)
    visit.is_entered = intersect_box_exact(inside, lower, upper)[0]
    visit.hit_time = math.inf
    if hit.value != EMPTY:
        visit.hit_time = time_to_float(hit.time)
        put(visit.normal, cell_hit_normal(grid, segment, hit))


@subroutine
def traverse_grid(
    grid: ShapeRecord, segment: GridSegment, options: DdaOptions, visits: Visits
) -> tuple[CellHit, int]:
    """Step a segment through a grid by the DDA, and return (first hit, number of cells visited).

    The number is max_cells + 1 if that limit ends the traversal. As many visits as fit are written
    into `visits`. A hit is final only once no other cell can be reached by its time, since a slab
    may be hit later than a cube beside it.
    """
    best = CellHit(ExactTime(1, 0), (0, 0, 0), EMPTY, 0)
    count = 0
    boundary_axes = axes_on_boundary(segment)
    if boundary_axes and segment.policy == INTERIOR:
        return best, 0
    state = init_dda(segment)
    state = skip_to(state, entry_time(state, options.first, options.last))
    time, axes = first_crossing(state, segment)
    key, row = (NO_LIMIT, 0, 0), NO_CHUNK
    while not is_past(state, options.first, options.last):
        offsets = crossing_offsets(time, axes, boundary_axes, segment.policy)
        empty_side = CHUNK_SIDE
        while offsets:
            offset, value = lowest_set_bit(offsets), EMPTY
            cell, offsets = cell_after(state, offset), offsets & (offsets - 1)
            if options.read_values:
                if chunk_containing(cell) != key:
                    key, row = chunk_containing(cell), find_chunk_row(grid, cell)
                value, side = read_cell(grid, row, cell)
                empty_side = min(empty_side, side)
            if (value == EMPTY and options.skip_empty) or not _is_in_range(cell, options):
                continue
            if count == options.max_cells:
                return best, count + 1
            hit = _intersect_cell(grid, segment, CellHit(time, cell, value, offset & axes))
            if hit.value != EMPTY and _is_earlier(hit, best):
                best = hit
            if count < len(visits):
                visit = visits[count]
                _record_visit(
                    visit, grid, segment, hit, options.read_values, value, time_to_float(time)
                )
            count += 1
        state = step_dda(state, axes)
        if options.skip_empty and empty_side > 1:
            state = skip_to(state, exit_time(state, empty_side))
        time, axes = next_crossing(state, segment)
        if not axes or (options.stop_at_first and compare_times(time, best.time) > 0):
            break
    return best, count


@inline
def first_cell_hit(grid: ShapeRecord, segment: GridSegment) -> CellHit:
    """Return a segment's first hit in a grid, skipping empty space and recording no visits."""
    first, last = cell_containing(vec(grid.lower)), cell_containing(sub(vec(grid.upper), ONES))
    options = DdaOptions(first, last, NO_LIMIT, True, True, True)
    return traverse_grid(grid, segment, options, new_visits()[:0])[0]


@subroutine
def intersect_voxels(
    grid: ShapeRecord, origin: Vec3, direction: Vec3, t_max: float, policy: int
) -> tuple[float, Vec3, int]:
    """Return (t, normal, encoded cell) of a ray's first hit in a grid. On a miss, t is infinite.

    The ray is measured in cells, and ends at `t_max`, which may be infinite. A ray that goes out of
    the fixed-point range is first clipped to the part near the grid.
    """
    start, size = 0.0, t_max
    if not max_abs(origin) + max_abs(direction) * t_max <= MAX_CELL_COORDINATE:
        lower, upper = sub(vec(grid.lower), ONES), add_scaled(vec(grid.upper), ONES, 1.0)
        start, end = slab_test(origin, direction, lower, upper)
        if start > min(end, t_max):
            return math.inf, ZERO, 0
        start = start if max_abs(origin) > MAX_CELL_COORDINATE else 0.0
        size = min(end, t_max) - start
    bound = scale(ONES, MAX_CELL_COORDINATE + 1.0)
    ends = add_scaled(origin, direction, start), add_scaled(origin, direction, start + size)
    near = max_components(min_components(ends[0], bound), scale(bound, -1.0))
    far = max_components(min_components(ends[1], bound), scale(bound, -1.0))
    segment = make_segment(near, far, math.inf, policy)
    hit = first_cell_hit(grid, segment)
    if hit.value == EMPTY:
        return math.inf, ZERO, 0
    t, normal = start + size * time_to_float(hit.time), cell_hit_normal(grid, segment, hit)
    if dot(normal, direction) < 0:
        # Recompute t from the face's plane, free of the fixed-point rounding.
        lower, upper = cell_shape_bounds(grid, hit.cell, hit.value)
        t = dot(sub(upper if max(normal) > 0 else lower, origin), normal) / dot(direction, normal)
    return min(max(t, 0.0), t_max), normal, encode_cell(grid, hit.cell)
