"""Operators that add trace objects, edit their filters, and select the objects that they hit."""

from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty, StringProperty
from bpy.types import Context, Object
from mathutils import Vector

from ... import jobs
from ...errors import InputError
from ...jobs.common.features import Features
from ...scene.common.roles import is_collider
from ...scene.common.units import metres_per_unit
from ...scene.common.versions import is_editable
from ...scene.traces.objects import active_trace, add_trace, attach_end
from ...scene.traces.properties import KINDS, SweptShape
from ...steps import Steps
from ..common.background import BackgroundOperator
from ..common.layouts import draw_trace_shape, enable_property_split
from ..common.operators import JobOperator, PlainOperator, poll_object_mode

_MIN_TRACE_LENGTH = 5.0
"""The least length of a new trace, in metres."""

ORIGINS: tuple[tuple[str, str, str, Any, int], ...] = (
    ("CURSOR", "3D Cursor", "From the 3D cursor, along its Y axis", "CURSOR", 0),
    ("VIEW", "View", "From the viewport's eye, the way that it looks", "VIEW3D", 1),
    ("CAMERA", "Camera", "From the scene's camera, which then carries it", "CAMERA_DATA", 2),
)
"""The enum items that say where Add Trace starts a trace."""

_SIZE_PROPERTIES = ("radius", "half_height", "half_extents")


class CreateTraceOperator(SweptShape, JobOperator):
    """The base of operators that create a trace object, with properties for its swept shape."""

    move_together: BoolProperty(
        name="Move Together",
        description="Parent the end to the start, so that moving the start moves the whole trace",
    )

    @classmethod
    def poll(cls, context: Context) -> bool:
        return poll_object_mode(cls, context)

    def features(self, _context: Context) -> Features:
        return jobs.traces.features.LINES

    def scale_default_sizes(self, context: Context) -> None:
        """Convert each size that the caller did not set from metres to Blender units."""
        for name in _SIZE_PROPERTIES:
            if not self.properties.is_property_set(name):
                setattr(self, name, getattr(self, name) / metres_per_unit(context.scene))

    def create_trace(self, context: Context, kind: str, start: Vector, end: Vector) -> Object:
        """Create a trace object with the operator's shape, and return its start object.

        `start` and `end` are in Blender units.
        """
        self.scale_default_sizes(context)
        trace = add_trace(context, kind, start, end, metres_per_unit(context.scene))
        for name in ("shape", *_SIZE_PROPERTIES):
            setattr(trace.hitscan.trace, name, getattr(self, name))
        return trace


class AddTrace(CreateTraceOperator, BackgroundOperator[object]):
    """Add a trace whose two ends can be dragged, parented and animated"""

    bl_idname = "hitscan.add_trace"
    bl_label = "Add Trace"
    bl_options = {"REGISTER", "UNDO"}

    kind: EnumProperty(name="Kind", description="What to add", items=KINDS, default="TRACE")
    origin: EnumProperty(
        name="From",
        description="Where the trace starts, and which way it goes",
        items=ORIGINS,
    )
    above_cursor: BoolProperty(
        name="Above Cursor",
        description="Take the 3D cursor for the floor: put a line at the player's eye height, "
        "and stand a shape on it",
    )

    def _start_and_direction(self, context: Context) -> tuple[Vector, Vector]:
        """Return the new trace's start and direction, from the 3D cursor, the camera or
        the view.
        """
        if self.origin == "CURSOR":
            start = context.scene.cursor.location.copy()
            if self.above_cursor:
                placing = jobs.traces.placing
                start = placing.position_above_cursor(context, self, is_fan=self.kind == "FAN")
            return start, context.scene.cursor.matrix.col[1].xyz
        if self.origin == "CAMERA":
            if context.scene.camera is None:
                raise InputError("The scene has no camera: add one, or trace from the view")
            matrix = context.scene.camera.matrix_world
            return matrix.translation.copy(), -matrix.col[2].xyz.normalized()
        view = getattr(context.space_data, "region_3d", None)
        if view is None:
            raise InputError("A trace from the view needs a 3D viewport")
        forward = view.view_rotation @ Vector((0, 0, -1))
        if view.view_perspective == "ORTHO":
            return view.view_location - forward * view.view_distance, forward
        matrix = view.view_matrix.inverted()
        return matrix.translation.copy(), -matrix.col[2].xyz

    def start(self, context: Context) -> Steps[object]:
        """Read the scene, which the trace's first redraw would otherwise do all at once."""
        return jobs.common.worlds.mirror_in_steps(context.scene)

    def finish(self, context: Context, _mirror: object) -> bool:
        self.scale_default_sizes(context)
        start, direction = self._start_and_direction(context)
        length = _MIN_TRACE_LENGTH / metres_per_unit(context.scene)
        if self.origin != "CURSOR":
            length = jobs.traces.placing.default_trace_length(context, start, direction, length)
        trace = self.create_trace(context, self.kind, start, start + direction * length)
        if self.move_together:
            attach_end(trace)
        handles = [each for each in (trace, trace.hitscan.trace.end) if each.parent is None]
        for handle in handles if self.origin == "CAMERA" else ():
            handle.parent = context.scene.camera
            handle.matrix_parent_inverse = context.scene.camera.matrix_world.inverted_safe()
        return True

    def draw(self, _context: Context) -> None:
        enable_property_split(self.layout).prop(self, "kind")
        self.layout.prop(self, "origin")
        if self.kind == "TRACE":
            draw_trace_shape(self.layout, self)
        if self.origin == "CURSOR":
            self.layout.prop(self, "above_cursor")
        self.layout.prop(self, "move_together")


class _ActiveTraceOperator(PlainOperator):
    """The base of operators that edit the active trace object, which must be editable."""

    bl_options = {"UNDO", "INTERNAL"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        cls.poll_message_set("Make a trace the active object first")
        start = active_trace(context)
        return start is not None and is_editable(start)


class IgnoreSelected(_ActiveTraceOperator):
    """Have the active trace pass through the other selected objects"""

    bl_idname = "hitscan.ignore_selected"
    bl_label = "Ignore Selected"

    def run(self, context: Context) -> bool:
        start = active_trace(context)
        trace = start.hitscan.trace
        known = {start, trace.end, *(link.object for link in trace.ignored)}
        props = (each.parent if is_collider(each) else each for each in context.selected_objects)
        new = [each for each in dict.fromkeys(props) if each and each not in known]
        for each in new:
            trace.ignored.add().object = each
        if not new:
            self.report_warnings(["Select the objects to ignore, and then the trace"])
        return bool(new)


class StopIgnoring(_ActiveTraceOperator):
    """Take this object off the list"""

    bl_idname = "hitscan.stop_ignoring"
    bl_label = "Stop Ignoring"

    index: IntProperty(name="Index", description="Its place in the list", min=0)

    def run(self, context: Context) -> bool:
        active_trace(context).hitscan.trace.ignored.remove(self.index)
        return True


class ToggleObjectType(_ActiveTraceOperator):
    """Hit objects of this type, or stop hitting them"""

    bl_idname = "hitscan.toggle_object_type"
    bl_label = "Toggle Object Type"

    object_type: StringProperty(name="Object Type", description="Its name")

    def run(self, context: Context) -> bool:
        listed = active_trace(context).hitscan.trace.object_types
        if self.object_type in listed:
            listed.remove(listed.find(self.object_type))
        else:
            listed.add().name = self.object_type
        return True


class SelectObject(PlainOperator):
    """Select this object"""

    bl_idname = "hitscan.select_object"
    bl_label = "Select"
    bl_options = {"UNDO", "INTERNAL"}

    object: StringProperty(name="Object", description="Its name")
    frame: BoolProperty(
        name="Frame", description="Move the view to it, and leave the selection as it is"
    )

    @classmethod
    def description(cls, _context: Context, properties: Any) -> str:
        return "Move the view to this object" if properties.frame else "Select this object"

    def run(self, context: Context) -> bool:
        target: Object = context.view_layer.objects.get(self.object)
        if target is None:
            raise InputError(f"There is no object named '{self.object}' in this view layer")
        selected, active = context.selected_objects, context.view_layer.objects.active
        jobs.common.picking.select(context, target, toggle=False)
        if self.frame and getattr(context.space_data, "region_3d", None):
            region = next(each for each in context.area.regions if each.type == "WINDOW")
            with context.temp_override(region=region):
                bpy.ops.view3d.view_selected("INVOKE_DEFAULT")
            target.select_set(False)
            for each in selected:
                each.select_set(True)
            context.view_layer.objects.active = active
        return True


CLASSES = (AddTrace, IgnoreSelected, StopIgnoring, ToggleObjectType, SelectObject)
