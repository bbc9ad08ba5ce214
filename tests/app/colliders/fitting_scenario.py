"""Auto, Thorough and a fit in Edit Mode, as the panel's buttons start them, with undo and Esc."""

import bpy


def colliders():
    return sorted(each.hitscan.shape for each in bpy.data.objects if each.parent)


def press(user, **settings):
    with user.in_viewport():
        return [*bpy.ops.hitscan.convert_to_colliders("INVOKE_DEFAULT", True, **settings)]


def finish(user):
    yield from user.wait_for(lambda: not user.is_working())


def undo(user):
    yield from user.press("Z", ctrl=True)
    yield from user.settle()


def play(user):
    record = user.record
    with user.in_viewport():
        bpy.ops.object.delete()
        bpy.ops.mesh.primitive_monkey_add("EXEC_DEFAULT", True)
    yield from user.show_panels("Colliders", "Shapes", "Settings")
    yield from user.move(user.pixel_of((0, 0, 2)))

    record["started"] = press(user, shape="THOROUGH")
    yield from user.wait_for(lambda: not user.is_compiling())
    yield from user.settle(20)
    record["works on"] = user.is_working()
    yield from user.screenshot("thorough")
    yield from user.press("ESC")
    record["cancelled"] = [user.is_working(), colliders()]

    with user.in_viewport():
        bpy.ops.object.delete()
        bpy.ops.mesh.primitive_torus_add("EXEC_DEFAULT", True)
    press(user)
    yield from finish(user)
    record["fitted"] = colliders()
    record["through the hole"] = not bpy.context.scene.hitscan.world().trace((0, 0, 2), (0, 0, -2))
    yield from user.screenshot("auto")
    bpy.context.window_manager.operators[-1].properties.max_shapes = 3
    with user.in_viewport():
        bpy.ops.ed.undo_redo()
    record["adjusted"] = len(colliders())
    yield from undo(user)
    record["undone"] = colliders()

    yield from user.press("TAB")
    press(user, shape="BOX")
    yield from finish(user)
    record["faces"] = [bpy.context.view_layer.objects.active.mode, colliders()]
    yield from undo(user)
    record["faces undone"] = [bpy.context.view_layer.objects.active.mode, colliders()]
