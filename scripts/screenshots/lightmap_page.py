"""The screenshot for the page on lightmaps: a hall of kit pieces, with its bake on the models."""

import sys
from collections.abc import Iterator
from typing import Any

import bpy

from scenes import lit_hall


def play(user: Any) -> Iterator[None]:
    """Take the screenshot."""
    overlay = sys.modules["bl_ext.user_default.hitscan.ui.lighting.baked.overlay"]
    with user.in_viewport():
        lit_hall.build_hall()
        bpy.context.scene.hitscan.lightmap.texel_density = 20
        bpy.ops.hitscan.bake_lightmap()
    space = user.area.spaces.active
    space.lens, space.overlay.show_overlays = 38, False
    space.shading.background_type, space.shading.background_color = "VIEWPORT", (0.45, 0.65, 0.95)
    yield from user.show_panels("Lighting", "Lightmap")
    yield from user.look((2.4, -4.4, 1.7), (0.5, 2, 1.3))
    yield from user.wait_for_rest(overlay.is_catching_up)
    yield from user.screenshot("lightmap")
