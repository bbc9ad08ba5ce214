"""Blender's meshes as the core's shapes. The same content always gives the same shape object."""

import time
import weakref

from bpy.types import Object

from ...core import Box, Capsule, Cylinder, Mesh, PlacedShape, Shape, Skin, Sphere
from ...core.fitting.hulls import fit_hull
from ...core.fitting.wireframes import recognise
from ...core.runtime.arrays import Array
from ..common.armatures import bone_frame, bone_of
from ..common.arrays import array_of
from ..common.changes import Changes
from ..common.surfaces import read_skin
from ..common.triangles import Triangles, edited_triangles, evaluated_mesh, triangles_of
from ..common.units import rows_of
from ..voxels.colliders import read_grid

PRIMITIVES: dict[str, type[Shape]] = {
    "BOX": Box,
    "SPHERE": Sphere,
    "CAPSULE": Capsule,
    "CYLINDER": Cylinder,
}


def _within_prop(collider: Object, prop: Object) -> Array:
    """A collider's matrix in its evaluated prop's space, which holds while Blender ignores it."""
    local: Array = array_of(collider.matrix_parent_inverse) @ rows_of(collider.matrix_basis)
    bone = prop.pose.bones.get(collider.parent_bone) if prop.pose and bone_of(collider) else None
    return local if bone is None else array_of(bone_frame(bone)) @ local


class ShapeCache:
    """Shapes by their content, so that undo, frames and duplicates build no tree twice."""

    def __init__(self) -> None:
        self._meshes: weakref.WeakValueDictionary[bytes, Mesh] = weakref.WeakValueDictionary()
        self._by_source: dict[int, dict[int, Mesh]] = {}
        self._in_this_pass: dict[int, Mesh] = {}
        self._colliders: dict[int, tuple[tuple[str, bytes], PlacedShape]] = {}
        self._skins: dict[int, tuple[tuple[int, int], Skin | None]] = {}
        self.build_seconds = 0.0
        """Spent on meshes' trees in this pass."""

    def begin_pass(self, changes: Changes) -> None:
        """Forget what was read from the objects that have been reshaped."""
        self._in_this_pass, self.build_seconds = {}, 0.0
        if changes.everything:
            self._by_source.clear()
            self._skins.clear()
        for uid in changes.reshaped:
            self._by_source.pop(uid, None)
            if uid in self._skins:  # weights are slow to read, and a new pose does not change them
                (armature, data), _ = self._skins[uid]
                if armature not in changes.touched or data in changes.reshaped:
                    del self._skins[uid]

    def end_pass(self, existing: set[int] | None) -> None:
        """Let go of what was read from objects other than these, if they are given."""
        self._in_this_pass = {}
        if existing is not None:
            self._by_source = {k: v for k, v in self._by_source.items() if k in existing}
            self._skins = {k: v for k, v in self._skins.items() if k in existing}
            self._colliders = {k: v for k, v in self._colliders.items() if k in existing}

    def mesh_of(self, evaluated: Object, source: int) -> Mesh:
        """The mesh of an evaluated object or instance, whose original has the id `source`."""
        pointer = evaluated.data.as_pointer()
        known = self._by_source.setdefault(source, {})
        mesh = known.get(pointer) or self._in_this_pass.get(pointer)
        if mesh is None:
            with evaluated_mesh(evaluated) as data:
                mesh = self._mesh(triangles_of(data))
        known[pointer] = self._in_this_pass[pointer] = mesh
        return mesh

    def unevaluated_mesh_of(self, original: Object) -> Mesh:
        """Without its modifiers, for an object that Blender does not evaluate."""
        return self._mesh(triangles_of(original.data))

    def _mesh(self, arrays: Triangles) -> Mesh:
        digest = arrays.digest()
        mesh = self._meshes.get(digest)
        if mesh is None:
            started = time.perf_counter()
            mesh = self._meshes[digest] = Mesh(*arrays)
            self.build_seconds += time.perf_counter() - started
        return mesh

    def skin_of(self, evaluated: Object, mesh: Mesh, armature: Object) -> Skin | None:
        """The bone weights that go with an evaluated object's mesh."""
        original = evaluated.original
        groups = original.vertex_groups.keys()
        key = (armature.session_uid, original.data.session_uid)
        known_key, skin = self._skins.get(original.session_uid, (None, None))
        if known_key != key or (
            skin and (len(skin.weights), [*skin.bones]) != (len(mesh.vertices), groups)
        ):
            with evaluated_mesh(evaluated) as data:
                skin = read_skin(data, groups, armature)
            self._skins[original.session_uid] = key, skin
        return skin

    def shape_of(self, collider: Object, prop: Object) -> tuple[Shape, Array]:
        """A collider's shape, and that shape's matrix in the space of the evaluated prop."""
        arrays = (edited_triangles if collider.data.is_editmode else triangles_of)(collider.data)
        if collider.hitscan.shape == "VOXELS":
            placed = read_grid(collider, arrays.vertices)
            return placed.shape, _within_prop(collider, prop) @ placed.matrix
        content = collider.hitscan.shape, arrays.digest()
        known = self._colliders.get(collider.session_uid)
        if known is None or known[0] != content:
            known = self._colliders[collider.session_uid] = content, self._shape(content[0], arrays)
        return known[1].shape, _within_prop(collider, prop) @ known[1].matrix

    def _shape(self, kind: str, arrays: Triangles) -> PlacedShape:
        if kind == "MESH" or not len(arrays.vertices):
            return self._mesh(arrays).at()
        primitive = PRIMITIVES.get(kind)
        return (primitive and recognise(primitive, arrays.vertices)) or fit_hull(arrays.vertices)
