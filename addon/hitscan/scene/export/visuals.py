"""What objects show, as the viewport evaluates them."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from bpy.types import Depsgraph, DepsgraphObjectInstance, Object

from ...core.runtime.arrays import Array
from ...formats.export.layout import Visual
from ...formats.export.surfaces import Surface, compacted
from ..ownership import is_collider
from ..units import in_metres, rows_of


def _read(collection: Any, name: str, dtype: type, width: int) -> Array:
    values: Array = np.empty(len(collection) * width, dtype)
    collection.foreach_get(name, values)
    return values.reshape(-1, width)


def _surface(mesh: bpy.types.Mesh) -> Surface | None:
    if not len(mesh.polygons):
        return None
    corners = _read(mesh.loop_triangles, "loops", np.uint32, 3)
    triangles = _read(mesh.attributes[".corner_vert"].data, "value", np.int32, 1)[corners, 0]
    vertices = _read(mesh.attributes["position"].data, "vector", np.float32, 3)
    slots = np.zeros(len(corners), np.int32)
    if indices := mesh.attributes.get("material_index"):
        faces = _read(mesh.loop_triangle_polygons, "value", np.int32, 1)[:, 0]
        slots = _read(indices.data, "value", np.int32, 1)[faces, 0]
    first = mesh.color_attributes.default_color_name
    colours: list[Any] = sorted(mesh.color_attributes, key=lambda each: each.name != first)
    return Surface(
        *compacted(vertices, triangles),
        normals=_read(mesh.corner_normals, "vector", np.float32, 3)[corners],
        uvs={
            each.name: _read(each.uv, "vector", np.float32, 2)[corners] for each in mesh.uv_layers
        },
        render_uv=next((at for at, each in enumerate(mesh.uv_layers) if each.active_render), 0),
        colours={
            each.name: _read(each.data, "color", np.float32, 4)[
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
            matrix = np.array(in_metres(rows_of(entry.matrix_world), unit))
            visuals[owner].append(Visual(surface, matrix))
    return visuals
