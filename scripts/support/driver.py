"""The script that plays a scenario in Blender's window with a simulated mouse and keyboard.

A scenario is a file that defines a generator `play(user, *arguments)`. Each time the generator
yields, Blender's event loop runs for one tick.
"""

import json
import os
import runpy
import shutil
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import bpy
import gpu
from bpy_extras.view3d_utils import location_3d_to_region_2d
from mathutils import Vector

Steps = Iterator[None]
Pixel = tuple[int, int]

_TICK_SECONDS = 0.02
_NAP_SECONDS = 0.005
"""How long an idle Blender sleeps in each turn of its event loop, unless input is simulated."""


class SimulatedUser:
    """A simulated user of Blender's window. Scenarios call its generators with `yield from`."""

    def __init__(self, folder: Path) -> None:
        self.record: dict[str, Any] = {}
        """The scenario's observations, which are passed as JSON to the process that started it."""
        self._folder, self._mouse = folder, (0, 0)
        self._panels: list[Any] = []
        self._showings = 0

    @property
    def window(self) -> bpy.types.Window:
        """Blender's only window."""
        return bpy.context.window_manager.windows[0]

    @property
    def area(self) -> bpy.types.Area:
        """The window's 3D viewport area."""
        return next(area for area in self.window.screen.areas if area.type == "VIEW_3D")

    def region(self, kind: str = "WINDOW") -> bpy.types.Region:
        """Return the 3D viewport's region of type `kind`, such as "WINDOW" or "UI"."""
        return next(region for region in self.area.regions if region.type == kind)

    def in_viewport(self) -> Any:
        """Return a context override in which operators act as if called in the 3D viewport."""
        return bpy.context.temp_override(window=self.window, area=self.area, region=self.region())

    def look(
        self, eye: Sequence[float], target: Sequence[float], projection: str = "PERSP"
    ) -> Steps:
        """Point the viewport from `eye` at `target`, and let it redraw."""
        view, back = self.region().data, Vector(eye) - Vector(target)
        view.view_perspective, view.view_location = projection, target
        view.view_distance = back.length
        view.view_rotation = back.to_track_quat("Z", "Y")
        yield from self.settle()

    def show_colours(self) -> None:
        """Draw objects in their own colours, and hide the 3D cursor and relationship lines."""
        space = self.area.spaces.active
        space.shading.color_type = space.shading.wireframe_color_type = "OBJECT"
        space.shading.show_cavity = True
        space.overlay.show_cursor = space.overlay.show_relationship_lines = False

    def pixel_of(self, point: Sequence[float]) -> Pixel:
        """Return the window coordinates at which a world-space point appears."""
        region = self.region()
        x, y = location_3d_to_region_2d(region, region.data, point)
        return int(x) + region.x, int(y) + region.y

    def settle(self, ticks: int = 4) -> Steps:
        """Let Blender handle events and redraw for a number of ticks."""
        for _ in range(ticks):
            yield

    def wait_for(self, condition: Callable[[], Any], seconds: float = 120) -> Steps:
        """Let Blender run until `condition()` is true. Raise TimeoutError after `seconds`."""
        deadline = time.monotonic() + seconds
        while not condition():
            if time.monotonic() > deadline:
                raise TimeoutError("it never happened")
            yield
        yield from self.settle()

    def is_compiling(self) -> bool:
        """Return whether Hitscan is waiting for kernels to compile."""
        return bool(sys.modules["bl_ext.user_default.hitscan.ui.common.compiling"].waiting)

    def is_working(self) -> bool:
        """Return whether a modal Hitscan operator is still waiting for its kernels or its job."""
        return any(each.bl_idname.startswith("HITSCAN") for each in self.window.modal_operators)

    def wait_for_rest(self, is_busy: Callable[[], Any] = lambda: False) -> Steps:
        """Let Blender run until no job or compilation is under way and `is_busy()` is false.

        The viewport is redrawn before each check, because a redraw after one compilation may start
        another.
        """
        while True:
            self.area.tag_redraw()
            yield from self.settle(6)
            if not (self.is_working() or self.is_compiling() or is_busy()):
                return
            yield from self.wait_for(
                lambda: not (self.is_working() or self.is_compiling() or is_busy()), 400
            )

    def _send_event(self, kind: str, value: str, **modifiers: Any) -> None:
        self.window.event_simulate(kind, value, x=self._mouse[0], y=self._mouse[1], **modifiers)

    def jump(self, pixel: Pixel) -> Steps:
        """Move the mouse to `pixel` with a single event."""
        self._mouse = pixel
        self._send_event("MOUSEMOVE", "NOTHING")
        yield from self.settle(2)

    def move(self, pixel: Pixel) -> Steps:
        """Move the mouse to `pixel` with two events.

        Blender may use the first event only to learn which region the mouse is in.
        """
        yield from self.jump((pixel[0] + 1, pixel[1] + 1))
        yield from self.jump(pixel)

    def press(self, key: str, text: str = "", **modifiers: bool) -> Steps:
        """Press and release a key or a mouse button. `text` is the character that it types."""
        for value, typed in (("PRESS", {"unicode": text} if text else {}), ("RELEASE", {})):
            self._send_event(key, value, **typed, **modifiers)
            yield from self.settle(2)

    def key_down(self, key: str) -> Steps:
        """Press a key, and keep it down."""
        self._send_event(key, "PRESS")
        yield from self.settle(2)

    def key_up(self, key: str) -> Steps:
        """Release a key that is down."""
        self._send_event(key, "RELEASE")
        yield from self.settle(2)

    def click(self, pixel: Pixel, **modifiers: bool) -> Steps:
        """Move the mouse to `pixel`, and click the left button."""
        yield from self.move(pixel)
        yield from self.press("LEFTMOUSE", **modifiers)

    def hold(self, start: Pixel, end: Pixel) -> Steps:
        """Drag from `start` to `end` with the left mouse button, and keep the button down."""
        yield from self.move(start)
        self._send_event("LEFTMOUSE", "PRESS")
        yield from self.move(((start[0] + end[0]) // 2, (start[1] + end[1]) // 2))
        yield from self.move(end)

    def release(self) -> Steps:
        """Release the left mouse button."""
        self._send_event("LEFTMOUSE", "RELEASE")
        yield from self.settle()

    def drag(self, start: Pixel, end: Pixel) -> Steps:
        """Drag from `start` to `end` with the left mouse button, and release the button."""
        yield from self.hold(start, end)
        yield from self.release()

    def choose_tool(self, name: str) -> Steps:
        """Activate the toolbar's tool whose `bl_idname` is `name`."""
        with self.in_viewport():
            bpy.ops.wm.tool_set_by_id(name=name)
        yield from self.settle()

    def open_sidebar(self) -> Steps:
        """Show the sidebar's Hitscan tab."""
        self.area.spaces.active.show_region_ui = True
        yield from self.settle(8)
        self.region("UI").active_panel_category = "Hitscan"
        self.area.tag_redraw()
        yield from self.settle()

    def show_panels(self, *names: str) -> Steps:
        """Show only the Hitscan panels whose labels are in `names`, all expanded."""
        if not self._panels:
            classes = sys.modules["bl_ext.user_default.hitscan.ui"].CLASSES
            self._panels = [each for each in classes if issubclass(each, bpy.types.Panel)]
        for panel in reversed(self._panels):
            if panel.is_registered:
                bpy.utils.unregister_class(panel)
        self._showings += 1  # Blender remembers by name which panels are closed
        for panel in self._panels:
            panel.bl_idname = f"{panel.bl_idname.partition('__')[0]}__{self._showings}"
            if hasattr(panel, "bl_parent_id"):
                panel.bl_parent_id = f"{panel.bl_parent_id.partition('__')[0]}__{self._showings}"
            if panel.bl_label in names:
                panel.bl_options = set()
                bpy.utils.register_class(panel)
        yield from self.open_sidebar()

    def screenshot(self, name: str) -> Steps:
        """Save the screen as the screenshot `name`, by copying Xvfb's framebuffer.

        Blender's own screenshots are black under Xvfb.
        """
        self.area.tag_redraw()
        yield from self.settle(6)
        shutil.copyfile(self._folder / "Xvfb_screen0", self._folder / f"{name}.xwd")


def _nap() -> float:
    """Sleep briefly, and ask to be called again in the next turn of the event loop."""
    time.sleep(_NAP_SECONDS)
    return 0


def _save_processor_time() -> None:
    """Keep Blender from spinning while idle, and from drawing each change eight times."""
    bpy.context.preferences.system.viewport_aa = "OFF"
    bpy.app.timers.register(_nap, persistent=True)


def main(folder: str, mode: str, scenario: str, *arguments: str) -> None:
    """Play the file `scenario` from a timer, write record.json into `folder`, and quit Blender.

    `mode` is "economical" or "faithful", as `Installation.is_economical` describes.
    """
    if mode == "economical":
        _save_processor_time()
    preferences = bpy.context.preferences
    preferences.view.show_splash = preferences.view.show_tooltips = False
    preferences.view.smooth_view = 0
    preferences.use_preferences_save = False
    preferences.addons["bl_ext.user_default.hitscan"].preferences.compile_ahead = False
    user = SimulatedUser(Path(folder))
    sys.path.append(str(Path(__file__).parents[1]))  # scenarios use `scenes`

    def all_steps() -> Steps:
        yield from user.settle(10)
        user.record["gpu_backend"] = gpu.platform.backend_type_get().lower()
        yield from runpy.run_path(scenario)["play"](user, *arguments)

    steps = all_steps()

    def tick() -> float | None:
        try:
            next(steps)
        except StopIteration:
            Path(folder, "record.json").write_text(json.dumps(user.record))
            sys.stdout.flush()
            os._exit(0)  # a scenario may have left the panels in no state to be unregistered
        except Exception:  # noqa: BLE001 (Blender would print it, and then wait for ever)
            traceback.print_exc()
            sys.stdout.flush()
            os._exit(1)
        return _TICK_SECONDS

    bpy.app.timers.register(tick, persistent=True)


main(*sys.argv[sys.argv.index("--") + 1 :])
