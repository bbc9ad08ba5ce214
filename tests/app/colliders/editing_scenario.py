"""Colliders added, dragged by their gizmos, scaled and split with the mouse, with undo and Esc."""

import bpy


def active():
    return bpy.context.view_layer.objects.active


def bounds():
    """The kind and the world's bounds of each collider."""
    found = []
    for each in bpy.context.view_layer.objects:
        if each.parent:
            axes = [*zip(*(each.matrix_world @ v.co for v in each.data.vertices), strict=True)]
            found.append([each.hitscan.shape, *map(min, axes), *map(max, axes)])
    return sorted(found)


def undo(user):
    yield from user.press("Z", ctrl=True)
    yield from user.settle()


def adjust(user, **properties):
    for name, value in properties.items():
        setattr(bpy.context.window_manager.operators[-1].properties, name, value)
    with user.in_viewport():
        bpy.ops.ed.undo_redo("EXEC_DEFAULT", True)
    yield from user.settle()


def call(user, operator, **settings):
    with user.in_viewport():
        operator("INVOKE_DEFAULT", True, **settings)
    yield from user.settle()


def drag_box(user, record):
    side, beyond = user.pixel_of((1, 0, 0)), user.pixel_of((2.5, 0, 0))
    yield from user.hold(side, beyond)
    record["held"] = bounds()
    yield from user.screenshot("dragging")
    yield from user.press("ESC")
    yield from user.release()
    record["escaped"] = bounds()
    yield from user.drag(side, beyond)
    record["dragged"] = bounds()
    yield from adjust(user, value=5)
    record["drag adjusted"] = bounds()
    yield from undo(user)
    record["drag undone"] = bounds()


def split_box(user, record):
    yield from user.look((0, -9, 0), (0, 0, 0), "ORTHO")
    yield from call(user, bpy.ops.hitscan.split_collider)
    yield from user.hold(user.pixel_of((0.45, 0, 1.5)), user.pixel_of((0.55, 0, -1.5)))
    yield from user.screenshot("line")
    yield from user.release()
    record["split"] = bounds()
    yield from adjust(user, plane_no=(1, 0, 1))
    record["split adjusted"] = [each[0] for each in bounds()]
    yield from undo(user)
    yield from call(user, bpy.ops.hitscan.split_collider)
    yield from user.press("ESC")
    record["split undone"] = [user.is_working(), bounds()]


def stretch_capsule(user, record):
    yield from user.look((0, -16, 0), (0, 0, 0), "ORTHO")
    active().hitscan_radius = 0.5
    with user.in_viewport():
        bpy.ops.ed.undo_push()
    yield from user.settle()
    yield from user.drag(user.pixel_of((0.5, 0, 0)), user.pixel_of((0.75, 0, 0)))
    record["widened"] = bounds()
    for key in ("S", "Z", "FIVE", "RET"):
        yield from user.press(key, "5" * (key == "FIVE"))
    yield from user.settle(10)
    tip = sorted(vertex.co.z for vertex in active().data.vertices)
    record["scaled"] = [bounds(), active().scale[:], tip[-1] - tip[len(tip) // 2]]
    yield from user.screenshot("capsule")
    yield from undo(user)
    record["scale undone"] = bounds()


def play(user):
    record = user.record
    with user.in_viewport():
        bpy.ops.object.select_all(action="SELECT")
        bpy.ops.object.delete()
        bpy.ops.mesh.primitive_cube_add("EXEC_DEFAULT", True)
    yield from user.open_sidebar()
    yield from user.look((5, -8, 4), (0, 0, 0))
    yield from user.move(user.pixel_of((0, 0, 2)))

    yield from call(user, bpy.ops.hitscan.add_collider, shape="SPHERE")
    yield from adjust(user, radius=0.5)
    record["sphere"] = bounds()
    yield from adjust(user, shape="BOX")
    record["added"] = bounds()
    yield from drag_box(user, record)
    yield from split_box(user, record)
    yield from call(user, bpy.ops.hitscan.change_collider_shape, shape="CAPSULE")
    yield from stretch_capsule(user, record)

    prop = active().parent
    active().select_set(False)
    bpy.context.view_layer.objects.active = prop
    prop.select_set(True)
    yield from user.press("TAB")
    yield from call(user, bpy.ops.hitscan.add_collider, shape="BOX")
    yield from adjust(user, shape="CYLINDER")
    record["in edit mode"] = [active().mode, [each[0] for each in bounds()]]
    yield from undo(user)
    record["undone in edit mode"] = [active().mode, [each[0] for each in bounds()]]
