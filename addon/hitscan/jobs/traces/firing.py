"""Firing traces that are described in plain values, as panels, options and trace lists
give them.
"""

import dataclasses
import functools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
from mathutils import Euler

from ...core import Box, Capsule, Hit, HitBatch, Sphere, World
from ...core.geometry.convex import SweptShape
from ...core.geometry.inputs import as_vector
from ...core.runtime.arrays import Array
from ...core.voxels.dda import Policy
from ...errors import InputError
from ...formats.messages import error_context
from ...formats.shape_spec import ShapeSpec
from ...formats.trace_list import TraceRow
from ...steps import Status, Steps, complete

Mode: TypeAlias = Literal["single", "multi", "test", "overlap", "nearest"]

LINE = ShapeSpec("line")

MAX_HITS = 500_000
"""The most hits that one call of `fire` may return. Each takes about 4 kB as JSON is made."""

_CHUNK_SIZE = 1024

_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


@dataclass(frozen=True)
class TraceOptions:
    """The mode, shape and filters of a trace. Traces with equal options are fired as one batch."""

    mode: Mode = "single"
    shape: ShapeSpec = LINE
    channel: str | None = None
    profile: str | None = None
    object_types: tuple[str, ...] | None = None
    ignore: tuple[Any, ...] | None = None
    only: tuple[Any, ...] | None = None
    complex: bool = False
    cull_back_faces: bool | None = None
    voxel_policy: Policy | None = None

    def filters(self) -> dict[str, Any]:
        """Return the options that are set, other than mode and shape, as keywords for a query."""
        # With no list among them, the world can keep the query that it makes of them.
        given = {name: value for name, value in vars(self).items() if value is not None}
        return {name: value for name, value in given.items() if name not in {"mode", "shape"}}


@dataclass(frozen=True)
class Trace:
    """One trace to fire. Its ends are in metres, and its shape's rotation is a quaternion."""

    start: tuple[float, ...]
    end: tuple[float, ...]
    options: TraceOptions = TraceOptions()
    rotation: tuple[float, ...] = (1.0, 0.0, 0.0, 0.0)
    name: str = ""
    source: str = ""
    """Where the trace was given, such as a file and a line, to begin an error with."""


@dataclass
class TraceResult:
    """The hits of one trace. In "test" mode there are none, and only `blocked` is known."""

    trace: Trace
    blocked: bool
    hits: list[Hit] = field(default_factory=list)


@functools.lru_cache(maxsize=64)
def swept_shape(spec: ShapeSpec) -> SweptShape | None:
    """Return the core's shape for a shape specification, or None for a line."""
    if spec.kind == "line":
        return None
    if spec.kind == "box":
        return Box(spec.sizes)
    return Sphere(*spec.sizes) if spec.kind == "sphere" else Capsule(*spec.sizes)


def quaternion_from_degrees(degrees: Sequence[float]) -> tuple[float, ...]:
    """Return the quaternion (w, x, y, z) of Euler XYZ angles in degrees."""
    return Euler([math.radians(angle % 360) for angle in degrees]).to_quaternion()[:]


def trace_from_row(row: TraceRow, default: Trace, source: str) -> Trace:
    """Return the trace for a row of the trace list `source`. `default` fills in what it omits."""
    given: dict[str, Any] = {"shape": row.shape, "ignore": row.ignore, "complex": row.complex}
    given = {name: value for name, value in given.items() if value is not None}
    if row.multi is not None:
        given["mode"] = "multi" if row.multi else "single"
    if row.channel or row.profile or row.object_types:
        given.update(channel=row.channel, profile=row.profile, object_types=row.object_types)
    rotation = default.rotation if row.rotation is None else quaternion_from_degrees(row.rotation)
    options = dataclasses.replace(default.options, **given)
    return Trace(row.start, row.end, options, rotation, row.name, f"{source}, {row.location}")


def fan_ends(start: Sequence[float], end: Sequence[float], spread: float, count: int) -> Array:
    """Return `count` points spread evenly over a cone, each as far from `start` as `end` is.

    The cone has its apex at `start`, its axis through `end`, and the full angle `spread`, in
    radians. The points form a Fibonacci spiral: the cosine of the polar angle falls in equal steps
    from 1 to cos(spread / 2), while the azimuth grows by the golden angle.
    """
    axis = np.subtract(end, start)
    length = np.linalg.norm(axis)
    axis = axis / length if length else np.array([0.0, 0.0, 1.0])
    side = np.cross(axis, np.eye(3)[np.abs(axis).argmin()])
    side /= np.linalg.norm(side)
    steps, up = np.arange(count)[:, None], np.cross(axis, side)
    cosine = 1 - (1 - math.cos(spread / 2)) * steps / max(count - 1, 1)
    sine = np.sqrt(np.maximum(1 - cosine**2, 0))
    radial = np.cos(steps * _GOLDEN_ANGLE) * side + np.sin(steps * _GOLDEN_ANGLE) * up
    return np.asarray(start) + length * (cosine * axis + sine * radial)


def fan_traces(trace: Trace, spread: float, count: int) -> list[Trace]:
    """Return `count` named copies of a trace, spread over a cone of `spread` radians about it."""
    ends = fan_ends(trace.start, trace.end, spread, count).tolist()
    return [
        dataclasses.replace(trace, end=tuple(end), name=f"{trace.name or 'fan'}[{index}]")
        for index, end in enumerate(ends)
    ]


def fire_fan(world: World, trace: Trace, spread: float, count: int) -> HitBatch:
    """Fire a fan of `count` traces about one trace, and return each one's first hit, as arrays."""
    ends, options = fan_ends(trace.start, trace.end, spread, count), trace.options
    return world.trace_batch(
        trace.start, ends, swept_shape(options.shape), trace.rotation, **options.filters()
    )


def _fire_batch(world: World, traces: list[Trace]) -> list[TraceResult]:
    """Fire traces that all have the same options as one batch, and return a result for each."""
    options = traces[0].options
    shape, filters = swept_shape(options.shape), options.filters()
    starts, ends, rotations = zip(*((t.start, t.end, t.rotation) for t in traces), strict=True)
    found: Any
    if options.mode == "test":
        blocked = world.trace_test_batch(starts, ends, shape, rotations, **filters).tolist()
        return [TraceResult(*each) for each in zip(traces, blocked, strict=True)]
    if options.mode == "multi":
        found = world.trace_multi_batch(starts, ends, shape, rotations, **filters)
    elif options.mode == "overlap":
        found = world.overlap_batch(starts, shape or Sphere(0), rotations, **filters)
    elif options.mode == "nearest":
        found = ([hit] if hit else [] for hit in world.nearest_point_batch(starts, **filters))
    elif len(traces) == 1:  # as at each redraw, where a batch's set-up would be most of the cost
        found = [
            list(filter(None, [world.trace(starts[0], ends[0], shape, rotations[0], **filters)]))
        ]
    else:
        batch = world.trace_batch(starts, ends, shape, rotations, **filters)
        found = ([hit] if hit else [] for hit in batch)
    return [
        TraceResult(trace, any(hit.blocking_hit for hit in hits), hits)
        for trace, hits in zip(traces, found, strict=True)
    ]


def _raise_first_error(world: World, traces: list[Trace]) -> None:
    """Find the first trace that raises InputError, by bisection, and raise with its source."""
    while len(traces) > 1:
        half = len(traces) // 2
        try:
            _fire_batch(world, traces[:half])
            traces = traces[half:]
        except InputError:
            traces = traces[:half]
    with error_context(traces[0].source, ": " if traces[0].source else ""):
        as_vector(traces[0].start, "the start"), as_vector(traces[0].end, "the end")
        _fire_batch(world, traces)


def _chunks(indices: list[int]) -> list[list[int]]:
    """Split a list of indices into the chunks that are fired at a time."""
    starts = range(0, len(indices), _CHUNK_SIZE)
    return [indices[start : start + _CHUNK_SIZE] for start in starts]


def fire_in_steps(world: World, traces: Sequence[Trace]) -> Steps[list[TraceResult]]:
    """Fire traces in batches of equal options, and return their results in the given order."""
    groups: defaultdict[TraceOptions, list[int]] = defaultdict(list)
    for index, trace in enumerate(traces):
        groups[trace.options].append(index)
    results, hit_count = dict[int, TraceResult](), 0
    for indices in (chunk for group in groups.values() for chunk in _chunks(group)):
        yield Status("Firing traces", len(results) / len(traces))
        batch = [traces[index] for index in indices]
        try:
            results.update(zip(indices, _fire_batch(world, batch), strict=True))
        except InputError:
            _raise_first_error(world, batch)
            raise
        hit_count += sum(len(results[index].hits) for index in indices)
        if hit_count > MAX_HITS:
            raise InputError(f"the traces pass the limit of {MAX_HITS:,} hits; fire fewer at once")
    return [results[index] for index in range(len(traces))]


def fire(world: World, traces: Sequence[Trace]) -> list[TraceResult]:
    """Do all the steps of `fire_in_steps` at once, and return their result."""
    return complete(fire_in_steps(world, traces))
