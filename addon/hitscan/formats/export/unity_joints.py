"""Describing a joint as the ConfigurableJoint that Unity's editor script makes of it.

That component measures its connected body in its own frame, so it goes on the joint's first body.
Its frame is the joint's with X reversed, since Unity's importer mirrors the model. Lengths along X
and angles about Y and Z therefore change sign. Its angles are 0 in the pose in which it starts, and
all its limits but those about X are symmetric.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...core.dynamics.joints.axes import UNLIMITED, JointAxis, Limits
from ...core.dynamics.joints.kinds import BallJoint, DistanceJoint
from ...core.geometry.transforms import quaternion_from_matrix
from ...core.runtime.arrays import Array
from .joints import ExportJoint, drive_of, lost_drives
from .losses import Loss
from .settings import JOINT_AT_ZERO

_SIGNS = -1, 1, 1, 1, -1, -1
"""The sign of each of a joint's six coordinates in Unity."""
_LOCKED, _LIMITED, _FREE = range(3)
"""The values of Unity's ConfigurableJointMotion."""
_MAX_ANGLE = math.radians(177)
"""The widest angular limit that Unity takes."""
_FLOAT_MAX = 3.4e38
"""What stands for no limit on a force, since JSON has no infinity."""
_FAR = 1e3
"""The distance in metres that stands for the missing end of a limit."""


def _coordinates(joint: ExportJoint) -> Array:
    """Return where frame B now is in frame A: three lengths, a twist, and a swing about Y and Z."""
    relative = np.linalg.solve(joint.a.frame, joint.b.frame)
    w, x, _, _ = quaternion_from_matrix(relative[:3, :3])
    twist = math.remainder(2 * math.atan2(x, w), math.tau)
    along, y, z = relative[:3, 0]
    swing = np.array([-z, y]) / np.sinc((angle := math.atan2(math.hypot(y, z), along)) / math.pi)
    return np.array([*relative[:3, 3], twist, *(swing if angle else (0, 0))])


def _ranges(joint: ExportJoint) -> list[Limits]:
    """Return the limits of the six coordinates, with the angles measured from the present pose."""
    kind, now = joint.kind, _coordinates(joint).tolist()
    ranges = [each.limits for each in kind.axes]
    if isinstance(kind, DistanceJoint):  # a linear limit on all three axes is a sphere
        reach = kind.rest if kind.stiffness and kind.limits == UNLIMITED else kind.limits[1]
        return [(-reach, reach)] * 3 + ranges[3:]
    if isinstance(kind, BallJoint) and kind.cone:
        ranges[4:] = [(-each, each) for each in kind.cone]
    if ranges[3][0] < ranges[3][1]:
        ranges[3] = ranges[3][0] - now[3], ranges[3][1] - now[3]
    return [e if e == UNLIMITED else (max(e[0], -_FAR), min(e[1], _FAR)) for e in ranges[:3]] + [
        UNLIMITED if upper - lower >= math.tau else (lower, upper) for lower, upper in ranges[3:]
    ]


def _motion(limits: Limits) -> int:
    return _FREE if limits == UNLIMITED else _LOCKED if limits[0] == limits[1] else _LIMITED


def _half_widths(ranges: list[Limits]) -> list[float]:
    """Return half the width of each range that is limited, and neither locked nor free."""
    return [(each[1] - each[0]) / 2 for each in ranges if _motion(each) == _LIMITED]


def _degrees(angle: float) -> float:
    return math.degrees(min(max(angle, -_MAX_ANGLE), _MAX_ANGLE))


def _drive_json(axis: JointAxis, sign: int, zero: float) -> dict[str, float]:
    """Return the drive of a coordinate whose sign and zero differ in Unity. 0 is left out."""
    if (drive := drive_of(axis)) is None:
        return {}
    values = {
        "spring": drive.stiffness,
        "damper": drive.damping,
        "maximumForce": min(drive.max_force, _FLOAT_MAX),
        "position": sign * (drive.position - zero),
        "speed": sign * drive.speed,
    }
    return {key: value for key, value in values.items() if value}


def joint_json(joint: ExportJoint, first: str, second: str) -> dict[str, Any]:
    """Return what the script needs to make a joint between two nodes, given by their names.

    An empty name is the world. `anchor` and `connectedAnchor` are in the joint's frame in Unity.
    """
    kind, ranges, now = joint.kind, _ranges(joint), _coordinates(joint)
    middles = np.array([0.0 if e == UNLIMITED else (e[0] + e[1]) / 2 for e in ranges[:3]])
    is_span, zeros = isinstance(kind, DistanceJoint), [*middles.tolist(), *now[3:].tolist()]
    axes = [JointAxis()] * 6 if is_span else kind.axes
    is_soft = isinstance(kind, DistanceJoint) and kind.limits == UNLIMITED
    return {
        "body": first,
        "connectedBody": second,
        "anchor": (middles * _SIGNS[:3] + 0.0).tolist(),
        "connectedAnchor": (now[:3] * _SIGNS[:3] + 0.0).tolist(),
        "motions": [*map(_motion, ranges)],
        "linearLimit": max(_half_widths(ranges[:3]), default=0.0),
        "limitSpring": kind.axes[0].stiffness if is_soft else 0.0,
        "limitDamper": kind.axes[0].damping if is_soft else 0.0,
        "twistLimits": [*map(_degrees, ranges[3])],
        "swingLimits": [_degrees(max(map(abs, each))) for each in ranges[4:]],
        "drives": [*map(_drive_json, axes, _SIGNS, zeros)],
        "enableCollision": joint.collide,
        "breakForce": min(joint.break_force, _FLOAT_MAX),
        "breakTorque": min(joint.break_torque, _FLOAT_MAX),
    }


def joint_losses(joint: ExportJoint) -> Iterator[Loss]:
    """Yield what a ConfigurableJoint cannot hold of a joint."""
    kind, ranges = joint.kind, _ranges(joint)
    yield from lost_drives(joint)
    if isinstance(kind, DistanceJoint):
        if kind.limits[0] > 0 or kind.stiffness:
            yield joint.loss("rope", "only pulls, as a rope does, and never pushes")
        return
    if np.ptp(_half_widths(ranges[:3]) or [0]) > JOINT_AT_ZERO:
        yield joint.loss("joint_limits", "gets its widest linear limit along all its limited axes")
    if any(each != UNLIMITED and each[0] != -each[1] for each in ranges[4:]):
        yield joint.loss("joint_limits", "turns equally far both ways about Y and Z")
    is_limited = any(each != UNLIMITED for each in ranges[4:])
    if is_limited and np.abs(_coordinates(joint)[4:]).max() > math.radians(1):
        yield joint.loss("joint_pose", "has its swing limits centred on its present pose")
    if kind.axes[3].limits != UNLIMITED and max(map(abs, ranges[3])) > math.pi + JOINT_AT_ZERO:
        yield joint.loss("joint_turns", "loses its limits beyond half a turn")
    swings = [drive_of(each) for each in kind.axes[4:] if not each.is_locked]
    if len({each and (each.stiffness, each.damping, each.max_force) for each in swings}) > 1:
        yield joint.loss("joint_drive", "gets its stronger drive about both Y and Z")
