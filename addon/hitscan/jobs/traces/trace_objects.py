"""Firing a scene's trace objects.

A trace object is the empty at the start of a trace, so variables call it `start`.
"""

import dataclasses
import time
from dataclasses import dataclass, field
from typing import Any

import bpy
from bpy.types import Context, Object

from ...core import Body, HitBatch, InputError
from ...formats.shape_spec import ShapeSpec
from ...scene.common.caches import file_cache
from ...scene.common.units import as_typed, shortest_decimal
from ...scene.sync.mirror import Mirror, mirror_of
from ...scene.traces.objects import is_in_scene, traces_in
from .firing import LINE, Trace, TraceOptions, TraceResult, fan_traces, fire, fire_fan


@dataclass(eq=False)
class TraceObjectResult:
    """The result of firing one trace object.

    A single trace sets `outcome` and a fan sets `fan`. If it could not be fired, both are None and
    the last warning says why. `unit` is the metres in one of Blender's units.
    """

    name: str
    unit: float
    warnings: list[str] = field(default_factory=list)
    trace: Trace | None = None
    outcome: TraceResult | None = None
    fan: HitBatch | None = None
    seconds: float = 0.0
    counters: tuple[int, ...] = (0, 0, 0)
    """The numbers of queries made, BVH nodes visited and triangles tested."""


_last: dict[int, tuple[Any, TraceObjectResult]] = file_cache()
"""By each trace object's session id: the inputs of its last result, and that result."""


def shape_spec(settings: Any, unit: float) -> ShapeSpec:
    """Return the shape that some `SweptShape` properties describe, with its sizes in metres."""
    sizes = {
        "LINE": (),
        "SPHERE": (settings.radius,),
        "CAPSULE": (settings.radius, max(settings.radius, settings.half_height)),
        "BOX": settings.half_extents[:],
    }[settings.shape]
    return ShapeSpec(settings.shape.lower(), tuple(as_typed(size * unit) for size in sizes))


def _options(start: Object, context: Context, mirror: Mirror, warnings: list[str]) -> TraceOptions:
    """Return a trace object's options, and append a warning for each deleted object they name."""
    settings = start.hitscan.trace
    ignored: list[Body] = []
    for each in (link.object for link in settings.ignored):
        if is_in_scene(each, context):
            ignored += mirror.bodies_of(each)
        else:
            name = f": '{each.name}'" if each else ""
            warnings.append(f"An ignored object has been deleted{name}")
    if settings.ignore_parent and start.parent:
        ignored += mirror.bodies_of(start.parent)
    if settings.only and not is_in_scene(settings.only, context):
        warnings.append(f"Its only object, '{settings.only.name}', has been deleted")
    needs_hit = settings.kind == "FAN" or (settings.mode, settings.expect) == ("TEST", "BLOCKED_BY")
    return TraceOptions(
        mode="single" if needs_hit else settings.mode.lower(),
        shape=shape_spec(settings, mirror.unit) if settings.kind == "TRACE" else LINE,
        channel=settings.channel if settings.by == "CHANNEL" else None,
        profile=settings.profile if settings.by == "PROFILE" else None,
        object_types=tuple(settings.object_types.keys()) if settings.by == "OBJECT_TYPES" else None,
        ignore=tuple(ignored) or None,
        only=tuple(mirror.bodies_of(settings.only)) if settings.only else None,
        complex=settings.complex,
        cull_back_faces={"SCENE": None, "HIT": False, "CULL": True}[settings.back_faces],
        voxel_policy=settings.voxel_policy.lower(),
    )


def _read_trace(start: Object, context: Context, mirror: Mirror) -> TraceObjectResult:
    """Return a result that holds a trace object's trace and warnings, but is not yet fired."""
    result, end = TraceObjectResult(start.name, mirror.unit), start.hitscan.trace.end
    options = _options(start, context, mirror, result.warnings)
    if not is_in_scene(end, context):
        result.warnings.append("Its end has been deleted: choose another object as its End")
        return result
    first, last = (
        tuple(shortest_decimal(part) * mirror.unit for part in each.matrix_world.translation[:])
        for each in (start, end)
    )
    result.trace = Trace(first, last, options, start.matrix_world.decompose()[1][:], start.name)
    return result


def _counter_totals(mirror: Mirror) -> tuple[int, ...]:
    """Return the world's running totals of queries, BVH nodes visited and triangles tested."""
    counters = mirror.world.counters
    return counters.queries, counters.nodes, counters.triangles


def _fire(start: Object, result: TraceObjectResult, mirror: Mirror) -> None:
    """Fire the trace in `result`, and store its hits, or its error as a warning, and its cost."""
    settings, started, before = start.hitscan.trace, time.perf_counter(), _counter_totals(mirror)
    try:
        if settings.kind == "FAN":
            result.fan = fire_fan(mirror.world, result.trace, settings.spread, settings.count)
        else:
            [result.outcome] = fire(mirror.world, [result.trace])
    except InputError as error:
        result.warnings.append(str(error))
    result.seconds = time.perf_counter() - started
    result.counters = tuple(
        now - then for now, then in zip(_counter_totals(mirror), before, strict=True)
    )


def fire_trace_objects(context: Context, starts: list[Object]) -> list[TraceObjectResult]:
    """Fire trace objects, and return a result for each.

    If nothing that a trace depends on has changed, the very same result object is returned again.
    """
    mirror, results = mirror_of(context.scene), []
    for start in starts:
        result, settings = _read_trace(start, context, mirror), start.hitscan.trace
        fan = settings.kind, settings.spread, settings.count
        key = mirror.revision, result.trace, [*result.warnings], fan
        if _last.get(start.session_uid, (None,))[0] != key:
            if result.trace:
                _fire(start, result, mirror)
            _last[start.session_uid] = key, result
        results.append(_last[start.session_uid][1])
    for uid in [uid for uid, (key, _) in _last.items() if key[0] != mirror.revision]:
        del _last[uid]  # or it would keep an old world alive
    return results


def saved_traces() -> tuple[list[Trace], list[str]]:
    """Return the traces of the open scene's trace objects, with fans expanded, and any warnings.

    A scene with none raises InputError.
    """
    context = bpy.context
    mirror, traces, warnings = mirror_of(context.scene), [], []
    for start in sorted(traces_in(context), key=lambda each: each.name):
        result, settings = _read_trace(start, context, mirror), start.hitscan.trace
        warnings += [f"'{start.name}': {warning}" for warning in result.warnings]
        if result.trace:
            trace = dataclasses.replace(result.trace, source=f"'{start.name}'")
            is_fan = settings.kind == "FAN"
            traces += fan_traces(trace, settings.spread, settings.count) if is_fan else [trace]
    if not traces:
        raise InputError("; ".join(["the scene has no trace objects to fire", *warnings]))
    return traces, warnings
