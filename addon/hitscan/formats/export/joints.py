"""A joint to export, and the one drive that engines have for each of its axes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from ...core.dynamics.joints.axes import JointAxis
from ...core.dynamics.joints.kinds import JointKind
from ...core.runtime.arrays import Array
from .losses import Loss
from .settings import DRIVE_POSITION_ERROR, DRIVE_SECONDS, DRIVE_SPEED_ERROR, MAX_DRIVE_FORCE


class BodyKey(NamedTuple):
    """What a joint calls a body by: an object's full name, and for a ragdoll one of its bones."""

    name: str
    bone: str | None = None


class JointSide(NamedTuple):
    """One side of an exported joint."""

    body: BodyKey | None
    """The body, or None for the world."""
    frame: Array
    """The joint's frame on this side, as a 4x4 matrix in metres with no scale."""
    is_dynamic: bool


@dataclass(frozen=True, eq=False)
class ExportJoint:
    """One joint. A part has its frames in the scene's space, and a node in the file's."""

    name: str
    kind: JointKind
    a: JointSide
    b: JointSide
    collide: bool = False
    break_force: float = math.inf
    break_torque: float = math.inf
    ragdoll: str | None = None
    """The name of the armature whose ragdoll the joint is in, or None."""

    @property
    def is_breakable(self) -> bool:
        """Whether any load breaks the joint."""
        return min(self.break_force, self.break_torque) < math.inf

    @property
    def is_free(self) -> bool:
        """Whether the joint holds nothing, so that it can only stop collisions."""
        return not getattr(self.kind, "cone", None) and all(e.is_free for e in self.kind.axes)

    def transformed(self, matrix: Array) -> "ExportJoint":
        """Return this joint with its frames moved by a 4x4 matrix that has no scale."""
        a, b = (each._replace(frame=matrix @ each.frame) for each in (self.a, self.b))
        return replace(self, a=a, b=b)

    def loss(self, kind: str, phrase: str) -> Loss:
        """Return a loss, from the end of a sentence about the joint. A ragdoll gets one for all."""
        if self.ragdoll:
            return Loss(kind, self.ragdoll, f"a joint of the ragdoll '{self.ragdoll}' {phrase}")
        return Loss(kind, self.name, f"the joint '{self.name}' {phrase}")


class Drive(NamedTuple):
    """A force of stiffness * (position - x) + damping * (speed - v), up to `max_force`."""

    stiffness: float
    damping: float
    position: float = 0.0
    speed: float = 0.0
    max_force: float = math.inf


def _drives(axis: JointAxis) -> Iterator[tuple[str, Drive]]:
    """Yield the name and the drive of each thing that acts on an axis, the weightiest first."""
    if motor := axis.motor:
        force = min(motor.max_force, MAX_DRIVE_FORCE)
        if motor.target is None:
            yield "motor", Drive(0.0, force / DRIVE_SPEED_ERROR, 0.0, motor.speed, force)
        else:
            stiffness = force / DRIVE_POSITION_ERROR
            yield "motor", Drive(stiffness, stiffness * DRIVE_SECONDS, motor.target, 0.0, force)
    if axis.stiffness:
        yield "spring", Drive(axis.stiffness, axis.damping, axis.rest)
    if axis.friction:
        yield "friction", Drive(0.0, axis.friction / DRIVE_SPEED_ERROR, max_force=axis.friction)
    if axis.damping and not axis.stiffness:
        yield "damping", Drive(0.0, axis.damping)


def drive_of(axis: JointAxis) -> Drive | None:
    """Return the drive for an axis's motor, or else its spring, its friction or its damping."""
    return None if axis.is_locked else next((drive for _, drive in _drives(axis)), None)


def lost_drives(joint: ExportJoint) -> Iterator[Loss]:
    """Yield what is lost of a joint because each of its axes gets only one drive."""
    for axis in (each for each in joint.kind.axes if not each.is_locked):
        names = [name for name, _ in _drives(axis)]
        if names[1:]:
            others = " and ".join(names[1:])
            yield joint.loss("joint_drive", f"keeps its {names[0]}, and loses its {others}")
        if axis.motor and axis.motor.target is not None and axis.motor.speed:
            yield joint.loss("joint_speed", "loses its motor's highest speed")
