"""Which colliders belong to which prop, and keeping that true as artists work.

A collider is a child of its prop, and the prop also lists it. Blender looks after neither link as
an artist would wish, but comparing the two tells what has happened:

    the prop lists it, but...           what happened                   the mend
    it is in no collection,
      and has been seen before          the collider was deleted        strike it off
      and has not                       a script appended the prop      link it beside the prop
    it has another parent, or none,
      and the prop has a new name       the prop is a duplicate         give it a copy of its own
      and the prop has its old name     the collider was taken away     strike it off
    nobody lists it, and...
    it has a parent                     it was duplicated or moved      list it
    it has none, but had one            the prop was deleted            take it out of the scene
"""

from collections.abc import Iterable

import bpy
from bpy.types import Context, Object

from ..common.listing import is_voxels, voxel_colliders_in
from ..common.roles import is_collider, settings_of
from ..common.versions import FORMAT_VERSION, is_editable
from .held_poses import hold_in_place

_present: set[int] = set()
"""The colliders that have been seen in this session. Any other has only just been appended."""


def _listed(prop: Object) -> list[Object]:
    settings = settings_of(prop)
    return [link.object for link in settings.colliders if link.object] if settings else []


def _is_duplicate(prop: Object, collider: Object) -> bool:
    """Whether a prop lists a collider only because it was copied from the collider's own."""
    parent = collider.parent
    return bool(
        prop.hitscan.listed_as != prop.name
        or prop.override_library
        or (parent is not None and collider in _listed(parent))
    )


def _is_deleted(collider: Object) -> bool:
    """A prop's list is one user of a collider; its collections are the rest."""
    return collider.users - collider.use_fake_user <= 1 and not collider.library


def note_as_present(objects: Iterable[Object]) -> None:
    """Take these colliders, should they be in no collection, for deleted."""
    _present.update(each.session_uid for each in objects)


def colliders_of(prop: Object) -> list[Object]:
    """The colliders that give a prop its shapes, even if they have not been mended yet."""
    return [
        collider
        for collider in _listed(prop)
        if is_collider(collider)
        and not _is_deleted(collider)
        and (collider.parent == prop or _is_duplicate(prop, collider))
    ]


def set_colliders(prop: Object, colliders: list[Object]) -> None:
    """Make these a prop's colliders, and no others."""
    for former in _listed(prop):
        if former.parent is None and is_editable(former):
            former.hitscan.attached = _is_duplicate(prop, former)
    settings = prop.hitscan
    settings.colliders.clear()
    if not colliders:
        settings.property_unset("fit_error")
    note_as_present(colliders)
    for collider in colliders:
        settings.colliders.add().object = collider
        collider.hitscan.attached, collider.hitscan.format_version = True, FORMAT_VERSION
    settings.listed_as, settings.format_version = prop.name, FORMAT_VERSION
    prop.update_tag(refresh={"OBJECT"})


def collider_name(prop: Object, shape: str, bone: str | None = None) -> str:
    """The name for a new collider."""
    return f"{bone or prop.name}.{shape.lower()}"


def link_beside(collider: Object, prop: Object) -> None:
    """Put a collider in its prop's collections, but not in Blender's own simulation."""
    simulated = {s.rigidbody_world.collection for s in bpy.data.scenes if s.rigidbody_world}
    homes = [each for each in prop.users_collection if each not in simulated and not each.library]
    for collection in homes or [bpy.context.scene.collection]:
        collection.objects.link(collider)


def _copy_for(prop: Object, collider: Object) -> Object:
    copy = collider.copy()
    copy.data = collider.data.copy()  # Apply Transform refuses a shared mesh
    copy.name = copy.data.name = collider_name(prop, collider.hitscan.shape, collider.parent_bone)
    copy.parent = prop
    copy.parent_type, copy.parent_bone = collider.parent_type, collider.parent_bone
    copy.matrix_parent_inverse = collider.matrix_parent_inverse
    link_beside(copy, prop)
    return copy


def _mend_prop(prop: Object) -> bool:
    """Returns whether anything had to change."""
    appended = [c for c in _listed(prop) if c.session_uid not in _present and _is_deleted(c)]
    for collider in appended:
        link_beside(collider, prop)
    colliders, settings = colliders_of(prop), prop.hitscan
    note_as_present(colliders)
    intact = len(colliders) == len(settings.colliders) and settings.listed_as == prop.name
    if intact and all(collider.parent == prop for collider in colliders):
        return bool(appended)
    set_colliders(prop, [c if c.parent == prop else _copy_for(prop, c) for c in colliders])
    return True


def _mend_collider(collider: Object) -> list[Object]:
    """Returns the props whose colliders changed."""
    parent = collider.parent
    if parent is not None and collider in _listed(parent):
        return [parent] if is_editable(parent) and _mend_prop(parent) else []
    others = bpy.data.objects if collider.users > 1 else ()
    changed = [p for p in others if collider in _listed(p) and is_editable(p) and _mend_prop(p)]
    if parent is None:
        if collider.hitscan.attached:
            for collection in collider.users_collection:
                collection.objects.unlink(collider)
    elif (
        collider.users > collider.use_fake_user and is_editable(parent) and not is_collider(parent)
    ):
        set_colliders(parent, [*colliders_of(parent), collider])
        changed.append(parent)
    return changed


def mend(objects: Iterable[Object]) -> list[Object]:
    """Mend the links of objects that may have changed. Returns the props whose colliders did."""
    involved = [each for each in objects if settings_of(each) and is_editable(each)]
    changed = [prop for prop in involved if prop.hitscan.colliders and _mend_prop(prop)]
    sound = {collider for prop in involved for collider in _listed(prop) if collider.parent == prop}
    for collider in filter(is_collider, involved):
        if collider not in sound:
            changed += _mend_collider(collider)
            sound.update(colliders_of(collider.parent) if collider.parent else ())
        if hold_in_place(collider):
            changed.append(collider.parent)
    return changed


def active_voxels(context: Context) -> Object | None:
    """The voxel collider that is active, or that the active prop has, or else the only one."""
    active, every = context.view_layer.objects.active, voxel_colliders_in(context)
    own = filter(is_voxels, [active, *colliders_of(active)] if active else [])
    return next(own, every[0] if len(every) == 1 else None)
