"""Joining props, so that the one that remains has the colliders of them all."""

import bpy
from bpy.types import Context, Object

from ...scene.colliders.ownership import colliders_of, repair_links
from ...scene.common.roles import is_collider
from ...scene.common.versions import is_editable


def join_involves_colliders(context: Context) -> bool:
    """Return whether Blender's own Join would lose colliders, or merge them into the mesh."""
    active = context.active_object
    if active is None or active.type != "MESH" or is_collider(active) or not is_editable(active):
        return False
    others = [each for each in context.selected_editable_objects if each != active]
    return active.select_get() and any(is_collider(each) or colliders_of(each) for each in others)


def props_to_join(context: Context) -> list[Object]:
    """Return the selected meshes that a join would merge into the active object."""
    meshes = (each for each in context.selected_editable_objects if each.type == "MESH")
    return [each for each in meshes if each != context.active_object and not is_collider(each)]


def join(context: Context) -> int:
    """Join the selected props to the active one. Return how many colliders it has gained."""
    active, props = context.active_object, props_to_join(context)
    repair_links([active, *props])
    moved, to_active = [], active.matrix_world.inverted_safe()
    for prop in props:
        for collider in colliders_of(prop):
            offset = to_active @ prop.matrix_world @ collider.matrix_parent_inverse
            collider.parent, collider.matrix_parent_inverse = active, offset
            moved.append(collider)
    for collider in filter(is_collider, context.selected_objects):
        collider.select_set(False)
    repair_links([active, *props, *moved])
    bpy.ops.object.join()
    return len(moved)
