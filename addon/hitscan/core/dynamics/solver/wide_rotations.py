"""Rotations and angles of eight constraints at a time. Each component is a SIMD value."""

import math

from ...geometry.vectors import Quaternion, Vec3, add, cross, scale
from ...runtime.arrays import Array
from ...runtime.compiler import inline
from ...runtime.simd import LANES, Float8, load, multiply_add, splat, square_root, where_positive
from .wide_vectors import wide_add_scaled, wide_dot

_ROUNDER = 1.5 * 2**23
"""A float32 that has no bits left for a fraction, so that adding it rounds to a whole number."""


@inline
def load_quaternion(values: Array) -> Quaternion:
    """Return a field of eight quaternions as four SIMD values: w, x, y and z."""
    return load(values, 0), load(values, LANES), load(values, 2 * LANES), load(values, 3 * LANES)


@inline
def wide_from_rotation_vector(turn: Vec3) -> Quaternion:
    """Return the quaternions of rotation vectors of up to 2 radians, by Taylor series."""
    t = min(wide_dot(turn, turn), splat(16.0))
    cosine = multiply_add(t, splat(1 / 10321920), splat(-1 / 46080))
    cosine = multiply_add(t, multiply_add(t, cosine, splat(1 / 384)), splat(-1 / 8))
    sine = multiply_add(t, splat(-1 / 645120), splat(1 / 3840))
    x, y, z = scale(turn, multiply_add(t, multiply_add(t, sine, splat(-1 / 48)), splat(0.5)))
    return multiply_add(t, cosine, splat(1.0)), x, y, z


@inline
def rotation_change(q: Quaternion, a: Vec3) -> Vec3:
    """Return what the rotations `q` add to the vectors `a`, which keeps a small change exact."""
    half = cross(q[1:], a)
    twice = add(half, half)
    return wide_add_scaled(cross(q[1:], twice), twice, q[0])


@inline
def wide_axes(q: Quaternion) -> tuple[Vec3, Vec3, Vec3]:
    """Return the X, Y and Z axes after the rotations `q`."""
    (w, x, y, z), one = q, splat(1.0)
    x2, y2, z2 = x + x, y + y, z + z
    return (
        (one - y * y2 - z * z2, x * y2 + w * z2, x * z2 - w * y2),
        (x * y2 - w * z2, one - x * x2 - z * z2, y * z2 + w * x2),
        (x * z2 + w * y2, y * z2 - w * x2, one - x * x2 - y * y2),
    )


@inline
def wide_atan2(y: Float8, x: Float8) -> Float8:
    """Return the angles of the points (x, y), from -pi to pi, to the precision of float32.

    The angle is folded into the first octant and halved, where the Taylor series converges fast.
    """
    zero, low, high = splat(0.0), min(abs(x), abs(y)), max(abs(x), abs(y))
    t = where_positive(high, low / (high + square_root(x * x + y * y)), zero)
    series = splat(2 / 13)
    for coefficient in (-2 / 11, 2 / 9, -2 / 7, 2 / 5, -2 / 3, 2.0):
        series = multiply_add(series, t * t, splat(coefficient))
    angle = where_positive(abs(y) - abs(x), splat(math.pi / 2) - series * t, series * t)
    angle = where_positive(zero - x, splat(math.pi) - angle, angle)
    return where_positive(zero - y, zero - angle, angle)


@inline
def nearest_turn(angle: Float8, reference: Float8) -> Float8:
    """Return `angle` plus the whole turns that bring it nearest to `reference`."""
    turns = (reference - angle) * splat(1 / math.tau) + splat(_ROUNDER) - splat(_ROUNDER)
    return multiply_add(turns, splat(math.tau), angle)
