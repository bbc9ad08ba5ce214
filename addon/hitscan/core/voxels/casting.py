"""Running casts on one state of a grid: buffers, threads, and results from kernels' rows."""

import itertools
import math
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from ...errors import InputError
from ..bvh.sweep_records import MeshSweep
from ..geometry.sweep import MovingShape
from ..geometry.vectors import Affine
from ..runtime.arrays import Array, frozen
from ..runtime.counters import new_counters
from ..runtime.groups import unique_rows
from ..runtime.records import RecordArray
from ..runtime.threads import map_chunks
from ..settings import (
    CONTACT_TIE_DISTANCE,
    CONTACT_TOLERANCE,
    EPSILON_64,
    MAX_LISTED_CELLS,
    MAX_LISTED_CONTACTS,
    MIN_TRACE_LENGTH,
)
from .chunk_table import ChunkTable
from .chunks import CHUNK_SIDE, UNLOADED, Cell
from .contacts import VoxelContact, materials_from_values, merge_contacts
from .dda import SUPERCOVER
from .layout import GridLayout
from .query_kernels import (
    OUT_OF_RANGE,
    GridLines,
    LineCastRecord,
    LineCastRecords,
    cast_lines,
    sweep_cells,
)
from .ray_grid import NO_LIMIT, CellVisit, DdaOptions, Visits
from .results import StopReason, UnloadedPolicy, VoxelCast, stop_at_unloaded
from .sweep_grid import CellContact, CellContacts

_Row = TypeVar("_Row", CellVisit, CellContact)

_INITIAL_CAPACITY = 1024
_NO_VISITS = CellVisit.empty(0)


@dataclass(frozen=True)
class VoxelCastOptions:
    """The validated options of one query on a grid. `policy` is an index into `POLICIES`."""

    policy: int = SUPERCOVER
    max_distance: float = math.inf
    max_cells: int = NO_LIMIT
    unloaded: UnloadedPolicy = "block"
    multi: bool = False


def _as_vec3(values: Array) -> tuple[float, float, float]:
    x, y, z = values.tolist()
    return x, y, z


def _dda_options(
    span: Array, options: VoxelCastOptions, *, read_values: bool, skip_empty: bool
) -> DdaOptions:
    """Return the options for traversing the box `span`, which is (lowest cell, highest cell)."""
    first, last = map(tuple, span.tolist())
    return DdaOptions(first, last, options.max_cells, read_values, skip_empty, not options.multi)


def _run_lines(
    table: ChunkTable,
    layout: GridLayout,
    ends: tuple[Array, Array],
    options: VoxelCastOptions,
    traversal: DdaOptions,
    rows: tuple[LineCastRecords, Visits],
) -> int:
    """Cast the lines from `ends`, which is (starts, ends), into the buffers `rows`.

    Return the number of cells that the last line visited.
    """
    starts, stops = (frozen(each.view()) for each in ends)
    origin = _as_vec3(layout.origin)
    lines = GridLines(starts, stops, origin, layout.cell_size, options.max_distance, options.policy)
    count = cast_lines(table.address, lines, traversal, *rows)
    if count == OUT_OF_RANGE:
        # One of these two raises the error that names the point.
        layout.to_fixed_point(starts, "start")
        layout.to_fixed_point(stops, "end")
    return count


def visit_cells(
    table: ChunkTable,
    layout: GridLayout,
    start: Array,
    end: Array,
    options: VoxelCastOptions,
    *,
    read_values: bool,
) -> tuple[LineCastRecord, Visits]:
    """Return one line's `LineCastRecord` and a `CellVisit` for each cell on its way.

    Unless `read_values`, the cells' values are not read and nothing is hit.
    """
    max_cells = min(options.max_cells, MAX_LISTED_CELLS)
    traversal = _dda_options(
        layout.cell_range,
        replace(options, max_cells=max_cells),
        read_values=read_values,
        skip_empty=False,
    )
    results, visits = LineCastRecord.empty(1), CellVisit.empty(_INITIAL_CAPACITY)
    while True:
        count = _run_lines(
            table, layout, (start[None], end[None]), options, traversal, (results, visits)
        )
        if count > max_cells < options.max_cells:
            raise InputError(
                f"the line visits over {MAX_LISTED_CELLS:,} cells, the most that can be listed; "
                "give max_cells or max_distance, or use cast_batch"
            )
        if min(count, max_cells) <= len(visits):
            return results[0], visits[: min(count, max_cells)]
        visits = CellVisit.empty(count)


def cast_many(
    table: ChunkTable, starts: Array, ends: Array, options: VoxelCastOptions
) -> LineCastRecords:
    """Return the first hit of each of many lines, using all threads.

    Empty space is skipped, unless `max_cells` needs the cells to be counted.
    """
    results, skip_empty = LineCastRecord.empty(len(starts)), options.max_cells == NO_LIMIT
    traversal = _dda_options(
        table.cell_range if skip_empty else table.layout.cell_range,
        options,
        read_values=True,
        skip_empty=skip_empty,
    )

    def work(part: slice) -> None:
        lines, rows = (starts[part], ends[part]), (results[part], _NO_VISITS)
        _run_lines(table, table.layout, lines, options, traversal, rows)

    cast_lines.prepare()
    map_chunks(work, len(starts))
    return results


def _until_unloaded(rows: RecordArray[_Row], time_tolerance: float) -> RecordArray[_Row]:
    """Return the rows up to the time of the first unloaded cell, past which nothing is known."""
    limit = rows["time"][rows["value"] == UNLOADED].min(initial=np.inf) + time_tolerance
    is_known: Array = rows["time"] <= limit
    return rows[is_known]


def _stop_reason(
    contacts: list[VoxelContact], values: Array, options: VoxelCastOptions, otherwise: StopReason
) -> StopReason:
    """Return why a cast stopped: a hit, an unloaded chunk among `values`, or else `otherwise`."""
    if contacts and not (options.multi or contacts[0].unloaded):
        return "hit"
    return stop_at_unloaded(options.unloaded) if (values == UNLOADED).any() else otherwise


def _chunk_versions(table: ChunkTable, keys: Array) -> dict[Cell, int]:
    """Return the version of each chunk in `keys`, by the chunk's coordinates."""
    return dict(zip(map(tuple, keys.tolist()), table.versions(keys).tolist(), strict=True))


def _require_listable(count: int) -> None:
    """Raise `InputError` if a cast touches more solid cells than a result can list."""
    if count > MAX_LISTED_CONTACTS:
        raise InputError(
            f"the cast touches {count:,} solid cells, and at most {MAX_LISTED_CONTACTS:,} can be "
            "listed; shorten it, or use a World's trace"
        )


def cast_line(table: ChunkTable, start: Array, end: Array, options: VoxelCastOptions) -> VoxelCast:
    """Return the result of casting one line, in metres, with every cell that it visits."""
    layout, delta = table.layout, end - start
    result, visits = visit_cells(table, layout, start, end, options, read_values=True)
    visits = _until_unloaded(visits, 0.0)
    hits = visits[visits["hit_time"] <= (1.0 if options.multi else result["time"])]
    _require_listable(len(hits))
    cell_contacts = CellContact.zeros(len(hits))
    cell_contacts["cell"] = hits["cell"]
    cell_contacts["value"] = hits["value"]
    cell_contacts["time"] = hits["hit_time"]
    cell_contacts["point"] = start + hits["hit_time"][:, None] * delta
    backward = -delta / (np.linalg.norm(delta) or 1)
    cell_contacts["normal"] = np.where(hits["hit_time"][:, None] > 0, hits["normal"], backward)
    contacts = merge_contacts(cell_contacts, layout, start, delta, 0.0) if len(hits) else []
    ending: StopReason = "max_distance" if result["is_shortened"] else "end"
    ending = "max_cells" if result["reached_max_cells"] else ending
    cells = visits["cell"].astype(np.int64)
    return VoxelCast(
        cells=cells,
        times=visits["time"].copy(),
        materials=materials_from_values(visits["value"]),
        touched_only=~visits["is_entered"],
        stop=_stop_reason(contacts, visits["value"], options, ending),
        contacts=contacts,
        chunk_versions=_chunk_versions(table, unique_rows(cells // CHUNK_SIDE)[0]),
        started_outside=bool(layout.is_outside(start[None])[0]),
        layout=layout,
    )


def _swept_chunks(table: ChunkTable, start: Array, end: Array, half_bounds: Array) -> Array:
    """Return the coordinates of the chunks that an axis-aligned box touches on its way from `start`
    to `end`. `half_bounds` is half its size, in metres.
    """
    side = CHUNK_SIDE * table.layout.cell_size
    coarse = GridLayout(side, table.layout.origin, None)
    rings = np.ceil(half_bounds / side).astype(int)
    path = visit_cells(table, coarse, start, end, VoxelCastOptions(), read_values=False)[1]["cell"]
    if len(path) * math.prod((2 * rings + 1).tolist()) > MAX_LISTED_CELLS:
        raise InputError("the shape reaches more chunks than can be listed; use a World's trace")
    around = np.array(list(itertools.product(*(range(-each, each + 1) for each in rings))))
    keys = unique_rows((path[:, None] + around).reshape(-1, 3))[0]
    centres = coarse.origin + (keys + 0.5) * side - start
    half = side / 2 + half_bounds + CONTACT_TIE_DISTANCE
    with np.errstate(divide="ignore", invalid="ignore"):
        t_enter, t_exit = np.sort(
            np.array([centres - half, centres + half]) / (end - start), axis=0
        )
    first = np.fmax.reduce(t_enter, axis=1, initial=0)
    last = np.fmin.reduce(t_exit, axis=1, initial=1)
    is_hit: Array = first <= last
    return keys[is_hit]


def _sweep_contacts(
    table: ChunkTable, sweep: MeshSweep, t_max: float, options: VoxelCastOptions
) -> CellContacts:
    """Return a contact for each cell that a sweep touches, growing the buffer until all fit."""
    cell_contacts = CellContact.empty(_INITIAL_CAPACITY)
    while True:
        count = sweep_cells(
            table.address, sweep, t_max, not options.multi, cell_contacts, new_counters()
        )
        if count <= len(cell_contacts):
            return cell_contacts[:count]
        _require_listable(count)
        cell_contacts = CellContact.empty(count)


def cast_shape(
    table: ChunkTable,
    start: Array,
    end: Array,
    rounded_box: tuple[Array, float],
    axes: Array,
    options: VoxelCastOptions,
) -> VoxelCast:
    """Return the result of sweeping a sphere, capsule or box from `start` to `end`, in metres.

    `rounded_box` is the shape's (half extents, radius), and the columns of `axes` are its local
    axes.
    """
    layout, (half, radius), size = table.layout, rounded_box, table.layout.cell_size
    layout.to_fixed_point(np.array([start, end]), "an end of the cast")
    delta, length = end - start, float(np.linalg.norm(end - start))
    t_max = min(options.max_distance / length, 1.0) if length >= MIN_TRACE_LENGTH else 0.0
    direction = delta if t_max else np.array([0.0, 0.0, -1.0])
    half_bounds = np.abs(axes) @ half + radius
    x, y, z = map(_as_vec3, axes.T * size)
    tolerance = CONTACT_TOLERANCE + EPSILON_64 * float(np.abs([start, end] - layout.origin).max())
    sweep = MeshSweep(
        MovingShape(_as_vec3(half), radius, _as_vec3(direction @ axes)),
        Affine(x, y, z, _as_vec3((layout.origin - start) @ axes)),
        origin=_as_vec3((start - layout.origin) / size),
        direction=_as_vec3(direction / size),
        half_extents=_as_vec3(half_bounds / size),
        handedness=1.0,
        tolerance=tolerance,
        min_depth=0.0,
        cull_back_faces=False,
        any_hit=False,
    )
    time_tolerance = CONTACT_TIE_DISTANCE / float(np.linalg.norm(direction))
    cell_contacts = _until_unloaded(_sweep_contacts(table, sweep, t_max, options), time_tolerance)
    if len(cell_contacts) and not options.multi:
        is_first: Array = cell_contacts["time"] <= cell_contacts["time"].min() + time_tolerance
        cell_contacts = cell_contacts[is_first]
        # Contacts with internal faces count only if there is no other.
        is_kept: Array = cell_contacts["is_internal"] == cell_contacts["is_internal"].all()
        cell_contacts = cell_contacts[is_kept]
    cell_contacts = cell_contacts[np.lexsort((*cell_contacts["cell"].T, cell_contacts["time"]))]
    cell_contacts["point"] = start + cell_contacts["point"] @ axes.T
    cell_contacts["normal"] = cell_contacts["normal"] @ axes.T
    contacts = (
        merge_contacts(cell_contacts, layout, start, delta, time_tolerance)
        if len(cell_contacts)
        else []
    )
    ending: StopReason = "max_distance" if options.max_distance < length else "end"
    stop = _stop_reason(contacts, cell_contacts["value"], options, ending)
    reached = t_max if stop in {"end", "max_distance"} else cell_contacts["time"].max()
    keys = _swept_chunks(table, start, start + reached * delta, half_bounds)
    return VoxelCast(
        cells=cell_contacts["cell"].astype(np.int64),
        times=cell_contacts["time"].copy(),
        materials=materials_from_values(cell_contacts["value"]),
        touched_only=np.zeros(len(cell_contacts), bool),
        stop=stop,
        contacts=contacts,
        chunk_versions=_chunk_versions(table, keys),
        started_outside=bool(layout.is_outside(start[None])[0]),
        layout=layout,
    )
