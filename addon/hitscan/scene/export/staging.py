"""Temporary proxy objects for Blender's exporters to write, so that the artist's objects are never
touched.

The proxies have throwaway names, since the real names are in use.
"""

import contextlib
import secrets
from collections.abc import Callable, Iterator
from typing import Any

import bpy
import numpy as np
from bpy.types import Material, Object

from ...core.geometry.transforms import quaternion_from_matrix
from ...errors import InputError
from ...formats.export.layout import ExportNode
from ...formats.export.local_nodes import LocalNode
from ...formats.export.meshes import ExportMesh
from ..common.arrays import write_values

_FREE_NORMALS_VERSION = (4, 5, 0)
"""The first version of Blender in which a mesh can hold normals exactly as they are given."""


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
    if source.normals is None:
        return
    if bpy.app.version >= _FREE_NORMALS_VERSION:
        normals = mesh.attributes.new("custom_normal", "FLOAT_VECTOR", "CORNER")
        write_values(normals.data, "vector", source.normals)
    else:
        mesh.normals_split_custom_set(source.normals.reshape(-1, 3).tolist())


class StagingArea:
    """A temporary collection of proxy objects for an exporter to write.

    Get one from `staging_area`.
    """

    def __init__(self) -> None:
        self.name = f"hitscan_{secrets.token_hex(4)}"
        self.collection = bpy.data.collections.new(self.name)
        self.local_nodes: dict[str, LocalNode] = {}
        """The node that each proxy stands for, by the proxy's name.

        A mesh is named after the first proxy to use it.
        """
        self.context: dict[str, Any] = {}
        """The context overrides with which an exporter finds the proxies."""
        self._objects: dict[ExportNode, Object] = {}
        self._meshes: dict[ExportMesh, bpy.types.Mesh] = {}
        self._materials: list[Material] = []

    def _blank_material(self) -> Material:
        """Return the placeholder material for faces that have none, which in FBX would get their
        mesh's first material.
        """
        self._materials = self._materials or [bpy.data.materials.new("NoMaterial")]
        return self._materials[0]

    def add(self, local: LocalNode) -> Object:
        """Create and return the proxy object for a node, as a child of its parent's proxy if that
        exists.
        """
        name, mesh = f"{self.name}_{len(self._objects):07}", local.mesh
        if mesh is not None and mesh not in self._meshes:
            self._meshes[mesh] = bpy.data.meshes.new(name)
            _fill_mesh(self._meshes[mesh], mesh, self._blank_material)
        proxy = self._objects[local.node] = bpy.data.objects.new(name, self._meshes.get(mesh))
        proxy.parent, proxy.rotation_mode = self._objects.get(local.node.parent), "QUATERNION"
        proxy.location, proxy.scale = local.position.tolist(), [local.scale] * 3
        proxy.rotation_quaternion = quaternion_from_matrix(local.rotation).tolist()
        self.collection.objects.link(proxy)
        self.local_nodes[name] = local
        return proxy

    def clear(self) -> None:
        """Remove the collection and all its proxies, meshes and placeholder materials from the open
        file.
        """
        made = *self._objects.values(), *self._meshes.values(), *self._materials
        bpy.data.batch_remove([self.collection, *made])


@contextlib.contextmanager
def staging_area(*, own_scene: bool = True) -> Iterator[StagingArea]:
    """Yield an empty `StagingArea`, and remove it afterwards whatever happens.

    With `own_scene`, it lies in a temporary scene, so Blender need not evaluate the artist's again.
    Without, the view layer lists the removed objects as None until it is next updated.
    """
    if not own_scene and bpy.context.scene.library:
        raise InputError("the scene is linked from another file: export it from there")
    with contextlib.ExitStack() as stack:
        area, scene = StagingArea(), bpy.context.scene
        if own_scene:
            scene = bpy.data.scenes.new(area.name)
            stack.callback(bpy.data.batch_remove, [scene])
        stack.callback(area.clear)
        scene.collection.children.link(area.collection)
        area.context = {"scene": scene, "view_layer": scene.view_layers[0]} if own_scene else {}
        yield area
