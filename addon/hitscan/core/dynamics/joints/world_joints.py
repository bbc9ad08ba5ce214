"""The methods of `World` that add, remove and read joints."""

import math
from collections.abc import Iterable

import numpy as np

from ....errors import InputError
from ...colliders.body import Body
from ...colliders.store import ColliderStore
from ...geometry.inputs import Numbers, as_direction, as_matrix, as_vector
from ...geometry.transforms import has_zero_scale, pose_matrix, rotation_matrix
from ...runtime.arrays import Array
from ...transactions import Gate, atomic
from ..records import NULL_INDEX
from .joint import Joint, JointBreak, as_breaking_load, as_joint_kind
from .kinds import JointKind
from .measures import JointStates, measure_joints
from .store import JointStore


def _frame(position: Numbers, axis: Numbers, rotation: Numbers, matrix: Numbers) -> Array:
    """Return a joint's frame. An `axis` gives the shortest rotation that takes X to it."""
    if axis is not None and (rotation is not None or matrix is not None):
        raise InputError("give a joint an axis, a rotation or a matrix, but only one of them")
    frame = pose_matrix(position, rotation, matrix)
    if axis is not None:
        x, y, z = as_direction(axis, "axis").tolist()
        frame[:3, :3] = rotation_matrix((1 + x, 0, -z, y) if x > 0 or y or z else (0, 0, 0, 1))
    return frame


class WorldJoints:
    """The base class that gives `World` its joints."""

    _store: ColliderStore
    _joint_store: JointStore
    _gate: Gate

    def _require_member(self, body: Body) -> None:
        raise NotImplementedError

    @atomic
    def add_joint(
        self,
        kind: JointKind,
        body_a: Body | None,
        body_b: Body,
        *,
        position: Numbers = None,
        axis: Numbers = None,
        rotation: Numbers = None,
        matrix: Numbers = None,
        position_b: Numbers = None,
        matrix_b: Numbers = None,
        name: str = "",
        collide: bool = False,
        break_force: float = math.inf,
        break_torque: float = math.inf,
    ) -> Joint:
        """Join two bodies, or with None as `body_a`, join `body_b` to the world. Return the joint.

        The joint's frame is in world space, as the bodies now stand. It is at `position`, or else
        at `body_b`'s origin, with its X along `axis` or turned by `rotation`; or it is `matrix`.
        Body B holds the same frame, unless `position_b` or `matrix_b` gives it another.
        """
        kind = as_joint_kind(kind)
        for body in (body_b,) if body_a is None else (body_a, body_b):
            self._require_member(body)
        if body_a is body_b:
            raise InputError(f"a joint needs two different bodies, but has {body_b!r} twice")
        if position is None and matrix is None:
            position = body_b.position
        frame_a = frame_b = _frame(position, axis, rotation, matrix)
        if position_b is not None and matrix_b is not None:
            raise InputError("give either position_b or matrix_b, not both")
        if matrix_b is not None:
            frame_b = as_matrix(matrix_b, "matrix_b")
        elif position_b is not None:
            frame_b = frame_a.copy()
            frame_b[:3, 3] = as_vector(position_b, "position_b")
        for frame, word in ((frame_a, "matrix"), (frame_b, "matrix_b")):
            if has_zero_scale(frame):
                raise InputError(f"{word} has a scale of zero, so it has no axes")

        store = self._joint_store
        index = store.allocate()
        store.mounts[index] = *self._mount(body_a, frame_a), *self._mount(body_b, frame_b)
        record = store.records[index]
        record["is_enabled"], record["collide"] = True, bool(collide)
        record["break_force"] = as_breaking_load(break_force, "break_force")
        record["break_torque"] = as_breaking_load(break_torque, "break_torque")
        store.set_kind(index, kind)
        joint = Joint(store, self._store, index, (body_a, body_b), kind, str(name))
        store.joints[index] = joint
        joint._wake_bodies()
        return joint

    def _mount(self, body: Body | None, frame: Array) -> tuple[int, Array]:
        """Return a body's slot, and the top three rows of a world matrix in that body's space."""
        if body is None:
            return NULL_INDEX, frame[:3]
        record = self._store.bodies[body.slot]
        if not record["is_enabled"]:
            raise InputError(f"{body!r} has a scale of zero, so it cannot hold a joint")
        return body.slot, np.linalg.solve(record["matrix"], frame)[:3]

    def _joint_indices(self, joints: Iterable[Joint]) -> Array:
        indices = []
        for joint in joints:
            if not isinstance(joint, Joint) or joint._store is not self._joint_store:
                raise InputError(f"{joint!r} is not a joint of this world")
            indices.append(joint._checked_index())
        return np.array(indices, int)

    @atomic
    def remove_joint(self, *joints: Joint) -> None:
        """Remove one joint or several. Removing a body removes its joints too."""
        for index in dict.fromkeys(self._joint_indices(joints).tolist()):
            self._joint_store.joints[index]._wake_bodies()
            self._joint_store.release(index)

    def _remove_joints_of(self, bodies: Iterable[Body]) -> None:
        store = self._joint_store
        if store.joints:
            indices = store.on_slots([body.slot for body in bodies]).tolist()
            self.remove_joint(*(store.joints[each] for each in indices if each in store.joints))

    @property
    def joints(self) -> tuple[Joint, ...]:
        """All the world's joints, broken ones too."""
        return tuple(joint for _, joint in sorted(self._joint_store.joints.items()))

    def joint_states(self, joints: Iterable[Joint] | None = None) -> JointStates:
        """Return the frames, the coordinates and the loads of `joints`, or of all, as arrays."""
        with self._gate.turnstile:
            indices = self._joint_indices(self.joints if joints is None else joints)
            return measure_joints(self._joint_store, self._store.bodies, indices)

    @property
    def breaks(self) -> list[JointBreak]:
        """The joints that broke in the last step."""
        with self._gate.turnstile:
            store = self._joint_store
            indices = np.flatnonzero(store.motions["has_just_broken"]).tolist()
            joints = [store.joints[each] for each in indices if each in store.joints]
            if not joints:
                return []
            states = self.joint_states(joints)
        return [*map(JointBreak, joints, states.frame_a[:, :3, 3], states.force, states.torque)]
