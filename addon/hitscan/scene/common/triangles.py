"""A Blender mesh as triangles, in Object Mode or in Edit Mode."""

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
    face_slots,
    positions_of,
    triangle_corners,
    triangle_faces,
)

_LAST_SLOT = 2**15 - 1


class Triangles(NamedTuple):
    """What the core's `Mesh` is made from."""

    vertices: Array
    triangles: Array
    faces: Array
    slots: Array | None = None

    def digest(self) -> bytes:
        """Equal for meshes of the same content."""
        arrays = [array for array in self if array is not None]
        digest = hashlib.sha256(repr([len(array) for array in arrays]).encode())
        for array in arrays:
            digest.update(array.data)
        return digest.digest()


def triangles_of(mesh: bpy.types.Mesh) -> Triangles:
    """A mesh, without any edits that are under way."""
    count = len(mesh.loops) - 2 * len(mesh.polygons)
    if count > MAX_TRIANGLES:
        raise InputError(f"its mesh has {count:,} triangles; the limit is {MAX_TRIANGLES:,}")
    vertices = positions_of(mesh)
    if not count:
        return Triangles(vertices, np.empty((0, 3), np.int32), np.empty(0, np.int32))
    triangles, faces = corner_vertices(mesh).take(triangle_corners(mesh)), triangle_faces(mesh)
    if (slots := face_slots(mesh)) is None:
        return Triangles(vertices, triangles, faces)
    return Triangles(vertices, triangles, faces, slots.clip(0, _LAST_SLOT).take(faces))


def edited_triangles(mesh: bpy.types.Mesh) -> Triangles:
    """A mesh as it stands in edit mode, without its object's modifiers."""
    edited: Any = bmesh.from_edit_mesh(mesh)
    vertices = {vertex: index for index, vertex in enumerate(edited.verts)}
    faces = {face: index for index, face in enumerate(edited.faces)}
    triangles = edited.calc_loop_triangles()
    corners = [[vertices[loop.vert] for loop in each] for each in triangles]
    return Triangles(
        np.array([vertex.co[:] for vertex in vertices], np.float32).reshape(-1, 3),
        np.array(corners, np.int32).reshape(-1, 3),
        np.array([faces[each[0].face] for each in triangles], np.int32),
    )


def selected_faces(mesh: bpy.types.Mesh) -> tuple[Array, Array]:
    """The vertices of a mesh in edit mode, and the triangles of its selected faces."""
    arrays = edited_triangles(mesh)
    is_selected = np.array([face.select for face in bmesh.from_edit_mesh(mesh).faces], bool)
    return arrays.vertices, arrays.triangles[is_selected[arrays.faces]]


@contextlib.contextmanager
def evaluated_mesh(evaluated: Object) -> Iterator[bpy.types.Mesh]:
    """An evaluated object's mesh. In edit mode it has no arrays until it is converted."""
    mesh = evaluated.data
    if not (mesh.is_editmode or mesh.original.is_editmode):
        yield mesh
        return
    try:
        yield evaluated.to_mesh()
    finally:
        evaluated.to_mesh_clear()
