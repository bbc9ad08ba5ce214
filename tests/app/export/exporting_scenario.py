"""Exporting in Edit Mode, from a camera's view, with a move that has not been keyed."""

import bpy


def seen(user):
    return {
        "mode": bpy.context.view_layer.objects.active.mode,
        "view": user.region().data.view_perspective,
        "scenes": [each.name for each in (user.window.scene, *bpy.data.scenes)],
        "objects": {each.name: [*each.matrix_world.translation] for each in bpy.data.objects},
        "blocks": [len(bpy.data.meshes), len(bpy.data.collections)],
    }


def play(user, folder):
    cube, settings = bpy.data.objects["Cube"], bpy.context.scene.hitscan.export
    settings.folder = folder
    with user.in_viewport():
        bpy.ops.hitscan.convert_to_colliders(shape="BOX")
    cube.keyframe_insert("location")
    yield from user.settle()
    cube.location.z = 1
    with user.in_viewport():
        bpy.ops.object.mode_set(mode="EDIT")
        bpy.ops.view3d.view_camera()
    yield from user.show_panels("Export", "Layout")
    user.record["before"] = seen(user)
    for engine in ("UNREAL", "GODOT"):
        settings.engine = engine
        with user.in_viewport():
            bpy.ops.hitscan.export("INVOKE_DEFAULT", True)
        yield from user.wait_for(lambda: not user.is_working())
    user.record["after"] = seen(user)
    yield from user.screenshot("panel")
