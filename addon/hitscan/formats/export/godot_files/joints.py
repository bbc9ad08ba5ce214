"""Choosing the Joint3D node that stands for a joint in Godot, and its properties.

Godot measures a joint's angles clockwise, so their limits and speeds change sign. Its hinge turns
about Z, and its slider and its cone lie along X.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ....core.dynamics.joints.axes import FREE_AXIS, LOCKED_AXIS, UNLIMITED, JointAxis, Limits
from ....core.dynamics.joints.kinds import BallJoint, DistanceJoint, HingeJoint, SliderJoint
from ....core.geometry.transforms import affine_matrix
from ....core.runtime.arrays import Array
from ..joints import ExportJoint, drive_of, lost_drives
from ..losses import Loss
from ..settings import GODOT_TICKS, JOINT_AT_ZERO

_X_TO_Z = affine_matrix(np.array([(0.0, 0, 1), (1, 0, 0), (0, 1, 0)]))
"""The frame whose Z is X."""
_Y_TO_Z = affine_matrix(np.array([(1.0, 0, 0), (0, 0, 1), (0, -1, 0)]))
"""The frame whose Z is Y, and whose Y is -Z."""
_CROSSED = 1.0, -1.0
"""Limits that leave an axis free. GodotPhysics3D runs a motor only on an axis that has limits."""
_FAR = 1e6
"""The distance in metres that stands for no limit."""
_SLACK_SPRING = 1e-6
"""The stiffness to give a damper, since Jolt ignores a spring that has none."""


class GodotJoint(NamedTuple):
    """A Joint3D node: its class, its properties, and its frame on each side of the joint."""

    type: str
    properties: dict[str, Any]
    frames: tuple[Array, Array]
    """The frames of `node_a` and of `node_b`, in the same space as the joint's."""
    is_swapped: bool = False
    """Whether `node_a` is the joint's second body."""


def _clockwise(limits: Limits, *, wraps: bool = True) -> Limits | None:
    """Return an angle's limits as Godot measures them, or None if it cannot hold them.

    With `wraps`, the angle stays within half a turn of 0.
    """
    lower, upper = np.clip(limits, -math.pi, math.pi).tolist() if wraps else limits
    return (0.0 - upper, 0.0 - lower) if upper - lower < math.tau else None


def _fits_hinge(axis: JointAxis) -> bool:
    """Return whether a HingeJoint3D can drive an axis: it has a speed motor, and no spring."""
    drive = drive_of(axis)
    return drive is None or (not drive.stiffness and drive.max_force < math.inf)


def _hinge(axis: JointAxis) -> dict[str, Any]:
    properties: dict[str, Any] = {}
    if limits := _clockwise(axis.limits, wraps=False):
        properties["angular_limit/enable"] = True
        properties["angular_limit/lower"], properties["angular_limit/upper"] = limits
    if drive := drive_of(axis):
        properties["motor/enable"] = True
        properties["motor/target_velocity"] = 0.0 - drive.speed
        properties["motor/max_impulse"] = drive.max_force / GODOT_TICKS
    return properties


def _linear_limits(limits: Limits) -> Limits:
    return _CROSSED if limits == UNLIMITED else (max(limits[0], -_FAR), min(limits[1], _FAR))


def _six_axes(axes: tuple[JointAxis, ...]) -> dict[str, Any]:
    """Return the properties of a Generic6DOFJoint3D, on which every axis starts locked."""
    properties: dict[str, Any] = {}
    for number, axis in enumerate(axes):
        is_angle, letter, drive = number >= 3, "xyz"[number % 3], drive_of(axis)
        word, sign, unit = ("angular", -1, "angle") if is_angle else ("linear", 1, "distance")
        limit, motor, spring = (f"{word}_{each}_{letter}" for each in ("limit", "motor", "spring"))
        limits = _clockwise(axis.limits) or _CROSSED if is_angle else _linear_limits(axis.limits)
        if limits == _CROSSED and not drive:
            properties[f"{limit}/enabled"] = False
        elif limits != (0, 0):
            properties[f"{limit}/lower_{unit}"], properties[f"{limit}/upper_{unit}"] = limits
        if drive and _fits_hinge(axis):
            properties[f"{motor}/enabled"] = True
            properties[f"{motor}/target_velocity"] = sign * drive.speed + 0.0
            properties[f"{motor}/force_limit"] = drive.max_force
        elif drive:
            properties[f"{spring}/enabled"] = True
            properties[f"{spring}/stiffness"] = drive.stiffness or _SLACK_SPRING
            properties[f"{spring}/damping"] = drive.damping
            properties[f"{spring}/equilibrium_point"] = sign * drive.position + 0.0
    return properties


def _is_round_cone(kind: BallJoint) -> bool:
    """Return whether a ConeTwistJoint3D holds a ball joint: it is symmetric, and has no drive."""
    is_even = kind.cone and kind.cone[0] == kind.cone[1] and kind.twist[0] == -kind.twist[1]
    return bool(is_even) and not any(map(drive_of, kind.axes))


def _ball(joint: ExportJoint, kind: BallJoint) -> GodotJoint:
    frames = joint.a.frame, joint.b.frame
    if not kind.cone and all(each.is_free for each in kind.axes[3:]):
        return GodotJoint("PinJoint3D", {}, frames)
    if kind.cone and _is_round_cone(kind):
        spans = {"swing_span": kind.cone[0], "twist_span": min(kind.twist[1], math.pi)}
        return GodotJoint("ConeTwistJoint3D", spans, frames)
    twist, y, z = kind.axes[3:]
    if kind.cone:
        y, z = (replace(e, limits=(-s, s)) for e, s in zip((y, z), kind.cone, strict=True))
    if y.limits[1] > z.limits[1] and not any(kind.motors):
        # GodotPhysics3D's angle about Y ends at 90 degrees, so the wider swing goes about Z.
        y, z, frames = z, y, (frames[0] @ _Y_TO_Z, frames[1] @ _Y_TO_Z)
    return GodotJoint("Generic6DOFJoint3D", _six_axes((*kind.axes[:3], twist, y, z)), frames)


def _telescope(joint: ExportJoint, kind: DistanceJoint) -> GodotJoint:
    """Return a joint in which one anchor slides along a line that is fixed in the other's body.

    That body is a dynamic one. It swings and falls slack as on a rope, but cannot turn by itself.
    """
    hanging, pivot = (joint.b, joint.a) if joint.b.is_dynamic else (joint.a, joint.b)
    line = pivot.frame[:3, 3] - hanging.frame[:3, 3]
    length = float(np.linalg.norm(line))
    x = line / length if length > JOINT_AT_ZERO else np.array([0.0, 0, 1])
    y = np.linalg.svd([x])[2][1]
    frame = affine_matrix(np.column_stack([x, y, np.cross(x, y)]), pivot.frame[:3, 3])
    motor = kind.motor
    if motor and motor.target is not None:
        motor = replace(motor, target=motor.target - length)
    limits = max(kind.limits[0], 0) - length, kind.limits[1] - length
    slide = JointAxis(
        limits, kind.stiffness, kind.damping, kind.rest - length, kind.friction, motor
    )
    properties = _six_axes((slide, LOCKED_AXIS, LOCKED_AXIS, FREE_AXIS, FREE_AXIS, FREE_AXIS))
    return GodotJoint("Generic6DOFJoint3D", properties, (frame, frame), joint.b.is_dynamic)


def _node_for(joint: ExportJoint) -> GodotJoint:
    kind, frames = joint.kind, (joint.a.frame, joint.b.frame)
    if isinstance(kind, BallJoint):
        return _ball(joint, kind)
    if isinstance(kind, DistanceJoint):
        return _telescope(joint, kind)
    if isinstance(kind, HingeJoint) and _fits_hinge(kind):
        return GodotJoint("HingeJoint3D", _hinge(kind), (frames[0] @ _X_TO_Z, frames[1] @ _X_TO_Z))
    if isinstance(kind, SliderJoint) and not drive_of(kind):
        names = "linear_limit/lower_distance", "linear_limit/upper_distance"
        limits = dict(zip(names, _linear_limits(kind.limits), strict=True))
        return GodotJoint("SliderJoint3D", limits, frames)
    return GodotJoint("Generic6DOFJoint3D", _six_axes(kind.axes), frames)


def godot_joint(joint: ExportJoint) -> GodotJoint:
    """Return the node that comes nearest to a joint."""
    found = _node_for(joint)
    if joint.collide:
        found.properties["exclude_nodes_from_collision"] = False
    return found


def _cone_loss(joint: ExportJoint) -> Loss:
    """Return the loss of a swing cone that becomes a pyramid. A ragdoll gets one for all."""
    phrase = (
        "can swing somewhat farther diagonally than in Blender, which needs no action unless it "
        "looks too loose, and then smaller swing limits help"
    )
    if joint.ragdoll:
        return Loss(
            "joint_cone", joint.ragdoll, f"the limbs of the ragdoll '{joint.ragdoll}' {phrase}"
        )
    return joint.loss("joint_cone", phrase)


def joint_losses(joint: ExportJoint) -> Iterator[Loss]:
    """Yield what Godot's joints cannot hold of a joint."""
    kind = joint.kind
    yield from lost_drives(joint)
    if joint.is_breakable:
        yield joint.loss("breaking", "never breaks")
    if isinstance(kind, DistanceJoint):
        phrase = "becomes a sliding rod that turns with the body on it, since Godot has no ropes"
        yield joint.loss("rope", phrase)
    if isinstance(kind, BallJoint) and kind.cone and not _is_round_cone(kind):
        yield _cone_loss(joint)
    if any(each.motor and each.motor.target is not None for each in kind.axes):
        yield joint.loss("joint_motor", "gets a spring that never stalls, in place of its motor")
    if isinstance(kind, HingeJoint) and kind.limits != UNLIMITED:
        reach = max(map(abs, kind.limits)) / math.pi
        if not _clockwise(kind.limits, wraps=False) or (reach > 1 and not _fits_hinge(kind)):
            yield joint.loss("joint_turns", "loses its limits beyond half a turn")
