"""The Lay Trace tool, which creates a trace by dragging from one surface to another."""

from typing import Any

import bpy
from bpy.props import BoolProperty, FloatVectorProperty
from bpy.types import Context, Event
from bpy_extras.view3d_utils import region_2d_to_location_3d

from ... import jobs
from ...jobs.common.features import Features
from ...scene.common.changes import ObjectRef
from ...scene.traces.objects import attach_end
from ..common import compiling
from ..common.layouts import draw_trace_shape, enable_property_split
from ..common.operators import show_key_hints
from .operators import CreateTraceOperator

_KEY_HINTS = ("MOUSE_LMB", "Release to Lay the Trace"), ("EVENT_ESC", "Cancel")


def _features_for_shape(shape: str) -> Features:
    """Return the kernel features that a trace needs, given its shape's enum identifier."""
    return jobs.traces.features.for_traces(has_shape=shape != "LINE")


def _point_property(name: str, default: tuple[float, float, float]) -> Any:
    """Return an operator property for the position of one end of the trace."""
    description = f"The trace's {name.lower()}"
    return FloatVectorProperty(
        name=name, description=description, default=default, subtype="TRANSLATION"
    )


class LayTrace(CreateTraceOperator):
    """Drag from one surface to another to lay a trace between them, lifted clear of both"""

    bl_idname = "hitscan.lay_trace"
    bl_label = "Lay Trace"
    bl_options = {"REGISTER", "UNDO", "INTERNAL"}

    start: _point_property("Start", (0, 0, 0))
    end: _point_property("End", (0, 1, 0))
    at_eye_height: BoolProperty(
        name="Eye Height",
        description="Where an end of a line is laid on a floor, raise it to the player's eyes",
        default=True,
    )

    def run(self, context: Context) -> bool:
        trace = self.create_trace(context, "TRACE", self.start, self.end)
        if self.move_together:
            attach_end(trace)
        return True

    def _endpoint_at(self, context: Context, pixel: tuple[int, int]) -> Any:
        """Return where an end that is laid at a pixel goes, or None over empty space."""
        return jobs.traces.placing.endpoint_at_pixel(
            context, *pixel, self, at_eye_height=self.at_eye_height
        )

    def invoke(self, context: Context, event: Event) -> set[Any]:
        if context.region_data is None or not compiling.can_draw(_features_for_shape(self.shape)):
            self.report({"INFO"}, "Hitscan is compiling, once only: try again in a moment")
            return {"CANCELLED"}
        self._press_pixel = (
            event.mouse_prev_press_x - context.region.x,
            event.mouse_prev_press_y - context.region.y,
        )
        selection = [ObjectRef.of(each) for each in context.selected_objects]
        trace = self.create_trace(context, "TRACE", self.start, self.end)
        self._trace_address, self._previous_selection = ObjectRef.of(trace), selection
        point = self._endpoint_at(context, self._press_pixel)
        if point is None:
            self.cancel(context)
            self.report({"INFO"}, "Start the drag on a surface")
            return {"CANCELLED"}
        self.start = self.end = trace.location = trace.hitscan.trace.end.location = point
        show_key_hints(context, _KEY_HINTS)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> set[Any]:
        if event.type in {"ESC", "RIGHTMOUSE"}:
            self.cancel(context)
            return {"CANCELLED"}
        if event.type in {"MOUSEMOVE", "LEFTMOUSE"}:
            pixel = event.mouse_region_x, event.mouse_region_y
            point = self._endpoint_at(context, pixel)
            if point is None:  # Over empty space, the end keeps its depth in the view.
                view = context.region, context.region_data
                point = region_2d_to_location_3d(*view, pixel, self.end)
            self.end = self._trace_address.find().hitscan.trace.end.location = point
        if event.type == "LEFTMOUSE" and event.value == "RELEASE":
            context.workspace.status_text_set(None)
            if self.move_together:
                attach_end(self._trace_address.find())
            return {"FINISHED"}
        return {"RUNNING_MODAL"}

    def cancel(self, context: Context) -> None:
        context.workspace.status_text_set(None)
        if trace := self._trace_address.find():
            bpy.data.batch_remove([trace.hitscan.trace.end, trace])
        for each in filter(None, (address.find() for address in self._previous_selection)):
            each.select_set(True)
            context.view_layer.objects.active = each

    def draw(self, _context: Context) -> None:
        draw_trace_shape(enable_property_split(self.layout), self)
        self.layout.prop(self, "start")
        self.layout.prop(self, "end")
        self.layout.prop(self, "move_together")


class TraceTool(bpy.types.WorkSpaceTool):
    """The Lay Trace tool's entry in the 3D viewport's toolbar."""

    bl_space_type = "VIEW_3D"
    bl_context_mode = "OBJECT"
    bl_idname = "hitscan.trace_tool"
    bl_label = "Lay Trace"
    bl_description = "Drag from one surface to another to lay a trace between them"
    bl_icon = "ops.gpencil.primitive_line"
    bl_cursor = "CROSSHAIR"
    bl_keymap = (
        (
            LayTrace.bl_idname,
            {"type": "LEFTMOUSE", "value": "CLICK_DRAG"},
            {"properties": [("move_together", True)]},
        ),
    )

    @staticmethod
    def draw_settings(_context: Context, layout: bpy.types.UILayout, tool: Any) -> None:
        settings = tool.operator_properties(LayTrace.bl_idname)
        draw_trace_shape(layout, settings)
        if settings.shape == "LINE":
            layout.prop(settings, "at_eye_height")

    @staticmethod
    def draw_cursor(context: Context, tool: Any, position: tuple[int, int]) -> None:
        """Start compiling the kernels that a drag needs, and show the progress at the cursor."""
        if not compiling.can_draw(
            _features_for_shape(tool.operator_properties(LayTrace.bl_idname).shape)
        ):
            compiling.draw_notice(context, position)


CLASSES = (LayTrace,)
