"""Converting Blender meshes and colliders to core shapes, with one shape for equal content."""

import contextlib
import time
import weakref

import bpy
import numpy as np
from bpy.types import Object

from ...core import InputError, Mesh, PlacedShape, Shape, Skin
from ...core.runtime.arrays import Array
from ...steps import Steps
from ...tasks import on_thread
from ..colliders.shapes import arrays_of, matrix_in_prop, placed_in_prop, recognise_convex
from ..common.changes import PendingChanges
from ..common.triangles import TriangleArrays, evaluated_mesh, triangles_of
from ..voxels.objects import read_grid

_LARGE_MESH_CORNERS = 300_000
"""The number of face corners from which a mesh's BVH takes long enough to build on a thread."""


def read_skin(mesh: bpy.types.Mesh, groups: list[str], armature: Object) -> Skin | None:
    """Return a mesh's weights for the vertex groups that are deforming bones, or else None."""
    deforming = {bone.name for bone in armature.data.bones if bone.use_deform}
    wanted = {index for index, name in enumerate(groups) if name in deforming}
    rows = [
        [(each.group, each.weight) for each in vertex.groups if each.group in wanted]
        for vertex in (mesh.vertices if wanted else ())
    ]
    width = max(map(len, rows), default=0)
    if not width:
        return None
    table = np.array([row + [(0, 0.0)] * (width - len(row)) for row in rows])
    return Skin(groups, table[:, :, 0], table[:, :, 1])


class ShapeCache:
    """A cache of core shapes by content, so that undo, frames and duplicates build no BVH twice."""

    def __init__(self) -> None:
        self._meshes: weakref.WeakValueDictionary[bytes, Mesh] = weakref.WeakValueDictionary()
        self._by_source: dict[int, dict[int, Mesh]] = {}
        self._in_this_pass: dict[int, Mesh] = {}
        self._colliders: dict[int, tuple[tuple[str, bytes], PlacedShape]] = {}
        self._skins: dict[int, tuple[tuple[int, int], Skin | None]] = {}
        self.build_seconds = 0.0
        """The seconds spent on building mesh BVHs since `begin_pass`."""

    def begin_pass(self, changes: PendingChanges) -> None:
        """Start a pass over the scene, dropping cached data of objects whose geometry changed."""
        self._in_this_pass, self.build_seconds = {}, 0.0
        if changes.everything:
            self._by_source.clear()
            self._skins.clear()
        for uid in changes.dirty_geometry:
            self._by_source.pop(uid, None)
            # Weights are slow to read, so keep them if only the armature's pose has changed.
            if uid in self._skins:
                (armature, data), _ = self._skins[uid]
                if armature not in changes.dirty or data in changes.dirty_geometry:
                    del self._skins[uid]

    def end_pass(self, existing: set[int] | None) -> None:
        """End a pass, and drop cached data of objects whose `session_uid` is not in `existing`.

        If `existing` is None, every object's data is kept.
        """
        self._in_this_pass = {}
        if existing is not None:
            self._by_source = {k: v for k, v in self._by_source.items() if k in existing}
            self._skins = {k: v for k, v in self._skins.items() if k in existing}
            self._colliders = {k: v for k, v in self._colliders.items() if k in existing}

    def mesh_of(self, evaluated: Object, source_uid: int) -> Mesh:
        """Return the core mesh of an evaluated object or instance.

        `source_uid` is the `session_uid` of its original object.
        """
        pointer = evaluated.data.as_pointer()
        cached = self._by_source.setdefault(source_uid, {})
        mesh = cached.get(pointer) or self._in_this_pass.get(pointer)
        if mesh is None:
            with evaluated_mesh(evaluated) as data:
                mesh = self._get_or_build_mesh(triangles_of(data))
        cached[pointer] = self._in_this_pass[pointer] = mesh
        return mesh

    def build_if_large(self, evaluated: Object, stage: str) -> Steps[None]:
        """Build a large evaluated mesh's BVH on a thread, for `mesh_of` to find in this pass."""
        mesh = evaluated.data
        if evaluated.type != "MESH" or len(mesh.loops) < _LARGE_MESH_CORNERS:
            return
        pointer, uid = mesh.as_pointer(), evaluated.original.session_uid
        if pointer in self._in_this_pass or pointer in self._by_source.get(uid, ()):
            return
        with contextlib.suppress(InputError):  # `mesh_of` raises it again, for its object
            with evaluated_mesh(evaluated) as data:
                arrays = triangles_of(data)
            self._in_this_pass[pointer] = yield from on_thread(
                stage, lambda _progress: self._get_or_build_mesh(arrays)
            )

    def unevaluated_mesh_of(self, original: Object) -> Mesh:
        """Return the core mesh, without modifiers, of an object that is not being evaluated."""
        return self._get_or_build_mesh(triangles_of(original.data))

    def _get_or_build_mesh(self, arrays: TriangleArrays) -> Mesh:
        """Return the cached mesh with this content, or build it."""
        digest = arrays.digest()
        mesh = self._meshes.get(digest)
        if mesh is None:
            started = time.perf_counter()
            mesh = self._meshes[digest] = Mesh(*arrays)
            self.build_seconds += time.perf_counter() - started
        return mesh

    def skin_of(self, evaluated: Object, mesh: Mesh, armature: Object) -> Skin | None:
        """Return the bone weights for an evaluated object's `mesh`, or None if it has none."""
        original = evaluated.original
        groups = original.vertex_groups.keys()
        key = (armature.session_uid, original.data.session_uid)
        cached_key, skin = self._skins.get(original.session_uid, (None, None))
        if cached_key != key or (
            skin and (len(skin.weights), [*skin.bones]) != (len(mesh.vertices), groups)
        ):
            with evaluated_mesh(evaluated) as data:
                skin = read_skin(data, groups, armature)
            self._skins[original.session_uid] = key, skin
        return skin

    def shape_of(self, collider: Object, prop: Object) -> tuple[Shape, Array]:
        """Return (a collider's shape, that shape's matrix in the evaluated prop's local space)."""
        arrays = arrays_of(collider)
        if collider.hitscan.shape == "VOXELS":
            placed = read_grid(collider, arrays.vertices)
            return placed.shape, matrix_in_prop(collider, prop) @ placed.matrix
        content = collider.hitscan.shape, arrays.digest()
        cached = self._colliders.get(collider.session_uid)
        if cached is None or cached[0] != content:
            cached = self._colliders[collider.session_uid] = (
                content,
                self._recognise_shape(content[0], arrays),
            )
        return placed_in_prop(cached[1], collider, prop)

    def _recognise_shape(self, kind: str, arrays: TriangleArrays) -> PlacedShape:
        """Return the shape that a collider's mesh shows. An edited primitive gives its hull."""
        if kind == "MESH" or not len(arrays.vertices):
            return self._get_or_build_mesh(arrays).at()
        return recognise_convex(kind, arrays.vertices)
