"""Keeping a hidden collider in place when its prop is given Apply Transform.

Blender does not evaluate an object that is disabled in the viewport, so its world matrix stays
where it was last shown. Apply Transform rebuilds each child from that matrix, and the collider
jumps back there. No handler runs before an operator, so each hidden collider's pose is noted as it
changes, and put back when that jump is seen.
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


def _has_jumped(old: _Pose, new: _Pose, last_shown: Matrix) -> bool:
    if old.vertex is not None and new.vertex is not None and old.vertex != new.vertex:
        applied = _is_near(old.parent @ old.vertex, new.parent @ new.vertex)
    else:
        applied = (new.parent_inverse, new.basis) != (old.parent_inverse, old.basis)
    return (
        applied
        and new.parent != old.parent
        and _is_alike(new.parent @ new.parent_inverse, Matrix())
        and _is_near(new.basis.translation, last_shown.translation)
        and not _is_alike(new.world, old.world)
    )


def _pose_of(collider: Object) -> _Pose:
    prop = collider.parent
    vertex = prop.data.vertices[0].co.copy() if prop.type == "MESH" and prop.data.vertices else None
    inverse, basis = collider.matrix_parent_inverse.copy(), collider.matrix_basis.copy()
    return _Pose(prop.matrix_world.copy(), inverse, basis, vertex)


def hold_in_place(collider: Object) -> bool:
    """Note a collider's pose if it is hidden. Returns whether it had to be put back."""
    old = _noted.pop(collider.session_uid, None)
    if (
        collider.parent is None
        or collider.parent_type != "OBJECT"
        or not collider.users
        or collider.visible_get()
    ):
        return False
    new = _pose_of(collider)
    jumped = old is not None and _has_jumped(old, new, collider.matrix_world)
    if old is not None and jumped:
        new = new._replace(
            parent_inverse=new.parent_inverse @ old.parent @ old.parent_inverse, basis=old.basis
        )
        collider.matrix_parent_inverse, collider.matrix_basis = new.parent_inverse, new.basis
    _noted[collider.session_uid] = new
    return jumped


def hidden_colliders() -> list[Object]:
    """Those whose poses are noted. The dependency graph may have lost sight of them."""
    return [each for each in bpy.data.objects if each.session_uid in _noted] if _noted else []


def forget_poses() -> None:
    """Forget every pose, as another file is opened."""
    _noted.clear()
