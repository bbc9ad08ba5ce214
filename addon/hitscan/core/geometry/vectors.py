"""The kernels' vocabulary: vectors as tuples, and affine maps as the top rows of a matrix."""

import math
from typing import TypeAlias

from ..runtime.arrays import Array
from ..runtime.compiler import inline

Vec3: TypeAlias = tuple[float, float, float]

ZERO: Vec3 = (0.0, 0.0, 0.0)


@inline
def vec(values: Array) -> Vec3:
    """The first three numbers of an array."""
    return values[0], values[1], values[2]


@inline
def row(rows: Array, index: int) -> Vec3:
    """The first three numbers of one row."""
    return rows[index, 0], rows[index, 1], rows[index, 2]


@inline
def put(values: Array, a: Vec3) -> None:
    """Write a vector into an array."""
    values[0], values[1], values[2] = a


@inline
def add(a: Vec3, b: Vec3) -> Vec3:
    """a + b."""
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inline
def sub(a: Vec3, b: Vec3) -> Vec3:
    """a - b."""
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inline
def scale(a: Vec3, factor: float) -> Vec3:
    """a times a number."""
    return a[0] * factor, a[1] * factor, a[2] * factor


@inline
def along(origin: Vec3, direction: Vec3, t: float) -> Vec3:
    """origin + t direction."""
    return add(origin, scale(direction, t))


@inline
def dot(a: Vec3, b: Vec3) -> float:
    """a . b."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def cross(a: Vec3, b: Vec3) -> Vec3:
    """a x b."""
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def length(a: Vec3) -> float:
    """|a|."""
    return math.sqrt(dot(a, a))


@inline
def larger(a: float, b: float) -> float:
    """The larger of two numbers, in one instruction: `max` spends more on NaN."""
    return a if a > b else b  # noqa: FURB136


@inline
def smaller(a: float, b: float) -> float:
    """The smaller of two numbers."""
    return a if a < b else b  # noqa: FURB136


@inline
def largest_part(a: Vec3) -> float:
    """The largest of |x|, |y| and |z|."""
    return larger(larger(abs(a[0]), abs(a[1])), abs(a[2]))


@inline
def unit(a: Vec3, fallback: Vec3) -> Vec3:
    """a at length 1, or `fallback` if a has no direction."""
    size = length(a)
    if size == 0:
        return fallback
    return a[0] / size, a[1] / size, a[2] / size


@inline
def map_vector(matrix: Array, a: Vec3) -> Vec3:
    """A direction through an affine map."""
    return dot(row(matrix, 0), a), dot(row(matrix, 1), a), dot(row(matrix, 2), a)


@inline
def translation(matrix: Array) -> Vec3:
    """Where an affine map takes the origin."""
    return matrix[0, 3], matrix[1, 3], matrix[2, 3]


@inline
def map_point(matrix: Array, a: Vec3) -> Vec3:
    """A point through an affine map."""
    return add(map_vector(matrix, a), translation(matrix))


@inline
def map_normal(inverse: Array, normal: Vec3) -> Vec3:
    """A normal through the map whose inverse is given. Outward stays outward, even in a mirror."""
    x, y, z = normal
    return along(along(scale(row(inverse, 0), x), row(inverse, 1), y), row(inverse, 2), z)
