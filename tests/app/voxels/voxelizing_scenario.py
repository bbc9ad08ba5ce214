"""The Voxels panel's buttons, and what its overlay draws."""

import bpy

PLACES = {"cell": (-0.2, -1.5, 0.2), "hit": (0.75, -1.5, 0.55), "air": (3, -1.5, -1)}


def shot(user, name):
    yield from user.wait_for_rest()
    yield from user.screenshot(name)


def play(user):
    with user.in_viewport():
        bpy.data.objects["Cube"].scale = 1.1, 1.1, 1.1
        bpy.context.scene.hitscan.fit.cell_size = 0.5
        bpy.ops.ed.undo_push()
    yield from user.show_panels("Colliders", "Voxels", "Grid", "Visited Cells")
    yield from user.look((1, -12, 0), (1, 0, 0), "ORTHO")
    user.record["pixels"] = {name: user.pixel_of(point) for name, point in PLACES.items()}
    yield from shot(user, "mesh")
    with user.in_viewport():
        bpy.ops.hitscan.convert_to_colliders("INVOKE_DEFAULT", True, shape="VOXELS")
    yield from shot(user, "cells")
    with user.in_viewport():
        bpy.ops.hitscan.lay_trace("EXEC_DEFAULT", True, start=(0.9, -5, 0.9), end=(0.9, 5, 0.9))
    yield from shot(user, "line")
    bpy.context.view_layer.objects.active.hitscan.trace.shape = "BOX"
    yield from shot(user, "box")
    with user.in_viewport():
        bpy.ops.hitscan.mark_chunk("INVOKE_DEFAULT", True, chunk=(0, -1, -1))
    yield from shot(user, "unloaded")
    yield from user.move(user.pixel_of((0, 0, 3)))
    for _ in range(3):
        yield from user.press("Z", ctrl=True)
    yield from shot(user, "undone")
