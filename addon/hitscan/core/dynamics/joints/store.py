"""The arrays of a world's joints."""

import functools
import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ....errors import InputError
from ...colliders.records import DYNAMIC
from ...runtime.arrays import Array
from ...runtime.records import RecordArray
from ...transactions import Gate
from ..records import NULL_INDEX, SimulationArrays
from ..settings import BOUNDLESS
from .attachment import attach_joints
from .axes import FREE_AXIS, UNLIMITED, JointAxis, Motor
from .kinds import (
    BallJoint,
    DistanceJoint,
    FixedJoint,
    HingeJoint,
    JointKind,
    SixAxisJoint,
    SliderJoint,
)
from .load_plan import HangingBody, plan_joint_loads
from .records import (
    BALL,
    CONE,
    DISTANCE,
    FIRST_ANGLE,
    FIXED,
    HINGE,
    MAX_AXES,
    ROLLED_ORDER,
    SIX_AXIS,
    SLIDER,
    AxisRecord,
    JointLinks,
    JointMotion,
    JointMount,
    JointRecord,
)

if TYPE_CHECKING:
    from .joint import Joint

KIND_NUMBERS = {
    FixedJoint: FIXED,
    BallJoint: BALL,
    HingeJoint: HINGE,
    SliderJoint: SLIDER,
    DistanceJoint: DISTANCE,
    SixAxisJoint: SIX_AXIS,
}
_NO_INDICES = np.zeros(0, np.int32)


_ROLES = (
    "kind",
    "axis_count",
    "locked_axes",
    "limited_axes",
    "driven_axes",
    "zeroed_axes",
    "is_rolled",
)
"""The fields of a `JointRecord` that say what its axes do."""


def _axis_record(axis: JointAxis) -> tuple[object, ...]:
    """Return the fields of an `AxisRecord`."""
    motor = axis.motor or Motor(0)
    has_target = motor.target is not None
    speed = motor.speed or (math.inf if has_target else 0)
    drives = axis.stiffness, axis.damping, axis.rest, axis.friction, motor.max_force, speed
    limits, rest = (np.clip(each, -BOUNDLESS, BOUNDLESS) for each in (axis.limits, drives))
    return *limits, has_target, *rest, motor.target or 0


@functools.lru_cache
def _pack(kind: JointKind) -> tuple[RecordArray[AxisRecord], tuple[int, ...], tuple[float, float]]:
    """Return a kind's axes as records, the values of its `_ROLES`, and its cone."""
    cone = kind.cone if isinstance(kind, BallJoint) else None
    axes = [*kind.axes, JointAxis((-math.inf, 0)) if cone else FREE_AXIS]
    is_rolled = isinstance(kind, SixAxisJoint) and kind.turns_about_y  # a twist has no gimbal lock
    if is_rolled:
        axes[:CONE] = (axes[index] for index in ROLLED_ORDER)
    used = max((index + 1 for index, axis in enumerate(axes) if not axis.is_free), default=0)
    if not isinstance(kind, DistanceJoint):  # the solver writes lengths and angles three at a time
        used = min(each for each in (0, FIRST_ANGLE, CONE, MAX_AXES) if each >= used)
    records = AxisRecord.array([_axis_record(axis) for axis in axes])
    is_locked = records["lower"] == records["upper"]
    is_limited = np.array([axis.limits != UNLIMITED for axis in axes]) & ~is_locked
    is_driven = np.array([axis.is_driven for axis in axes]) & ~is_locked
    flags = is_locked, is_limited, is_driven, is_locked & (records["lower"] == 0)
    masks = np.packbits(flags, axis=1, bitorder="little")[:, 0].tolist()
    return (
        records,
        (SLIDER if is_rolled else KIND_NUMBERS[type(kind)], used, *masks, is_rolled),
        cone or (0, 0),
    )


class SavedJoints(NamedTuple):
    """A world's joints at one moment, by index, and their motions."""

    joints: dict[int, "Joint"]
    motions: RecordArray[JointMotion]


class JointStore:
    """The storage of a world's joints. Callers make every change within `gate.change`.

    A joint is known here by its index. The records that no joint has are not enabled.
    """

    def __init__(self, gate: Gate) -> None:
        self.gate = gate
        self.joints: dict[int, Joint] = {}
        self.records, self.motions = JointRecord.zeros(0), JointMotion.zeros(0)
        self.mounts, self.axes = JointMount.zeros(0), AxisRecord.zeros(0)
        self.count = 0
        """The number of records that have ever been used."""
        self.is_stale = False
        """Whether the next step must attach the joints again."""
        self._free: list[int] = []
        self.links = JointLinks(self.records, self.motions, self.axes, _NO_INDICES, _NO_INDICES)
        """The joints as kernels take them, as of the last `attach`."""

    def allocate(self) -> int:
        """Return the index of a record for a new joint, which is all zeros."""
        self.gate.keep(self)
        self.gate.keep_tail(self._free, len(self._free[-1:]))
        index = self._free.pop() if self._free else self.count
        self.count, self.is_stale = max(self.count, index + 1), True
        if index == len(self.records):
            for name, size in (("records", 1), ("motions", 1), ("mounts", 1), ("axes", MAX_AXES)):
                old = getattr(self, name)
                setattr(self, name, grown := np.zeros((2 * index + 1) * size, old.dtype))
                grown[: len(old)] = old
        self.gate.keep_rows(self.records, index)
        self.gate.keep_rows(self.mounts, index)
        self.gate.keep_item(self.joints, index)
        self.records[index], self.motions[index] = JointRecord.zeros(()), JointMotion.zeros(())
        return index

    def release(self, index: int) -> None:
        """Take a joint out of the store."""
        self.edit(index)["is_enabled"] = False
        self.gate.keep_item(self.joints, index)
        self.gate.keep_tail(self._free)
        del self.joints[index]
        self._free.append(index)

    def edit(self, index: int, *, reattach: bool = True) -> JointRecord:
        """Return a joint's record, which the caller may then change, and its motion too."""
        self.gate.keep(self, "is_stale")
        self.gate.keep_rows(self.records, index)
        self.gate.keep_rows(self.motions, index)
        self.is_stale |= reattach
        self.motions[index]["is_fresh"] = True
        return self.records[index]

    def set_kind(self, index: int, kind: JointKind) -> None:
        """Write a joint's settings. It keeps its warm start while its axes keep their roles.

        A new kind's angles are taken within half a turn of the middles of their ranges.
        """
        (axes, roles, cone), record = _pack(kind), self.records[index]
        is_alike = tuple(record[name] for name in _ROLES) == roles
        self.edit(index, reattach=not is_alike)
        self.gate.keep_rows(self.axes, [*range(index * MAX_AXES, (index + 1) * MAX_AXES)])
        self.axes[index * MAX_AXES : (index + 1) * MAX_AXES], record["cone"] = axes, cone
        if not is_alike:
            motion, turns = self.motions[index], axes[FIRST_ANGLE:CONE]
            if (record["kind"], record["is_rolled"]) != (roles[0], roles[-1]):
                is_short = turns["upper"] - turns["lower"] < math.tau
                motion["angles"] = is_short * (turns["lower"] + turns["upper"]) / 2
            motion["forces"] = 0
            for name, value in zip(_ROLES, roles, strict=True):
                record[name] = value

    def _slots(self) -> Array:
        return np.array([self.mounts["slot_a"], self.mounts["slot_b"]])[:, : self.count]

    def on_slots(self, slots: list[int]) -> Array:
        """Return the indices of the records whose joint has a body in one of `slots`."""
        return np.flatnonzero(np.isin(self._slots(), slots).any(axis=0))

    def body_slots(self) -> Array:
        """Return the slot of each body of each enabled joint."""
        slots = self._slots()
        held: Array = slots[(slots != NULL_INDEX) & self.records["is_enabled"][: self.count]]
        return held

    def keep_motions(self) -> None:
        """Log the joints' motions before a step, and forget which of them broke in the last."""
        if self.count:
            motions = self.motions[: self.count]
            raw = motions.view(np.uint8)
            self.gate.on_undo(np.copyto, raw, raw.copy())
            motions["has_just_broken"] = False

    @property
    def has_breaks(self) -> bool:
        """Whether any joint broke in the last step."""
        return bool(self.count and self.motions["has_just_broken"].any())

    def save(self) -> SavedJoints:
        """Return a copy of what steps change, for `restore`."""
        return SavedJoints({**self.joints}, self.motions[: self.count].copy())

    def restore(self, saved: SavedJoints) -> None:
        """Go back to the saved motions of the same joints."""
        if saved.joints != self.joints:
            raise InputError("joints have been added or removed since the state was saved")
        self.gate.keep(self, "is_stale")
        self.keep_motions()
        self.motions[: len(saved.motions)], self.is_stale = saved.motions, True

    def attach(self, sim: SimulationArrays, displaced: list[int]) -> None:
        """Attach the joints to their roots. The bodies in the slots `displaced` have been put
        somewhere else, so their joints close gently, and wake their other bodies.
        """
        self.gate.on_undo(setattr, self, "is_stale", True)  # the records are written in place
        self.gate.keep(self, "links")
        count, motions, moving = self.count, sim.motions, sim.moving_bodies
        starts, linked = np.zeros(len(motions) + 1, np.int32), np.zeros(2 * count, np.int32)
        self.links = JointLinks(
            self.records[:count], self.motions[:count], self.axes, starts, linked
        )
        marks = np.zeros(len(motions), np.int32)
        marks[moving] = 1
        attach_joints(sim, self.links, self.mounts, marks)
        dynamic = moving[motions["motion_type"][moving] == DYNAMIC]
        by_mass = dynamic[np.argsort(motions["inverse_mass"][dynamic], kind="stable")]
        plan_joint_loads(sim, self.links, by_mass, HangingBody.empty(len(motions)), marks)
        if displaced:
            self._disturb(sim, self.on_slots(displaced))
        self.is_stale = False

    def _disturb(self, sim: SimulationArrays, indices: Array) -> None:
        """Mark some joints as fresh, and wake the dynamic bodies of those that hold."""
        self.motions["is_fresh"][indices] = True
        records = self.records[indices[~self.motions["is_broken"][indices]]]
        records = records[records["is_attached"]]
        roots = np.concatenate([records["root_a"], records["root_b"]])
        roots = roots[roots != NULL_INDEX]
        roots = roots[
            (sim.motions["motion_type"][roots] == DYNAMIC) & ~sim.motions["has_fallen"][roots]
        ]
        sim.motions["is_awake"][roots], sim.motions["sleep_timer"][roots] = True, 0
