"""Monte Carlo sampling: low-discrepancy numbers, and directions."""

import math
from typing import NamedTuple

import numpy as np

from ..geometry.vectors import (
    Vec3,
    add_scaled,
    any_perpendicular,
    cross,
    scale,
)
from ..runtime.compiler import inline

_KRONECKER_STEPS = (
    0.6180339887498949,
    0.7548776662466927,
    0.5698402909980532,
    0.4142135623730951,
    0.7320508075688772,
    0.6457513110645907,
)
"""The irrational step of the sampler's sequence in each of six dimensions.

The fractional parts of their multiples fill a cube evenly. They come from the golden ratio,
Roberts's R2 sequence, and the square roots of 2, 3 and 7.
"""


class Sampler(NamedTuple):
    """The state of the low-discrepancy sampler: the index of a point, and of one of its samples."""

    point: int
    sample: int


@inline
def _hashed_offset(point: int, dimension: int) -> float:
    """Return a pseudo-random number from 0 to 1, hashed from a point's index and a dimension."""
    mixed = np.uint64(point * 64 + dimension) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(31)) * np.uint64(0xBF58476D1CE4E5B9)
    return float(mixed >> np.uint64(11)) * 2.0**-53


@inline
def sample_1d(sampler: Sampler, dimension: int) -> float:
    """Return a sample's value in one dimension, from 0 up to 1.

    This is a Kronecker sequence, frac(offset + sample * step), so a point's samples are spread
    evenly. Each point has its own random offset (a Cranley-Patterson rotation).
    """
    stretch = 1 + dimension // 6 * math.pi
    value = (
        _hashed_offset(sampler.point, dimension)
        + sampler.sample * _KRONECKER_STEPS[dimension % 6] * stretch
    )
    return value - math.floor(value)


@inline
def sample_stratified(sampler: Sampler, count: int) -> float:
    """Return a value from 0 up to 1, with one of a point's `count` samples in each stratum."""
    return (sampler.sample + _hashed_offset(sampler.point, 63)) / count


@inline
def _cos_sin(u_angle: float) -> tuple[float, float]:
    """Return the cosine and the sine of 2 pi `u_angle`, to 1e-7, for `u_angle` from 0 to 1.

    The library's functions would take a tenth of a path's time. Taylor series give the values for
    half the angle from pi, and the double-angle formulas give the result.
    """
    half = math.pi * (u_angle - 0.5)
    cosine, sine, squared = 1.0, 1.0, half * half
    for term in range(12, 0, -2):
        cosine = 1 - cosine * squared * (1 / (term * (term - 1)))
        sine = 1 - sine * squared * (1 / (term * (term + 1)))
    sine *= half
    return sine * sine - cosine * cosine, -2 * sine * cosine


@inline
def sample_disc(normal: Vec3, u_radius: float, u_angle: float) -> Vec3:
    """Return a point of the unit disc perpendicular to `normal`, from two numbers from 0 to 1.

    Its radius is sqrt(u_radius), so uniform numbers give points that are uniform by area.
    """
    side, radius, (x, y) = any_perpendicular(normal), math.sqrt(u_radius), _cos_sin(u_angle)
    return add_scaled(scale(side, radius * x), cross(normal, side), radius * y)


@inline
def fibonacci_direction(sampler: Sampler, count: int) -> Vec3:
    """Return this sample's unit vector, of `count` that cover the sphere on a Fibonacci spiral."""
    z = 1 - (2 * sampler.sample + 1) / count
    radius, (x, y) = math.sqrt(1 - z * z), _cos_sin(sample_1d(sampler, 0))
    return radius * x, radius * y, z


@inline
def sample_cosine_hemisphere(normal: Vec3, u_radius: float, u_angle: float) -> Vec3:
    """Return a unit vector about `normal`, with density cos / pi, from two numbers from 0 to 1.

    By Malley's method, a uniform point of the disc is lifted to the hemisphere.
    """
    return add_scaled(sample_disc(normal, u_radius, u_angle), normal, math.sqrt(1 - u_radius))


@inline
def sample_cone(axis: Vec3, depth: float, u_radius: float, u_angle: float) -> Vec3:
    """Return a uniformly distributed unit vector of the cone about `axis`.

    `depth` is 1 - cos of the cone's half angle, so its solid angle is 2 pi `depth`.
    """
    drop = depth * u_radius
    return add_scaled(sample_disc(axis, drop * (2 - drop), u_angle), axis, 1 - drop)
