"""The solver's float32 copy of each constrained body, which every kind of constraint shares.

A body's state is six SIMD values. Each holds a linear vector in lanes 0 to 2, and an angular vector
in lanes 4 to 6:

    VELOCITY      in m/s and rad/s
    DISPLACEMENT  the translation and the rotation vector since the start of the tick
    ACCELERATION  from gravity and from the applied force and torque
    DAMPING       the factor by which each substep multiplies the velocity
    INVERSE_MASS  along the world's axes, and the diagonal of the inverse inertia in world space
    PRODUCTS      nothing, and that inverse inertia's elements yz, xz and xy

The state of a body starts at `solver_index * STATE_SIZE` in one flat array. State 0 stays zero, and
stands for every static body and every empty lane.
"""

import math
from typing import NamedTuple

import numpy as np

from ...colliders.records import MotionRecord
from ...geometry.quaternions import from_rotation_vector, rotate
from ...geometry.vectors import (
    ZERO,
    Vec3,
    add,
    add_scaled,
    apply_linear,
    cross,
    dot,
    multiply_components,
    put,
    scale,
    sub,
    transform_vector,
    vec,
)
from ...runtime.arrays import Array
from ...runtime.compiler import inline, subroutine
from ...runtime.simd import LANES, load, splat, store, transposed
from ...runtime.team import Team, parallel_for
from ..gyroscopics import gyroscopic_acceleration
from ..locks import apply_locks, has_locks
from ..records import SimulationArrays, Tick, body_pose, kinematic_displacement
from ..settings import GRAIN

VELOCITY, DISPLACEMENT, ACCELERATION, DAMPING, INVERSE_MASS, PRODUCTS, STATE_SIZE = range(
    0, 7 * LANES, LANES
)
"""The offset of each SIMD value within a body's state, and the number of floats in a state."""

_STATE_GRAIN = 16 * GRAIN
_ONES = 1.0, 1.0, 1.0
_ANGULAR = 4
"""The offset of the angular vector within each SIMD value of a state."""


class WideBodyPair(NamedTuple):
    """The velocities, or the displacements, of bodies A and B of eight constraints.

    Each component of each vector is a SIMD value with one lane for each constraint.
    """

    linear_a: Vec3
    angular_a: Vec3
    linear_b: Vec3
    angular_b: Vec3


@inline
def _write_vectors(states: Array, start: int, linear: Vec3, angular: Vec3) -> None:
    states[start], states[start + 1], states[start + 2] = linear
    states[start + _ANGULAR], states[start + _ANGULAR + 1], states[start + _ANGULAR + 2] = angular


@inline
def _read_vector(states: Array, start: int) -> Vec3:
    return np.float64(states[start]), np.float64(states[start + 1]), np.float64(states[start + 2])


@inline
def read_body_state(states: Array, solver_index: int, offset: int) -> tuple[Vec3, Vec3]:
    """Return one body's linear and angular vector at `offset`, such as VELOCITY, in float64."""
    start = solver_index * STATE_SIZE + offset
    return _read_vector(states, start), _read_vector(states, start + _ANGULAR)


@inline
def linear_acceleration(motion: MotionRecord, tick: Tick) -> Vec3:
    """Return a dynamic body's acceleration from gravity and its applied force, in m/s²."""
    gravity = scale(tick.gravity, motion.gravity_scale)
    unlocked = add_scaled(gravity, vec(motion.force), motion.inverse_mass)
    return multiply_components(unlocked, vec(motion.linear_factor))


@inline
def _load_body_state(item: int, sim: SimulationArrays, tick: Tick, states: Array) -> None:
    motion, h = sim.motions[sim.moving_bodies[item]], tick.dt / tick.substeps
    if motion.solver_index and motion.is_awake:
        start, pose = motion.solver_index * STATE_SIZE, body_pose(motion)
        for axis, pose_row in enumerate((pose.x, pose.y, pose.z)):
            world_row = apply_linear(pose, transform_vector(motion.inverse_inertia, pose_row))
            put(motion.inverse_inertia_world[axis], world_row)
        motion.impact_time, gyroscopic = math.inf, ZERO
        motion.jam_ticks, motion.struck_speed = max(motion.jam_ticks - 1, 0), 0.0
        if has_locks(motion):
            apply_locks(motion)
        else:
            gyroscopic = gyroscopic_acceleration(motion, tick)
        put(motion.gyroscopic_acceleration, gyroscopic)
        inverse = motion.inverse_inertia_world
        linear = scale(vec(motion.linear_factor), motion.inverse_mass)
        diagonal = inverse[0, 0], inverse[1, 1], inverse[2, 2]
        _write_vectors(states, start + INVERSE_MASS, linear, diagonal)
        products = inverse[1, 2], inverse[0, 2], inverse[0, 1]
        _write_vectors(states, start + PRODUCTS, ZERO, products)
        angular = transform_vector(inverse, vec(motion.torque))
        angular = add(angular, gyroscopic)
        _write_vectors(states, start + ACCELERATION, linear_acceleration(motion, tick), angular)
        linear, angular = vec(motion.linear_velocity), vec(motion.angular_velocity)
        _write_vectors(states, start + VELOCITY, linear, angular)
        linear = scale(_ONES, math.exp(-h * motion.linear_damping))
        angular = scale(_ONES, math.exp(-h * motion.angular_damping))
        _write_vectors(states, start + DAMPING, linear, angular)


@inline
def load_body_states(sim: SimulationArrays, tick: Tick, states: Array) -> None:
    """Write the state of each body that has a solver index into `states`, which must be zeros.

    The inverse inertia in world space is R I^-1 R^T. A sleeping body's state stays zero, so it does
    not give way.
    """
    parallel_for(sim.team, len(sim.moving_bodies), GRAIN, _load_body_state, (sim, tick, states))


@subroutine
def load_carrier_state(
    carrier: MotionRecord, rider: MotionRecord, tick: Tick, states: Array, index: int
) -> None:
    """Write state `index`: the motion of a kinematic `carrier` at the centre of a body on it.

    That point goes along an arc, and the state accelerates so as to end where the arc does. Along
    the tangent, a rider would spiral off a turntable. The arc counts only as far as the rider turns
    with the carrier, because a crate on rollers does go along the tangent.
    """
    dt, spin = tick.dt, vec(carrier.angular_velocity)
    arm = sub(vec(rider.position), vec(carrier.position))
    turn = kinematic_displacement(carrier, dt)[1]
    off_tangent = sub(rotate(from_rotation_vector(turn), arm), add(arm, cross(turn, arm)))
    shared_spin = dot(spin, vec(rider.angular_velocity))
    share = min(shared_spin / dot(spin, spin), 1.0) if shared_spin > 0 else 0.0
    angular = vec(carrier.angular_easing.acceleration)
    linear = add(vec(carrier.linear_easing.acceleration), cross(angular, arm))
    linear = add_scaled(linear, off_tangent, share * 2 / (dt * dt))
    # Each substep moves at the velocity of its end, so the velocity starts half a substep behind.
    start, lag = index * STATE_SIZE, -dt / tick.substeps / 2
    velocity = add(vec(carrier.linear_velocity), cross(spin, arm))
    _write_vectors(
        states, start + VELOCITY, add_scaled(velocity, linear, lag), add_scaled(spin, angular, lag)
    )
    _write_vectors(states, start + ACCELERATION, linear, angular)
    _write_vectors(states, start + DAMPING, _ONES, _ONES)


@inline
def _integrate_velocity(index: int, states: Array, h: float) -> None:
    start = index * STATE_SIZE
    velocity = load(states, start + VELOCITY) + load(states, start + ACCELERATION) * splat(h)
    store(states, start + VELOCITY, velocity * load(states, start + DAMPING))


@inline
def integrate_velocities(team: Team, states: Array, h: float) -> None:
    """Advance every state's velocity by a substep of `h` seconds: v = (v + h a) damping."""
    parallel_for(team, len(states) // STATE_SIZE, _STATE_GRAIN, _integrate_velocity, (states, h))


@inline
def _integrate_position(index: int, states: Array, h: float) -> None:
    start = index * STATE_SIZE
    moved = load(states, start + DISPLACEMENT) + load(states, start + VELOCITY) * splat(h)
    store(states, start + DISPLACEMENT, moved)


@inline
def integrate_positions(team: Team, states: Array, h: float) -> None:
    """Advance every state's displacement by a substep of `h` seconds: x = x + h v."""
    parallel_for(team, len(states) // STATE_SIZE, _STATE_GRAIN, _integrate_position, (states, h))


@inline
def _gather_side(states: Array, indices: Array, offset: int) -> tuple[Vec3, Vec3]:
    """Return the linear and the angular vectors at `offset` of eight states, one in each lane."""
    x, y, z, _, u, v, w, _ = transposed(
        (
            load(states, indices[0] * STATE_SIZE + offset),
            load(states, indices[1] * STATE_SIZE + offset),
            load(states, indices[2] * STATE_SIZE + offset),
            load(states, indices[3] * STATE_SIZE + offset),
            load(states, indices[4] * STATE_SIZE + offset),
            load(states, indices[5] * STATE_SIZE + offset),
            load(states, indices[6] * STATE_SIZE + offset),
            load(states, indices[7] * STATE_SIZE + offset),
        )
    )
    return (x, y, z), (u, v, w)


@inline
def gather_bodies(states: Array, indices_a: Array, indices_b: Array, offset: int) -> WideBodyPair:
    """Return the value at `offset`, such as VELOCITY, of eight pairs of solver states."""
    linear_a, angular_a = _gather_side(states, indices_a, offset)
    linear_b, angular_b = _gather_side(states, indices_b, offset)
    return WideBodyPair(linear_a, angular_a, linear_b, angular_b)


@inline
def _scatter_side(states: Array, indices: Array, offset: int, linear: Vec3, angular: Vec3) -> None:
    """Write eight lanes of linear and angular vectors at `offset` of the states `indices`."""
    (x, y, z), (u, v, w), zero = linear, angular, splat(0.0)
    bodies = transposed((x, y, z, zero, u, v, w, zero))
    for lane in range(LANES):
        if indices[lane]:  # state 0 is shared, and would pass one island's NaN to all others
            store(states, indices[lane] * STATE_SIZE + offset, bodies[lane])


@inline
def scatter_bodies(
    states: Array, indices_a: Array, indices_b: Array, offset: int, bodies: WideBodyPair
) -> None:
    """Write the VELOCITY or the DISPLACEMENT of eight pairs of bodies back into `states`."""
    _scatter_side(states, indices_a, offset, bodies.linear_a, bodies.angular_a)
    _scatter_side(states, indices_b, offset, bodies.linear_b, bodies.angular_b)
