"""Attaching joints to the roots that carry their bodies, after either has changed."""

import math

from ...colliders.records import DYNAMIC
from ...geometry.quaternions import (
    conjugate,
    multiply_quaternions,
    put_unit_quaternion,
    quaternion,
    quaternion_from_rows,
)
from ...geometry.vectors import (
    Affine,
    affine_from_matrix,
    any_perpendicular,
    apply_linear,
    compose,
    cross,
    length,
    normalize_or,
    put,
    vec,
)
from ...runtime.arrays import Array, Ints
from ...runtime.compiler import inline, kernel, subroutine
from ...runtime.records import RecordArray
from ..records import NULL_INDEX, SimulationArrays
from ..settings import MIN_JOINT_SIZE
from .records import JointLinks, JointMount

_ROLL = 0.5, 0.5, 0.5, 0.5
"""The rotation that takes X to Y, Y to Z, and Z to X."""


@subroutine
def _write_frame(frame: Affine, anchor: Array, rotation: Array) -> None:
    """Write a frame's origin and its rotation, without scale or shear. X keeps its direction."""
    x = normalize_or(apply_linear(frame, (1.0, 0.0, 0.0)), (1.0, 0.0, 0.0))
    z = normalize_or(cross(x, apply_linear(frame, (0.0, 1.0, 0.0))), any_perpendicular(x))
    put(anchor, frame.translation)
    put_unit_quaternion(rotation, conjugate(quaternion_from_rows(x, cross(z, x), z)))


@subroutine
def _attach_side(
    sim: SimulationArrays, is_moving: Ints, slot: int, local: Array, anchor: Array, rotation: Array
) -> tuple[int, int]:
    """Write one frame of a joint. Return its body's root if that moves, and then that root."""
    frame, root = affine_from_matrix(local), NULL_INDEX
    holder = NULL_INDEX if slot == NULL_INDEX else int(sim.motions[slot].root)
    if holder != NULL_INDEX and is_moving[holder]:
        frame, root = compose(affine_from_matrix(sim.motions[slot].to_root), frame), holder
    elif holder != NULL_INDEX:
        frame = compose(affine_from_matrix(sim.bodies[slot].matrix), frame)
    _write_frame(frame, anchor, rotation)
    return root, holder


@inline
def is_dynamic_root(sim: SimulationArrays, root: int) -> bool:
    """Return whether one side of a joint, which may be the ground, is a dynamic body."""
    return root != NULL_INDEX and sim.motions[root].motion_type == DYNAMIC


@inline
def _link_roots(joints: JointLinks) -> None:
    """Fill in `starts`, which must be zeros, and `links`, by a counting sort."""
    starts = joints.starts
    for joint in joints.records:
        for root in (joint.root_a, joint.root_b):
            if joint.is_attached and root != NULL_INDEX:
                starts[root] += 1
    for slot in range(1, len(starts)):
        starts[slot] += starts[slot - 1]
    for index in range(len(joints.records)):
        joint = joints.records[index]
        for root in (joint.root_a, joint.root_b):
            if joint.is_attached and root != NULL_INDEX:
                starts[root] -= 1
                joints.links[starts[root]] = index


@kernel("physics")
def attach_joints(
    sim: SimulationArrays, joints: JointLinks, mounts: RecordArray[JointMount], is_moving: Ints
) -> None:
    """Write each enabled joint's roots, frames and size, and link the roots to their joints.

    `is_moving` is 1 at the slot of each of `sim.moving_bodies`, and 0 at the others.
    """
    for index in range(len(joints.records)):
        joint, mount = joints.records[index], mounts[index]
        joint.is_attached, joint.size = False, math.inf
        if joint.is_enabled:
            joint.root_a, joint.holder_a = _attach_side(
                sim, is_moving, int(mount.slot_a), mount.local_a, joint.anchor_a, joint.rotation_a
            )
            joint.root_b, joint.holder_b = _attach_side(
                sim, is_moving, int(mount.slot_b), mount.local_b, joint.anchor_b, joint.rotation_b
            )
            for rotation in (joint.rotation_a, joint.rotation_b):
                if joint.is_rolled:
                    put_unit_quaternion(rotation, multiply_quaternions(quaternion(rotation), _ROLL))
            for root, anchor in ((joint.root_a, joint.anchor_a), (joint.root_b, joint.anchor_b)):
                if is_dynamic_root(sim, root):
                    joint.is_attached = joint.root_a != joint.root_b
                    motion = sim.motions[root]
                    least = max(motion.inner_radius, MIN_JOINT_SIZE * motion.outer_radius)
                    arm = min(max(length(vec(anchor)), least), motion.outer_radius)
                    joint.size = min(joint.size, arm)
    _link_roots(joints)
