"""Point constraints: ball joints with no limits, no drives and no breaking load, eight at a time.

Ropes and nets have thousands of these. The general solver would give the same result, but its
rows take over twice the memory, and a large net then waits for the cache. Here, with arms r,

    C = x_b + r_b - x_a - r_a
    u = v_b + w_b x r_b - v_a - w_a x r_a
    K = M_a^-1 + M_b^-1 - [r_a] I_a^-1 [r_a] - [r_b] I_b^-1 [r_b]

and the accumulated impulse p changes by

    -mass_scale K^-1 (u + bias_rate C) - (1 - mass_scale) p.
"""

from typing import TypeAlias

from ...geometry.vectors import Vec3, add, cross, multiply_components, scale, sub
from ...runtime.arrays import Array
from ...runtime.compiler import inline, subroutine
from ...runtime.records import Record, RecordArray
from ...runtime.simd import Float8, load, multiply_add, splat
from ..settings import JOINT_REGULARIZATION
from .body_states import DISPLACEMENT, VELOCITY, WideBodyPair, gather_bodies, scatter_bodies
from .regions import Schedule, for_each_bundle
from .softness import Softness
from .wide_rotations import rotation_change, wide_from_rotation_vector
from .wide_vectors import (
    WideFloat,
    WideInt,
    WideVector,
    apply_symmetric,
    load_vector,
    reciprocal,
    store_vector,
    wide_add_scaled,
)


class WidePointSide(Record):
    """One body of each of eight point constraints. The fields are those of a `WideJointSide`."""

    index: WideInt
    arm: WideVector
    turned_arm: WideVector  # the arm after the body's turn in this tick so far
    inverse_mass: WideVector
    inertia_diagonal: WideVector
    inertia_products: WideVector


class WidePoint(Record):
    """A bundle of eight point constraints that share no dynamic body."""

    a: WidePointSide
    b: WidePointSide
    impulse: WideVector
    lower: WideVector  # with `inverse_pivots`, K = L D L^T: L's elements yx, zx and zy, and 1 / D
    inverse_pivots: WideVector
    error: WideVector  # C less the slack, which is the stretch of the joint's spring
    separation: WideVector  # C at the start of the tick, less the present slack
    drift: WideVector  # the change in the slack in one substep
    least_pivot: WideFloat  # the K that is only rounding error
    slack: WideVector  # with `size` and `softening`, as in a `WideJoint` and its rows
    size: WideFloat
    softening: WideFloat


PointConstraints: TypeAlias = RecordArray[WidePoint]


@inline
def _turn_from(side: WidePointSide, impulse: Vec3) -> Vec3:
    """Return the change in a body's angular velocity from an impulse at the end of its arm."""
    diagonal, products = load_vector(side.inertia_diagonal), load_vector(side.inertia_products)
    return apply_symmetric(diagonal, products, cross(load_vector(side.turned_arm), impulse))


@inline
def _angular_response(bundle: WidePoint, impulse: Vec3) -> Vec3:
    """Return the part of K `impulse` that comes from the bodies' turning."""
    on_a = cross(_turn_from(bundle.a, impulse), load_vector(bundle.a.turned_arm))
    return add(on_a, cross(_turn_from(bundle.b, impulse), load_vector(bundle.b.turned_arm)))


@inline
def _inverse_pivot(bundle: WidePoint, diagonal: Float8, eliminated: Float8) -> Float8:
    """Return 1 over a diagonal element of K, raised a little, less what earlier rows eliminate."""
    least = multiply_add(diagonal, splat(JOINT_REGULARIZATION), load(bundle.least_pivot, 0))
    return reciprocal(max(diagonal + least - eliminated, least))


@inline
def _factorize(bundle: WidePoint) -> None:
    """Write the factors L and D of a bundle's K."""
    zero, one = splat(0.0), splat(1.0)
    linear = add(load_vector(bundle.a.inverse_mass), load_vector(bundle.b.inverse_mass))
    xx, yx, zx = _angular_response(bundle, (one, zero, zero))
    _, yy, zy = _angular_response(bundle, (zero, one, zero))
    zz = _angular_response(bundle, (zero, zero, one))[2]
    inverse_x = _inverse_pivot(bundle, linear[0] + xx, zero)
    l_yx, l_zx = yx * inverse_x, zx * inverse_x
    inverse_y = _inverse_pivot(bundle, linear[1] + yy, l_yx * yx)
    reduced_zy = zy - l_zx * yx
    l_zy = reduced_zy * inverse_y
    inverse_z = _inverse_pivot(bundle, linear[2] + zz, l_zx * zx + l_zy * reduced_zy)
    store_vector(bundle.lower, (l_yx, l_zx, l_zy))
    store_vector(bundle.inverse_pivots, (inverse_x, inverse_y, inverse_z))


@inline
def _impulse_for(bundle: WidePoint, speed: Vec3) -> Vec3:
    """Return K^-1 `speed`, by forward and back substitution."""
    l_yx, l_zx, l_zy = load_vector(bundle.lower)
    forward_y = speed[1] - l_yx * speed[0]
    forward = speed[0], forward_y, speed[2] - l_zx * speed[0] - l_zy * forward_y
    x, y, z = multiply_components(forward, load_vector(bundle.inverse_pivots))
    y = y - l_zy * z
    return x - l_yx * y - l_zx * z, y, z


@inline
def _turn_arm(side: WidePointSide, translation: Vec3, turn: Vec3) -> Vec3:
    """Write a side's turned arm, and return how far the end of that arm has moved in this tick."""
    change = rotation_change(wide_from_rotation_vector(turn), load_vector(side.arm))
    store_vector(side.turned_arm, add(load_vector(side.arm), change))
    return add(translation, change)


@subroutine
def update_points(bundle: WidePoint, states: Array) -> None:
    """Write the arms, the error and the factors of K of a bundle, for where its bodies now are."""
    moved = gather_bodies(states, bundle.a.index, bundle.b.index, DISPLACEMENT)
    end_a = _turn_arm(bundle.a, moved.linear_a, moved.angular_a)
    end_b = _turn_arm(bundle.b, moved.linear_b, moved.angular_b)
    store_vector(bundle.error, add(load_vector(bundle.separation), sub(end_b, end_a)))
    _factorize(bundle)


@inline
def _apply_impulse(bundle: WidePoint, bodies: WideBodyPair, impulse: Vec3, states: Array) -> None:
    """Write into `states` the velocities of `bodies` after an impulse on B, and its reaction."""
    a, b = bundle.a, bundle.b
    pushed = WideBodyPair(
        sub(bodies.linear_a, multiply_components(impulse, load_vector(a.inverse_mass))),
        sub(bodies.angular_a, _turn_from(a, impulse)),
        add(bodies.linear_b, multiply_components(impulse, load_vector(b.inverse_mass))),
        add(bodies.angular_b, _turn_from(b, impulse)),
    )
    scatter_bodies(states, a.index, b.index, VELOCITY, pushed)


@subroutine
def _iterate(bundle: WidePoint, states: Array, softness: Softness) -> None:
    """Run one solver iteration over a bundle."""
    bodies = gather_bodies(states, bundle.a.index, bundle.b.index, VELOCITY)
    on_a = add(bodies.linear_a, cross(bodies.angular_a, load_vector(bundle.a.turned_arm)))
    on_b = add(bodies.linear_b, cross(bodies.angular_b, load_vector(bundle.b.turned_arm)))
    biased = wide_add_scaled(sub(on_b, on_a), load_vector(bundle.error), splat(softness.bias_rate))
    impulse = load_vector(bundle.impulse)
    change = scale(_impulse_for(bundle, biased), splat(-softness.mass_scale))
    change = wide_add_scaled(change, impulse, splat(softness.mass_scale - 1))
    store_vector(bundle.impulse, add(impulse, change))
    _apply_impulse(bundle, bodies, change, states)


@inline
def _warm_start(index: int, points: PointConstraints, states: Array) -> None:
    bundle = points[index]
    bodies = gather_bodies(states, bundle.a.index, bundle.b.index, VELOCITY)
    _apply_impulse(bundle, bodies, load_vector(bundle.impulse), states)


@inline
def warm_start_points(schedule: Schedule, points: PointConstraints, states: Array) -> None:
    """Apply every point constraint's accumulated impulse to the velocities in `states`."""
    for_each_bundle(schedule, _warm_start, (points, states))


@inline
def _solve(index: int, points: PointConstraints, states: Array, softness: Softness) -> None:
    _iterate(points[index], states, softness)


@inline
def solve_points(
    schedule: Schedule, points: PointConstraints, states: Array, softness: Softness
) -> None:
    """Run one iteration with soft point constraints that close their errors."""
    for_each_bundle(schedule, _solve, (points, states, softness))


@inline
def _relax(index: int, points: PointConstraints, states: Array) -> None:
    bundle = points[index]
    store_vector(bundle.separation, sub(load_vector(bundle.separation), load_vector(bundle.drift)))
    update_points(bundle, states)
    _iterate(bundle, states, Softness(0.0, 1.0))


@inline
def relax_points(schedule: Schedule, points: PointConstraints, states: Array) -> None:
    """Follow the bodies' new positions, and run one iteration with no bias."""
    for_each_bundle(schedule, _relax, (points, states))
