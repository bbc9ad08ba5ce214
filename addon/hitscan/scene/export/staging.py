"""Stand-ins for Blender's exporters to write, so that the artist's objects are never touched.

They have throwaway names, since the real ones are in use.
"""

import contextlib
import secrets
from collections.abc import Callable, Iterator
from typing import Any

import bpy
import numpy as np
from bpy.types import Material, Object

from ...core.geometry.transforms import quaternion_of
from ...errors import InputError
from ...formats.export.layout import Node
from ...formats.export.placing import Placement
from ...formats.export.surfaces import Surface
from ..common.arrays import write_values

_FREE_NORMALS = (4, 5, 0)
"""From this version, a mesh can hold normals exactly as they are given."""


def _fill(mesh: bpy.types.Mesh, surface: Surface, blank: Callable[[], Material]) -> None:
    count = len(surface.triangles)
    mesh.vertices.add(len(surface.vertices))
    mesh.loops.add(3 * count)
    mesh.polygons.add(count)
    write_values(mesh.attributes["position"].data, "vector", surface.vertices)
    write_values(mesh.loops, "vertex_index", surface.triangles, np.int32)
    write_values(mesh.polygons, "loop_start", 3 * np.arange(count), np.int32)
    mesh.update(calc_edges=True)
    if any(surface.materials):
        for material in surface.materials:
            mesh.materials.append(material or blank())
        write_values(mesh.polygons, "material_index", surface.slots, np.int32)
    for name, values in surface.uvs.items():
        write_values(mesh.attributes.new(name, "FLOAT2", "CORNER").data, "vector", values)
    if surface.uvs:
        mesh.uv_layers.active_index = surface.render_uv
        mesh.uv_layers[surface.render_uv].active_render = True
    for name, values in surface.colours.items():
        write_values(mesh.attributes.new(name, "FLOAT_COLOR", "CORNER").data, "color", values)
    if surface.colours:
        mesh.color_attributes.active_color_index = mesh.color_attributes.render_color_index = 0
    if surface.normals is None:
        return
    if bpy.app.version >= _FREE_NORMALS:
        normals = mesh.attributes.new("custom_normal", "FLOAT_VECTOR", "CORNER")
        write_values(normals.data, "vector", surface.normals)
    else:
        mesh.normals_split_custom_set(surface.normals.reshape(-1, 3).tolist())


class Stage:
    """A collection of stand-ins. Get one from `staged`."""

    def __init__(self) -> None:
        self.name = f"hitscan_{secrets.token_hex(4)}"
        self.collection = bpy.data.collections.new(self.name)
        self.placements: dict[str, Placement] = {}
        """By the name of each stand-in, which its mesh has too if it is the first to use it."""
        self.context: dict[str, Any] = {}
        """What an exporter's context needs, to find them."""
        self._objects: dict[Node, Object] = {}
        self._meshes: dict[Surface, bpy.types.Mesh] = {}
        self._materials: list[Material] = []

    def _blank(self) -> Material:
        """For the faces that have no material, which in FBX would get their mesh's first."""
        self._materials = self._materials or [bpy.data.materials.new("NoMaterial")]
        return self._materials[0]

    def add(self, placement: Placement) -> Object:
        """Make a stand-in, under that of its parent if there is one."""
        name, surface = f"{self.name}_{len(self._objects):07}", placement.surface
        if surface is not None and surface not in self._meshes:
            self._meshes[surface] = bpy.data.meshes.new(name)
            _fill(self._meshes[surface], surface, self._blank)
        made = self._objects[placement.node] = bpy.data.objects.new(name, self._meshes.get(surface))
        made.parent, made.rotation_mode = self._objects.get(placement.node.parent), "QUATERNION"
        made.location, made.scale = placement.position.tolist(), [placement.scale] * 3
        made.rotation_quaternion = quaternion_of(placement.rotation).tolist()
        self.collection.objects.link(made)
        self.placements[name] = placement
        return made

    def clear(self) -> None:
        """Take all of it out of the file."""
        made = *self._objects.values(), *self._meshes.values(), *self._materials
        bpy.data.batch_remove([self.collection, *made])


@contextlib.contextmanager
def staged(*, apart: bool = True) -> Iterator[Stage]:
    """An empty stage, which is gone afterwards whatever happens.

    If it is `apart`, it has a scene of its own, and Blender need not evaluate the artist's again.
    If not, the view layer lists what was removed as None until it is next updated.
    """
    if not apart and bpy.context.scene.library:
        raise InputError("the scene is linked from another file: export it from there")
    with contextlib.ExitStack() as stack:
        stage, scene = Stage(), bpy.context.scene
        if apart:
            scene = bpy.data.scenes.new(stage.name)
            stack.callback(bpy.data.batch_remove, [scene])
        stack.callback(stage.clear)
        scene.collection.children.link(stage.collection)
        stage.context = {"scene": scene, "view_layer": scene.view_layers[0]} if apart else {}
        yield stage
