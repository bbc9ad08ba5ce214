"""Finding and adding the empties that represent traces. Importing this does not load the core."""

from typing import Any

from bpy.types import Context, Object
from mathutils import Matrix, Vector

from ..common.empties import add_empty
from ..common.listing import cached_objects
from ..common.roles import settings_of

_HANDLE_SIZE = 0.15
"""The display size of a trace's start and end empties, in metres."""


def is_trace(candidate: Object) -> bool:
    """Return whether an object is the start of a trace or of a fan of traces."""
    settings = settings_of(candidate)
    return (
        settings is not None and settings.is_property_set("trace") and settings.trace.kind != "NONE"
    )


def traces_in(context: Context) -> list[Object]:
    """Return the start object of each trace in the view layer, hidden or not, from a cache."""
    return cached_objects(context, is_trace)


def traces_with_expectations(context: Context) -> list[Object]:
    """Return the start objects of the traces that have an expected result, sorted by name."""
    return sorted(
        (each for each in traces_in(context) if each.hitscan.trace.expect != "NOTHING"),
        key=lambda each: each.name,
    )


def active_trace(context: Context) -> Object | None:
    """Return the start object of the trace whose start or end is the active object, or None."""
    active = context.view_layer.objects.active
    if active is None or is_trace(active):
        return active
    return next((each for each in traces_in(context) if each.hitscan.trace.end == active), None)


def is_in_scene(candidate: Object | None, context: Context) -> bool:
    """Return whether an object is in the current scene; False for None.

    A deleted object stays in the file, though in no scene, for as long as a trace points to it.
    """
    return candidate is not None and (
        candidate.visible_get() or any(each == candidate for each in context.scene.objects)
    )


def _add_handle(
    context: Context, name: str, display_type: Any, location: Vector, unit: float
) -> Object:
    """Add and return the empty for one end of a trace."""
    handle = add_empty(context, name, display_type, location)
    handle.empty_display_size, handle.show_in_front = _HANDLE_SIZE / unit, True
    return handle


def add_trace(context: Context, kind: str, start: Vector, end: Vector, unit: float) -> Object:
    """Add the start and end empties of a "TRACE" or a "FAN", and select and return the start.

    `start` and `end` are in Blender units, and `unit` is metres per Blender unit.
    """
    start_handle = _add_handle(context, kind.title(), "SPHERE", start, unit)
    trace = start_handle.hitscan.trace
    trace.kind = kind
    trace.end = _add_handle(context, f"{start_handle.name} End", "PLAIN_AXES", end, unit)
    trace.object_types.add().name = "WorldStatic"
    trace.end.select_set(False)
    start_handle.select_set(True)
    context.view_layer.objects.active = start_handle
    return start_handle


def attach_end(start: Object) -> None:
    """Make a new trace's end a child of its start, so that moving the start moves the whole trace.

    Both are selected, so that they are also duplicated and deleted together.
    """
    end = start.hitscan.trace.end
    end.parent, end.matrix_parent_inverse = start, Matrix.Translation(-start.location)
    end.select_set(True)
