"""The scenario that takes the screenshots of the reference pages. `pictures.py` plays it."""

import colorsys
import random
import sys
from collections.abc import Iterator
from typing import Any

import bpy

from scenes import demo_level

_EYE, _TARGET = (8.5, -12.0, 7.0), (2.4, 0.2, 0.3)
_MARKERS = {"START": (3, -5, 0), "GOAL": (-5.6, 4, 2)}


def _set_up_scene(user: Any) -> Iterator[None]:
    with user.in_viewport():
        demo_level.build_level()
        bpy.ops.hitscan.build_bvh()
        demo_level.add_colliders()
    user.show_colours()
    bpy.context.scene.camera.hide_set(True)
    yield from user.open_sidebar()
    yield from user.look(_EYE, _TARGET)


def _add_trace(start: Any, end: Any, **settings: Any) -> Any:
    bpy.ops.hitscan.lay_trace(start=start, end=end)
    trace_object = bpy.context.view_layer.objects.active
    for name, value in settings.items():
        setattr(trace_object.hitscan.trace, name, value)
    return trace_object


def _capture_traces(user: Any) -> Iterator[None]:
    with user.in_viewport():
        bpy.ops.mesh.primitive_cube_add(location=(0.8, -2.2, 1), scale=(0.6, 1, 1))
        zone = bpy.context.object
        zone.name, zone.display_type, zone.hitscan.profile = "Alarm", "WIRE", "Trigger"
        _add_trace((-4.5, -3, 3.3), (2, 2, 0.6))
        _add_trace(
            (-2.2, -2.2, 0.95), (6.5, -0.5, 0.95), shape="CAPSULE", channel="Pawn", mode="MULTI"
        )
        _add_trace((-1, -5.2, 0.5), (5.5, -2.2, 0.5), shape="SPHERE")
    yield from user.settle()
    yield from user.wait_for_rest()
    yield from user.show_panels("Traces", "Hits")
    yield from user.screenshot("traces")

    bpy.data.batch_remove([each for each in bpy.data.objects if each.name.startswith("Trace")])
    with user.in_viewport():
        _add_trace(
            (5.5, -5, 1.7), (-5, 4, 0.5), kind="FAN", count=2500, color_by="DISTANCE", spread=0.9
        ).name = "Guard"
    yield from user.show_panels("Traces", "Hits", "Statistics")
    yield from user.screenshot("fan")

    bpy.data.batch_remove([bpy.data.objects["Guard"], bpy.data.objects["Trace End"]])
    settings = bpy.context.scene.hitscan
    settings.show_responses, settings.response_channel, settings.show_solid = True, "Pawn", False
    for name in ("Log", "Boulder"):
        bpy.data.objects[name].hitscan.profile = "IgnoreOnlyPawn"
    demo_level.select("Alarm")
    bpy.context.view_layer.objects.active = zone
    yield from user.show_panels("Colliders", "Profile", "Responses")
    yield from user.screenshot("responses")


def _capture_voxels(user: Any) -> Iterator[None]:
    bpy.context.scene.hitscan.show_responses, bpy.context.scene.hitscan.show_solid = False, True
    bpy.data.batch_remove(list(bpy.data.objects))
    with user.in_viewport():
        bpy.ops.mesh.primitive_cone_add(vertices=24, radius1=5.6, depth=4.5, location=(0, 0, 2.25))
        bpy.ops.object.transform_apply()
        bpy.context.object.name, bpy.context.scene.hitscan.fit.cell_size = "Hill", 0.5
        bpy.ops.hitscan.convert_to_colliders(shape="VOXELS")
        bpy.ops.hitscan.mark_chunk(chunk=(-1, 1, 0))
        _add_trace((5.75, -2.25, 4.25), (1.25, -2.25, -0.25))
    yield from user.show_panels("Colliders", "Voxels", "Visited Cells")
    yield from user.wait_for(lambda: not user.is_compiling())
    yield from user.look((9, -12.5, 6.5), (3.2, -1, 2.2))
    yield from user.screenshot("voxels")


def _capture_physics(user: Any) -> Iterator[None]:
    bpy.data.batch_remove(list(bpy.data.objects))
    add, rng = bpy.ops.mesh, random.Random(4)
    kinds = [
        lambda **placement: add.primitive_cube_add(size=0.9, **placement),
        lambda **placement: add.primitive_monkey_add(size=1.1, **placement),
        lambda **placement: add.primitive_cone_add(radius1=0.5, depth=1, **placement),
        lambda **placement: add.primitive_torus_add(
            major_radius=0.5, minor_radius=0.2, **placement
        ),
    ]
    with user.in_viewport():
        add.primitive_plane_add(size=30)
        ground = bpy.context.object
        for index in range(36):
            placement = index % 3 * 1.2 - 1.2, index // 3 % 2 * 1.3, 1 + index // 6 * 1.4
            rng.choice(kinds)(location=placement, rotation=[rng.uniform(0, 6) for _ in range(3)])
            bpy.context.object.color = (*colorsys.hsv_to_rgb(rng.random(), 0.45, 0.8), 1)
        bpy.ops.object.select_all(action="SELECT")
        ground.select_set(False)
        settings = bpy.context.scene.hitscan
        settings.show_colliders, settings.physics.show_contacts = False, True
        bpy.ops.hitscan.drop()
        for each in bpy.context.selected_objects:
            each.hitscan.body.motion = "DYNAMIC"
        bpy.ops.hitscan.step(frames=3)
        bpy.ops.object.select_all(action="DESELECT")
    yield from user.show_panels("Physics", "Body", "Overlay")
    yield from user.look((6, -8, 4.5), (1, 1, 0.3))
    yield from user.screenshot("physics")


def _screenshot_when_refined(user: Any, name: str) -> Iterator[None]:
    """Wait until the lighting preview has finished refining, and take the screenshot `name`."""
    overlay = sys.modules["bl_ext.user_default.hitscan.ui.lighting.overlay"]
    yield from user.wait_for_rest(overlay.is_refining)
    yield from user.screenshot(name)


def _capture_lighting(user: Any) -> Iterator[None]:
    lighting_settings = bpy.context.scene.hitscan.lighting
    with user.in_viewport():
        bpy.ops.hitscan.reset()
        bpy.data.batch_remove(list(bpy.data.objects))
        demo_level.build_level()
        bpy.data.batch_remove([e for e in bpy.data.objects if e.type in {"CAMERA", "LIGHT"}])
        bpy.ops.object.light_add(type="SUN", location=(0, 0, 20), rotation=(0.9, 0, -0.9))
        bpy.context.object.data.energy = 3
        bpy.ops.hitscan.set_sky()
    lighting_settings.preview, lighting_settings.sun_size = "DIFFERENCE", 256
    yield from user.show_panels("Lighting", "Shadow Maps")
    yield from user.look(_EYE, _TARGET)
    yield from _screenshot_when_refined(user, "shadows")

    with user.in_viewport():
        bpy.ops.hitscan.add_probes()
        bpy.ops.hitscan.bake_probes()
    lighting_settings.preview = "PROBES"
    yield from user.show_panels("Lighting", "Probes")
    yield from _screenshot_when_refined(user, "probes")
    lighting_settings.preview = "NONE"


def _capture_checks(user: Any) -> Iterator[None]:
    with user.in_viewport():
        bpy.data.batch_remove(list(bpy.data.objects))
        demo_level.build_level()
        demo_level.add_colliders()
        bpy.context.scene.camera.hide_set(True)
        for kind, bpy.context.scene.cursor.location in _MARKERS.items():
            bpy.ops.hitscan.add_marker(kind=kind)
        bpy.ops.hitscan.check()
    yield from user.show_panels("Checks", "Walk Test")
    yield from user.look(_EYE, _TARGET)
    yield from user.screenshot("checks")


def play(user: Any) -> Iterator[None]:
    """Take the reference screenshots, which `pictures.py` saves as docs/images/NAME.webp."""
    yield from _set_up_scene(user)
    yield from user.choose_tool("hitscan.pick_tool")
    yield from user.click(user.pixel_of((2, -3.6, 0.7)))
    yield from user.move(user.pixel_of((-0.7, -0.7, 0.35)))
    yield from user.screenshot("pick")

    yield from user.choose_tool("builtin.select_box")
    yield from user.show_panels("Traces", "BVH")
    settings = bpy.context.scene.hitscan
    settings.show_tree, settings.show_colliders, settings.tree_depth = True, False, 2
    yield from user.screenshot("tree")
    settings.show_tree, settings.show_colliders = False, True
    yield from _capture_traces(user)
    yield from _capture_voxels(user)
    yield from _capture_physics(user)
    yield from _capture_lighting(user)
    yield from _capture_checks(user)
