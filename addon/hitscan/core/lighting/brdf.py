"""The table of the split-sum approximation: specular = prefiltered light * (F0 * A + F90 * B).

With half vectors H drawn from the GGX distribution of alpha = roughness^2, and L the view
direction V mirrored about H:

    weight = G (V.H) / ((N.H) (N.V)), or 0 where N.L <= 0
    A = mean of (1 - Fc) weight,  B = mean of Fc weight,  Fc = (1 - V.H)^5

N is +Z, and V lies in the XZ plane, so a half vector's y is never needed.
"""

import math

import numpy as np

from ..geometry.inputs import Progress, as_choice, as_count, as_progress
from ..runtime.arrays import Array, DoubleRows, FloatRows
from ..runtime.compiler import inline, kernel
from ..runtime.threads import map_items

GEOMETRY_TERMS = "karis", "correlated"
"""The geometry terms: Schlick's with Karis's k = roughness^2 / 2, and height-correlated Smith."""

MAX_SIZE = 1024
"""The most texels along a side of the table. It is smooth, and engines use 32 to 512."""

SAMPLES, MAX_SAMPLES = 1024, 2**20
"""The default and the most samples for each texel. The most take 16 MB on each thread."""

_SAMPLES_PER_REPORT = 2**24
"""The samples between two reports of progress: about a tenth of a second on one core."""


def brdf_lut(
    size: int,
    geometry: str = "karis",
    samples: int = SAMPLES,
    progress: Progress = None,
) -> Array:
    """Return the split-sum BRDF table: the scale A and the bias B, as float32 (size, size, 2).

    It is indexed by [roughness, N.V], at texel centres. `geometry` is "karis" or "correlated".
    `progress` is called on this thread with the fraction that is done, and may raise to cancel.
    """
    size, is_correlated = table_options(size, geometry)
    samples, report = as_count(samples, "samples", 1, MAX_SAMPLES), as_progress(progress)
    u_phi, u_theta = _hammersley(samples)
    cos_phi, table = np.cos(2 * np.pi * u_phi), np.empty((size, size, 2), np.float32)

    def fill(row: int) -> None:
        alpha = ((row + 0.5) / size) ** 2
        tan_theta = alpha * np.sqrt(u_theta / (1 - u_theta))
        cos_theta = 1 / np.sqrt(1 + tan_theta**2)
        half_vectors = np.column_stack([tan_theta * cos_theta * cos_phi, cos_theta])
        _integrate_brdf(half_vectors, alpha, is_correlated, table[row])

    rows_per_report = math.ceil(_SAMPLES_PER_REPORT / (size * samples))
    for start in range(0, size, rows_per_report):
        rows = range(start, min(start + rows_per_report, size))
        map_items(fill, rows)
        report(rows.stop / size)
    return table


def table_options(size: int, geometry: str) -> tuple[int, bool]:
    """Check a BRDF table's options; return its size, and whether `geometry` is "correlated"."""
    size = as_count(size, "size", 1, MAX_SIZE)
    return size, as_choice(geometry, GEOMETRY_TERMS, "geometry term") == "correlated"


def _hammersley(count: int) -> tuple[Array, Array]:
    """Return the two coordinates of `count` Hammersley points in the unit square.

    Point i is i / count, and the radical inverse of i: its binary digits mirrored about the point.
    """
    indices, mirrored = np.arange(count), np.zeros(count)
    for bit in range(count.bit_length()):
        mirrored += (indices >> bit & 1) * 0.5 ** (bit + 1)
    return indices / count, mirrored


@inline
def _geometry_karis(n_v: float, n_l: float, alpha: float) -> float:
    """Return Schlick's G1(N.V) G1(N.L), where G1(c) = c / (c (1 - k) + k) and k = alpha / 2."""
    k = alpha / 2
    return n_v * n_l / ((n_v * (1 - k) + k) * (n_l * (1 - k) + k))


@inline
def _geometry_correlated(n_v: float, n_l: float, alpha: float) -> float:
    """Return Smith's height-correlated masking and shadowing term for GGX.

    G = 2 N.V N.L / (N.L s(N.V) + N.V s(N.L)),  s(c) = sqrt(c^2 (1 - alpha^2) + alpha^2)
    """
    squared = alpha * alpha
    masking = n_l * math.sqrt(n_v * n_v * (1 - squared) + squared)
    shadowing = n_v * math.sqrt(n_l * n_l * (1 - squared) + squared)
    return 2 * n_v * n_l / (masking + shadowing)


@kernel("brdf")
def _integrate_brdf(
    half_vectors: DoubleRows, alpha: float, is_correlated: bool, row: FloatRows
) -> None:
    """Write A and B for each N.V into one roughness's `row` of the BRDF table.

    `half_vectors` holds the x and z of half vectors that were importance sampled from GGX.
    """
    for column in range(len(row)):
        n_v = (column + 0.5) / len(row)
        view_x = math.sqrt(1 - n_v * n_v)
        a = b = 0.0
        for sample in range(len(half_vectors)):
            half_x, n_h = half_vectors[sample, 0], half_vectors[sample, 1]
            v_h = view_x * half_x + n_v * n_h
            n_l = 2 * v_h * n_h - n_v
            if n_l > 0:
                g = (
                    _geometry_correlated(n_v, n_l, alpha)
                    if is_correlated
                    else _geometry_karis(n_v, n_l, alpha)
                )
                weight, fresnel = g * v_h / (n_h * n_v), max(1 - v_h, 0.0) ** 5
                a += (1 - fresnel) * weight
                b += fresnel * weight
        row[column, 0], row[column, 1] = a / len(half_vectors), b / len(half_vectors)
