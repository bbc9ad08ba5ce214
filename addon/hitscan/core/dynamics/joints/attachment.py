"""Attaching joints to the roots that carry their bodies, after either has changed."""

import math

from ...colliders.records import DYNAMIC
from ...geometry.quaternions import conjugate, put_unit_quaternion, quaternion_from_rows
from ...geometry.vectors import (
    Affine,
    affine_from_matrix,
    any_perpendicular,
    apply_linear,
    compose,
    cross,
    normalize_or,
    put,
)
from ...runtime.arrays import Array, Doubles, Ints
from ...runtime.compiler import inline, kernel, subroutine
from ..records import NULL_INDEX, SimulationArrays
from .records import JointLinks, JointRecord, link_range

_UNREACHED = 2**30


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
def attach_joints(sim: SimulationArrays, joints: JointLinks, is_moving: Ints) -> None:
    """Write each enabled joint's roots, frames and size, and link the roots to their joints.

    `is_moving` is 1 at the slot of each of `sim.moving_bodies`, and 0 at the others.
    """
    for joint in joints.records:
        joint.is_attached, joint.size = False, math.inf
        if joint.is_enabled:
            joint.root_a, joint.holder_a = _attach_side(
                sim, is_moving, int(joint.slot_a), joint.local_a, joint.anchor_a, joint.rotation_a
            )
            joint.root_b, joint.holder_b = _attach_side(
                sim, is_moving, int(joint.slot_b), joint.local_b, joint.anchor_b, joint.rotation_b
            )
            for root in (joint.root_a, joint.root_b):
                if is_dynamic_root(sim, root):
                    joint.is_attached = joint.root_a != joint.root_b
                    joint.size = min(joint.size, sim.motions[root].outer_radius)
    _link_roots(joints)


@inline
def _depth_across(sim: SimulationArrays, joint: JointRecord, slot: int, depths: Ints) -> int:
    """Return the depth of a joint's other side. That of the ground is -1."""
    other = joint.root_a + joint.root_b - slot
    if not joint.axis_count:
        return _UNREACHED + 1
    return int(depths[other]) if is_dynamic_root(sim, other) else -1


@subroutine
def _search_outward(
    sim: SimulationArrays, joints: JointLinks, depths: Ints, queue: Ints, head: int, tail: int
) -> int:
    """Continue a breadth-first search of the bodies in `queue[head:tail]`. Return its new tail."""
    while head < tail:
        slot, head = queue[head], head + 1
        start, end = link_range(joints, slot)
        for index in joints.links[start:end]:
            joint = joints.records[index]
            if _depth_across(sim, joint, slot, depths) == _UNREACHED:
                other = joint.root_a + joint.root_b - slot
                depths[other], queue[tail], tail = depths[slot] + 1, other, tail + 1
    return tail


@kernel("physics")
def plan_joint_loads(
    sim: SimulationArrays,
    joints: JointLinks,
    by_mass: Ints,
    depths: Ints,
    queue: Ints,
    masses: Doubles,
) -> None:
    """Write each attached joint's `load_ratio`, as if everything hung from the ground.

    A body shares its mass, and all that hangs from it, among its joints that lead toward the
    ground. An assembly with no joint to the ground hangs from its heaviest body. `by_mass` holds
    the dynamic roots, heaviest first. The other arrays are scratch space, indexed by slot.
    """
    count = 0
    for slot in by_mass:
        depths[slot], masses[slot] = _UNREACHED, 1 / sim.motions[slot].inverse_mass
    for slot in by_mass:
        start, end = link_range(joints, slot)
        for index in joints.links[start:end]:
            joints.records[index].load_ratio = 1.0
            if _depth_across(sim, joints.records[index], slot, depths) < 0 and depths[slot]:
                depths[slot], queue[count], count = 0, slot, count + 1
    count = _search_outward(sim, joints, depths, queue, 0, count)
    for slot in by_mass:
        if depths[slot] == _UNREACHED:
            depths[slot], queue[count] = 0, slot
            count = _search_outward(sim, joints, depths, queue, count, count + 1)
    for item in range(count - 1, -1, -1):
        slot, ways = queue[item], 0
        start, end = link_range(joints, slot)
        for index in joints.links[start:end]:
            ways += _depth_across(sim, joints.records[index], slot, depths) < depths[slot]
        for index in joints.links[start:end]:
            joint = joints.records[index]
            if _depth_across(sim, joint, slot, depths) < depths[slot]:
                other, inverse = joint.root_a + joint.root_b - slot, sim.motions[slot].inverse_mass
                if is_dynamic_root(sim, other):
                    masses[other] += masses[slot] / ways
                    inverse += sim.motions[other].inverse_mass
                joint.load_ratio = masses[slot] / ways * inverse
