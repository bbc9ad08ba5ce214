"""The kernels' vocabulary: vectors as tuples, and affine maps as the top rows of a matrix."""

import math
from typing import Any, NamedTuple, TypeAlias

from ..runtime.arrays import Array
from ..runtime.compiler import inline

Vec3: TypeAlias = tuple[float, float, float]

Quaternion: TypeAlias = tuple[float, float, float, float]

ZERO: Vec3 = (0.0, 0.0, 0.0)


class Affine(NamedTuple):
    """An affine map as a value: three rows, and where it takes the origin."""

    x: Vec3
    y: Vec3
    z: Vec3
    shift: Vec3


IDENTITY_MAP = Affine((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0), ZERO)


@inline
def vec(values: Array) -> Vec3:
    """The first three numbers of an array."""
    return values[0], values[1], values[2]


@inline
def row(rows: Array, index: int) -> Vec3:
    """The first three numbers of one row."""
    return rows[index, 0], rows[index, 1], rows[index, 2]


@inline
def triple(values: Array, index: int) -> tuple[Any, Any, Any]:
    """One vector of a flat array of them."""
    start = 3 * index
    return values[start], values[start + 1], values[start + 2]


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
def divided(a: Vec3, divisor: float) -> Vec3:
    """a over a number, with one rounding."""
    return a[0] / divisor, a[1] / divisor, a[2] / divisor


@inline
def times(a: Vec3, b: Vec3) -> Vec3:
    """The product of each part."""
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@inline
def with_part(a: Vec3, axis: int, value: float) -> Vec3:
    """a, with one part replaced."""
    return value if axis == 0 else a[0], value if axis == 1 else a[1], value if axis == 2 else a[2]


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
def magnitudes(a: Vec3) -> Vec3:
    """(|x|, |y|, |z|)."""
    return abs(a[0]), abs(a[1]), abs(a[2])


@inline
def largest_part(a: Vec3) -> float:
    """The largest of |x|, |y| and |z|."""
    return larger(larger(abs(a[0]), abs(a[1])), abs(a[2]))


@inline
def unit(a: Vec3, fallback: Vec3) -> Vec3:
    """a at length 1, or `fallback` if a has no direction."""
    size = length(a)
    return fallback if size == 0 else divided(a, size)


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


@inline
def apply_linear(frame: Affine, a: Vec3) -> Vec3:
    """A direction through a map."""
    return dot(frame.x, a), dot(frame.y, a), dot(frame.z, a)


@inline
def apply(frame: Affine, a: Vec3) -> Vec3:
    """A point through a map."""
    return add(apply_linear(frame, a), frame.shift)


@inline
def apply_transposed(frame: Affine, a: Vec3) -> Vec3:
    """A direction through a map's transpose, which for a rotation is its inverse."""
    return along(along(scale(frame.x, a[0]), frame.y, a[1]), frame.z, a[2])


@inline
def axes_of(rotation: Quaternion, origin: Vec3) -> Affine:
    """The X, Y and Z axes turned by a unit quaternion, as rows, with a point beside them."""
    w, x, y, z = rotation
    return Affine(
        (1 - 2 * (y * y + z * z), 2 * (x * y + w * z), 2 * (x * z - w * y)),
        (2 * (x * y - w * z), 1 - 2 * (x * x + z * z), 2 * (y * z + w * x)),
        (2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)),
        origin,
    )


@inline
def lowest(a: Vec3, b: Vec3) -> Vec3:
    """The smaller of each part."""
    return smaller(a[0], b[0]), smaller(a[1], b[1]), smaller(a[2], b[2])


@inline
def highest(a: Vec3, b: Vec3) -> Vec3:
    """The larger of each part."""
    return larger(a[0], b[0]), larger(a[1], b[1]), larger(a[2], b[2])


@inline
def boxes_meet(low: Vec3, high: Vec3, lower: Vec3, upper: Vec3) -> bool:
    """Whether two boxes overlap or touch."""
    x, y, z = highest(sub(low, upper), sub(lower, high))
    return larger(larger(x, y), z) <= 0


@inline
def slab_times(origin: Vec3, direction: Vec3, lower: Vec3, upper: Vec3) -> tuple[float, float]:
    """When a ray enters a box, from 0 on, and when it leaves. It misses if it leaves first."""
    enter, leave = 0.0, math.inf
    for axis in range(3):
        low, high = lower[axis] - origin[axis], upper[axis] - origin[axis]
        if direction[axis] != 0:
            low, high = low / direction[axis], high / direction[axis]
            enter, leave = larger(enter, smaller(low, high)), smaller(leave, larger(low, high))
        elif low > 0 or high < 0:
            leave = -math.inf
    return enter, leave


@inline
def square_to(a: Vec3) -> Vec3:
    """A unit vector that is square to one, after Duff and others (2017)."""
    sign = math.copysign(1.0, a[2])
    share = -1 / (sign + a[2])
    return 1 + sign * a[0] * a[0] * share, sign * a[0] * a[1] * share, -sign * a[0]


@inline
def affine(matrix: Array) -> Affine:
    """The top three rows of a matrix, as a value."""
    return Affine(row(matrix, 0), row(matrix, 1), row(matrix, 2), translation(matrix))


@inline
def put_affine(matrix: Array, frame: Affine) -> None:
    """Write a map into the top three rows of a matrix."""
    matrix[0, 0], matrix[0, 1], matrix[0, 2] = frame.x
    matrix[1, 0], matrix[1, 1], matrix[1, 2] = frame.y
    matrix[2, 0], matrix[2, 1], matrix[2, 2] = frame.z
    matrix[0, 3], matrix[1, 3], matrix[2, 3] = frame.shift


@inline
def compose(outer: Affine, inner: Affine) -> Affine:
    """The inner map, and then the outer."""
    x = apply_transposed(inner, outer.x)
    y = apply_transposed(inner, outer.y)
    z = apply_transposed(inner, outer.z)
    return Affine(x, y, z, apply(outer, inner.shift))


@inline
def inverse_of(frame: Affine) -> Affine:
    """The map that undoes one. Each of its rows is square to two of that one's columns."""
    x, y, z, shift = frame
    u, v, w = (x[0], y[0], z[0]), (x[1], y[1], z[1]), (x[2], y[2], z[2])
    volume = dot(u, cross(v, w))
    x = divided(cross(v, w), volume)
    y = divided(cross(w, u), volume)
    z = divided(cross(u, v), volume)
    return Affine(x, y, z, (-dot(x, shift), -dot(y, shift), -dot(z, shift)))
