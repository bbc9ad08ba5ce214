"""Writing each joint into its lane before the substeps."""

import math
from typing import TypeAlias

from ...colliders.records import KINEMATIC
from ...geometry.quaternions import multiply_quaternions, quaternion, rotate
from ...geometry.vectors import Vec3, add, sub, vec
from ...runtime.arrays import Array
from ...runtime.compiler import inline, subroutine
from ...runtime.simd import LANES, Float8, splat, store
from ..edges import ConstraintEdge, Edges
from ..joints.records import (
    CONE,
    FIRST_ANGLE,
    FRICTION,
    LIMIT,
    MAX_AXES,
    MOTOR,
    POINT,
    SPRING,
    JointLinks,
    JointMotion,
)
from ..records import NULL_INDEX, SimulationArrays, Tick
from ..settings import (
    BOUNDLESS,
    JOINT_REGULARIZATION,
    JOINT_SOFTNESS,
)
from .body_states import INVERSE_MASS, PRODUCTS, gather_bodies, load_carrier_state
from .joint_constraints import JointConstraints, JointDrive, JointStep, WideJointSide
from .joint_slack import take_up_slack
from .joint_solver import update_rows
from .point_joints import WidePointSide
from .softness import make_softness
from .wide_vectors import store_vector, wide_dot, write_lane

_Side: TypeAlias = WideJointSide | WidePointSide


@inline
def make_joint_step(tick: Tick) -> JointStep:
    """Return the length of a tick's substeps, with the softness of the joints in them."""
    (frequency, damping_ratio), h = JOINT_SOFTNESS, tick.dt / tick.substeps
    return JointStep(h, make_softness(frequency * tick.substep_rate, damping_ratio, h))


@inline
def _classify_rows(links: JointLinks, edges: Edges, joints: JointConstraints) -> None:
    """Write each bundle's kind, its number of rows, and the masks that say what they have."""
    for index in range(len(edges)):
        edge = edges[index]
        if edge.kind == POINT:
            continue
        bundle, joint = joints.bundles[edge.lane // LANES], links.records[edge.constraint]
        bundle.kind, bundle.row_count = joint.kind, max(bundle.row_count, joint.axis_count)
        bundle.locked_rows |= joint.locked_axes
        bundle.limited_rows |= joint.limited_axes
        bundle.driven_rows |= joint.driven_axes


@inline
def _clear_rows(joints: JointConstraints) -> None:
    """Give each bundle its rows, and make them free in every lane."""
    first, zero = 0, splat(0.0)
    for index in range(len(joints.bundles)):
        bundle = joints.bundles[index]
        bundle.first_row, first = first, first + bundle.row_count
        for number in range(bundle.row_count):
            row = joints.rows[bundle.first_row + number]
            for field in (row.is_locked, row.impulse, row.limit_impulse, row.slack):
                store(field, 0, zero)
            store(row.lower, 0, splat(-BOUNDLESS))
            store(row.upper, 0, splat(BOUNDLESS))
            if bundle.driven_rows >> number & 1:
                _clear_drive(joints.drives[bundle.first_row + number])


@subroutine
def _clear_drive(drive: JointDrive) -> None:
    for field in (
        drive.stiffness,
        drive.damping,
        drive.rest,
        drive.max_friction,
        drive.max_motor,
        drive.speed,
        drive.target,
        drive.has_target,
        drive.spring_impulse,
        drive.motor_impulse,
        drive.friction_impulse,
    ):
        store(field, 0, splat(0.0))


@inline
def write_anchor(
    sim: SimulationArrays,
    edge: ConstraintEdge,
    root: int,
    anchor: Array,
    indices: Array,
    arms: Array,
) -> Vec3:
    """Write one side's solver index and arm into an edge's lane. Return its anchor in the world."""
    if root == NULL_INDEX:
        return vec(anchor)
    motion, lane = sim.motions[root], edge.lane % LANES
    arm = rotate(quaternion(motion.rotation), vec(anchor))
    write_lane(arms, lane, arm)
    indices[lane] = motion.solver_index if root == edge.body_b else edge.state_a
    return add(vec(motion.position), arm)


@inline
def _write_rotation(
    sim: SimulationArrays, root: int, local: Array, side: WideJointSide, lane: int
) -> None:
    """Write the rotation in the world of one side's frame into a lane."""
    rotation = quaternion(local)
    if root != NULL_INDEX:
        rotation = multiply_quaternions(quaternion(sim.motions[root].rotation), rotation)
    for component in range(4):
        side.rotation[component * LANES + lane] = rotation[component]


@inline
def softening_of(motion: JointMotion, tick: Tick) -> float:
    """Return a joint's stiffness in the last tick over that in this one, or 0 if it is fresh."""
    return 0.0 if motion.is_fresh else (motion.last_rate / tick.substep_rate) ** 2


@inline
def _write_axis(
    links: JointLinks, edge: ConstraintEdge, number: int, joints: JointConstraints, h: float
) -> None:
    """Write the limits and the drives of one axis of an edge's joint into its lane."""
    bundle, lane = joints.bundles[edge.lane // LANES], edge.lane % LANES
    axis, motion = links.axes[edge.constraint * MAX_AXES + number], links.motions[edge.constraint]
    row, drive = joints.rows[bundle.first_row + number], joints.drives[bundle.first_row + number]
    row.lower[lane], row.upper[lane] = axis.lower, axis.upper
    row.limit_impulse[lane] = 0.0 if row.is_locked[lane] else row.impulse[lane]
    if FIRST_ANGLE <= number < CONE:
        angle = min(max(motion.angles[number - FIRST_ANGLE], axis.lower), axis.upper)
        bundle.angles[(number - FIRST_ANGLE) * LANES + lane] = angle
    if links.records[edge.constraint].driven_axes >> number & 1:
        bundle.has_springs |= axis.stiffness + axis.damping > 0
        bundle.has_motors |= axis.max_force > 0
        drive.stiffness[lane], drive.damping[lane] = axis.stiffness, axis.damping
        drive.rest[lane], drive.max_friction[lane] = axis.rest, axis.friction * h
        drive.max_motor[lane], drive.speed[lane] = axis.max_force * h, axis.speed
        drive.target[lane], drive.has_target[lane] = axis.target, axis.has_target
        drive.spring_impulse[lane] = spring = motion.forces[SPRING, number] * h
        drive.motor_impulse[lane] = motor = motion.forces[MOTOR, number] * h
        drive.friction_impulse[lane] = friction = motion.forces[FRICTION, number] * h
        row.impulse[lane] += spring + motor + friction


@inline
def _write_joint(
    sim: SimulationArrays,
    links: JointLinks,
    edge: ConstraintEdge,
    joints: JointConstraints,
    tick: Tick,
) -> None:
    """Write an edge's joint into its lane, with the last tick's forces as its impulses."""
    bundle, lane = joints.bundles[edge.lane // LANES], edge.lane % LANES
    joint, motion = links.records[edge.constraint], links.motions[edge.constraint]
    h, bundle.size[lane] = tick.dt / tick.substeps, joint.size
    bundle.softening[lane], a, b = softening_of(motion, tick), bundle.a, bundle.b
    origin_a = write_anchor(sim, edge, joint.root_a, joint.anchor_a, a.index, a.arm)
    origin_b = write_anchor(sim, edge, joint.root_b, joint.anchor_b, b.index, b.arm)
    _write_rotation(sim, joint.root_a, joint.rotation_a, a, lane)
    _write_rotation(sim, joint.root_b, joint.rotation_b, b, lane)
    write_lane(bundle.separation, lane, sub(origin_b, origin_a))
    if joint.axis_count > CONE:
        bundle.inverse_cone[lane] = 1 / joint.cone[0]
        bundle.inverse_cone[LANES + lane] = 1 / joint.cone[1]
    if min(joint.break_force, joint.break_torque) < math.inf:
        bundle.is_breakable = True
        bundle.inverse_break_force[lane] = min(1 / joint.break_force, BOUNDLESS)
        bundle.inverse_break_torque[lane] = min(1 / joint.break_torque, BOUNDLESS)
        write_lane(bundle.force, lane, vec(motion.force))
        write_lane(bundle.torque, lane, vec(motion.torque))
    for number in range(joint.axis_count):
        row = joints.rows[bundle.first_row + number]
        row.impulse[lane] = motion.forces[LIMIT, number] * h
        row.slack[lane], row.is_locked[lane] = motion.slack[number], joint.locked_axes >> number & 1
        row.lower[lane] = row.upper[lane] = 0.0
        if not joint.zeroed_axes >> number & 1:
            _write_axis(links, edge, number, joints, h)


@inline
def load_inverse_masses(a: _Side, b: _Side, states: Array) -> tuple[Float8, Float8]:
    """Copy the inverse masses of a bundle's bodies from `states` into its two sides.

    Return the K that is only rounding error for a length, and that for an angle.
    """
    diagonal = gather_bodies(states, a.index, b.index, INVERSE_MASS)
    products = gather_bodies(states, a.index, b.index, PRODUCTS)
    store_vector(a.inverse_mass, diagonal.linear_a)
    store_vector(a.inertia_diagonal, diagonal.angular_a)
    store_vector(a.inertia_products, products.angular_a)
    store_vector(b.inverse_mass, diagonal.linear_b)
    store_vector(b.inertia_diagonal, diagonal.angular_b)
    store_vector(b.inertia_products, products.angular_b)
    weights = splat(JOINT_REGULARIZATION), splat(JOINT_REGULARIZATION), splat(JOINT_REGULARIZATION)
    linear = wide_dot(add(diagonal.linear_a, diagonal.linear_b), weights)
    return linear, wide_dot(add(diagonal.angular_a, diagonal.angular_b), weights)


@subroutine
def prepare_joints(
    sim: SimulationArrays,
    tick: Tick,
    links: JointLinks,
    edges: Edges,
    joints: JointConstraints,
    states: Array,
) -> None:
    """Write each joint but the point constraints into its lane, and then every bundle's rows.

    `states` must hold the dynamic bodies. Those that stand for kinematic ones are written here.
    """
    _classify_rows(links, edges, joints)
    _clear_rows(joints)
    for index in range(len(edges)):
        edge = edges[index]
        if edge.kind == POINT:
            continue
        _write_joint(sim, links, edge, joints, tick)
        a = sim.motions[edge.body_a]
        if a.motion_type == KINEMATIC:
            load_carrier_state(a, a, tick, states, edge.state_a)
    for index in range(len(joints.bundles)):
        bundle = joints.bundles[index]
        least_linear, least_angular = load_inverse_masses(bundle.a, bundle.b, states)
        store(bundle.least_linear, 0, least_linear)
        store(bundle.least_angular, 0, least_angular)
        update_rows(joints, states, index)
        take_up_slack(joints, index, tick)
