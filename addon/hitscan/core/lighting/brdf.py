"""The table of the split-sum approximation: specular = prefiltered light * (F0 * A + F90 * B).

With half vectors H drawn from the GGX distribution of alpha = roughness^2, and L the view
direction V mirrored about H:

    weight = G (V.H) / ((N.H) (N.V)), or 0 where N.L <= 0
    A = mean of (1 - Fc) weight,  B = mean of Fc weight,  Fc = (1 - V.H)^5

N is +Z, and V lies in the XZ plane, so a half vector's y is never needed.
"""

import math

import numpy as np

from ..geometry.inputs import Progress, as_count, as_progress, one_of
from ..runtime.arrays import Array, DoubleRows, FloatRows
from ..runtime.compiler import inline, kernel
from ..runtime.threads import map_items

GEOMETRY_TERMS = "karis", "correlated"
"""Schlick's term with Karis's k = roughness^2 / 2, and Smith's height-correlated term."""

MAX_SIZE = 1024
"""Texels along a side. The table is smooth, and engines use 32 to 512."""

SAMPLES, MAX_SAMPLES = 1024, 2**20
"""For each texel: the usual number, and the most, whose half vectors take 16 MB a thread."""

_BAND_SAMPLES = 2**24
"""Between reports of progress: about a tenth of a second on one core."""


def brdf_lut(
    size: int,
    geometry: str = "karis",
    samples: int = SAMPLES,
    progress: Progress = None,
) -> Array:
    """A and B as float32, (size, size, 2), indexed by [roughness, N.V] at texel centres.

    `geometry` is "karis" or "correlated". `progress` is called on this thread with the share that
    is done, and may raise to cancel.
    """
    size, is_correlated = table_options(size, geometry)
    samples, report = as_count(samples, "samples", 1, MAX_SAMPLES), as_progress(progress)
    turns, shares = _hammersley(samples)
    cos_phi, table = np.cos(2 * np.pi * turns), np.empty((size, size, 2), np.float32)

    def fill(row: int) -> None:
        alpha = ((row + 0.5) / size) ** 2
        tan_theta = alpha * np.sqrt(shares / (1 - shares))
        cos_theta = 1 / np.sqrt(1 + tan_theta**2)
        halves = np.column_stack([tan_theta * cos_theta * cos_phi, cos_theta])
        _integrate_brdf(halves, alpha, is_correlated, table[row])

    band = math.ceil(_BAND_SAMPLES / (size * samples))
    for start in range(0, size, band):
        rows = range(start, min(start + band, size))
        map_items(fill, rows)
        report(rows.stop / size)
    return table


def table_options(size: int, geometry: str) -> tuple[int, bool]:
    """The checked size, and whether the geometry term is the height-correlated one."""
    size = as_count(size, "size", 1, MAX_SIZE)
    return size, one_of(geometry, GEOMETRY_TERMS, "geometry term") == "correlated"


def _hammersley(count: int) -> tuple[Array, Array]:
    """Points in the unit square: i / count, and i's binary digits mirrored about the point."""
    indices, mirrored = np.arange(count), np.zeros(count)
    for bit in range(count.bit_length()):
        mirrored += (indices >> bit & 1) * 0.5 ** (bit + 1)
    return indices / count, mirrored


@inline
def _karis(n_v: float, n_l: float, alpha: float) -> float:
    k = alpha / 2
    return n_v * n_l / ((n_v * (1 - k) + k) * (n_l * (1 - k) + k))


@inline
def _correlated(n_v: float, n_l: float, alpha: float) -> float:
    squared = alpha * alpha
    masking = n_l * math.sqrt(n_v * n_v * (1 - squared) + squared)
    shadowing = n_v * math.sqrt(n_l * n_l * (1 - squared) + squared)
    return 2 * n_v * n_l / (masking + shadowing)


@kernel("brdf")
def _integrate_brdf(halves: DoubleRows, alpha: float, is_correlated: bool, row: FloatRows) -> None:
    """Fill the row of one roughness. `halves` holds each half vector's x and z."""
    for column in range(len(row)):
        n_v = (column + 0.5) / len(row)
        view_x = math.sqrt(1 - n_v * n_v)
        a = b = 0.0
        for sample in range(len(halves)):
            half_x, n_h = halves[sample, 0], halves[sample, 1]
            v_h = view_x * half_x + n_v * n_h
            n_l = 2 * v_h * n_h - n_v
            if n_l > 0:
                g = _correlated(n_v, n_l, alpha) if is_correlated else _karis(n_v, n_l, alpha)
                weight, fresnel = g * v_h / (n_h * n_v), max(1 - v_h, 0.0) ** 5
                a += (1 - fresnel) * weight
                b += fresnel * weight
        row[column, 0], row[column, 1] = a / len(halves), b / len(halves)
