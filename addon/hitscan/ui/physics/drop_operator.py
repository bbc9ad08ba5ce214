"""The modal Drop operator, which lets props fall while the user drags them, and its opposite."""

from typing import TYPE_CHECKING

from bpy.props import BoolProperty, FloatProperty
from bpy.types import Context, Event, Region

from ... import jobs
from ...scene.physics import dropped_instances
from ...scene.physics.settings import MAX_TIME_LIMIT, TIME_LIMIT
from ...wording import format_count
from ..common.drawing import redraw_viewports
from ..common.operators import PlainOperator, show_key_hints
from ..common.scene_guard import is_navigation
from .simulation_operator import (
    TIME_SLICE_SECONDS,
    SimulationOperator,
    poll_simulation,
)

if TYPE_CHECKING:
    from ...jobs.physics.drop import DropJob
    from ...jobs.physics.simulation_job import SimulationResult

_CONFIRM_KEYS = {"RET", "NUMPAD_ENTER", "SPACE"}
_KEY_HINTS = (
    ("EVENT_RETURN", "Confirm"),
    ("EVENT_ESC", "Cancel"),
    ("MOUSE_LMB_DRAG", "Grab a Prop"),
    ("MOUSE_MMB", "Move the View"),
)


def _viewport_under_mouse(context: Context, event: Event) -> Region | None:
    """Return the main region of the 3D viewport under the mouse, or None if there is none.

    The operator starts from a button in the sidebar, so `context.region` is not that region.
    """
    views = (area for area in context.window.screen.areas if area.type == "VIEW_3D")
    for region in (each for area in views for each in area.regions if each.type == "WINDOW"):
        x, y = event.mouse_x - region.x, event.mouse_y - region.y
        if 0 <= x < region.width and 0 <= y < region.height:
            return region
    return None


class DropProps(SimulationOperator["DropJob"]):
    """Let the selected props fall and settle on the rest of the scene. Drag one to move it"""

    bl_idname = "hitscan.drop"
    bl_label = "Drop"
    bl_options = {"REGISTER", "UNDO"}

    time_limit: FloatProperty(
        name="Time Limit",
        description="For a script: the most seconds to simulate. By default the scene's",
        default=TIME_LIMIT,
        min=0,
        max=MAX_TIME_LIMIT,
        options={"HIDDEN", "SKIP_SAVE"},
    )

    separate_instances: BoolProperty(
        name="Separate Instances",
        description="The instances that an object's Geometry Nodes or particles scatter fall one "
        "by one. If this is off, the whole object falls",
        default=True,
        options={"SKIP_SAVE"},
    )

    _grab_region: Region | None = None
    _has_hints = False

    @classmethod
    def poll(cls, context: Context) -> bool:
        if not poll_simulation(cls, context):
            return False
        cls.poll_message_set("Select the props to drop first")
        return bool(context.selected_objects)

    def start(self, context: Context) -> "DropJob":
        is_given = self.properties.is_property_set("time_limit")
        return jobs.physics.drop.DropJob(
            context.selected_objects,
            self.time_limit if is_given else None,
            separate_instances=self.separate_instances,
        )

    def handle_event(self, context: Context, event: Event) -> bool:
        """Step the drop on a timer event or drag a prop, and return whether the user confirmed."""
        drop = self._job
        if drop.simulation is None:
            if event.type == "TIMER" and not drop.wait_for_simulation(TIME_SLICE_SECONDS):
                self.show_status(context, drop.status)
            return False
        if not self._has_hints:
            show_key_hints(context, _KEY_HINTS)
            self._has_hints = True
        if event.type == "TIMER" and drop.play(TIME_SLICE_SECONDS):
            redraw_viewports()
        elif event.type in {"LEFTMOUSE", "MOUSEMOVE", "WINDOW_DEACTIVATE"}:
            self._update_grab(context, event)
        return event.type in _CONFIRM_KEYS and event.value == "PRESS"

    def _update_grab(self, context: Context, event: Event) -> None:
        """Grab a prop on a left click, drag it as the mouse moves, and release it on
        other events.
        """
        drop, is_press = self._job, event.type == "LEFTMOUSE" and event.value == "PRESS"
        if (
            is_press
            and not is_navigation(event)
            and (view := _viewport_under_mouse(context, event))
        ):
            self._grab_region = view
            drop.start_grab(view, event.mouse_x - view.x, event.mouse_y - view.y)
        elif event.type != "MOUSEMOVE":
            drop.grab = None
        elif drop.grab is not None:
            drop.grab.move_target(
                self._grab_region,
                event.mouse_x - self._grab_region.x,
                event.mouse_y - self._grab_region.y,
            )

    def report_result(self, _context: Context, outcome: "SimulationResult") -> None:
        """Report how many props were dropped, and how many colliders were made for them."""
        made = (
            f", and made {format_count(outcome.colliders, 'collider')}" if outcome.colliders else ""
        )
        instances = sum(each.instance is not None for each in outcome.bodies)
        bones = [each.object for each in outcome.bodies if each.bone is not None]
        props = len(outcome.bodies) - instances - len(bones)
        counts = {"prop": props, "instance": instances, "ragdoll": len(set(bones))}
        dropped = " and ".join(format_count(n, noun) for noun, n in counts.items() if n)
        self.report_summary(f"dropped {dropped}{made}", outcome.warnings)


class ClearDrop(PlainOperator):
    """Put the selected objects' dropped instances back where they were scattered"""

    bl_idname = "hitscan.clear_drop"
    bl_label = "Clear Dropped Instances"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        if not poll_simulation(cls, context):
            return False
        cls.poll_message_set("The active object has no dropped instances")
        active = context.view_layer.objects.active
        return bool(active and dropped_instances.own_drop_modifiers(active))

    def run(self, context: Context) -> bool:
        objects = dict.fromkeys([context.view_layer.objects.active, *context.selected_objects])
        cleared = dropped_instances.clear_drops(objects)
        self.report_summary(f"put back the instances of {format_count(cleared, 'object')}")
        return True


CLASSES = (DropProps, ClearDrop)
