"""Moving bodies through a tick. Those in a contact go through the solver, and the rest fly free."""

import math

import numpy as np

from ..colliders.records import DYNAMIC, KINEMATIC
from ..geometry.quaternions import (
    conjugate,
    from_turn,
    product,
    put_quaternion,
    quaternion,
    rotate,
    to_turn,
)
from ..geometry.vectors import (
    ZERO,
    Quaternion,
    Vec3,
    add,
    along,
    apply_linear,
    cross,
    dot,
    length,
    map_vector,
    put,
    scale,
    sub,
    vec,
)
from ..runtime.arrays import AnyRecord, Array, Floats
from ..runtime.compiler import inline, kernel, subroutine
from ..settings import MAX_SPEED, MAX_SPIN, MIDPOINT_ANGLE, MIDPOINT_STEPS, ROCKING, TICK_RATE
from .records import Tables, Tick, pose_of
from .solver import ACCELERATION, ANGULAR, DAMPING, MOVEMENT, STATE_SIZE, VELOCITY


@inline
def _put_state(states: Array, start: int, linear: Vec3, angular: Vec3) -> None:
    states[start], states[start + 1], states[start + 2] = linear
    states[start + ANGULAR], states[start + ANGULAR + 1], states[start + ANGULAR + 2] = angular


@inline
def _state(states: Array, start: int) -> Vec3:
    return np.float64(states[start]), np.float64(states[start + 1]), np.float64(states[start + 2])


@inline
def _limited(velocity: Vec3, most: float) -> Vec3:
    return scale(velocity, most / length(velocity)) if length(velocity) > most else velocity


@inline
def _acceleration(motion: AnyRecord, tick: Tick) -> Vec3:
    return along(scale(tick.gravity, motion.gravity_scale), vec(motion.force), motion.inverse_mass)


@kernel("physics")
def load_states(tables: Tables, tick: Tick, states: Floats) -> None:
    """Fill the solver's states, which must be all zeros, and turn each body's inertia with it."""
    h = tick.dt / tick.substeps
    for slot in tables.movers:
        motion = tables.motions[slot]
        if motion.state:
            start, pose, kept, kept_spin = motion.state * STATE_SIZE, pose_of(motion), 1.0, 1.0
            for axis, own in enumerate((pose.x, pose.y, pose.z)):
                put(motion.give[axis], apply_linear(pose, map_vector(motion.inverse_inertia, own)))
            if motion.kind == DYNAMIC:
                spin_up = map_vector(motion.give, vec(motion.torque))
                _put_state(states, start + ACCELERATION, _acceleration(motion, tick), spin_up)
                kept = math.exp(-h * motion.linear_damping)
                kept_spin = math.exp(-h * motion.angular_damping)
            _put_state(states, start + VELOCITY, vec(motion.linear), vec(motion.angular))
            spins = kept_spin, kept_spin, kept_spin
            _put_state(states, start + DAMPING, (kept, kept, kept), spins)


@inline
def _tumble(
    motion: AnyRecord, momentum: Vec3, rotation: Quaternion, h: float
) -> tuple[Vec3, Quaternion]:
    """Euler's equation in a body's own axes, by the midpoint rule: it keeps momentum and energy."""
    angle = h * length(map_vector(motion.inverse_inertia, momentum))
    parts = min(math.ceil(angle / MIDPOINT_ANGLE), MAX_SPEED / TICK_RATE / MIDPOINT_ANGLE)
    for _ in range(int(parts)):
        middle, half_turn = momentum, ZERO
        for _ in range(MIDPOINT_STEPS):
            half_turn = scale(map_vector(motion.inverse_inertia, middle), h / parts / 2)
            middle = sub(momentum, cross(half_turn, middle))
        w = 1 / math.sqrt(1 + dot(half_turn, half_turn))
        turn = w, w * half_turn[0], w * half_turn[1], w * half_turn[2]
        momentum, rotation = rotate(conjugate(turn), momentum), product(rotation, turn)
    return momentum, rotation


@subroutine
def _fly(motion: AnyRecord, tick: Tick) -> None:
    """Free flight, along the exact parabola."""
    h, start = tick.dt / tick.substeps, quaternion(motion.rotation)
    linear, shift, rotation = vec(motion.linear), ZERO, start
    momentum = map_vector(motion.inertia, rotate(conjugate(start), vec(motion.angular)))
    kept, kept_spin = math.exp(-h * motion.linear_damping), math.exp(-h * motion.angular_damping)
    for _ in range(tick.substeps):
        before, linear = linear, scale(along(linear, _acceleration(motion, tick), h), kept)
        shift = along(shift, add(before, linear), h / 2)
        own_torque = rotate(conjugate(rotation), vec(motion.torque))
        momentum = scale(along(momentum, own_torque, h), kept_spin)
        momentum, rotation = _tumble(motion, momentum, rotation, h)
    put(motion.linear, linear)
    put(motion.shift, shift)
    put(motion.angular, rotate(rotation, map_vector(motion.inverse_inertia, momentum)))
    put(motion.turn, to_turn(product(rotation, conjugate(start))))


@inline
def _precessed(motion: AnyRecord, angular: Vec3) -> Vec3:
    """The angular velocity that keeps the momentum after the turn, and gains no energy."""
    start = quaternion(motion.rotation)
    end, own = product(from_turn(vec(motion.turn)), start), rotate(conjugate(start), angular)
    momentum = rotate(start, map_vector(motion.inertia, own))
    turned = rotate(end, map_vector(motion.inverse_inertia, rotate(conjugate(end), momentum)))
    before, after = dot(momentum, angular), dot(momentum, turned)
    return scale(turned, math.sqrt(before / after)) if after > before > 0 else turned


@inline
def _kept_by_rocking(motion: AnyRecord, linear: Vec3, angular: Vec3, tick: Tick) -> float:
    """The share of its velocities. A body that is starting to roll or to topple keeps them all."""
    (most, loss), swing = ROCKING, length(angular) * motion.swing_radius
    is_slowing = length(angular) < length(vec(motion.angular))
    return 1 - loss * tick.dt * TICK_RATE if is_slowing and length(linear) < swing < most else 1.0


@kernel("physics")
def find_movements(tables: Tables, tick: Tick, states: Floats) -> int:
    """Give each body its new velocities, and the shift and turn of this tick. Returns the fast."""
    fast = 0
    for slot in tables.movers:
        motion, start = tables.motions[slot], tables.motions[slot].state * STATE_SIZE
        if motion.kind == KINEMATIC or not motion.is_awake:
            put(motion.shift, scale(vec(motion.linear), tick.dt))
            put(motion.turn, scale(vec(motion.angular), tick.dt))
        elif motion.state:
            put(motion.shift, _state(states, start + MOVEMENT))
            put(motion.turn, _state(states, start + MOVEMENT + ANGULAR))
            linear = _state(states, start + VELOCITY)
            angular = _precessed(motion, _state(states, start + VELOCITY + ANGULAR))
            kept = _kept_by_rocking(motion, linear, angular, tick)
            linear, angular = scale(linear, kept), scale(angular, kept)
            put(motion.linear, linear)
            put(motion.angular, _limited(angular, MAX_SPIN if motion.swing_radius else MAX_SPEED))
        else:
            _fly(motion, tick)
        travel = length(vec(motion.shift)) + length(vec(motion.turn)) * motion.swing_radius
        if not travel + length(vec(motion.linear)) + length(vec(motion.angular)) < math.inf:
            _stop(motion)
        clearance, motion.sunk = motion.inner_radius - motion.sunk, 0.0
        motion.is_fast = motion.kind == DYNAMIC and motion.is_awake and travel > clearance
        fast += motion.is_fast
    return fast


@subroutine
def _stop(motion: AnyRecord) -> None:
    """Take a body out of the simulation, where it is."""
    put(motion.linear, ZERO)
    put(motion.angular, ZERO)
    put(motion.shift, ZERO)
    put(motion.turn, ZERO)
    motion.is_awake, motion.has_fallen, motion.is_idle = False, True, True


@kernel("physics")
def move_bodies(tables: Tables, tick: Tick) -> None:
    """Make the tick's shifts and turns, and time how long each body has been slow."""
    for slot in tables.movers:
        motion = tables.motions[slot]
        if motion.is_awake:
            shift, turn, motion.has_moved = vec(motion.shift), vec(motion.turn), True
            put(motion.position, add(vec(motion.position), shift))
            put_quaternion(motion.rotation, product(from_turn(turn), quaternion(motion.rotation)))
            put(motion.linear, _limited(vec(motion.linear), MAX_SPEED))
            speed = max(
                length(vec(motion.linear)) + length(vec(motion.angular)) * motion.outer_radius,
                (length(shift) + length(turn) * motion.outer_radius) / tick.dt,
            )
            motion.sleep_timer = motion.sleep_timer + tick.dt if speed < tick.sleep_speed else 0.0
            if (
                motion.kind == DYNAMIC
                and dot(tick.gravity, vec(motion.position)) > tick.depth_limit
            ):
                _stop(motion)
