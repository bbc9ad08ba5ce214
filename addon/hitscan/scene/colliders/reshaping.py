"""Giving an existing collider another shape, and copying a collider with all its settings."""

from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import Mesh, Object
from mathutils import Matrix

from ...core import InputError, PlacedShape
from ...core.fitting.editing.capsules import is_uniform
from ...core.fitting.editing.sizing import without_scale
from ...core.fitting.surfaces import TriangleSurface
from ...core.fitting.wireframes import Wireframe, wireframe
from ...core.geometry.transforms import affine_matrix, polar_decompose
from ...core.runtime.arrays import Array
from ...core.settings import HITBOX_STRETCH_TOLERANCE, UNIFORM_SCALE_TOLERANCE
from ...formats.foreign_names import without_copy_suffix
from ..common.arrays import matrix_to_array, positions_of
from ..common.changes import mark_dirty
from ..common.relations import Relations
from ..common.transforms import TransformSnapshot
from ..common.versions import is_editable, read_only_reason
from .copying import collider_name, copy_collider
from .objects import kind_of, stretch_of
from .shapes import Geometry, bone_matrix, is_on_stretched_bone


def can_reshape(collider: Object) -> bool:
    """Return whether a collider belongs to this file, and is in Object Mode."""
    return is_editable(collider) and not (collider.override_library or collider.data.is_editmode)


def require_reshapable(collider: Object) -> None:
    """Raise `InputError`, saying why, unless a collider can be given another shape."""
    if collider.data.is_editmode:
        raise InputError(f"'{collider.name}' is in Edit Mode: switch to Object Mode first")
    if not can_reshape(collider):
        reason = (
            read_only_reason(collider) or "it is its library's: make colliders single user first"
        )
        raise InputError(f"'{collider.name}' cannot be edited: {reason}")


def _write_mesh(collider: Object, outline: Wireframe, *, as_new_mesh: bool = False) -> None:
    """Replace a collider's vertices and faces. A mesh that has other users is copied first."""
    old = mesh = collider.data
    if as_new_mesh or old.users > 1 or old.library or old.shape_keys:
        mesh = collider.data = bpy.data.meshes.new(name := old.name)
        for material in old.materials:
            mesh.materials.append(material)
        if not old.users:
            bpy.data.meshes.remove(old)
            mesh.name = name
    mesh.clear_geometry()
    mesh.from_pydata(outline.vertices.tolist(), [], outline.faces)
    mesh.update()
    mark_dirty(collider)


def _parent_space(collider: Object, *, at_rest: bool) -> Array:
    """Return the matrix from the space of a collider's transform to its prop's `rigid_frame`.

    The collider's parent inverse is first reset, if it no longer undoes the prop's scale.
    """
    prop = collider.parent
    stretch = affine_matrix(stretch_of(prop))
    rest = stretch @ bone_matrix(collider, prop, at_rest=True)
    linear = (rest @ matrix_to_array(collider.matrix_parent_inverse))[:3, :3]
    if not (is_uniform(linear) and abs(np.linalg.det(linear) - 1) <= 3 * UNIFORM_SCALE_TOLERANCE):
        collider.matrix_parent_inverse = Matrix(np.linalg.inv(rest).tolist())
    parent = stretch @ bone_matrix(collider, prop, at_rest=at_rest)
    return parent @ matrix_to_array(collider.matrix_parent_inverse)


def _set_kind(collider: Object, kind: str) -> None:
    """Set a collider's kind of shape. A name that Hitscan gave it is changed to match."""
    old, prop, bone = collider.hitscan.shape, collider.parent, collider.parent_bone
    if old != kind:
        collider.hitscan.shape = kind
        if without_copy_suffix(collider.name).endswith(f".{old.lower()}"):
            collider.name = collider.data.name = collider_name(prop, kind, bone)


def write_geometry(
    collider: Object,
    geometry: Geometry,
    unit: float,
    *,
    at_rest: bool = False,
    as_new_mesh: bool = False,
) -> None:
    """Make a collider stand for `geometry`, which is as `read_geometry` would return it.

    The collider ends with a scale of 1, and keeps its other settings. With `as_new_mesh`, its old
    mesh is replaced instead of changed.
    """
    to_local = np.linalg.inv(np.diag([unit] * 3 + [1]) @ _parent_space(collider, at_rest=at_rest))
    if isinstance(geometry, TriangleSurface):
        points, triangles = geometry.transformed(to_local)
        centre = (points.min(axis=0) + points.max(axis=0)) / 2
        kind, pose = "MESH", affine_matrix(np.eye(3), centre)
        outline = Wireframe(points - centre, triangles.tolist())
    else:
        is_hitbox = not at_rest and is_on_stretched_bone(collider, collider.parent)
        tolerance = HITBOX_STRETCH_TOLERANCE if is_hitbox else UNIFORM_SCALE_TOLERANCE
        local = without_scale(geometry.shape.at(matrix=to_local @ geometry.matrix), tolerance)
        kind, (pose, outline) = kind_of(local.shape), _pose_and_outline(local)
    _write_mesh(collider, outline, as_new_mesh=as_new_mesh)
    collider.matrix_basis = Matrix(pose.tolist())
    _set_kind(collider, kind)


def _pose_and_outline(placed: PlacedShape) -> tuple[Array, Wireframe]:
    """Return a shape's position and rotation as a matrix, and its wireframe with any stretch."""
    rotation, stretch = polar_decompose(placed.matrix[:3, :3])
    vertices, faces = wireframe(placed.shape)
    return affine_matrix(rotation, placed.position), Wireframe(vertices @ stretch.T, faces)


def hand_made_copy(collider: Object, prop: Object, relations: Relations) -> Object:
    """Return a copy of a collider that is a child of `prop`, but is not yet in its list.

    The copy has a mesh of its own, and no fit replaces it.
    """
    copy = copy_collider(collider, prop, relations, shares_mesh=False)
    copy.hitscan.property_unset("as_fitted")
    return copy


class ColliderSnapshot(NamedTuple):
    """An exact copy of a collider's shape and transform, from which a drag can be taken back."""

    transform: TransformSnapshot
    kind: str
    name: str
    mesh_uid: int
    outline: Wireframe

    @classmethod
    def of(cls, collider: Object) -> "ColliderSnapshot":
        """Return a snapshot of a collider as it is now."""
        mesh = collider.data
        outline = Wireframe(positions_of(mesh), [[*face.vertices] for face in mesh.polygons])
        transform = TransformSnapshot.of(collider)
        return cls(transform, collider.hitscan.shape, collider.name, mesh.session_uid, outline)

    def apply_to(self, collider: Object) -> None:
        """Put a collider back as it was, with the mesh that it shared if that is unchanged."""
        current = collider.data
        old: Mesh = next((e for e in bpy.data.meshes if e.session_uid == self.mesh_uid), current)
        if old != current and np.array_equal(positions_of(old), self.outline.vertices):
            collider.data = old
            if not current.users:
                bpy.data.meshes.remove(current)
        else:
            _write_mesh(collider, self.outline)
        self.transform.apply_to(collider)
        if collider.hitscan.shape != self.kind:
            collider.hitscan.shape, collider.name = self.kind, self.name
