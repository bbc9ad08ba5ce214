"""Exporting from a file of many objects, which a second Blender must do."""

import bpy


def play(user, folder):
    for index in range(2500):
        bpy.data.objects.new(f"Spare {index}", None)
    settings, counts = bpy.context.scene.hitscan.export, {len(bpy.data.objects)}
    settings.folder = folder

    def note_objects(*_unused):
        counts.add(len(bpy.data.objects))

    bpy.app.handlers.depsgraph_update_post.append(note_objects)
    for engine in ("UNREAL", "GODOT"):
        settings.engine = engine
        with user.in_viewport():
            bpy.ops.hitscan.export("INVOKE_DEFAULT", True)
        yield from user.wait_for(lambda: not user.is_working())
    user.record["saw_proxies"] = len(counts) > 1
