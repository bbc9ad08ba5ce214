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
from .attachment import attach_joints, plan_joint_loads
from .axes import JointAxis, Motor
from .kinds import (
    BallJoint,
    DistanceJoint,
    FixedJoint,
    HingeJoint,
    JointKind,
    SixAxisJoint,
    SliderJoint,
)
from .records import (
    BALL,
    CONE,
    DISTANCE,
    FIRST_ANGLE,
    FIXED,
    HINGE,
    MAX_AXES,
    SIX_AXIS,
    SLIDER,
    AxisRecord,
    JointLinks,
    JointMotion,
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


def _axis_record(axis: JointAxis) -> tuple[object, ...]:
    """Return the fields of an `AxisRecord`. Nothing drives a locked axis."""
    own = JointAxis(axis.limits) if axis.is_locked else axis
    motor = own.motor or Motor(0)
    has_target = motor.target is not None
    speed = motor.speed or (math.inf if has_target else 0)
    drives = own.stiffness, own.damping, own.rest, own.friction, motor.max_force, speed
    is_driven = bool(own.stiffness or own.damping or own.friction or motor.max_force)
    limits, rest = (np.clip(each, -BOUNDLESS, BOUNDLESS) for each in (own.limits, drives))
    return *limits, is_driven, has_target, *rest, motor.target or 0


@functools.lru_cache
def _pack(kind: JointKind) -> tuple[RecordArray[AxisRecord], int, tuple[float, float]]:
    """Return a kind's axes as records, the number of them that the solver takes, and its cone."""
    cone = kind.cone if isinstance(kind, BallJoint) else None
    axes = [*kind.axes, JointAxis((-math.inf, 0) if cone else None)]  # type: ignore[arg-type]
    used = max((index + 1 for index, axis in enumerate(axes) if not axis.is_free), default=0)
    if not isinstance(kind, DistanceJoint):  # the solver writes lengths and angles three at a time
        used = min(each for each in (0, FIRST_ANGLE, CONE, MAX_AXES) if each >= used)
    return AxisRecord.array([_axis_record(axis) for axis in axes]), used, cone or (0, 0)


def _structure(axes: RecordArray[AxisRecord]) -> Array:
    """Return whether each of some axes is locked, is limited, and is driven."""
    lower, upper = axes["lower"], axes["upper"]
    return np.array([lower == upper, (lower > -BOUNDLESS) | (upper < BOUNDLESS), axes["is_driven"]])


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
        self.axes = AxisRecord.zeros(0)
        self.count = 0
        """The number of records that have ever been used."""
        self.is_stale = False
        """Whether the next step must attach the joints again."""
        self._free: list[int] = []
        self.links = JointLinks(self.records, self.motions, self.axes, _NO_INDICES, _NO_INDICES)
        """The joints as kernels take them, as of the last `attach`."""

    def allocate(self) -> int:
        """Return the index of a record for a new joint, whose motion is all zeros."""
        self.gate.keep(self)
        self.gate.keep_tail(self._free, len(self._free[-1:]))
        index = self._free.pop() if self._free else self.count
        self.count, self.is_stale = max(self.count, index + 1), True
        if index == len(self.records):
            for name, size in (("records", 1), ("motions", 1), ("axes", MAX_AXES)):
                old = getattr(self, name)
                setattr(self, name, grown := np.zeros((2 * index + 1) * size, old.dtype))
                grown[: len(old)] = old
        self.gate.keep_rows(self.records, index)
        self.gate.keep_item(self.joints, index)
        self.motions[index] = JointMotion.zeros(())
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
        """Write a joint's settings. It keeps its warm start while its axes keep their roles."""
        (axes, count, cone), number = _pack(kind), KIND_NUMBERS[type(kind)]
        rows = [*range(index * MAX_AXES, (index + 1) * MAX_AXES)]
        old, record = self.axes[rows[0] : rows[-1] + 1], self.records[index]
        is_alike = (record["kind"], record["axis_count"]) == (number, count)
        is_alike = is_alike and np.array_equal(_structure(old), _structure(axes))
        self.edit(index, reattach=not is_alike)
        self.gate.keep_rows(self.axes, rows)
        old[:], record["kind"], record["axis_count"], record["cone"] = axes, number, count, cone
        if not is_alike:
            self.motions[index]["forces"] = 0

    def on_slots(self, slots: list[int]) -> Array:
        """Return the indices of the records whose joint has a body in one of `slots`."""
        records = self.records[: self.count]
        return np.flatnonzero(np.isin(records["slot_a"], slots) | np.isin(records["slot_b"], slots))

    def body_slots(self) -> Array:
        """Return the slot of each body of each enabled joint."""
        records = self.records[: self.count]
        slots = np.array([records["slot_a"], records["slot_b"]])
        held: Array = slots[(slots != NULL_INDEX) & records["is_enabled"]]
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
        attach_joints(sim, self.links, marks)
        dynamic = moving[motions["motion_type"][moving] == DYNAMIC]
        by_mass = dynamic[np.argsort(motions["inverse_mass"][dynamic], kind="stable")]
        plan_joint_loads(sim, self.links, by_mass, marks, marks.copy(), np.empty(len(motions)))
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
