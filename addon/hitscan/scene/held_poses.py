"""Keeping a collider in place when its prop is given Apply Transform.

Apply Transform rebuilds each child from its world matrix, and goes wrong in two ways. A child that
is disabled in the viewport is not evaluated, so it jumps back to where it was last shown. And a
child that is sheared, as a turned one is under uneven scale, loses its shear. No handler runs
before an operator, so the pose of each such collider is noted as it changes, and then put back.
"""

from typing import NamedTuple

import bpy
from bpy.types import Object
from mathutils import Matrix, Vector

_TOLERANCE = 1e-4
"""Relative. Apply Transform works in float32."""


class _Pose(NamedTuple):
    parent: Matrix
    parent_inverse: Matrix
    basis: Matrix
    vertex: Vector | None
    """One of the prop's. Apply Transform changes it, and yet leaves it where it is."""

    @property
    def world(self) -> Matrix:
        return self.parent @ self.parent_inverse @ self.basis


_noted: dict[int, _Pose] = {}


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


def _pose_of(collider: Object) -> _Pose:
    prop = collider.parent
    vertex = prop.data.vertices[0].co.copy() if prop.type == "MESH" and prop.data.vertices else None
    inverse, basis = collider.matrix_parent_inverse.copy(), collider.matrix_basis.copy()
    return _Pose(prop.matrix_world.copy(), inverse, basis, vertex)


def hold_in_place(collider: Object) -> bool:
    """Note a collider's pose if it is hidden or sheared. Returns whether it had to be put back."""
    old = _noted.pop(collider.session_uid, None)
    if collider.parent is None or collider.parent_type != "OBJECT" or not collider.users:
        return False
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


def forget_poses() -> None:
    """Forget every pose, as another file is opened."""
    _noted.clear()
