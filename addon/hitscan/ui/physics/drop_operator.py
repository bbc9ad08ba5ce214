"""Drop."""

from typing import TYPE_CHECKING

from bpy.props import FloatProperty
from bpy.types import Context, Event, Region

from ... import jobs
from ...formats.messages import count
from ...scene.physics.settings import LONGEST_TIME, TIME_LIMIT
from ..common.drawing import redraw_viewports
from ..common.operators import show_hints
from .simulating import TURN_SECONDS, RunOperator, can_simulate, describe, is_navigation

if TYPE_CHECKING:
    from ...jobs.physics.drop import DropJob
    from ...jobs.physics.simulation_job import SimulationResult

_CONFIRMING = {"RET", "NUMPAD_ENTER", "SPACE"}
_HINTS = (
    ("EVENT_RETURN", "Confirm"),
    ("EVENT_ESC", "Cancel"),
    ("MOUSE_LMB_DRAG", "Grab a Prop"),
    ("MOUSE_MMB", "Move the View"),
)


def _view_under(context: Context, event: Event) -> Region | None:
    """The button is in the sidebar, so the context's own region is no view."""
    views = (area for area in context.window.screen.areas if area.type == "VIEW_3D")
    for region in (each for area in views for each in area.regions if each.type == "WINDOW"):
        x, y = event.mouse_x - region.x, event.mouse_y - region.y
        if 0 <= x < region.width and 0 <= y < region.height:
            return region
    return None


class Drop(RunOperator["DropJob"]):
    """Let the selected props fall and settle on the rest of the scene. Drag one to move it"""

    bl_idname = "hitscan.drop"
    bl_label = "Drop"
    bl_options = {"REGISTER", "UNDO"}

    time_limit: FloatProperty(
        name="Time Limit",
        description="For a script: the most seconds to simulate. By default the scene's",
        default=TIME_LIMIT,
        min=0,
        max=LONGEST_TIME,
        options={"HIDDEN", "SKIP_SAVE"},
    )

    _view: Region | None = None
    _has_hints = False

    @classmethod
    def poll(cls, context: Context) -> bool:
        if not can_simulate(cls, context):
            return False
        cls.poll_message_set("Select the props to drop first")
        return bool(context.selected_objects)

    def start(self, context: Context) -> "DropJob":
        is_given = self.properties.is_property_set("time_limit")
        return jobs.physics.drop.DropJob(
            context.selected_objects, self.time_limit if is_given else None
        )

    def handle(self, context: Context, event: Event) -> bool:
        drop = self._job
        if drop.simulation is None:
            if event.type == "TIMER" and not drop.wait_for_simulation(TURN_SECONDS):
                self.show_status(context, describe(drop))
            return False
        if not self._has_hints:
            show_hints(context, _HINTS)
            self._has_hints = True
        if event.type == "TIMER" and drop.play(TURN_SECONDS):
            redraw_viewports()
        elif event.type in {"LEFTMOUSE", "MOUSEMOVE", "WINDOW_DEACTIVATE"}:
            self._follow_mouse(context, event)
        return event.type in _CONFIRMING and event.value == "PRESS"

    def _follow_mouse(self, context: Context, event: Event) -> None:
        drop, is_press = self._job, event.type == "LEFTMOUSE" and event.value == "PRESS"
        if is_press and not is_navigation(event) and (view := _view_under(context, event)):
            self._view = view
            drop.start_grab(view, event.mouse_x - view.x, event.mouse_y - view.y)
        elif event.type != "MOUSEMOVE":
            drop.grab = None
        elif drop.grab is not None:
            drop.grab.move_target(
                self._view, event.mouse_x - self._view.x, event.mouse_y - self._view.y
            )

    def conclude(self, _context: Context, outcome: "SimulationResult") -> None:
        made = f", and made {count(outcome.colliders, 'collider')}" if outcome.colliders else ""
        self.tell(f"dropped {count(len(outcome.bodies), 'prop')}{made}", outcome.warnings)


CLASSES = (Drop,)
