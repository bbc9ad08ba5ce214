"""Looking up a panorama of the sky, and drawing directions toward its bright parts.

Only what stands out above the sky's mean is sampled, since cosine-weighted rays find an even sky
best (Karlik and others, "MIS Compensation", 2019). So a plain sky costs no shadow rays at all.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from ..geometry.vectors import Vec3, vec
from ..runtime.arrays import Array, DoubleRows, Doubles, array_type
from ..runtime.compiler import inline
from ..settings import SKY_SAMPLING_THRESHOLD
from .emitter_sampling import NO_SAMPLE, RadianceSample
from .lights import LUMINANCE
from .panoramas import panorama_texels


class SkyArrays(NamedTuple):
    """A panorama, with the piecewise-constant distribution by which it is sampled."""

    texels: Annotated[Array, array_type(np.float64, 3)]
    """Each texel's RGB radiance, and then its density per steradian."""
    row_sums: Doubles
    """The running total of the rows' weights, from 0."""
    column_sums: DoubleRows
    """The running total of the weights within each row, from 0."""


def as_sky_arrays(image: Array) -> SkyArrays:
    """Return a panorama of shape (h, 2 h, 3) in the form that kernels sample."""
    image = image[:1, :2] if (image == image[0, 0]).all() else image
    luminance, solid_angles = image @ LUMINANCE, panorama_texels(len(image))[1]
    mean = (luminance * solid_angles).sum() / ((luminance > 0) * solid_angles).sum().clip(math.tau)
    excess = (luminance - SKY_SAMPLING_THRESHOLD * mean).clip(0)
    column_sums = np.pad((excess * solid_angles).cumsum(axis=1), ((0, 0), (1, 0)))
    row_sums = np.pad(column_sums[:, -1].cumsum(), (1, 0))
    texels = np.dstack([image, excess / (row_sums[-1] or 1)])
    return SkyArrays(np.ascontiguousarray(texels, float), row_sums, column_sums)


@inline
def sky_at(sky: SkyArrays, direction: Vec3) -> tuple[Vec3, float]:
    """Return the radiance from a unit direction, and the density with which it is sampled."""
    height, width, row, column = sky.texels.shape[0], sky.texels.shape[1], 0, 0
    if height > 1:
        row = int((1 - math.acos(min(max(direction[2], -1.0), 1.0)) / math.pi) * height)
        column = int((0.5 - math.atan2(direction[1], direction[0]) / math.tau) * width)
    else:
        column = int(direction[1] < 0)
    texel = sky.texels[min(row, height - 1), min(column, width - 1)]
    return vec(texel), texel[3]


@inline
def _invert_sums(sums: Array, u: float) -> tuple[int, float]:
    """Return the interval of running totals that holds the fraction `u`, and how far into it."""
    low, high = 0, len(sums) - 1
    target = u * sums[high]
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if sums[middle] <= target else (low, middle)
    width = sums[high] - sums[low]
    return low, (target - sums[low]) / width if width else 0.0


@inline
def sample_sky(sky: SkyArrays, u: float, v: float) -> RadianceSample:
    """Return a direction toward a bright part of the sky, from two numbers from 0 up to 1."""
    height, width = sky.texels.shape[0], sky.texels.shape[1]
    if not sky.row_sums[height]:
        return NO_SAMPLE
    row, up = _invert_sums(sky.row_sums, u)
    column, across = _invert_sums(sky.column_sums[row], v)
    z = (up - 1) * math.cos(math.pi * row / height) - up * math.cos(math.pi * (row + 1) / height)
    radius, longitude = math.sqrt(max(1 - z * z, 0.0)), math.tau * (0.5 - (column + across) / width)
    direction = radius * math.cos(longitude), radius * math.sin(longitude), z
    texel = sky.texels[row, column]
    return RadianceSample(direction, math.inf, vec(texel), texel[3])
