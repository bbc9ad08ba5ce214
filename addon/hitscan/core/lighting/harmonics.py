"""Spherical harmonics (SH) up to band 2: nine RGB values, in three.js's order and with its signs.

Coefficient c_i is the integral of radiance times K_i p_i over the sphere, where p_i is a polynomial
in the direction and K_i normalizes it. Irradiance is the sum of A_i c_i K_i p_i at the normal,
where A is the clamped cosine lobe's factor for each band (Ramamoorthi and Hanrahan, 2001).
"""

import math

import numpy as np

from ...errors import InputError
from ..geometry.inputs import Numbers, as_array, as_directions, as_non_negative
from ..geometry.vectors import Vec3
from ..runtime.arrays import Array, frozen
from ..runtime.compiler import inline

SH_COUNT = 9
POLYNOMIALS = "1", "y", "z", "x", "xy", "yz", "3z^2 - 1", "xz", "x^2 - y^2"
BANDS = frozen(np.array([0, 1, 1, 1, 2, 2, 2, 2, 2]))
NORMS = frozen(np.sqrt(np.array([1, 3, 3, 3, 15, 15, 1.25, 15, 3.75]) / (4 * math.pi)))
"""The normalization constant K of each of the nine basis functions."""
COSINE_LOBE = frozen(np.array([math.pi, 2 * math.pi / 3, math.pi / 4])[BANDS])
"""The factor A that turns each SH coefficient of radiance into one of irradiance."""

_FULL_WINDOW_FACTOR = 0.8
"""The factor by which a Gaussian window must scale band 1 to lift one light's darkest side to 0."""


def _polynomials(direction: Vec3) -> tuple[float, ...]:
    x, y, z = direction
    return x * 0 + 1, y, z, x, x * y, y * z, 3 * z * z - 1, x * z, x * x - y * y


polynomials = inline(_polynomials)
"""Return the nine SH polynomials of a unit vector, not normalized. Only kernels can call it."""


def sh_basis(directions: Array) -> Array:
    """Return the nine SH basis functions, of shape (..., 9), at unit vectors of shape (..., 3)."""
    x, y, z = np.moveaxis(directions, -1, 0)
    values: Array = np.stack(_polynomials((x, y, z)), axis=-1) * NORMS
    return values


def as_harmonics(value: Numbers) -> Array:
    """Return `value` as SH coefficients of shape (9, 3), or raise `InputError`."""
    array = as_array(value, "sh").astype(float)
    if array.shape != (SH_COUNT, 3) or not np.isfinite(array).all():
        raise InputError(f"sh must be 9 rows of 3 finite numbers, not of shape {array.shape}")
    return array


def evaluate_sh(normals: Numbers, sh: Numbers) -> Array:
    """Return the RGB irradiance, of shape (n, 3), that `sh` gives to surfaces with these normals.

    Ringing can make it negative.
    """
    irradiance: Array = sh_basis(as_directions(normals, "normals")) * COSINE_LOBE @ as_harmonics(sh)
    return irradiance


def apply_window(sh: Array, window: float) -> Array:
    """Return SH coefficients with their higher bands damped by a Gaussian window, against ringing.

    A `window` of 0 changes nothing, and at 1 no irradiance is negative.
    """
    strength = as_non_negative(window, "window")
    if strength > 1:
        raise InputError(f"window must be from 0 to 1, not {strength:g}")
    damped: Array = sh * (_FULL_WINDOW_FACTOR ** (strength * BANDS * (BANDS + 1) / 2))[:, None]
    return damped


def rotate_sh(sh: Array, axes: Array) -> Array:
    """Return the SH coefficients of the same light, rotated or mirrored by the orthogonal `axes`.

    Each band maps to itself, so a least-squares fit at enough directions is exact.
    """
    directions = np.sin(np.arange(1.0, 61) ** 2).reshape(-1, 3)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    mixing = np.linalg.lstsq(sh_basis(directions @ axes.T), sh_basis(directions), rcond=None)[0]
    rotated: Array = mixing @ sh
    return rotated
