"""Reading each joint back from its lane after the substeps."""

import math

from ...geometry.vectors import ZERO, Vec3, length, put
from ...runtime.arrays import Array
from ...runtime.compiler import inline, subroutine
from ...runtime.simd import LANES, load, splat, square_root, store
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
    POINT,
    SPRING,
    JointLinks,
    JointMotion,
    JointRecord,
)
from ..records import SimulationArrays, Tick
from ..settings import (
    IDLE_MOTOR_SPEED,
    JOINT_SAG,
    MAX_JOINT_SWING,
    RATE_MEMORY,
)
from .joint_constraints import JointConstraints, JointStep
from .joint_drives import motor_speed
from .joint_setup import make_joint_step
from .joint_slack import row_excess
from .joint_solver import free_response, measure_loads
from .wide_vectors import read_lane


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


@inline
def _measure_errors(joints: JointConstraints, index: int) -> None:
    """Write the factor on the rate of substeps at which a bundle's joints would sag as they may."""
    bundle, error = joints.bundles[index], splat(0.0)
    for number in range(bundle.row_count):
        excess = abs(row_excess(joints.rows[bundle.first_row + number]))
        error = max(excess / load(bundle.size, 0) if number < FIRST_ANGLE else excess, error)
    store(bundle.stiffening, 0, square_root(error * splat(1 / JOINT_SAG)))


@subroutine
def _forget(motion: JointMotion) -> None:
    """Clear the motion of a joint whose bodies have diverged, so that no NaN outlives the tick."""
    for number in range(MAX_AXES):
        motion.slack[number] = 0.0
        for source in range(len(motion.forces)):
            motion.forces[source, number] = 0.0
    for values in (motion.force, motion.torque, motion.angles):
        put(values, ZERO)
    motion.is_fresh, motion.needed_rate, motion.peak_rate = True, 0.0, 0.0


@subroutine
def _give_way(motion: JointMotion, share: float) -> None:
    """Leave a joint with a `share` of its force. The rest of its stretch becomes slack."""
    motion.last_rate *= math.sqrt(share)
    for number in range(MAX_AXES):
        motion.forces[LIMIT, number] *= share


@inline
def store_outcome(
    joint: JointRecord,
    motion: JointMotion,
    tick: Tick,
    stiffening: float,
    force: Vec3,
    torque: Vec3,
) -> None:
    """Note a joint's load in a tick, and the factor on the rate that its error asks for.

    A joint gives way if its load would swing its bodies faster than the substeps can follow.
    """
    motion.needed_rate = tick.substep_rate * stiffening
    motion.peak_rate = max(motion.needed_rate, motion.peak_rate * (1 - tick.dt / RATE_MEMORY))
    motion.is_fresh, motion.last_rate = False, tick.substep_rate
    put(motion.force, force)
    put(motion.torque, torque)
    swing = length(force) * joint.leverage / (tick.substep_rate * tick.substep_rate)
    if not abs(force[0]) + abs(torque[0]) < math.inf:
        _forget(motion)
    elif swing > MAX_JOINT_SWING:
        _give_way(motion, MAX_JOINT_SWING / swing)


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
        _measure_errors(joints, index)
    for index in range(len(edges)):
        edge = edges[index]
        if edge.kind == POINT:
            continue
        bundle, lane = joints.bundles[edge.lane // LANES], edge.lane % LANES
        joint, motion = links.records[edge.constraint], links.motions[edge.constraint]
        is_running = False
        for number in range(joint.axis_count):
            row = joints.rows[bundle.first_row + number]
            held = row.impulse[lane] if row.is_locked[lane] else row.limit_impulse[lane]
            motion.forces[LIMIT, number] = held * (1 / step.h)
            if joint.driven_axes >> number & 1:
                is_running |= _store_drive(joints, edge, number, motion.forces, step)
            motion.slack[number] = row.slack[lane]
            if FIRST_ANGLE <= number < CONE and joint.kind != BALL:
                motion.angles[number - FIRST_ANGLE] = row.coordinate[lane]
        force, torque = read_lane(bundle.force, lane), read_lane(bundle.torque, lane)
        motion.is_broken = motion.has_just_broken = bundle.is_broken[lane] > 0
        store_outcome(joint, motion, tick, bundle.stiffening[lane], force, torque)
        if is_running:
            sim.motions[edge.body_b].sleep_timer = -tick.dt
