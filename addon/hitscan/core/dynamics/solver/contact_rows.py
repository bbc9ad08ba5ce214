"""Working out the Jacobians and the effective masses of eight contact manifolds at a time.

`contact_constraints` gives the formula of each row.
"""

from typing import NamedTuple

from ...geometry.vectors import Vec3, add, cross, multiply_components, scale, sub
from ...runtime.arrays import Array
from ...runtime.compiler import inline, subroutine
from ...runtime.simd import LANES, Float8, load, splat, square_root, store, where_positive
from .body_states import INVERSE_MASS, PRODUCTS, WideBodyPair, gather_bodies
from .contact_constraints import (
    FRICTION_ROW,
    ROLLING_ROW,
    ROWS_PER_BUNDLE,
    TWIST_ROW,
    ContactConstraints,
    JacobianRow,
)
from .wide_vectors import (
    apply_symmetric,
    load_vector,
    reciprocal,
    store_vector,
    wide_add_scaled,
    wide_dot,
    wide_length,
)


class _InverseMasses(NamedTuple):
    """The INVERSE_MASS and the PRODUCTS of eight pairs of bodies."""

    diagonal: WideBodyPair
    products: WideBodyPair


@inline
def _linear_response(inverse: _InverseMasses, direction: Vec3) -> Float8:
    """Return the linear part of J M^-1 J^T for a row along a unit direction."""
    both = add(inverse.diagonal.linear_a, inverse.diagonal.linear_b)
    return wide_dot(multiply_components(direction, direction), both)


@inline
def _write_row(
    row: JacobianRow, inverse: _InverseMasses, angular_a: Vec3, angular_b: Vec3, impulse: Float8
) -> Float8:
    """Write a row, except its effective mass. Return the angular part of J M^-1 J^T."""
    diagonal, products = inverse
    response_a = apply_symmetric(diagonal.angular_a, products.angular_a, angular_a)
    response_b = apply_symmetric(diagonal.angular_b, products.angular_b, angular_b)
    store_vector(row.angular_a, angular_a)
    store_vector(row.angular_b, angular_b)
    store_vector(row.response_a, response_a)
    store_vector(row.response_b, response_b)
    store(row.impulse, 0, impulse)
    return wide_dot(angular_a, response_a) + wide_dot(angular_b, response_b)


@inline
def _share_effective_mass(
    row_u: JacobianRow, row_v: JacobianRow, k_uu: Float8, k_vv: Float8, k_linear: Float8
) -> None:
    """Write the effective mass of two rows whose impulses are clamped together.

    So that neither direction is favoured, they share one: 1 over the larger eigenvalue of their
    2 x 2 matrix K = J M^-1 J^T. `k_linear` is what the linear parts add to K's diagonal.
    """
    k_uv = wide_dot(load_vector(row_u.angular_a), load_vector(row_v.response_a))
    k_uv = k_uv + wide_dot(load_vector(row_u.angular_b), load_vector(row_v.response_b))
    mean = (k_uu + k_vv) * splat(0.5)
    # The ratios keep the squares of a grain's inverse inertia within float32.
    spread, coupling = (k_uu - mean) / mean, k_uv / mean
    excess = where_positive(mean, square_root(spread * spread + coupling * coupling), mean)
    mass = reciprocal(k_linear + mean + mean * excess)
    store(row_u.effective_mass, 0, mass)
    store(row_v.effective_mass, 0, mass)


@subroutine
def write_rows(contacts: ContactConstraints, states: Array, index: int) -> None:
    """Write all the rows of one bundle from its `WideManifold`.

    Friction acts at the friction centre: the mean of the points, weighted toward those that touch.
    """
    bundle, manifold, zero = contacts.bundles[index], contacts.manifolds[index], splat(0.0)
    rows = contacts.rows[index * ROWS_PER_BUNDLE :]
    inverse = _InverseMasses(
        gather_bodies(states, bundle.index_a, bundle.index_b, INVERSE_MASS),
        gather_bodies(states, bundle.index_a, bundle.index_b, PRODUCTS),
    )
    store_vector(bundle.inverse_mass_a, inverse.diagonal.linear_a)
    store_vector(bundle.inverse_mass_b, inverse.diagonal.linear_b)
    normal, a_to_b = load_vector(bundle.normal), load_vector(manifold.a_to_b)
    weighted_arms, total_weight = (zero, zero, zero), zero
    for point in range(bundle.point_count):
        arm, weight = load_vector(manifold.arms[point]), load(manifold.weights, point * LANES)
        impulse = load(manifold.normal_impulses, point * LANES)
        k = _write_row(
            rows[point], inverse, cross(add(a_to_b, arm), normal), cross(arm, normal), impulse
        )
        mass = reciprocal(_linear_response(inverse, normal) + k)
        store(rows[point].effective_mass, 0, where_positive(weight, mass, zero))
        weighted_arms = wide_add_scaled(weighted_arms, arm, weight)
        total_weight = total_weight + weight

    arm_b = scale(weighted_arms, reciprocal(total_weight))
    for point in range(bundle.point_count):
        lever = sub(load_vector(manifold.arms[point]), arm_b)
        store(bundle.lever_arms, point * LANES, wide_length(lever))
    u, arm_a = load_vector(bundle.tangent), add(a_to_b, arm_b)
    v, linear = cross(normal, u), load_vector(manifold.linear_impulse)
    row_u, row_v = rows[FRICTION_ROW], rows[FRICTION_ROW + 1]
    k_uu = _write_row(row_u, inverse, cross(arm_a, u), cross(arm_b, u), wide_dot(linear, u))
    k_vv = _write_row(row_v, inverse, cross(arm_a, v), cross(arm_b, v), wide_dot(linear, v))
    k_linear = max(_linear_response(inverse, u), _linear_response(inverse, v))
    _share_effective_mass(row_u, row_v, k_uu, k_vv, k_linear)
    angular = load_vector(manifold.angular_impulse)
    k = _write_row(rows[TWIST_ROW], inverse, normal, normal, wide_dot(angular, normal))
    store(rows[TWIST_ROW].effective_mass, 0, reciprocal(k))
    if bundle.has_rolling:
        on_a = load(manifold.rolling_a, 0) * wide_length(arm_a)
        resistance = max(on_a, load(manifold.rolling_b, 0) * wide_length(arm_b))
        store(bundle.rolling_resistance, 0, resistance)
        row_u, row_v = rows[ROLLING_ROW], rows[ROLLING_ROW + 1]
        k_uu = _write_row(row_u, inverse, u, u, wide_dot(angular, u))
        k_vv = _write_row(row_v, inverse, v, v, wide_dot(angular, v))
        _share_effective_mass(row_u, row_v, k_uu, k_vv, zero)
