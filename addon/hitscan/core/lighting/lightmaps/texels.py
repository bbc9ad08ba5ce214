"""Placing each texel on its surface, and finding out what stands near it there.

Four rays run along the surface, through the corners of the texel. If they hit nothing, the texel is
clear, and all of it lies in one room. Otherwise it is cut by something, or even buried inside it.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from ...geometry.closest_point import closest_point_on_triangle
from ...geometry.inputs import Progress
from ...geometry.vectors import Vec3, add, add_scaled, cross, length, scale, sub
from ...runtime.arrays import Array, IntRows, Ints, to_int64
from ...runtime.compiler import inline, kernel, subroutine
from ...runtime.records import Float32, Int8, Int32, Record, RecordArray
from ..scene import LightingSceneArrays
from ..scene_rays import closest_hit
from ..surface_points import run_in_chunks
from .charts import RasterizedCharts
from .enclosure import OBSTACLE_RAY, starts_inside
from .settings import BURIED_REACH, EDGE_INSET
from .surfaces import SurfaceArrays
from .triangles import (
    Corners,
    PlacedTriangle,
    interpolate,
    normal_at,
    origin_at,
    texel_axes,
    world_triangle,
)

CLEAR, CUT, BURIED = range(3)
"""The states of a texel: nothing stands within a texel of it, something does, or it is inside."""


_NORMAL_STEPS = 127


class Texel(Record):
    """The point of a surface that one pixel of an atlas stands for."""

    surface: Int32
    triangle: Int32
    """The row of its triangle in `SurfaceArrays.triangles`."""
    u: Float32
    v: Float32
    """The barycentric weights of the triangle's second and third corners."""
    x: Annotated[int, np.int16]
    y: Annotated[int, np.int16]
    normal: Annotated[Array, np.int8, 3]
    state: Int8


class TexelArrays(NamedTuple):
    """A lightmap's texels, with their surfaces and the map from pixels to them."""

    arrays: SurfaceArrays
    records: RecordArray[Texel]
    texel_map: Ints
    """For each pixel of all atlases, the index of the texel that fills it, or `NO_TEXEL`."""


@inline
def weights_of(texel: Texel) -> Vec3:
    """Return the barycentric weights of a texel's point."""
    u, v = np.float64(texel.u), np.float64(texel.v)
    return 1 - u - v, u, v


@inline
def normal_of(texel: Texel) -> Vec3:
    """Return a texel's shading normal, to within half a degree."""
    return scale((texel.normal[0], texel.normal[1], texel.normal[2]), 1 / _NORMAL_STEPS)


@inline
def triangle_of(arrays: SurfaceArrays, texel: Texel) -> PlacedTriangle:
    """Return the triangle that a texel lies on."""
    return world_triangle(arrays, to_int64(texel.surface), to_int64(texel.triangle))


@inline
def texel_at(texels: TexelArrays, atlas_index: int, x: int, y: int) -> int:
    """Return the index of the texel that fills a pixel, or the atlas's nearest pixel to it."""
    atlas = texels.arrays.atlases[atlas_index]
    x, y = min(max(x, 0), atlas.width - 1), min(max(y, 0), atlas.height - 1)
    index: int = to_int64(texels.texel_map[atlas.first_pixel + y * atlas.width + x])
    return index


@inline
def _inset_weights(pixels: Corners, centre: Vec3) -> Vec3:
    """Return the weights of the point nearest to `centre` in a triangle shrunk by `EDGE_INSET`."""
    a, b, c = pixels
    sides = length(sub(c, b)), length(sub(a, c)), length(sub(b, a))
    perimeter = sides[0] + sides[1] + sides[2]
    incentre, inradius = (
        scale(sides, 1 / perimeter),
        abs(cross(sub(b, a), sub(c, a))[2]) / perimeter,
    )
    shrink = min(EDGE_INSET[0] / inradius, EDGE_INSET[1])
    shift = sub(scale(interpolate(pixels, incentre), shrink), centre)
    _, weights = closest_point_on_triangle(
        add_scaled(shift, a, 1 - shrink),
        add_scaled(shift, b, 1 - shrink),
        add_scaled(shift, c, 1 - shrink),
    )
    return add_scaled(scale(incentre, shrink), weights, 1 - shrink)


@inline
def _diagonal(axes: tuple[Vec3, Vec3], corner: int) -> Vec3:
    """Return the vector from a texel to one of its four diagonal neighbours."""
    return add(scale(axes[0], 1.0 - 2 * (corner & 1)), scale(axes[1], 1.0 - (corner & 2)))


@subroutine
def find_state(scene: LightingSceneArrays, origin: Vec3, axes: tuple[Vec3, Vec3]) -> int:
    """Return whether the texel at `origin` is `CLEAR`, `CUT` or `BURIED`.

    It is buried if, along all its diagonals, it starts inside a solid. Behind a lone sheet or in
    an open kit piece, it does not. Where solids overlap, the diagonals may all end on the outsides
    of the others, so the solid's own side is then looked for along the axes.
    """
    state, collider, nearest, hit_count = CLEAR, 0, math.inf, 0
    for ray in range(8):
        if ray == 4 and (nearest < math.inf or hit_count < 2):
            break
        step = _diagonal(axes, ray) if ray < 4 else scale(axes[ray & 1], 1.0 - (ray & 2))
        hit = closest_hit(scene, OBSTACLE_RAY, origin, step, BURIED_REACH)
        state, hit_count = CUT if hit.t <= 1 else state, hit_count + (hit.t < math.inf)
        if hit.is_back_face and hit.t < nearest:
            collider, nearest = hit.collider, hit.t
    for corner in range(4):
        if nearest == math.inf or not starts_inside(
            scene, collider, origin, _diagonal(axes, corner)
        ):
            return state
    return BURIED


@kernel("lightmaps")
def _place_texels(
    scene: LightingSceneArrays,
    arrays: SurfaceArrays,
    pixels: Ints,
    owners: IntRows,
    texels: RecordArray[Texel],
) -> None:
    """Fill in the texel of each pixel, whose surface and triangle are in `owners`."""
    for index in range(len(texels)):
        texel = texels[index]
        texel.surface, texel.triangle = owners[index, 0], owners[index, 1]
        atlas = arrays.atlases[arrays.surfaces[texel.surface].atlas]
        pixel, triangle = pixels[index] - atlas.first_pixel, triangle_of(arrays, texel)
        texel.x, texel.y = pixel % atlas.width, pixel // atlas.width
        weights = _inset_weights(triangle.pixels, (texel.x + 0.5, texel.y + 0.5, 0.0))
        texel.u, texel.v, normal = weights[1], weights[2], normal_at(triangle, weights)
        for axis in range(3):
            texel.normal[axis] = math.floor(normal[axis] * _NORMAL_STEPS + 0.5)
        texel.state = find_state(scene, origin_at(triangle, weights), texel_axes(triangle))


def place_texels(
    scene: LightingSceneArrays, arrays: SurfaceArrays, charts: RasterizedCharts, progress: Progress
) -> RecordArray[Texel]:
    """Return the texel of each pixel that the charts reach."""
    texels = Texel.empty(len(charts.pixels))

    def work(chunk: slice) -> None:
        _place_texels(scene, arrays, charts.pixels[chunk], charts.owners[chunk], texels[chunk])

    _place_texels.prepare()
    run_in_chunks(len(texels), 4, work, progress)
    return texels
