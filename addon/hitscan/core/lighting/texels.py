"""Rasterizing a UV map: finding the surface point of each texel, and padding the UV islands."""

import math
from typing import Annotated, NamedTuple

import numpy as np

from ...errors import InputError
from ..geometry.closest_point import closest_point_on_triangle
from ..geometry.inputs import Numbers, as_array, as_count
from ..geometry.vectors import dot
from ..runtime.arrays import Array, DoubleRows, array_type
from ..runtime.compiler import inline, kernel
from ..runtime.records import Float3, Float32, Int32, Record, RecordArray
from ..settings import MAX_IMAGE_SIZE, TEXEL_COVERAGE_RADIUS, UV_TOLERANCE


class _TexelRecord(Record):
    """The triangle that is nearest to one texel's centre in UV space, while a map is rasterized."""

    triangle: Int32
    weights: Float3
    """The barycentric coordinates of the triangle's point that is nearest to the centre."""
    distance: Float32
    """The distance from the centre to the triangle in texels, or -1 if it is strictly inside."""
    is_shared: bool
    """Whether the centre is strictly inside more than one triangle."""


class TexelCoverage(NamedTuple):
    """The texels that a UV map covers, and the surface point that each one stands for."""

    is_used: Array
    """A mask of the covered texels, of shape (size, size), from the bottom row up."""
    triangles: Array
    """The index of the triangle of each covered texel."""
    weights: Array
    """The barycentric coordinates of each covered texel in its triangle, of shape (n, 3)."""
    overlap: float
    """The fraction of the covered texels that lie inside more than one triangle."""
    tiles: bool
    """Whether any triangle's UVs leave the square from 0 to 1."""


@inline
def _texels_near(a: float, b: float, c: float, size: int) -> range:
    """Return the texels of one axis that lie within a texel of the span of three coordinates."""
    low, high = max(min(a, b, c) - 1, 0.0), min(max(a, b, c) + 1, size)
    return range(math.floor(min(low, size)), math.ceil(max(high, 0.0)))


@kernel("lighting")
def _rasterize_triangles(
    corners: DoubleRows, texels: Annotated[RecordArray[_TexelRecord], array_type(_TexelRecord, 2)]
) -> None:
    """Write into each texel the nearest triangle that is closer than the texel's `distance`.

    Each row of `corners` is a triangle's three UV points, in texels.
    """
    size = len(texels)
    for index in range(len(corners)):
        ax, ay, bx, by, cx, cy = corners[index]
        if (bx - ax) * (cy - ay) == (by - ay) * (cx - ax):
            continue
        for y in _texels_near(ay, by, cy, size):
            for x in _texels_near(ax, bx, cx, size):
                u, v, texel = x + 0.5, y + 0.5, texels[y, x]
                offset, weights = closest_point_on_triangle(
                    (ax - u, ay - v, 0.0), (bx - u, by - v, 0.0), (cx - u, cy - v, 0.0)
                )
                distance = -1.0 if min(weights) > UV_TOLERANCE else math.sqrt(dot(offset, offset))
                texel.is_shared |= distance < 0 and texel.distance < 0
                if distance < texel.distance:
                    texel.triangle, texel.distance = index, distance
                    texel.weights[0], texel.weights[1], texel.weights[2] = weights


def rasterize_uvs(uvs: Numbers, size: int) -> TexelCoverage:
    """Return the texels of a square image that UV triangles cover, with barycentric weights.

    `uvs` has the shape (n, 3, 2). A texel that an island's edge only cuts gets the nearest point of
    that edge, so that no seam is dark.
    """
    uvs, size = as_array(uvs, "uvs"), as_count(size, "the image's size", 1, MAX_IMAGE_SIZE // 2)
    if uvs.shape[1:] != (3, 2) or not np.isfinite(uvs).all():
        raise InputError(f"uvs must be finite and of shape (n, 3, 2), not {uvs.shape}")
    texels = _TexelRecord.zeros((size, size))
    texels["distance"] = TEXEL_COVERAGE_RADIUS
    _rasterize_triangles(np.ascontiguousarray(uvs.reshape(-1, 6) * float(size), float), texels)
    is_used = texels["distance"] < TEXEL_COVERAGE_RADIUS
    overlap = int(texels["is_shared"].sum()) / max(int(is_used.sum()), 1)
    tiles = bool((np.abs(uvs - 0.5) > 0.5 + UV_TOLERANCE).any())
    return TexelCoverage(
        is_used, texels["triangle"][is_used], texels["weights"][is_used], overlap, tiles
    )


def dilate_islands(is_used: Array, values: Array, margin: int) -> Array:
    """Return an image of the used texels' `values`, with its islands grown by `margin` texels.

    `values` has the shape (n, channels). Each new texel is the mean of its filled neighbours.
    """
    size, width = len(is_used), len(is_used) + 2
    image, is_filled = np.zeros((width, width, values.shape[1]), np.float32), np.pad(is_used, 1)
    image[is_filled] = values
    is_free = np.pad(~is_used, 1).ravel()
    pixels = image.reshape(width * width, -1)
    filled = is_filled.ravel()
    neighbour_offsets = np.array([y * width + x for y in (-1, 0, 1) for x in (-1, 0, 1) if x or y])
    frontier = np.flatnonzero(
        is_free & np.any([np.roll(filled, step) for step in neighbour_offsets], axis=0)
    )
    for _ in range(as_count(margin, "the margin", 0, MAX_IMAGE_SIZE)):
        neighbours = frontier[:, None] + neighbour_offsets
        pixels[frontier] = pixels[neighbours].sum(axis=1) / filled[neighbours].sum(
            axis=1, keepdims=True
        )
        filled[frontier], is_free[frontier] = True, False
        frontier = np.unique(neighbours[is_free[neighbours]])
    return image[1 : size + 1, 1 : size + 1]


find_texels = rasterize_uvs
"""An alias of `rasterize_uvs`."""
