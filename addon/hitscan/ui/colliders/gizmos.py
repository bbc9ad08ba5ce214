"""The handles on the active collider's six sides, and the operator that drags one."""

import functools
import math
from typing import Any

import bpy
import gpu
from bpy.props import BoolProperty, EnumProperty, FloatProperty
from bpy.types import Context, Event, Object
from bpy_extras.view3d_utils import (
    location_3d_to_region_2d,
    region_2d_to_origin_3d,
    region_2d_to_vector_3d,
)
from gpu_extras.batch import batch_for_shader
from mathutils import Matrix, Vector
from mathutils.geometry import intersect_line_line

from ... import jobs
from ...errors import InputError, SetupError
from ...scene.colliders.size_properties import DIMENSIONS_BY_KIND
from ...scene.common.roles import is_collider
from ...scene.common.units import metres_per_unit
from ..common import drawing
from ..common.background import jobs_holding_scene
from ..common.formatting import format_length
from ..common.layouts import enable_property_split
from ..common.operators import PlainOperator, poll_object_mode, show_key_hints

_SIDES = tuple(
    (f"{word}_{axis}", f"{symbol}{axis}", f"The side that faces the shape's own {symbol}{axis}")
    for axis in "XYZ"
    for word, symbol in (("POS", "+"), ("NEG", "-"))
)
"""The enum items for a shape's sides, in the order of `resizing.SIDES`."""
_KEY_HINTS = (
    ("EVENT_ALT", "Both Sides"),
    ("EVENT_CTRL", "Snap"),
    ("EVENT_SHIFT", "Precision"),
    ("EVENT_ESC", "Cancel"),
)
_HANDLE_RADIUS, _GRAB_RADIUS = 5.5, 11
"""The radius of a handle, and of the area in which the mouse grabs it, in interface units."""
_END_ON = math.cos(math.radians(8))
"""The cosine of the angle to the line of sight within which a handle cannot be dragged."""
_PRECISION = 0.1
"""The share of the mouse's movement that counts while Shift is held."""
_SNAP_METRES = 0.1
"""The step to which Ctrl rounds a dimension. With Shift as well, it is `_PRECISION` of that."""


def resizable_collider(context: Context) -> Object | None:
    """Return the active object if it is a selected collider of a kind that has dimensions."""
    active = context.view_layer.objects.active
    is_sized = active and is_collider(active) and active.hitscan.shape in DIMENSIONS_BY_KIND
    return active if is_sized and active.select_get() else None


class ResizeCollider(PlainOperator):
    """Drag to move this side of the collider"""

    bl_idname = "hitscan.resize_collider"
    bl_label = "Resize Collider"
    bl_options = {"REGISTER", "UNDO", "BLOCKING", "INTERNAL"}

    side: EnumProperty(name="Side", description="The side that moves", items=_SIDES)
    value: FloatProperty(
        name="Size",
        description="The radius, height or size that the collider has when the side has moved",
        subtype="DISTANCE",
        min=0,
        max=1e9,
        default=1,
        precision=3,
        options={"SKIP_SAVE"},
    )
    centered: BoolProperty(
        name="Both Sides", description="Move the opposite side as well", options={"SKIP_SAVE"}
    )

    @classmethod
    def poll(cls, context: Context) -> bool:
        if not poll_object_mode(cls, context):
            return False
        cls.poll_message_set("Select a box, sphere, capsule, cylinder or hull collider")
        return resizable_collider(context) is not None

    @property
    def _side_index(self) -> int:
        return [name for name, _, _ in _SIDES].index(self.side)

    def draw(self, context: Context) -> None:
        collider, axis = resizable_collider(context), self.side[-1]
        names = DIMENSIONS_BY_KIND[collider.hitscan.shape] if collider else ("size",)
        name = names[-1 if axis == "Z" else 0].title()
        layout = enable_property_split(self.layout)
        layout.prop(self, "value", text=f"Size {axis}" if name == "Size" else name)
        if name != "Radius":
            layout.prop(self, "centered")

    def _apply(self, resizing: Any, value: float) -> None:
        axis, sign = jobs.colliders.resizing.SIDES[self._side_index]
        self.value = resizing.set_dimension(axis, sign, value, centred=self.centered)

    def run(self, context: Context) -> bool:
        resizing = jobs.colliders.resizing.Resizing(resizable_collider(context))
        self._apply(resizing, self.value)
        resizing.confirm()
        return True

    def _distance_along_handle(self, context: Context, event: Event) -> float | None:
        """Return how far along the handle's line its nearest point to the mouse's ray is."""
        view = context.region, context.region_data, (event.mouse_region_x, event.mouse_region_y)
        eye, (position, direction) = region_2d_to_origin_3d(*view), self._handle
        sight = region_2d_to_vector_3d(*view)
        offset = eye - position
        offset -= sight * offset.dot(sight)  # near the handle, float32 is precise enough
        nearest = intersect_line_line(Vector(), direction, offset, offset + sight)
        return nearest[0].dot(direction) if nearest else None

    def invoke(self, context: Context, event: Event) -> set[Any]:
        if context.region_data is None or self.properties.is_property_set("value"):
            return self.execute(context)
        try:
            self._resizing = jobs.colliders.resizing.Resizing(resizable_collider(context))
        except (InputError, SetupError) as error:
            self.report_error(error)
            return {"CANCELLED"}
        self._handle = self._resizing.handles()[self._side_index]
        self._name, self._start = self._resizing.dimension(self._side_index // 2)
        self._last, self._travel = self._distance_along_handle(context, event) or 0.0, 0.0
        show_key_hints(context, _KEY_HINTS)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def _follow_mouse(self, context: Context, event: Event) -> None:
        """Resize the collider for the mouse's position and the keys that are held."""
        distance, rate = self._distance_along_handle(context, event), 1.0
        if event.shift:
            rate = _PRECISION
        if distance is not None:
            self._last, self._travel = distance, self._travel + rate * (distance - self._last)
        if not self._travel:
            return
        self.centered = event.alt
        value = self._start + self._travel * (2 if event.alt and self._name != "Radius" else 1)
        if event.ctrl:
            step = rate * _SNAP_METRES / metres_per_unit(context.scene)
            value = max(round(value / step), 1) * step
        self._apply(self._resizing, min(value, 1e9))
        context.area.header_text_set(f"{self._name}: {format_length(context.scene, self.value)}")

    def modal(self, context: Context, event: Event) -> set[Any]:
        is_over = (event.type, event.value) in {("LEFTMOUSE", "RELEASE"), ("RET", "PRESS")}
        if event.type in {"ESC", "RIGHTMOUSE"} or (is_over and not self._travel):
            self.cancel(context)
            return {"CANCELLED"}
        if is_over:
            self._resizing.confirm()
            drawing.clear_modal_texts(context)
            return {"FINISHED"}
        if event.type == "MOUSEMOVE" or event.type.endswith(("_ALT", "_CTRL", "_SHIFT")):
            self._follow_mouse(context, event)
        return {"RUNNING_MODAL"}

    def cancel(self, context: Context) -> None:
        """Put the collider back as it was."""
        self._resizing.revert()
        drawing.clear_modal_texts(context)


@functools.cache
def _disc() -> Any:
    """Return a GPU batch of a filled circle of radius 1."""
    rim = [
        (math.cos(math.tau * step / 24), math.sin(math.tau * step / 24), 0) for step in range(25)
    ]
    corners = [each for step in range(24) for each in ((0, 0, 0), *rim[step : step + 2])]
    return batch_for_shader(gpu.shader.from_builtin("UNIFORM_COLOR"), "TRIS", {"pos": corners})


def clear_cache() -> None:
    """Free the GPU batch that the handles share."""
    _disc.cache_clear()


class SideHandle(bpy.types.Gizmo):
    """A dot with a dark rim that faces the viewer, and keeps its size on the screen."""

    bl_idname = "HITSCAN_GT_collider_side"

    def draw(self, context: Context) -> None:
        view, position = context.region_data, self.matrix_basis.translation
        depth = (view.perspective_matrix @ position.to_4d()).w
        pixel = 2 * depth / (view.window_matrix[0][0] * context.region.width) * drawing.ui_scale()
        facing = view.view_matrix.inverted().to_quaternion().to_matrix().to_4x4()
        colour = self.color_highlight if self.is_highlight or self.is_modal else self.color
        shader = gpu.shader.from_builtin("UNIFORM_COLOR")
        shader.bind()
        for radius, shade in ((_HANDLE_RADIUS + 1.5, (0.05, 0.05, 0.05)), (_HANDLE_RADIUS, colour)):
            with gpu.matrix.push_pop(), drawing.alpha_blending():
                gpu.matrix.multiply_matrix(Matrix.Translation(position) @ facing)
                gpu.matrix.scale_uniform(radius * pixel)
                shader.uniform_float("color", (*shade[:], 1))
                _disc().draw(shader)

    def test_select(self, context: Context, location: Any) -> int:
        """Return 0 if this is the handle nearest the mouse and is within reach, or else -1."""

        def distance(handle: Any) -> float:
            position = handle.matrix_basis.translation
            pixel = location_3d_to_region_2d(context.region, context.region_data, position)
            return (pixel - Vector(location)).length if pixel and not handle.hide else math.inf

        nearest = min(map(distance, self.group.gizmos))
        return 0 if distance(self) <= min(nearest, _GRAB_RADIUS * drawing.ui_scale()) else -1


class ColliderGizmos(bpy.types.GizmoGroup):
    bl_idname = "HITSCAN_GGT_collider_size"
    bl_label = "Collider Size"
    bl_space_type = "VIEW_3D"
    bl_region_type = "WINDOW"
    bl_options = {"3D", "PERSISTENT", "SHOW_MODAL_ALL"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        collider = resizable_collider(context) if context.mode == "OBJECT" else None
        is_shown = collider and collider.visible_get(viewport=context.space_data)
        return bool(is_shown and not jobs_holding_scene())

    def setup(self, context: Context) -> None:
        theme = context.preferences.themes[0].user_interface
        for side, _, _ in _SIDES:
            handle = self.gizmos.new(SideHandle.bl_idname)
            handle.target_set_operator(ResizeCollider.bl_idname).side = side
            handle.color = getattr(theme, f"axis_{side[-1].lower()}")[:3]
            handle.color_highlight = 1, 1, 1
            handle.use_draw_modal = True

    def draw_prepare(self, context: Context) -> None:
        """Put each handle on its side, and hide those that point along the line of sight."""
        try:
            collider = resizable_collider(context)
            handles = jobs.colliders.resizing.handles_of(collider) if collider else []
        except SetupError:
            handles = []
        view = context.region_data
        eye, backward = (view.view_matrix.inverted().col[each].xyz for each in (3, 2))
        for index, gizmo in enumerate(self.gizmos):
            is_usable = bool(handles)
            if handles:
                position, direction = handles[index]
                sight = (eye - position if view.is_perspective else backward).normalized()
                gizmo.matrix_basis = Matrix.Translation(position)
                is_usable = abs(sight.dot(direction)) < _END_ON
            gizmo.hide = not (is_usable or gizmo.is_modal)


CLASSES = (ResizeCollider, SideHandle, ColliderGizmos)
