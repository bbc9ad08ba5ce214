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

A library override *inherits* the colliders of its library's prop, which it cannot take off its
list. It goes without them by setting `replaces_library_colliders`.
"""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import bpy
from bpy.types import Context, Object

from ..common import changes
from ..common.listing import is_voxel_collider, voxel_colliders_in
from ..common.relations import Relations
from ..common.roles import is_collider, settings_of
from ..common.versions import FORMAT_VERSION, is_editable
from .apply_transform import preserve_pose
from .copying import collider_name, copy_collider, link_to_collections_of
from .stamps import Stamp, data_hash, stamp_of, store_stamp

__all__ = [
    "active_voxel_collider",
    "collider_name",
    "colliders_of",
    "is_inherited",
    "link_to_collections_of",
    "localize_colliders",
    "mark_as_seen",
    "note_unlinked",
    "repair_links",
    "set_colliders",
]

_seen_colliders: set[int] = set()
"""The `session_uid` of each collider seen in this session. Any other has just been appended."""

_unlinked_colliders: set[int] = set()
"""The `session_uid` of each collider that `note_unlinked` has found in no collection."""


def _listed_colliders(prop: Object) -> list[Object]:
    """Return the objects in a prop's stored collider list, even those that have left the prop."""
    settings = settings_of(prop)
    return [link.object for link in settings.colliders if link.object] if settings else []


def is_inherited(collider: Object, prop: Object) -> bool:
    """Return whether a prop is a library override that has a collider from its library."""
    return prop.override_library is not None and (
        collider.override_library is not None or collider.library != prop.library
    )


def _is_duplicate(prop: Object, collider: Object) -> bool:
    """Return whether a prop lists a collider only because it is a copy of the collider's prop."""
    parent = collider.parent
    return bool(
        prop.hitscan.listed_as != prop.name
        or is_inherited(collider, prop)
        or (parent is not None and collider in _listed_colliders(parent))
    )


def note_unlinked() -> list[Object]:
    """Record which colliders are in no collection, in one pass over the file, and return them.

    A count of users cannot tell, if a trace or a custom property also points to the collider.
    """
    unlinked = set(bpy.data.objects)
    for collection in (*bpy.data.collections, *(each.collection for each in bpy.data.scenes)):
        unlinked.difference_update(collection.objects)
    _unlinked_colliders.clear()
    colliders = list(filter(is_collider, unlinked))
    _unlinked_colliders.update(each.session_uid for each in colliders)
    return colliders


def _is_unlinked(collider: Object, lists: int) -> bool:
    """Return whether a collider is in no collection, given how many props' lists it is in."""
    if collider.users - collider.use_fake_user <= lists:
        return True
    # `users_collection` searches the whole file, so it only confirms what has been noted.
    return collider.session_uid in _unlinked_colliders and not collider.users_collection


def _is_deleted(collider: Object) -> bool:
    """Return whether a collider that a prop lists is local and in no collection."""
    return _is_unlinked(collider, lists=1) and not (collider.library or collider.override_library)


def mark_as_seen(objects: Iterable[Object]) -> None:
    """Record objects as seen, so that one later found in no collection counts as deleted.

    A collider in no collection that was never seen counts as newly appended instead.
    """
    _seen_colliders.update(each.session_uid for each in objects)


def colliders_of(prop: Object) -> list[Object]:
    """Return a prop's collider objects. The result is right even before `repair_links` has run."""
    listed = _listed_colliders(prop)
    if listed and prop.override_library and prop.hitscan.replaces_library_colliders:
        listed = [each for each in listed if not is_inherited(each, prop)]
    return [
        collider
        for collider in listed
        if is_collider(collider)
        and not _is_deleted(collider)
        and (collider.parent == prop or _is_duplicate(prop, collider))
    ]


def _retire_inherited(prop: Object) -> None:
    """Hide the overridden colliders that an override has replaced, which cannot be deleted."""
    for each in _listed_colliders(prop):
        if each.override_library and not each.library and each.parent == prop and is_collider(each):
            each.hitscan.shape, each.hide_viewport = "NONE", True


def _local_colliders(prop: Object, colliders: list[Object], relations: Relations) -> list[Object]:
    """Return `colliders`, with a local copy in place of each that an override inherits."""
    return [
        copy_collider(each, prop, relations, shares_mesh=False)
        if is_inherited(each, prop)
        else each
        for each in colliders
    ]


def _entries_of_override(
    prop: Object, colliders: list[Object], relations: Relations
) -> list[Object]:
    """Return the local colliders that an override must list, so as to have just `colliders`.

    If it is to lose any inherited collider, it loses them all, and gets copies of the rest.
    """
    inherited = {each for each in colliders_of(prop) if is_inherited(each, prop)}
    if inherited and inherited.issubset(colliders):
        return [each for each in colliders if each not in inherited]
    local = _local_colliders(prop, colliders, relations)
    prop.hitscan.replaces_library_colliders = True
    _retire_inherited(prop)
    return local


def set_colliders(
    prop: Object, colliders: list[Object], relations: Relations | None = None
) -> None:
    """Replace the list of colliders that a prop stores with `colliders`.

    A job that does this for many library overrides passes its `relations`.
    """
    listed = _listed_colliders(prop)
    for each in colliders:
        if each.override_library and not each.library and each not in listed:
            each.make_local()  # Blender's copy of an overridden collider is another override
    for old_collider in listed:
        if old_collider.parent is None and is_editable(old_collider):
            old_collider.hitscan.attached = _is_duplicate(prop, old_collider)
    settings = prop.hitscan
    if prop.data and not settings.colliders and stamp_of(prop) is None:
        store_stamp(prop, Stamp(data_hash(prop)))  # or its first colliders would seem to be old
    if not colliders:
        settings.property_unset("fit_error")
    if prop.override_library:
        colliders = _entries_of_override(prop, colliders, relations or Relations())
    settings.colliders.clear()  # an override keeps its library's entries
    mark_as_seen(colliders)
    for collider in colliders:
        entry = settings.colliders.add()
        entry.object = collider
        if prop.override_library:
            entry.name = collider.name  # Blender tells an override's entries apart by their names
        collider.hitscan.attached, collider.hitscan.format_version = True, FORMAT_VERSION
    settings.listed_as, settings.format_version = prop.name, FORMAT_VERSION
    prop.update_tag(refresh={"OBJECT"})
    changes.mark_dirty(prop)


def localize_colliders(prop: Object, relations: Relations) -> None:
    """Replace the colliders that a library override inherits with local copies."""
    colliders = colliders_of(prop)
    if (local := _local_colliders(prop, colliders, relations)) != colliders:
        set_colliders(prop, local, relations)


def _copy_for(prop: Object, collider: Object, relations: Relations) -> Object:
    """Return a duplicate's copy of a collider. Only a linked duplicate's shares its mesh."""
    original = collider.parent
    is_linked = original is not None and prop.data is not None and prop.data == original.data
    shares_mesh = is_linked and not prop.hitscan.has_own_colliders
    return copy_collider(collider, prop, relations, shares_mesh=shares_mesh)


def _entries_from_library(prop: Object) -> int:
    """Return how many entries of a prop's list are its library's, which is 0 for a local prop."""
    linked: Any = prop.override_library and prop.override_library.reference
    settings = linked and settings_of(linked)
    return len(settings.colliders) if settings else 0


def _has_handed_over_all(prop: Object) -> bool:
    """Return whether every collider in a prop's list now has another parent, as in a join."""
    listed = _listed_colliders(prop)
    return bool(listed) and all(each.parent not in {None, prop} for each in listed)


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
    if prop.override_library and settings.replaces_library_colliders:
        _retire_inherited(prop)  # a resync may have brought new ones
    local = [each for each in colliders if not is_inherited(each, prop)]
    intact = len(local) == len(settings.colliders) - _entries_from_library(prop)
    is_named = settings.listed_as == prop.name or not local
    if intact and is_named and all(collider.parent == prop for collider in local):
        return bool(appended)
    if not colliders and prop.data and prop.data.users > 1 and _has_handed_over_all(prop):
        settings.has_own_colliders = True  # so that its linked duplicates keep theirs
    copies = {each: _copy_for(prop, each, relations) for each in local if each.parent != prop}
    set_colliders(prop, [copies.get(each, each) for each in colliders], relations)
    return True


def _is_in_overridden_collection(collider: Object, relations: Relations) -> bool:
    """Return whether an overridden collider came with its library, as a copy of one did not."""
    return any(each.override_library for each in relations.collections_of(collider))


def _relink_override(collider: Object) -> list[Object]:
    """Have an override list an overridden collider where it lists the linked one.

    Older files are like that. Returns the prop in a list, if it has changed.
    """
    prop = collider.parent
    settings = prop and is_editable(prop) and settings_of(prop)
    for entry in settings.colliders if settings else ():
        if entry.object == collider.override_library.reference:
            entry.object = collider
            return [prop]
    return []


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
    if collider.override_library:
        relinked = _relink_override(collider)
        if relinked or _is_in_overridden_collection(collider, relations):
            return relinked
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
        set_colliders(parent, [*colliders_of(parent), collider], relations)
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
