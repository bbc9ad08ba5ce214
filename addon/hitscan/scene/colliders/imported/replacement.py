"""Replacing adopted collision meshes with colliders, without losing any of the artist's data."""

from typing import Any

import bpy
from bpy.types import Collection, Object, Scene
from mathutils import Matrix

from .... import stock
from ....formats.foreign_names import parse_godot_suffix
from ...common.armatures import bone_parent_matrix, parent_bone_name
from ...common.roles import settings_of
from ..objects import remove_with_meshes
from ..ownership import link_to_collections_of
from .discovery import ADOPTED, collision_mesh_kind


def _is_collision_only(collection: Collection) -> bool:
    """Return whether a collection holds only collision meshes, and is not instanced."""
    return not collection.users_dupli_group and all(
        map(collision_mesh_kind, collection.all_objects)
    )


def create_prop_for(collision_mesh: Object, matrix: Matrix) -> Object:
    """Return a new empty at `matrix`, to own the colliders of a parentless Godot collision mesh."""
    prop = bpy.data.objects.new(parse_godot_suffix(collision_mesh.name).stem or "Collision", None)
    prop.matrix_world = matrix
    collections = collision_mesh.users_collection
    is_collision_only = all(map(_is_collision_only, collections))
    link_to_collections_of(prop, collision_mesh)
    root = bpy.context.scene.collection
    if is_collision_only and not prop.visible_get() and root not in collections:
        # A collection of collision meshes is hidden only for tidiness: they should still collide.
        root.objects.link(prop)
    return prop


def _parent_to_bone(collider: Object, name: str) -> None:
    """Reparent a collider to a bone of its parent armature, without moving it."""
    bone: Any = collider.parent.pose.bones.get(name)
    if bone is not None:
        inverse = bone_parent_matrix(bone).inverted_safe() @ collider.matrix_parent_inverse
        collider.parent_type, collider.parent_bone = "BONE", name
        collider.matrix_parent_inverse = inverse


def transfer_settings(collision_mesh: Object, collider: Object) -> None:
    """Copy a collision mesh's custom properties, materials and parent bone to its new collider."""
    custom: Any = collision_mesh.items()
    for key, value in custom:
        if key not in collision_mesh.bl_rna.properties:  # Blender 4 lists add-ons' settings too
            collider[key] = value
    for slot in collision_mesh.material_slots:
        collider.data.materials.append(slot.material)
    if settings := settings_of(collision_mesh):
        collider.hitscan.material = settings.material
    if (bone := parent_bone_name(collision_mesh)) and collision_mesh.parent == collider.parent:
        _parent_to_bone(collider, bone)


def _reason_to_keep(collision_mesh: Object, prop: Object) -> str | None:
    """Return why a collision mesh must not be deleted, such as "it has modifiers", or None."""
    mesh = collision_mesh.data
    animation = collision_mesh.animation_data
    settings = settings_of(collision_mesh)
    follows_other = collision_mesh.parent_type != "OBJECT" and not (
        parent_bone_name(collision_mesh) and collision_mesh.parent == prop
    )
    is_elsewhere = len(bpy.data.scenes) > 1 and set(collision_mesh.users_scene) - set(
        prop.users_scene
    )
    features = {
        "modifiers": collision_mesh.modifiers,
        "constraints": collision_mesh.constraints or (collision_mesh.parent and follows_other),
        "animation": animation and (animation.action or animation.drivers or animation.nla_tracks),
        "shape keys": mesh.shape_keys,
        "vertex groups": collision_mesh.vertex_groups,
        "a rigid body": collision_mesh.rigid_body or collision_mesh.rigid_body_constraint,
        "a collision profile": settings is not None and settings.profile != stock.DEFAULT_PROFILE,
        "a fake user": collision_mesh.use_fake_user,
        "a place in another scene": is_elsewhere,
    }
    return next((f"it has {what}" for what, has in features.items() if has), None)


def remove_or_hide(props: dict[Object, Object], flawed: set[Object]) -> list[str]:
    """Delete adopted collision meshes, and return a warning for each that is hidden instead.

    `props` maps each collision mesh to its prop. A mesh is hidden and kept if it is in `flawed`,
    which means that adoption changed its shape, if it holds more than a shape, or if other data
    depends on it.
    """
    kept = {each: "its shape has changed" for each in props if each in flawed}
    kept |= {each: reason for each in props if (reason := _reason_to_keep(each, props[each]))}
    data: Any = bpy.data
    users = data.user_map(subset=list(props)) if props else {}
    count = None
    # Repeat until nothing changes, since a mesh that is kept may depend on another.
    while count != len(kept):
        count = len(kept)
        for each in props.keys() - kept.keys():
            dependants = [
                user.name
                for user in users[each]
                if not isinstance(user, Collection | Scene) and (user not in props or user in kept)
            ]
            if dependants:
                kept[each] = f"'{min(dependants)}' depends on it"

    for each in kept:
        each[ADOPTED], each.hide_viewport, each.hide_render = True, True, True
    remove_with_meshes([each for each in props if each not in kept])
    return [f"'{e.name}' is adopted, but kept hidden, since {kept[e]}" for e in props if e in kept]
