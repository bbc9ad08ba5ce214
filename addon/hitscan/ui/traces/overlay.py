"""Trace objects in the viewport, fired anew whenever anything that they depend on has changed."""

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
    from .figures import Figure

_HIDDEN_OPACITY = 0.25
_VERDICTS = {True: ("Passes", (0.3, 1.0, 0.45, 1.0)), False: ("Fails", (1.0, 0.3, 0.25, 1.0))}

_figures: "weakref.WeakKeyDictionary[TraceObjectResult, tuple[str, Figure, Any]]" = (
    weakref.WeakKeyDictionary()
)
_labels: list[tuple[Any, str, drawing.Colour]] = []
"""Left by `draw_lines` for `draw_labels`, which Blender calls next for the same viewport."""


def are_ready(starts: list[Object]) -> bool:
    """Whether these traces can be fired at once. If not, what they need is being compiled."""
    return compiling.can_draw(jobs.traces.features.for_trace_objects(starts))


def figures(context: Context, starts: list[Object]) -> list[tuple["Figure", Any]]:
    """What to draw for each trace, with batches for its lines in plain sight and behind things."""
    from .figures import figure_of

    found = []
    for start, fired in zip(
        starts, jobs.traces.trace_objects.fire_trace_objects(context, starts), strict=True
    ):
        color_by = start.hitscan.trace.color_by
        if fired.trace and _figures.get(fired, ("",))[0] != color_by:
            figure = figure_of(fired, context.scene, color_by)
            faint = figure.colours.copy()
            faint[:, 3] *= _HIDDEN_OPACITY
            batches = [
                drawing.coloured_batch(figure.points, each) for each in (figure.colours, faint)
            ]
            _figures[fired] = color_by, figure, batches
        if fired.trace:
            found.append(_figures[fired][1:])
    return found


def draw_lines() -> None:
    """Draw in the scene's space."""
    context = bpy.context
    _labels.clear()
    starts = [each for each in traces_in(context) if each.visible_get(viewport=context.space_data)]
    if not (starts and context.scene.hitscan.show_traces and are_ready(starts)):
        return
    for figure, (seen, hidden) in figures(context, starts):
        with drawing.blending("GREATER"):
            drawing.draw_coloured_lines(hidden, figure.width)
        with drawing.blending("LESS_EQUAL"):
            drawing.draw_coloured_lines(seen, figure.width)
        _labels.extend(figure.labels)
    if checked := [each for each in starts if each.hitscan.trace.expect != "NOTHING"]:
        verdicts = jobs.checks.expectations.evaluate_expectations(context, checked)
        for start, verdict in zip(checked, verdicts, strict=True):
            _labels.append((start.matrix_world.translation[:], *_VERDICTS[verdict.failure is None]))


def draw_labels() -> None:
    """Draw in the region's pixels."""
    context = bpy.context
    for point, text, colour in _labels:
        if pixel := location_3d_to_region_2d(context.region, context.region_data, point):
            drawing.draw_label(text, pixel.x, pixel.y, colour)


def forget() -> None:
    """Let go of what is on the GPU."""
    _figures.clear()
