"""The mesh points at which a bake computes light, and the attribute or image that stores it."""

from collections import defaultdict
from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import Depsgraph, Image, Object

from ...core import InputError
from ...core.geometry.transforms import has_zero_scale, transform_points
from ...core.runtime.arrays import Array
from ...steps import Steps, uncancellable, with_status
from ..common.arrays import (
    corner_vertices,
    matrix_to_array,
    positions_of,
    read_values,
    triangle_corners,
)
from .images import new_image
from .lightmaps.records import LIGHTMAP_UV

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


class StoredCorners(NamedTuple):
    """The face corners of a mesh as Blender stores them, with its world matrix in metres."""

    matrix: Array
    vertices: Array
    vertex_indices: Array
    """The vertex of each corner."""
    normals: Array
    face_starts: Array
    """The first corner of each face."""
    triangles: Array
    uvs: Array | None

    def in_world(self) -> FaceCorners:
        """Return the corners in world space. Any thread may call this."""
        points = transform_points(self.matrix, self.vertices)[self.vertex_indices]
        normals = self.normals @ np.linalg.inv(self.matrix[:3, :3])
        normals[~normals.any(axis=1)] = 0, 0, 1
        counts = np.diff(self.face_starts, append=len(points))
        centres = np.add.reduceat(points, self.face_starts) / counts[:, None]
        return FaceCorners(
            points, normals, centres.repeat(counts, axis=0), self.triangles, self.uvs
        )


def require_writable(target: Object) -> None:
    """Raise `InputError` if an object's mesh is linked from a library, or is an override."""
    if target.data.library or target.data.override_library:
        raise InputError("its mesh is linked from another file, so bake it there")


def read_corners(target: Object, depsgraph: Depsgraph, unit: float) -> StoredCorners:
    """Return a copy of the face corners of an object's evaluated mesh.

    Raises `InputError` if the object has no faces or has zero scale.
    """
    evaluated = target.evaluated_get(depsgraph)
    mesh, matrix = evaluated.data, matrix_to_array(evaluated.matrix_world, unit)
    if not mesh.polygons or has_zero_scale(matrix):
        raise InputError("it has no faces, or a scale of zero")
    layer = mesh.uv_layers.get(LIGHTMAP_UV) or mesh.uv_layers.active
    return StoredCorners(
        matrix,
        positions_of(mesh),
        corner_vertices(mesh),
        read_values(mesh.corner_normals, "vector", np.float32, 3),
        read_values(mesh.polygons, "loop_start", np.int32),
        triangle_corners(mesh),
        read_values(layer.uv, "vector", np.float32, 2) if layer else None,
    )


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


def write_images(contents: dict[str, Array]) -> Steps[list[Image]]:
    """Return a new packed image of each array, which replaces any earlier bake of its name."""
    earlier, images = defaultdict[str, list[Image]](list), []
    for each in bpy.data.images:
        if not each.library and (name := each.get("hitscan_bake")) in contents:
            earlier[name].append(each)
    try:
        for status, (name, values) in with_status("Writing images", contents.items()):
            yield status
            images.append(new_image(name, values))
            images[-1].pack()
    except BaseException:
        bpy.data.batch_remove(images)
        raise
    yield from uncancellable(_replace_images(dict(zip(contents, images, strict=True)), earlier))
    return images


def _replace_images(images: dict[str, Image], earlier: dict[str, list[Image]]) -> Steps[None]:
    """Make new images the bakes of their names, in place of the `earlier` bakes of those names."""
    for status, (name, image) in with_status("Replacing images", images.items()):
        yield status
        image.use_fake_user, image["hitscan_bake"] = True, name
        for old_image in earlier[name]:
            if old_image.users > old_image.use_fake_user:  # remapping visits the whole file
                old_image.user_remap(image)
    if earlier:
        bpy.data.batch_remove([each for replaced in earlier.values() for each in replaced])
    for name, image in images.items():
        if image.name != name:
            image.name = name
