"""Writing each joint into its lane before the substeps, and reading it back after."""

import math

from ...colliders.records import KINEMATIC
from ...geometry.quaternions import multiply_quaternions, quaternion, rotate
from ...geometry.vectors import Vec3, add, put, sub, vec
from ...runtime.arrays import Array
from ...runtime.compiler import inline, subroutine
from ...runtime.simd import LANES, splat, store
from ...runtime.simd import lane as lane_of
from ..edges import ConstraintEdge, Edges
from ..joints.records import (
    BALL,
    CONE,
    FIRST_ANGLE,
    FRICTION,
    LIMIT,
    MAX_AXES,
    MOTOR,
    SPRING,
    AxisRecord,
    JointLinks,
    JointMotion,
    JointRecord,
)
from ..records import NULL_INDEX, SimulationArrays, Tick
from ..settings import (
    BOUNDLESS,
    CLOSING_SPEED,
    IDLE_MOTOR_SPEED,
    JOINT_SAG,
    JOINT_SOFTNESS,
)
from .body_states import INVERSE_MASS, PRODUCTS, gather_bodies, load_carrier_state
from .joint_constraints import JointConstraints, JointDrive, JointStep, WideJoint, WideJointSide
from .joint_drives import motor_speed
from .joint_solver import free_response, measure_loads, update_rows
from .softness import make_softness
from .wide_vectors import read_lane, store_vector, write_lane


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
        bundle, joint = joints.bundles[edge.lane // LANES], links.records[edge.constraint]
        bundle.kind, bundle.row_count = joint.kind, max(bundle.row_count, joint.axis_count)
        for number in range(joint.axis_count):
            axis = links.axes[edge.constraint * MAX_AXES + number]
            is_limited = axis.lower > -BOUNDLESS or axis.upper < BOUNDLESS
            bundle.locked_rows |= (axis.lower == axis.upper) << number
            bundle.limited_rows |= (is_limited and axis.lower != axis.upper) << number
            bundle.driven_rows |= axis.is_driven << number


@inline
def _clear_rows(joints: JointConstraints) -> None:
    """Give each bundle its rows, and make them free in every lane."""
    first, zero = 0, splat(0.0)
    for index in range(len(joints.bundles)):
        bundle = joints.bundles[index]
        bundle.first_row, first = first, first + bundle.row_count
        for number in range(bundle.row_count):
            row = joints.rows[bundle.first_row + number]
            for field in (row.is_locked, row.impulse, row.limit_impulse):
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
def _write_side(
    sim: SimulationArrays,
    edge: ConstraintEdge,
    root: int,
    frame: tuple[Array, Array],
    side: WideJointSide,
    has_axes: bool,
) -> Vec3:
    """Write one side of an edge's joint into its lane, and return its frame's origin."""
    lane, origin, rotation = edge.lane % LANES, vec(frame[0]), quaternion(frame[1])
    if root != NULL_INDEX:
        motion = sim.motions[root]
        arm = rotate(quaternion(motion.rotation), origin)
        write_lane(side.arm, lane, arm)
        side.index[lane] = motion.solver_index if root == edge.body_b else edge.state_a
        origin = add(vec(motion.position), arm)
        if has_axes:
            rotation = multiply_quaternions(quaternion(motion.rotation), rotation)
    for component in range(4 * has_axes):
        side.rotation[component * LANES + lane] = rotation[component]
    return origin


@inline
def _write_drive(
    axis: AxisRecord, forces: tuple[float, float, float], drive: JointDrive, lane: int, h: float
) -> float:
    """Write an axis's drives into a lane, warm started by `forces`. Return their whole impulse."""
    drive.stiffness[lane], drive.damping[lane] = axis.stiffness, axis.damping
    drive.rest[lane], drive.max_friction[lane] = axis.rest, axis.friction * h
    drive.max_motor[lane], drive.speed[lane] = axis.max_force * h, axis.speed
    drive.target[lane], drive.has_target[lane] = axis.target, axis.has_target
    spring, motor, friction = forces
    drive.spring_impulse[lane], drive.motor_impulse[lane] = spring * h, motor * h
    drive.friction_impulse[lane] = friction * h
    return (spring + motor + friction) * h


@inline
def _write_joint(
    sim: SimulationArrays,
    links: JointLinks,
    edge: ConstraintEdge,
    joints: JointConstraints,
    h: float,
) -> None:
    """Write an edge's joint into its lane, with the last tick's forces as its impulses."""
    bundle, lane = joints.bundles[edge.lane // LANES], edge.lane % LANES
    joint, motion = links.records[edge.constraint], links.motions[edge.constraint]
    has_axes = bundle.kind != BALL or bundle.row_count > FIRST_ANGLE
    frame_a, frame_b = (joint.anchor_a, joint.rotation_a), (joint.anchor_b, joint.rotation_b)
    origin_a = _write_side(sim, edge, joint.root_a, frame_a, bundle.a, has_axes)
    origin_b = _write_side(sim, edge, joint.root_b, frame_b, bundle.b, has_axes)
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
        axis = links.axes[edge.constraint * MAX_AXES + number]
        row, forces = joints.rows[bundle.first_row + number], motion.forces
        row.lower[lane], row.upper[lane], impulse = (
            axis.lower,
            axis.upper,
            forces[LIMIT, number] * h,
        )
        if axis.lower == axis.upper:
            row.is_locked[lane] = 1.0
        else:
            row.limit_impulse[lane] = impulse
        if axis.is_driven:
            driving = forces[SPRING, number], forces[MOTOR, number], forces[FRICTION, number]
            impulse += _write_drive(
                axis, driving, joints.drives[bundle.first_row + number], lane, h
            )
        row.impulse[lane] = impulse
        if FIRST_ANGLE <= number < CONE:
            angle = min(max(motion.angles[number - FIRST_ANGLE], axis.lower), axis.upper)
            bundle.angles[(number - FIRST_ANGLE) * LANES + lane] = angle


@inline
def _load_inverse_masses(bundle: WideJoint, states: Array) -> None:
    diagonal = gather_bodies(states, bundle.a.index, bundle.b.index, INVERSE_MASS)
    products = gather_bodies(states, bundle.a.index, bundle.b.index, PRODUCTS)
    store_vector(bundle.a.inverse_mass, diagonal.linear_a)
    store_vector(bundle.a.inertia_diagonal, diagonal.angular_a)
    store_vector(bundle.a.inertia_products, products.angular_a)
    store_vector(bundle.b.inverse_mass, diagonal.linear_b)
    store_vector(bundle.b.inertia_diagonal, diagonal.angular_b)
    store_vector(bundle.b.inertia_products, products.angular_b)


@inline
def _excess(joints: JointConstraints, index: int, lane: int) -> float:
    """Return how far one lane of a row is above its upper limit, or less 0, below its lower one."""
    row = joints.rows[index]
    return float(
        row.coordinate[lane] - min(max(row.coordinate[lane], row.lower[lane]), row.upper[lane])
    )


@subroutine
def _take_up_slack(
    joint: JointRecord,
    motion: JointMotion,
    edge: ConstraintEdge,
    joints: JointConstraints,
    dt: float,
) -> None:
    """Move the limits of a joint that started outside them, so that it closes at a gentle speed.

    The slack shrinks only while the joint keeps up with it. So a joint that something holds open
    pulls with a bounded force.
    """
    first, lane = joints.bundles[edge.lane // LANES].first_row, edge.lane % LANES
    motion.is_closing = False
    for number in range(joint.axis_count):
        row, excess = joints.rows[first + number], _excess(joints, first + number, lane)
        stride = CLOSING_SPEED[int(number >= FIRST_ANGLE)] * dt
        slack = excess if motion.is_fresh else float(motion.slack[number])
        if abs(excess) < abs(slack) + stride:
            slack = math.copysign(max(min(abs(slack), abs(excess)) - stride, 0.0), slack)
        motion.slack[number] = slack
        motion.is_closing |= slack != 0
        row.lower[lane] += slack if row.is_locked[lane] else min(slack, 0.0)
        row.upper[lane] += slack if row.is_locked[lane] else max(slack, 0.0)
    motion.is_fresh = False


@subroutine
def prepare_joints(
    sim: SimulationArrays,
    tick: Tick,
    links: JointLinks,
    edges: Edges,
    joints: JointConstraints,
    states: Array,
) -> None:
    """Write the joint of each edge into its lane of `joints`, and then every bundle's rows.

    `states` must hold the dynamic bodies. Those that stand for kinematic ones are written here.
    """
    _classify_rows(links, edges, joints)
    _clear_rows(joints)
    for index in range(len(edges)):
        edge = edges[index]
        _write_joint(sim, links, edge, joints, tick.dt / tick.substeps)
        a = sim.motions[edge.body_a]
        if a.motion_type == KINEMATIC:
            load_carrier_state(a, a, tick, states, edge.state_a)
    for index in range(len(joints.bundles)):
        _load_inverse_masses(joints.bundles[index], states)
        update_rows(joints, states, index)
    for index in range(len(edges)):
        edge = edges[index]
        motion = links.motions[edge.constraint]
        if motion.is_fresh or motion.is_closing:
            _take_up_slack(links.records[edge.constraint], motion, edge, joints, tick.dt)


@subroutine
def _store_drive(
    joints: JointConstraints, edge: ConstraintEdge, number: int, forces: Array, step: JointStep
) -> bool:
    """Copy the forces of one row's drives. Return whether its motor runs, and has not stalled."""
    index, lane = joints.bundles[edge.lane // LANES].first_row + number, edge.lane % LANES
    row, drive = joints.rows[index], joints.drives[index]
    forces[SPRING, number] = drive.spring_impulse[lane] / step.h
    forces[MOTOR, number] = drive.motor_impulse[lane] / step.h
    forces[FRICTION, number] = drive.friction_impulse[lane] / step.h
    if abs(drive.motor_impulse[lane]) >= drive.max_motor[lane] or row.limit_impulse[lane]:
        return False
    speed = lane_of(motor_speed(row, drive, free_response(row, number), step), lane)
    return bool(abs(speed) > IDLE_MOTOR_SPEED * drive.has_target[lane])


@subroutine
def store_joint_impulses(
    sim: SimulationArrays,
    tick: Tick,
    links: JointLinks,
    edges: Edges,
    joints: JointConstraints,
    states: Array,
) -> None:
    """Copy each edge's final impulses, as forces, and its load and its error to its `JointMotion`.

    A motor that runs keeps its bodies awake, however slow it is.
    """
    step = make_joint_step(tick)
    for index in range(len(joints.bundles)):
        if not joints.bundles[index].is_breakable:
            measure_loads(joints, index, states, step.h)
    for index in range(len(edges)):
        edge = edges[index]
        bundle, lane = joints.bundles[edge.lane // LANES], edge.lane % LANES
        joint, motion = links.records[edge.constraint], links.motions[edge.constraint]
        error, is_running = 0.0, False
        for number in range(joint.axis_count):
            row = joints.rows[bundle.first_row + number]
            held = row.impulse[lane] if row.is_locked[lane] else row.limit_impulse[lane]
            motion.forces[LIMIT, number] = held * (1 / step.h)
            if bundle.driven_rows >> number & 1:
                is_running |= _store_drive(joints, edge, number, motion.forces, step)
            excess = abs(_excess(joints, bundle.first_row + number, lane))
            error = max(error, excess if number < FIRST_ANGLE else excess * joint.size)
            if FIRST_ANGLE <= number < CONE and joint.kind != BALL:
                motion.angles[number - FIRST_ANGLE] = row.coordinate[lane]
        motion.needed_rate = tick.substep_rate * math.sqrt(error / (JOINT_SAG * joint.size))
        put(motion.force, read_lane(bundle.force, lane))
        put(motion.torque, read_lane(bundle.torque, lane))
        motion.is_broken = motion.has_just_broken = bundle.is_broken[lane] > 0
        if is_running:
            sim.motions[edge.body_b].sleep_timer = -tick.dt
