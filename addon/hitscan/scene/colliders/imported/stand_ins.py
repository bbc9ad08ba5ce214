"""Handing a stand-in's place over to its colliders, and losing nothing of the artist's."""

from typing import Any

import bpy
from bpy.types import Collection, Object, Scene
from mathutils import Matrix

from .... import stock
from ....formats.foreign_names import godot_name
from ...common.armatures import bone_frame, bone_of
from ...common.roles import settings_of
from ..objects import remove_with_meshes
from ..ownership import link_beside
from .discovery import ADOPTED, stand_in_kind


def _is_for_collision(collection: Collection) -> bool:
    return not collection.users_dupli_group and all(map(stand_in_kind, collection.all_objects))


def new_prop(stand_in: Object, matrix: Matrix) -> Object:
    """An empty to own the colliders of one of Godot's stand-ins that has no parent."""
    prop = bpy.data.objects.new(godot_name(stand_in.name).stem or "Collision", None)
    prop.matrix_world = matrix
    homes = stand_in.users_collection
    is_apart = all(map(_is_for_collision, homes))
    link_beside(prop, stand_in)
    root = bpy.context.scene.collection
    if is_apart and not prop.visible_get() and root not in homes:
        root.objects.link(prop)  # its collection was hidden to be out of the way, not out of use
    return prop


def _follow_bone(collider: Object, name: str) -> None:
    bone: Any = collider.parent.pose.bones.get(name)
    if bone is not None:
        inverse = bone_frame(bone).inverted_safe() @ collider.matrix_parent_inverse
        collider.parent_type, collider.parent_bone = "BONE", name
        collider.matrix_parent_inverse = inverse


def hand_over(stand_in: Object, collider: Object) -> None:
    """Give a collider its stand-in's custom properties, materials and bone."""
    custom: Any = stand_in.items()
    for key, value in custom:
        if key not in stand_in.bl_rna.properties:  # Blender 4 lists add-ons' settings too
            collider[key] = value
    for slot in stand_in.material_slots:
        collider.data.materials.append(slot.material)
    if settings := settings_of(stand_in):
        collider.hitscan.material = settings.material
    if (bone := bone_of(stand_in)) and stand_in.parent == collider.parent:
        _follow_bone(collider, bone)


def _own_worth(stand_in: Object, prop: Object) -> str | None:
    """What a stand-in has that a collider cannot take over."""
    mesh, animation, settings = stand_in.data, stand_in.animation_data, settings_of(stand_in)
    follows_other = stand_in.parent_type != "OBJECT" and not (
        bone_of(stand_in) and stand_in.parent == prop
    )
    is_elsewhere = len(bpy.data.scenes) > 1 and set(stand_in.users_scene) - set(prop.users_scene)
    worth = {
        "modifiers": stand_in.modifiers,
        "constraints": stand_in.constraints or (stand_in.parent and follows_other),
        "animation": animation and (animation.action or animation.drivers or animation.nla_tracks),
        "shape keys": mesh.shape_keys,
        "vertex groups": stand_in.vertex_groups,
        "a rigid body": stand_in.rigid_body or stand_in.rigid_body_constraint,
        "a collision profile": settings is not None and settings.profile != stock.DEFAULT_PROFILE,
        "a fake user": stand_in.use_fake_user,
        "a place in another scene": is_elsewhere,
    }
    return next((f"it has {what}" for what, has in worth.items() if has), None)


def retire(props: dict[Object, Object], flawed: set[Object]) -> list[str]:
    """Remove adopted stand-ins, given with their props, or hide those that hold more than a shape.

    Returns a line for each that is kept.
    """
    kept = {each: "its shape has changed" for each in props if each in flawed}
    kept |= {each: why for each in props if (why := _own_worth(each, props[each]))}
    data: Any = bpy.data
    users = data.user_map(subset=list(props)) if props else {}
    count = None
    while count != len(kept):  # one that is kept may need another
        count = len(kept)
        for each in props.keys() - kept.keys():
            needing = [
                user.name
                for user in users[each]
                if not isinstance(user, Collection | Scene) and (user not in props or user in kept)
            ]
            if needing:
                kept[each] = f"'{min(needing)}' depends on it"

    for each in kept:
        each[ADOPTED], each.hide_viewport, each.hide_render = True, True, True
    remove_with_meshes([each for each in props if each not in kept])
    return [f"'{e.name}' is adopted, but kept hidden, since {kept[e]}" for e in props if e in kept]
