"""The scenario behind the docs' screenshots. `pictures.py` plays it."""

from collections.abc import Iterator
from typing import Any

import bpy

import demo_level

_EYE, _TARGET = (10.5, -11.5, 7.5), (2.0, 1.6, 0.2)


def _set_stage(user: Any) -> Iterator[None]:
    with user.in_viewport():
        demo_level.build_level()
        demo_level.add_colliders()
    space = user.area.spaces.active
    space.shading.color_type, space.shading.show_cavity = "OBJECT", True
    space.shading.wireframe_color_type = "OBJECT"
    space.overlay.show_cursor = space.overlay.show_relationship_lines = False
    bpy.context.scene.camera.hide_set(True)
    yield from user.open_sidebar()
    yield from user.look(_EYE, _TARGET)


def play(user: Any) -> Iterator[None]:
    """Each screenshot becomes docs/images/NAME.webp."""
    yield from _set_stage(user)
    yield from user.choose_tool("hitscan.pick_tool")
    yield from user.click(user.pixel_of((2, -3.6, 0.7)))
    yield from user.move(user.pixel_of((-0.7, -0.7, 0.35)))
    yield from user.screenshot("pick")

    yield from user.choose_tool("builtin.select_box")
    settings = bpy.context.scene.hitscan
    settings.show_tree, settings.show_colliders, settings.tree_depth = True, False, 2
    yield from user.screenshot("tree")
    settings.show_tree = False
