"""Joints as kernels see them."""

from typing import Annotated, NamedTuple

import numpy as np

from ...runtime.arrays import Array, Ints, to_int64
from ...runtime.compiler import inline
from ...runtime.records import (
    Double3,
    Double3x4,
    Double4,
    Float3,
    Float32,
    Int8,
    Int32,
    Record,
    RecordArray,
)

CONTACT, FIXED, BALL, HINGE, SLIDER, DISTANCE, SIX_AXIS, POINT = range(8)
"""The kinds of constraint. All but the first are joints. POINT is only ever the kind of an edge,
whose joint is a ball that `solver.point_joints` can take."""

FIRST_ANGLE, CONE, MAX_AXES = 3, 6, 7
"""A joint's axes are three lengths, three angles, and the angle by which it is outside its cone."""

ROLLED_ORDER = [1, 2, 0, 4, 5, 3]
"""The coordinates of a joint that `is_rolled`, in the order in which the solver takes them."""

LIMIT, SPRING, MOTOR, FRICTION = range(4)
"""What can push along an axis. A lock counts as a limit."""


class AxisRecord(Record):
    """The settings of one axis of a joint. See `JointAxis` and `Motor`. Every number is finite."""

    lower: Float32
    upper: Float32
    has_target: bool
    stiffness: Float32
    damping: Float32
    rest: Float32
    friction: Float32
    max_force: Float32
    speed: Float32
    target: Float32


class JointRecord(Record):
    """What a step reads of a joint, and does not change. Attaching it writes the second part."""

    kind: Int8
    axis_count: Int8  # the axes from this one on are free
    locked_axes: Int8  # masks of the axes that are locked, have other limits, and have drives
    limited_axes: Int8
    driven_axes: Int8
    zeroed_axes: Int8  # those that are locked at 0, whose `AxisRecord` the solver need not read
    is_rolled: bool  # whether the solver takes the frames' Y, Z and X as its X, Y and Z
    is_enabled: bool
    collide: bool
    cone: Annotated[Array, np.float32, 2]  # a ball joint's largest swings, or else zeros
    break_force: float
    break_torque: float

    root_a: Int32  # the slot of the moving root on each side, or NULL_INDEX for the ground
    root_b: Int32
    holder_a: Int32  # the slot of the root on each side, moving or not; NULL_INDEX for the world
    holder_b: Int32
    is_attached: bool  # whether it is enabled, and joins a dynamic root to something else
    size: Float32  # the shorter of its dynamic bodies' arms, within their radii
    leverage: Float32  # the square of the frequency at which 1 N on it makes its bodies swing
    load_ratio: Float32  # the mass that hangs from it, over its bodies' reduced mass
    anchor_a: Double3  # with `rotation_a`, frame A in its root's pose, or else in world space
    anchor_b: Double3
    rotation_a: Double4
    rotation_b: Double4


class JointMount(Record):
    """Where a joint is fixed to its bodies."""

    slot_a: Int32  # the slot of the body, which may be welded; NULL_INDEX for the world
    local_a: Double3x4  # the frame in that body's space
    slot_b: Int32
    local_b: Double3x4


class JointMotion(Record):
    """What a step changes of a joint."""

    is_broken: bool
    has_just_broken: bool  # in this step
    is_fresh: bool  # whether it is new, changed or moved, and so may be far from closed
    last_rate: float  # the substeps in a second of the last tick
    needed_rate: Float32  # the substeps in a second that its error in the last tick asks for
    peak_rate: Float32  # the highest of those lately
    force: Float3  # with `torque`, its load on body B in world space, about frame B's origin
    torque: Float3
    angles: Float3  # as of the last tick, with whole turns
    forces: Annotated[Array, np.float32, 4, MAX_AXES]  # by LIMIT and so on, for warm starting
    slack: Annotated[Array, np.float32, MAX_AXES]  # see `solver.joint_slack`


class JointLinks(NamedTuple):
    """The joints, and those of each moving root as `links[starts[slot] : starts[slot + 1]]`."""

    records: RecordArray[JointRecord]
    motions: RecordArray[JointMotion]
    axes: RecordArray[AxisRecord]
    """The axes of joint i start at i * MAX_AXES."""
    starts: Ints
    """This is empty if there are no joints."""
    links: Ints


@inline
def link_range(joints: JointLinks, slot: int) -> tuple[int, int]:
    """Return the start and the end, in `joints.links`, of the joints of a moving root."""
    if slot + 1 >= len(joints.starts):
        return 0, 0
    return to_int64(joints.starts[slot]), to_int64(joints.starts[slot + 1])


@inline
def has_joints(joints: JointLinks, slot: int) -> bool:
    """Return whether a joint that holds, and has not broken, acts on a moving root."""
    start, end = link_range(joints, slot)
    for index in joints.links[start:end]:
        if joints.records[index].axis_count and not joints.motions[index].is_broken:
            return True
    return False


@inline
def forbids_collision(joints: JointLinks, root_a: int, root_b: int) -> bool:
    """Return whether a joint keeps two roots from colliding. Root B must be a moving one."""
    start, end = link_range(joints, root_b)
    for index in joints.links[start:end]:
        joint = joints.records[index]
        is_pair = root_a in (joint.holder_a, joint.holder_b)
        if is_pair and not (joint.collide or joints.motions[index].is_broken):
            return True
    return False
