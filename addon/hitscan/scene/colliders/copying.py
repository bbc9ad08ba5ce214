"""Copying a collider to another prop, and finding a new collider's name and collections.

Importing this module does not load the core.
"""

from typing import Any

import bpy
from bpy.types import Object

from ..common import fcurves
from ..common.relations import Relations
from ..common.transforms import TRANSFORM_CHANNELS

RAY_VISIBILITY_SETTINGS = tuple(
    f"visible_{kind}"
    for kind in ("camera", "diffuse", "glossy", "transmission", "volume_scatter", "shadow")
)
"""The properties that say which of Cycles's rays see an object."""

_DISPLAY_SETTINGS = (
    *("display_type", "color", "show_in_front", "hide_render", "hide_viewport", "hide_select"),
    *RAY_VISIBILITY_SETTINGS,
)


def collider_name(prop: Object, shape: str, bone: str | None = None) -> str:
    """Return a name for a new collider from its bone or prop and its shape, as in "Crate.box"."""
    return f"{bone or prop.name}.{shape.lower()}"


def link_to_collections_of(collider: Object, prop: Object, relations: Relations) -> None:
    """Link a collider to its prop's local collections or, with none, to its scene's collection.

    The collection of Blender's rigid body world is left out.
    """
    simulated = {s.rigidbody_world.collection for s in bpy.data.scenes if s.rigidbody_world}
    collections = [
        each
        for each in relations.collections_of(prop)
        if each not in simulated and not (each.library or each.override_library)
    ]
    if not collections:
        scenes = [each for each in relations.scenes_of(prop) if not each.library]
        collections = [each.collection for each in scenes or [bpy.context.scene]]
    for collection in collections:
        relations.link(collider, collection)


def copy_pose(source: Object, target: Object) -> None:
    """Give a collider exactly the place in its prop that another collider has."""
    for name in ("rotation_mode", "matrix_parent_inverse"):
        if getattr(target, name) != (value := getattr(source, name)):
            setattr(target, name, value)
    for name in TRANSFORM_CHANNELS:
        if getattr(target, name)[:] != (value := getattr(source, name)[:]):
            setattr(target, name, value)


def _copy_action(source: Object, target: Object) -> None:
    """Have a collider play the same action as another, or none if that one plays none."""
    data: Any = source.animation_data
    if data and data.action:
        own = target.animation_data or target.animation_data_create()
        fcurves.assign_action(own, data.action, fcurves.slot_handle(data))
    elif target.animation_data:
        target.animation_data.action = None


def _copy_grid(source: Any, target: Any) -> None:
    """Copy one `StoredVoxels` to another."""
    target.data = source.data
    target.materials.clear()
    target.unloaded.clear()
    for each in source.materials:
        target.materials.add().material = each.material
    for each in source.unloaded:
        target.unloaded.add().key = each.key


def _copy_bone(source: Object, target: Object) -> None:
    """Have a collider follow the same bone of its prop as another, or none if that one does not."""
    if (target.parent_type, target.parent_bone) != (source.parent_type, source.parent_bone):
        target.parent_type, target.parent_bone = source.parent_type, source.parent_bone
        target.matrix_parent_inverse = source.matrix_parent_inverse  # Blender has just reset it


def copy_settings(source: Object, target: Object) -> None:
    """Give a collider the kind, material, pin, fit, grid, bone and action of another."""
    theirs, ours = source.hitscan, target.hitscan
    for name in ("shape", "material", "pinned"):
        if getattr(ours, name) != getattr(theirs, name):
            setattr(ours, name, getattr(theirs, name))
    if theirs.is_property_set("as_fitted"):
        ours.as_fitted = theirs.as_fitted
    else:
        ours.property_unset("as_fitted")
    if theirs.shape == "VOXELS":
        _copy_grid(theirs.voxels, ours.voxels)
    _copy_bone(source, target)
    _copy_action(source, target)


def _new_like(collider: Object, name: str) -> Object:
    """Return a new local object with a collider's mesh, display settings and custom properties.

    Blender's own copy takes time in proportion to the file, and an override's copy is an override.
    """
    copy = bpy.data.objects.new(name, collider.data)
    for setting in _DISPLAY_SETTINGS:
        if getattr(copy, setting) != (value := getattr(collider, setting)):
            setattr(copy, setting, value)
    custom: Any = collider.items()
    for key, value in custom:
        if key not in collider.bl_rna.properties:  # Blender 4 lists add-ons' settings too
            copy[key] = value
    return copy


def copy_collider(
    collider: Object, prop: Object, relations: Relations, *, shares_mesh: bool
) -> Object:
    """Return a local copy of a collider that is a child of `prop`, but is not in its list yet."""
    name = collider_name(prop, collider.hitscan.shape, collider.parent_bone)
    is_from_library = bool(collider.library or collider.override_library)
    if shares_mesh or is_from_library:
        copy = _new_like(collider, name)
    else:
        copy = collider.copy()
        copy.name = name
    if not shares_mesh:
        copy.data = collider.data.copy()
        copy.data.name = name
    copy.parent = prop
    copy_pose(collider, copy)
    if shares_mesh or is_from_library:
        copy_settings(collider, copy)
    else:
        _copy_bone(collider, copy)
    if is_from_library:
        copy.hide_viewport = not bpy.context.scene.hitscan.show_colliders
    link_to_collections_of(copy, prop, relations)
    return copy
