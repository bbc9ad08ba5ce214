"""Rasterizing the charts: finding the triangle that each pixel of the atlases stands for.

Rasterization is conservative. A pixel whose centre lies just outside a chart takes the nearest
triangle, so a chart's border, and a triangle too thin to cover any centre, get light of their own.
"""

import math
from typing import NamedTuple

import numpy as np

from ...geometry.closest_point import closest_point_on_triangle
from ...geometry.vectors import ZERO, Vec3, cross, length, sub
from ...runtime.arrays import Array, Floats, IntRows
from ...runtime.compiler import inline, kernel
from ...settings import UV_TOLERANCE
from .settings import BORDER_REACH
from .surfaces import SurfaceArrays, split_atlases
from .triangles import local_corners, pixel_corners

NO_TEXEL = -1
"""The entry of a texel map for a pixel that no texel fills."""

_INSIDE, _OVERLAPPED = -1.0, -2.0
"""The distances of a pixel whose centre is strictly inside one triangle, and inside several."""


class RasterizedCharts(NamedTuple):
    """A lightmap's texels, which are the pixels that its charts reach, in the pixels' order."""

    pixels: Array
    """The index of each texel's pixel."""
    owners: Array
    """The index of each texel's surface and the row of its triangle, of shape (n, 2)."""
    coverage: list[float]
    """For each atlas, the fraction of its pixels whose centre a chart covers."""
    overlap: list[float]
    """For each atlas, the fraction of those that lie inside more than one triangle."""


@inline
def _clip_span(a: Vec3, b: Vec3, y: float, low: float, high: float) -> tuple[float, float]:
    """Return the part of a row's span that is left of the edge ab, or within reach of its line."""
    x_step, y_step, _ = edge = sub(b, a)
    slack = x_step * (y - a[1]) + BORDER_REACH * length(edge)
    if y_step > 0:
        return low, min(high, a[0] + slack / y_step)
    if y_step < 0:
        return max(low, a[0] + slack / y_step), high
    return low, high


@inline
def _centres_between(low: float, high: float, size: int) -> range:
    """Return the pixels of one axis whose centres lie from `low` to `high`."""
    first, last = min(max(low - 0.5, 0.0), size), min(max(high + 0.5, 0.0), size)
    return range(math.ceil(first), math.floor(last))


@kernel("lightmaps")
def _rasterize_charts(arrays: SurfaceArrays, owners: IntRows, distances: Floats) -> None:
    """Write each pixel's nearest surface and triangle, if that is nearer than its `distances`."""
    for index in range(len(arrays.surfaces)):
        surface = arrays.surfaces[index]
        atlas = arrays.atlases[surface.atlas]
        for triangle in range(surface.first, surface.first + surface.count):
            p, q, r = local_corners(arrays.triangles[triangle])
            a, b, c = pixel_corners(surface, arrays.triangles[triangle])
            area = cross(sub(b, a), sub(c, a))[2]
            if area == 0 or cross(sub(q, p), sub(r, p)) == ZERO:
                continue
            if area < 0:
                b, c = c, b
            left, right = min(a[0], b[0], c[0]) - BORDER_REACH, max(a[0], b[0], c[0]) + BORDER_REACH
            bottom, top = min(a[1], b[1], c[1]) - BORDER_REACH, max(a[1], b[1], c[1]) + BORDER_REACH
            for y in _centres_between(bottom, top, atlas.height):
                low, high = _clip_span(a, b, y + 0.5, left, right)
                low, high = _clip_span(b, c, y + 0.5, low, high)
                low, high = _clip_span(c, a, y + 0.5, low, high)
                for x in _centres_between(low, high, atlas.width):
                    centre, pixel = (x + 0.5, y + 0.5, 0.0), atlas.first_pixel + y * atlas.width + x
                    offset, weights = closest_point_on_triangle(
                        sub(a, centre), sub(b, centre), sub(c, centre)
                    )
                    distance = length(offset)
                    if min(weights[0], weights[1], weights[2]) > UV_TOLERANCE:
                        distance = _OVERLAPPED if distances[pixel] < 0 else _INSIDE
                    if distance < distances[pixel]:
                        owners[pixel, 0], owners[pixel, 1] = index, triangle
                        distances[pixel] = distance


def rasterize_charts(arrays: SurfaceArrays) -> RasterizedCharts:
    """Return the pixels that the surfaces' charts reach, with the triangle of each."""
    count = int(arrays.atlases["width"] @ arrays.atlases["height"])
    owners, distances = np.zeros((count, 2), np.int32), np.full(count, BORDER_REACH, np.float32)
    _rasterize_charts(arrays, owners, distances)
    coverage, overlap = [], []
    for image in split_atlases(distances, arrays.atlases):
        covered = int(np.count_nonzero(image <= UV_TOLERANCE))
        coverage.append(covered / image.size)
        overlap.append(int(np.count_nonzero(image == _OVERLAPPED)) / max(covered, 1))
    pixels = np.flatnonzero(distances < BORDER_REACH).astype(np.int32)
    return RasterizedCharts(pixels, owners.take(pixels, axis=0), coverage, overlap)


def map_texels(arrays: SurfaceArrays, pixels: Array, margin: int) -> Array:
    """Return the texel map: for each pixel, the index of the texel that fills it, or `NO_TEXEL`.

    Each chart is dilated by `margin` pixels. A pixel of the margin copies one texel and never
    blends several, so no light passes from one chart into another.
    """
    texel_map = np.full(arrays.atlases["width"] @ arrays.atlases["height"], NO_TEXEL, np.int32)
    texel_map[pixels] = np.arange(len(pixels), dtype=np.int32)
    for image in split_atlases(texel_map, arrays.atlases):
        for _ in range(min(margin, max(image.shape))):
            for lines in (image, image.T):
                before = lines.copy(order="K")
                np.copyto(lines[:, 1:], before[:, :-1], where=lines[:, 1:] == NO_TEXEL)
                np.copyto(lines[:, :-1], before[:, 1:], where=lines[:, :-1] == NO_TEXEL)
    return texel_map
