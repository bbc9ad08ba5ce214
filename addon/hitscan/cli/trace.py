"""`hitscan trace`: its options, and the traces that they describe."""

import argparse
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import jobs
from ..errors import InputError
from ..formats.shape_spec import ShapeSpec, parse_shape
from ..formats.trace_list import read_traces
from . import trace_results, voxel_results
from .output import Result

if TYPE_CHECKING:
    from ..jobs.traces import Trace

SUMMARY = "fire traces through a scene, and print what they hit"

_MOST_IN_A_FAN = 100_000


def _finite(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise argparse.ArgumentTypeError(f"'{text}' is not a finite number, such as -1.5")
    return value


def _shape(text: str) -> ShapeSpec:
    try:
        return parse_shape(text)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(",") if name.strip())


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The command's own options."""
    point: dict[str, Any] = {"type": _finite, "nargs": 3, "metavar": ("X", "Y", "Z")}
    switch: dict[str, Any] = {"action": argparse.BooleanOptionalAction}

    where = parser.add_argument_group("what to fire, in metres, Z up")
    one = where.add_mutually_exclusive_group()
    one.add_argument("--from", dest="start", help="the start of one trace", **point)
    where.add_argument("--to", dest="end", help="its end", **point)
    one.add_argument("--overlap", help="list what the shape touches here", **point)
    one.add_argument("--nearest", help="find the nearest point to this one", **point)
    one.add_argument("--traces", type=Path, metavar="LIST", help="many traces, from CSV or JSON")
    one.add_argument(
        "--saved", action="store_true", help="the file's trace objects, as they are set"
    )
    where.add_argument(
        "--fan", type=_finite, metavar="DEGREES", help="a cone about the trace; 360 is a sphere"
    )
    where.add_argument(
        "--count", type=int, default=400, metavar="N", help="in the fan (default: 400)"
    )

    how = parser.add_argument_group("how")
    how.add_argument(
        "--shape",
        type=_shape,
        default="line",
        help="sphere:R, box:X,Y,Z (half extents) or capsule:R,H (half-height)",
    )
    how.add_argument("--rotation", default=(0, 0, 0), help="of the shape, in degrees", **point)
    mode = how.add_mutually_exclusive_group()
    mode.add_argument(
        "--multi", action="store_true", help="the overlaps too, up to the first block"
    )
    mode.add_argument("--test", action="store_true", help="only whether anything blocks")

    seen = parser.add_argument_group("what it sees")
    by = seen.add_mutually_exclusive_group()
    by.add_argument("--channel", metavar="NAME", help="default: Visibility")
    by.add_argument(
        "--object-types", type=_names, metavar="NAME,...", help="all objects of these types"
    )
    by.add_argument("--profile", metavar="NAME", help="as an object of this profile would collide")
    seen.add_argument("--ignore", action="append", metavar="OBJECT", help="may be repeated")
    seen.add_argument("--only", action="append", metavar="OBJECT", help="may be repeated")
    seen.add_argument("--complex", action="store_true", help="hit the meshes, not their colliders")
    seen.add_argument("--cull-back-faces", help="default: as Match Unreal", **switch)
    seen.add_argument("--match-unreal", help="default: as the scene", **switch)
    seen.add_argument(
        "--ini", type=Path, metavar="DefaultEngine.ini", help="a project's channels and profiles"
    )

    voxels = parser.add_argument_group("voxels")
    voxels.add_argument(
        "--policy",
        type=str.lower,
        choices=("supercover", "priority", "interior"),
        help="which cells a line visits at their boundaries (default: supercover)",
    )
    voxels.add_argument("--cells", action="store_true", help="list the cells visited, in order")
    voxels.add_argument("--max-cells", type=int, metavar="N", help="the most to list for a line")
    voxels.add_argument(
        "--unload",
        action="append",
        help="a chunk that is not loaded; may be repeated",
        type=int,
        nargs=3,
        metavar=("X", "Y", "Z"),
    )


def add_formats(group: Any) -> None:
    """What it prints in place of text or JSON."""
    group.add_argument("--csv", action="store_true", help="print a table for a spreadsheet")


def _features(options: argparse.Namespace) -> list[str]:
    may_sweep = options.shape != parse_shape("line") or options.traces or options.saved
    return ["lines", *["sweeps"] * bool(may_sweep), *["nearest"] * bool(options.nearest)]


FEATURES = _features


def before(options: argparse.Namespace) -> None:
    """Refuse options that suit no file."""
    others = options.overlap, options.nearest, options.traces, options.saved
    if bool(options.start) != bool(options.end) or not (options.start or any(others)):
        raise InputError(
            "give --from and --to, or one of --traces, --saved, --overlap and --nearest"
        )
    if options.fan is not None and not (options.start and 0 <= options.fan <= 360):
        raise InputError("--fan takes an angle from 0 to 360, and goes with --from and --to")
    if options.max_cells is not None and not (options.cells and options.max_cells >= 0):
        raise InputError("--max-cells takes a number from 0 up, and goes with --cells")
    if not 1 <= options.count <= _MOST_IN_A_FAN:
        raise InputError(f"--count must be from 1 to {_MOST_IN_A_FAN:,}")
    if (options.overlap or options.nearest) and (options.multi or options.test):
        raise InputError("--multi and --test go with a trace, not with --overlap or --nearest")


def _trace(options: argparse.Namespace) -> "Trace":
    """The trace that the options give; also the defaults for those of a list."""
    modes = ("overlap", "nearest", "multi", "test")
    mode: Any = next((name for name in modes if getattr(options, name)), "single")
    start = tuple(options.start or options.overlap or options.nearest or ())
    settings = jobs.traces.Options(
        mode=mode,
        shape=options.shape,
        channel=options.channel,
        profile=options.profile,
        object_types=options.object_types,
        ignore=tuple(options.ignore) if options.ignore else None,
        only=tuple(options.only) if options.only else None,
        complex=options.complex,
        cull_back_faces=options.cull_back_faces,
        voxel_policy=options.policy,
    )
    return jobs.traces.Trace(
        start, tuple(options.end or start), settings, jobs.traces.quaternion(options.rotation)
    )


def _text(options: argparse.Namespace, outcomes: list[Any], paths: list[Any]) -> str:
    if options.csv:
        first = {"file": str(options.file)} if options.is_batch else {}
        if options.cells:
            return voxel_results.as_csv(paths, first)
        return trace_results.as_csv(outcomes, first)
    cells = [voxel_results.as_text(paths)] if options.cells else []
    return "\n\n".join([trace_results.as_text(outcomes), *cells])


def run(options: argparse.Namespace) -> Result:
    """Open the file and trace."""
    traces = [_trace(options)]
    if options.traces:
        traces = [
            jobs.traces.from_row(row, traces[0], str(options.traces))
            for row in read_traces(options.traces)
        ]
    elif options.fan is not None:
        traces = jobs.traces.as_fan(traces[0], math.radians(options.fan), options.count)
    mirror, warnings = jobs.files.open_scene(options.file, options.frame, options.ini)
    if options.saved:
        traces, more = jobs.files.saved_traces()
        warnings += more
    if options.match_unreal is not None:
        mirror.world.match_unreal = options.match_unreal

    if options.unload:
        jobs.voxels.unload_in(mirror.world, options.unload)

    outcomes = jobs.traces.fire(mirror.world, traces)
    paths = (
        jobs.voxels.paths_of_all(mirror.world, traces, options.max_cells) if options.cells else []
    )
    document = {}
    if options.json or options.is_batch:
        cells = {"paths": voxel_results.as_document(paths)} if options.cells else {}
        document = trace_results.as_document(outcomes) | cells
    if options.json and not options.is_batch:
        return Result("", document, warnings)
    return Result(_text(options, outcomes, paths), document, warnings)
