"""Temporary proxy objects for Blender's exporters to write, so that the artist's objects are never
touched.

The proxies have throwaway names, since the real names are in use.
"""

import contextlib
import itertools
import secrets
from collections.abc import Callable, Iterator
from typing import Any

import bpy
import numpy as np
from bpy.types import Material, Object

from ...errors import InputError
from ...formats.export.meshes import VERTEX_ATTRIBUTE, ExportMesh
from ..common.arrays import write_values

_FREE_NORMALS_VERSION = (4, 5, 0)
"""The first version of Blender in which a mesh can hold normals exactly as they are given."""
_GARBAGE_FRACTION = 1 / 8
"""The fraction of the file's objects that may be used proxies, before those are removed."""


def _fill_mesh(
    mesh: bpy.types.Mesh, source: ExportMesh, blank_material: Callable[[], Material]
) -> None:
    """Copy `source` into an empty Blender mesh.

    `blank_material` returns the material for a slot that has none.
    """
    count = len(source.triangles)
    mesh.vertices.add(len(source.vertices))
    mesh.loops.add(3 * count)
    mesh.polygons.add(count)
    write_values(mesh.attributes["position"].data, "vector", source.vertices)
    write_values(mesh.loops, "vertex_index", source.triangles, np.int32)
    write_values(mesh.polygons, "loop_start", 3 * np.arange(count), np.int32)
    mesh.update(calc_edges=True)
    if any(source.materials):
        for material in source.materials:
            mesh.materials.append(material or blank_material())
        write_values(mesh.polygons, "material_index", source.slots, np.int32)
    for name, values in source.uvs.items():
        write_values(mesh.attributes.new(name, "FLOAT2", "CORNER").data, "vector", values)
    if source.uvs:
        mesh.uv_layers.active_index = source.render_uv
        mesh.uv_layers[source.render_uv].active_render = True
    for name, values in source.colours.items():
        write_values(mesh.attributes.new(name, "FLOAT_COLOR", "CORNER").data, "color", values)
    if source.colours:
        mesh.color_attributes.active_color_index = mesh.color_attributes.render_color_index = 0
    if source.weight_rows is not None:
        rows = mesh.attributes.new(VERTEX_ATTRIBUTE, "FLOAT", "CORNER")
        write_values(rows.data, "value", source.weight_rows)
    if source.normals is None:
        return
    if bpy.app.version >= _FREE_NORMALS_VERSION:
        normals = mesh.attributes.new("custom_normal", "FLOAT_VECTOR", "CORNER")
        write_values(normals.data, "vector", source.normals)
    else:
        mesh.normals_split_custom_set(source.normals.reshape(-1, 3).tolist())


class StagingArea:
    """A temporary collection and scene, in which an exporter finds the proxies of one call.

    Call `close` in the end. Removing anything from a file visits all of it, so the area serves
    a whole export, and used proxies are removed many at a time.
    """

    def __init__(self) -> None:
        self.name = f"zz_hitscan_{secrets.token_hex(4)}"  # Blender adds a last name fastest
        self.collection = bpy.data.collections.new(self.name)
        self._scene: bpy.types.Scene | None = None
        self._numbers = itertools.count()
        self._meshes: dict[ExportMesh, bpy.types.Mesh] = {}
        self._materials: list[Material] = []
        self._garbage: list[bpy.types.ID] = []
        self._garbage_limit = _GARBAGE_FRACTION * len(bpy.data.objects)

    def _blank_material(self) -> Material:
        """Return the placeholder material for faces that have none, which in FBX would get their
        mesh's first material.
        """
        self._materials = self._materials or [bpy.data.materials.new("NoMaterial")]
        return self._materials[0]

    def add(self, mesh: ExportMesh | None) -> Object:
        """Create and return a proxy object for a mesh, or an empty one for None."""
        name = f"{self.name}_{next(self._numbers):07}"
        if mesh is not None and mesh not in self._meshes:
            self._meshes[mesh] = bpy.data.meshes.new(name)
            _fill_mesh(self._meshes[mesh], mesh, self._blank_material)
        proxy = bpy.data.objects.new(name, self._meshes.get(mesh))
        self.collection.objects.link(proxy)
        return proxy

    @contextlib.contextmanager
    def shown(self, *, own_scene: bool) -> Iterator[dict[str, Any]]:
        """Put the proxies in a scene for the block, and yield the context overrides that find them.

        With `own_scene`, that is a temporary one, so Blender need not evaluate the artist's again.
        """
        if not own_scene and bpy.context.scene.library:
            raise InputError("the scene is linked from another file: export it from there")
        if own_scene and self._scene is None:
            self._scene = bpy.data.scenes.new(self.name)
        scene = self._scene if own_scene else bpy.context.scene
        scene.collection.children.link(self.collection)
        try:
            yield {"scene": scene, "view_layer": scene.view_layers[0]} if own_scene else {}
        finally:
            scene.collection.children.unlink(self.collection)

    @contextlib.contextmanager
    def cleared_afterwards(self) -> Iterator[None]:
        """Empty the area when the block ends, so that it is ready for the next call's proxies."""
        try:
            yield
        finally:
            for proxy in list(self.collection.objects):
                self.collection.objects.unlink(proxy)
                self._garbage.append(proxy)
            for mesh in self._meshes.values():
                mesh.clear_geometry()
                self._garbage.append(mesh)
            self._meshes = {}
            if len(self._garbage) > self._garbage_limit:
                bpy.data.batch_remove(self._garbage)
                self._garbage = []

    def close(self) -> None:
        """Remove the area and all that it has made from the open file."""
        bpy.data.batch_remove([*self._garbage, *self._materials, self.collection])
        if self._scene is not None:
            bpy.data.batch_remove([self._scene])
