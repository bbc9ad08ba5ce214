"""Runs inside Blender's window, and plays a scenario there with a simulated mouse and keyboard.

A scenario is a file with a generator `play(user, *arguments)`. Blender has its turn at each yield.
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
from bpy_extras.view3d_utils import location_3d_to_region_2d
from mathutils import Vector

Steps = Iterator[None]
Pixel = tuple[int, int]

_TURN_SECONDS = 0.02


class User:
    """Someone at the window."""

    def __init__(self, folder: Path) -> None:
        self.record: dict[str, Any] = {}
        """What the scenario has seen, for whoever started it."""
        self._folder, self._mouse = folder, (0, 0)
        self._panels: list[Any] = []
        self._showings = 0

    @property
    def window(self) -> bpy.types.Window:
        """The only one."""
        return bpy.context.window_manager.windows[0]

    @property
    def area(self) -> bpy.types.Area:
        """The 3D viewport."""
        return next(area for area in self.window.screen.areas if area.type == "VIEW_3D")

    def region(self, kind: str = "WINDOW") -> bpy.types.Region:
        """A region of the viewport."""
        return next(region for region in self.area.regions if region.type == kind)

    def in_viewport(self) -> Any:
        """A context in which operators act as if the mouse were over the viewport."""
        return bpy.context.temp_override(window=self.window, area=self.area, region=self.region())

    def look(
        self, eye: Sequence[float], target: Sequence[float], projection: str = "PERSP"
    ) -> Steps:
        """Aim the viewport."""
        view, back = self.region().data, Vector(eye) - Vector(target)
        view.view_perspective, view.view_location = projection, target
        view.view_distance = back.length
        view.view_rotation = back.to_track_quat("Z", "Y")
        yield from self.settle()

    def show_colours(self) -> None:
        """Draw objects and wireframes in their own colours, with no clutter."""
        space = self.area.spaces.active
        space.shading.color_type = space.shading.wireframe_color_type = "OBJECT"
        space.shading.show_cavity = True
        space.overlay.show_cursor = space.overlay.show_relationship_lines = False

    def pixel_of(self, point: Sequence[float]) -> Pixel:
        """Where a point of the scene is in the window."""
        region = self.region()
        x, y = location_3d_to_region_2d(region, region.data, point)
        return int(x) + region.x, int(y) + region.y

    def settle(self, turns: int = 4) -> Steps:
        """Let Blender handle its events and redraw."""
        for _ in range(turns):
            yield

    def wait_for(self, condition: Callable[[], Any], seconds: float = 120) -> Steps:
        """Let Blender run until something is true."""
        deadline = time.monotonic() + seconds
        while not condition():
            if time.monotonic() > deadline:
                raise TimeoutError("it never happened")
            yield
        yield from self.settle()

    def is_compiling(self) -> bool:
        """Whether Hitscan is waiting for kernels."""
        return bool(sys.modules["bl_ext.user_default.hitscan.ui.common.compiling"].waiting)

    def is_working(self) -> bool:
        """Whether an operator is still waiting for its kernels or its job."""
        return any(each.bl_idname.startswith("HITSCAN") for each in self.window.modal_operators)

    def wait_for_rest(self, is_busy: Callable[[], Any] = lambda: False) -> Steps:
        """Until a redraw starts no more work: what one compilation allows may ask for another."""
        while True:
            self.area.tag_redraw()
            yield from self.settle(6)
            if not (self.is_working() or self.is_compiling() or is_busy()):
                return
            yield from self.wait_for(
                lambda: not (self.is_working() or self.is_compiling() or is_busy()), 400
            )

    def _send(self, kind: str, value: str, **modifiers: Any) -> None:
        self.window.event_simulate(kind, value, x=self._mouse[0], y=self._mouse[1], **modifiers)

    def jump(self, pixel: Pixel) -> Steps:
        """Move the mouse in one event."""
        self._mouse = pixel
        self._send("MOUSEMOVE", "NOTHING")
        yield from self.settle(2)

    def move(self, pixel: Pixel) -> Steps:
        """Move the mouse in two events: the first may only tell Blender which region it is in."""
        yield from self.jump((pixel[0] + 1, pixel[1] + 1))
        yield from self.jump(pixel)

    def press(self, key: str, text: str = "", **modifiers: bool) -> Steps:
        """Press and release a key or a button, which may type some text."""
        for value, typed in (("PRESS", {"unicode": text} if text else {}), ("RELEASE", {})):
            self._send(key, value, **typed, **modifiers)
            yield from self.settle(2)

    def click(self, pixel: Pixel, **modifiers: bool) -> Steps:
        """Click the left button."""
        yield from self.move(pixel)
        yield from self.press("LEFTMOUSE", **modifiers)

    def hold(self, start: Pixel, end: Pixel) -> Steps:
        """Drag with the left button, and keep it down."""
        yield from self.move(start)
        self._send("LEFTMOUSE", "PRESS")
        yield from self.move(((start[0] + end[0]) // 2, (start[1] + end[1]) // 2))
        yield from self.move(end)

    def let_go(self) -> Steps:
        """Release the left button."""
        self._send("LEFTMOUSE", "RELEASE")
        yield from self.settle()

    def drag(self, start: Pixel, end: Pixel) -> Steps:
        """Drag with the left button."""
        yield from self.hold(start, end)
        yield from self.let_go()

    def choose_tool(self, name: str) -> Steps:
        """Make a tool of the toolbar the active one."""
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
        """Draw only these panels of the tab, all open, as clicking their headers would."""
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
        """Keep what the screen shows. Blender's own screenshots are black under Xvfb."""
        self.area.tag_redraw()
        yield from self.settle(6)
        shutil.copyfile(self._folder / "Xvfb_screen0", self._folder / f"{name}.xwd")


def main(folder: str, scenario: str, *arguments: str) -> None:
    """Play a scenario, write its record, and quit."""
    preferences = bpy.context.preferences
    preferences.view.show_splash = preferences.view.show_tooltips = False
    preferences.view.smooth_view = 0
    preferences.use_preferences_save = False
    user = User(Path(folder))
    sys.path.append(str(Path(__file__).parents[1]))  # scenarios use the demo's level

    def whole() -> Steps:
        yield from user.settle(10)
        yield from runpy.run_path(scenario)["play"](user, *arguments)

    steps = whole()

    def take_turn() -> float | None:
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
        return _TURN_SECONDS

    bpy.app.timers.register(take_turn, persistent=True)


main(*sys.argv[sys.argv.index("--") + 1 :])
