"""The points of a mesh that a bake lights, and the attribute or the image that keeps them."""

from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Depsgraph, Image, Object

from ...core import InputError
from ...core.geometry.transforms import has_zero_scale, transform_points
from ...core.runtime.arrays import Array
from ..common.arrays import array_of, corner_vertices, positions_of, read_values, triangle_corners
from .images import new_image

LIGHTMAP = "Lightmap"
"""The name of the UV map that a bake prefers."""

_INSET = 0.01, 0.05
"""A corner is lit from this far into its face, where the faces beside it do not hide it: in metres,
and at most this share of the way to the middle."""


class Corners(NamedTuple):
    """Of an object's faces, in the world."""

    points: Array
    normals: Array
    middles: Array
    """Of each one's face."""
    triangles: Array
    uvs: Array | None

    @property
    def inset_points(self) -> Array:
        """Just inside their faces."""
        (most, share), ways = _INSET, self.middles - self.points
        return self.points + ways * most / np.linalg.norm(ways, axis=1, keepdims=True).clip(
            most / share
        )


def require_writable(target: Object) -> None:
    """Refuse a mesh that comes from another file."""
    if target.data.library or target.data.override_library:
        raise InputError("its mesh is linked from another file, so bake it there")


def read_corners(target: Object, depsgraph: Depsgraph, unit: float) -> Corners:
    """With its modifiers."""
    evaluated = target.evaluated_get(depsgraph)
    mesh, matrix = evaluated.data, array_of(evaluated.matrix_world, unit)
    if not mesh.polygons or has_zero_scale(matrix):
        raise InputError("it has no faces, or a scale of zero")
    points = transform_points(matrix, positions_of(mesh))[corner_vertices(mesh)]
    normals = read_values(mesh.corner_normals, "vector", np.float32, 3) @ np.linalg.inv(
        matrix[:3, :3]
    )
    normals[~normals.any(axis=1)] = 0, 0, 1
    starts = read_values(mesh.polygons, "loop_start", np.int32)
    counts = np.diff(starts, append=len(points))
    middles = (np.add.reduceat(points, starts) / counts[:, None]).repeat(counts, axis=0)
    layer = mesh.uv_layers.get(LIGHTMAP) or mesh.uv_layers.active
    uvs = read_values(layer.uv, "vector", np.float32, 2) if layer else None
    return Corners(points, normals, middles, triangle_corners(mesh), uvs)


def write_attribute(target: Object, name: str, colours: Array) -> None:
    """Replace a colour attribute of the corners, and make it the active one."""
    attributes, rows = target.data.color_attributes, np.ones((len(colours), 4), np.float32)
    if name in target.data.attributes:
        target.data.attributes.remove(target.data.attributes[name])
    rows[:, :3] = colours
    attributes.new(name, "FLOAT_COLOR", "CORNER").data.foreach_set("color", rows.ravel())
    attributes.active_color = attributes[name]
    target.data.update()


def write_image(name: str, values: Array) -> Image:
    """Pack an image into the file. It takes the place of an earlier bake of that name."""
    image = new_image(name, values)
    image.pack()
    image.use_fake_user, image["hitscan_bake"] = True, name
    for former in [
        each
        for each in bpy.data.images
        if each != image and each.get("hitscan_bake") == name and not each.library
    ]:
        former.user_remap(image)
        bpy.data.images.remove(former)
    image.name = name
    return image


def add_lightmap_uv(target: Object, margin: float) -> None:
    """Unwrap a mesh into islands that neither overlap nor tile. Its other UV maps stay as they are.

    Blender unwraps only in Edit Mode, so that is done to a copy, which leaves the selection alone.
    """
    require_writable(target)
    layers = target.data.uv_layers
    view_layer = bpy.context.view_layer
    selected = bpy.context.selected_objects
    copy, active = bpy.data.objects.new("Hitscan", target.data.copy()), view_layer.objects.active
    bpy.context.scene.collection.objects.link(copy)
    try:
        own: Any = copy.data.uv_layers
        own.active = own.get(LIGHTMAP) or own.new(name=LIGHTMAP)
        if LIGHTMAP not in own:
            raise InputError("it already has as many UV maps as Blender allows")
        for each in (*selected, copy):
            each.select_set(each == copy)
        view_layer.objects.active = copy
        bpy.ops.object.mode_set(mode="EDIT")
        bpy.ops.mesh.reveal()
        bpy.ops.mesh.select_all(action="SELECT")
        bpy.ops.uv.smart_project(
            margin_method="FRACTION", island_margin=margin, correct_aspect=False
        )
        bpy.ops.object.mode_set(mode="OBJECT")
        uvs = read_values(copy.data.uv_layers[LIGHTMAP].uv, "vector", np.float32, 2)
        index = layers.active_index
        (layers.get(LIGHTMAP) or layers.new(name=LIGHTMAP)).uv.foreach_set("vector", uvs.ravel())
        layers.active_index = max(index, 0)
        target.data.update()
    finally:
        bpy.data.batch_remove([copy.data, copy])
        for each in selected:
            each.select_set(True)
        view_layer.objects.active = active
