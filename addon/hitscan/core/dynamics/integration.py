"""Moving bodies through a tick.

A constrained body takes its velocity and its displacement from the solver. Any other dynamic body
is in free flight, which is integrated here in float64.
"""

import math

from ..colliders.records import DYNAMIC, KINEMATIC, MotionRecord
from ..geometry.quaternions import (
    conjugate,
    from_rotation_vector,
    multiply_quaternions,
    put_unit_quaternion,
    quaternion,
    rotate,
    to_rotation_vector,
)
from ..geometry.vectors import (
    ZERO,
    Quaternion,
    Vec3,
    add,
    add_scaled,
    cross,
    dot,
    length,
    put,
    scale,
    sub,
    transform_vector,
    vec,
)
from ..runtime.arrays import Array, Floats
from ..runtime.compiler import inline, kernel, subroutine
from ..settings import (
    MAX_CONTACT_ANGULAR_SPEED,
    MAX_SPEED,
    MIDPOINT_ANGLE,
    MIDPOINT_ITERATIONS,
    ROCKING_DAMPING,
    TICK_RATE,
)
from .locks import has_locks
from .records import SimulationArrays, Tick
from .solver.body_states import DISPLACEMENT, VELOCITY, linear_acceleration, read_body_state


@inline
def _clamp_speed(velocity: Vec3, limit: float) -> Vec3:
    return scale(velocity, limit / length(velocity)) if length(velocity) > limit else velocity


@inline
def _integrate_free_rotation(
    motion: MotionRecord, momentum: Vec3, rotation: Quaternion, h: float
) -> tuple[Vec3, Quaternion]:
    """Return a body's angular momentum, in its own axes, and its rotation after `h` seconds.

    Euler's equation with no torque, dL/dt = L x I^-1 L, is integrated by the implicit midpoint
    rule, which conserves momentum and energy. Fixed-point iteration finds each midpoint.
    """
    angle = h * length(transform_vector(motion.inverse_inertia, momentum))
    steps = min(math.ceil(angle / MIDPOINT_ANGLE), MAX_SPEED / TICK_RATE / MIDPOINT_ANGLE)
    for _ in range(int(steps)):
        midpoint, half_angle = momentum, ZERO
        for _ in range(MIDPOINT_ITERATIONS):
            half_angle = scale(transform_vector(motion.inverse_inertia, midpoint), h / steps / 2)
            midpoint = sub(momentum, cross(half_angle, midpoint))
        w = 1 / math.sqrt(1 + dot(half_angle, half_angle))
        delta = w, w * half_angle[0], w * half_angle[1], w * half_angle[2]
        momentum = rotate(conjugate(delta), momentum)
        rotation = multiply_quaternions(rotation, delta)
    return momentum, rotation


@subroutine
def _integrate_free_body(motion: MotionRecord, tick: Tick) -> None:
    """Write the new velocities and the displacement of a dynamic body that has no constraint.

    The trapezoid rule integrates the position, so an undamped body follows the exact parabola.
    """
    h, start = tick.dt / tick.substeps, quaternion(motion.rotation)
    linear, delta_position, rotation = vec(motion.linear_velocity), ZERO, start
    momentum = transform_vector(
        motion.inertia, rotate(conjugate(start), vec(motion.angular_velocity))
    )
    decay, spin_decay = math.exp(-h * motion.linear_damping), math.exp(-h * motion.angular_damping)
    for _ in range(tick.substeps):
        before = linear
        linear = scale(add_scaled(linear, linear_acceleration(motion, tick), h), decay)
        delta_position = add_scaled(delta_position, add(before, linear), h / 2)
        local_torque = rotate(conjugate(rotation), vec(motion.torque))
        momentum = scale(add_scaled(momentum, local_torque, h), spin_decay)
        momentum, rotation = _integrate_free_rotation(motion, momentum, rotation, h)
    put(motion.linear_velocity, linear)
    put(motion.delta_position, delta_position)
    put(
        motion.angular_velocity,
        rotate(rotation, transform_vector(motion.inverse_inertia, momentum)),
    )
    put(motion.delta_rotation, to_rotation_vector(multiply_quaternions(rotation, conjugate(start))))


@inline
def _apply_gyroscopic_effect(motion: MotionRecord, angular: Vec3) -> Vec3:
    """Return the angular velocity that keeps a body's angular momentum after `delta_rotation`.

    The result is w' = I_end^-1 I_start w, scaled down if that would add kinetic energy.
    """
    start = quaternion(motion.rotation)
    end = multiply_quaternions(from_rotation_vector(vec(motion.delta_rotation)), start)
    momentum = rotate(start, transform_vector(motion.inertia, rotate(conjugate(start), angular)))
    result = rotate(end, transform_vector(motion.inverse_inertia, rotate(conjugate(end), momentum)))
    before, after = dot(momentum, angular), dot(momentum, result)
    return scale(result, math.sqrt(before / after)) if after > before > 0 else result


@inline
def _rocking_damping(motion: MotionRecord, linear: Vec3, angular: Vec3, tick: Tick) -> float:
    """Return the factor for a body's new velocities: below 1 if it rocks gently and is slowing.

    A body that is starting to roll or to topple is not slowing, so its factor is 1.
    """
    (max_speed, loss), rim_speed = ROCKING_DAMPING, length(angular) * motion.core_radius
    is_slowing = length(angular) < length(vec(motion.angular_velocity))
    is_rocking = is_slowing and length(linear) < rim_speed < max_speed
    return 1 - loss * tick.dt * TICK_RATE if is_rocking else 1.0


@inline
def _finalize_solved_body(motion: MotionRecord, tick: Tick, states: Array) -> None:
    """Copy a dynamic body's displacement and new velocities from the solver's `states`."""
    delta_position, delta_rotation = read_body_state(states, motion.solver_index, DISPLACEMENT)
    put(motion.delta_position, delta_position)
    put(motion.delta_rotation, delta_rotation)
    linear, angular = read_body_state(states, motion.solver_index, VELOCITY)
    if not has_locks(motion):
        angular = _apply_gyroscopic_effect(motion, angular)
    damping = _rocking_damping(motion, linear, angular, tick)
    max_spin = MAX_CONTACT_ANGULAR_SPEED if motion.core_radius else MAX_SPEED
    put(motion.linear_velocity, scale(linear, damping))
    put(motion.angular_velocity, _clamp_speed(scale(angular, damping), max_spin))


@subroutine
def _mark_fallen(motion: MotionRecord) -> None:
    """Stop a body where it is, and leave it out of the simulation until it is moved or woken."""
    put(motion.linear_velocity, ZERO)
    put(motion.angular_velocity, ZERO)
    put(motion.delta_position, ZERO)
    put(motion.delta_rotation, ZERO)
    motion.is_awake, motion.has_fallen, motion.was_inactive = False, True, True


@kernel("physics")
def find_displacements(sim: SimulationArrays, tick: Tick, states: Floats) -> int:
    """Write each moving body's new velocities and its displacement for this tick, but move none.

    `states` is the solver's result. A body whose motion is not finite is stopped as fallen. Return
    the number of bodies that are fast enough to need continuous collision.
    """
    fast_count = 0
    for slot in sim.moving_bodies:
        motion = sim.motions[slot]
        if motion.motion_type == KINEMATIC or not motion.is_awake:
            put(motion.delta_position, scale(vec(motion.linear_velocity), tick.dt))
            put(motion.delta_rotation, scale(vec(motion.angular_velocity), tick.dt))
        elif motion.solver_index:
            _finalize_solved_body(motion, tick, states)
        else:
            _integrate_free_body(motion, tick)
        travel = length(vec(motion.delta_position))
        travel += length(vec(motion.delta_rotation)) * motion.core_radius
        speed, spin = length(vec(motion.linear_velocity)), length(vec(motion.angular_velocity))
        if not travel + speed + spin < math.inf:
            _mark_fallen(motion)
        clearance, motion.mesh_penetration = motion.inner_radius - motion.mesh_penetration, 0.0
        motion.is_fast = motion.motion_type == DYNAMIC and motion.is_awake and travel > clearance
        fast_count += motion.is_fast
    return fast_count


@kernel("physics")
def move_bodies(sim: SimulationArrays, tick: Tick) -> None:
    """Move each awake body by its displacement, update its sleep timer, and stop it if it fell."""
    for slot in sim.moving_bodies:
        motion = sim.motions[slot]
        if motion.is_awake:
            delta_position, delta_rotation = vec(motion.delta_position), vec(motion.delta_rotation)
            motion.has_moved = True
            put(motion.position, add(vec(motion.position), delta_position))
            put_unit_quaternion(
                motion.rotation,
                multiply_quaternions(
                    from_rotation_vector(delta_rotation), quaternion(motion.rotation)
                ),
            )
            put(motion.linear_velocity, _clamp_speed(vec(motion.linear_velocity), MAX_SPEED))
            linear, angular = vec(motion.linear_velocity), vec(motion.angular_velocity)
            speed = max(
                length(linear) + length(angular) * motion.outer_radius,
                (length(delta_position) + length(delta_rotation) * motion.outer_radius) / tick.dt,
            )
            motion.sleep_timer = motion.sleep_timer + tick.dt if speed < tick.sleep_speed else 0.0
            if (
                motion.motion_type == DYNAMIC
                and dot(tick.gravity, vec(motion.position)) > tick.depth_limit
            ):
                _mark_fallen(motion)
