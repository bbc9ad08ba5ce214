"""Running casts on one snapshot: buffers and threads, and from the kernels' rows to results."""

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np

from ...errors import InputError
from ..bvh.sweep_mesh import MeshSweep
from ..geometry.sweep import Mover
from ..geometry.vectors import Affine
from ..runtime.arrays import Array, frozen
from ..runtime.counters import new_tally
from ..runtime.groups import distinct_rows
from ..runtime.threads import map_chunks
from ..settings import (
    CONTACT_GAP,
    MAX_LISTED_CELLS,
    MAX_LISTED_CONTACTS,
    MIN_TRACE_LENGTH,
    ROUNDING_64,
    SAME_CONTACT,
)
from .casts import OUT_OF_RANGE, CastResult, Lines, cast_lines, sweep_cells
from .chunks import SIDE, UNLOADED, Cell
from .contacts import VoxelContact, materials_of, merged
from .dda import SUPERCOVER
from .layout import Layout
from .ray_grid import NO_LIMIT, CellVisit, Rules
from .results import Stop, Unloaded, VoxelCast, stop_at_unloaded
from .sweep_grid import CellContact
from .tables import Table

_FIRST_ROOM = 1024
_NO_VISITS = CellVisit.empty(0)


@dataclass(frozen=True)
class Options:
    """A query's, once checked."""

    policy: int = SUPERCOVER
    max_distance: float = math.inf
    max_cells: int = NO_LIMIT
    unloaded: Unloaded = "block"
    multi: bool = False


def _triple(values: Array) -> tuple[float, float, float]:
    x, y, z = values.tolist()
    return x, y, z


def _rules(span: Array, options: Options, *, reads: bool, skips: bool) -> Rules:
    first, last = map(tuple, span.tolist())
    return Rules(first, last, options.max_cells, reads, skips, not options.multi)


def _run(
    table: Table,
    layout: Layout,
    ends: tuple[Array, Array],
    options: Options,
    rules: Rules,
    rows: tuple[Array, Array],
) -> int:
    starts, stops = (frozen(each.view()) for each in ends)
    origin = _triple(layout.origin)
    lines = Lines(starts, stops, origin, layout.cell_size, options.max_distance, options.policy)
    count = cast_lines(table.address, lines, rules, *rows)
    if count == OUT_OF_RANGE:
        layout.in_units(starts, "start"), layout.in_units(stops, "end")  # one of them raises
    return count


def visit(
    table: Table, layout: Layout, start: Array, end: Array, options: Options, *, reads: bool
) -> tuple[Array, Array]:
    """A line's `CastResult` and its `CellVisit` rows."""
    most = min(options.max_cells, MAX_LISTED_CELLS)
    rules = _rules(layout.span, replace(options, max_cells=most), reads=reads, skips=False)
    outcomes, visits = CastResult.empty(1), CellVisit.empty(_FIRST_ROOM)
    while True:
        count = _run(table, layout, (start[None], end[None]), options, rules, (outcomes, visits))
        if count > most < options.max_cells:
            raise InputError(
                f"the line visits over {MAX_LISTED_CELLS:,} cells, the most that can be listed; "
                "give max_cells or max_distance, or use cast_batch"
            )
        if min(count, most) <= len(visits):
            return outcomes[0], visits[: min(count, most)]
        visits = CellVisit.empty(count)


def cast_many(table: Table, starts: Array, ends: Array, options: Options) -> Array:
    """An `CastResult` for each line. Cells that must be counted cannot be skipped."""
    outcomes, skips = CastResult.empty(len(starts)), options.max_cells == NO_LIMIT
    rules = _rules(table.span if skips else table.layout.span, options, reads=True, skips=skips)

    def work(some: slice) -> None:
        lines, rows = (starts[some], ends[some]), (outcomes[some], _NO_VISITS)
        _run(table, table.layout, lines, options, rules, rows)

    cast_lines.prepare()
    map_chunks(work, len(starts))
    return outcomes


def _until_unloaded(rows: Array, tie: float) -> Array:
    """Nothing is known past a chunk that is not loaded."""
    limit = rows["time"][rows["value"] == UNLOADED].min(initial=np.inf) + tie
    known: Array = rows[rows["time"] <= limit]
    return known


def _stop(contacts: list[VoxelContact], values: Array, options: Options, otherwise: Stop) -> Stop:
    if contacts and not (options.multi or contacts[0].unloaded):
        return "hit"
    return stop_at_unloaded(options.unloaded) if (values == UNLOADED).any() else otherwise


def _versions(table: Table, keys: Array) -> dict[Cell, int]:
    return dict(zip(map(tuple, keys.tolist()), table.versions(keys).tolist(), strict=True))


def _require_few(count: int) -> None:
    if count > MAX_LISTED_CONTACTS:
        raise InputError(
            f"the cast touches {count:,} solid cells, and at most {MAX_LISTED_CONTACTS:,} can be "
            "listed; shorten it, or use a World's trace"
        )


def cast_line(table: Table, start: Array, end: Array, options: Options) -> VoxelCast:
    """One line, with all that it visits."""
    layout, move = table.layout, end - start
    outcome, visits = visit(table, layout, start, end, options, reads=True)
    visits = _until_unloaded(visits, 0.0)
    met = visits[visits["hit_time"] <= (1.0 if options.multi else outcome["time"])]
    _require_few(len(met))
    touches = CellContact.zeros(len(met))
    touches["cell"], touches["value"], touches["time"] = met["cell"], met["value"], met["hit_time"]
    touches["point"] = start + met["hit_time"][:, None] * move
    backward = -move / (np.linalg.norm(move) or 1)
    touches["normal"] = np.where(met["hit_time"][:, None] > 0, met["normal"], backward)
    contacts = merged(touches, layout, start, move, 0.0) if len(met) else []
    ending: Stop = "max_distance" if outcome["is_cut"] else "end"
    ending = "max_cells" if outcome["is_capped"] else ending
    cells = visits["cell"].astype(np.int64)
    return VoxelCast(
        cells=cells,
        times=visits["time"].copy(),
        materials=materials_of(visits["value"]),
        touched_only=~visits["is_entered"],
        stop=_stop(contacts, visits["value"], options, ending),
        contacts=contacts,
        chunk_versions=_versions(table, distinct_rows(cells // SIDE)[0]),
        started_outside=bool(layout.is_outside(start[None])[0]),
        layout=layout,
    )


def _chunks_in_reach(table: Table, start: Array, end: Array, reach: Array) -> Array:
    """Those that a box meets on its way."""
    side = SIDE * table.layout.cell_size
    coarse, rings = Layout(side, table.layout.origin, None), np.ceil(reach / side).astype(int)
    path = visit(table, coarse, start, end, Options(), reads=False)[1]["cell"]
    if len(path) * math.prod((2 * rings + 1).tolist()) > MAX_LISTED_CELLS:
        raise InputError("the shape reaches more chunks than can be listed; use a World's trace")
    around = np.array(list(itertools.product(*(range(-each, each + 1) for each in rings))))
    keys = distinct_rows((path[:, None] + around).reshape(-1, 3))[0]
    centres, half = coarse.origin + (keys + 0.5) * side - start, side / 2 + reach + SAME_CONTACT
    with np.errstate(divide="ignore", invalid="ignore"):
        enter, leave = np.sort(np.array([centres - half, centres + half]) / (end - start), axis=0)
    first, last = np.fmax.reduce(enter, axis=1, initial=0), np.fmin.reduce(leave, axis=1, initial=1)
    meets: Array = first <= last
    return keys[meets]


def _touches(table: Table, sweep: MeshSweep, t_max: float, options: Options) -> Array:
    touches = CellContact.empty(_FIRST_ROOM)
    while True:
        count = sweep_cells(table.address, sweep, t_max, not options.multi, touches, new_tally())
        if count <= len(touches):
            return touches[:count]
        _require_few(count)
        touches = CellContact.empty(count)


def cast_shape(
    table: Table, start: Array, end: Array, core: tuple[Array, float], axes: Array, options: Options
) -> VoxelCast:
    """A box of some half extents that is grown by a radius. `axes` holds its own, as columns."""
    layout, (half, radius), size = table.layout, core, table.layout.cell_size
    layout.in_units(np.array([start, end]), "an end of the cast")
    move, length = end - start, float(np.linalg.norm(end - start))
    t_max = min(options.max_distance / length, 1.0) if length >= MIN_TRACE_LENGTH else 0.0
    heading, reach = move if t_max else np.array([0.0, 0.0, -1.0]), np.abs(axes) @ half + radius
    x, y, z = map(_triple, axes.T * size)
    tolerance = CONTACT_GAP + ROUNDING_64 * float(np.abs([start, end] - layout.origin).max())
    sweep = MeshSweep(
        Mover(_triple(half), radius, _triple(heading @ axes)),
        Affine(x, y, z, _triple((layout.origin - start) @ axes)),
        origin=_triple((start - layout.origin) / size),
        direction=_triple(heading / size),
        reach=_triple(reach / size),
        handedness=1.0,
        tolerance=tolerance,
        least_depth=0.0,
        cull_back_faces=False,
        any_hit=False,
    )
    tie = SAME_CONTACT / float(np.linalg.norm(heading))
    touches = _until_unloaded(_touches(table, sweep, t_max, options), tie)
    if len(touches) and not options.multi:
        touches = touches[touches["time"] <= touches["time"].min() + tie]
        touches = touches[touches["is_buried"] == touches["is_buried"].all()]
    touches = touches[np.lexsort((*touches["cell"].T, touches["time"]))]
    touches["point"] = start + touches["point"] @ axes.T
    touches["normal"] = touches["normal"] @ axes.T
    contacts = merged(touches, layout, start, move, tie) if len(touches) else []
    ending: Stop = "max_distance" if options.max_distance < length else "end"
    stop = _stop(contacts, touches["value"], options, ending)
    reached = t_max if stop in {"end", "max_distance"} else touches["time"].max()
    keys = _chunks_in_reach(table, start, start + reached * move, reach)
    return VoxelCast(
        cells=touches["cell"].astype(np.int64),
        times=touches["time"].copy(),
        materials=materials_of(touches["value"]),
        touched_only=np.zeros(len(touches), bool),
        stop=stop,
        contacts=contacts,
        chunk_versions=_versions(table, keys),
        started_outside=bool(layout.is_outside(start[None])[0]),
        layout=layout,
    )
