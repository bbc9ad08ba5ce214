"""Firing the traces that a scene holds, and laying new ones."""

import dataclasses
import time
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np
from bpy.types import Context, Object
from mathutils import Vector

from ...core import Body, HitBatch, InputError, Ray
from ...formats.shape_spec import ShapeSpec
from ...scene.common.caches import file_cache
from ...scene.common.units import as_typed, shortest
from ...scene.sync.mirror import Mirror, mirror_of
from ...scene.traces.objects import is_in_scene, traces_in
from ..common import picking
from .firing import LINE, Trace, TraceOptions, TraceResult, as_fan, fire, fire_fan, swept_shape

CLEARANCE = 0.02
"""Metres between a surface and a trace that is laid on it: about Unreal's gap under a character."""

_NUDGES = 4


@dataclass(eq=False)
class TraceObjectResult:
    """A trace object's result: an outcome, or a fan's hits, or neither if it cannot be fired."""

    name: str
    unit: float
    warnings: list[str] = field(default_factory=list)
    trace: Trace | None = None
    outcome: TraceResult | None = None
    fan: HitBatch | None = None
    seconds: float = 0.0
    counters: tuple[int, ...] = (0, 0, 0)
    """The queries made, the nodes visited and the triangles tested."""


_last: dict[int, tuple[Any, TraceObjectResult]] = file_cache()
"""Each trace object's last result, with all that it depended on."""


def shape_spec(settings: Any, unit: float) -> ShapeSpec:
    """The shape that some `SweptShape` properties give, in metres."""
    sizes = {
        "LINE": (),
        "SPHERE": (settings.radius,),
        "CAPSULE": (settings.radius, max(settings.radius, settings.half_height)),
        "BOX": settings.half_extents[:],
    }[settings.shape]
    return ShapeSpec(settings.shape.lower(), tuple(as_typed(size * unit) for size in sizes))


def _options(start: Object, context: Context, mirror: Mirror, warnings: list[str]) -> TraceOptions:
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


def _describe(start: Object, context: Context, mirror: Mirror) -> TraceObjectResult:
    """The trace that an object stands for, not yet fired."""
    fired, end = TraceObjectResult(start.name, mirror.unit), start.hitscan.trace.end
    options = _options(start, context, mirror, fired.warnings)
    if not is_in_scene(end, context):
        fired.warnings.append("Its end has been deleted: choose another object as its End")
        return fired
    first, last = (
        tuple(shortest(part) * mirror.unit for part in each.matrix_world.translation[:])
        for each in (start, end)
    )
    fired.trace = Trace(first, last, options, start.matrix_world.decompose()[1][:], start.name)
    return fired


def _work(mirror: Mirror) -> tuple[int, ...]:
    counters = mirror.world.counters
    return counters.queries, counters.nodes, counters.triangles


def _fire(start: Object, fired: TraceObjectResult, mirror: Mirror) -> None:
    settings, started, before = start.hitscan.trace, time.perf_counter(), _work(mirror)
    try:
        if settings.kind == "FAN":
            fired.fan = fire_fan(mirror.world, fired.trace, settings.spread, settings.count)
        else:
            [fired.outcome] = fire(mirror.world, [fired.trace])
    except InputError as error:
        fired.warnings.append(str(error))
    fired.seconds = time.perf_counter() - started
    fired.counters = tuple(now - then for now, then in zip(_work(mirror), before, strict=True))


def fire_trace_objects(context: Context, starts: list[Object]) -> list[TraceObjectResult]:
    """Fire trace objects. One for which nothing has changed gives the same result object again."""
    mirror, fresh = mirror_of(context.scene), []
    for start in starts:
        fired, settings = _describe(start, context, mirror), start.hitscan.trace
        fan = settings.kind, settings.spread, settings.count
        key = mirror.revision, fired.trace, [*fired.warnings], fan
        if _last.get(start.session_uid, (None,))[0] != key:
            if fired.trace:
                _fire(start, fired, mirror)
            _last[start.session_uid] = key, fired
        fresh.append(_last[start.session_uid][1])
    for uid in [uid for uid, (key, _) in _last.items() if key[0] != mirror.revision]:
        del _last[uid]  # or it would keep an old world alive
    return fresh


def saved_traces() -> tuple[list[Trace], list[str]]:
    """The traces of every trace object, a fan's one by one, and any warnings."""
    context = bpy.context
    mirror, traces, warnings = mirror_of(context.scene), [], []
    for start in sorted(traces_in(context), key=lambda each: each.name):
        fired, settings = _describe(start, context, mirror), start.hitscan.trace
        warnings += [f"'{start.name}': {warning}" for warning in fired.warnings]
        if fired.trace:
            trace = dataclasses.replace(fired.trace, place=f"'{start.name}'")
            is_fan = settings.kind == "FAN"
            traces += as_fan(trace, settings.spread, settings.count) if is_fan else [trace]
    if not traces:
        raise InputError("; ".join(["the scene has no trace objects to fire", *warnings]))
    return traces, warnings


def lifted(mirror: Mirror, point: Any, normal: Any, spec: ShapeSpec) -> Vector:
    """Where a shape rests just clear of a surface and of those beside it, from metres to units."""
    shape, reach = swept_shape(spec), 0.0
    if spec.kind == "box":
        reach = np.abs(normal) @ spec.sizes
    elif spec.kind != "line":
        reach = spec.sizes[0] + abs(normal[2]) * (spec.sizes[-1] - spec.sizes[0])
    centre = point + normal * (reach + CLEARANCE)
    for _ in range(_NUDGES if shape else 0):
        if overlap := mirror.world.trace(centre, centre, shape):
            centre = centre + overlap.normal * (overlap.penetration_depth + CLEARANCE)
    return Vector((centre / mirror.unit).tolist())


def endpoint_at_pixel(context: Context, x: float, y: float, settings: Any) -> Vector | None:
    """Where a trace's end goes if it is laid at a pixel; None over empty space."""
    found, mirror = picking.pick(context, x, y, complex=False), mirror_of(context.scene)
    if found is None:
        return None
    normal = -found.hit.normal if found.hit.back_face else found.hit.normal
    return lifted(mirror, found.hit.point, normal, shape_spec(settings, mirror.unit))


def default_trace_length(context: Context, start: Vector, direction: Vector, least: float) -> float:
    """A length for a new trace: somewhat past the first thing ahead, and at least `least`."""
    mirror = mirror_of(context.scene)
    hit = mirror.world.raycast(Ray(start * mirror.unit, direction))
    return max(least, 1.25 * hit.t / mirror.unit if hit else 0)
