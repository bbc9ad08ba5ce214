"""A door: adding its hinge, dragging a limit, and dragging the door itself against that limit."""

import math
import sys

import bpy


def live():
    return sys.modules["bl_ext.user_default.hitscan.scene.physics.live"].state


def press(user, button, **options):
    with user.in_viewport():
        return [*getattr(bpy.ops.hitscan, button)("INVOKE_DEFAULT", True, **options)]


def limits():
    constraint = bpy.data.objects["Door.hinge"].rigid_body_constraint
    ends = constraint.limit_ang_z_lower, constraint.limit_ang_z_upper
    return [round(math.degrees(each)) for each in ends]


def door_angle():
    return math.degrees(bpy.data.objects["Door"].matrix_world.to_euler().z)


def on_arc(degrees):
    """Return the point of the hinge's arc at which the door is turned anticlockwise by an angle."""
    radius = 0.4 * math.hypot(1, 0.1, 2)
    return radius * math.cos(math.radians(degrees)), radius * math.sin(math.radians(degrees)), 1


def build(user):
    with user.in_viewport():
        bpy.ops.object.select_all(action="SELECT")
        bpy.ops.object.delete()
        bpy.ops.mesh.primitive_cube_add(location=(-0.1, 0, 1), scale=(0.1, 0.1, 1.3))
        post = bpy.context.object
        bpy.ops.mesh.primitive_cube_add(location=(0.5, 0, 1), scale=(0.5, 0.05, 1))
        bpy.context.object.name = "Door"
        post.select_set(True)
        bpy.ops.ed.undo_push()
    yield from user.show_panels("Physics", "Joints", "Limits", "Spring and Motor")
    yield from user.look((2, -2.5, 5.5), (0.6, 0, 1))
    yield from user.move(user.pixel_of((0, 0, 2)))


def play(user):
    record = user.record
    yield from build(user)
    objects = len(bpy.data.objects)
    press(user, "add_joint", kind="HINGE")
    yield from user.settle()
    record["limits"] = [limits()]
    yield from user.screenshot("hinge")

    yield from user.hold(user.pixel_of(on_arc(-90)), user.pixel_of(on_arc(-20)))
    yield from user.press("ESC")
    yield from user.release()
    record["limits"].append(limits())
    yield from user.drag(user.pixel_of(on_arc(-90)), user.pixel_of(on_arc(-40)))
    record["limits"].append(limits())

    press(user, "drop")
    yield from user.wait_for(lambda: live().simulation is not None, 400)
    yield from user.hold(user.pixel_of((0.9, -0.05, 1)), user.pixel_of((0.1, -1.2, 1)))
    seconds = live().simulation.seconds
    yield from user.wait_for(lambda: live().simulation.seconds > seconds + 1.5)
    record["dragged"] = [door_angle(), bpy.data.objects["Door"].matrix_world.translation.z]
    yield from user.release()
    yield from user.press("ESC")

    for _ in range(2):
        yield from user.press("Z", ctrl=True)
        yield from user.settle()
        record["limits"] += [limits()] if "Door.hinge" in bpy.data.objects else []
    motion = bpy.data.objects["Door"].hitscan.body.motion
    record["undone"] = [len(bpy.data.objects) - objects, motion]
