"""The random run, with every panel open, every overlay on and jobs that run while edits go on."""

import faulthandler
import os
import sys
import tempfile
from pathlib import Path

import bpy

sys.path.append(str(Path(__file__).parents[2]))

from reference.random_run.checks import module
from reference.random_run.run import RandomRun

TOOLS = "builtin.select_box", "hitscan.pick_tool", "hitscan.trace_tool"
VIEW = (2, -11, 7), (0, 0, 0.5)


class Window:
    """A `HeadlessDriver` at which buttons are pressed as the mouse presses them."""

    def __init__(self, user):
        self._user = user

    def context(self):
        return self._user.in_viewport()

    def press(self, operator, arguments):
        """The file browser and a drag are left out: they only gather the arguments."""
        browsing = "import_ini", "save_report", "export_to_folder"
        dragging = "lay_trace", "split_collider", "adjust_joint"
        asks = operator.idname_py().endswith(browsing + dragging)
        return operator("EXEC_DEFAULT" if asks else "INVOKE_DEFAULT", True, **arguments)

    def _pixel(self, chance):
        """Near the viewport's middle, wherever a button has aimed it."""
        region = self._user.region()
        x, y = chance.uniform(0.2, 0.45) * region.width, chance.uniform(0.3, 0.6) * region.height
        return region.x + int(x), region.y + int(y)

    def _use_mouse(self, chance):
        yield from self._user.drag(self._pixel(chance), self._pixel(chance))

    def _end_simulation(self, chance):
        """A job holds Blender, so nothing is edited meanwhile."""
        while module("ui.common.background").jobs_holding_scene():
            yield
        while module("ui.character.play_overlay")._handlers:
            yield from self._user.press(chance.choice(("W", "SPACE", "M", "F", "V", "RET", "ESC")))
        while module("ui.physics.simulation_operator").running_simulations:
            yield from self._user.settle(chance.randint(1, 4))
            if module("scene.physics.live").state.drop and chance.random() < 0.3:
                yield from self._use_mouse(chance)
            yield from self._user.press("ESC" if chance.random() < 0.15 else "RET")

    def process_events(self, chance):
        """Redraw. A job is usually waited for, but may be left to run, or be cancelled."""
        user, luck = self._user, chance.random()
        user.area.tag_redraw()
        yield
        yield from self._end_simulation(chance)
        if user.is_working() and luck < 0.1:
            yield from user.press("ESC")
        while user.is_working() and luck > 0.5:
            yield
            yield from self._end_simulation(chance)
        if luck < 0.02 and bpy.context.mode == "OBJECT" and not user.is_working():
            yield from user.look(*VIEW)
            yield from user.choose_tool(chance.choice(TOOLS))
            yield from self._use_mouse(chance)


def show_everything(user):
    settings = bpy.context.scene.hitscan
    for group in (settings, settings.physics, settings.checks, settings.voxels):
        for name in dir(group):
            if name.startswith("show_"):
                setattr(group, name, True)
    panels = [getattr(bpy.types, name) for name in dir(bpy.types) if name.startswith("HITSCAN_PT")]
    yield from user.show_panels(*(panel.bl_label for panel in panels))
    yield from user.look(*VIEW)
    yield from user.move(user.pixel_of((0, 0, 0)))


def compile_everything(user):
    yield from user.wait_for(lambda: module("ui.common.compiling").is_ready("everything"), 600)


def play(user, seed, count, log, source=None):
    with Path(log).open("w") as file:
        os.dup2(file.fileno(), sys.stdout.fileno())
        os.dup2(file.fileno(), sys.stderr.fileno())
    faulthandler.enable()
    sys.stdout.reconfigure(line_buffering=True)
    module("ui.common.background")._BLOCKING_WAIT_SECONDS = 0  # so that every job goes modal
    module("ui.common.operators").POLL_SECONDS = 0.05
    yield from compile_everything(user)
    yield from show_everything(user)
    with tempfile.TemporaryDirectory() as folder:
        run = RandomRun(int(seed), Path(folder), Window(user), source)
        yield from run.steps(int(count))
        yield from user.wait_for_rest()
    user.record["summary"] = run.summary
