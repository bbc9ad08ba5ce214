"""Blender's meshes as the core's shapes. The same content always gives the same shape object."""

import contextlib
import hashlib
import weakref
from collections.abc import Iterator
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Depsgraph, Object

from ..core import Box, Capsule, InputError, Mesh, PlacedShape, Shape, Sphere
from ..core.fitting.primitives import fit_hull
from ..core.fitting.wireframes import recognise
from ..core.runtime.arrays import Array
from ..core.settings import MAX_TRIANGLES
from .units import rows_of

PRIMITIVES: dict[str, type[Shape]] = {"BOX": Box, "SPHERE": Sphere, "CAPSULE": Capsule}


class _Arrays(NamedTuple):
    vertices: Array
    triangles: Array
    faces: Array

    def digest(self) -> bytes:
        digest = hashlib.sha256(repr([len(array) for array in self]).encode())
        for array in self:
            digest.update(array.data)
        return digest.digest()


def _read(collection: Any, name: str, dtype: type, width: int = 1) -> Array:
    """One property of a whole collection. It is a plain copy only if `dtype` is Blender's own."""
    values: Array = np.empty(len(collection) * width, dtype)
    collection.foreach_get(name, values)
    return values.reshape(-1, width) if width > 1 else values


def _arrays(mesh: bpy.types.Mesh) -> _Arrays:
    count = len(mesh.loops) - 2 * len(mesh.polygons)
    if count > MAX_TRIANGLES:
        raise InputError(f"its mesh has {count:,} triangles; the limit is {MAX_TRIANGLES:,}")
    vertices = np.empty((0, 3), np.float32)
    if len(mesh.vertices):
        vertices = _read(mesh.attributes["position"].data, "vector", np.float32, 3)
    if not count:
        return _Arrays(vertices, np.empty((0, 3), np.int32), np.empty(0, np.int32))
    # Asking the triangles for their vertices is a hundred times slower than going by their corners.
    corners = _read(mesh.loop_triangles, "loops", np.uint32, 3)
    triangles = _read(mesh.attributes[".corner_vert"].data, "value", np.int32).take(corners)
    return _Arrays(vertices, triangles, _read(mesh.loop_triangle_polygons, "value", np.int32))


@contextlib.contextmanager
def _evaluated_mesh(evaluated: Object) -> Iterator[bpy.types.Mesh]:
    """An evaluated object's mesh. In edit mode it has no arrays until it is converted."""
    mesh = evaluated.data
    if not (mesh.is_editmode or mesh.original.is_editmode):
        yield mesh
        return
    try:
        yield evaluated.to_mesh()
    finally:
        evaluated.to_mesh_clear()


class ShapeCache:
    """Shapes by their content, so that undo, frames and duplicates build no tree twice."""

    def __init__(self) -> None:
        self._meshes: weakref.WeakValueDictionary[bytes, Mesh] = weakref.WeakValueDictionary()
        self._by_source: dict[int, dict[int, Mesh]] = {}
        self._in_this_pass: dict[int, Mesh] = {}
        self._colliders: dict[int, tuple[tuple[str, bytes], PlacedShape]] = {}

    def begin_pass(self, reshaped: set[int] | None) -> None:
        """Forget what was read from these objects, or from all if None."""
        self._in_this_pass = {}
        if reshaped is None:
            self._by_source.clear()
        for uid in reshaped or ():
            self._by_source.pop(uid, None)

    def end_pass(self, existing: set[int] | None) -> None:
        """Let go of what was read from objects other than these, if they are given."""
        self._in_this_pass = {}
        if existing is not None:
            self._by_source = {k: v for k, v in self._by_source.items() if k in existing}
            self._colliders = {k: v for k, v in self._colliders.items() if k in existing}

    def mesh_of(self, evaluated: Object, source: int) -> Mesh:
        """The mesh of an evaluated object or instance, whose original has the id `source`."""
        pointer = evaluated.data.as_pointer()
        known = self._by_source.setdefault(source, {})
        mesh = known.get(pointer) or self._in_this_pass.get(pointer)
        if mesh is None:
            with _evaluated_mesh(evaluated) as data:
                mesh = self._mesh(_arrays(data))
        known[pointer] = self._in_this_pass[pointer] = mesh
        return mesh

    def _mesh(self, arrays: _Arrays) -> Mesh:
        digest = arrays.digest()
        mesh = self._meshes.get(digest)
        if mesh is None:
            mesh = self._meshes[digest] = Mesh(*arrays)
        return mesh

    def shape_of(self, collider: Object, depsgraph: Depsgraph) -> PlacedShape:
        """A collider's shape in its prop's space, which holds even while Blender ignores it."""
        if collider.data.is_editmode:
            with _evaluated_mesh(collider.evaluated_get(depsgraph)) as data:
                arrays = _arrays(data)
        else:
            arrays = _arrays(collider.data)
        content = collider.hitscan.shape, arrays.digest()
        known = self._colliders.get(collider.session_uid)
        if known is None or known[0] != content:
            known = self._colliders[collider.session_uid] = content, self._shape(content[0], arrays)
        inverse, basis = rows_of(collider.matrix_parent_inverse), rows_of(collider.matrix_basis)
        placed = known[1]
        matrix = np.array(inverse) @ np.array(basis) @ placed.matrix
        return placed.shape.at(matrix=matrix, name=collider.name)

    def _shape(self, kind: str, arrays: _Arrays) -> PlacedShape:
        if kind == "MESH" or not len(arrays.vertices):
            return self._mesh(arrays).at()
        primitive = PRIMITIVES.get(kind)
        return (primitive and recognise(primitive, arrays.vertices)) or fit_hull(arrays.vertices)
