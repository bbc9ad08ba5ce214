"""Which point of which triangle each texel of a UV map stands for, and margins around them."""

import math
from typing import Annotated, NamedTuple

import numpy as np

from ...errors import InputError
from ..geometry.inputs import Numbers, as_array, as_count
from ..geometry.simplex import nearest_on_triangle
from ..geometry.vectors import dot
from ..runtime.arrays import Array, DoubleRows, array_type
from ..runtime.compiler import inline, kernel
from ..runtime.records import Float3, Float32, Int32, Record
from ..settings import MAX_IMAGE_SIZE, TEXEL_REACH, UV_SLACK


class _TexelRecord(Record):
    """TODO: describe this record."""

    triangle: Int32
    weights: Float3
    gap: Float32
    is_shared: bool


class Texels(NamedTuple):
    """A mask of the texels that triangles reach, from the bottom row up; and for those, where."""

    is_used: Array
    triangles: Array
    weights: Array
    """Of the triangle's three corners."""
    overlap: float
    """The share of them that lie inside more than one triangle."""
    tiles: bool
    """Whether any triangle leaves the image."""


@inline
def _texels_near(a: float, b: float, c: float, size: int) -> range:
    low, high = max(min(a, b, c) - 1, 0.0), min(max(a, b, c) + 1, size)
    return range(math.floor(min(low, size)), math.ceil(max(high, 0.0)))


@kernel("lighting")
def _cover_texels(
    corners: DoubleRows, texels: Annotated[Array, array_type(_TexelRecord, 2)]
) -> None:
    """Give each texel the nearest point of the nearest triangle that is within its gap."""
    size = len(texels)
    for index in range(len(corners)):
        ax, ay, bx, by, cx, cy = corners[index]
        if (bx - ax) * (cy - ay) == (by - ay) * (cx - ax):
            continue
        for y in _texels_near(ay, by, cy, size):
            for x in _texels_near(ax, bx, cx, size):
                u, v, texel = x + 0.5, y + 0.5, texels[y, x]
                way, weights = nearest_on_triangle(
                    (ax - u, ay - v, 0.0), (bx - u, by - v, 0.0), (cx - u, cy - v, 0.0)
                )
                gap = -1.0 if min(weights) > UV_SLACK else math.sqrt(dot(way, way))
                texel.is_shared |= gap < 0 and texel.gap < 0
                if gap < texel.gap:
                    texel.triangle, texel.gap = index, gap
                    texel.weights[0], texel.weights[1], texel.weights[2] = weights


def find_texels(uvs: Numbers, size: int) -> Texels:
    """For the UVs of triangles, of shape (n, 3, 2), in a square image.

    A texel that an island's edge only cuts gets the nearest point of that edge, so no seam is dark.
    """
    uvs, size = as_array(uvs, "uvs"), as_count(size, "the image's size", 1, MAX_IMAGE_SIZE // 2)
    if uvs.shape[1:] != (3, 2) or not np.isfinite(uvs).all():
        raise InputError(f"uvs must be finite and of shape (n, 3, 2), not {uvs.shape}")
    texels = _TexelRecord.zeros((size, size))
    texels["gap"] = TEXEL_REACH
    _cover_texels(np.ascontiguousarray(uvs.reshape(-1, 6) * float(size), float), texels)
    is_used = texels["gap"] < TEXEL_REACH
    overlap = int(texels["is_shared"].sum()) / max(int(is_used.sum()), 1)
    tiles = bool((np.abs(uvs - 0.5) > 0.5 + UV_SLACK).any())
    return Texels(is_used, texels["triangle"][is_used], texels["weights"][is_used], overlap, tiles)


def with_margin(is_used: Array, values: Array, margin: int) -> Array:
    """An image of the used texels' values, of shape (n, channels), spread by some texels."""
    size, width = len(is_used), len(is_used) + 2
    image, is_known = np.zeros((width, width, values.shape[1]), np.float32), np.pad(is_used, 1)
    image[is_known] = values
    is_free = np.pad(~is_used, 1).ravel()
    pixels = image.reshape(width * width, -1)
    known = is_known.ravel()
    around = np.array([y * width + x for y in (-1, 0, 1) for x in (-1, 0, 1) if x or y])
    front = np.flatnonzero(is_free & np.any([np.roll(known, step) for step in around], axis=0))
    for _ in range(as_count(margin, "the margin", 0, MAX_IMAGE_SIZE)):
        beside = front[:, None] + around
        pixels[front] = pixels[beside].sum(axis=1) / known[beside].sum(axis=1, keepdims=True)
        known[front], is_free[front] = True, False
        front = np.unique(beside[is_free[beside]])
    return image[1 : size + 1, 1 : size + 1]
