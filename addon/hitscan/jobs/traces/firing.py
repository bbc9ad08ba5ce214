"""Firing traces that are described in plain values, as panels, options and lists give them."""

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
from ...formats.messages import located
from ...formats.shape_spec import ShapeSpec
from ...formats.trace_list import TraceRow

Mode: TypeAlias = Literal["single", "multi", "test", "overlap", "nearest"]

LINE = ShapeSpec("line")

MAX_HITS = 500_000
"""Of all the traces that are fired together. Each takes about 4 kB on its way to JSON."""

_TRACES_AT_A_TIME = 1024

_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


@dataclass(frozen=True)
class TraceOptions:
    """How a trace is fired. Traces with equal options run as one batch."""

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
        """The keywords for the world's queries."""
        # With no list among them, the world can keep the query that it makes of them.
        given = {name: value for name, value in vars(self).items() if value is not None}
        return {name: value for name, value in given.items() if name not in {"mode", "shape"}}


@dataclass(frozen=True)
class Trace:
    """One trace, in metres."""

    start: tuple[float, ...]
    end: tuple[float, ...]
    options: TraceOptions = TraceOptions()
    rotation: tuple[float, ...] = (1.0, 0.0, 0.0, 0.0)
    name: str = ""
    place: str = ""
    """Where it was given, for an error to begin with."""


@dataclass
class TraceResult:
    """What a trace found. A test says whether it is blocked, and has no hits."""

    trace: Trace
    blocked: bool
    hits: list[Hit] = field(default_factory=list)


@functools.lru_cache(maxsize=64)
def swept_shape(spec: ShapeSpec) -> SweptShape | None:
    """The core's shape, or None for a line."""
    if spec.kind == "line":
        return None
    if spec.kind == "box":
        return Box(spec.sizes)
    return Sphere(*spec.sizes) if spec.kind == "sphere" else Capsule(*spec.sizes)


def quaternion(degrees: Sequence[float]) -> tuple[float, ...]:
    """A rotation from Euler XYZ angles."""
    return Euler([math.radians(angle % 360) for angle in degrees]).to_quaternion()[:]


def from_row(row: TraceRow, default: Trace, source: str) -> Trace:
    """A row of a trace list. What it leaves open is as in `default`."""
    given: dict[str, Any] = {"shape": row.shape, "ignore": row.ignore, "complex": row.complex}
    given = {name: value for name, value in given.items() if value is not None}
    if row.multi is not None:
        given["mode"] = "multi" if row.multi else "single"
    if row.channel or row.profile or row.object_types:
        given.update(channel=row.channel, profile=row.profile, object_types=row.object_types)
    rotation = default.rotation if row.rotation is None else quaternion(row.rotation)
    options = dataclasses.replace(default.options, **given)
    return Trace(row.start, row.end, options, rotation, row.name, f"{source}, {row.place}")


def fan_ends(start: Sequence[float], end: Sequence[float], spread: float, count: int) -> Array:
    """Ends as far from the start as `end` is, evenly over a cone of this full angle about it."""
    axis = np.subtract(end, start)
    reach = np.linalg.norm(axis)
    axis = axis / reach if reach else np.array([0.0, 0.0, 1.0])
    side = np.cross(axis, np.eye(3)[np.abs(axis).argmin()])
    side /= np.linalg.norm(side)
    steps, up = np.arange(count)[:, None], np.cross(axis, side)
    height = 1 - (1 - math.cos(spread / 2)) * steps / max(count - 1, 1)
    radius = np.sqrt(np.maximum(1 - height**2, 0))
    around = np.cos(steps * _GOLDEN_ANGLE) * side + np.sin(steps * _GOLDEN_ANGLE) * up
    return np.asarray(start) + reach * (height * axis + radius * around)


def as_fan(trace: Trace, spread: float, count: int) -> list[Trace]:
    """The traces of a fan about one."""
    ends = fan_ends(trace.start, trace.end, spread, count).tolist()
    return [
        dataclasses.replace(trace, end=tuple(end), name=f"{trace.name or 'fan'}[{index}]")
        for index, end in enumerate(ends)
    ]


def fire_fan(world: World, trace: Trace, spread: float, count: int) -> HitBatch:
    """The nearest hit of each trace of a fan, as arrays."""
    ends, options = fan_ends(trace.start, trace.end, spread, count), trace.options
    return world.trace_batch(
        trace.start, ends, swept_shape(options.shape), trace.rotation, **options.filters()
    )


def _fire_alike(world: World, traces: list[Trace]) -> list[TraceResult]:
    options = traces[0].options
    shape, filters = swept_shape(options.shape), options.filters()
    starts, ends, turns = zip(*((t.start, t.end, t.rotation) for t in traces), strict=True)
    found: Any
    if options.mode == "test":
        blocked = world.trace_test_batch(starts, ends, shape, turns, **filters).tolist()
        return [TraceResult(*each) for each in zip(traces, blocked, strict=True)]
    if options.mode == "multi":
        found = world.trace_multi_batch(starts, ends, shape, turns, **filters)
    elif options.mode == "overlap":
        found = world.overlap_batch(starts, shape or Sphere(0), turns, **filters)
    elif options.mode == "nearest":
        found = ([hit] if hit else [] for hit in world.nearest_point_batch(starts, **filters))
    elif len(traces) == 1:  # as at each redraw, where a batch's set-up would be most of the cost
        found = [list(filter(None, [world.trace(starts[0], ends[0], shape, turns[0], **filters)]))]
    else:
        batch = world.trace_batch(starts, ends, shape, turns, **filters)
        found = ([hit] if hit else [] for hit in batch)
    return [
        TraceResult(trace, any(hit.blocking_hit for hit in hits), hits)
        for trace, hits in zip(traces, found, strict=True)
    ]


def _blame(world: World, traces: list[Trace]) -> None:
    """Raise the error of the first trace that has one, with its place."""
    while len(traces) > 1:
        half = len(traces) // 2
        try:
            _fire_alike(world, traces[:half])
            traces = traces[half:]
        except InputError:
            traces = traces[:half]
    with located(traces[0].place, ": " if traces[0].place else ""):
        as_vector(traces[0].start, "the start"), as_vector(traces[0].end, "the end")
        _fire_alike(world, traces)


def _parts(indices: list[int]) -> list[list[int]]:
    starts = range(0, len(indices), _TRACES_AT_A_TIME)
    return [indices[start : start + _TRACES_AT_A_TIME] for start in starts]


def fire(world: World, traces: Sequence[Trace]) -> list[TraceResult]:
    """The outcome of each trace."""
    groups: defaultdict[TraceOptions, list[int]] = defaultdict(list)
    for index, trace in enumerate(traces):
        groups[trace.options].append(index)
    outcomes, hit_count = dict[int, TraceResult](), 0
    for indices in (part for group in groups.values() for part in _parts(group)):
        alike = [traces[index] for index in indices]
        try:
            outcomes.update(zip(indices, _fire_alike(world, alike), strict=True))
        except InputError:
            _blame(world, alike)
            raise
        hit_count += sum(len(outcomes[index].hits) for index in indices)
        if hit_count > MAX_HITS:
            raise InputError(f"the traces pass the limit of {MAX_HITS:,} hits; fire fewer at once")
    return [outcomes[index] for index in range(len(traces))]
