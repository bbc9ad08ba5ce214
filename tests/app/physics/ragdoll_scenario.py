"""Make Ragdoll, its panel and its limits, and dragging a ragdoll by the hand, in the window."""

import sys
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parents[2]))
from reference.rigs import skinned_rig
from reference.skeletons import biped


def simulation():
    return sys.modules["bl_ext.user_default.hitscan.scene.physics.live"].state.simulation


def press(user, button):
    with user.in_viewport():
        getattr(bpy.ops.hitscan, button)("INVOKE_DEFAULT", True)


def place(bone):
    rig = bpy.data.objects["Hero"]
    return rig.matrix_world @ rig.pose.bones[bone].center


def state():
    rig = bpy.data.objects["Hero"]
    return [round(place("head").z, 2), rig.hitscan.ragdoll.is_made, len(bpy.data.objects)]


def play(user):
    record = user.record
    with user.in_viewport():
        bpy.ops.object.select_all(action="SELECT")
        bpy.ops.object.delete()
        bpy.ops.mesh.primitive_plane_add(size=40)
        skinned_rig(biped(40), location=(0, 0, 0.05), rotation_euler=(0.2, 0, 0))
        bpy.ops.ed.undo_push()
    yield from user.show_panels("Physics", "Ragdoll", "Bone")
    yield from user.look((1.5, -4, 1.8), (0, 0, 0.9))
    yield from user.move(user.pixel_of((0, 0, 2)))
    record["before"] = state()
    press(user, "make_ragdoll")
    yield from user.wait_for(lambda: not user.is_working(), 400)
    record["made"] = state()
    yield from user.screenshot("limits")

    press(user, "drop")
    yield from user.wait_for(lambda: simulation() and simulation().seconds > 2, 400)
    record["fallen"] = place("head").z
    hand = place("forearm.L")
    yield from user.hold(user.pixel_of(hand), user.pixel_of((hand.x, hand.y, 2.1)))
    until = simulation().seconds + 2
    yield from user.wait_for(lambda: simulation().seconds > until)
    record["lifted"] = [place("forearm.L").z, place("hips").z]
    yield from user.screenshot("dragging")
    yield from user.release()
    yield from user.wait_for(lambda: place("hips").z < 0.4)
    yield from user.press("RET")
    yield from user.wait_for(lambda: not user.is_working())
    record["kept"] = place("hips").z
    record["undone"] = []
    for _ in range(2):
        yield from user.press("Z", ctrl=True)
        yield from user.settle()
        record["undone"].append(state())
