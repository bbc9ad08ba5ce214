"""A ragdoll's joint as an artist sets it, and as the solver takes it.

The artist's joint has three axes: X along the limb, Y the axis that it bends about, and Z. Each has
a range of angles, which is measured from the rest pose.
"""

import dataclasses
import math
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from ..dynamics.joints.axes import Limits
from ..dynamics.joints.kinds import BallJoint, FixedJoint, HingeJoint, JointKind
from ..geometry.transforms import quaternion_from_matrix, rotation_matrix
from ..runtime.arrays import Array
from . import settings
from .skeleton import angle_between, unit_vector

RagdollJointKind: TypeAlias = Literal["ball", "hinge", "fixed"]

_HINGE_AXES = np.eye(3)[:, [1, 2, 0]]
"""The rotation that puts a hinge's X on the axis that its limb bends about."""


class JointLimits(NamedTuple):
    """How a body may turn against its parent, in radians from the rest pose."""

    kind: RagdollJointKind
    bend: Limits = (0.0, 0.0)
    """The range about Y, which is all that a hinge has."""
    side: Limits = (0.0, 0.0)
    """The range about Z. With `bend`, it bounds a ball joint's elliptic cone."""
    twist: Limits = (0.0, 0.0)

    def mirrored(self) -> "JointLimits":
        """Return the limits of this joint's mirror image, whose X and Z mirror this one's."""
        (least_side, most_side), (least_twist, most_twist) = self.side, self.twist
        return self._replace(side=(-most_side, -least_side), twist=(-most_twist, -least_twist))


def rotation_about(vector: Array) -> Array:
    """Return the 3 x 3 rotation about a vector, by its length in radians."""
    angle = float(np.linalg.norm(vector))
    return rotation_matrix((math.cos(angle / 2), *(math.sin(angle / 2) * unit_vector(vector))))


def shortest_arc(start: Array, end: Array) -> Array:
    """Return the rotation vector of the least rotation that takes one direction to another."""
    arc: Array = angle_between(start, end) * unit_vector(np.cross(start, end))
    return arc


def joint_axes(along: Array, toward: Array) -> Array:
    """Return as columns the axes of a limb that points `along`, and that bends `toward` a side."""
    x = unit_vector(along) if along.any() else np.eye(3)[2]
    y = np.cross(x, unit_vector(toward))
    if np.linalg.norm(y) < 1e-6:
        y = np.cross(x, np.eye(3)[np.abs(x).argmin()])
    y = unit_vector(y)
    return np.column_stack([x, y, np.cross(x, y)])


def transformed_axes(linear: Array, axes: Array) -> Array:
    """Return a joint's axes under a 3 x 3 matrix, which may scale, shear or mirror."""
    return joint_axes(linear @ axes[:, 0], -linear @ axes[:, 2])


def solver_joint(
    limits: JointLimits, friction: float = 0.0, damping: float = 0.0
) -> tuple[JointKind, Array, Array]:
    """Return a joint's kind, and the rotations from its axes to its frames A and B.

    A cone is centred on frame A's X, so that frame is turned to the middle of both ranges.
    """
    if limits.kind == "fixed":
        return FixedJoint(), np.eye(3), np.eye(3)
    if limits.kind == "hinge":
        return HingeJoint(limits.bend, friction=friction, damping=damping), _HINGE_AXES, _HINGE_AXES
    (bend, side), (half_bend, half_side) = _cone_of(limits)
    kind = BallJoint((half_bend, half_side), limits.twist, friction=friction, damping=damping)
    return kind, rotation_about(np.array([0, bend, side])), np.eye(3)


def _cone_of(limits: JointLimits) -> tuple[Array, Array]:
    """Return the middles of the ranges of bend and side, and half of their widths."""
    ranges = np.array([limits.bend, limits.side])
    return ranges.mean(axis=1), (ranges[:, 1] - ranges[:, 0]) / 2


def around_rest_pose(limits: JointLimits) -> JointLimits:
    """Return a ball joint's limits, with the cone shifted if need be to hold the rest pose."""
    middles, halves = _cone_of(limits)
    middles /= max(float(np.linalg.norm(middles / halves)) / settings.REST_MARGIN, 1)
    bend, side = np.column_stack([middles - halves, middles + halves]).tolist()
    return limits._replace(bend=tuple(bend), side=tuple(side))


def limit_outline(limits: JointLimits, count: int) -> Array:
    """Return `count` directions that a limb has at the edge of its range, in its joint's axes."""
    if limits.kind == "hinge":
        angles = np.linspace(*limits.bend, count)
        return np.column_stack([np.cos(angles), np.zeros(count), -np.sin(angles)])
    middles, halves = _cone_of(limits)
    around = np.linspace(0, 2 * np.pi, count)
    y, z = halves[0] * np.cos(around), halves[1] * np.sin(around)
    angles = np.hypot(y, z)
    scale = np.sinc(angles / np.pi)
    rim = np.column_stack([np.cos(angles), scale * z, -scale * y])
    turned: Array = rim @ rotation_about(np.array([0, *middles])).T
    return turned


def _twist_angle(rotation: Array) -> float:
    """Return the angle by which a rotation turns about X, apart from its swing."""
    w, x, _, _ = quaternion_from_matrix(rotation).tolist()
    return 2 * math.atan2(x, w)


def _including(limits: Limits, angle: float) -> Limits:
    return min(limits[0], angle), max(limits[1], angle)


def admit_pose(kind: JointKind, frame_a: Array, frame_b: Array) -> tuple[JointKind, Array]:
    """Return a kind and a frame B with which a joint allows the pose that it is in.

    An animation may twist an elbow, or go past a limit, and the limb would jump as a ragdoll took
    over. So limits widen to hold the pose, and a hinge keeps any turn about its other axes.
    """
    relative, x = frame_a[:3, :3].T @ frame_b[:3, :3], np.eye(3)[0]
    twist, admitted = _twist_angle(relative), frame_a.copy()
    if isinstance(kind, HingeJoint):
        admitted[:3, :3] = frame_a[:3, :3] @ rotation_about(twist * x)
        return dataclasses.replace(kind, limits=_including(kind.limits, twist)), admitted
    if not (isinstance(kind, BallJoint) and kind.swing):
        return kind, admitted
    swing = np.abs(shortest_arc(x, relative[:, 0])[1:])
    cone = np.maximum(kind.swing, swing)
    cone *= max(float(np.linalg.norm(swing / np.where(cone > 0, cone, 1))), 1)
    widest = tuple(np.minimum(cone, math.pi).tolist())
    return dataclasses.replace(kind, swing=widest, twist=_including(kind.twist, twist)), frame_b
