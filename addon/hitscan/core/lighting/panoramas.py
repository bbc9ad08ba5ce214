"""Equirectangular panoramas and cube maps. Their rows run from the bottom up, as Blender's do."""

import math
from collections.abc import Callable

import numpy as np

from ...errors import InputError
from ..geometry.inputs import Numbers, as_array
from ..runtime.arrays import Array, frozen
from .harmonics import sh_basis

CUBE_FACES = "px", "nx", "py", "ny", "pz", "nz"
CUBE_AXES = frozen(
    np.array(
        [
            [(0, 0, -1), (0, 1, 0), (1, 0, 0)],
            [(0, 0, 1), (0, 1, 0), (-1, 0, 0)],
            [(1, 0, 0), (0, 0, -1), (0, 1, 0)],
            [(1, 0, 0), (0, 0, 1), (0, -1, 0)],
            [(1, 0, 0), (0, 1, 0), (0, 0, 1)],
            [(-1, 0, 0), (0, 1, 0), (0, 0, -1)],
        ],
        float,
    )
)
"""The right, up and forward axes of each face of a cube map, as in OpenGL and Direct3D."""

Y_UP = frozen(np.array([(1.0, 0, 0), (0, 0, 1), (0, -1, 0)]))
"""The rotation from Blender's axes to right-handed axes with Y up."""


def _texel_centres(count: int) -> Array:
    return (np.arange(count) + 0.5) / count


def panorama_texels(height: int) -> tuple[Array, Array]:
    """Return the direction and the solid angle of each texel of an equirectangular image.

    The shapes are (height, 2 height, 3) and (height, 2 height). +X is in the image's middle.
    """
    latitude = math.pi * (_texel_centres(height)[:, None] - 0.5)
    longitude = math.tau * (0.5 - _texel_centres(2 * height))
    x, y = np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude)
    directions = np.stack(np.broadcast_arrays(x, y, np.sin(latitude)), axis=-1)
    bands = np.diff(-np.cos(np.linspace(0, math.pi, height + 1))) * math.pi / height
    return directions, bands[:, None].repeat(2 * height, axis=1)


def cube_texels(size: int) -> tuple[Array, Array]:
    """Return the direction and the solid angle of each texel of a cube map's six faces.

    The faces are those of an engine with Y up, and the directions are in Blender's axes.
    """
    u, t = np.meshgrid(*[2 * _texel_centres(size) - 1] * 2)
    face_points = np.stack([u, t, np.ones_like(u)], axis=-1)
    lengths = np.linalg.norm(face_points, axis=-1)
    directions = np.einsum("yxk,fki->fyxi", face_points / lengths[..., None], CUBE_AXES @ Y_UP)
    return directions, np.broadcast_to(4 / size**2 / lengths**3, directions.shape[:3])


def as_panorama(value: Numbers) -> Array:
    """Return an image of shape (h, w, 3 or 4), or one colour, as an RGB image.

    Values that are negative or not finite become 0.
    """
    image = as_array(value, "the panorama")
    image = image[None, None] if image.ndim == 1 else image
    if image.ndim != 3 or image.shape[2] not in {3, 4} or not image.size:
        raise InputError(f"the panorama must be a colour, or of shape (h, w, 3), not {image.shape}")
    colours = image[..., :3]
    return np.where(np.isfinite(colours) & (colours > 0), colours, 0)


def _resampling_weights(count: int, new_count: int, measure: Callable[[Array], Array]) -> Array:
    """Return the weight of each old row or column in each new one, of shape (new_count, count).

    `measure` maps a position from 0 to 1 to the cumulative area, by which overlaps are weighted.
    """
    old, new = (measure(np.linspace(0, 1, each + 1)) for each in (count, new_count))
    overlaps = (np.minimum(new[1:, None], old[1:]) - np.maximum(new[:-1, None], old[:-1])).clip(0)
    weights: Array = overlaps / overlaps.sum(axis=1, keepdims=True)
    return weights


def resize_panorama(image: Array, height: int) -> Array:
    """Return a panorama resampled to the shape (height, 2 height, 3), with the same total light."""
    rows = _resampling_weights(len(image), height, lambda v: -np.cos(math.pi * v)).astype(
        np.float32
    )
    columns = _resampling_weights(image.shape[1], 2 * height, lambda u: u)
    smaller: Array = columns @ np.tensordot(rows, image, 1)
    return smaller


def sample_panorama(image: Array, directions: Array) -> Array:
    """Return a panorama's colours in unit directions of shape (..., 3), interpolated bilinearly."""
    (height, width), (x, y, z) = image.shape[:2], np.moveaxis(directions, -1, 0)
    u, column = np.modf((1.5 - np.arctan2(y, x) / math.tau) * width - 0.5)
    v, row = np.modf(((1 - np.arccos(z.clip(-1, 1)) / math.pi) * height - 0.5).clip(0, height - 1))
    colours = np.zeros((*z.shape, 3))
    for up, weight in ((0, 1 - v), (1, v)):
        rows = np.minimum(row.astype(int) + up, height - 1)
        for right, column_weight in ((0, 1 - u), (1, u)):
            columns = (column.astype(int) + right) % width
            colours += image[rows, columns] * (weight * column_weight)[..., None]
    return colours


def project_to_sh(image: Array) -> Array:
    """Return the spherical harmonics, (9, 3), of a panorama that is twice as wide as high."""
    directions, angles = panorama_texels(len(image))
    sh: Array = np.einsum("yxi,yx,yxc->ic", sh_basis(directions), angles, image, optimize=True)
    return sh
