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
    Vec3,
    add,
    add_scaled,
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
from ..runtime.records import RecordArray
from ..runtime.team import parallel_for
from ..settings import MAX_SPEED
from .gyroscopics import conserve_momentum, integrate_free_rotation
from .islands import surface_speed, update_sleep_timer
from .locks import has_locks
from .records import SimulationArrays, Tick, kinematic_displacement, outline_turn, surface_motion
from .settings import (
    GRAIN,
    JAM_SPEED,
    KINETIC_DAMPING,
    MAX_DEPENETRATION_SPEED,
    ROCKING_SPEED,
    TREMBLING_SPEED,
)
from .solver.body_states import DISPLACEMENT, VELOCITY, linear_acceleration, read_body_state
from .solver.substep_levels import BodyLoad


@inline
def _clamp_speed(velocity: Vec3, limit: float) -> Vec3:
    return scale(velocity, limit / length(velocity)) if length(velocity) > limit else velocity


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
        momentum, rotation = integrate_free_rotation(motion, momentum, rotation, h)
    put(motion.linear_velocity, linear)
    put(motion.delta_position, delta_position)
    put(
        motion.angular_velocity,
        rotate(rotation, transform_vector(motion.inverse_inertia, momentum)),
    )
    put(motion.delta_rotation, to_rotation_vector(multiply_quaternions(rotation, conjugate(start))))


@inline
def _kinetic_damping(motion: MotionRecord, linear: Vec3, angular: Vec3, tick: Tick) -> float:
    """Return the factor for a body's new velocities: below 1 if it trembles or rocks gently.

    It applies only while the body slows, so never to one that is starting to roll or to topple.
    """
    (ratio, factor), travel = KINETIC_DAMPING, length(linear)
    speed = surface_motion(motion, linear, angular)
    if speed >= ratio * surface_speed(motion):
        return 1.0
    natural_speed = math.sqrt(length(tick.gravity) * motion.outer_radius)
    max_speed = TREMBLING_SPEED * natural_speed
    if outline_turn(motion, angular) * motion.core_radius > max(2 * travel, speed / 2):
        max_speed = max(max_speed, min(ROCKING_SPEED[0], ROCKING_SPEED[1] * natural_speed))
    return factor if speed < max_speed else 1.0


@subroutine
def _limit_jammed_body(motion: MotionRecord, tick: Tick, linear: Vec3, angular: Vec3) -> float:
    """Keep a body that is deep inside others from gaining speed by them.

    Tangled bodies press each other from both sides, and the slightest imbalance would fling them.
    Shorten the body's displacement, and return the factor for its new velocities.
    """
    gained = length(linear_acceleration(motion, tick)) * tick.dt
    limit = max(surface_speed(motion) + gained, motion.struck_speed, JAM_SPEED * motion.speed_scale)
    delta_position, delta_rotation = vec(motion.delta_position), vec(motion.delta_rotation)
    max_travel = (limit + 2 * MAX_DEPENETRATION_SPEED * motion.speed_scale) * tick.dt
    factor = max_travel / max(surface_motion(motion, delta_position, delta_rotation), max_travel)
    put(motion.delta_position, scale(delta_position, factor))
    put(motion.delta_rotation, scale(delta_rotation, factor))
    return limit / max(surface_motion(motion, linear, angular), limit)


@inline
def _finalize_solved_body(motion: MotionRecord, tick: Tick, states: Array, body: BodyLoad) -> None:
    """Copy a dynamic body's displacement and new velocities from the solver's `states`."""
    delta_position, delta_rotation = read_body_state(states, motion.solver_index, DISPLACEMENT)
    put(motion.delta_position, delta_position)
    put(motion.delta_rotation, delta_rotation)
    linear, angular = read_body_state(states, motion.solver_index, VELOCITY)
    angular = sub(angular, scale(vec(motion.gyroscopic_acceleration), tick.dt))
    is_limited = motion.jam_ticks and not body.has_joints  # holding it back would open its joints
    damping = _limit_jammed_body(motion, tick, linear, angular) if is_limited else 1.0
    if not has_locks(motion):
        angular = conserve_momentum(motion, angular)
    if body.has_contacts:
        damping = min(damping, _kinetic_damping(motion, linear, angular, tick))
    put(motion.linear_velocity, scale(linear, damping))
    put(motion.angular_velocity, scale(angular, damping))


@subroutine
def _stop(motion: MotionRecord, has_fallen: bool) -> None:
    """Stop a body where it is. One that has fallen is left out until it is moved or woken."""
    put(motion.linear_velocity, ZERO)
    put(motion.angular_velocity, ZERO)
    put(motion.delta_position, ZERO)
    put(motion.delta_rotation, ZERO)
    if has_fallen:
        motion.is_awake, motion.has_fallen, motion.was_inactive = False, True, True


@inline
def _find_displacement(
    item: int, sim: SimulationArrays, tick: Tick, states: Floats, bodies: RecordArray[BodyLoad]
) -> None:
    """Do `find_displacements` for one of the moving bodies."""
    slot = sim.moving_bodies[item]
    motion = sim.motions[slot]
    if motion.motion_type == KINEMATIC:
        delta_position, delta_rotation = kinematic_displacement(motion, tick.dt)
        put(motion.delta_position, delta_position)
        put(motion.delta_rotation, delta_rotation)
    elif not motion.is_awake:
        put(motion.delta_position, ZERO)
        put(motion.delta_rotation, ZERO)
    elif motion.solver_index:
        _finalize_solved_body(motion, tick, states, bodies[slot])
    else:
        _integrate_free_body(motion, tick)
    travel = length(vec(motion.delta_position))
    travel += outline_turn(motion, vec(motion.delta_rotation)) * motion.core_radius
    speed, spin = length(vec(motion.linear_velocity)), length(vec(motion.angular_velocity))
    if not travel + speed + spin < math.inf:
        _stop(motion, not bodies[slot].is_in_machine)
    clearance, motion.mesh_penetration = motion.inner_radius - motion.mesh_penetration, 0.0
    motion.is_fast = motion.motion_type == DYNAMIC and motion.is_awake and travel > clearance


@inline
def find_displacements(
    sim: SimulationArrays, tick: Tick, states: Floats, bodies: RecordArray[BodyLoad]
) -> None:
    """Write each moving body's new velocities and its displacement for this tick, but move none.

    `states` is the solver's result, and `bodies` has an item for each slot. A body whose motion is
    not finite is stopped: as fallen, or for this tick alone if joints have jammed its island. One
    that needs continuous collision is marked as fast.
    """
    count = len(sim.moving_bodies)
    parallel_for(sim.team, count, GRAIN, _find_displacement, (sim, tick, states, bodies))


@inline
def _move_body(item: int, sim: SimulationArrays, tick: Tick) -> None:
    motion = sim.motions[sim.bodies_by_place[item]]
    if motion.is_awake:
        delta_position, delta_rotation = vec(motion.delta_position), vec(motion.delta_rotation)
        motion.has_moved = True
        put(motion.position, add(vec(motion.position), delta_position))
        put_unit_quaternion(
            motion.rotation,
            multiply_quaternions(from_rotation_vector(delta_rotation), quaternion(motion.rotation)),
        )
        linear, angular = vec(motion.linear_velocity), vec(motion.angular_velocity)
        if motion.motion_type == KINEMATIC:
            linear = add_scaled(linear, vec(motion.linear_easing.acceleration), tick.dt)
            angular = add_scaled(angular, vec(motion.angular_easing.acceleration), tick.dt)
        linear, angular = _clamp_speed(linear, MAX_SPEED), _clamp_speed(angular, MAX_SPEED)
        put(motion.linear_velocity, linear)
        put(motion.angular_velocity, angular)
        update_sleep_timer(motion, tick)
        if (
            motion.motion_type == DYNAMIC
            and dot(tick.gravity, vec(motion.position)) > tick.depth_limit
        ):
            _stop(motion, True)


@kernel("physics")
def move_bodies(sim: SimulationArrays, tick: Tick) -> None:
    """Move each awake body by its displacement, update its sleep timer, and stop it if it fell."""
    parallel_for(sim.team, len(sim.moving_bodies), GRAIN, _move_body, (sim, tick))
