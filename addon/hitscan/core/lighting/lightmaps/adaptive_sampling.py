"""Adaptive sampling: how many samples each texel gets, from the noise of a pilot pass.

The pilot's samples are not used again, so the choice does not bias the result.
"""

import math

import numpy as np

from ...runtime.arrays import Array
from .settings import BATCHES, DARK_FRACTION, MIN_SAMPLE_FRACTION, PILOT_FRACTION


def pilot_batch_size(samples: int) -> int:
    """Return the size of the batches of a pilot pass, a power of two."""
    return 1 << max(round(math.log2(samples * PILOT_FRACTION / BATCHES)), 0)


def choose_batch_sizes(variance: Array, brightness: Array, samples: int, noise: float) -> Array:
    """Return the batch size at which each texel's relative error falls to noise / sqrt(samples).

    `variance` is that of a pilot pass, and `brightness` is each texel's whole light. A size is a
    power of two, at which Sobol points are best stratified, unless `samples` limits it.
    """
    most = math.ceil(samples / BATCHES)
    tolerance = noise * (brightness + DARK_FRACTION * brightness.mean()) + np.finfo(np.float32).tiny
    needed = (np.sqrt(variance * (pilot_batch_size(samples) * samples)) / tolerance).clip(max=most)
    powers = np.log2((needed * needed).clip(max(most * MIN_SAMPLE_FRACTION, 1), 2 * most)).round()
    sizes: Array = np.minimum(1 << powers.astype(np.int32), most)
    return sizes
