"""Replacing adopted collision meshes with colliders, without losing any of the artist's data."""

from typing import Any

import bpy
from bpy.types import Collection, Object, Scene
from mathutils import Matrix

from .... import stock
from ....formats.foreign_names import parse_godot_suffix
from ...common.armatures import bone_parent_matrix, parent_bone_name
from ...common.relations import Relations
from ...common.roles import settings_of
from ..objects import remove_with_meshes
from ..ownership import link_to_collections_of
from .discovery import ADOPTED, collision_mesh_kind


def _collision_only_collections(relations: Relations) -> set[Collection]:
    """Return the collections that hold only collision meshes, and are not instanced."""
    return {
        each
        for each in (*bpy.data.collections, *(scene.collection for scene in bpy.data.scenes))
        if each not in relations.instanced_collections
        and all(map(collision_mesh_kind, each.all_objects))
    }


def create_props_for(frames: dict[Object, Matrix], relations: Relations) -> dict[Object, Object]:
    """Return a new empty for each parentless Godot collision mesh, to own its colliders.

    `frames` gives the world matrix of each collision mesh's empty.
    """
    props, root = {}, bpy.context.scene.collection
    collision_only = _collision_only_collections(relations) if frames else set()
    for collision_mesh, matrix in frames.items():
        name = parse_godot_suffix(collision_mesh.name).stem or "Collision"
        prop = props[collision_mesh] = bpy.data.objects.new(name, None)
        prop.matrix_world = matrix
        link_to_collections_of(prop, collision_mesh, relations)
    # Asking whether an object is visible updates the view layer, so all ask before any is linked.
    for collision_mesh in [each for each, prop in props.items() if not prop.visible_get()]:
        collections = relations.collections_of(collision_mesh)
        if collision_only.issuperset(collections) and root not in collections:
            # A collection of collision meshes is hidden only for tidiness: they should collide.
            relations.link(props[collision_mesh], root)
    return props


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


def _reason_to_keep(collision_mesh: Object, prop: Object, relations: Relations) -> str | None:
    """Return why a collision mesh must not be deleted, such as "it has modifiers", or None."""
    mesh = collision_mesh.data
    animation = collision_mesh.animation_data
    settings = settings_of(collision_mesh)
    follows_other = collision_mesh.parent_type != "OBJECT" and not (
        parent_bone_name(collision_mesh) and collision_mesh.parent == prop
    )
    is_elsewhere = len(bpy.data.scenes) > 1 and set(relations.scenes_of(collision_mesh)) - set(
        relations.scenes_of(prop)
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
    relations = Relations()
    kept |= {e: reason for e in props if (reason := _reason_to_keep(e, props[e], relations))}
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
