"""The vector mathematics of kernels.

Vectors are tuples, and an affine transform is either an `Affine` or the top three rows of a matrix.
"""

import math
from typing import Any, NamedTuple, TypeAlias

from ..runtime.arrays import Array
from ..runtime.compiler import inline

Vec3: TypeAlias = tuple[float, float, float]

Quaternion: TypeAlias = tuple[float, float, float, float]
"""A rotation as (w, x, y, z)."""

ZERO: Vec3 = (0.0, 0.0, 0.0)


class Affine(NamedTuple):
    """An affine transform as a value: the rows `x`, `y` and `z` of its linear part, and its
    translation.
    """

    x: Vec3
    y: Vec3
    z: Vec3
    translation: Vec3


IDENTITY_AFFINE = Affine((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0), ZERO)

Triangle: TypeAlias = tuple[Vec3, Vec3, Vec3]
"""The three corners of a triangle."""

BASIS_VECTORS = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)
"""The unit vectors along X, Y and Z."""


@inline
def vec(values: Array) -> Vec3:
    """Return the first three numbers of an array as a vector."""
    return values[0], values[1], values[2]


@inline
def row(rows: Array, index: int) -> Vec3:
    """Return the first three numbers of one row of a 2D array as a vector."""
    return rows[index, 0], rows[index, 1], rows[index, 2]


@inline
def vec_at(values: Array, index: int) -> tuple[Any, Any, Any]:
    """Return vector number `index` of a flat array that holds x, y, z, x, y, z and so on."""
    start = 3 * index
    return values[start], values[start + 1], values[start + 2]


@inline
def put(values: Array, a: Vec3) -> None:
    """Write the vector `a` into the first three elements of `values`."""
    values[0], values[1], values[2] = a


@inline
def add(a: Vec3, b: Vec3) -> Vec3:
    """Return the sum a + b."""
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inline
def sub(a: Vec3, b: Vec3) -> Vec3:
    """Return the difference a - b."""
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inline
def scale(a: Vec3, factor: float) -> Vec3:
    """Return the vector `a` multiplied by `factor`."""
    return a[0] * factor, a[1] * factor, a[2] * factor


@inline
def divide(a: Vec3, divisor: float) -> Vec3:
    """Return the vector `a` divided by `divisor`, with one rounding in each component."""
    return a[0] / divisor, a[1] / divisor, a[2] / divisor


@inline
def multiply_components(a: Vec3, b: Vec3) -> Vec3:
    """Return the component-wise product of two vectors."""
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@inline
def with_component(a: Vec3, axis: int, value: float) -> Vec3:
    """Return the vector `a` with its component on `axis` replaced by `value`."""
    return value if axis == 0 else a[0], value if axis == 1 else a[1], value if axis == 2 else a[2]


@inline
def add_scaled(origin: Vec3, direction: Vec3, t: float) -> Vec3:
    """Return origin + t * direction."""
    return add(origin, scale(direction, t))


@inline
def dot(a: Vec3, b: Vec3) -> float:
    """Return the dot product of two vectors."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def cross(a: Vec3, b: Vec3) -> Vec3:
    """Return the cross product a x b."""
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def length(a: Vec3) -> float:
    """Return the Euclidean length of a vector."""
    return math.sqrt(dot(a, a))


@inline
def fast_max(a: float, b: float) -> float:
    """Return the larger of two numbers in one instruction, without the NaN handling of `max`."""
    return a if a > b else b  # noqa: FURB136


@inline
def fast_min(a: float, b: float) -> float:
    """Return the smaller of two numbers in one instruction, without the NaN handling of `min`."""
    return a if a < b else b  # noqa: FURB136


@inline
def abs_components(a: Vec3) -> Vec3:
    """Return the absolute value of each component of a vector."""
    return abs(a[0]), abs(a[1]), abs(a[2])


@inline
def max_abs(a: Vec3) -> float:
    """Return the largest of |x|, |y| and |z|: the vector's infinity norm."""
    return fast_max(fast_max(abs(a[0]), abs(a[1])), abs(a[2]))


@inline
def normalize_or(a: Vec3, fallback: Vec3) -> Vec3:
    """Return the vector `a` scaled to length 1, or `fallback` if its length is zero."""
    norm = length(a)
    return fallback if norm == 0 else divide(a, norm)


@inline
def transform_vector(matrix: Array, a: Vec3) -> Vec3:
    """Return the direction `a` multiplied by the 3 x 3 linear part of `matrix`."""
    return dot(row(matrix, 0), a), dot(row(matrix, 1), a), dot(row(matrix, 2), a)


@inline
def translation(matrix: Array) -> Vec3:
    """Return the translation of an affine matrix, which is its fourth column."""
    return matrix[0, 3], matrix[1, 3], matrix[2, 3]


@inline
def transform_point(matrix: Array, a: Vec3) -> Vec3:
    """Return the point `a` transformed by an affine matrix, with its translation."""
    return add(transform_vector(matrix, a), translation(matrix))


@inline
def transform_normal(inverse: Array, normal: Vec3) -> Vec3:
    """Return a normal carried through a transform, given that transform's `inverse` matrix.

    This multiplies by the inverse transpose, so an outward normal stays outward even in a mirror.
    The result is not normalized.
    """
    x, y, z = normal
    return add_scaled(add_scaled(scale(row(inverse, 0), x), row(inverse, 1), y), row(inverse, 2), z)


@inline
def apply_linear(transform: Affine, a: Vec3) -> Vec3:
    """Return the direction `a` multiplied by the linear part of `transform`."""
    return dot(transform.x, a), dot(transform.y, a), dot(transform.z, a)


@inline
def apply_affine(transform: Affine, a: Vec3) -> Vec3:
    """Return the point `a` carried through `transform`, with its translation."""
    return add(apply_linear(transform, a), transform.translation)


@inline
def apply_transposed(transform: Affine, a: Vec3) -> Vec3:
    """Return the direction `a` multiplied by the transpose of the linear part of `transform`.

    For a rotation, this is the inverse rotation.
    """
    return add_scaled(add_scaled(scale(transform.x, a[0]), transform.y, a[1]), transform.z, a[2])


@inline
def rotated_axes(rotation: Quaternion, origin: Vec3) -> Affine:
    """Return an `Affine` whose rows are the X, Y and Z axes rotated by a unit quaternion.

    Its linear part is thus the inverse rotation. `origin` is stored unchanged as its translation.
    """
    w, x, y, z = rotation
    return Affine(
        (1 - 2 * (y * y + z * z), 2 * (x * y + w * z), 2 * (x * z - w * y)),
        (2 * (x * y - w * z), 1 - 2 * (x * x + z * z), 2 * (y * z + w * x)),
        (2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)),
        origin,
    )


@inline
def min_components(a: Vec3, b: Vec3) -> Vec3:
    """Return the component-wise minimum of two vectors."""
    return fast_min(a[0], b[0]), fast_min(a[1], b[1]), fast_min(a[2], b[2])


@inline
def max_components(a: Vec3, b: Vec3) -> Vec3:
    """Return the component-wise maximum of two vectors."""
    return fast_max(a[0], b[0]), fast_max(a[1], b[1]), fast_max(a[2], b[2])


@inline
def aabbs_overlap(low: Vec3, high: Vec3, lower: Vec3, upper: Vec3) -> bool:
    """Return whether the axis-aligned boxes (low, high) and (lower, upper) overlap or touch."""
    x, y, z = max_components(sub(low, upper), sub(lower, high))
    return fast_max(fast_max(x, y), z) <= 0


@inline
def slab_test(origin: Vec3, direction: Vec3, lower: Vec3, upper: Vec3) -> tuple[float, float]:
    """Return (t_enter, t_exit) of a ray in an axis-aligned box. It misses if t_enter > t_exit.

    The slab test: on each axis the ray is between the box's two planes for t from

        (lower - origin) / direction    to    (upper - origin) / direction.

    The result is the intersection of those three intervals with t >= 0.
    """
    t_enter, t_exit = 0.0, math.inf
    for axis in range(3):
        low, high = lower[axis] - origin[axis], upper[axis] - origin[axis]
        if direction[axis] != 0:
            low, high = low / direction[axis], high / direction[axis]
            t_enter = fast_max(t_enter, fast_min(low, high))
            t_exit = fast_min(t_exit, fast_max(low, high))
        elif low > 0 or high < 0:
            t_exit = -math.inf
    return t_enter, t_exit


@inline
def any_perpendicular(a: Vec3) -> Vec3:
    """Return a unit vector that is perpendicular to the unit vector `a`.

    This is the branchless orthonormal basis of Duff and others (2017).
    """
    sign = math.copysign(1.0, a[2])
    factor = -1 / (sign + a[2])
    return 1 + sign * a[0] * a[0] * factor, sign * a[0] * a[1] * factor, -sign * a[0]


@inline
def affine_from_matrix(matrix: Array) -> Affine:
    """Return the top three rows of a matrix as an `Affine`."""
    return Affine(row(matrix, 0), row(matrix, 1), row(matrix, 2), translation(matrix))


@inline
def put_affine(matrix: Array, transform: Affine) -> None:
    """Write `transform` into the top three rows of `matrix`."""
    matrix[0, 0], matrix[0, 1], matrix[0, 2] = transform.x
    matrix[1, 0], matrix[1, 1], matrix[1, 2] = transform.y
    matrix[2, 0], matrix[2, 1], matrix[2, 2] = transform.z
    matrix[0, 3], matrix[1, 3], matrix[2, 3] = transform.translation


@inline
def compose(outer: Affine, inner: Affine) -> Affine:
    """Return the transform that applies `inner` first and then `outer`."""
    x = apply_transposed(inner, outer.x)
    y = apply_transposed(inner, outer.y)
    z = apply_transposed(inner, outer.z)
    return Affine(x, y, z, apply_affine(outer, inner.translation))


@inline
def invert_affine(transform: Affine) -> Affine:
    """Return the inverse of an affine transform.

    By Cramer's rule, a matrix with the columns u, v and w has an inverse with the rows v x w, w x u
    and u x v, each divided by the determinant u . (v x w).
    """
    x, y, z, offset = transform
    u, v, w = (x[0], y[0], z[0]), (x[1], y[1], z[1]), (x[2], y[2], z[2])
    determinant = dot(u, cross(v, w))
    x = divide(cross(v, w), determinant)
    y = divide(cross(w, u), determinant)
    z = divide(cross(u, v), determinant)
    return Affine(x, y, z, (-dot(x, offset), -dot(y, offset), -dot(z, offset)))
