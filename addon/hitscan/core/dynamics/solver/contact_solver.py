"""The stages of the contact solver that run on eight manifolds at a time.

The method is sequential impulses (projected Gauss-Seidel). For each row in turn, with Jacobian J,
effective mass m and accumulated impulse L:

    L' = clamp(L - m (J v + bias))
    v' = v + M^-1 J^T (L' - L)

`contact_constraints` gives J and m for each row, and `softness` the soft form of the update.
"""

from ...geometry.vectors import Vec3, cross, scale, sub
from ...runtime.arrays import Array
from ...runtime.compiler import inline, subroutine
from ...runtime.records import RecordArray
from ...runtime.simd import LANES, Float8, load, splat, square_root, store, where_positive
from ...settings import LENGTH_UNDERFLOW_32
from .body_states import DISPLACEMENT, VELOCITY, WideBodyPair, gather_bodies, scatter_bodies
from .contact_constraints import (
    FRICTION_ROW,
    ROLLING_ROW,
    ROWS_PER_BUNDLE,
    TWIST_ROW,
    ContactConstraints,
    JacobianRow,
    WideContact,
)
from .regions import Schedule, for_each_bundle
from .wide_vectors import clamp, load_vector, wide_add_product, wide_add_scaled, wide_dot


@inline
def _angular_speed(bodies: WideBodyPair, row: JacobianRow) -> Float8:
    """Return the angular part of a row's J v."""
    on_b = wide_dot(load_vector(row.angular_b), bodies.angular_b)
    return on_b - wide_dot(load_vector(row.angular_a), bodies.angular_a)


@inline
def relative_speed(bodies: WideBodyPair, row: JacobianRow, direction: Vec3) -> Float8:
    """Return a row's J v: the speed of B's surface against A's, along `direction`."""
    return wide_dot(direction, sub(bodies.linear_b, bodies.linear_a)) + _angular_speed(bodies, row)


@inline
def _apply_angular_impulse(bodies: WideBodyPair, row: JacobianRow, impulse: Float8) -> WideBodyPair:
    """Return the velocities after the angular part of an impulse along a row."""
    angular_a = wide_add_scaled(
        bodies.angular_a, load_vector(row.response_a), splat(-1.0) * impulse
    )
    angular_b = wide_add_scaled(bodies.angular_b, load_vector(row.response_b), impulse)
    return WideBodyPair(bodies.linear_a, angular_a, bodies.linear_b, angular_b)


@inline
def _apply_linear_impulse(bodies: WideBodyPair, bundle: WideContact, impulse: Vec3) -> WideBodyPair:
    """Return the velocities after an impulse on B's centre of mass, and its opposite on A's."""
    opposite = scale(impulse, splat(-1.0))
    linear_a = wide_add_product(bodies.linear_a, opposite, load_vector(bundle.inverse_mass_a))
    linear_b = wide_add_product(bodies.linear_b, impulse, load_vector(bundle.inverse_mass_b))
    return WideBodyPair(linear_a, bodies.angular_a, linear_b, bodies.angular_b)


@inline
def apply_impulse(
    bodies: WideBodyPair, bundle: WideContact, row: JacobianRow, direction: Vec3, impulse: Float8
) -> WideBodyPair:
    """Return the velocities after an impulse along a row: v + M^-1 J^T impulse."""
    pushed = _apply_linear_impulse(bodies, bundle, scale(direction, impulse))
    return _apply_angular_impulse(pushed, row, impulse)


@inline
def update_impulse(row: JacobianRow, impulse: Float8) -> Float8:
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
    return update_impulse(row_u, x * factor), update_impulse(row_v, y * factor)


@inline
def apply_accumulated(
    bodies: WideBodyPair,
    bundle: WideContact,
    rows: RecordArray[JacobianRow],
    first: int,
    factor: Float8,
) -> WideBodyPair:
    """Return `bodies` after `factor` times the accumulated impulses of all of a bundle's rows."""
    normal, u, total = load_vector(bundle.normal), load_vector(bundle.tangent), splat(0.0)
    for number in range(first, first + bundle.point_count):
        impulse = load(rows[number].impulse, 0) * factor
        bodies, total = _apply_angular_impulse(bodies, rows[number], impulse), total + impulse
    for number in range(FRICTION_ROW, ROWS_PER_BUNDLE if bundle.has_rolling else ROLLING_ROW):
        row = rows[first + number]
        bodies = _apply_angular_impulse(bodies, row, load(row.impulse, 0) * factor)
    along_u = load(rows[first + FRICTION_ROW].impulse, 0) * factor
    along_v = load(rows[first + FRICTION_ROW + 1].impulse, 0) * factor
    linear = wide_add_scaled(
        wide_add_scaled(scale(normal, total), u, along_u), cross(normal, u), along_v
    )
    return _apply_linear_impulse(bodies, bundle, linear)


@inline
def _warm_start(index: int, contacts: ContactConstraints, states: Array) -> None:
    bundle, first = contacts.bundles[index], index * ROWS_PER_BUNDLE
    bodies = gather_bodies(states, bundle.index_a, bundle.index_b, VELOCITY)
    bodies = apply_accumulated(bodies, bundle, contacts.rows, first, splat(1.0))
    scatter_bodies(states, bundle.index_a, bundle.index_b, VELOCITY, bodies)


@inline
def warm_start_contacts(schedule: Schedule, contacts: ContactConstraints, states: Array) -> None:
    """Apply every contact row's accumulated impulse to the velocities in `states`."""
    for_each_bundle(schedule, _warm_start, (contacts, states))


@inline
def update_separations(
    bundle: WideContact, rows: RecordArray[JacobianRow], first: int, states: Array
) -> None:
    """Update each point's separation from the bodies' displacements x in this tick: s = s0 + J x.

    The formula is of first order in x, which is exact for a sphere. The rows start at `first`.
    """
    moved = gather_bodies(states, bundle.index_a, bundle.index_b, DISPLACEMENT)
    normal = load_vector(bundle.normal)
    for point in range(bundle.point_count):
        base = load(bundle.base_separations, point * LANES)
        separation = base + relative_speed(moved, rows[first + point], normal)
        store(bundle.separations, point * LANES, separation)


@inline
def solve_friction(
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
    change = update_impulse(twist, clamp(impulse, limit))
    bodies = _apply_angular_impulse(bodies, twist, change)
    if bundle.has_rolling:
        row_u, row_v = rows[first + ROLLING_ROW], rows[first + ROLLING_ROW + 1]
        speeds = _angular_speed(bodies, row_u), _angular_speed(bodies, row_v)
        x, y = _solve_row_pair(row_u, row_v, speeds, rolling_limit)
        bodies = _apply_angular_impulse(_apply_angular_impulse(bodies, row_u, x), row_v, y)
    row_u, row_v = rows[first + FRICTION_ROW], rows[first + FRICTION_ROW + 1]
    u = load_vector(bundle.tangent)
    v = cross(load_vector(bundle.normal), u)
    speeds = relative_speed(bodies, row_u, u), relative_speed(bodies, row_v, v)
    x, y = _solve_row_pair(row_u, row_v, speeds, friction * normal_impulse)
    return apply_impulse(apply_impulse(bodies, bundle, row_u, u, x), bundle, row_v, v, y)


@inline
def _iterate(
    index: int, contacts: ContactConstraints, states: Array, h: float, use_bias: bool
) -> None:
    """Run one solver iteration over a bundle: the normal rows, and then friction.

    With R = L - m J v, the normal impulse of a point at separation s becomes this, or 0 if greater:

        s > 0 (speculative)   R - m s / h, which closes the gap and no more
        s <= 0, `use_bias`    min(mass_scale (R + min(-m bias_rate s, max_bias)), R + m max_push)
        s <= 0, relaxing      R

    So a contact is a stiff spring under its load, but an overlap beyond that opens only slowly.
    Relaxing leaves alone a speculative point that has no impulse, so that it keeps the speed at
    which it will bounce.
    """
    rows, zero = contacts.rows, splat(0.0)
    bundle, first = contacts.bundles[index], index * ROWS_PER_BUNDLE
    if not use_bias:  # the positions have just been integrated
        update_separations(bundle, rows, first, states)
    bodies = gather_bodies(states, bundle.index_a, bundle.index_b, VELOCITY)
    normal = load_vector(bundle.normal)
    normal_impulse = normal_moment = zero
    for point in range(bundle.point_count):
        row, start = rows[first + point], point * LANES
        separation = load(bundle.separations, start)
        mass, last = load(row.effective_mass, 0), load(row.impulse, 0)
        rigid = last - mass * relative_speed(bodies, row, normal)
        speculative = rigid - mass * separation * splat(1 / h)
        if use_bias:
            bias = mass * load(bundle.bias_rate, 0) * (zero - separation)
            soft = (rigid + min(bias, load(bundle.max_bias, 0))) * load(bundle.mass_scale, 0)
            rigid = min(soft, rigid + mass * load(bundle.max_push, 0))
        else:
            speculative = where_positive(last, speculative, zero)
        impulse = max(where_positive(separation, speculative, rigid), zero)
        bodies = apply_impulse(bodies, bundle, row, normal, update_impulse(row, impulse))
        largest = max(load(bundle.max_normal_impulses, start), impulse)
        store(bundle.max_normal_impulses, start, largest)
        normal_impulse = normal_impulse + impulse
        normal_moment = normal_moment + impulse * load(bundle.lever_arms, start)
    bodies = solve_friction(bodies, bundle, rows, first, normal_impulse, normal_moment)
    scatter_bodies(states, bundle.index_a, bundle.index_b, VELOCITY, bodies)


@subroutine
def iterate_contacts(
    schedule: Schedule, contacts: ContactConstraints, states: Array, h: float, use_bias: bool
) -> None:
    """Run one iteration over every contact. `h` is the substep, in seconds.

    With `use_bias`, contacts are soft and push overlaps apart. Without it, they relax: they are
    rigid and do not push, so that pushing apart adds no energy.
    """
    for_each_bundle(schedule, _iterate, (contacts, states, h, use_bias))
