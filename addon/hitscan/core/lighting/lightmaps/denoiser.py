"""The denoiser: an a-trous wavelet filter along the texels' links, guided by their variance.

At each level, a texel moves toward the two texels that lie 2^level links away along one axis. A tap
is weighed by how well noise explains its difference, and by its normal (Schied and others, "SVGF",
2017). The weight of a pair is the same both ways, so filtering moves light but never loses it.

An estimate has a row for each texel: red, green, blue, and the mean of their variances.
"""

import numpy as np

from ...geometry.inputs import Progress, as_progress
from ...geometry.vectors import Vec3, add_scaled, dot, put, row, scale, sub
from ...runtime.arrays import Array, FloatRows, Floats, IntRows, to_int64
from ...runtime.compiler import inline, kernel
from ...runtime.records import RecordArray
from ..surface_points import run_in_chunks
from .links import TURN_BACK
from .settings import NORMAL_SHARPNESS
from .texels import Texel, normal_of

VARIANCE = 3
"""The column of an estimate that holds the variance."""

UNKNOWN_VARIANCE = 1e30
"""A variance so great that texels are blurred whatever their difference."""

_VARIANCE_LEVELS = 2


@inline
def _walk_both_ways(links: IntRows, index: int, axis: int, steps: int) -> tuple[int, int]:
    """Return the two texels that lie `steps` links from a texel, along the axis x or y."""
    ahead, behind = index << 2 | axis, index << 2 | axis | TURN_BACK
    for _ in range(steps):
        ahead = to_int64(links[ahead >> 2, ahead & 3])
        behind = to_int64(links[behind >> 2, behind & 3])
    return ahead >> 2, behind >> 2


@inline
def _colour(estimate: FloatRows, index: int) -> Vec3:
    return scale(row(estimate, index), 1.0)


@inline
def _noise_exponent(difference: Vec3, variance: float) -> float:
    """Return a difference's mean square, in units of a variance."""
    return dot(difference, difference) / (3 * variance + 1e-300)


@inline
def _tap_weight(exponent: float, a: Texel, b: Texel) -> float:
    """Return a side tap's weight in the kernel (1, 2, 1) / 4. It falls as about exp(-exponent)."""
    turn = sub(normal_of(a), normal_of(b))
    root = max(1 - (exponent + NORMAL_SHARPNESS * dot(turn, turn)) / 4, 0.0)
    return root * root * root * root / 4


@kernel("lightmaps")
def _filter_axis(
    texels: RecordArray[Texel],
    links: IntRows,
    axis: int,
    steps: int,
    source: FloatRows,
    first: int,
    out: FloatRows,
) -> None:
    """Write into `out` the texels from `first` on, filtered with taps `steps` links away."""
    for index in range(first, first + len(out)):
        a, b = _walk_both_ways(links, index, axis, steps)
        own, variance = _colour(source, index), source[index, VARIANCE]
        to_a, to_b = sub(_colour(source, a), own), sub(_colour(source, b), own)
        variance_a, variance_b = source[a, VARIANCE], source[b, VARIANCE]
        exponent_a = _noise_exponent(to_a, variance + variance_a)
        exponent_b = _noise_exponent(to_b, variance + variance_b)
        weight_a = _tap_weight(exponent_a, texels[index], texels[a])
        weight_b = _tap_weight(exponent_b, texels[index], texels[b])
        put(out[index - first], add_scaled(add_scaled(own, to_a, weight_a), to_b, weight_b))
        out[index - first, VARIANCE] = (
            (1 - weight_a - weight_b) ** 2 * variance
            + weight_a**2 * variance_a
            + weight_b**2 * variance_b
        )


@kernel("lightmaps")
def _blur_axis(links: IntRows, axis: int, steps: int, source: Floats, out: Floats) -> None:
    """Write into `out` the values of `source` under the kernel (1, 2, 1) / 4, along one axis."""
    for index in range(len(out)):
        a, b = _walk_both_ways(links, index, axis, steps)
        out[index] = (source[a] + 2 * source[index] + source[b]) / 4


def smoothed_variance(links: Array, estimate: Array) -> Array:
    """Return an estimate's variance averaged over nearby texels, since one texel's is noisy."""
    variance, spare = estimate[:, VARIANCE].copy(), np.empty(len(estimate), np.float32)
    for level in range(_VARIANCE_LEVELS):
        _blur_axis(links, 0, 1 << level, variance, spare)
        _blur_axis(links, 1, 1 << level, spare, variance)
    return variance


def denoise(
    texels: RecordArray[Texel],
    links: Array,
    estimate: Array,
    levels: int,
    sigmas: float,
    progress: Progress,
) -> Array:
    """Denoise an estimate in place. Return the `smoothed_variance` that it had before.

    The weight of two texels falls to 1 / e where they differ by `sigmas` standard errors.
    """
    variance, report = smoothed_variance(links, estimate), as_progress(progress)
    np.maximum(estimate[:, VARIANCE], variance, out=estimate[:, VARIANCE])
    estimate[:, VARIANCE] *= sigmas**2
    spare = np.empty_like(estimate)

    def run(axis: int, steps: int, source: Array, out: Array) -> None:
        def work(chunk: slice) -> None:
            _filter_axis(texels, links, axis, steps, source, chunk.start, out[chunk])

        run_in_chunks(len(texels), 1, work)

    _filter_axis.prepare()
    for level in range(levels):
        report(level / levels)
        run(0, 1 << level, estimate, spare)
        run(1, 1 << level, spare, estimate)
    return variance
