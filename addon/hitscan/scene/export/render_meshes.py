"""Reading objects' render meshes, as the viewport evaluates them."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import bpy
import numpy as np
from bpy.types import Depsgraph, Object

from ...core import Skin
from ...core.runtime.arrays import Array
from ...formats.export.layout import Lod, MeshInstance
from ...formats.export.meshes import ExportMesh, clean_triangles
from ...formats.export.settings import MAX_BONES_PER_VERTEX
from ...formats.export.skeletons import BoneWeights
from ...steps import Status, Steps, with_status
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
from ..sync.instances import ShownObject, read_shown_rows
from ..sync.shape_cache import read_skin
from .lightmaps import LightmapReader
from .skeletons import bone_names

_STAGE = "Reading meshes"
_MANY_CORNERS = 1_000_000
"""The number of face corners from which a mesh's normals are read in a step of their own."""


def _normals_of(mesh: bpy.types.Mesh) -> Array:
    return read_values(mesh.corner_normals, "vector", np.float32, 3)


def _read_large_normals(owners: set[Object], depsgraph: Depsgraph) -> Steps[dict[int, Array]]:
    """Return the corner normals of each large mesh among some objects, by the mesh's address."""
    normals = {}
    for owner in owners:
        evaluated = owner.evaluated_get(depsgraph)
        is_large = evaluated.type == "MESH" and len(evaluated.data.loops) >= _MANY_CORNERS
        if is_large and evaluated.data.as_pointer() not in normals:
            yield Status(_STAGE)
            try:
                normals[evaluated.data.as_pointer()] = _normals_of(evaluated.to_mesh())
            finally:
                evaluated.to_mesh_clear()
            yield Status(_STAGE)
    return normals


def _read_mesh(
    mesh: bpy.types.Mesh, materials: tuple[Any, ...], weights: BoneWeights | None, normals: Array
) -> Callable[[], ExportMesh]:
    """Copy a Blender mesh that has faces, and return a function that converts it on any thread.

    The result has the triangles with their normals, UV maps, colours and the `materials` they use.
    """
    corners, vertices, indices = triangle_corners(mesh), positions_of(mesh), corner_vertices(mesh)
    slot_of_face, faces = face_material_indices(mesh), triangle_faces(mesh)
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
            weights=weights,
            weight_rows=triangles if weights else None,
        )

    return convert


def _bone_weights(skin: Skin, rig: Object) -> BoneWeights:
    """Return a mesh's heaviest weights, normalised, for bones in the order of `bone_names`."""
    places = {name: place for place, name in enumerate(bone_names(rig))}
    heaviest = np.argsort(-skin.weights, axis=1, kind="stable")[:, :MAX_BONES_PER_VERTEX]
    weights = np.take_along_axis(skin.weights, heaviest, axis=1).astype(float)
    groups = np.take_along_axis(skin.indices, heaviest, axis=1)
    bones = np.take([places.get(name, 0) for name in skin.bones], groups) * (weights > 0)
    is_loose = weights.sum(axis=1) == 0
    bones[is_loose, 0], weights[is_loose, 0] = len(places), 1
    return BoneWeights(bones, weights / weights.sum(axis=1, keepdims=True))


class RenderMeshReader:
    """A reader of render meshes in metres. `unit` is metres per Blender unit.

    `lods` gives the level of detail of each object that has one. The objects in `always_shown` are
    read even if they are disabled in renders. `lightmap` reads the scene's, if it has one.
    """

    def __init__(
        self,
        unit: float,
        lods: dict[Object, Lod],
        always_shown: set[Object],
        lightmap: LightmapReader | None = None,
    ) -> None:
        self._lightmap = lightmap
        self._unit, self._lods, self._always_shown = unit, lods, always_shown

    def _is_rendered(self, shown: ShownObject) -> bool:
        """Return whether an object or an instance is a mesh that a render shows.

        What Geometry Nodes and particles scatter is rendered even if its source object is not.
        """
        source, owner = shown.evaluated.original, shown.owner
        hidden = owner.hide_render and owner not in self._always_shown
        if source.hide_render and owner.instance_type == "COLLECTION":
            hidden |= source not in self._lods or self._lods[source].level == 0
        # Blender lists the mesh of a curve, text or metaball as an instance, after the object.
        is_mesh = shown.evaluated.type == "MESH"
        return is_mesh and shown.shows_self and not (hidden or is_collider(source))

    def _lod_of(self, shown: ShownObject) -> Lod | None:
        """Return the level of detail of an object, or of an instance within its collection."""
        is_in_collection = shown.owner.instance_type == "COLLECTION"
        inner = self._lods.get(shown.evaluated.original) if is_in_collection else None
        return inner or self._lods.get(shown.owner)

    def read(
        self, owners: set[Object], rigs: dict[Object, Object]
    ) -> Steps[dict[Object, list[MeshInstance]]]:
        """Return the render meshes of each of `owners`, its own and those that it instances, in one
        pass over the scene. An owner that has an armature in `rigs` gets its weights too.
        """
        converters: dict[Any, Callable[[], ExportMesh] | None] = {}
        depsgraph = bpy.context.evaluated_depsgraph_get()
        normals = yield from _read_large_normals(owners, depsgraph)

        def read(shown: ShownObject) -> tuple[Object, Any, Lod | None, str] | None:
            evaluated, rig = shown.evaluated, rigs.get(shown.owner)
            if shown.owner not in owners or not self._is_rendered(shown):
                return None
            materials = tuple(
                each.material and each.material.original for each in evaluated.material_slots
            )
            key = evaluated.data.as_pointer(), materials, rig
            if key not in converters:
                converters[key] = _read_object(
                    evaluated, materials or (None,), rig, normals.get(key[0])
                )
            found = shown.owner, key, self._lod_of(shown), evaluated.original.name
            return found if converters[key] else None

        lightmap = self._lightmap
        lights = lightmap.lights_in(depsgraph) if lightmap else {}
        found, matrices, rows = yield from read_shown_rows(depsgraph, read)
        if lightmap:
            converters = {
                key: each and lightmap.ordering_uvs(each, key[1])
                for key, each in converters.items()
            }

        def convert_all(progress: Progress) -> dict[Any, ExportMesh]:
            return {key: each() for key, each in reporting(converters.items(), progress) if each}

        meshes = yield from on_thread(_STAGE, convert_all)
        instances: dict[Object, list[MeshInstance]] = defaultdict(list)
        to_metres = np.array([[self._unit]] * 3 + [[1]])
        placed = with_status(_STAGE, found), matrices * to_metres, rows
        for (status, (owner, key, lod, name)), matrix, row in zip(*placed, strict=True):
            yield status
            instance = MeshInstance(meshes[key], matrix, lod, source=name, light=lights.get(row))
            instances[owner].append(instance)
        return instances


def _read_object(
    evaluated: Object, materials: tuple[Any, ...], rig: Object | None, normals: Array | None
) -> Callable[[], ExportMesh] | None:
    """Return what `_read_mesh` does for an evaluated object, or None if that has no faces.

    `normals` are those of its corners, or None if they have not been read yet.
    """
    try:
        mesh = evaluated.to_mesh()
        if not mesh.polygons:
            return None
        skin = rig and read_skin(mesh, evaluated.original.vertex_groups.keys(), rig)
        weights = _bone_weights(skin, rig) if skin else None
        return _read_mesh(
            mesh, materials, weights, _normals_of(mesh) if normals is None else normals
        )
    finally:
        evaluated.to_mesh_clear()
