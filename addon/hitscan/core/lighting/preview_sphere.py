"""A preview sphere that is shaded as a game would: diffuse from SH, and specular by the split sum.

    specular = prefiltered environment * (F0 A + B)
    diffuse = albedo (1 - F0 A - B) irradiance / pi

A and B come from the BRDF table, and the irradiance from spherical harmonics (SH).
"""

import math

import numpy as np

from ..runtime.arrays import Array
from .environments import Environment
from .harmonics import evaluate_sh
from .panoramas import panorama_texels, resize_panorama, sample_panorama

_ALBEDO, _DIELECTRIC_F0 = 0.5, 0.04
"""The diffuse albedo, and the Fresnel reflectance F0, of the sphere when it is not metallic."""
_BLUR_HEIGHT, _MIN_PREFILTERED_ROUGHNESS = 24, 0.3
"""The height of the prefiltered panorama in texels, and the least roughness that it resolves."""
_VIEW_AXES = np.array([(1.0, 0, 0), (0, 0, 1), (0, -1, 0)])
"""The view's right, up and toward-the-eye axes, as rows. The eye looks along +Y."""


def _ggx_lobe(cosines: Array, roughness: float) -> Array:
    """Return the GGX prefilter weight, D N.L / 4, of light at these cosines to the reflection.

    The view is taken to lie along the normal, as the split-sum approximation does.
    """
    alpha_squared = max(roughness, 0.05) ** 4
    denominator = (1 + cosines) / 2 * (alpha_squared - 1) + 1
    weights: Array = cosines.clip(0) * alpha_squared / (4 * math.pi * denominator**2)
    return weights


def _prefiltered_radiance(environment: Environment, directions: Array, roughness: float) -> Array:
    """Return the radiance of an environment and its sun in directions, blurred by roughness."""
    (texels, solid_angles) = panorama_texels(_BLUR_HEIGHT)
    blur_roughness = max(roughness, _MIN_PREFILTERED_ROUGHNESS)
    texels, image = texels.reshape(-1, 3), resize_panorama(environment.image, _BLUR_HEIGHT)
    weights = _ggx_lobe(texels @ texels.T, blur_roughness) * solid_angles.ravel()
    blurred = weights @ image.reshape(-1, 3) / weights.sum(axis=1, keepdims=True)
    blurred_light = sample_panorama(blurred.reshape(image.shape), directions)
    blur_weight = (roughness / blur_roughness) ** 2
    light = blur_weight * blurred_light + (1 - blur_weight) * sample_panorama(
        environment.image, directions
    )
    if sun := environment.sun:
        light += np.outer(
            _ggx_lobe(directions @ sun.direction, roughness), sun.color * sun.strength
        )
    return light


def render_preview_sphere(
    environment: Environment, table: Array, roughness: float, size: int, *, metallic: bool = False
) -> Array:
    """Return an image of a sphere that an environment lights, with the environment behind it.

    `table` is a BRDF table from `brdf_lut`. The image is linear RGB of shape (size, size, 3), from
    the bottom row up.
    """
    x, y = np.meshgrid(*[(2 * np.arange(size) + 1 - size) / size] * 2)
    background = np.stack([x, y, -np.ones_like(x)], axis=-1) @ _VIEW_AXES
    image = sample_panorama(
        environment.image, background / np.linalg.norm(background, axis=-1, keepdims=True)
    )
    x, y = x / 0.85, y / 0.85
    is_sphere = x * x + y * y < 1
    n_dot_v = np.sqrt(1 - x[is_sphere] ** 2 - y[is_sphere] ** 2)
    normals = np.column_stack([x[is_sphere], y[is_sphere], n_dot_v]) @ _VIEW_AXES
    table_row = table[min(int(roughness * len(table)), len(table) - 1)]
    centres = (np.arange(len(table)) + 0.5) / len(table)
    a, b = (np.interp(n_dot_v, centres, each)[:, None] for each in table_row.T)
    specular = (1.0 if metallic else _DIELECTRIC_F0) * a + b
    reflections = 2 * n_dot_v[:, None] * normals - _VIEW_AXES[2]
    image[is_sphere] = specular * _prefiltered_radiance(environment, reflections, roughness)
    if not metallic:
        irradiance = evaluate_sh(normals, environment.harmonics()).clip(0)
        image[is_sphere] += _ALBEDO * (1 - specular) * irradiance / math.pi
    return image
