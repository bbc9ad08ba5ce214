"""The screenshot for the README and the main tutorial: the finished level, with its baked light."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy

sys.path.append(str(Path(__file__).parents[2] / "tests"))  # for the mannequin's skeleton
from scenes import journey


def play(user: Any) -> Iterator[None]:
    """Take the screenshot."""
    overlay = sys.modules["bl_ext.user_default.hitscan.ui.lighting.baked.overlay"]
    with user.in_viewport():
        for step in journey.STEPS.values():
            step()
        bpy.ops.hitscan.check()
        for name in ("Camera", "Probe Grid", "Sun", "Goal"):
            bpy.data.objects[name].hide_set(True)
    scene, space = bpy.context.scene, user.area.spaces.active
    scene.hitscan.show_colliders, scene.view_settings.exposure = False, 0.7
    scene.hitscan.checks.show_walk = space.overlay.show_text = False
    space.lens, space.overlay.show_floor, space.overlay.show_bones = 40, False, False
    space.overlay.show_axis_x = space.overlay.show_axis_y = False
    space.overlay.show_relationship_lines = space.overlay.show_cursor = False
    space.shading.background_type, space.shading.background_color = "VIEWPORT", (0.45, 0.65, 0.95)
    yield from user.show_panels("Lighting", "Checks")
    yield from user.look(journey.EYE, (-1.9, -1.1, 0.8))
    yield from user.wait_for_rest(overlay.is_catching_up)
    yield from user.screenshot("journey")
