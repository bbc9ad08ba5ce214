"""Rotations in kernels. A turn is a rotation as one vector: its axis, as long as its angle."""

import math

from ..runtime.arrays import Array
from ..runtime.compiler import inline, subroutine
from .vectors import Affine, Quaternion, Vec3, add, along, axes_of, cross, dot, length, scale


@inline
def quaternion(values: Array) -> Quaternion:
    """The four numbers of an array."""
    return values[0], values[1], values[2], values[3]


@inline
def put_quaternion(values: Array, q: Quaternion) -> None:
    """Write a quaternion into an array, at length 1."""
    size = math.sqrt(q[0] * q[0] + dot(q[1:], q[1:]))
    values[0], values[1], values[2], values[3] = q[0] / size, q[1] / size, q[2] / size, q[3] / size


@inline
def conjugate(q: Quaternion) -> Quaternion:
    """The opposite rotation."""
    return q[0], -q[1], -q[2], -q[3]


@inline
def product(p: Quaternion, q: Quaternion) -> Quaternion:
    """q, and then p."""
    x, y, z = along(along(cross(p[1:], q[1:]), q[1:], p[0]), p[1:], q[0])
    return p[0] * q[0] - dot(p[1:], q[1:]), x, y, z


@inline
def rotate(q: Quaternion, a: Vec3) -> Vec3:
    """A vector through a rotation."""
    twice = scale(cross(q[1:], a), 2.0)
    return add(along(a, twice, q[0]), cross(q[1:], twice))


@subroutine
def from_turn(turn: Vec3) -> Quaternion:
    """The quaternion of a turn."""
    angle = length(turn)
    x, y, z = scale(turn, math.sin(angle / 2) / angle if angle > 0 else 0.5)
    return math.cos(angle / 2), x, y, z


@subroutine
def to_turn(q: Quaternion) -> Vec3:
    """The shorter of a quaternion's two turns."""
    sine = length(q[1:])
    angle = math.copysign(2 * math.atan2(sine, abs(q[0])), q[0])
    return scale(q[1:], angle / sine if sine > 0 else 0.0)


@inline
def pose_map(rotation: Quaternion, position: Vec3) -> Affine:
    """The map that rotates, and then moves."""
    return axes_of(conjugate(rotation), position)


@subroutine
def from_rows(x: Vec3, y: Vec3, z: Vec3) -> Quaternion:
    """A multiple of the quaternion of a rotation's rows: the best conditioned row of 4 q q^T."""
    ww, xx = 1 + x[0] + y[1] + z[2], 1 + x[0] - y[1] - z[2]
    yy, zz = 1 - x[0] + y[1] - z[2], 1 - x[0] - y[1] + z[2]
    most = max(ww, xx, yy, zz)
    if most == ww:
        return ww, z[1] - y[2], x[2] - z[0], y[0] - x[1]
    if most == xx:
        return z[1] - y[2], xx, x[1] + y[0], x[2] + z[0]
    if most == yy:
        return x[2] - z[0], x[1] + y[0], yy, y[2] + z[1]
    return y[0] - x[1], x[2] + z[0], y[2] + z[1], zz
