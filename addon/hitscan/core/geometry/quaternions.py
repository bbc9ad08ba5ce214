"""Quaternions in kernels, as (w, x, y, z).

A rotation vector points along a rotation's axis, and its length is the angle in radians.
"""

import math

from ..runtime.arrays import Array
from ..runtime.compiler import inline, subroutine
from .vectors import (
    Affine,
    Quaternion,
    Vec3,
    add,
    add_scaled,
    cross,
    dot,
    length,
    rotated_axes,
    scale,
)

_SMALL_HALF_ANGLE = 0.1


@inline
def quaternion(values: Array) -> Quaternion:
    """Return the first four numbers of an array as a quaternion."""
    return values[0], values[1], values[2], values[3]


@inline
def put_unit_quaternion(values: Array, q: Quaternion) -> None:
    """Write the quaternion `q`, normalized to length 1, into `values`."""
    norm = math.sqrt(q[0] * q[0] + dot(q[1:], q[1:]))
    values[0], values[1], values[2], values[3] = q[0] / norm, q[1] / norm, q[2] / norm, q[3] / norm


@inline
def conjugate(q: Quaternion) -> Quaternion:
    """Return the conjugate of a quaternion, which for a unit quaternion is the inverse rotation."""
    return q[0], -q[1], -q[2], -q[3]


@inline
def multiply_quaternions(p: Quaternion, q: Quaternion) -> Quaternion:
    """Return the Hamilton product p q: the rotation `q` followed by the rotation `p`."""
    x, y, z = add_scaled(add_scaled(cross(p[1:], q[1:]), q[1:], p[0]), p[1:], q[0])
    return p[0] * q[0] - dot(p[1:], q[1:]), x, y, z


@inline
def rotate(q: Quaternion, a: Vec3) -> Vec3:
    """Return the vector `a` rotated by the unit quaternion `q`.

    With q = (w, v) and t = 2 v x a, the result is a + w t + v x t.
    """
    twice = scale(cross(q[1:], a), 2.0)
    return add(add_scaled(a, twice, q[0]), cross(q[1:], twice))


@subroutine
def from_rotation_vector(rotation_vector: Vec3) -> Quaternion:
    """Return the unit quaternion of a rotation vector, which is an axis times an angle in radians.

    This is the exponential map: q = (cos(angle / 2), axis sin(angle / 2)).
    A small angle takes their Taylor series, which are exact to float64 there.
    """
    s = dot(rotation_vector, rotation_vector) / 4  # half the angle, squared
    if s < _SMALL_HALF_ANGLE**2:
        sinc = 1 + s * (-1 / 6 + s * (1 / 120 + s * (-1 / 5040 + s * (1 / 362880))))
        cosine = 1 + s * (-1 / 2 + s * (1 / 24 + s * (-1 / 720 + s * (1 / 40320))))
        x, y, z = scale(rotation_vector, sinc / 2)
        return cosine, x, y, z
    angle = length(rotation_vector)
    x, y, z = scale(rotation_vector, math.sin(angle / 2) / angle)
    return math.cos(angle / 2), x, y, z


@subroutine
def to_rotation_vector(q: Quaternion) -> Vec3:
    """Return the rotation vector (axis times radians) of a quaternion, the shorter way round."""
    sine = length(q[1:])
    angle = math.copysign(2 * math.atan2(sine, abs(q[0])), q[0])
    return scale(q[1:], angle / sine if sine > 0 else 0.0)


@inline
def affine_from_pose(rotation: Quaternion, position: Vec3) -> Affine:
    """Return the transform that rotates by `rotation` and then translates by `position`."""
    return rotated_axes(conjugate(rotation), position)


@subroutine
def quaternion_from_rows(x: Vec3, y: Vec3, z: Vec3) -> Quaternion:
    """Return the quaternion, not normalized, of the rotation matrix with the rows x, y and z.

    Shepperd's method: sums and differences of the matrix's entries give 4 q q^T, and the row with
    the largest diagonal entry is the best conditioned multiple of q.
    """
    ww, xx = 1 + x[0] + y[1] + z[2], 1 + x[0] - y[1] - z[2]
    yy, zz = 1 - x[0] + y[1] - z[2], 1 - x[0] - y[1] + z[2]
    largest = max(ww, xx, yy, zz)
    if largest == ww:
        return ww, z[1] - y[2], x[2] - z[0], y[0] - x[1]
    if largest == xx:
        return z[1] - y[2], xx, x[1] + y[0], x[2] + z[0]
    if largest == yy:
        return x[2] - z[0], x[1] + y[0], yy, y[2] + z[1]
    return y[0] - x[1], x[2] + z[0], y[2] + z[1], zz
