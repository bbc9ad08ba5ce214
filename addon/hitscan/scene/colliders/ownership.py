"""Which colliders belong to which prop, and repairing those links as artists edit the scene.

A collider is a child of its prop, and the prop also lists it. Blender maintains neither link as an
artist would expect, but comparing the two shows what has happened.

    The prop lists the collider, but    What happened               The repair
    it is in no collection,
      and has been seen before          it was deleted              remove it from the list
      and has not been seen             the prop was appended       link it beside the prop
    it has another parent, or none,
      and the prop has a new name       the prop is a duplicate     give the prop its own copy
      and the prop has its old name     it was taken off the prop   remove it from the list

    No prop lists the collider, and
    it has a parent                     it was copied or moved      add it to the parent's list
    it has no parent, but had one       the prop was deleted        unlink it from the scene
"""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable

import bpy
from bpy.types import Context, Object

from ..common.listing import is_voxel_collider, voxel_colliders_in
from ..common.relations import Relations
from ..common.roles import is_collider, settings_of
from ..common.versions import FORMAT_VERSION, is_editable
from .apply_transform import preserve_pose

_seen_colliders: set[int] = set()
"""The `session_uid` of each collider seen in this session. Any other has just been appended."""

_unlinked_colliders: set[int] = set()
"""The `session_uid` of each collider that `note_unlinked` has found in no collection."""


def _listed_colliders(prop: Object) -> list[Object]:
    """Return the objects in a prop's stored collider list, even those that have left the prop."""
    settings = settings_of(prop)
    return [link.object for link in settings.colliders if link.object] if settings else []


def _is_duplicate(prop: Object, collider: Object) -> bool:
    """Return whether a prop lists a collider only because it is a copy of the collider's prop."""
    parent = collider.parent
    return bool(
        prop.hitscan.listed_as != prop.name
        or prop.override_library
        or (parent is not None and collider in _listed_colliders(parent))
    )


def note_unlinked() -> None:
    """Record which colliders are in no collection, in one pass over the file.

    A count of users cannot tell, if a trace or a custom property also points to the collider.
    """
    unlinked = set(bpy.data.objects)
    for collection in (*bpy.data.collections, *(each.collection for each in bpy.data.scenes)):
        unlinked.difference_update(collection.objects)
    _unlinked_colliders.clear()
    _unlinked_colliders.update(each.session_uid for each in unlinked if is_collider(each))


def _is_unlinked(collider: Object, lists: int) -> bool:
    """Return whether a collider is in no collection, given how many props' lists it is in."""
    if collider.users - collider.use_fake_user <= lists:
        return True
    # `users_collection` searches the whole file, so it only confirms what has been noted.
    return collider.session_uid in _unlinked_colliders and not collider.users_collection


def _is_deleted(collider: Object) -> bool:
    """Return whether a collider that a prop lists is local and in no collection."""
    return _is_unlinked(collider, lists=1) and not collider.library


def mark_as_seen(objects: Iterable[Object]) -> None:
    """Record objects as seen, so that one later found in no collection counts as deleted.

    A collider in no collection that was never seen counts as newly appended instead.
    """
    _seen_colliders.update(each.session_uid for each in objects)


def colliders_of(prop: Object) -> list[Object]:
    """Return a prop's collider objects. The result is right even before `repair_links` has run."""
    return [
        collider
        for collider in _listed_colliders(prop)
        if is_collider(collider)
        and not _is_deleted(collider)
        and (collider.parent == prop or _is_duplicate(prop, collider))
    ]


def set_colliders(prop: Object, colliders: list[Object]) -> None:
    """Replace the list of colliders that a prop stores with `colliders`."""
    for old_collider in _listed_colliders(prop):
        if old_collider.parent is None and is_editable(old_collider):
            old_collider.hitscan.attached = _is_duplicate(prop, old_collider)
    settings = prop.hitscan
    settings.colliders.clear()
    if not colliders:
        settings.property_unset("fit_error")
    mark_as_seen(colliders)
    for collider in colliders:
        settings.colliders.add().object = collider
        collider.hitscan.attached, collider.hitscan.format_version = True, FORMAT_VERSION
    settings.listed_as, settings.format_version = prop.name, FORMAT_VERSION
    prop.update_tag(refresh={"OBJECT"})


def collider_name(prop: Object, shape: str, bone: str | None = None) -> str:
    """Return a name for a new collider from its bone or prop and its shape, as in "Crate.box"."""
    return f"{bone or prop.name}.{shape.lower()}"


def link_to_collections_of(collider: Object, prop: Object, relations: Relations) -> None:
    """Link a collider to its prop's local collections or, with none, to the scene collection.

    The collection of Blender's rigid body world is left out.
    """
    simulated = {s.rigidbody_world.collection for s in bpy.data.scenes if s.rigidbody_world}
    collections = [
        each
        for each in relations.collections_of(prop)
        if each not in simulated and not each.library
    ]
    for collection in collections or [bpy.context.scene.collection]:
        relations.link(collider, collection)


def _copy_for(prop: Object, collider: Object, relations: Relations) -> Object:
    """Return a copy of a collider, with its own mesh, that is parented to `prop`."""
    copy = collider.copy()
    copy.data = collider.data.copy()  # Apply Transform refuses a shared mesh
    copy.name = copy.data.name = collider_name(prop, collider.hitscan.shape, collider.parent_bone)
    copy.parent = prop
    copy.parent_type, copy.parent_bone = collider.parent_type, collider.parent_bone
    copy.matrix_parent_inverse = collider.matrix_parent_inverse
    link_to_collections_of(copy, prop, relations)
    return copy


def _repair_prop(prop: Object, relations: Relations) -> bool:
    """Bring a prop's collider list up to date, and return whether anything changed."""
    appended = [
        c
        for c in _listed_colliders(prop)
        if c.session_uid not in _seen_colliders and _is_deleted(c)
    ]
    for collider in appended:
        link_to_collections_of(collider, prop, relations)
    colliders, settings = colliders_of(prop), prop.hitscan
    mark_as_seen(colliders)
    intact = len(colliders) == len(settings.colliders) and settings.listed_as == prop.name
    if intact and all(collider.parent == prop for collider in colliders):
        return bool(appended)
    set_colliders(
        prop, [c if c.parent == prop else _copy_for(prop, c, relations) for c in colliders]
    )
    return True


def _props_by_listed_collider() -> dict[Object, list[Object]]:
    """Return, for each collider in the file, the objects that have it in their stored lists."""
    props = defaultdict(list)
    for prop in bpy.data.objects:
        for collider in _listed_colliders(prop):
            props[collider].append(prop)
    return props


def _repair_collider(
    collider: Object, relations: Relations, listers: Callable[[], dict[Object, list[Object]]]
) -> list[Object]:
    """Repair the links of a possibly reparented collider, and return the props that changed.

    `listers` returns what `_props_by_listed_collider` does, but searches only once.
    """
    parent = collider.parent
    if parent is not None and collider in _listed_colliders(parent):
        return [parent] if is_editable(parent) and _repair_prop(parent, relations) else []
    others = listers()[collider] if collider.users > 1 else ()
    changed = [
        p
        for p in others
        if collider in _listed_colliders(p) and is_editable(p) and _repair_prop(p, relations)
    ]
    if parent is None:
        if collider.hitscan.attached:
            for collection in relations.collections_of(collider):
                collection.objects.unlink(collider)
    elif not _is_unlinked(collider, lists=0) and is_editable(parent) and not is_collider(parent):
        set_colliders(parent, [*colliders_of(parent), collider])
        changed.append(parent)
    return changed


def repair_links(objects: Iterable[Object]) -> list[Object]:
    """Repair the links between props and colliders among objects that may have been edited.

    Colliders that Apply Transform has misplaced are put back too. Returns the props whose colliders
    changed.
    """
    relations, listers = Relations(), functools.cache(_props_by_listed_collider)
    involved = [each for each in objects if settings_of(each) and is_editable(each)]
    changed = [
        prop for prop in involved if prop.hitscan.colliders and _repair_prop(prop, relations)
    ]
    valid = {
        collider
        for prop in involved
        for collider in _listed_colliders(prop)
        if collider.parent == prop
    }
    for collider in filter(is_collider, involved):
        if collider not in valid:
            changed += _repair_collider(collider, relations, listers)
            valid.update(colliders_of(collider.parent) if collider.parent else ())
        if preserve_pose(collider):
            changed.append(collider.parent)
    return changed


def active_voxel_collider(context: Context) -> Object | None:
    """Return the voxel collider that the interface should act on, or None.

    It is the active object, or else the active prop's first, or else the view layer's only one.
    """
    active, in_layer = context.view_layer.objects.active, voxel_colliders_in(context)
    own = filter(is_voxel_collider, [active, *colliders_of(active)] if active else [])
    return next(own, in_layer[0] if len(in_layer) == 1 else None)
