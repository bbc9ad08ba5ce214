"""Products of a joint's rows with velocities and masses. `joint_constraints` has the formulas."""

from ...geometry.vectors import Vec3, add, multiply_components, sub
from ...runtime.compiler import inline
from ...runtime.records import RecordArray
from ...runtime.simd import LANES, Float8, load, multiply_add, splat, store, where_positive
from ..joints.records import FIRST_ANGLE
from ..settings import JOINT_REGULARIZATION
from .body_states import WideBodyPair
from .joint_constraints import JointRow, WideJoint, WideJointSide
from .wide_vectors import apply_symmetric, load_vector, reciprocal, wide_add_scaled, wide_dot


@inline
def _turn_from(side: WideJointSide, impulse: Vec3) -> Vec3:
    diagonal, products = load_vector(side.inertia_diagonal), load_vector(side.inertia_products)
    return apply_symmetric(diagonal, products, impulse)


@inline
def velocity_change(bundle: WideJoint, impulse: tuple[Vec3, Vec3, Vec3]) -> WideBodyPair:
    """Return what body A loses, and what body B gains, by an impulse in the form of a Jacobian."""
    linear, angular_a, angular_b = impulse
    return WideBodyPair(
        multiply_components(linear, load_vector(bundle.a.inverse_mass)),
        _turn_from(bundle.a, angular_a),
        multiply_components(linear, load_vector(bundle.b.inverse_mass)),
        _turn_from(bundle.b, angular_b),
    )


@inline
def after_change(bodies: WideBodyPair, change: WideBodyPair) -> WideBodyPair:
    """Return the bodies' velocities after a `velocity_change`."""
    return WideBodyPair(
        sub(bodies.linear_a, change.linear_a),
        sub(bodies.angular_a, change.angular_a),
        add(bodies.linear_b, change.linear_b),
        add(bodies.angular_b, change.angular_b),
    )


@inline
def speed_change(row: JointRow, change: WideBodyPair) -> Float8:
    """Return what a `velocity_change` adds to a row's speed."""
    linear = wide_dot(load_vector(row.linear), add(change.linear_a, change.linear_b))
    on_a = wide_dot(load_vector(row.angular_a), change.angular_a)
    return linear + on_a + wide_dot(load_vector(row.angular_b), change.angular_b)


@inline
def row_speed(row: JointRow, bodies: WideBodyPair) -> Float8:
    """Return J v: the rate at which a row's coordinate grows."""
    linear = wide_dot(load_vector(row.linear), sub(bodies.linear_b, bodies.linear_a))
    on_a = wide_dot(load_vector(row.angular_a), bodies.angular_a)
    return linear + wide_dot(load_vector(row.angular_b), bodies.angular_b) - on_a


@inline
def no_impulse() -> tuple[Vec3, Vec3, Vec3]:
    """Return an impulse of zero, in the form of a Jacobian: linear, angular on A, angular on B."""
    zero = splat(0.0), splat(0.0), splat(0.0)
    return zero, zero, zero


@inline
def add_impulse(
    total: tuple[Vec3, Vec3, Vec3], row: JointRow, impulse: Float8
) -> tuple[Vec3, Vec3, Vec3]:
    """Return `total` plus J^T `impulse`."""
    return (
        wide_add_scaled(total[0], load_vector(row.linear), impulse),
        wide_add_scaled(total[1], load_vector(row.angular_a), impulse),
        wide_add_scaled(total[2], load_vector(row.angular_b), impulse),
    )


@inline
def _sweep(rows: RecordArray[JointRow], count: int, pivot: int, least: Float8) -> None:
    """Eliminate one row from W, in the lanes where it is locked. Its pivot is at least `least`."""
    own, zero = rows[pivot], splat(0.0)
    is_locked, diagonal = load(own.is_locked, 0), load(own.swept, pivot * LANES)
    inverse = is_locked * reciprocal(max(diagonal, least))
    for i in range(count):
        factor = zero - load(own.swept, i * LANES) * inverse
        for j in range(count if i != pivot else 0):
            start = j * LANES
            reduced = multiply_add(factor, load(own.swept, start), load(rows[i].swept, start))
            store(rows[i].swept, start, reduced)
    for i in range(count):
        value = load(own.swept, i * LANES) * where_positive(is_locked, inverse, splat(1.0))
        store(own.swept, i * LANES, value)
        store(rows[i].swept, pivot * LANES, value)
    store(own.swept, pivot * LANES, where_positive(is_locked, zero - inverse, diagonal))


@inline
def write_swept_matrix(bundle: WideJoint, rows: RecordArray[JointRow], count: int) -> None:
    """Write W into a bundle's first `count` rows, from their Jacobians.

    K's diagonal is raised a little, which keeps W finite where a body's own locks repeat a joint's.
    """
    for i in range(count):
        row = rows[i]
        jacobian = load_vector(row.linear), load_vector(row.angular_a), load_vector(row.angular_b)
        change = velocity_change(bundle, jacobian)
        for j in range(i):
            coupling = speed_change(rows[j], change)
            store(row.swept, j * LANES, coupling)
            store(rows[j].swept, i * LANES, coupling)
        diagonal = speed_change(row, change)
        floor = load(bundle.least_linear if i < FIRST_ANGLE else bundle.least_angular, 0)
        least = multiply_add(diagonal, splat(JOINT_REGULARIZATION), floor)
        store(row.swept, i * LANES, diagonal + least)
        store(row.least_pivot, 0, least)
    for pivot in range(count):
        if bundle.locked_rows >> pivot & 1:
            _sweep(rows, count, pivot, load(rows[pivot].least_pivot, 0))
