"""What acts along one free row of eight joints: a spring, a motor, friction and limits.

Each function takes the row's speed u and its response S, which is the speed that a unit impulse
adds while the joint's locks hold. It updates its accumulated impulses, and returns their change.
"""

from ...runtime.arrays import Array
from ...runtime.compiler import inline
from ...runtime.simd import Float8, load, splat, square_root, store, where_positive
from .joint_constraints import JointDrive, JointRow, JointStep
from .wide_vectors import clamp, reciprocal


@inline
def _replace(accumulated: Array, impulse: Float8) -> Float8:
    """Store a new accumulated impulse, and return the new one less the old."""
    change = impulse - load(accumulated, 0)
    store(accumulated, 0, impulse)
    return change


@inline
def solve_spring(
    row: JointRow,
    drive: JointDrive,
    speed: Float8,
    response: Float8,
    step: JointStep,
    use_bias: bool,
) -> Float8:
    """Solve a spring k and a damper c, whose impulse is L = -h (k (x - rest) + (c + t h k) u').

    With t = 0 this is the symplectic Euler method, which keeps a spring's energy, and with t = 1 it
    is the implicit one, which is stable at any stiffness. So t = min(k S h², 1).
    Relaxing keeps the x of the start of the substep.
    """
    h, stiffness, one = splat(step.h), load(drive.stiffness, 0), splat(1.0)
    implicitness = min(stiffness * response * h * h, one)
    drag = h * (load(drive.damping, 0) + implicitness * h * stiffness)
    if use_bias:
        store(drive.pull, 0, h * stiffness * (load(drive.rest, 0) - load(row.coordinate, 0)))
    unpushed = speed - response * load(drive.spring_impulse, 0)
    impulse = (load(drive.pull, 0) - drag * unpushed) / (one + drag * response)
    return _replace(drive.spring_impulse, where_positive(response, impulse, splat(0.0)))


@inline
def motor_speed(row: JointRow, drive: JointDrive, response: Float8, step: JointStep) -> Float8:
    """Return the speed that a motor tries to keep.

    One that goes to a target slows down in time to stop there with half of its force.
    """
    error, speed = load(drive.target, 0) - load(row.coordinate, 0), load(drive.speed, 0)
    braking = square_root(abs(error) * load(drive.max_motor, 0) * response * splat(1 / step.h))
    servo = clamp(error * splat(step.softness.bias_rate), min(braking, abs(speed)))
    return where_positive(load(drive.has_target, 0), servo, speed)


@inline
def solve_friction(drive: JointDrive, speed: Float8, response: Float8) -> Float8:
    """Solve friction, which holds the speed at 0, up to a largest impulse."""
    impulse = load(drive.friction_impulse, 0) - reciprocal(response) * speed
    return _replace(drive.friction_impulse, clamp(impulse, load(drive.max_friction, 0)))


@inline
def solve_motor(
    row: JointRow, drive: JointDrive, speed: Float8, response: Float8, step: JointStep
) -> Float8:
    """Solve a motor, which keeps its `motor_speed`, up to a largest impulse."""
    excess = speed - motor_speed(row, drive, response, step)
    impulse = load(drive.motor_impulse, 0) - reciprocal(response) * excess
    return _replace(drive.motor_impulse, clamp(impulse, load(drive.max_motor, 0)))


@inline
def _push_of_limit(
    gap: Float8, rigid: Float8, mass: Float8, step: JointStep, use_bias: bool
) -> Float8:
    """Return the impulse of one limit, which acts as a contact does. `rigid` would stop the row."""
    speculative = rigid - mass * gap * splat(1 / step.h)
    if use_bias:
        bias_rate, mass_scale = step.softness
        rigid = (rigid - mass * gap * splat(bias_rate)) * splat(mass_scale)
    return max(where_positive(gap, speculative, rigid), splat(0.0))


@inline
def solve_limits(
    row: JointRow, speed: Float8, response: Float8, step: JointStep, use_bias: bool
) -> Float8:
    """Solve the lower and the upper limit. They share an impulse, since only one can push."""
    mass, x, last = reciprocal(response), load(row.coordinate, 0), load(row.limit_impulse, 0)
    rigid = last - mass * speed
    up = _push_of_limit(x - load(row.lower, 0), rigid, mass, step, use_bias)
    down = _push_of_limit(load(row.upper, 0) - x, splat(0.0) - rigid, mass, step, use_bias)
    return _replace(row.limit_impulse, where_positive(response, up - down, splat(0.0)))
