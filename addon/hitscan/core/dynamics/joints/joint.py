"""`Joint`: the handle by which a script reads and changes one joint of a world."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ....errors import InputError
from ...colliders.body import Body
from ...colliders.store import ColliderStore
from ...geometry.inputs import as_non_negative
from ...runtime.arrays import Array
from ...transactions import Gate, atomic
from .kinds import JointKind
from .measures import JointStates, measure_joints
from .store import KIND_NUMBERS, JointStore


def as_joint_kind(kind: Any) -> JointKind:
    """Return `kind` if it is the settings of a joint, or raise `InputError`."""
    if type(kind) not in KIND_NUMBERS:
        names = ", ".join(f"{each.__name__}()" for each in KIND_NUMBERS)
        raise InputError(f"a joint's kind must be one of {names}, not {kind!r}")
    checked: JointKind = kind
    return checked


def as_breaking_load(value: Any, name: str) -> float:
    """Return `value` as a force or a torque, which may be infinite, or raise `InputError`."""
    return as_non_negative(value, name, unlimited=True)


def _setting(field: str, check: Callable[[Any, str], Any], doc: str) -> Any:
    """Return a property for one field of a `JointRecord`. Changing it wakes the joint's bodies."""

    def read(joint: "Joint") -> Any:
        return joint._store.records[joint._checked_index()][field].item()

    @atomic
    def write(joint: "Joint", value: Any) -> None:
        checked = check(value, field)
        if checked != read(joint):
            joint._store.edit(joint._index, reattach=field == "is_enabled")[field] = checked
            joint._wake_bodies()
            if field == "is_enabled":
                joint._unload()

    return property(read, write, doc=doc)


def _measure(field: str, doc: str) -> Any:
    """Return a property for one field of a joint's `JointStates`."""

    def read(joint: "Joint") -> Any:
        value = getattr(joint._measure(), field)[0]
        return value if value.shape else value.item()

    return property(read, doc=doc)


class Joint:
    """One joint between two bodies, or between the world and a body. `World.add_joint` makes it."""

    __slots__ = ("_bodies", "_colliders", "_index", "_kind", "_store", "name")

    enabled = _setting("is_enabled", lambda value, _: bool(value), "Whether the joint acts at all.")
    collide = _setting(
        "collide", lambda value, _: bool(value), "Whether its two bodies collide with each other."
    )
    break_force = _setting("break_force", as_breaking_load, "The force that breaks it, in newtons.")
    break_torque = _setting("break_torque", as_breaking_load, "The torque that breaks it, in N·m.")
    frame_a = _measure("frame_a", "The frame that is fixed in body A, as a 4 x 4 world matrix.")
    frame_b = _measure("frame_b", "The frame that is fixed in body B, as a 4 x 4 world matrix.")
    coordinates = _measure("coordinates", "The three lengths and three angles of B's frame in A's.")
    force = _measure("force", "The joint's force on body B, in newtons, in world space.")
    torque = _measure("torque", "The joint's torque on body B about frame B, in world space.")
    strain = _measure("strain", "The joint's load, as a fraction of that which breaks it.")

    def __init__(
        self,
        store: JointStore,
        colliders: ColliderStore,
        index: int,
        bodies: tuple[Body | None, Body],
        kind: JointKind,
        name: str,
    ) -> None:
        self._store, self._colliders, self._index = store, colliders, index
        self._bodies, self._kind, self.name = bodies, kind, name

    @property
    def _gate(self) -> Gate:
        return self._store.gate

    def _checked_index(self) -> int:
        if self._store.joints.get(self._index) is not self:
            raise InputError(f"{self!r} has been removed from its world")
        return self._index

    def _measure(self) -> JointStates:
        with self._gate.turnstile:
            indices = np.array([self._checked_index()])
            return measure_joints(self._store, self._colliders.bodies, indices)

    def _wake_bodies(self) -> None:
        self._gate.keep(self._colliders, "has_changes")
        self._colliders.has_changes = True
        for body in self._bodies:
            if body is not None and body.motion == "dynamic":
                body._wake()

    def _unload(self) -> None:
        """Forget the forces of the last step. The caller has logged the joint's motion."""
        motion = self._store.motions[self._index]
        motion["forces"] = motion["force"] = motion["torque"] = 0
        motion["needed_rate"] = motion["peak_rate"] = 0

    @property
    def body_a(self) -> Body | None:
        """The first body, or None for the world."""
        return self._bodies[0]

    @property
    def body_b(self) -> Body:
        """The second body."""
        return self._bodies[1]

    @property
    def kind(self) -> JointKind:
        """The joint's settings, such as a `HingeJoint`. Assign new ones to change any of them."""
        return self._kind

    @kind.setter
    @atomic
    def kind(self, kind: JointKind) -> None:
        if as_joint_kind(kind) != self._kind:
            self._store.set_kind(self._checked_index(), kind)
            self._gate.keep(self, "_kind")
            self._kind = kind
            self._wake_bodies()

    @property
    def is_broken(self) -> bool:
        """Whether the joint has broken. Setting it to False mends the joint, which then closes."""
        return bool(self._store.motions[self._checked_index()]["is_broken"])

    @is_broken.setter
    @atomic
    def is_broken(self, is_broken: bool) -> None:
        if bool(is_broken) != self.is_broken:
            self._store.edit(self._index, reattach=False)
            self._store.motions[self._index]["is_broken"] = bool(is_broken)
            self._unload()
            self._wake_bodies()

    def __repr__(self) -> str:
        a, b = self._bodies
        name = f" '{self.name}'" if self.name else ""
        return f"<{type(self._kind).__name__}{name} between {a or 'the world'} and {b}>"


class JointBreak(NamedTuple):
    """The event of a joint's breaking."""

    joint: Joint
    point: Array
    """Where frame A is at the end of the step, in world space."""
    force: Array
    """With `torque`, the load on body B that broke the joint."""
    torque: Array
