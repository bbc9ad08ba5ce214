"""Esc, playback, another window and a script's save, partway through long jobs in a large scene."""

import sys
from pathlib import Path

import bpy

PACKAGE = "bl_ext.user_default.hitscan"
COUNT = 1800
JOBS = {
    "convert": ("convert_to_colliders", {"shape": "BOX"}),
    "check": ("check", {}),
    "simulate": ("bake_simulation", {}),
    "bake": ("bake_surfaces", {}),
    **{each: ("export", {"engine": each}) for each in ("UNREAL", "GODOT", "UNITY")},
}


def build():
    """Fill the scene with selected, dynamic boxes, each with a mesh and a size of its own."""
    cube = bpy.data.objects["Cube"]
    for index in range(COUNT):
        block = bpy.data.objects.new(f"Block {index}", cube.data.copy())
        block.location = 3 * (index % 30 + 1), 3 * (index // 30), 0
        block.scale.z, block.hitscan.body.motion = 1 + index / COUNT, "DYNAMIC"
        bpy.context.collection.objects.link(block)
        block.select_set(True)


def contents(folder):
    """Return what a cancelled job must leave as it was."""
    kinds = "objects", "meshes", "scenes", "collections", "actions", "images", "materials"
    return {
        **{kind: len(getattr(bpy.data, kind)) for kind in kinds},
        "files": [each.name for each in Path(folder).rglob("*")],
        "attributes": sum(len(each.color_attributes) for each in bpy.data.meshes),
        "heights": sum(each.location.z for each in bpy.data.objects),
        "frame": bpy.context.scene.frame_current,
    }


def play(user, folder):
    compiling = sys.modules[f"{PACKAGE}.ui.common.compiling"]
    yield from user.wait_for(lambda: compiling.is_ready("everything"), 600)
    build()
    bpy.context.scene.hitscan.export.folder = folder
    bpy.context.scene.hitscan.lighting.samples = 2**20
    yield from user.move(user.pixel_of((0, 0, 0)))
    user.record["before"] = contents(folder)
    for job, (operator, settings) in JOBS.items():
        with user.in_viewport():
            getattr(bpy.ops.hitscan, operator)("INVOKE_DEFAULT", True, **settings)
        was_working = user.is_working()
        yield from user.press("ESC")
        user.record[job] = [was_working, user.is_working(), contents(folder)]
    yield from _disturb(user, folder)


def _press_in(window, key):
    for x in 200, 201:
        window.event_simulate("MOUSEMOVE", "NOTHING", x=x, y=200)
        yield
    for value in "PRESS", "RELEASE":
        window.event_simulate(key, value, x=201, y=200)
        yield


def _disturb(user, folder):
    """Export while the timeline plays and Delete is pressed elsewhere; then save during a bake."""
    record, scene = user.record, bpy.context.scene
    with user.in_viewport():
        bpy.ops.rigidbody.world_add()
        bpy.ops.wm.window_new()
    yield from user.settle(8)
    other = bpy.context.window_manager.windows[1]
    with user.in_viewport():
        bpy.ops.screen.animation_play()
        bpy.ops.hitscan.export("INVOKE_DEFAULT", True, engine="UNITY")
    frame = scene.frame_current
    yield from _press_in(other, "DEL")
    record["disturbed"] = [user.is_working(), scene.frame_current - frame, len(scene.objects)]
    yield from user.press("ESC")

    with user.in_viewport():
        bpy.ops.hitscan.bake_simulation("INVOKE_DEFAULT", True)
    yield from user.wait_for(lambda: not scene.rigidbody_world.enabled)
    seen = record["saved"] = []
    bpy.app.handlers.save_pre.append(lambda *_: seen.append(scene.rigidbody_world.enabled))
    bpy.ops.wm.save_as_mainfile(filepath=f"{folder}/saved.blend", copy=True)
    yield from user.settle()
    seen.append(user.is_working())
    yield from _press_in(other, "DEL")
    record["deleted afterwards"] = record["before"]["objects"] - len(scene.objects)
