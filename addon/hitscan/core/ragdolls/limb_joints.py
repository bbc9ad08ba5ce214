"""The joint that suits each part of a body. Ranges are those that a relaxed body reaches."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..runtime.arrays import Array
from . import settings
from .anatomy import Anatomy, LimbChain
from .limits import JointLimits, around_rest_pose, joint_axes, shortest_arc
from .skeleton import Segment, angle_between, unit_vector


class PlannedJoint(NamedTuple):
    """A joint's axes as the columns of a matrix, in the rest pose, and its limits about them."""

    axes: Array
    limits: JointLimits


def _ball(back: float, ahead: float, side: float, twist: float) -> JointLimits:
    """Return a ball joint's limits from degrees: of bend each way, and to either side."""
    back, ahead, side, twist = map(math.radians, (back, ahead, side, twist))
    return JointLimits("ball", (-back, ahead), (-side, side), (-twist, twist))


_WHOLE_SPINE = 30, 60, 36, 30
"""The degrees that the joints of a spine share, in the order that `_ball` takes."""
_NECK, _TAIL = _ball(35, 45, 30, 40), _ball(35, 35, 35, 15)
_HIP, _ANKLE = _ball(25, 100, 40, 25), _ball(35, 25, 18, 12)
_SHOULDER, _WRIST = _ball(85, 85, 80, 50), _ball(30, 30, 50, 35)
_QUADRUPED_HIP = _ball(55, 60, 25, 15)
_HIP_SPREAD = math.radians(12)
"""How far outward the middle of a hip's cone is, since legs part farther than they cross."""
_FULL_BEND, _HOCK_BEND = math.radians(140), math.radians(120)
_MAX_HOCK_TILT, _MAX_QUADRUPED_HOCK_TILT = math.radians(28), math.radians(45)
"""How far from upright a leg's last bone may be for its joint to be a hock, and not an ankle."""
_MIN_FURTHER_BEND = math.radians(10)


def _hinge(upper: Array, lower: Array, toward: Array, clear: float, full: float) -> PlannedJoint:
    """Return a hinge that goes from straight to a `full` bend, between two parts of a limb.

    It bends on as it is bent at rest, if that is by more than `clear`, and otherwise `toward`.
    """
    if angle_between(upper, lower) > clear:
        toward = -upper
    axes = joint_axes(lower, toward)
    bent = math.atan2(upper @ axes[:, 2], upper @ axes[:, 0])
    bend = min(-bent, 0.0), max(full - bent, _MIN_FURTHER_BEND)
    return PlannedJoint(axes, _ball(0, 0, 10, 10)._replace(kind="hinge", bend=bend))


def _aimed(axes: Array, limits: JointLimits, middle: Array) -> PlannedJoint:
    """Return a ball joint whose cone is shifted by the turn from its limb to a direction."""
    _, bend, side = (shortest_arc(axes[:, 0], middle) @ axes).tolist()
    shifted = limits._replace(
        bend=(limits.bend[0] + bend, limits.bend[1] + bend),
        side=(limits.side[0] + side, limits.side[1] + side),
    )
    return PlannedJoint(axes, around_rest_pose(shifted))


def _first_joint(limb: LimbChain, along: Array, anatomy: Anatomy, centre: Array) -> PlannedJoint:
    """Return a shoulder or a hip. On a biped its range is the same for any rest pose."""
    up, forward = anatomy.up, anatomy.forward
    left = np.cross(up, forward)
    outward = left * np.sign((limb.links[0].subtree_centre - centre) @ left)
    axes = joint_axes(along, forward)
    if limb.kind == "arm":
        return _aimed(axes, _SHOULDER, outward + 0.6 * (forward - up))
    if anatomy.has_forelegs:
        return _aimed(axes, _QUADRUPED_HIP, axes[:, 0] + _HIP_SPREAD / 2 * outward)
    return _aimed(axes, _HIP, _HIP_SPREAD * outward - up)


def limb_joints(
    limb: LimbChain, anatomy: Anatomy, centre: Array
) -> Iterator[tuple[Segment, PlannedJoint]]:
    """Yield the joint of each link of a limb. `centre` is that of the whole body."""
    links, forward, is_leg = limb.links, anatomy.forward, limb.kind == "leg"
    ends = [*(each.head for each in links[1:]), links[-1].subtree_centre]
    ways = [end - each.head for each, end in zip(links, ends, strict=True)]
    yield links[0], _first_joint(limb, ways[0], anatomy, centre)
    clear = settings.CLEAR_ARM_BEND if limb.kind == "arm" else settings.CLEAR_LEG_BEND
    tilt = _MAX_QUADRUPED_HOCK_TILT if is_leg and anatomy.has_forelegs else _MAX_HOCK_TILT
    for index, link in enumerate(links[1:], 1):
        upper, lower = ways[index - 1 : index + 1]
        toward = forward if (index % 2 == 0) == is_leg else -forward
        if index == 1:
            yield link, _hinge(upper, lower, toward, clear, _FULL_BEND)
        elif limb.kind == "arm":
            yield link, PlannedJoint(joint_axes(lower, forward), _WRIST)
        elif index < len(links) - 1 or angle_between(link.vector, -anatomy.up) < tilt:
            yield link, _hinge(upper, lower, toward, clear, _HOCK_BEND)
        else:
            yield link, PlannedJoint(joint_axes(lower, forward + anatomy.up), _ANKLE)


def trunk_joint(
    segment: Segment, along: Array, anatomy: Anatomy, spine_joints: int
) -> PlannedJoint:
    """Return the joint of a segment that is in no limb, and that points `along`.

    For one that carries limbs, `spine_joints` is the number that do, and otherwise it is 0.
    """
    up, forward = anatomy.up, anatomy.forward
    if "hinge" in segment.hints and segment.parent is not None:
        toward = -forward if "leg" in segment.hints else forward
        upper = segment.head - segment.parent.head
        return _hinge(upper, along, toward, settings.CLEAR_ARM_BEND, _FULL_BEND)
    belly = forward if abs(along @ up) > abs(along @ forward) else -up
    if spine_joints:
        limits = _ball(*(min(each / spine_joints, 0.6 * each) for each in _WHOLE_SPINE))
    else:
        is_ahead = bool(anatomy.limbs) and unit_vector(along) @ (up + forward) > 0
        is_neck = ("head" in segment.hints or is_ahead) and "tail" not in segment.hints
        limits = _NECK if is_neck else _TAIL
    return PlannedJoint(joint_axes(along, belly), limits)
