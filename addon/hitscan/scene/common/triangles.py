"""Reading a Blender mesh as triangle arrays, in Object Mode or Edit Mode."""

import contextlib
import hashlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import bmesh
import bpy
import numpy as np
from bpy.types import Object

from ...core import InputError
from ...core.runtime.arrays import Array
from ...core.settings import MAX_TRIANGLES
from .arrays import (
    corner_vertices,
    face_material_indices,
    positions_of,
    triangle_corners,
    triangle_faces,
)

_MAX_SLOT = 2**15 - 1
"""The highest material slot index that Blender allows."""


class TriangleArrays(NamedTuple):
    """A triangulated Blender mesh, as the arguments of the core's `Mesh`."""

    vertices: Array
    triangles: Array
    faces: Array
    """The index of the Blender face that each triangle belongs to."""
    slots: Array | None = None
    """The material slot of each triangle, or None if all use slot 0."""

    def corners(self, rows: Array) -> Array:
        """Return the corner positions of the triangles in `rows`, of shape (n, 3, 3)."""
        corners: Array = self.vertices[self.triangles[rows]]
        return corners

    def digest(self) -> bytes:
        """Return a SHA-256 hash of the arrays, which is equal for meshes of equal content."""
        arrays = [array for array in self if array is not None]
        digest = hashlib.sha256(repr([len(array) for array in arrays]).encode())
        for array in arrays:
            digest.update(array.data)
        return digest.digest()


def triangles_of(mesh: bpy.types.Mesh) -> TriangleArrays:
    """Return a mesh's triangle arrays, without any changes still pending in Edit Mode.

    Raises `InputError` if it has more than `MAX_TRIANGLES`.
    """
    count = len(mesh.loops) - 2 * len(mesh.polygons)
    if count > MAX_TRIANGLES:
        raise InputError(f"its mesh has {count:,} triangles; the limit is {MAX_TRIANGLES:,}")
    vertices = positions_of(mesh)
    if not count:
        return TriangleArrays(vertices, np.empty((0, 3), np.int32), np.empty(0, np.int32))
    triangles, faces = corner_vertices(mesh).take(triangle_corners(mesh)), triangle_faces(mesh)
    if (slots := face_material_indices(mesh)) is None:
        return TriangleArrays(vertices, triangles, faces)
    return TriangleArrays(vertices, triangles, faces, slots.clip(0, _MAX_SLOT).take(faces))


def edit_mode_triangles(mesh: bpy.types.Mesh) -> TriangleArrays:
    """Return the triangle arrays of a mesh in Edit Mode, with its edits but no modifiers."""
    edited: Any = bmesh.from_edit_mesh(mesh)
    vertices = {vertex: index for index, vertex in enumerate(edited.verts)}
    faces = {face: index for index, face in enumerate(edited.faces)}
    triangles = edited.calc_loop_triangles()
    corners = [[vertices[loop.vert] for loop in each] for each in triangles]
    return TriangleArrays(
        np.array([vertex.co[:] for vertex in vertices], np.float32).reshape(-1, 3),
        np.array(corners, np.int32).reshape(-1, 3),
        np.array([faces[each[0].face] for each in triangles], np.int32),
    )


def selected_faces(mesh: bpy.types.Mesh) -> tuple[Array, Array]:
    """Return (all vertices, the triangles of the selected faces) of a mesh in Edit Mode."""
    arrays = edit_mode_triangles(mesh)
    is_selected = np.array([face.select for face in bmesh.from_edit_mesh(mesh).faces], bool)
    return arrays.vertices, arrays.triangles[is_selected[arrays.faces]]


@contextlib.contextmanager
def evaluated_mesh(evaluated: Object) -> Iterator[bpy.types.Mesh]:
    """Yield an evaluated object's mesh, which is valid only inside the block.

    In Edit Mode the evaluated mesh has no arrays, so a temporary conversion is yielded.
    """
    mesh = evaluated.data
    if not (mesh.is_editmode or mesh.original.is_editmode):
        yield mesh
        return
    try:
        yield evaluated.to_mesh()
    finally:
        evaluated.to_mesh_clear()
