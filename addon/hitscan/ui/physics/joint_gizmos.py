"""The handles on the active joint's axis, limits and anchor, and the operator that drags one."""

import math
from typing import Any

import bpy
from bpy.props import EnumProperty, FloatProperty, FloatVectorProperty
from bpy.types import Context, Event, Object
from bpy_extras.view3d_utils import location_3d_to_region_2d, region_2d_to_location_3d
from mathutils import Matrix, Vector

from ...errors import InputError
from ...scene.assets.constraints import ANGULAR_AXES, LINEAR_AXES, axis_label
from ...scene.assets.joint_anchors import local_anchor
from ...scene.common.transforms import TransformSnapshot
from ...scene.common.units import metres_per_unit
from ...scene.common.versions import is_editable
from ...scene.physics import live, start_state
from ...scene.physics.joint_handles import JointView, Limit
from ...scene.physics.joint_objects import active_joint
from ..colliders.gizmos import SideHandle
from ..common import drawing
from ..common.background import jobs_holding_scene
from ..common.formatting import format_length
from ..common.layouts import enable_property_split
from ..common.operators import PlainOperator, poll_object_mode, show_key_hints

_ENDS = "LOWER", "UPPER"
_HANDLES = (
    ("AXIS", "Axis", "The direction of the joint's axis"),
    ("ANCHOR", "Second Anchor", "Where a rope, a rod or a spring meets its second object"),
    *(
        (f"{axis.upper()}_{end}", f"{axis_label(axis)} {end.title()}", "One end of a limit")
        for axis in LINEAR_AXES + ANGULAR_AXES
        for end in _ENDS
    ),
)
_KEY_HINTS = ("EVENT_CTRL", "Snap"), ("EVENT_ESC", "Cancel")
_SNAP_ANGLE, _SNAP_METRES = math.radians(5), 0.1
_SEARCH_STEPS = 90, 30
"""The values on each side that a drag tries: first widely, and then between the best two."""


def shown_joint(context: Context) -> Object | None:
    """Return the active joint if it is selected and visible, and no simulation has moved it."""
    joint = active_joint(context) if context.mode == "OBJECT" else None
    is_still = not (live.state.drop or start_state.is_stepped(context.scene))
    is_shown = joint and joint.select_get() and joint.visible_get()
    return joint if is_shown and is_still else None


def _limit_for(view: JointView, handle: str) -> tuple[Limit, int] | None:
    """Return the limit that a handle belongs to and which end of it, or None if there is none."""
    axis, _, end = handle.rpartition("_")
    return next(((e, _ENDS.index(end)) for e in view.limits() if e.axis.upper() == axis), None)


def handle_positions(joint: Object) -> dict[str, Vector]:
    """Return where each of a joint's handles is. A locked axis has none."""
    view = JointView(joint)
    found = {"AXIS": view.axis_tip if joint.type == "EMPTY" else None, "ANCHOR": view.anchor}
    for limit in view.limits():
        is_locked = limit.ends[0] == limit.ends[1] and joint.rigid_body_constraint.type[0] == "G"
        for name, value in () if is_locked else zip(_ENDS, limit.ends, strict=True):
            found[f"{limit.axis.upper()}_{name}"] = limit.point_at(value)
    return {name: point for name, point in found.items() if point is not None}


def _value_under_mouse(context: Context, limit: Limit, value: float, mouse: Vector) -> float:
    """Return the value near `value` whose point is drawn nearest to the mouse.

    Unlike meeting the arc's plane, this works when the arc is seen edge on.
    """

    def distance(candidate: float) -> float:
        point = limit.point_at(candidate)
        pixel = location_3d_to_region_2d(context.region, context.region_data, point)
        return (pixel - mouse).length if pixel else math.inf

    reach = math.pi / 2 if limit.arm else context.region_data.view_distance
    for count in _SEARCH_STEPS:
        steps = sorted(range(-count, count + 1), key=abs)
        value, reach = min((value + reach * e / count for e in steps), key=distance), reach / count
    return value


class AdjustJoint(PlainOperator):
    """Drag to change this limit, axis or anchor of the joint"""

    bl_idname = "hitscan.adjust_joint"
    bl_label = "Adjust Joint"
    bl_options = {"REGISTER", "UNDO", "BLOCKING", "INTERNAL"}

    handle: EnumProperty(name="Handle", description="What is changed", items=_HANDLES)
    angle: FloatProperty(
        name="Angle", description="The limit of a turn", subtype="ANGLE", options={"SKIP_SAVE"}
    )
    distance: FloatProperty(
        name="Distance",
        description="The limit of a move",
        subtype="DISTANCE",
        options={"SKIP_SAVE"},
    )
    direction: FloatVectorProperty(
        name="Axis", description="In the scene's space", subtype="XYZ", options={"SKIP_SAVE"}
    )
    point: FloatVectorProperty(
        name="Anchor", description="In the scene", subtype="TRANSLATION", options={"SKIP_SAVE"}
    )

    @classmethod
    def poll(cls, context: Context) -> bool:
        if not poll_object_mode(cls, context):
            return False
        cls.poll_message_set("Select a joint that can be edited")
        return bool((joint := active_joint(context)) and is_editable(joint))

    @classmethod
    def description(cls, _context: Context, properties: Any) -> str:
        label = next(label for name, label, _ in _HANDLES if name == properties.handle)
        return f"Drag to change the joint's {label}"

    @property
    def _field(self) -> str:
        """The name of the property that holds the handle's value."""
        fields = {"AXI": "direction", "ANC": "point", "LIN": "distance", "ANG": "angle"}
        return fields[self.handle[:3]]

    def draw(self, _context: Context) -> None:
        enable_property_split(self.layout).prop(self, self._field)

    def run(self, context: Context) -> bool:
        joint = active_joint(context)
        view = JointView(joint)
        if found := _limit_for(view, self.handle):
            setattr(self, self._field, found[0].set_end(found[1], getattr(self, self._field)))
        elif self.handle not in handle_positions(joint):
            raise InputError(f"'{joint.name}' has no such limit, axis or anchor")
        elif self.handle == "ANCHOR":
            view.move_anchor(Vector(self.point))
        elif any(self.direction):
            view.aim_axis(Vector(self.direction))
        live.mark_stale()
        return True

    def invoke(self, context: Context, event: Event) -> set[Any]:
        joint = active_joint(context)
        start = handle_positions(joint).get(self.handle)
        if not (start and context.region_data) or self.properties.is_property_set(self._field):
            return self.execute(context)
        self._view, self._start, self._has_moved = JointView(joint), start, False
        self._transform, self._limit = (
            TransformSnapshot.of(joint),
            _limit_for(self._view, self.handle),
        )
        self._stored: list[tuple[Any, str, Any]] = []
        if self._limit:
            limit, end = self._limit
            name = limit.lower_name if limit.lower_name and not end else limit.upper_name
            self._stored, self._value = (
                [(limit.owner, name, getattr(limit.owner, name))],
                limit.ends[end],
            )
        elif self.handle == "ANCHOR":
            extras = joint.hitscan.joint
            self._stored = [
                (extras, "anchor", local_anchor(joint)),
                (extras, "length", extras.length),
            ]
        pixel = location_3d_to_region_2d(context.region, context.region_data, start)
        mouse = Vector((event.mouse_region_x, event.mouse_region_y))
        self._grip = (pixel or mouse) - mouse
        show_key_hints(context, _KEY_HINTS)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def _restore(self, context: Context) -> None:
        """Put the joint back as it was before the drag."""
        for owner, name, value in self._stored:
            setattr(owner, name, value)
        if self.handle == "AXIS":
            self._transform.apply_to(active_joint(context))
            context.view_layer.update()

    def _follow_mouse(self, context: Context, event: Event) -> None:
        """Change the joint for the mouse's position, and for whether Ctrl is held."""
        mouse = Vector((event.mouse_region_x, event.mouse_region_y)) + self._grip
        point = region_2d_to_location_3d(context.region, context.region_data, mouse, self._start)
        metre = 1 / metres_per_unit(context.scene)
        value: Any
        if self._limit:
            self._value = _value_under_mouse(context, self._limit[0], self._value, mouse)
            step = _SNAP_ANGLE if self._field == "angle" else _SNAP_METRES * metre
            value = round(self._value / step) * step if event.ctrl else self._value
        elif self.handle == "AXIS":
            value = (point - self._view.origin).normalized()
            largest = max(map(abs, value))
            value = [each * (abs(each) == largest) for each in value] if event.ctrl else value
        else:
            step = _SNAP_METRES * metre
            value = [round(each / step) * step for each in point[:]] if event.ctrl else point
        setattr(self, self._field, value)
        self._restore(context)
        self._has_moved = self.run(context)
        if self._limit:
            length = format_length(context.scene, self.distance)
            text = f"{math.degrees(self.angle):.1f}°" if self._field == "angle" else length
            context.area.header_text_set(f"Limit: {text}")
        drawing.redraw_viewports()

    def modal(self, context: Context, event: Event) -> set[Any]:
        is_over = (event.type, event.value) in {("LEFTMOUSE", "RELEASE"), ("RET", "PRESS")}
        if event.type in {"ESC", "RIGHTMOUSE"} or (is_over and not self._has_moved):
            self.cancel(context)
            return {"CANCELLED"}
        if is_over:
            drawing.clear_modal_texts(context)
            return {"FINISHED"}
        if event.type == "MOUSEMOVE" or event.type.endswith("_CTRL"):
            self._follow_mouse(context, event)
        return {"RUNNING_MODAL"}

    def cancel(self, context: Context) -> None:
        """Put the joint back as it was."""
        self._restore(context)
        drawing.clear_modal_texts(context)


def axis_colour(context: Context, axis: str) -> drawing.Colour:
    """Return the theme's colour for the X, Y or Z with which the name of an axis ends."""
    theme = context.preferences.themes[0].user_interface
    red, green, blue = getattr(theme, f"axis_{axis[-1].lower()}")[:3]
    return red, green, blue, 1.0


class JointGizmos(bpy.types.GizmoGroup):
    bl_idname = "HITSCAN_GGT_joint"
    bl_label = "Joint"
    bl_space_type = "VIEW_3D"
    bl_region_type = "WINDOW"
    bl_options = {"3D", "PERSISTENT", "SHOW_MODAL_ALL"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        joint = shown_joint(context)
        return bool(joint and is_editable(joint) and not jobs_holding_scene())

    def setup(self, context: Context) -> None:
        for name, _, _ in _HANDLES:
            handle, axis = self.gizmos.new(SideHandle.bl_idname), name.rpartition("_")[0]
            handle.target_set_operator(AdjustJoint.bl_idname).handle = name
            handle.color = (axis_colour(context, axis) if axis else drawing.HIGHLIGHT_COLOUR)[:3]
            handle.color_highlight = 1, 1, 1
            handle.use_draw_modal = True

    def draw_prepare(self, context: Context) -> None:
        """Put each handle in its place, and hide those that the joint does not have."""
        joint = shown_joint(context)
        positions = handle_positions(joint) if joint else {}
        for (name, _, _), gizmo in zip(_HANDLES, self.gizmos, strict=True):
            if name in positions:
                gizmo.matrix_basis = Matrix.Translation(positions[name])
            gizmo.hide = not (name in positions or gizmo.is_modal)


CLASSES = (AdjustJoint, JointGizmos)
