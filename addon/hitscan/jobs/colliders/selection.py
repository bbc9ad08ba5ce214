"""Which colliders an editing job works on, and which it leaves selected."""

from collections.abc import Iterable

import bpy
import numpy as np
from bpy.types import Object

from ...core import InputError
from ...core.geometry.transforms import has_zero_scale
from ...scene.colliders.ownership import colliders_of, repair_links
from ...scene.common.arrays import matrix_to_array
from ...scene.common.roles import is_collider
from ...scene.common.versions import is_editable


def require_usable_prop(prop: Object) -> None:
    """Raise `InputError`, saying why, unless an object can be given colliders."""
    if is_collider(prop):
        raise InputError(f"'{prop.name}' is a collider, so it cannot have colliders of its own")
    if not is_editable(prop):
        raise InputError(f"'{prop.name}' is linked from another file: edit its colliders there")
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
    repair_links(objects)
    groups: dict[Object, list[Object]] = {}
    for each in objects:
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
    """Return what `colliders_by_prop` does, or raise `InputError` if a prop cannot be changed."""
    groups = colliders_by_prop(objects)
    for prop in groups:
        require_usable_prop(prop)
    return groups


def select_only(colliders: list[Object]) -> None:
    """Select some colliders in place of the selection, and make the first active.

    In Edit Mode they are added to the selection instead. Hidden colliders are left as they are.
    """
    context = bpy.context
    context.view_layer.update()
    shown = [each for each in colliders if each.visible_get()]
    if shown and context.mode == "OBJECT":
        for each in context.selected_objects:
            each.select_set(False)
        context.view_layer.objects.active = shown[0]
    for each in shown:
        each.select_set(True)
