"""The rotation of a body whose inertia turns with it: tumbling, nutation and precession."""

import math

from ..colliders.records import MotionRecord
from ..geometry.quaternions import (
    conjugate,
    from_rotation_vector,
    multiply_quaternions,
    quaternion,
    rotate,
    to_rotation_vector,
)
from ..geometry.vectors import (
    ZERO,
    Quaternion,
    Vec3,
    add_scaled,
    cross,
    dot,
    length,
    scale,
    sub,
    transform_vector,
    vec,
)
from ..runtime.compiler import inline, subroutine
from ..settings import MAX_SPEED
from .records import Tick
from .settings import GYROSCOPIC_TURNS, MIDPOINT_ANGLE, MIDPOINT_ITERATIONS, TICK_RATE


@subroutine
def integrate_free_rotation(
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


@inline
def gyroscopic_acceleration(motion: MotionRecord, tick: Tick) -> Vec3:
    """Return the angular acceleration with which the solver turns a body as free flight would.

    The solver holds the inertia still for a tick. Without this, a fast top would nutate more and
    more. It is 0 unless the body's turn in the tick is within `GYROSCOPIC_TURNS`.
    """
    start, spin, dt = quaternion(motion.rotation), vec(motion.angular_velocity), tick.dt
    if not GYROSCOPIC_TURNS[0] < length(spin) * dt < GYROSCOPIC_TURNS[1]:
        return ZERO
    momentum = transform_vector(motion.inertia, rotate(conjugate(start), spin))
    end = integrate_free_rotation(motion, momentum, start, dt)[1]
    turn = to_rotation_vector(multiply_quaternions(end, conjugate(start)))
    # The midpoint rule falls a little short along the spin, so only the part across it is taken.
    across = add_scaled(turn, spin, -dot(turn, spin) / dot(spin, spin))
    return scale(across, 2 / (dt * (dt + dt / tick.substeps)))


@inline
def conserve_momentum(motion: MotionRecord, angular: Vec3) -> Vec3:
    """Return the angular velocity that keeps a body's angular momentum after `delta_rotation`.

    The result is w' = I_end^-1 I_start w, scaled down if that would add kinetic energy.
    """
    start = quaternion(motion.rotation)
    end = multiply_quaternions(from_rotation_vector(vec(motion.delta_rotation)), start)
    momentum = rotate(start, transform_vector(motion.inertia, rotate(conjugate(start), angular)))
    result = rotate(end, transform_vector(motion.inverse_inertia, rotate(conjugate(end), momentum)))
    before, after = dot(momentum, angular), dot(momentum, result)
    return scale(result, math.sqrt(before / after)) if after > before > 0 else result
