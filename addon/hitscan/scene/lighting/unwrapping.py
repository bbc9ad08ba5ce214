"""Unwrapping meshes into a lightmap UV map, with islands that neither overlap nor tile."""

import contextlib
from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np
from bpy.types import Mesh, Object

from ...core import InputError
from ...core.runtime.arrays import Array
from ..common.arrays import read_values, write_values
from ..common.files import release_context_owner
from .bake_targets import LIGHTMAP_UV


class Unwrapper:
    """An unwrapper of meshes, which leaves the meshes as they are. Get one from `unwrapper`.

    Blender unwraps only in Edit Mode, so a copy is unwrapped. That is done in a scene of its own,
    since every change of mode updates the whole scene.
    """

    def __init__(self, scene: bpy.types.Scene) -> None:
        self.made: list[bpy.types.ID] = [scene]
        """The temporary data, which is removed in one go since each removal visits the file."""
        self._scene = scene
        self._holder: Object | None = None

    def _hold(self, mesh: Mesh) -> Object:
        """Return the scene's only object, active and selected, with `mesh` for its data."""
        if self._holder is None:
            layer = self._scene.view_layers[0]
            self._holder = bpy.data.objects.new("Hitscan", mesh)
            self.made.append(self._holder)
            self._scene.collection.objects.link(self._holder)
            layer.objects.active = self._holder
            self._holder.select_set(True, view_layer=layer)
        self._holder.data = mesh
        return self._holder

    def unwrap(self, mesh: Mesh, margin: float) -> Array:
        """Return a UV for each face corner of a mesh, with a gap of `margin` between islands.

        Raises `InputError` if the mesh has no room for a lightmap UV map.
        """
        copy = mesh.copy()
        self.made.append(copy)
        layers: Any = copy.uv_layers
        layers.active = layers.get(LIGHTMAP_UV) or layers.new(name=LIGHTMAP_UV)
        if LIGHTMAP_UV not in layers:
            raise InputError("it already has as many UV maps as Blender allows")
        holder, scene = self._hold(copy), self._scene
        with bpy.context.temp_override(
            scene=scene, view_layer=scene.view_layers[0], active_object=holder, edit_object=holder
        ):
            bpy.ops.object.mode_set(mode="EDIT")
            try:
                bpy.ops.mesh.reveal()
                bpy.ops.mesh.select_all(action="SELECT")
                bpy.ops.uv.smart_project(
                    margin_method="FRACTION", island_margin=margin, correct_aspect=False
                )
            finally:
                bpy.ops.object.mode_set(mode="OBJECT")
        uvs = read_values(copy.uv_layers[LIGHTMAP_UV].uv, "vector", np.float32, 2)
        copy.clear_geometry()
        return uvs


@contextlib.contextmanager
def unwrapper() -> Iterator[Unwrapper]:
    """Yield an `Unwrapper`, and remove its temporary data afterwards whatever happens."""
    made = Unwrapper(bpy.data.scenes.new("Hitscan"))
    try:
        yield made
    finally:
        bpy.data.batch_remove(made.made)
        release_context_owner()


def write_lightmap_uvs(mesh: Mesh, uvs: Array) -> None:
    """Write each face corner's UV into a mesh's Lightmap UV map. The active map stays active."""
    layers = mesh.uv_layers
    index = layers.active_index
    write_values((layers.get(LIGHTMAP_UV) or layers.new(name=LIGHTMAP_UV)).uv, "vector", uvs)
    layers.active_index = max(index, 0)
    mesh.update()
