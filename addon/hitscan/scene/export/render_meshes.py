"""Reading objects' render meshes, as the viewport evaluates them."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from bpy.types import Depsgraph, DepsgraphObjectInstance, Object

from ...formats.export.layout import MeshInstance
from ...formats.export.meshes import ExportMesh, clean_triangles
from ..common.arrays import (
    corner_vertices,
    face_material_indices,
    matrix_to_array,
    positions_of,
    read_values,
    triangle_corners,
    triangle_faces,
)
from ..common.roles import is_collider


def _read_mesh(mesh: bpy.types.Mesh) -> ExportMesh | None:
    """Return a Blender mesh as triangles with their normals, UV maps, colours and slots, or None if
    it has no faces.
    """
    if not len(mesh.polygons):
        return None
    corners, slot_of_face = triangle_corners(mesh), face_material_indices(mesh)
    vertices, triangles = positions_of(mesh), corner_vertices(mesh)[corners]
    slots = (
        np.zeros(len(corners), np.int32)
        if slot_of_face is None
        else slot_of_face[triangle_faces(mesh)]
    )
    default_colour = mesh.color_attributes.default_color_name
    colours: list[Any] = sorted(mesh.color_attributes, key=lambda each: each.name != default_colour)
    return ExportMesh(
        *clean_triangles(vertices, triangles),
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


def _read_mesh_with_materials(evaluated: Object, materials: tuple[Any, ...]) -> ExportMesh | None:
    """Return an evaluated object's mesh with those of `materials` that it uses, or None if it has
    no faces.
    """
    try:
        mesh = _read_mesh(evaluated.to_mesh())
    finally:
        evaluated.to_mesh_clear()
    if mesh is None:
        return None
    materials = materials or (None,)
    used, slots = np.unique(mesh.slots.clip(0, len(materials) - 1), return_inverse=True)
    return replace(mesh, slots=slots, materials=tuple(materials[slot] for slot in used))


def _is_rendered(entry: DepsgraphObjectInstance, owner: Object) -> bool:
    """Return whether a depsgraph instance of `owner` is a mesh that a render shows.

    What Geometry Nodes and particles scatter is rendered even if its source object is not.
    """
    source = entry.object.original
    hidden = owner.hide_render or (source.hide_render and owner.instance_type == "COLLECTION")
    # Blender lists the mesh of a curve, text or metaball as an instance, after the object.
    return entry.object.type == "MESH" and entry.show_self and not (hidden or is_collider(source))


def read_render_meshes(
    owners: set[Object], depsgraph: Depsgraph, unit: float
) -> dict[Object, list[MeshInstance]]:
    """Return the render meshes of each of `owners`, its own and those that it instances, in one
    pass over the scene. `unit` is metres per Blender unit.
    """
    instances: dict[Object, list[MeshInstance]] = defaultdict(list)
    meshes: dict[tuple[int, tuple[Any, ...]], ExportMesh | None] = {}
    for entry in depsgraph.object_instances:
        evaluated = entry.object
        owner = (entry.parent if entry.is_instance else evaluated).original
        if owner not in owners or not _is_rendered(entry, owner):
            continue
        slots = evaluated.material_slots
        materials = tuple(slot.material and slot.material.original for slot in slots)
        key = evaluated.data.as_pointer(), materials
        if key not in meshes:
            meshes[key] = _read_mesh_with_materials(evaluated, materials)
        if mesh := meshes[key]:
            matrix = matrix_to_array(entry.matrix_world, unit)
            instances[owner].append(MeshInstance(mesh, matrix))
    return instances
