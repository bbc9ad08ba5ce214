"""Skinned armatures in Blender, made from the tables of `skeletons.py`."""

import bpy
import numpy as np
from mathutils import Vector

from .scenes import link, mesh_object, select

_PRISM = [(0, 1, 2, 3), (7, 6, 5, 4), *((i, i + 4, (i + 1) % 4 + 4, (i + 1) % 4) for i in range(4))]


def _skin(links, scale):
    """Return a mesh with a box around each bone that has flesh, in that bone's vertex group."""
    vertices, faces, fleshy = [], [], [each for each in links if each.radius]
    for each in fleshy:
        turn = (Vector(each.tail) - Vector(each.head)).to_track_quat("Z", "Y")
        ring = [turn @ Vector((x, y, 0)) for x, y in ((1, 1), (1, -1), (-1, -1), (-1, 1))]
        faces += [[len(vertices) + corner for corner in face] for face in _PRISM]
        ends = Vector(each.head), Vector(each.tail)
        vertices += [(end + 0.85 * each.radius * out) / scale for end in ends for out in ring]
    skin = mesh_object("Skin", vertices, faces)
    for index, each in enumerate(fleshy):
        skin.vertex_groups.new(name=each.name).add(range(8 * index, 8 * index + 8), 1, "REPLACE")
    return skin


def skinned_rig(links, name="Hero", scale=1.0, **attributes):
    """Add, select and return an armature with its skin. It is life-size at the object's `scale`."""
    rig = link(name, bpy.data.armatures.new(name), scale=[scale] * 3, **attributes)
    select(rig)
    bpy.ops.object.mode_set(mode="EDIT")
    bones = rig.data.edit_bones
    for index, each in enumerate(links):
        bone = bones.new(each.name)
        bone.head, bone.tail = np.divide([each.head, each.tail], scale)
        bone.roll, bone.use_deform, bone.parent = (
            index,
            each.radius > 0,
            bones.get(each.parent or ""),
        )
        bone.use_connect = bool(bone.parent) and bone.parent.tail == bone.head
    bpy.ops.object.mode_set(mode="OBJECT")
    skin = _skin(links, scale)
    skin.parent, skin.modifiers.new("Armature", "ARMATURE").object = rig, rig
    select(rig)
    return rig


def control_rig(links, **attributes):
    """Return a rig like Rigify's, whose "DEF-" bones copy "ORG-" bones, and whose legs have IK.

    The first deforming bone of each limb is the child of a control bone, not of the trunk.
    """
    controls = [
        each._replace(
            name=f"ORG-{each.name}", parent=each.parent and f"ORG-{each.parent}", radius=0
        )
        for each in links
    ]
    loose = "hips", "clavicle", "upper_arm", "thigh", "eye", "finger"
    deforming = [
        each._replace(
            name=f"DEF-{each.name}",
            parent=f"{'ORG' if each.name.startswith(loose) else 'DEF'}-{each.parent}",
        )
        for each in links
        if each.radius
    ]
    feet = [each for each in links if each.name.startswith("foot")]
    targets = [each._replace(name=f"IK-{each.name}", parent=None, radius=0) for each in feet]
    rig = skinned_rig([*controls, *deforming, *targets], **attributes)
    bones = rig.pose.bones
    for each in deforming:
        copy = bones[each.name].constraints.new("COPY_TRANSFORMS")
        copy.target, copy.subtarget = rig, each.name.replace("DEF", "ORG")
    for each in feet:
        solver = bones[f"ORG-{each.parent}"].constraints.new("IK")
        solver.target, solver.subtarget, solver.chain_count = rig, f"IK-{each.name}", 2
    return rig
