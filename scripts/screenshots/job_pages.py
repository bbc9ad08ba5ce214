"""The scenario that takes the screenshots of the tutorial pages. `pictures.py` plays it."""

import random
import sys
from collections.abc import Iterator
from typing import Any

import bpy

from scenes import demo_kit, demo_level

_EYE, _TARGET = (8.5, -12.0, 7.0), (2.4, 0.2, 0.3)


def _select(chosen: list[Any]) -> None:
    """Select only the objects in `chosen`, and make the first of them active."""
    for each in bpy.context.view_layer.objects:
        each.select_set(each in chosen)
    bpy.context.view_layer.objects.active = chosen[0]


def _build_level() -> None:
    demo_level.build_level()
    demo_level.add_colliders()
    bpy.context.scene.camera.hide_set(True)


def _capture_first_minutes(user: Any) -> Iterator[None]:
    with user.in_viewport():
        bpy.data.batch_remove(list(bpy.data.objects))
        bpy.ops.mesh.primitive_plane_add(size=20)
        bpy.context.object.color = 0.3, 0.36, 0.44, 1
        bpy.ops.mesh.primitive_monkey_add(location=(0, 0, 3), rotation=(0, 0, 0.5))
        monkey = bpy.context.object
        monkey.color = 0.9, 0.65, 0.15, 1
        bpy.ops.hitscan.convert_to_colliders(detail="SIMPLE")
        bpy.ops.hitscan.drop()
        x, y, _ = monkey.location
        bpy.ops.hitscan.lay_trace(
            start=(x - 3, y - 1, 0.5), end=(x + 3, y + 1, 0.5), shape="SPHERE"
        )
    yield from user.open_sidebar()
    yield from user.look((x + 1, y - 7, 4.5), (x + 0.7, y, 0.3))
    yield from user.wait_for_rest()
    yield from user.screenshot("first")


def _capture_kit(user: Any) -> Iterator[None]:
    with user.in_viewport():
        demo_kit.build_kit()
        _select([bpy.data.objects["Table"], *bpy.data.objects])
        bpy.ops.hitscan.convert_to_colliders(detail="SIMPLE")
        _select([bpy.data.objects["Table"]])
    yield from user.look((2.6, -6.5, 4), (0.9, 1, 0.8))
    yield from user.move((520, 290))
    user.window.event_simulate("C", "PRESS", x=520, y=290, shift=True, alt=True)  # and held down
    yield from user.settle(10)
    yield from user.screenshot("pie")
    yield from user.press("ESC")
    yield from user.key_up("C")
    yield from user.show_panels("Colliders", "Shapes")
    yield from user.screenshot("kit")

    bpy.context.scene.hitscan.checks.show_heat = True
    with user.in_viewport():
        _select([bpy.data.objects["Arch"]])
        bpy.ops.hitscan.convert_to_colliders(shape="BOX")
        bpy.ops.hitscan.check()
        bpy.context.window_manager.hitscan_findings.active = 0
    yield from user.show_panels("Checks", "Export")
    yield from user.look((2.6, -6.5, 4), (0.9, 1, 0.8))
    yield from user.screenshot("audit")
    bpy.context.scene.hitscan.checks.show_heat = False


def _capture_blocked_level(user: Any) -> Iterator[None]:
    operators = bpy.ops.hitscan
    with user.in_viewport():
        _build_level()
        for kind, location in (("START", (3, -5, 0)), ("GOAL", (-5.6, 4, 2))):
            bpy.context.scene.cursor.location = location
            operators.add_marker(kind=kind)
        for name, start, end, shape in (
            ("Sight Line", (5.5, -3, 1.7), (-5.6, 4.5, 3.6), "LINE"),
            ("Stairs Run", (-5.6, -4.5, 2), (-5.6, 2.5, 3.2), "CAPSULE"),
        ):
            operators.lay_trace(start=start, end=end, shape=shape)
            bpy.context.object.name, bpy.context.object.hitscan.trace.expect = name, "CLEAR"
        crate = demo_kit.add_prop("Crate")
        crate.name, crate.location, crate.scale = "Blockage", (-5.6, 0, 0), (3.2, 2, 4)
        operators.convert_to_colliders(shape="BOX")
        bpy.context.scene.hitscan.checks.use_audit = False
        bpy.context.scene.hitscan.checks.use_jump = False  # or the player leaps over the statue
        operators.check()
        bpy.context.window_manager.hitscan_findings.active = 0
    yield from user.show_panels("Checks")
    yield from user.look(_EYE, _TARGET)
    yield from user.wait_for_rest()
    yield from user.screenshot("blocked")


def _capture_dressed_set(user: Any) -> Iterator[None]:
    rng, copies = random.Random(2), []
    with user.in_viewport():
        _build_level()
        kinds = [demo_kit.add_prop(name) for name in ("Stool", "Barrel", "Crate", "Bust")]
        for index in range(72):
            copy = rng.choice(kinds).copy()
            copy.location = index % 6 * 1.4 - 4, index // 6 % 3 * 1.5 - 2, 4 + index // 18 * 1.6
            copy.rotation_euler, copy.scale = [rng.uniform(0, 6) for _ in range(3)], (0.7,) * 3
            bpy.context.collection.objects.link(copy)
            copies.append(copy)
        bpy.data.batch_remove(kinds)
        _select(copies)
        bpy.ops.hitscan.bake_simulation(selected_only=True, frame_end=120)
        bpy.context.scene.hitscan.show_colliders = False
        bpy.context.scene.frame_set(120)
        _select(copies[-1:])
    check_settings = bpy.context.scene.hitscan.checks
    check_settings.show_walk = check_settings.show_labels = False
    yield from user.show_panels("Physics", "Body")
    yield from user.look(_EYE, _TARGET)
    yield from user.screenshot("set")


def _capture_lit_level(user: Any) -> Iterator[None]:
    with user.in_viewport():
        _build_level()
        bpy.ops.object.light_add(type="SUN", location=(0, 0, 20), rotation=(0.9, 0, -0.9))
        bpy.context.object.data.energy = 3
        bpy.ops.hitscan.set_sky()
    bpy.context.scene.hitscan.lighting.preview = "CASCADES"
    yield from user.show_panels("Lighting", "Sky")
    overlay = sys.modules["bl_ext.user_default.hitscan.ui.lighting.overlay"]
    yield from user.wait_for_rest(overlay.is_refining)
    yield from user.screenshot("cascades")


def play(user: Any) -> Iterator[None]:
    """Take the tutorials' screenshots, which `pictures.py` saves as docs/images/NAME.webp."""
    user.show_colours()
    for job in (
        _capture_first_minutes,
        _capture_kit,
        _capture_blocked_level,
        _capture_dressed_set,
        _capture_lit_level,
    ):
        yield from job(user)
