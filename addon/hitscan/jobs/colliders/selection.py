"""Which colliders an editing job works on, and which it leaves selected."""

from collections.abc import Iterable

import bpy
import numpy as np
from bpy.types import Object

from ...core import InputError
from ...core.geometry.transforms import has_zero_scale
from ...scene.colliders.duplicates import DuplicateIndex
from ...scene.colliders.ownership import (
    colliders_of,
    is_inherited,
    localize_colliders,
    repair_links,
)
from ...scene.colliders.reconciler import share_changes
from ...scene.colliders.reshaping import require_reshapable
from ...scene.colliders.sharing import separation_warnings
from ...scene.common.arrays import matrix_to_array
from ...scene.common.relations import Relations
from ...scene.common.removal import still_existing
from ...scene.common.roles import is_collider
from ...scene.common.versions import read_only_reason


def require_usable_prop(prop: Object) -> None:
    """Raise `InputError`, saying why, unless an object can be given colliders."""
    if is_collider(prop):
        raise InputError(f"'{prop.name}' is a collider, so it cannot have colliders of its own")
    if reason := read_only_reason(prop):
        raise InputError(f"'{prop.name}' cannot be changed: {reason}")
    matrix = matrix_to_array(prop.matrix_world)
    if not np.isfinite(matrix).all():
        raise InputError(f"the transform of '{prop.name}' is not finite")
    if has_zero_scale(matrix):
        raise InputError(f"'{prop.name}' has a scale of zero")


def colliders_by_prop(objects: Iterable[Object]) -> dict[Object, list[Object]]:
    """Return the colliders that some objects stand for, in their order and grouped by prop.

    A prop stands for all its colliders, unless some of those are among the objects themselves.
    Raises `InputError` if there are none, or if one has no prop.
    """
    objects = list(dict.fromkeys(objects))
    share_changes([*repair_links(objects), *objects])
    groups: dict[Object, list[Object]] = {}
    for each in still_existing(objects):
        if not is_collider(each):
            groups.setdefault(each, [])
        elif each.parent is None:
            raise InputError(f"'{each.name}' is not the child of a prop: parent it to one first")
        else:
            groups.setdefault(each.parent, []).append(each)
    groups = {prop: own for prop, picked in groups.items() if (own := picked or colliders_of(prop))}
    if not groups:
        raise InputError("select colliders, or props that have some")
    return groups


def editable_colliders(objects: Iterable[Object]) -> dict[Object, list[Object]]:
    """Return what `colliders_by_prop` does, or raise `InputError` if any cannot be changed.

    Those that an override has from its library count as editable: see `localized`.
    """
    groups = colliders_by_prop(objects)
    for prop, colliders in groups.items():
        require_usable_prop(prop)
        for each in colliders:
            if not is_inherited(each, prop):
                require_reshapable(each)
    return groups


def without_repeats(groups: dict[Object, list[Object]]) -> dict[Object, list[Object]]:
    """Return colliders by prop, without each prop whose edit a linked duplicate will pass on."""
    key_of, firsts = DuplicateIndex().sharing_key, dict[object, Object]()
    for prop, picked in groups.items():
        chosen = set(picked)
        firsts.setdefault((key_of(prop), *(each in chosen for each in colliders_of(prop))), prop)
    return {prop: groups[prop] for prop in firsts.values()}


def localized(props: Iterable[Object], relations: Relations) -> dict[tuple[Object, Object], Object]:
    """Give the overrides among some props local copies of the colliders from their libraries.

    Returns the collider that now stands for each (prop, collider) that there was.
    """
    current: dict[tuple[Object, Object], Object] = {}
    for prop in props:
        before = colliders_of(prop)
        localize_colliders(prop, relations)
        current |= {(prop, old): new for old, new in zip(before, colliders_of(prop), strict=True)}
    return current


def share_edits(props: Iterable[Object]) -> list[str]:
    """Pass the edits of some props on to their linked duplicates, and return any warnings."""
    return separation_warnings(share_changes(props).separated)


def select_only(colliders: list[Object]) -> None:
    """Select some colliders in place of the selection, and make the first active.

    In Edit Mode they are added to the selection instead. Hidden colliders are left as they are.
    """
    context = bpy.context
    context.view_layer.update()
    shown = [each for each in still_existing(colliders) if each.visible_get()]
    if shown and context.mode == "OBJECT":
        for each in context.selected_objects:
            each.select_set(False)
        context.view_layer.objects.active = shown[0]
    for each in shown:
        each.select_set(True)
