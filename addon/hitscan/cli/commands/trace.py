"""The `hitscan trace` command: its options, and the traces that they describe."""

import argparse
import math
from pathlib import Path
from typing import TYPE_CHECKING

from ... import jobs
from ...defaults import MAX_FAN_TRACES
from ...errors import InputError
from ...formats import cells
from ...formats.shape_spec import ShapeSpec, parse_shape
from ...formats.trace_list import read_traces
from ...jobs.common.features import Features
from ...steps import complete
from ..common import flags
from ..common.command import Command
from ..common.output import ProgressLines
from ..common.results import CommandResult
from . import trace_results, voxel_results

if TYPE_CHECKING:
    from ...jobs.traces.firing import Mode, Trace, TraceResult
    from ...jobs.voxels.grids import GridTraversal


def _shape(text: str) -> ShapeSpec:
    try:
        return parse_shape(text)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _add_query_options(group: flags.Group) -> None:
    one = group.add_mutually_exclusive_group()
    flags.add_point(one, "--from", "the start of one trace", dest="start")
    flags.add_point(group, "--to", "its end", dest="end")
    flags.add_point(one, "--overlap", "list what the shape touches here")
    flags.add_point(one, "--nearest", "find the nearest point to this one")
    one.add_argument("--traces", type=Path, metavar="LIST", help="many traces, from CSV or JSON")
    one.add_argument("--saved", action="store_true", help="FILE's trace objects, as they are set")
    flags.add_number(group, "--fan", "DEGREES", "a cone about the trace; 360 is a sphere")
    flags.add_count(group, "--count", "traces in the fan (default: %(default)s)", default=400)


def _add_shape_options(group: flags.Group) -> None:
    meaning = "sphere:R, box:X,Y,Z (half extents) or capsule:R,H (half-height) (default: line)"
    group.add_argument("--shape", type=_shape, default="line", help=meaning)
    meaning = "of the shape, as Euler angles in degrees"
    flags.add_point(group, "--rotation", meaning, default=(0, 0, 0))
    mode = group.add_mutually_exclusive_group()
    mode.add_argument("--multi", action="store_true", help="the overlaps too, up to a block")
    mode.add_argument("--test", action="store_true", help="only whether anything blocks")


def _add_filter_options(group: flags.Group) -> None:
    by = group.add_mutually_exclusive_group()
    by.add_argument("--channel", metavar="NAME", help="to trace on (default: Visibility)")
    meaning = "all objects of these types"
    by.add_argument("--object-types", type=cells.split_names, metavar="NAME,...", help=meaning)
    by.add_argument("--profile", metavar="NAME", help="as an object of this profile would collide")
    flags.add_names(group, "--ignore", "pass through this object")
    flags.add_names(group, "--only", "pass through all but this object")
    group.add_argument("--complex", action="store_true", help="hit the meshes, not their colliders")
    meaning = "pass through triangles from behind (default: as --match-unreal)"
    flags.add_switch(group, "--cull-back-faces", meaning)
    flags.add_collision_rules(group)
    flags.add_adopt(group, "unless --saved")


def _add_voxel_options(group: flags.Group) -> None:
    meaning = "which cells a line visits at their boundaries (default: supercover)"
    flags.add_choice(group, "--policy", ("supercover", "priority", "interior"), meaning)
    group.add_argument("--cells", action="store_true", help="list the cells visited, in order")
    flags.add_count(group, "--max-cells", "the most to list for a line")
    flags.add_points(group, "--unload", "a chunk that is not loaded", flags.integer)


def _trace(options: argparse.Namespace) -> "Trace":
    """Return the one trace that the options give, which also holds the defaults for a list."""
    modes: tuple[Mode, ...] = ("overlap", "nearest", "multi", "test")
    mode: Mode = next((name for name in modes if getattr(options, name)), "single")
    start = tuple(options.start or options.overlap or options.nearest or ())
    settings = jobs.traces.firing.TraceOptions(
        mode=mode,
        shape=options.shape,
        channel=options.channel,
        profile=options.profile,
        object_types=options.object_types,
        ignore=tuple(options.ignore) or None,
        only=tuple(options.only) or None,
        complex=options.complex,
        cull_back_faces=options.cull_back_faces,
        voxel_policy=options.policy,
    )
    return jobs.traces.firing.Trace(
        start,
        tuple(options.end or start),
        settings,
        jobs.traces.firing.quaternion_from_degrees(options.rotation),
    )


def _text(
    options: argparse.Namespace,
    results: list["TraceResult"],
    traversals: list[tuple[int, "GridTraversal"]],
) -> str:
    """Return the results, and any visited cells, as text or as CSV."""
    if options.csv:
        first = {"file": str(options.file)} if options.is_batch else {}
        if options.cells:
            return voxel_results.as_csv(traversals, first)
        return trace_results.as_csv(results, first)
    visited = [voxel_results.as_text(traversals)] if options.cells else []
    return "\n\n".join([trace_results.as_text(results), *visited])


def _traces(options: argparse.Namespace) -> list["Trace"]:
    """Return the traces that the options give without the scene: one, a fan, or a list's."""
    trace = _trace(options)
    if options.traces:
        rows = read_traces(options.traces)
        return [jobs.traces.firing.trace_from_row(row, trace, str(options.traces)) for row in rows]
    if options.fan is not None:
        return jobs.traces.firing.fan_traces(trace, math.radians(options.fan), options.count)
    return [trace]


class TraceCommand(Command):
    """`hitscan trace`: fire traces through a scene, and print their hits."""

    name = "trace"
    summary = "fire traces through a scene, and print what they hit"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        """Add the options for what to fire, how, what it sees, and voxels."""
        _add_query_options(parser.add_argument_group("what to fire, in metres, Z up"))
        _add_shape_options(parser.add_argument_group("how"))
        _add_filter_options(parser.add_argument_group("what it sees"))
        _add_voxel_options(parser.add_argument_group("voxels"))

    def add_formats(self, group: flags.Group) -> None:
        """Add --csv."""
        group.add_argument("--csv", action="store_true", help="print a table for a spreadsheet")

    def features(self, options: argparse.Namespace) -> Features:
        """Return the features of the traces, and with --cells those of voxel traversal."""
        may_have_shape = options.traces or options.saved or options.overlap
        has_shape = bool(options.shape.kind != "line" or may_have_shape)
        firing = jobs.traces.features.for_traces(
            has_shape=has_shape, finds_nearest=bool(options.nearest)
        )
        listing = jobs.voxels.features.for_traversal(has_shape=has_shape) if options.cells else ()
        return jobs.common.features.merge(firing, listing)

    def validate(self, options: argparse.Namespace) -> None:
        """Refuse options that give no trace, are out of range, or do not go together."""
        others = options.overlap, options.nearest, options.traces, options.saved
        if bool(options.start) != bool(options.end) or not (options.start or any(others)):
            raise InputError(
                "give --from and --to, or one of --traces, --saved, --overlap and --nearest"
            )
        if options.fan is not None and not (options.start and 0 <= options.fan <= 360):
            raise InputError("--fan takes an angle from 0 to 360, and goes with --from and --to")
        if options.max_cells is not None and not (options.cells and options.max_cells >= 0):
            raise InputError("--max-cells takes a number from 0 up, and goes with --cells")
        if not 1 <= options.count <= MAX_FAN_TRACES:
            raise InputError(f"--count must be from 1 to {MAX_FAN_TRACES:,}")
        if (options.overlap or options.nearest) and (options.multi or options.test):
            raise InputError("--multi and --test go with a trace, not with --overlap or --nearest")

    def run(self, options: argparse.Namespace) -> CommandResult:
        """Open the file and fire the traces."""
        traces = _traces(options)
        progress = ProgressLines()
        warnings = jobs.common.files.open_scene(options.file, options.frame)
        warnings += jobs.channels.editing.apply_collision_rules(options.ini, options.match_unreal)
        # By default --saved adopts nothing, so that it hits what the viewport and a check do.
        if options.adopt or (options.adopt is None and not options.saved):
            warnings += complete(jobs.colliders.conversion.adopt_in_steps(None), progress).warnings
        world, more = complete(jobs.common.files.read_world(options.file), progress)
        warnings += more
        if options.saved:
            traces, more = jobs.traces.trace_objects.saved_traces()
            warnings += more
        if options.unload:
            jobs.voxels.grids.unload_chunks(world, options.unload)

        results = complete(jobs.traces.firing.fire_in_steps(world, traces), progress)
        traversals = (
            jobs.voxels.grids.traverse_all(world, traces, options.max_cells)
            if options.cells
            else []
        )
        # A long list makes both forms costly, so each is made only if it may be wanted.
        result = CommandResult("", {}, warnings)
        if options.is_batch or not options.json:
            result.text = _text(options, results, traversals)
        if options.is_batch or options.json:
            result.document = trace_results.as_document(results)
            if options.cells:
                result.document["paths"] = voxel_results.as_document(traversals)
        return result
