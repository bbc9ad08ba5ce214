"""Gradient noise, after Perlin's "Improving Noise" (2002), with a hash in place of his table."""

import math

import numpy as np

from ...geometry.vectors import Vec3, add, scale, sub
from ...runtime.compiler import inline, subroutine

OCTAVES = 3
"""The layers of noise in turbulence. Each has half the size and half the strength of the last."""

_LATTICE_OFFSET = (0.371, 0.613, 0.197)
"""Noise is zero at whole coordinates, where props often stand, so its lattice is moved off them."""


@inline
def _gradient_dot(x: int, y: int, z: int, seed: int, offset: Vec3) -> float:
    """Return `offset` dotted with a lattice point's gradient, which is to an edge of a cube."""
    mixed = np.uint64(x * 73856093 + y * 19349663 + z * 83492791 + seed)
    mixed *= np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(31)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = np.int64(mixed >> np.uint64(40))
    axis = (bits >> 2) % 3
    first, second = offset[axis], offset[(axis + 1) % 3]
    return float((first if bits & 1 else -first) + (second if bits & 2 else -second))


@inline
def _fade(t: float) -> float:
    return t * t * t * (t * (6 * t - 15) + 10)


@subroutine
def gradient_noise(point: Vec3, seed: int) -> float:
    """Return a smooth noise from about -1 to 1, whose features are about 1 across."""
    x, y, z = math.floor(point[0]), math.floor(point[1]), math.floor(point[2])
    inside, total = sub(point, (float(x), float(y), float(z))), 0.0
    for corner in range(8):
        i, j, k = corner & 1, corner >> 1 & 1, corner >> 2
        offset = sub(inside, (float(i), float(j), float(k)))
        weight = _fade(1 - abs(offset[0])) * _fade(1 - abs(offset[1])) * _fade(1 - abs(offset[2]))
        total += weight * _gradient_dot(x + i, y + j, z + k, seed, offset)
    return total


@subroutine
def turbulence(point: Vec3) -> Vec3:
    """Return three independent noises at a point, each the weighted mean of `OCTAVES` layers."""
    x = y = z = weights = 0.0
    for octave in range(OCTAVES):
        weight, seed = 1 / (1 << octave), 3 * octave
        sample = scale(add(point, _LATTICE_OFFSET), 1 / weight)
        x += weight * gradient_noise(sample, seed)
        y += weight * gradient_noise(sample, seed + 1)
        z += weight * gradient_noise(sample, seed + 2)
        weights += weight
    return x / weights, y / weights, z / weights
