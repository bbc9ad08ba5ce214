"""The stages of the contact solver that run on eight manifolds at a time.

The method is sequential impulses (projected Gauss-Seidel). For each row in turn, with Jacobian J,
effective mass m and accumulated impulse L:

    L' = clamp(L - m (J v + bias))
    v' = v + M^-1 J^T (L' - L)

`contact_constraints` gives J and m for each row, and `softness` the soft form of the update.
"""

from ...geometry.vectors import Vec3, add, add_scaled, cross, dot, multiply_components, scale, sub
from ...runtime.arrays import Array
from ...runtime.compiler import inline, subroutine
from ...runtime.records import RecordArray
from ...runtime.simd import LANES, Float8, load, splat, square_root, store, where_positive
from ...settings import LENGTH_UNDERFLOW_32, MAX_DEPENETRATION_SPEED, RESTITUTION_ITERATIONS
from .body_states import DISPLACEMENT, VELOCITY, WideBodyPair, gather_bodies, scatter_velocities
from .contact_constraints import (
    FRICTION_ROW,
    ROLLING_ROW,
    ROWS_PER_BUNDLE,
    TWIST_ROW,
    ContactConstraints,
    JacobianRow,
    WideContact,
)


@inline
def _load_vector(values: Array) -> Vec3:
    """Return a record's field of eight vectors as three SIMD values: x, y and z."""
    return load(values, 0), load(values, LANES), load(values, 2 * LANES)


@inline
def _angular_speed(bodies: WideBodyPair, row: JacobianRow) -> Float8:
    """Return the angular part of a row's J v."""
    on_b = dot(_load_vector(row.angular_b), bodies.angular_b)
    return on_b - dot(_load_vector(row.angular_a), bodies.angular_a)


@inline
def _relative_speed(bodies: WideBodyPair, row: JacobianRow, direction: Vec3) -> Float8:
    """Return a row's J v: the speed of B's surface against A's, along `direction`."""
    return dot(direction, sub(bodies.linear_b, bodies.linear_a)) + _angular_speed(bodies, row)


@inline
def _apply_angular_impulse(bodies: WideBodyPair, row: JacobianRow, impulse: Float8) -> WideBodyPair:
    """Return the velocities after the angular part of an impulse along a row."""
    angular_a = sub(bodies.angular_a, scale(_load_vector(row.response_a), impulse))
    angular_b = add_scaled(bodies.angular_b, _load_vector(row.response_b), impulse)
    return WideBodyPair(bodies.linear_a, angular_a, bodies.linear_b, angular_b)


@inline
def _apply_impulse(
    bodies: WideBodyPair, bundle: WideContact, row: JacobianRow, direction: Vec3, impulse: Float8
) -> WideBodyPair:
    """Return the velocities after an impulse along a row: v + M^-1 J^T impulse."""
    along = scale(direction, impulse)
    linear_a = sub(bodies.linear_a, multiply_components(along, _load_vector(bundle.inverse_mass_a)))
    linear_b = add(bodies.linear_b, multiply_components(along, _load_vector(bundle.inverse_mass_b)))
    pushed = WideBodyPair(linear_a, bodies.angular_a, linear_b, bodies.angular_b)
    return _apply_angular_impulse(pushed, row, impulse)


@inline
def _update_impulse(row: JacobianRow, impulse: Float8) -> Float8:
    """Store a row's new accumulated impulse, and return the new one less the old."""
    change = impulse - load(row.impulse, 0)
    store(row.impulse, 0, impulse)
    return change


@inline
def _solve_row_pair(
    row_u: JacobianRow, row_v: JacobianRow, speeds: tuple[Float8, Float8], limit: Float8
) -> tuple[Float8, Float8]:
    """Update two rows' impulses to cancel their `speeds`, and return the change in each.

    The two impulses are clamped together, to a circle of radius `limit`.
    """
    x = load(row_u.impulse, 0) - load(row_u.effective_mass, 0) * speeds[0]
    y = load(row_v.impulse, 0) - load(row_v.effective_mass, 0) * speeds[1]
    factor = min(limit / (square_root(x * x + y * y) + splat(LENGTH_UNDERFLOW_32)), splat(1.0))
    return _update_impulse(row_u, x * factor), _update_impulse(row_v, y * factor)


@subroutine
def warm_start_contacts(contacts: ContactConstraints, states: Array) -> None:
    """Apply every contact row's accumulated impulse to the velocities in `states`."""
    rows = contacts.rows
    for index in range(len(contacts.bundles)):
        bundle, first = contacts.bundles[index], index * ROWS_PER_BUNDLE
        bodies = gather_bodies(states, bundle.index_a, bundle.index_b, VELOCITY)
        normal = _load_vector(bundle.normal)
        u = _load_vector(bundle.tangent)
        for number in range(first, first + bundle.point_count):
            row = rows[number]
            bodies = _apply_impulse(bodies, bundle, row, normal, load(row.impulse, 0))
        row_u, row_v = rows[first + FRICTION_ROW], rows[first + FRICTION_ROW + 1]
        bodies = _apply_impulse(bodies, bundle, row_u, u, load(row_u.impulse, 0))
        bodies = _apply_impulse(bodies, bundle, row_v, cross(normal, u), load(row_v.impulse, 0))
        end = first + (ROWS_PER_BUNDLE if bundle.has_rolling else ROLLING_ROW)
        for number in range(first + TWIST_ROW, end):
            bodies = _apply_angular_impulse(bodies, rows[number], load(rows[number].impulse, 0))
        scatter_velocities(states, bundle.index_a, bundle.index_b, bodies)


@inline
def _update_separations(
    bundle: WideContact, rows: RecordArray[JacobianRow], first: int, states: Array
) -> None:
    """Update each point's separation from the bodies' displacements x in this tick: s = s0 + J x.

    The formula is of first order in x, which is exact for a sphere. The rows start at `first`.
    """
    moved = gather_bodies(states, bundle.index_a, bundle.index_b, DISPLACEMENT)
    normal = _load_vector(bundle.normal)
    for point in range(bundle.point_count):
        base = load(bundle.base_separations, point * LANES)
        separation = base + _relative_speed(moved, rows[first + point], normal)
        store(bundle.separations, point * LANES, separation)


@inline
def _solve_friction(
    bodies: WideBodyPair,
    bundle: WideContact,
    rows: RecordArray[JacobianRow],
    first: int,
    normal_impulse: Float8,
    normal_moment: Float8,
) -> WideBodyPair:
    """Solve a bundle's twisting, rolling and sliding friction, and return the new velocities.

    `normal_impulse` is the sum of the points' normal impulses, and `normal_moment` is the sum of
    each times its lever arm. Coulomb's law then limits the impulses:

        |twisting| <= friction normal_moment + rolling_resistance normal_impulse
        |rolling|  <= rolling_resistance normal_impulse
        |sliding|  <= friction normal_impulse
    """
    friction = load(bundle.friction, 0)
    twist = rows[first + TWIST_ROW]
    rolling_limit = load(bundle.rolling_resistance, 0) * normal_impulse
    limit = friction * normal_moment + rolling_limit
    impulse = load(twist.impulse, 0) - load(twist.effective_mass, 0) * _angular_speed(bodies, twist)
    change = _update_impulse(twist, max(min(impulse, limit), splat(0.0) - limit))
    bodies = _apply_angular_impulse(bodies, twist, change)
    if bundle.has_rolling:
        row_u, row_v = rows[first + ROLLING_ROW], rows[first + ROLLING_ROW + 1]
        speeds = _angular_speed(bodies, row_u), _angular_speed(bodies, row_v)
        x, y = _solve_row_pair(row_u, row_v, speeds, rolling_limit)
        bodies = _apply_angular_impulse(_apply_angular_impulse(bodies, row_u, x), row_v, y)
    row_u, row_v = rows[first + FRICTION_ROW], rows[first + FRICTION_ROW + 1]
    u = _load_vector(bundle.tangent)
    v = cross(_load_vector(bundle.normal), u)
    speeds = _relative_speed(bodies, row_u, u), _relative_speed(bodies, row_v, v)
    x, y = _solve_row_pair(row_u, row_v, speeds, friction * normal_impulse)
    return _apply_impulse(_apply_impulse(bodies, bundle, row_u, u, x), bundle, row_v, v, y)


@subroutine
def _iterate(contacts: ContactConstraints, states: Array, h: float, use_bias: bool) -> None:
    """Run one solver iteration over every bundle: the normal rows, and then friction.

    For a point at separation s, the normal impulse becomes L' = max(k (L - m (J v + bias)), 0):

        s > 0 (speculative)   bias = s / h, which closes the gap and no more       k = 1
        s <= 0, `use_bias`    bias = max(bias_rate s, -MAX_DEPENETRATION_SPEED)    k = mass_scale
        s <= 0, relaxing      bias = 0                                             k = 1
    """
    rows, zero, one = contacts.rows, splat(0.0), splat(1.0)
    for index in range(len(contacts.bundles)):
        bundle, first = contacts.bundles[index], index * ROWS_PER_BUNDLE
        if not use_bias:  # the positions have just been integrated
            _update_separations(bundle, rows, first, states)
        bodies = gather_bodies(states, bundle.index_a, bundle.index_b, VELOCITY)
        normal = _load_vector(bundle.normal)
        bias_rate = load(bundle.bias_rate, 0) if use_bias else zero
        mass_scale = load(bundle.mass_scale, 0) if use_bias else one
        normal_impulse = normal_moment = zero
        for point in range(bundle.point_count):
            row, start = rows[first + point], point * LANES
            separation = load(bundle.separations, start)
            soft_bias = max(bias_rate * separation, splat(-MAX_DEPENETRATION_SPEED))
            bias = where_positive(separation, separation * splat(1 / h), soft_bias)
            speed = _relative_speed(bodies, row, normal)
            rigid = load(row.impulse, 0) - load(row.effective_mass, 0) * (speed + bias)
            impulse = max(rigid * where_positive(separation, one, mass_scale), zero)
            bodies = _apply_impulse(bodies, bundle, row, normal, _update_impulse(row, impulse))
            largest = max(load(bundle.max_normal_impulses, start), impulse)
            store(bundle.max_normal_impulses, start, largest)
            normal_impulse = normal_impulse + impulse
            normal_moment = normal_moment + impulse * load(bundle.lever_arms, start)
        bodies = _solve_friction(bodies, bundle, rows, first, normal_impulse, normal_moment)
        scatter_velocities(states, bundle.index_a, bundle.index_b, bodies)


@inline
def solve_contacts(contacts: ContactConstraints, states: Array, h: float) -> None:
    """Run one iteration with soft contacts that push overlaps apart. `h` is the substep, in s."""
    _iterate(contacts, states, h, True)


@inline
def relax_contacts(contacts: ContactConstraints, states: Array, h: float) -> None:
    """Run one iteration with rigid contacts and no push, so that pushing apart adds no energy."""
    _iterate(contacts, states, h, False)


@subroutine
def apply_restitution(contacts: ContactConstraints, states: Array) -> None:
    """Make the points that met at speed, and took an impulse, part at their restitution speed.

    The update is L' = max(L + m (restitution_speed - J v), 0). It overwrites the accumulated
    impulses, so `store_contact_impulses` must run first.
    """
    rows, zero = contacts.rows, splat(0.0)
    for index in range(len(contacts.bundles)):
        bundle = contacts.bundles[index]
        if bundle.has_restitution:
            bodies = gather_bodies(states, bundle.index_a, bundle.index_b, VELOCITY)
            normal = _load_vector(bundle.normal)
            for step in range(RESTITUTION_ITERATIONS * bundle.point_count):
                point = step % bundle.point_count
                row = rows[index * ROWS_PER_BUNDLE + point]
                target = load(bundle.restitution_speeds, point * LANES)
                largest = load(bundle.max_normal_impulses, point * LANES)
                mass = where_positive(min(target, largest), load(row.effective_mass, 0), zero)
                shortfall = target - _relative_speed(bodies, row, normal)
                impulse = max(load(row.impulse, 0) + mass * shortfall, zero)
                bodies = _apply_impulse(bodies, bundle, row, normal, _update_impulse(row, impulse))
            scatter_velocities(states, bundle.index_a, bundle.index_b, bodies)
