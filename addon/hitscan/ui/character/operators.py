"""The Play Level operator, and the modal operator that then turns keys into the player's moves."""

import functools
import math
import time
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, EnumProperty
from bpy.types import Context, Event, SpaceView3D
from mathutils import Euler

from ... import jobs
from ...errors import InputError
from ...jobs.common.features import Features
from ...scene.common.units import metres_per_unit
from ...steps import Steps
from ...wording import format_count
from ..common import scene_guard
from ..common.background import BackgroundOperator
from ..common.drawing import redraw_viewports
from ..common.operators import PlainOperator, poll_object_mode, show_key_hints
from . import play_overlay

if TYPE_CHECKING:
    from ...jobs.character.play import PlaySession

ORIGINS = (
    ("START", "Start", "At the active start or the first one; with none, at the 3D cursor"),
    ("CURSOR", "3D Cursor", "On the floor at the 3D cursor"),
    ("VIEW", "View", "On the floor below the viewpoint"),
)
_FRAME_SECONDS = 1 / 120
_RADIANS_PER_PIXEL = math.radians(0.15)
_LENS, _CLIP_START = 32.0, 0.02
"""The viewport's focal length in mm, which gives about 95 degrees; and its near plane in metres."""
_HELD = {
    "forward": ("W", "UP_ARROW"),
    "back": ("S", "DOWN_ARROW"),
    "left": ("A", "LEFT_ARROW"),
    "right": ("D", "RIGHT_ARROW"),
    "jump": ("SPACE",),
    "crouch": ("C", "LEFT_CTRL", "RIGHT_CTRL"),
    "sprint": ("LEFT_SHIFT", "RIGHT_SHIFT"),
}
"""The keys of each control that acts for as long as it is held."""
_KEY_HINTS = (
    *((f"EVENT_{each}", "") for each in "WAS"),
    ("EVENT_D", "Move"),
    ("EVENT_SPACEKEY", "Jump"),
    ("EVENT_C", "Crouch"),
    ("EVENT_SHIFT", "Sprint"),
    ("MOUSE_LMB", "Trace"),
    ("EVENT_M", "Marker"),
    ("EVENT_V", "View"),
    ("EVENT_R", "Respawn"),
    ("EVENT_RETURN", "Keep Route"),
    ("EVENT_ESC", "Stop"),
)

_waiting: list["PlaySession"] = []
"""The session that Play Level has made, until `DrivePlayer` takes it."""


class _PlayerView:
    """A viewport that looks through the player's eyes, until it is restored."""

    def __init__(self, space: SpaceView3D, unit: float) -> None:
        self._view, self._unit = space.region_3d, unit
        changes: list[tuple[Any, str, Any]] = [
            (self._view, "view_perspective", "PERSP"),
            *(
                (space, name, value)
                for name, value in (("lock_object", None), ("lock_cursor", False))
            ),
            (space, "show_region_ui", False),  # which would be drawn again in every frame
            (space, "lens", _LENS),
            (space, "clip_start", _CLIP_START / unit),
            (space, "clip_end", max(space.clip_end, 1000 / unit)),
        ]
        pose = "view_location", "view_rotation", "view_distance"
        self._saved = [(owner, name, getattr(owner, name)) for owner, name, _ in changes]
        self._saved += [(self._view, e, _copied(getattr(self._view, e))) for e in pose]
        for owner, name, value in changes:
            setattr(owner, name, value)

    def follow(self, session: "PlaySession") -> None:
        """Move the view to the player's eye, or behind that."""
        self._view.view_location = (session.eye / self._unit).tolist()
        self._view.view_rotation = Euler(
            (math.pi / 2 + session.pitch, 0, session.yaw)
        ).to_quaternion()
        self._view.view_distance = session.view_distance / self._unit

    def restore(self) -> None:
        """Put the view back as it was."""
        for owner, name, value in reversed(self._saved):
            setattr(owner, name, value)


def _copied(value: Any) -> Any:
    """Return a number as it is, or a copy of a vector that Blender would go on changing."""
    return value if isinstance(value, float) else value.copy()


class PlayLevel(BackgroundOperator["PlaySession"]):
    """Walk, jump and crouch through the level as the player, with the keyboard and the mouse"""

    bl_idname = "hitscan.play_level"
    bl_label = "Play Level"

    origin: EnumProperty(
        name="From", description="Where the player begins", items=ORIGINS, options={"SKIP_SAVE"}
    )
    third_person: BoolProperty(
        name="Third Person",
        description="Begin with the view behind the player",
        options={"SKIP_SAVE"},
    )

    @classmethod
    def poll(cls, context: Context) -> bool:
        if bpy.app.background or getattr(context.area, "type", "") != "VIEW_3D":
            cls.poll_message_set("Play in a 3D viewport")
            return False
        return poll_object_mode(cls, context)

    def features(self, context: Context) -> Features:
        return jobs.character.features.for_play(context)

    def start(self, context: Context) -> Steps["PlaySession"]:
        return jobs.character.play.start_playing(context, self.origin, context.space_data.region_3d)

    def finish(self, _context: Context, session: "PlaySession") -> bool:
        """Hand the session to the operator that takes the keyboard."""
        session.is_third_person = self.third_person
        _waiting[:] = [session]
        operators: Any = bpy.ops.wm
        return "RUNNING_MODAL" in operators.hitscan_drive_player("INVOKE_DEFAULT")


class DrivePlayer(PlainOperator):
    """Move the player with the keyboard and the mouse, until Esc or Enter is pressed"""

    bl_idname = "wm.hitscan_drive_player"
    bl_label = "Play Level"
    bl_options = {"INTERNAL", "UNDO", "BLOCKING", "GRAB_CURSOR"}

    _session: Any = None

    def run(self, _context: Context) -> bool:
        raise InputError("this is started by Play Level alone")

    def invoke(self, context: Context, event: Event) -> set[Any]:
        if not _waiting:
            return self.execute(context)
        self._session, self._held, self._has_hints = _waiting.pop(), set[str](), False
        self._mouse, self._time = (event.mouse_x, event.mouse_y), time.perf_counter()
        self._window, self._workspace = context.window, context.workspace
        self._region = [each for each in context.area.regions if each.type == "WINDOW"][-1]
        self._view = _PlayerView(context.space_data, metres_per_unit(context.scene))
        self._view.follow(self._session)
        self._timer = context.window_manager.event_timer_add(_FRAME_SECONDS, window=context.window)
        context.window.cursor_modal_set("NONE")
        context.window_manager.modal_handler_add(self)
        scene_guard.hold(context, self._session, functools.partial(self.cancel, context))
        play_overlay.show(self._session, self._region)
        return {"RUNNING_MODAL"}

    def _hold(self, event: Event) -> None:
        """Note a key that goes down or comes up. All come up when the window loses the focus."""
        if event.value == "PRESS":
            self._held.add(event.type)
        elif event.value == "RELEASE":
            self._held.discard(event.type)
        if event.type == "WINDOW_DEACTIVATE":
            self._held.clear()
        held = {name: not self._held.isdisjoint(types) for name, types in _HELD.items()}
        keys = self._session.keys
        keys.forward, keys.right = held["forward"] - held["back"], held["right"] - held["left"]
        keys.jump, keys.crouch, keys.sprint = held["jump"], held["crouch"], held["sprint"]

    def _press(self, key: str) -> None:
        """Do what a key does once each time that it goes down."""
        session = self._session
        actions = {
            "SPACE": session.press_jump,
            "LEFTMOUSE": session.fire,
            "F": session.fire,
            "M": session.leave_marker,
            "R": session.respawn,
        }
        if key in actions:
            actions[key]()
        session.is_third_person ^= key in {"V", "TAB"}

    def _advance(self, context: Context) -> None:
        """Play on to the present moment, and redraw the viewport."""
        if not self._has_hints:  # Play Level clears the status bar as it ends
            show_key_hints(context, _KEY_HINTS)
            self._has_hints = True
        before, self._time = self._time, time.perf_counter()
        self._session.advance(self._time - before)
        self._view.follow(self._session)
        self._region.tag_redraw()

    def _end(self, context: Context, *, keeps_route: bool) -> set[Any]:
        """Restore the view, and add the markers and any route to the scene."""
        session = self._session
        self.cancel(context)
        added, count = session.keep(context, keeps_route=keeps_route), len(session.markers)
        said = [f"left {format_count(count, 'marker')}"] if count else []
        if len(added) > count:
            said.append(f"kept the run as '{added[-1].name}', which Check Scene replays")
        elif keeps_route:
            said.append("kept no route, since the player had not moved")
        if said:
            self.report_summary(", and ".join(said))
        return {"FINISHED" if added else "CANCELLED"}

    def modal(self, context: Context, event: Event) -> set[Any]:
        if self._session is None:
            return {"CANCELLED", "PASS_THROUGH"}
        try:
            if event.type == "TIMER":
                self._advance(context)
            elif event.type == "MOUSEMOVE":
                (x, y), self._mouse = self._mouse, (event.mouse_x, event.mouse_y)
                turn = _RADIANS_PER_PIXEL * context.preferences.inputs.walk_navigation.mouse_speed
                self._session.look(turn * (event.mouse_x - x), turn * (event.mouse_y - y))
            elif event.value == "PRESS" and event.type in {"ESC", "RET", "NUMPAD_ENTER"}:
                return self._end(context, keeps_route=event.type != "ESC")
            else:
                if event.value == "PRESS" and event.type not in self._held:
                    self._press(event.type)
                self._hold(event)
        except BaseException:
            self.cancel(context)
            raise
        return {"RUNNING_MODAL"}

    def cancel(self, _context: Context) -> None:
        session, self._session = self._session, None
        if session is not None:
            scene_guard.release(session)
            play_overlay.hide()
            bpy.context.window_manager.event_timer_remove(self._timer)
            self._window.cursor_modal_restore()
            self._workspace.status_text_set(None)
            self._view.restore()
            redraw_viewports()


CLASSES = (PlayLevel, DrivePlayer)
