"""Skinned meshes that collide through their armature's hitboxes, and so need no colliders.

A collider on such a mesh follows no bone, so it stays behind when the character moves.
Importing this module does not load the core.
"""

from bpy.types import Object

from ..common.armatures import armature_of, parent_bone_name
from .ownership import colliders_of


def has_hitboxes(armature: Object) -> bool:
    """Return whether an armature has a collider on one of its bones."""
    return any(map(parent_bone_name, colliders_of(armature)))


def is_covered_by_hitboxes(prop: Object) -> bool:
    """Return whether a prop has weights for the bones of an armature that has hitboxes."""
    armature = armature_of(prop)
    if armature is None or not has_hitboxes(armature):
        return False
    return any(each.name in armature.data.bones for each in prop.vertex_groups)


def rigid_collider_advice(skin: Object) -> str:
    """Return a warning about a mesh that has colliders of its own besides its hitboxes."""
    return (
        f"'{skin.name}' has colliders of its own, which stay behind when its bones move: "
        "select only that mesh and press Remove Colliders, since its armature has hitboxes"
    )
