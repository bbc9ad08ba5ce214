"""Stitching seams: changing the texels along them so that both sides filter to the same colour.

With the bilinear weights A of a seam's one side minus those of its other, this minimizes

    sum of ((x - x0) / x0)^2  +  stiffness * sum of (A x / level)^2

by Gauss-Seidel on the Lagrange multipliers. A change counts relative to the texel's own light, so a
dark texel stays dark whatever lies across the seam.
"""

import math

import numpy as np

from ...runtime.arrays import Array, FloatRows
from ...runtime.compiler import inline, kernel
from ...runtime.memory import stack_array
from ...runtime.records import RecordArray
from .charts import NO_TEXEL
from .seams import SeamSample
from .settings import SEAM_ITERATIONS, SEAM_STIFFNESS
from .texels import TexelArrays, texel_at

_TAPS = 8
_new_indices, _new_weights = stack_array(np.int64, _TAPS), stack_array(np.float64, _TAPS)


@inline
def _find_taps(texels: TexelArrays, sample: SeamSample, indices: Array, weights: Array) -> bool:
    """Write one row of A: four texels on each side, and their weights. Return whether all exist."""
    for tap in range(_TAPS):
        side = tap >> 2
        x, y = sample.pixels[side, 0] - 0.5, sample.pixels[side, 1] - 0.5
        column, row = math.floor(x) + (tap & 1), math.floor(y) + (tap >> 1 & 1)
        indices[tap] = texel_at(texels, sample.atlases[side], column, row)
        weights[tap] = (1 - abs(x - column)) * (1 - abs(y - row)) * (1 - 2 * side)
        if indices[tap] == NO_TEXEL:
            return False
    return True


@kernel("lightmaps")
def _relax_seams(
    texels: TexelArrays, samples: RecordArray[SeamSample], before: FloatRows, light: FloatRows
) -> None:
    """Make one sweep over the seams. `before` is the light that was baked, and `light` changes."""
    indices, weights = _new_indices(), _new_weights()
    for sample in samples:
        for channel in range(3 if _find_taps(texels, sample, indices, weights) else 0):
            step = level = mobility = 0.0
            for tap in range(_TAPS):
                baked = before[indices[tap], channel]
                step += weights[tap] * light[indices[tap], channel]
                level += abs(weights[tap]) * baked / 2
                mobility += abs(weights[tap]) * baked * baked
            if not mobility:
                continue
            compliance = level * level / SEAM_STIFFNESS
            change = -(step + compliance * sample.multiplier[channel]) / (mobility + compliance)
            sample.multiplier[channel] += change
            for tap in range(_TAPS):
                baked = before[indices[tap], channel]
                light[indices[tap], channel] += change * weights[tap] * baked * baked


def stitch_seams(texels: TexelArrays, samples: RecordArray[SeamSample], light: Array) -> None:
    """Stitch the seams in `light`, which has a row of RGB for each texel."""
    before, samples["multiplier"] = light.copy(), 0
    for _ in range(SEAM_ITERATIONS):
        _relax_seams(texels, samples, before, light)
    light.clip(0, out=light)
