"""The overlay of trace objects, which are fired again whenever their inputs change."""

import weakref
from typing import TYPE_CHECKING, Any

import bpy
from bpy.types import Context, Object
from bpy_extras.view3d_utils import location_3d_to_region_2d

from ... import jobs
from ...scene.traces.objects import traces_in
from ..common import compiling, drawing

if TYPE_CHECKING:
    from ...jobs.traces.trace_objects import TraceObjectResult
    from .overlay_geometry import TraceGeometry

_OCCLUDED_OPACITY = 0.25
_EXPECTATION_LABELS = {
    True: ("Passes", (0.3, 1.0, 0.45, 1.0)),
    False: ("Fails", (1.0, 0.3, 0.25, 1.0)),
}
"""The (text, colour) of a trace's label, by whether it meets its expectation."""

_geometry_cache: "weakref.WeakKeyDictionary[TraceObjectResult, tuple[str, TraceGeometry, Any]]" = (
    weakref.WeakKeyDictionary()
)
"""The (colouring mode, geometry, GPU batches) of each trace result that has been drawn."""
_labels: list[tuple[Any, str, drawing.Colour]] = []
"""The labels that `draw_lines` leaves for `draw_labels`, which runs next for the same viewport."""


def can_fire(starts: list[Object]) -> bool:
    """Return whether the kernels for these trace objects are compiled; if not, start compiling."""
    return compiling.can_draw(jobs.traces.features.for_trace_objects(starts))


def trace_batches(context: Context, starts: list[Object]) -> list[tuple["TraceGeometry", Any]]:
    """Fire the trace objects `starts`, and return (geometry, GPU batches) for each complete one.

    The two batches hold the same lines: at full opacity, and faint for drawing where occluded.
    """
    from .overlay_geometry import build_trace_geometry

    drawables = []
    for start, result in zip(
        starts, jobs.traces.trace_objects.fire_trace_objects(context, starts), strict=True
    ):
        color_by = start.hitscan.trace.color_by
        if result.trace and _geometry_cache.get(result, ("",))[0] != color_by:
            geometry = build_trace_geometry(result, context.scene, color_by)
            faint = geometry.colours.copy()
            faint[:, 3] *= _OCCLUDED_OPACITY
            batches = [
                drawing.coloured_line_batch(geometry.points, each)
                for each in (geometry.colours, faint)
            ]
            _geometry_cache[result] = color_by, geometry, batches
        if result.trace:
            drawables.append(_geometry_cache[result][1:])
    return drawables


def draw_lines() -> None:
    """Draw the lines of every visible trace object, and collect their labels (POST_VIEW)."""
    context = bpy.context
    _labels.clear()
    starts = [each for each in traces_in(context) if each.visible_get(viewport=context.space_data)]
    if not (starts and context.scene.hitscan.show_traces and can_fire(starts)):
        return
    for geometry, (visible, occluded) in trace_batches(context, starts):
        with drawing.alpha_blending("GREATER"):
            drawing.draw_coloured_lines(occluded, geometry.width)
        with drawing.alpha_blending("LESS_EQUAL"):
            drawing.draw_coloured_lines(visible, geometry.width)
        _labels.extend(geometry.labels)
    if checked := [each for each in starts if each.hitscan.trace.expect != "NOTHING"]:
        verdicts = jobs.checks.expectations.evaluate_expectations(context, checked)
        for start, verdict in zip(checked, verdicts, strict=True):
            _labels.append(
                (start.matrix_world.translation[:], *_EXPECTATION_LABELS[verdict.failure is None])
            )


def draw_labels() -> None:
    """Draw the trace labels that `draw_lines` collected for this viewport (POST_PIXEL)."""
    context = bpy.context
    for point, text, colour in _labels:
        if pixel := location_3d_to_region_2d(context.region, context.region_data, point):
            drawing.draw_label(text, pixel.x, pixel.y, colour)


def clear_cache() -> None:
    """Free the trace overlay's cached geometry and GPU batches."""
    _geometry_cache.clear()
