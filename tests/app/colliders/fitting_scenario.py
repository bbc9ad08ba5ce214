"""Auto, Thorough and a fit in Edit Mode, as the panel's buttons start them, with undo and Esc."""

import sys
import threading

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

    yield from user.press("TAB")
    yield from adjust_after_a_click(user)


def adjust_after_a_click(user):
    """Convert two props, select one alone while they are fitted, and then change the detail."""
    conversion = sys.modules["bl_ext.user_default.hitscan.jobs.colliders.conversion"]
    fit, clicked = conversion.fit, threading.Event()
    conversion.fit = lambda *arguments: clicked.wait(60) and fit(*arguments)
    with user.in_viewport():
        for index, name in enumerate(("Left", "Right")):
            bpy.ops.mesh.primitive_cube_add(size=1 + index, location=(5 + 3 * index, 0, 0))
            bpy.context.object.name = name
        bpy.ops.object.select_all("EXEC_DEFAULT", True, action="SELECT")
    press(user)
    yield from user.settle()
    bpy.data.objects["Left"].select_set(False)
    with user.in_viewport():
        bpy.ops.ed.undo_push(message="Select")
    clicked.set()
    yield from finish(user)

    def details():
        return [bpy.data.objects[name].hitscan.fitted_with.detail for name in ("Left", "Right")]

    user.record["details"] = details()
    bpy.context.window_manager.operators[-1].properties.detail = "FINE"
    with user.in_viewport():
        bpy.ops.ed.undo_redo()
    user.record["adjusted details"] = details()
    user.record["adjusted budget"] = bpy.data.objects["Left"].hitscan.fitted_with.max_shapes
