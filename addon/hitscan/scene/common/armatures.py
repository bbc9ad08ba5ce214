"""The armatures and bones that objects follow."""

import bpy
from bpy.types import Object, PoseBone
from mathutils import Matrix


def armature_of(source: Object) -> Object | None:
    """The armature that deforms an object."""
    for modifier in source.modifiers:
        if isinstance(modifier, bpy.types.ArmatureModifier) and modifier.object:
            return modifier.object
    return None


def bone_of(child: Object) -> str | None:
    """The bone that an object is parented to."""
    return child.parent_bone if child.parent_type == "BONE" and child.parent else None


def bone_frame(bone: PoseBone) -> Matrix:
    """From the space of a bone's child to its armature's. A child hangs from the bone's tail."""
    if bone.bone.use_relative_parent:
        return bone.matrix_channel
    return bone.matrix @ Matrix.Translation((0, bone.bone.length, 0))
