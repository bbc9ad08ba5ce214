"""Reading objects' render meshes, as the viewport evaluates them."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import bpy
import numpy as np
from bpy.types import Depsgraph, Object

from ...formats.export.layout import MeshInstance
from ...formats.export.meshes import ExportMesh, clean_triangles
from ...steps import Steps
from ...tasks import Progress, on_thread, reporting
from ..common.arrays import (
    corner_vertices,
    face_material_indices,
    positions_of,
    read_values,
    triangle_corners,
    triangle_faces,
)
from ..common.roles import is_collider
from ..sync.instances import ShownObject, read_shown_objects


def _read_mesh(mesh: bpy.types.Mesh, materials: tuple[Any, ...]) -> Callable[[], ExportMesh]:
    """Copy a Blender mesh that has faces, and return a function that converts it on any thread.

    The result has the triangles with their normals, UV maps, colours and the `materials` they use.
    """
    corners, vertices, indices = triangle_corners(mesh), positions_of(mesh), corner_vertices(mesh)
    slot_of_face, faces = face_material_indices(mesh), triangle_faces(mesh)
    normals = read_values(mesh.corner_normals, "vector", np.float32, 3)
    uvs = {each.name: read_values(each.uv, "vector", np.float32, 2) for each in mesh.uv_layers}
    render_uv = next((at for at, each in enumerate(mesh.uv_layers) if each.active_render), 0)
    default_colour = mesh.color_attributes.default_color_name
    layers: list[Any] = sorted(mesh.color_attributes, key=lambda each: each.name != default_colour)
    colours = [(e.name, e.domain, read_values(e.data, "color", np.float32, 4)) for e in layers]

    def convert() -> ExportMesh:
        triangles = indices[corners]
        slots = np.zeros(len(faces), np.int32) if slot_of_face is None else slot_of_face[faces]
        used, slots = np.unique(slots.clip(0, len(materials) - 1), return_inverse=True)
        return ExportMesh(
            *clean_triangles(vertices, triangles),
            normals=normals[corners],
            uvs={name: values[corners] for name, values in uvs.items()},
            render_uv=render_uv,
            colours={
                name: values[triangles if domain == "POINT" else corners]
                for name, domain, values in colours
            },
            slots=slots,
            materials=tuple(materials[slot] for slot in used),
        )

    return convert


def _is_rendered(shown: ShownObject) -> bool:
    """Return whether an object or an instance is a mesh that a render shows.

    What Geometry Nodes and particles scatter is rendered even if its source object is not.
    """
    source, owner = shown.evaluated.original, shown.owner
    hidden = owner.hide_render or (source.hide_render and owner.instance_type == "COLLECTION")
    # Blender lists the mesh of a curve, text or metaball as an instance, after the object.
    is_mesh = shown.evaluated.type == "MESH"
    return is_mesh and shown.shows_self and not (hidden or is_collider(source))


def read_render_meshes(
    owners: set[Object], depsgraph: Depsgraph, unit: float
) -> Steps[dict[Object, list[MeshInstance]]]:
    """Return the render meshes of each of `owners`, its own and those that it instances, in one
    pass over the scene. `unit` is metres per Blender unit.
    """
    converters: dict[Any, Callable[[], ExportMesh] | None] = {}

    def read(shown: ShownObject) -> tuple[Object, Any] | None:
        evaluated = shown.evaluated
        if shown.owner not in owners or not _is_rendered(shown):
            return None
        materials = tuple(
            each.material and each.material.original for each in evaluated.material_slots
        )
        key = evaluated.data.as_pointer(), materials
        if key not in converters:
            try:
                mesh = evaluated.to_mesh()
                converters[key] = _read_mesh(mesh, materials or (None,)) if mesh.polygons else None
            finally:
                evaluated.to_mesh_clear()
        return (shown.owner, key) if converters[key] else None

    found, matrices = yield from read_shown_objects(depsgraph, read)
    matrices[:, :3] *= unit

    def convert_all(progress: Progress) -> dict[Any, ExportMesh]:
        return {key: each() for key, each in reporting(converters.items(), progress) if each}

    meshes = yield from on_thread("Reading meshes", convert_all)
    instances: dict[Object, list[MeshInstance]] = defaultdict(list)
    for (owner, key), matrix in zip(found, matrices, strict=True):
        instances[owner].append(MeshInstance(meshes[key], matrix))
    return instances
