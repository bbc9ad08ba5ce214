"""Sequential impulses, in substeps, on eight contacts at a time.

Each substep adds the forces to the velocities, repeats the last impulses, and solves once with soft
contacts that push overlaps apart. It then moves the bodies, and solves once more with no push, so
that pushing adds no energy. Restitution comes last.

A body's state is four SIMD values, each a linear and an angular vector: its velocity, how far it
has moved in this tick, its acceleration, and what damping leaves of its velocity in a substep.
"""

from typing import NamedTuple

from ..geometry.vectors import Vec3, along, cross, dot, scale, sub
from ..runtime.arrays import AnyRecord, Array
from ..runtime.compiler import inline, kernel, subroutine
from ..runtime.simd import (
    LANES,
    Float8,
    load,
    splat,
    square_root,
    store,
    transposed,
    where_positive,
)
from ..settings import MAX_PUSH_SPEED, REBOUND_PASSES, SMALLEST_SQUARE_ROOT
from .constraint_graph import ROLL, ROWS, SLIDE, TWIST, Constraints
from .records import Tick

VELOCITY, MOVEMENT, ACCELERATION, DAMPING, STATE_SIZE = range(0, 5 * LANES, LANES)
ANGULAR = 4
"""Where the angular vector starts in each."""


class _Motions(NamedTuple):
    """The velocities, or the movements, of both bodies of eight contacts."""

    linear_a: Vec3
    angular_a: Vec3
    linear_b: Vec3
    angular_b: Vec3


@inline
def _vectors(values: Array) -> Vec3:
    return load(values, 0), load(values, LANES), load(values, 2 * LANES)


@inline
def _gather_side(states: Array, places: Array, part: int) -> tuple[Vec3, Vec3]:
    x, y, z, _, u, v, w, _ = transposed(
        (
            load(states, places[0] * STATE_SIZE + part),
            load(states, places[1] * STATE_SIZE + part),
            load(states, places[2] * STATE_SIZE + part),
            load(states, places[3] * STATE_SIZE + part),
            load(states, places[4] * STATE_SIZE + part),
            load(states, places[5] * STATE_SIZE + part),
            load(states, places[6] * STATE_SIZE + part),
            load(states, places[7] * STATE_SIZE + part),
        )
    )
    return (x, y, z), (u, v, w)


@inline
def _gather(states: Array, bundle: AnyRecord, part: int) -> _Motions:
    linear_a, angular_a = _gather_side(states, bundle.a, part)
    linear_b, angular_b = _gather_side(states, bundle.b, part)
    return _Motions(linear_a, angular_a, linear_b, angular_b)


@inline
def _scatter_side(states: Array, places: Array, linear: Vec3, angular: Vec3) -> None:
    (x, y, z), (u, v, w), zero = linear, angular, splat(0.0)
    bodies = transposed((x, y, z, zero, u, v, w, zero))
    for lane in range(LANES):
        store(states, places[lane] * STATE_SIZE + VELOCITY, bodies[lane])


@inline
def _scatter(states: Array, bundle: AnyRecord, now: _Motions) -> None:
    _scatter_side(states, bundle.a, now.linear_a, now.angular_a)
    _scatter_side(states, bundle.b, now.linear_b, now.angular_b)


@inline
def _turning(now: _Motions, row: AnyRecord) -> Float8:
    return dot(_vectors(row.arm_b), now.angular_b) - dot(_vectors(row.arm_a), now.angular_a)


@inline
def _speed(now: _Motions, row: AnyRecord, direction: Vec3) -> Float8:
    return dot(direction, sub(now.linear_b, now.linear_a)) + _turning(now, row)


@inline
def _turned(now: _Motions, row: AnyRecord, impulse: Float8) -> _Motions:
    angular_a = sub(now.angular_a, scale(_vectors(row.turn_a), impulse))
    angular_b = along(now.angular_b, _vectors(row.turn_b), impulse)
    return _Motions(now.linear_a, angular_a, now.linear_b, angular_b)


@inline
def _pushed(
    now: _Motions, bundle: AnyRecord, row: AnyRecord, direction: Vec3, impulse: Float8
) -> _Motions:
    linear_a = sub(now.linear_a, scale(direction, impulse * load(bundle.inverse_mass_a, 0)))
    linear_b = along(now.linear_b, direction, impulse * load(bundle.inverse_mass_b, 0))
    return _turned(_Motions(linear_a, now.angular_a, linear_b, now.angular_b), row, impulse)


@inline
def _change_to(row: AnyRecord, impulse: Float8) -> Float8:
    """Store a row's new impulse, and return by how much it differs from the old."""
    change = impulse - load(row.impulse, 0)
    store(row.impulse, 0, impulse)
    return change


@inline
def _within_circle(
    one: AnyRecord, other: AnyRecord, speeds: tuple[Float8, Float8], limit: Float8
) -> tuple[Float8, Float8]:
    """The changes that stop two rows, as far as an impulse of this size can."""
    x = load(one.impulse, 0) - load(one.mass, 0) * speeds[0]
    y = load(other.impulse, 0) - load(other.mass, 0) * speeds[1]
    share = min(limit / (square_root(x * x + y * y) + splat(SMALLEST_SQUARE_ROOT)), splat(1.0))
    return _change_to(one, x * share), _change_to(other, y * share)


@subroutine
def _warm_start(constraints: Constraints) -> None:
    rows = constraints.rows
    for index in range(len(constraints.bundles)):
        bundle, first = constraints.bundles[index], index * ROWS
        now = _gather(constraints.states, bundle, VELOCITY)
        normal = _vectors(bundle.normal)
        u = _vectors(bundle.tangent)
        for place in range(first, first + bundle.points):
            now = _pushed(now, bundle, rows[place], normal, load(rows[place].impulse, 0))
        one, other = rows[first + SLIDE], rows[first + SLIDE + 1]
        now = _pushed(now, bundle, one, u, load(one.impulse, 0))
        now = _pushed(now, bundle, other, cross(normal, u), load(other.impulse, 0))
        for place in range(first + TWIST, first + (ROWS if bundle.has_rolling else ROLL)):
            now = _turned(now, rows[place], load(rows[place].impulse, 0))
        _scatter(constraints.states, bundle, now)


@inline
def _measure_gaps(bundle: AnyRecord, rows: Array, first: int, states: Array) -> None:
    """To first order in the movements, which for a ball is exact."""
    moved, normal = _gather(states, bundle, MOVEMENT), _vectors(bundle.normal)
    for point in range(bundle.points):
        gap = load(bundle.first_gaps, point * LANES) + _speed(moved, rows[first + point], normal)
        store(bundle.gaps, point * LANES, gap)


@inline
def _resist(
    now: _Motions, bundle: AnyRecord, rows: Array, first: int, pressure: Float8, leverage: Float8
) -> _Motions:
    """Friction and rolling resistance, under a load along the normal."""
    friction = load(bundle.friction, 0)
    twist = rows[first + TWIST]
    rolling = load(bundle.rolling, 0) * pressure
    limit = friction * leverage + rolling
    wanted = load(twist.impulse, 0) - load(twist.mass, 0) * _turning(now, twist)
    now = _turned(now, twist, _change_to(twist, max(min(wanted, limit), splat(0.0) - limit)))
    if bundle.has_rolling:
        one, other = rows[first + ROLL], rows[first + ROLL + 1]
        x, y = _within_circle(one, other, (_turning(now, one), _turning(now, other)), rolling)
        now = _turned(_turned(now, one, x), other, y)
    one, other, u = rows[first + SLIDE], rows[first + SLIDE + 1], _vectors(bundle.tangent)
    v = cross(_vectors(bundle.normal), u)
    speeds = _speed(now, one, u), _speed(now, other, v)
    x, y = _within_circle(one, other, speeds, friction * pressure)
    return _pushed(_pushed(now, bundle, one, u, x), bundle, other, v, y)


@subroutine
def _solve(constraints: Constraints, h: float, pushes: bool) -> None:
    rows, states, zero, one = constraints.rows, constraints.states, splat(0.0), splat(1.0)
    for index in range(len(constraints.bundles)):
        bundle, first = constraints.bundles[index], index * ROWS
        if not pushes:
            _measure_gaps(bundle, rows, first, states)
        now, normal = _gather(states, bundle, VELOCITY), _vectors(bundle.normal)
        rate = load(bundle.push_rate, 0) if pushes else zero
        hardness = load(bundle.hardness, 0) if pushes else one
        pressure = leverage = zero
        for point in range(bundle.points):
            row, gap = rows[first + point], load(bundle.gaps, point * LANES)
            # A point that is still apart may close its gap, and no more.
            push_speed = max(rate * gap, splat(-MAX_PUSH_SPEED))
            allowed = where_positive(gap, gap * splat(1 / h), push_speed)
            wanted = load(row.impulse, 0) - load(row.mass, 0) * (_speed(now, row, normal) + allowed)
            impulse = max(wanted * where_positive(gap, one, hardness), zero)
            now = _pushed(now, bundle, row, normal, _change_to(row, impulse))
            store(bundle.peaks, point * LANES, max(load(bundle.peaks, point * LANES), impulse))
            pressure = pressure + impulse
            leverage = leverage + impulse * load(bundle.levers, point * LANES)
        _scatter(states, bundle, _resist(now, bundle, rows, first, pressure, leverage))


@kernel("physics")
def solve_contacts(constraints: Constraints, tick: Tick) -> None:
    """Take a tick's substeps."""
    states, h = constraints.states, tick.dt / tick.substeps
    for _ in range(tick.substeps):
        for body in range(0, len(states), STATE_SIZE):
            velocity = load(states, body + VELOCITY) + load(states, body + ACCELERATION) * splat(h)
            store(states, body + VELOCITY, velocity * load(states, body + DAMPING))
        _warm_start(constraints)
        _solve(constraints, h, True)
        for body in range(0, len(states), STATE_SIZE):
            movement = load(states, body + MOVEMENT) + load(states, body + VELOCITY) * splat(h)
            store(states, body + MOVEMENT, movement)
        _solve(constraints, h, False)


@kernel("physics")
def rebound(constraints: Constraints) -> None:
    """Send apart the points that met at speed. This spoils the impulses, so keep them first."""
    rows, states, zero = constraints.rows, constraints.states, splat(0.0)
    for index in range(len(constraints.bundles)):
        bundle = constraints.bundles[index]
        if bundle.has_rebound:
            now, normal = _gather(states, bundle, VELOCITY), _vectors(bundle.normal)
            for step in range(REBOUND_PASSES * bundle.points):
                point = step % bundle.points
                row, speed = rows[index * ROWS + point], load(bundle.rebounds, point * LANES)
                peak = load(bundle.peaks, point * LANES)
                mass = where_positive(min(speed, peak), load(row.mass, 0), zero)
                lacking = speed - _speed(now, row, normal)
                impulse = max(load(row.impulse, 0) + mass * lacking, zero)
                now = _pushed(now, bundle, row, normal, _change_to(row, impulse))
            _scatter(states, bundle, now)
