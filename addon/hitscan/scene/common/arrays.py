"""Blender's collections and matrices as NumPy's arrays. Nothing here loads the core.

A mesh's attributes are the fastest way in. In Edit Mode they hold nothing, so a mesh is then read
the slow way, as it was when editing began.
"""

from typing import TYPE_CHECKING, Any

import bpy
import numpy as np

from .units import rows_of

if TYPE_CHECKING:
    from ...core.runtime.arrays import Array


def read_values(collection: Any, name: str, dtype: type, width: int = 1) -> "Array":
    """One property of a whole collection. It is a plain copy only if `dtype` is Blender's own."""
    values: Array = np.empty(len(collection) * width, dtype)
    collection.foreach_get(name, values)
    return values.reshape(-1, width) if width > 1 else values


def write_values(collection: Any, name: str, values: Any, dtype: type = np.float32) -> None:
    """Set one property of a whole collection."""
    collection.foreach_set(name, np.ascontiguousarray(values, dtype).ravel())


def positions_of(mesh: bpy.types.Mesh) -> "Array":
    """Of its vertices."""
    if mesh.is_editmode or not len(mesh.vertices):
        return read_values(mesh.vertices, "co", np.float32, 3)
    return read_values(mesh.attributes["position"].data, "vector", np.float32, 3)


def corner_vertices(mesh: bpy.types.Mesh) -> "Array":
    """The vertex at each corner, of a mesh that has faces."""
    if mesh.is_editmode:
        return read_values(mesh.loops, "vertex_index", np.int32)
    return read_values(mesh.attributes[".corner_vert"].data, "value", np.int32)


def triangle_corners(mesh: bpy.types.Mesh) -> "Array":
    """Asking the triangles for their vertices is a hundred times slower than going by these."""
    return read_values(mesh.loop_triangles, "loops", np.uint32, 3)


def triangle_faces(mesh: bpy.types.Mesh) -> "Array":
    """The face that each triangle is part of."""
    return read_values(mesh.loop_triangle_polygons, "value", np.int32)


def face_slots(mesh: bpy.types.Mesh) -> "Array | None":
    """Each face's material slot; None if all have the first."""
    if mesh.is_editmode:
        return read_values(mesh.polygons, "material_index", np.int32)
    indices = mesh.attributes.get("material_index")
    return None if indices is None else read_values(indices.data, "value", np.int32)


def array_of(matrix: Any, unit: float = 1.0) -> "Array":
    """A `mathutils` matrix. With a unit it ends in metres, and so scales what it places."""
    array: Array = np.array(rows_of(matrix))
    if unit != 1:
        array[:3] *= unit
    return array
