"""Reading and writing Blender's collections and matrices as NumPy arrays.

Mesh attributes are the fastest way to read a mesh. They are empty in Edit Mode, so the slower
element collections are read then, and these give the mesh as it was when editing began. Importing
this module does not load the core.
"""

from typing import TYPE_CHECKING, Any

import bpy
import numpy as np

from .units import rows_of

if TYPE_CHECKING:
    from ...core.runtime.arrays import Array


def read_values(collection: Any, name: str, dtype: type, width: int = 1) -> "Array":
    """Return the property `name` of every item in a Blender collection, by `foreach_get`.

    The shape is (n,), or (n, width) for vectors. The read is a fast memory copy only if `dtype` is
    the type that Blender stores.
    """
    values: Array = np.empty(len(collection) * width, dtype)
    collection.foreach_get(name, values)
    return values.reshape(-1, width) if width > 1 else values


def write_values(collection: Any, name: str, values: Any, dtype: type = np.float32) -> None:
    """Set the property `name` of every item in a Blender collection, by `foreach_set`."""
    collection.foreach_set(name, np.ascontiguousarray(values, dtype).ravel())


def positions_of(mesh: bpy.types.Mesh) -> "Array":
    """Return the positions of a mesh's vertices in its own space, as (n, 3) float32."""
    if mesh.is_editmode or not len(mesh.vertices):
        return read_values(mesh.vertices, "co", np.float32, 3)
    return read_values(mesh.attributes["position"].data, "vector", np.float32, 3)


def corner_vertices(mesh: bpy.types.Mesh) -> "Array":
    """Return the vertex index of each face corner (loop). The mesh must have faces."""
    if mesh.is_editmode:
        return read_values(mesh.loops, "vertex_index", np.int32)
    return read_values(mesh.attributes[".corner_vert"].data, "value", np.int32)


def triangle_corners(mesh: bpy.types.Mesh) -> "Array":
    """Return the three corner (loop) indices of each of a mesh's triangles, as (n, 3).

    Looking vertices up through these is a hundred times faster than asking the triangles for them.
    """
    return read_values(mesh.loop_triangles, "loops", np.uint32, 3)


def triangle_faces(mesh: bpy.types.Mesh) -> "Array":
    """Return the index of the face that each of a mesh's triangles belongs to."""
    return read_values(mesh.loop_triangle_polygons, "value", np.int32)


def face_material_indices(mesh: bpy.types.Mesh) -> "Array | None":
    """Return each face's material slot index, or None if none are stored, so all use slot 0."""
    if mesh.is_editmode:
        return read_values(mesh.polygons, "material_index", np.int32)
    indices = mesh.attributes.get("material_index")
    return None if indices is None else read_values(indices.data, "value", np.int32)


def matrix_to_array(matrix: Any, unit: float = 1.0) -> "Array":
    """Return a 4x4 `mathutils` matrix as a NumPy array.

    Its top three rows are multiplied by `unit`, the metres per Blender unit, so that the points it
    transforms come out in metres.
    """
    array: Array = np.array(rows_of(matrix))
    if unit != 1:
        array[:3] *= unit
    return array
