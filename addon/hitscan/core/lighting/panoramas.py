"""Light from all around, as images. Rows run from the bottom up, as Blender's do."""

import math
from collections.abc import Callable

import numpy as np

from ...errors import InputError
from ..geometry.inputs import Numbers, as_array
from ..runtime.arrays import Array, frozen
from .harmonics import basis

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
"""Right, up and ahead for each face, as OpenGL and Direct3D have them."""

Y_UP = frozen(np.array([(1.0, 0, 0), (0, 0, 1), (0, -1, 0)]))
"""From Blender's axes to right-handed ones with Y up."""


def _centres(count: int) -> Array:
    return (np.arange(count) + 0.5) / count


def panorama_texels(height: int) -> tuple[Array, Array]:
    """The directions of an equirectangular image, with +X in its middle, and their solid angles."""
    latitude = math.pi * (_centres(height)[:, None] - 0.5)
    longitude = math.tau * (0.5 - _centres(2 * height))
    x, y = np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude)
    directions = np.stack(np.broadcast_arrays(x, y, np.sin(latitude)), axis=-1)
    bands = np.diff(-np.cos(np.linspace(0, math.pi, height + 1))) * math.pi / height
    return directions, bands[:, None].repeat(2 * height, axis=1)


def cube_texels(size: int) -> tuple[Array, Array]:
    """The same for six faces, as an engine with Y up looks them up, in Blender's axes."""
    u, t = np.meshgrid(*[2 * _centres(size) - 1] * 2)
    places = np.stack([u, t, np.ones_like(u)], axis=-1)
    lengths = np.linalg.norm(places, axis=-1)
    directions = np.einsum("yxk,fki->fyxi", places / lengths[..., None], CUBE_AXES @ Y_UP)
    return directions, np.broadcast_to(4 / size**2 / lengths**3, directions.shape[:3])


def as_panorama(value: Numbers) -> Array:
    """An image of shape (h, w, 3 or 4), or one colour, as RGB. What is no light is 0."""
    image = as_array(value, "the panorama")
    image = image[None, None] if image.ndim == 1 else image
    if image.ndim != 3 or image.shape[2] not in {3, 4} or not image.size:
        raise InputError(f"the panorama must be a colour, or of shape (h, w, 3), not {image.shape}")
    colours = image[..., :3]
    return np.where(np.isfinite(colours) & (colours > 0), colours, 0)


def _shares(count: int, new_count: int, measure: Callable[[Array], Array]) -> Array:
    """How much of each new row or column each old one is."""
    old, new = (measure(np.linspace(0, 1, each + 1)) for each in (count, new_count))
    overlaps = (np.minimum(new[1:, None], old[1:]) - np.maximum(new[:-1, None], old[:-1])).clip(0)
    shares: Array = overlaps / overlaps.sum(axis=1, keepdims=True)
    return shares


def resized(image: Array, height: int) -> Array:
    """A panorama at another size, with the same light in it."""
    rows = _shares(len(image), height, lambda share: -np.cos(math.pi * share)).astype(np.float32)
    columns = _shares(image.shape[1], 2 * height, lambda share: share)
    smaller: Array = columns @ np.tensordot(rows, image, 1)
    return smaller


def look_up(image: Array, directions: Array) -> Array:
    """A panorama's colours in some directions, blended between texels."""
    (height, width), (x, y, z) = image.shape[:2], np.moveaxis(directions, -1, 0)
    u, column = np.modf((1.5 - np.arctan2(y, x) / math.tau) * width - 0.5)
    v, row = np.modf(((1 - np.arccos(z.clip(-1, 1)) / math.pi) * height - 0.5).clip(0, height - 1))
    colours = np.zeros((*z.shape, 3))
    for up, weight in ((0, 1 - v), (1, v)):
        rows = np.minimum(row.astype(int) + up, height - 1)
        for right, share in ((0, 1 - u), (1, u)):
            columns = (column.astype(int) + right) % width
            colours += image[rows, columns] * (weight * share)[..., None]
    return colours


def project(image: Array) -> Array:
    """The spherical harmonics of a panorama that is twice as wide as it is high."""
    directions, angles = panorama_texels(len(image))
    sh: Array = np.einsum("yxi,yx,yxc->ic", basis(directions), angles, image, optimize=True)
    return sh
