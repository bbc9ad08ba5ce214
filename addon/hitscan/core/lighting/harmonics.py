"""Spherical harmonics up to band 2: nine RGB values, in three.js's order and with its signs.

Entry i is the integral of radiance times K_i p_i over the sphere. Irradiance is the sum of
A_i c_i K_i p_i, where A is what a cosine lobe keeps of each band (Ramamoorthi and Hanrahan, 2001).
"""

import math

import numpy as np

from ...errors import InputError
from ..geometry.inputs import Numbers, as_array, as_directions, as_size
from ..geometry.vectors import Vec3
from ..runtime.arrays import Array, frozen
from ..runtime.compiler import inline

COUNT = 9
POLYNOMIALS = "1", "y", "z", "x", "xy", "yz", "3z^2 - 1", "xz", "x^2 - y^2"
BANDS = frozen(np.array([0, 1, 1, 1, 2, 2, 2, 2, 2]))
NORMS = frozen(np.sqrt(np.array([1, 3, 3, 3, 15, 15, 1.25, 15, 3.75]) / (4 * math.pi)))
"""K."""
COSINE_LOBE = frozen(np.array([math.pi, 2 * math.pi / 3, math.pi / 4])[BANDS])
"""A."""

_LEAST_SAFE_BLUR = 0.8
"""What a Gaussian keeps of band 1, if it just lifts the darkest side of one light to 0."""


def _polynomials(direction: Vec3) -> tuple[float, ...]:
    x, y, z = direction
    return x * 0 + 1, y, z, x, x * y, y * z, 3 * z * z - 1, x * z, x * x - y * y


polynomials = inline(_polynomials)
"""p, for kernels."""


def basis(directions: Array) -> Array:
    """K p, of shape (..., 9), for unit vectors."""
    x, y, z = np.moveaxis(directions, -1, 0)
    values: Array = np.stack(_polynomials((x, y, z)), axis=-1) * NORMS
    return values


def as_harmonics(value: Numbers) -> Array:
    """Checked, of shape (9, 3)."""
    array = as_array(value, "sh").astype(float)
    if array.shape != (COUNT, 3) or not np.isfinite(array).all():
        raise InputError(f"sh must be 9 rows of 3 finite numbers, not of shape {array.shape}")
    return array


def evaluate_sh(normals: Numbers, sh: Numbers) -> Array:
    """The irradiance, of shape (n, 3), on surfaces with normals. Ringing can make it negative."""
    irradiance: Array = basis(as_directions(normals, "normals")) * COSINE_LOBE @ as_harmonics(sh)
    return irradiance


def windowed(sh: Array, window: float) -> Array:
    """Blurred against ringing: not at all at 0, and at 1 so that no irradiance is negative."""
    share = as_size(window, "window")
    if share > 1:
        raise InputError(f"window must be from 0 to 1, not {share:g}")
    damped: Array = sh * (_LEAST_SAFE_BLUR ** (share * BANDS * (BANDS + 1) / 2))[:, None]
    return damped


def in_axes(sh: Array, axes: Array) -> Array:
    """The same light, for directions that an orthogonal matrix has turned or mirrored.

    Each band maps to itself, so fitting it at enough directions is exact.
    """
    directions = np.sin(np.arange(1.0, 61) ** 2).reshape(-1, 3)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    mixing = np.linalg.lstsq(basis(directions @ axes.T), basis(directions), rcond=None)[0]
    turned: Array = mixing @ sh
    return turned
