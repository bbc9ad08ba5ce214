"""Eight vectors at a time: each component is a SIMD value, with one lane for each constraint."""

from typing import Annotated, TypeAlias

import numpy as np

from ...geometry.vectors import Vec3
from ...runtime.arrays import Array
from ...runtime.compiler import inline
from ...runtime.simd import (
    LANES,
    Float8,
    load,
    multiply_add,
    splat,
    square_root,
    store,
    where_positive,
)

WideInt: TypeAlias = Annotated[Array, np.int32, LANES]
WideFloat: TypeAlias = Annotated[Array, np.float32, LANES]
WideVector: TypeAlias = Annotated[Array, np.float32, 3 * LANES]
"""A record's field of eight vectors: all their x components, then all y, then all z."""


@inline
def load_vector(values: Array) -> Vec3:
    """Return a field of eight vectors as three SIMD values: x, y and z."""
    return load(values, 0), load(values, LANES), load(values, 2 * LANES)


@inline
def store_vector(values: Array, vector: Vec3) -> None:
    """Write three SIMD values into a field of eight vectors."""
    store(values, 0, vector[0])
    store(values, LANES, vector[1])
    store(values, 2 * LANES, vector[2])


@inline
def write_lane(values: Array, lane: int, vector: Vec3) -> None:
    """Write one lane of a field of eight vectors."""
    values[lane], values[LANES + lane], values[2 * LANES + lane] = vector


@inline
def read_lane(values: Array, lane: int) -> Vec3:
    """Return one lane of a field of eight vectors."""
    return float(values[lane]), float(values[LANES + lane]), float(values[2 * LANES + lane])


@inline
def wide_dot(a: Vec3, b: Vec3) -> Float8:
    """Return the dot product of two wide vectors, by fused multiply-adds."""
    return multiply_add(a[0], b[0], multiply_add(a[1], b[1], a[2] * b[2]))


@inline
def wide_length(a: Vec3) -> Float8:
    """Return the length of a wide vector."""
    return square_root(wide_dot(a, a))


@inline
def wide_add_product(origin: Vec3, a: Vec3, b: Vec3) -> Vec3:
    """Return `origin` plus the products of the components of two wide vectors."""
    x, y, z = origin
    return multiply_add(a[0], b[0], x), multiply_add(a[1], b[1], y), multiply_add(a[2], b[2], z)


@inline
def wide_add_scaled(origin: Vec3, direction: Vec3, t: Float8) -> Vec3:
    """Return origin + t direction for wide vectors."""
    return wide_add_product(origin, direction, (t, t, t))


@inline
def apply_symmetric(diagonal: Vec3, products: Vec3, vector: Vec3) -> Vec3:
    """Return a symmetric matrix, with the other elements yz, xz and xy, times a vector."""
    (xx, yy, zz), (yz, xz, xy) = diagonal, products
    return (
        wide_dot((xx, xy, xz), vector),
        wide_dot((xy, yy, yz), vector),
        wide_dot((xz, yz, zz), vector),
    )


@inline
def reciprocal(k: Float8) -> Float8:
    """Return 1 / k, or 0 where k is 0, as it is for a row that has nothing to move."""
    return where_positive(k, splat(1.0) / k, splat(0.0))


@inline
def clamp(value: Float8, limit: Float8) -> Float8:
    """Return `value`, kept within `limit` of 0."""
    return max(min(value, limit), splat(0.0) - limit)
