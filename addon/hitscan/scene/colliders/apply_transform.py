"""Keeping a collider in place when its prop is given Apply Transform.

Apply Transform rebuilds each child's transform from its world matrix, which goes wrong in three
ways:

- A child that is disabled in the viewport is not evaluated, so it jumps back to where it was last
  shown.
- A sheared child, such as a rotated one under non-uniform scale, loses its shear.
- A bone's child is placed by the bone's old length.

No handler runs before an operator. So the pose of each collider at risk is recorded whenever it
changes, and restored after Apply Transform is detected.
"""

from typing import NamedTuple

import bpy
from bpy.types import Object
from mathutils import Matrix, Vector

from ..common.caches import file_cache

_TOLERANCE = 1e-4
"""The relative error within which vectors count as equal. Apply Transform works in float32."""


class _ColliderPose(NamedTuple):
    """The matrices that place a collider, and the sample points that reveal Apply Transform."""

    parent: Matrix
    """The world matrix of the collider's prop."""
    parent_inverse: Matrix
    basis: Matrix
    prop_point: Vector | None
    """A local point of the prop. Apply Transform changes it, but keeps its world position."""
    collider_point: Vector | None
    """A local point of the collider. It changes if the collider is given Apply Transform too."""
    bone: Matrix
    """The collider's `bone_rest_matrix`."""

    @property
    def world(self) -> Matrix:
        """The collider's world matrix, with any parent bone in its rest pose."""
        return self.parent @ self.bone @ self.parent_inverse @ self.basis


_recorded_poses: dict[int, _ColliderPose] = file_cache()
"""The last recorded pose of each collider that Apply Transform could misplace, by `session_uid`."""


def bone_rest_matrix(collider: Object) -> Matrix:
    """Return the matrix from a collider's parent bone to armature space, in the rest pose.

    It is the identity if the collider has no parent bone, or the bone uses Relative Parenting.
    """
    prop = collider.parent
    is_on_bone = prop and prop.type == "ARMATURE" and collider.parent_type == "BONE"
    bone = prop.data.bones.get(collider.parent_bone) if is_on_bone else None
    if bone is None or bone.use_relative_parent:
        return Matrix()
    return bone.matrix_local @ Matrix.Translation((0, bone.length, 0))


def _vectors_close(a: Vector, b: Vector) -> bool:
    return bool((a - b).length <= _TOLERANCE * (1 + a.length))


def _matrices_close(a: Matrix, b: Matrix) -> bool:
    return all(_vectors_close(a[row], b[row]) for row in range(3))


def _is_sheared(matrix: Matrix) -> bool:
    return not _matrices_close(matrix, Matrix.LocRotScale(*matrix.decompose()))


def _was_applied(old: _ColliderPose, new: _ColliderPose) -> bool:
    """Return whether the change from `old` to `new` looks like Apply Transform on the prop."""
    if (
        old.prop_point is not None
        and new.prop_point is not None
        and old.prop_point != new.prop_point
    ):
        applied = _vectors_close(old.parent @ old.prop_point, new.parent @ new.prop_point)
    else:
        applied = (new.parent_inverse, new.basis) != (old.parent_inverse, old.basis)
    return (
        applied
        and new.parent != old.parent
        and _matrices_close(new.parent @ new.parent_inverse, Matrix())
    )


def _corrected_pose(old: _ColliderPose, new: _ColliderPose, collider: Object) -> _ColliderPose:
    """Return the pose that corrects what Apply Transform did to a collider; `new` if none does."""
    # A visible collider may have been applied as well, so keep its new basis matrix.
    if collider.visible_get():
        lost_shear = old.world @ Matrix.LocRotScale(*old.world.decompose()).inverted_safe()
        return new._replace(parent_inverse=new.parent_inverse @ lost_shear)
    if _vectors_close(new.basis.translation, collider.matrix_world.translation):
        inverse = new.parent_inverse @ old.parent @ old.parent_inverse
        return new._replace(parent_inverse=inverse, basis=old.basis)
    return new


def _first_point(source: Object) -> Vector | None:
    """Return a mesh's first vertex or an armature's first bone tail, in local space, or None."""
    if source.type == "ARMATURE" and source.data.bones:
        return source.data.bones[0].matrix_local @ Vector((0, source.data.bones[0].length, 0))
    has_vertices = source.type == "MESH" and source.data.vertices
    return source.data.vertices[0].co.copy() if has_vertices else None


def _pose_of(collider: Object) -> _ColliderPose:
    prop = collider.parent
    inverse, basis = collider.matrix_parent_inverse.copy(), collider.matrix_basis.copy()
    points = _first_point(prop), _first_point(collider)
    return _ColliderPose(
        prop.matrix_world.copy(), inverse, basis, *points, bone_rest_matrix(collider)
    )


def _corrected_bone_pose(
    old: _ColliderPose, new: _ColliderPose, collider: Object
) -> _ColliderPose | None:
    """Return a bone collider's corrected pose if its armature just had Apply Transform, or None."""
    if old.parent == new.parent or old.parent_inverse == new.parent_inverse:
        return None
    if old.prop_point is None or new.prop_point is None or old.prop_point == new.prop_point:
        return None
    if not _vectors_close(old.parent @ old.prop_point, new.parent @ new.prop_point):
        return None
    if old.collider_point == new.collider_point:
        to_bone = (new.parent @ new.bone).inverted_safe() @ old.parent @ old.bone
        return new._replace(parent_inverse=to_bone @ old.parent_inverse, basis=old.basis)
    if (
        old.collider_point is None
        or new.collider_point is None
        or _vectors_close(old.world @ old.collider_point, new.world @ new.collider_point)
    ):
        return None  # the collider is already in place, as after an undo
    inverse = new.parent_inverse @ new.basis @ collider.matrix_world.inverted_safe()
    # The collider was applied as well, so keep its new basis matrix.
    return new._replace(parent_inverse=inverse)


def _preserve_bone_pose(old: _ColliderPose | None, collider: Object) -> bool:
    """Record a bone collider's pose. Return whether Apply Transform made a correction necessary."""
    new = _pose_of(collider)
    corrected = _corrected_bone_pose(old, new, collider) if old else None
    if corrected:
        collider.matrix_parent_inverse = corrected.parent_inverse
        collider.matrix_basis = corrected.basis
    _recorded_poses[collider.session_uid] = corrected or new
    return corrected is not None


def preserve_pose(collider: Object) -> bool:
    """Restore a collider's pose if Apply Transform has just moved it, and return whether it had.

    The pose is also recorded, if a later Apply Transform would lose it.
    """
    old = _recorded_poses.pop(collider.session_uid, None)
    if collider.parent is None or not collider.users:
        return False
    if collider.parent_type != "OBJECT":
        return collider.parent_type == "BONE" and _preserve_bone_pose(old, collider)
    if old is None and collider.visible_get() and not _is_sheared(collider.matrix_world):
        return False
    new = _pose_of(collider)
    is_misplaced = (
        old is not None and _was_applied(old, new) and not _matrices_close(new.world, old.world)
    )
    if old is not None and is_misplaced:
        new = _corrected_pose(old, new, collider)
        collider.matrix_parent_inverse, collider.matrix_basis = new.parent_inverse, new.basis
    if not collider.visible_get() or _is_sheared(new.world):
        _recorded_poses[collider.session_uid] = new
    return is_misplaced


def tracked_colliders() -> list[Object]:
    """Return the colliders whose poses are recorded. The depsgraph may not report their updates."""
    return (
        [each for each in bpy.data.objects if each.session_uid in _recorded_poses]
        if _recorded_poses
        else []
    )
