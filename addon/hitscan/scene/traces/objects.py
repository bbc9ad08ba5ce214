"""Finding and making the empties that stand for traces. Nothing here loads the core."""

from typing import Any

from bpy.types import Context, Object
from mathutils import Vector

from ..common.empties import add_empty
from ..common.listing import listed
from ..common.roles import settings_of

_HANDLE_SIZE = 0.15
"""Metres."""


def is_trace(candidate: Object) -> bool:
    """Whether an object is the start of a trace or a fan."""
    settings = settings_of(candidate)
    return (
        settings is not None and settings.is_property_set("trace") and settings.trace.kind != "NONE"
    )


def traces_in(context: Context) -> list[Object]:
    """The starts of the view layer's traces, hidden or not. It is cheap enough for every redraw."""
    return listed(context, is_trace)


def expecting(context: Context) -> list[Object]:
    """The starts of those that expect anything, by name."""
    return sorted(
        (each for each in traces_in(context) if each.hitscan.trace.expect != "NOTHING"),
        key=lambda each: each.name,
    )


def active_trace(context: Context) -> Object | None:
    """The start of the trace whose start or end is the active object."""
    active = context.view_layer.objects.active
    if active is None or is_trace(active):
        return active
    return next((each for each in traces_in(context) if each.hitscan.trace.end == active), None)


def is_in_scene(candidate: Object | None, context: Context) -> bool:
    """Whether an object has not been deleted. A trace that points to it keeps it in the file."""
    return candidate is not None and (
        candidate.visible_get() or any(each == candidate for each in context.scene.objects)
    )


def _handle(context: Context, name: str, display: Any, place: Vector, unit: float) -> Object:
    handle = add_empty(context, name, display, place)
    handle.empty_display_size, handle.show_in_front = _HANDLE_SIZE / unit, True
    return handle


def add_trace(context: Context, kind: str, start: Vector, end: Vector, unit: float) -> Object:
    """Make a trace's two ends, select them, and return the start."""
    made = _handle(context, kind.title(), "SPHERE", start, unit)
    trace = made.hitscan.trace
    trace.kind, trace.end = kind, _handle(context, f"{made.name} End", "PLAIN_AXES", end, unit)
    trace.object_types.add().name = "WorldStatic"
    trace.end.select_set(False)
    made.select_set(True)
    context.view_layer.objects.active = made
    return made
