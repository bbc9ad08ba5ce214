"""A clear sky, by the formula of Hosek and Wilkie (2012).

For a direction at the angle theta from the zenith and gamma from the sun, each of CIE X, Y and Z is

    L (1 + A exp(B / (cos theta + 0.01)))
      (C + D exp(E gamma) + F cos^2 gamma + G chi + I sqrt(cos theta))

    chi = (1 + cos^2 gamma) / (1 + H^2 - 2 H cos gamma)^1.5

Each of the ten coefficients is a quintic Bezier curve in the cube root of the sun's elevation, and
is linear between whole turbidities and between the ground albedos 0 and 1. `scripts/fit_sky.py`
fits the curves' control points to renders of Blender's sky.
"""

import functools
import math

import numpy as np

from ...errors import InputError
from ..geometry.inputs import Numbers, as_array, as_direction, as_number, as_points, as_vector
from ..runtime.arrays import Array, frozen
from .sky_coefficients import CONTROL_POINTS

TURBIDITY_RANGE, ALBEDO_RANGE = (1, 10), (0, 1)
"""The sky model's valid ranges. Turbidity runs from arctic air to thick haze."""

TABLE_SHAPE = 3, 10, 2, 6, 10
"""The shape of the table of control points.

Its axes are the channel X, Y or Z; the whole turbidity; the albedo 0 or 1; the control point; and
the coefficient A to I, then L.
"""

HORIZON_MARGIN = 0.001
"""The elevation in radians at which Blender evaluates theta for every direction that is lower."""

HORIZON_OFFSET = 0.01
"""The term that the sky's formula adds to cos theta, to keep its exponent finite at the horizon."""

RGB_FROM_XYZ = np.array(
    [
        [3.2404542, -1.5371385, -0.4985314],
        [-0.9692660, 1.8760108, 0.0415560],
        [0.0556434, -0.2040259, 1.0572252],
    ]
)
"""The matrix from CIE XYZ to linear Rec. 709 with a D65 white, Blender's default working space."""

_CHUNK = 8192
"""The directions evaluated at a time: few enough that temporary arrays stay in the cache."""


def sky_radiance(
    directions: Numbers, sun_direction: Numbers, turbidity: float, ground_albedo: float = 0.3
) -> Array:
    """Return the sky's linear RGB radiance in each direction, of shape (n, 3), with no sun disc.

    The values are those of Cycles for a Hosek/Wilkie Sky Texture at strength 1.

    `directions` is (n, 3), or one direction, which gives (1, 3). `sun_direction` points toward the
    sun, with Z up. Neither needs length 1. `turbidity` is from 1 to 10, `ground_albedo` 0 to 1.

    As in Blender, there is no ground and no night. Below the horizon, theta is the horizon's while
    gamma is the true angle to the sun, so the horizon's brightness goes on all the way down. A sun
    below the horizon gives the sky of a sun on it, at the same bearing; straight down counts as
    toward +Y. A colour outside Rec. 709 has its negative parts set to 0.
    """
    rows = _as_directions(directions)
    sun = _clamp_to_horizon(as_direction(sun_direction, "sun_direction"))
    weights = control_weights(
        sun,
        _as_number_within(turbidity, "turbidity", TURBIDITY_RANGE),
        _as_number_within(ground_albedo, "ground_albedo", ALBEDO_RANGE),
    )
    channels = np.einsum("tap,ctapk->ck", weights, _control_points())
    radiance = np.empty_like(rows)
    for start in range(0, len(rows), _CHUNK):
        chunk = slice(start, start + _CHUNK)
        angles = sky_angles(rows[chunk], sun)
        xyz = np.array([hosek_wilkie(each, *angles) for each in channels])
        radiance[chunk] = np.einsum("rc,cn->nr", RGB_FROM_XYZ, xyz)
    return np.maximum(radiance, 0, out=radiance)


def hosek_wilkie(coefficients: Array, cos_theta: Array, cos_gamma: Array, gamma: Array) -> Array:
    """Return the Hosek-Wilkie sky radiance for one of the CIE channels X, Y and Z.

    The first axis of `coefficients` is A to I, then L. Theta is the angle from the zenith, and
    gamma the angle from the sun.
    """
    a, b, c, d, e, f, g, h, i, mean_radiance = coefficients
    squared, spread = cos_gamma * cos_gamma, 1 + h * h - 2 * h * cos_gamma
    chi = (1 + squared) / (spread * np.sqrt(spread))
    gradation = 1 + a * np.exp(b / (cos_theta + HORIZON_OFFSET))
    glow = c + d * np.exp(e * gamma) + f * squared + g * chi + i * np.sqrt(cos_theta)
    return np.asarray(mean_radiance * gradation * glow)


def sky_angles(directions: Array, sun: Array) -> tuple[Array, Array, Array]:
    """Return cos theta, cos gamma and gamma for each direction.

    Theta is the angle from the zenith, held above the horizon. Gamma is that from the unit `sun`.
    """
    x, y, z = directions.T
    largest = np.maximum(np.maximum(np.abs(x), np.abs(y)), np.abs(z))
    x, y, z = x / largest, y / largest, z / largest  # so that no square underflows
    length = np.sqrt(x * x + y * y + z * z)
    cos_gamma = np.clip((x * sun[0] + y * sun[1] + z * sun[2]) / length, -1, 1)
    return np.maximum(z / length, math.sin(HORIZON_MARGIN)), cos_gamma, np.arccos(cos_gamma)


def control_weights(sun: Array, turbidity: float, ground_albedo: float) -> Array:
    """Return the weight of each control point in the coefficients of one sky.

    The result is indexed by [turbidity, albedo, control point].
    """
    turbidities, degree = np.arange(TABLE_SHAPE[1]) + 1, TABLE_SHAPE[3] - 1
    t = (math.atan2(sun[2], math.hypot(sun[0], sun[1])) / (math.pi / 2)) ** (1 / 3)
    curve = [math.comb(degree, k) * t**k * (1 - t) ** (degree - k) for k in range(degree + 1)]
    turbidity_weights = np.maximum(1 - np.abs(turbidities - turbidity), 0)
    return np.asarray(
        np.einsum("t,a,p->tap", turbidity_weights, [1 - ground_albedo, ground_albedo], curve)
    )


def _clamp_to_horizon(sun: Array) -> Array:
    """Return the sun's direction, or the point of the horizon above it if it has set."""
    if sun[2] >= 0:
        return sun
    bearing = math.atan2(sun[0], sun[1])
    return np.array([math.sin(bearing), math.cos(bearing), 0])


@functools.cache
def _control_points() -> Array:
    return frozen(np.array(CONTROL_POINTS.split(), np.float64).reshape(TABLE_SHAPE))


def _as_directions(value: Numbers) -> Array:
    array = as_array(value, "directions")
    is_one = array.ndim == 1 and array.size > 0
    rows = as_vector(value, "directions")[None] if is_one else as_points(array, "directions")
    is_zero = (rows[:, 0] == 0) & (rows[:, 1] == 0) & (rows[:, 2] == 0)
    if is_zero.any():
        raise InputError(f"directions must not be zero, but row {is_zero.argmax()} is")
    return rows


def _as_number_within(value: float, name: str, limits: tuple[int, int]) -> float:
    number, (least, most) = as_number(value, name), limits
    if not least <= number <= most:
        raise InputError(f"{name} must be from {least} to {most}, not {number}")
    return number
