"""The mesh points at which a bake computes light, and the attribute or image that stores it."""

from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Depsgraph, Image, Object

from ...core import InputError
from ...core.geometry.transforms import has_zero_scale, transform_points
from ...core.runtime.arrays import Array
from ..common.arrays import (
    corner_vertices,
    matrix_to_array,
    positions_of,
    read_values,
    triangle_corners,
)
from .images import new_image

LIGHTMAP_UV = "Lightmap"
"""The name of the UV map that a bake prefers to the active one."""

_INSET = 0.01, 0.05
"""How far into its face a corner is sampled, so that neighbouring faces do not shadow it.

The first number is the distance in metres. The second limits it to a fraction of the way to the
face's centre.
"""


class FaceCorners(NamedTuple):
    """The face corners (loops) of an evaluated mesh, in world space and in metres."""

    points: Array
    normals: Array
    face_centres: Array
    """The centre of the face that each corner belongs to."""
    triangles: Array
    """The three corner indices of each triangle."""
    uvs: Array | None
    """Each corner's UV in the Lightmap map, or else the active one; None if there is no map."""

    @property
    def inset_points(self) -> Array:
        """Each corner's position, moved slightly toward the centre of its face."""
        (distance, max_fraction), to_centre = _INSET, self.face_centres - self.points
        return self.points + to_centre * distance / np.linalg.norm(
            to_centre, axis=1, keepdims=True
        ).clip(distance / max_fraction)


def require_writable(target: Object) -> None:
    """Raise `InputError` if an object's mesh is linked from a library, or is an override."""
    if target.data.library or target.data.override_library:
        raise InputError("its mesh is linked from another file, so bake it there")


def read_corners(target: Object, depsgraph: Depsgraph, unit: float) -> FaceCorners:
    """Return the face corners of an object's evaluated mesh, in world space and in metres.

    Raises `InputError` if the object has no faces or has zero scale.
    """
    evaluated = target.evaluated_get(depsgraph)
    mesh, matrix = evaluated.data, matrix_to_array(evaluated.matrix_world, unit)
    if not mesh.polygons or has_zero_scale(matrix):
        raise InputError("it has no faces, or a scale of zero")
    points = transform_points(matrix, positions_of(mesh))[corner_vertices(mesh)]
    normals = read_values(mesh.corner_normals, "vector", np.float32, 3) @ np.linalg.inv(
        matrix[:3, :3]
    )
    normals[~normals.any(axis=1)] = 0, 0, 1
    starts = read_values(mesh.polygons, "loop_start", np.int32)
    counts = np.diff(starts, append=len(points))
    centres = (np.add.reduceat(points, starts) / counts[:, None]).repeat(counts, axis=0)
    layer = mesh.uv_layers.get(LIGHTMAP_UV) or mesh.uv_layers.active
    uvs = read_values(layer.uv, "vector", np.float32, 2) if layer else None
    return FaceCorners(points, normals, centres, triangle_corners(mesh), uvs)


def write_attribute(target: Object, name: str, colours: Array) -> None:
    """Write one colour for each face corner into the colour attribute `name`, and make that active.

    An existing attribute of that name is replaced.
    """
    attributes, rows = target.data.color_attributes, np.ones((len(colours), 4), np.float32)
    if name in target.data.attributes:
        target.data.attributes.remove(target.data.attributes[name])
    rows[:, :3] = colours
    attributes.new(name, "FLOAT_COLOR", "CORNER").data.foreach_set("color", rows.ravel())
    attributes.active_color = attributes[name]
    target.data.update()


def write_image(name: str, values: Array) -> Image:
    """Return a new packed image of `values`, which replaces any earlier bake of that name."""
    image = new_image(name, values)
    image.pack()
    image.use_fake_user, image["hitscan_bake"] = True, name
    for old_image in [
        each
        for each in bpy.data.images
        if each != image and each.get("hitscan_bake") == name and not each.library
    ]:
        old_image.user_remap(image)
        bpy.data.images.remove(old_image)
    image.name = name
    return image


def add_lightmap_uv(target: Object, margin: float) -> None:
    """Unwrap a mesh into its Lightmap UV map, with islands that neither overlap nor tile.

    `margin` is the gap between islands, as a fraction of the map. Other UV maps are not changed.
    Blender unwraps only in Edit Mode, so a copy is unwrapped, which leaves the mesh's selection as
    it is.
    """
    require_writable(target)
    layers = target.data.uv_layers
    view_layer = bpy.context.view_layer
    selected = bpy.context.selected_objects
    copy, active = bpy.data.objects.new("Hitscan", target.data.copy()), view_layer.objects.active
    bpy.context.scene.collection.objects.link(copy)
    try:
        copy_layers: Any = copy.data.uv_layers
        copy_layers.active = copy_layers.get(LIGHTMAP_UV) or copy_layers.new(name=LIGHTMAP_UV)
        if LIGHTMAP_UV not in copy_layers:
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
        uvs = read_values(copy.data.uv_layers[LIGHTMAP_UV].uv, "vector", np.float32, 2)
        index = layers.active_index
        (layers.get(LIGHTMAP_UV) or layers.new(name=LIGHTMAP_UV)).uv.foreach_set(
            "vector", uvs.ravel()
        )
        layers.active_index = max(index, 0)
        target.data.update()
    finally:
        bpy.data.batch_remove([copy.data, copy])
        for each in selected:
            each.select_set(True)
        view_layer.objects.active = active
