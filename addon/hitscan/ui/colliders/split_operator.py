"""The operator that splits colliders by a plane, which is drawn as a line in the viewport."""

import math
from typing import Any

import bpy
from bpy.props import EnumProperty, FloatVectorProperty
from bpy.types import Context, Event
from bpy_extras.view3d_utils import region_2d_to_location_3d, region_2d_to_vector_3d
from mathutils import Vector

from ... import jobs
from ...errors import InputError, SetupError
from ...wording import format_count
from ..common import drawing
from ..common.layouts import enable_property_split
from ..common.operators import show_key_hints
from .edit_operators import EditOperator, active_first

_KEY_HINTS = (
    ("MOUSE_LMB_DRAG", "Draw the Cut"),
    ("EVENT_CTRL", "Snap Angle"),
    ("EVENT_SHIFT", "Free Angle"),
    ("EVENT_ESC", "Cancel"),
)
_NAVIGATION = ("MIDDLEMOUSE", "WHEEL", "TRACKPAD", "NUMPAD", "NDOF")
"""The beginnings of the names of the events that move the view."""
_ANGLE_STEP = math.radians(15)
_MIN_LINE = 4
"""The shortest line that gives a direction, in pixels. Anything shorter is a stray click."""


class SplitCollider(EditOperator):
    """Cut the selected colliders in two along a line that you draw. A box cut square gives boxes"""

    bl_idname = "hitscan.split_collider"
    bl_label = "Split Collider"

    plane_co: FloatVectorProperty(
        name="Plane Point",
        description="A point on the plane, in the world. By default it is the collider's center",
        subtype="TRANSLATION",
        options={"SKIP_SAVE"},
    )
    plane_no: FloatVectorProperty(
        name="Plane Normal",
        description="The way that the plane faces. By default it is the collider's longest side",
        subtype="XYZ",
        default=(0, 0, 1),
        soft_min=-1,
        soft_max=1,
        options={"SKIP_SAVE"},
    )
    keep: EnumProperty(
        name="Keep",
        description="Which parts to keep",
        items=(
            ("BOTH", "Both", "Keep both parts"),
            ("FRONT", "Front", "Keep only the part that the normal points to"),
            ("BACK", "Back", "Keep only the part behind the plane"),
        ),
        options={"SKIP_SAVE"},
    )

    _draw_handler: Any = None

    def draw(self, _context: Context) -> None:
        layout = enable_property_split(self.layout)
        layout.prop(self, "plane_co")
        layout.prop(self, "plane_no")
        layout.row().prop(self, "keep", expand=True)

    def run(self, context: Context) -> bool:
        editing, objects = jobs.colliders.editing, active_first(context)
        if unset := [e for e in ("plane_co", "plane_no") if not self.properties.is_property_set(e)]:
            default = dict(
                zip(("plane_co", "plane_no"), editing.halving_plane(objects), strict=True)
            )
            for name in unset:
                setattr(self, name, default[name])
        plane = editing.Plane(self.plane_co[:], self.plane_no[:])
        done = editing.split(objects, plane, self.keep, context.scene.hitscan.fit.max_vertices)
        if not done.sources:
            self.report_warnings(done.warnings)
            return self.options.is_repeat  # so that the plane can be adjusted back
        self.report_summary(f"split {format_count(done.sources, 'collider')}", done.warnings)
        return True

    def invoke(self, context: Context, _event: Event) -> set[Any]:
        """Wait for a line to be drawn, unless a plane is given or there is no viewport."""
        is_given = any(map(self.properties.is_property_set, ("plane_co", "plane_no")))
        if is_given or context.area is None or context.area.type != "VIEW_3D":
            return self.execute(context)
        self._line: list[Vector] = []
        self._region: Any = None
        self._draw_handler = bpy.types.SpaceView3D.draw_handler_add(
            self._draw_line, (), "WINDOW", "POST_PIXEL"
        )
        context.window.cursor_modal_set("CROSSHAIR")
        show_key_hints(context, _KEY_HINTS)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def _draw_line(self) -> None:
        if self._line and bpy.context.region == self._region:
            batch = drawing.line_batch([(each.x, each.y, 0) for each in self._line])
            with drawing.alpha_blending():
                drawing.draw_lines(batch, (0, 0, 0, 0.7), 3.5)
                drawing.draw_lines(batch, (1, 1, 1, 1), 1.5)

    def _start_line(self, context: Context, event: Event) -> None:
        """Begin the line in the view under the mouse, which is one of four in Quad View."""
        for region in (each for each in context.area.regions if each.type == "WINDOW"):
            pixel = Vector((event.mouse_x - region.x, event.mouse_y - region.y))
            if 0 <= pixel.x < region.width and 0 <= pixel.y < region.height:
                self._region, self._line = region, [pixel, pixel]

    def _extend_line(self, event: Event) -> None:
        """Move the line's end to the mouse. With Ctrl, its angle is a multiple of 15 degrees."""
        start, region = self._line[0], self._region
        offset = Vector((event.mouse_x - region.x, event.mouse_y - region.y)) - start
        if event.ctrl:
            angle = round(math.atan2(offset.y, offset.x) / _ANGLE_STEP) * _ANGLE_STEP
            offset = Vector((math.cos(angle), math.sin(angle))) * offset.length
        self._line[1] = start + offset
        region.tag_redraw()

    def _cut_along_line(self, context: Context, *, snaps: bool) -> set[Any]:
        """Split by the plane that holds the line and the direction of sight."""
        view, editing = (self._region, self._region.data), jobs.colliders.editing
        depth = self._region.data.view_location
        start, end = (region_2d_to_location_3d(*view, each, depth) for each in self._line)
        normal = (end - start).normalized().cross(region_2d_to_vector_3d(*view, self._line[0]))
        try:
            self.plane_co, self.plane_no = editing.squared_plane(
                active_first(context), editing.Plane(start[:], normal[:]), snaps=snaps
            )
        except (InputError, SetupError) as error:
            self.report_error(error)
            return {"CANCELLED"}
        return self.execute(context)

    def modal(self, context: Context, event: Event) -> set[Any]:
        if event.type in {"ESC", "RIGHTMOUSE"} and event.value == "PRESS":
            self.cancel(context)
            return {"CANCELLED"}
        if not self._line:
            if event.type.startswith(_NAVIGATION):
                return {"PASS_THROUGH"}
            if event.type == "LEFTMOUSE" and event.value == "PRESS":
                self._start_line(context, event)
            return {"RUNNING_MODAL"}
        self._extend_line(event)
        if event.type == "LEFTMOUSE" and event.value == "RELEASE":
            if (self._line[1] - self._line[0]).length >= _MIN_LINE:
                self.cancel(context)
                return self._cut_along_line(context, snaps=not event.shift)
            self._line = []
        return {"RUNNING_MODAL"}

    def cancel(self, context: Context) -> None:
        """Remove the line, the crosshair and the key hints."""
        if self._draw_handler is not None:
            bpy.types.SpaceView3D.draw_handler_remove(self._draw_handler, "WINDOW")
            self._draw_handler = None
            context.window.cursor_modal_restore()
            context.workspace.status_text_set(None)
            drawing.redraw_viewports()


CLASSES = (SplitCollider,)
