"""The solver's float32 copy of each constrained body, which every kind of constraint shares.

A body's state is four SIMD values. Each holds a linear vector in lanes 0 to 2, and an angular
vector in lanes 4 to 6:

    VELOCITY      in m/s and rad/s
    DISPLACEMENT  the translation and the rotation vector since the start of the tick
    ACCELERATION  from gravity and from the applied force and torque
    DAMPING       the factor by which each substep multiplies the velocity

The state of a body starts at `solver_index * STATE_SIZE` in one flat array. State 0 stays zero, and
stands for every static body and every empty lane.
"""

import math
from typing import NamedTuple

import numpy as np

from ...colliders.records import DYNAMIC, MotionRecord
from ...geometry.vectors import (
    Vec3,
    add_scaled,
    apply_linear,
    multiply_components,
    put,
    scale,
    transform_vector,
    vec,
)
from ...runtime.arrays import Array
from ...runtime.compiler import inline, subroutine
from ...runtime.simd import LANES, load, splat, store, transposed
from ..locks import apply_locks, has_locks
from ..records import SimulationArrays, Tick, body_pose

VELOCITY, DISPLACEMENT, ACCELERATION, DAMPING, STATE_SIZE = range(0, 5 * LANES, LANES)
"""The offset of each SIMD value within a body's state, and the number of floats in a state."""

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


@subroutine
def load_body_states(sim: SimulationArrays, tick: Tick, states: Array) -> None:
    """Write the state of each body that has a solver index into `states`, which must be zeros.

    Also update each such body's inverse inertia in world space, R I^-1 R^T.
    """
    h = tick.dt / tick.substeps
    for slot in sim.moving_bodies:
        motion = sim.motions[slot]
        if motion.solver_index:
            start, pose = motion.solver_index * STATE_SIZE, body_pose(motion)
            for axis, pose_row in enumerate((pose.x, pose.y, pose.z)):
                world_row = apply_linear(pose, transform_vector(motion.inverse_inertia, pose_row))
                put(motion.inverse_inertia_world[axis], world_row)
            if has_locks(motion):
                apply_locks(motion)
            decay = spin_decay = 1.0
            if motion.motion_type == DYNAMIC:
                linear = linear_acceleration(motion, tick)
                angular = transform_vector(motion.inverse_inertia_world, vec(motion.torque))
                _write_vectors(states, start + ACCELERATION, linear, angular)
                decay = math.exp(-h * motion.linear_damping)
                spin_decay = math.exp(-h * motion.angular_damping)
            linear, angular = vec(motion.linear_velocity), vec(motion.angular_velocity)
            _write_vectors(states, start + VELOCITY, linear, angular)
            linear, angular = (decay, decay, decay), (spin_decay, spin_decay, spin_decay)
            _write_vectors(states, start + DAMPING, linear, angular)


@inline
def integrate_velocities(states: Array, h: float) -> None:
    """Advance every state's velocity by a substep of `h` seconds: v = (v + h a) damping."""
    for start in range(0, len(states), STATE_SIZE):
        velocity = load(states, start + VELOCITY) + load(states, start + ACCELERATION) * splat(h)
        store(states, start + VELOCITY, velocity * load(states, start + DAMPING))


@inline
def integrate_positions(states: Array, h: float) -> None:
    """Advance every state's displacement by a substep of `h` seconds: x = x + h v."""
    for start in range(0, len(states), STATE_SIZE):
        moved = load(states, start + DISPLACEMENT) + load(states, start + VELOCITY) * splat(h)
        store(states, start + DISPLACEMENT, moved)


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
    """Return the VELOCITY or the DISPLACEMENT of eight pairs of bodies, given by solver index."""
    linear_a, angular_a = _gather_side(states, indices_a, offset)
    linear_b, angular_b = _gather_side(states, indices_b, offset)
    return WideBodyPair(linear_a, angular_a, linear_b, angular_b)


@inline
def _scatter_side(states: Array, indices: Array, linear: Vec3, angular: Vec3) -> None:
    """Write eight lanes of linear and angular velocity into the states at `indices`."""
    (x, y, z), (u, v, w), zero = linear, angular, splat(0.0)
    bodies = transposed((x, y, z, zero, u, v, w, zero))
    for lane in range(LANES):
        store(states, indices[lane] * STATE_SIZE + VELOCITY, bodies[lane])


@inline
def scatter_velocities(
    states: Array, indices_a: Array, indices_b: Array, velocities: WideBodyPair
) -> None:
    """Write the velocities of eight pairs of bodies, given by solver index, back into `states`."""
    _scatter_side(states, indices_a, velocities.linear_a, velocities.angular_a)
    _scatter_side(states, indices_b, velocities.linear_b, velocities.angular_b)
