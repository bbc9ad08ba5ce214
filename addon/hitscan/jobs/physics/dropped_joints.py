"""Leaving a scene's constraint objects in order after a Drop has moved the props that they join."""

import bpy
import numpy as np
from bpy.types import Object, Scene
from mathutils import Matrix

from ...core.runtime.arrays import Array
from ...formats.messages import format_names
from ...scene.assets.constraints import constraint_objects, current_matrix, fault_of_sides
from ...scene.assets.motion import moves_itself
from ...scene.common.arrays import matrix_to_array
from ...scene.common.hierarchy import self_and_ancestors
from ...scene.common.versions import is_editable
from ...scene.physics import live, start_state
from ...scene.physics.joint_objects import sides_of
from ...scene.physics.joint_outcomes import store_pose
from .joints import SimulatedJoints


class DroppedJoints:
    """The constraint objects of a Drop. Make it while the props are where they started."""

    def __init__(self, scene: Scene, joints: SimulatedJoints | None) -> None:
        """With no `joints`, take all of the scene's that have both sides, as if none had broken."""
        uids = set(joints.owner_uids) if joints else set()
        self._broken = {joints.owner_uids[row] for row in joints.breaks} if joints else set()
        self._starts = {
            owner: [_world_matrix(each) for each in (owner, *sides_of(owner))]
            for owner in constraint_objects(scene)
            if (joints is None or owner.session_uid in uids) and not fault_of_sides(owner)
        }

    def apply(self) -> list[str]:
        """Move each constraint object with its first side, and disable those that broke.

        Call it once the props have their new poses. Return warnings about both.
        """
        bpy.context.view_layer.update()
        broken, stranded = [], []
        for owner, (start, side_start, _) in self._starts.items():
            constraint = owner.rigid_body_constraint
            if owner.session_uid in self._broken and is_editable(owner):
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
        self._store_poses()
        found = {
            "the joints that broke were switched off": broken,
            "some constraint objects could not be moved with the props that they join": stranded,
        }
        return [f"{text}: {format_names(names)}" for text, names in found.items() if names]

    def _store_poses(self) -> None:
        """Store how far each whole joint now is from its zero."""
        if self._starts:
            bpy.context.view_layer.update()
        for owner, (start, _, side_start) in self._starts.items():
            if owner.session_uid not in self._broken:
                motion = _world_matrix(sides_of(owner)[1]) @ np.linalg.pinv(side_start)
                end = current_matrix(owner)
                store_pose(owner, Matrix(start.tolist()), end, Matrix(motion.tolist()))

    @staticmethod
    def _holds_a_side(owner: Object) -> bool:
        """Return whether moving a constraint object would move one of the objects that it joins."""
        sides = owner.rigid_body_constraint.object1, owner.rigid_body_constraint.object2
        return any(owner in self_and_ancestors(each) for each in sides)


def keep_poses(scene: Scene) -> list[str]:
    """End Step or Play with the props where they are and their joints in order. Return warnings."""
    preview = live.state.preview
    with start_state.as_at_start(scene):
        is_own = preview and preview.simulation.scene_id == scene.session_uid
        joints = DroppedJoints(scene, preview.simulation.joints if is_own else None)
    warnings = joints.apply()
    start_state.end_stepping(scene, keep=True)
    return warnings


def _world_matrix(source: Object | None) -> Array:
    """Return an object's world matrix, or the identity for None, which is the world."""
    return np.eye(4) if source is None else matrix_to_array(current_matrix(source))


def _set_world_matrix(target: Object, matrix: Array) -> None:
    """Move an object, even a hidden one, to a world matrix."""
    space = current_matrix(target) @ target.matrix_basis.inverted_safe()
    target.matrix_basis = space.inverted_safe() @ Matrix(matrix.tolist())
