"""Keeping a collider in place when its prop is given Apply Transform.

Apply Transform rebuilds each child from its world matrix, and goes wrong in three ways. A child
that is disabled in the viewport is not evaluated, so it jumps back to where it was last shown. A
child that is sheared, as a turned one is under uneven scale, loses its shear. And a bone's child is
placed by the bone's old length. No handler runs before an operator, so the pose of each such
collider is noted as it changes, and then put back.
"""

from typing import NamedTuple

import bpy
from bpy.types import Object
from mathutils import Matrix, Vector

from ..common.caches import file_cache

_TOLERANCE = 1e-4
"""Relative. Apply Transform works in float32."""


class _Pose(NamedTuple):
    parent: Matrix
    parent_inverse: Matrix
    basis: Matrix
    vertex: Vector | None
    """One of the prop's. Apply Transform changes it, and yet leaves it where it is."""
    own_vertex: Vector | None
    bone: Matrix
    """From `bone_at_rest`."""

    @property
    def world(self) -> Matrix:
        return self.parent @ self.bone @ self.parent_inverse @ self.basis


_noted: dict[int, _Pose] = file_cache()


def bone_at_rest(collider: Object) -> Matrix:
    """From the space of a bone's child to its armature's, at rest. For any other, no change."""
    prop = collider.parent
    is_on_bone = prop and prop.type == "ARMATURE" and collider.parent_type == "BONE"
    bone = prop.data.bones.get(collider.parent_bone) if is_on_bone else None
    if bone is None or bone.use_relative_parent:
        return Matrix()
    return bone.matrix_local @ Matrix.Translation((0, bone.length, 0))


def _is_near(a: Vector, b: Vector) -> bool:
    return bool((a - b).length <= _TOLERANCE * (1 + a.length))


def _is_alike(a: Matrix, b: Matrix) -> bool:
    return all(_is_near(a[row], b[row]) for row in range(3))


def _is_sheared(matrix: Matrix) -> bool:
    return not _is_alike(matrix, Matrix.LocRotScale(*matrix.decompose()))


def _was_applied(old: _Pose, new: _Pose) -> bool:
    if old.vertex is not None and new.vertex is not None and old.vertex != new.vertex:
        applied = _is_near(old.parent @ old.vertex, new.parent @ new.vertex)
    else:
        applied = (new.parent_inverse, new.basis) != (old.parent_inverse, old.basis)
    return (
        applied
        and new.parent != old.parent
        and _is_alike(new.parent @ new.parent_inverse, Matrix())
    )


def _put_back(old: _Pose, new: _Pose, collider: Object) -> _Pose:
    """The pose that undoes what Apply Transform got wrong, which may be nothing."""
    if collider.visible_get():  # it may have been applied too, so its own transform stays
        lost = old.world @ Matrix.LocRotScale(*old.world.decompose()).inverted_safe()
        return new._replace(parent_inverse=new.parent_inverse @ lost)
    if _is_near(new.basis.translation, collider.matrix_world.translation):
        inverse = new.parent_inverse @ old.parent @ old.parent_inverse
        return new._replace(parent_inverse=inverse, basis=old.basis)
    return new


def _first_point(holder: Object) -> Vector | None:
    if holder.type == "ARMATURE" and holder.data.bones:
        return holder.data.bones[0].matrix_local @ Vector((0, holder.data.bones[0].length, 0))
    has_vertices = holder.type == "MESH" and holder.data.vertices
    return holder.data.vertices[0].co.copy() if has_vertices else None


def _pose_of(collider: Object) -> _Pose:
    prop = collider.parent
    inverse, basis = collider.matrix_parent_inverse.copy(), collider.matrix_basis.copy()
    points = _first_point(prop), _first_point(collider)
    return _Pose(prop.matrix_world.copy(), inverse, basis, *points, bone_at_rest(collider))


def _put_back_on_bone(old: _Pose, new: _Pose, collider: Object) -> _Pose | None:
    """The pose of a hitbox whose armature has just been given Apply Transform, or else None."""
    if old.parent == new.parent or old.parent_inverse == new.parent_inverse:
        return None
    if old.vertex is None or new.vertex is None or old.vertex == new.vertex:
        return None
    if not _is_near(old.parent @ old.vertex, new.parent @ new.vertex):
        return None
    if old.own_vertex == new.own_vertex:
        to_bone = (new.parent @ new.bone).inverted_safe() @ old.parent @ old.bone
        return new._replace(parent_inverse=to_bone @ old.parent_inverse, basis=old.basis)
    if (
        old.own_vertex is None
        or new.own_vertex is None
        or _is_near(old.world @ old.own_vertex, new.world @ new.own_vertex)
    ):
        return None  # as after an undo
    inverse = new.parent_inverse @ new.basis @ collider.matrix_world.inverted_safe()
    return new._replace(parent_inverse=inverse)  # it was applied too, so its own transform stays


def _hold_on_bone(old: _Pose | None, collider: Object) -> bool:
    new = _pose_of(collider)
    mended = _put_back_on_bone(old, new, collider) if old else None
    if mended:
        collider.matrix_parent_inverse, collider.matrix_basis = mended.parent_inverse, mended.basis
    _noted[collider.session_uid] = mended or new
    return mended is not None


def hold_in_place(collider: Object) -> bool:
    """Note a collider's pose if Apply Transform would lose it. Returns whether it was put back."""
    old = _noted.pop(collider.session_uid, None)
    if collider.parent is None or not collider.users:
        return False
    if collider.parent_type != "OBJECT":
        return collider.parent_type == "BONE" and _hold_on_bone(old, collider)
    if old is None and collider.visible_get() and not _is_sheared(collider.matrix_world):
        return False
    new = _pose_of(collider)
    is_astray = old is not None and _was_applied(old, new) and not _is_alike(new.world, old.world)
    if old is not None and is_astray:
        new = _put_back(old, new, collider)
        collider.matrix_parent_inverse, collider.matrix_basis = new.parent_inverse, new.basis
    if not collider.visible_get() or _is_sheared(new.world):
        _noted[collider.session_uid] = new
    return is_astray


def held_colliders() -> list[Object]:
    """Those whose poses are noted. The dependency graph may have lost sight of them."""
    return [each for each in bpy.data.objects if each.session_uid in _noted] if _noted else []
