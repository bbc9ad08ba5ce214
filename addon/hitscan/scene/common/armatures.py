"""Finding the armature that deforms an object, and the bone that an object is parented to."""

import bpy
from bpy.types import Object, PoseBone
from mathutils import Matrix


def armature_of(source: Object) -> Object | None:
    """Return the armature of the object's first Armature modifier that has one, or None."""
    for modifier in source.modifiers:
        if isinstance(modifier, bpy.types.ArmatureModifier) and modifier.object:
            return modifier.object
    return None


def parent_bone_name(child: Object) -> str | None:
    """Return the name of the bone that an object is parented to, or None if there is none."""
    return child.parent_bone if child.parent_type == "BONE" and child.parent else None


def bone_parent_matrix(bone: PoseBone) -> Matrix:
    """Return the matrix from the space of a bone's child to armature space, in the current pose.

    Blender attaches a child at the bone's tail, unless the bone uses Relative Parenting.
    """
    if bone.bone.use_relative_parent:
        return bone.matrix_channel
    return bone.matrix @ Matrix.Translation((0, bone.bone.length, 0))
