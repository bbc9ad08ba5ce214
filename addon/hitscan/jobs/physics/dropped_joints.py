"""Leaving a scene's constraint objects in order after a Drop has moved the props that they join."""

import bpy
import numpy as np
from bpy.types import Object, Scene
from mathutils import Matrix

from ...core.runtime.arrays import Array
from ...formats.messages import format_names
from ...scene.assets.constraints import current_matrix
from ...scene.assets.motion import moves_itself
from ...scene.common.arrays import matrix_to_array
from ...scene.common.hierarchy import self_and_ancestors
from ...scene.common.versions import is_editable
from .joints import SimulatedJoints
from .timeline import objects_by_id


class DroppedJoints:
    """The constraint objects of a Drop. Make it while the props are where they started."""

    def __init__(self, scene: Scene, joints: SimulatedJoints) -> None:
        objects = objects_by_id(scene) if joints else {}
        owners = {row: objects.get(uid) for row, uid in enumerate(joints.owner_uids)}
        self._joints = joints
        self._owners = {row: e for row, e in owners.items() if e and e.rigid_body_constraint}
        self._starts = {
            row: (_world_matrix(owner), _world_matrix(owner.rigid_body_constraint.object1))
            for row, owner in self._owners.items()
        }

    def apply(self) -> list[str]:
        """Move each constraint object with its first side, and disable those that broke.

        Call it once the props have their new poses. Return warnings about both.
        """
        bpy.context.view_layer.update()
        broken, stranded = [], []
        for row, owner in self._owners.items():
            constraint, (start, side_start) = owner.rigid_body_constraint, self._starts[row]
            if row in self._joints.breaks and is_editable(owner):
                constraint.enabled = False
                broken.append(owner.name)
            wanted = _world_matrix(constraint.object1) @ np.linalg.pinv(side_start) @ start
            if np.allclose(wanted, _world_matrix(owner), atol=1e-5):
                continue
            if owner.type == "EMPTY" and is_editable(owner) and not moves_itself(owner):
                if not self._holds_a_side(owner):
                    _set_world_matrix(owner, wanted)
            elif np.array_equal(start, _world_matrix(owner)):
                stranded.append(owner.name)
        found = {
            "the joints that broke were switched off": broken,
            "some constraint objects could not be moved with the props that they join": stranded,
        }
        return [f"{text}: {format_names(names)}" for text, names in found.items() if names]

    @staticmethod
    def _holds_a_side(owner: Object) -> bool:
        """Return whether moving a constraint object would move one of the objects that it joins."""
        sides = owner.rigid_body_constraint.object1, owner.rigid_body_constraint.object2
        return any(owner in self_and_ancestors(each) for each in sides)


def _world_matrix(source: Object | None) -> Array:
    """Return an object's world matrix, or the identity for None, which is the world."""
    return np.eye(4) if source is None else matrix_to_array(current_matrix(source))


def _set_world_matrix(target: Object, matrix: Array) -> None:
    """Move an object, even a hidden one, to a world matrix."""
    space = current_matrix(target) @ target.matrix_basis.inverted_safe()
    target.matrix_basis = space.inverted_safe() @ Matrix(matrix.tolist())
