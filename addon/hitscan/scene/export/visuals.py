"""What objects show, as the viewport evaluates them."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from bpy.types import Depsgraph, DepsgraphObjectInstance, Object

from ...formats.export.layout import Visual
from ...formats.export.surfaces import Surface, compacted
from ..common.arrays import (
    array_of,
    corner_vertices,
    face_slots,
    positions_of,
    read_values,
    triangle_corners,
    triangle_faces,
)
from ..common.roles import is_collider


def _surface(mesh: bpy.types.Mesh) -> Surface | None:
    if not len(mesh.polygons):
        return None
    corners, of_faces = triangle_corners(mesh), face_slots(mesh)
    vertices, triangles = positions_of(mesh), corner_vertices(mesh)[corners]
    slots = np.zeros(len(corners), np.int32) if of_faces is None else of_faces[triangle_faces(mesh)]
    first = mesh.color_attributes.default_color_name
    colours: list[Any] = sorted(mesh.color_attributes, key=lambda each: each.name != first)
    return Surface(
        *compacted(vertices, triangles),
        normals=read_values(mesh.corner_normals, "vector", np.float32, 3)[corners],
        uvs={
            each.name: read_values(each.uv, "vector", np.float32, 2)[corners]
            for each in mesh.uv_layers
        },
        render_uv=next((at for at, each in enumerate(mesh.uv_layers) if each.active_render), 0),
        colours={
            each.name: read_values(each.data, "color", np.float32, 4)[
                triangles if each.domain == "POINT" else corners
            ]
            for each in colours
        },
        slots=slots,
    )


def _dressed(evaluated: Object, materials: tuple[Any, ...]) -> Surface | None:
    """An object's mesh with its materials, of which any that it does not use is dropped."""
    try:
        surface = _surface(evaluated.to_mesh())
    finally:
        evaluated.to_mesh_clear()
    if surface is None:
        return None
    materials = materials or (None,)
    used, slots = np.unique(surface.slots.clip(0, len(materials) - 1), return_inverse=True)
    return replace(surface, slots=slots, materials=tuple(materials[slot] for slot in used))


def _is_rendered(entry: DepsgraphObjectInstance, owner: Object) -> bool:
    """What nodes and particles scatter is rendered even if its source is not."""
    source = entry.object.original
    hidden = owner.hide_render or (source.hide_render and owner.instance_type == "COLLECTION")
    # Blender lists the mesh of a curve, text or metaball as an instance, after the object.
    return entry.object.type == "MESH" and entry.show_self and not (hidden or is_collider(source))


def read_visuals(
    owners: set[Object], depsgraph: Depsgraph, unit: float
) -> dict[Object, list[Visual]]:
    """Each object's own mesh and those that it instances, in one pass over the scene."""
    visuals: dict[Object, list[Visual]] = defaultdict(list)
    surfaces: dict[tuple[int, tuple[Any, ...]], Surface | None] = {}
    for entry in depsgraph.object_instances:
        evaluated = entry.object
        owner = (entry.parent if entry.is_instance else evaluated).original
        if owner not in owners or not _is_rendered(entry, owner):
            continue
        slots = evaluated.material_slots
        materials = tuple(slot.material and slot.material.original for slot in slots)
        key = evaluated.data.as_pointer(), materials
        if key not in surfaces:
            surfaces[key] = _dressed(evaluated, materials)
        if surface := surfaces[key]:
            matrix = array_of(entry.matrix_world, unit)
            visuals[owner].append(Visual(surface, matrix))
    return visuals
