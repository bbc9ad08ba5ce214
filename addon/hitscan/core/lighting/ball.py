"""A ball as a game shades it: diffuse from spherical harmonics, and gloss by the split sum."""

import math

import numpy as np

from ..runtime.arrays import Array
from .environments import Environment
from .harmonics import evaluate_sh
from .panoramas import look_up, panorama_texels, resized

_COLOR, _REFLECTANCE = 0.5, 0.04
_BLUR_HEIGHT, _SHARP_ROUGHNESS = 24, 0.3
"""A panorama this high holds the blur of a surface that is rougher than this."""
_VIEW = np.array([(1.0, 0, 0), (0, 0, 1), (0, -1, 0)])
"""Right, up, and toward the eye, which looks along +Y."""


def _lobe(cosines: Array, roughness: float) -> Array:
    """GGX's weight for light at an angle to the reflection, as seen along the normal."""
    square = max(roughness, 0.05) ** 4
    spread = (1 + cosines) / 2 * (square - 1) + 1
    weights: Array = cosines.clip(0) * square / (4 * math.pi * spread**2)
    return weights


def _prefiltered(environment: Environment, directions: Array, roughness: float) -> Array:
    (texels, angles), rough = panorama_texels(_BLUR_HEIGHT), max(roughness, _SHARP_ROUGHNESS)
    texels, image = texels.reshape(-1, 3), resized(environment.image, _BLUR_HEIGHT)
    weights = _lobe(texels @ texels.T, rough) * angles.ravel()
    blurred = weights @ image.reshape(-1, 3) / weights.sum(axis=1, keepdims=True)
    soft = look_up(blurred.reshape(image.shape), directions)
    share = (roughness / rough) ** 2
    light = share * soft + (1 - share) * look_up(environment.image, directions)
    if sun := environment.sun:
        light += np.outer(_lobe(directions @ sun.direction, roughness), sun.color * sun.strength)
    return light


def shade_ball(
    environment: Environment, table: Array, roughness: float, size: int, *, metallic: bool = False
) -> Array:
    """Linear RGB of shape (size, size, 3), from the bottom row up, with the sky behind it."""
    x, y = np.meshgrid(*[(2 * np.arange(size) + 1 - size) / size] * 2)
    behind = np.stack([x, y, -np.ones_like(x)], axis=-1) @ _VIEW
    image = look_up(environment.image, behind / np.linalg.norm(behind, axis=-1, keepdims=True))
    x, y = x / 0.85, y / 0.85
    is_ball = x * x + y * y < 1
    facing = np.sqrt(1 - x[is_ball] ** 2 - y[is_ball] ** 2)
    normals = np.column_stack([x[is_ball], y[is_ball], facing]) @ _VIEW
    line = table[min(int(roughness * len(table)), len(table) - 1)]
    centres = (np.arange(len(table)) + 0.5) / len(table)
    a, b = (np.interp(facing, centres, each)[:, None] for each in line.T)
    gloss = (1.0 if metallic else _REFLECTANCE) * a + b
    mirrored = 2 * facing[:, None] * normals - _VIEW[2]
    image[is_ball] = gloss * _prefiltered(environment, mirrored, roughness)
    if not metallic:
        irradiance = evaluate_sh(normals, environment.harmonics()).clip(0)
        image[is_ball] += _COLOR * (1 - gloss) * irradiance / math.pi
    return image
