"""A window scenario that plays a million triangles, and times every call into Hitscan."""

import importlib
import time
from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np

from benchmarks import dragging_scenario as timing

_PACKAGE = "bl_ext.user_default.hitscan"
_CELLS, _SIZE, _SECONDS = 708, 100, 3


def _build_scene() -> None:
    """Replace the scene with rough hills and a trigger, shown as bounds so as not to time Mesa."""
    bpy.data.batch_remove(list(bpy.data.objects))
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=_CELLS, y_subdivisions=_CELLS, size=_SIZE)
    terrain = bpy.context.object
    terrain.display_type, points = "BOUNDS", np.empty((len(terrain.data.vertices), 3), np.float32)
    terrain.data.vertices.foreach_get("co", points.ravel())
    x, y, _ = points.T
    points[:, 2] = np.sin(x / 3) * np.sin(y / 4) + 0.03 * np.sin(9 * x) + 4 * (y > 12)
    terrain.data.vertices.foreach_set("co", points.ravel())
    terrain.data.update()
    bpy.ops.mesh.primitive_cube_add(size=6, location=(0, 10, 0))
    bpy.context.object.display_type, bpy.context.object.hitscan.profile = "BOUNDS", "Trigger"
    bpy.context.scene.cursor.location = 0, 0, 1


def play(user: Any) -> Iterator[None]:
    """Run, jump and press against a cliff in the third person, and record each frame's time."""
    overlay = importlib.import_module(f"{_PACKAGE}.ui.character.play_overlay")
    operators = importlib.import_module(f"{_PACKAGE}.ui.character.operators")
    frames, modal, draw = [], operators.DrivePlayer.modal, overlay._draw_on_screen

    def end_frame(*arguments: Any) -> None:
        timing.timed(draw, *arguments)
        frames.append(timing.take_elapsed())

    in_world = overlay._draw_in_world
    overlay._draw_in_world = lambda *arguments: timing.timed(in_world, *arguments)
    overlay._draw_on_screen = end_frame
    operators.DrivePlayer.modal = lambda self, c, event: timing.timed(modal, self, c, event)
    timing.instrument_callbacks()
    with user.in_viewport():
        _build_scene()
    yield from user.look((0, -9, 2), (0, 0, 2))
    bpy.context.preferences.system.viewport_aa = "OFF"
    yield from user.open_sidebar()
    yield from user.move(user.pixel_of((0, 0, 2)))
    with user.in_viewport():
        bpy.ops.hitscan.play_level("INVOKE_DEFAULT", origin="CURSOR", third_person=True)
    yield from user.wait_for(lambda: len(frames) > 10, 400)
    [session] = (each._session for each in user.window.modal_operators)
    frames.clear()
    started = time.monotonic()
    for phase, key in enumerate(("W", "D", "SPACE"), 1):
        yield from user.key_down(key)
        yield from user.wait_for(lambda end=started + phase * _SECONDS: time.monotonic() > end)
    user.record.update(
        triangles=session.world.tree_statistics().triangles,
        frames=frames,
        seconds=time.monotonic() - started,
        distance=float(np.linalg.norm(session.character.position)),
    )
