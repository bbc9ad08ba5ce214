"""Using the lightmap itself as a cache of bounce light, so that a path ends at its first hit.

A lookup succeeds only where the texel is sure to lie in the same room as the hit, so the cache
cannot leak. Anywhere else, and on whatever has no lightmap, the path is traced on.
"""

from typing import NamedTuple

import numpy as np

from ...geometry.transforms import transform_points
from ...geometry.vectors import Vec3, add_scaled, dot, sub, transform_point
from ...runtime.arrays import Array, FloatRows, Ints
from ...runtime.compiler import inline
from ...settings import RAY_OFFSET, UV_TOLERANCE
from ..scene import LightingScene, LightingSceneArrays
from ..scene_rays import SurfaceHit, closest_hit
from .charts import NO_TEXEL
from .enclosure import OBSTACLE_RAY
from .settings import CELL_PHASE, LINK_COSINE, WELD_DISTANCE
from .surfaces import SurfaceArrays
from .texels import (
    BURIED,
    CUT,
    TexelArrays,
    normal_of,
    texel_at,
    triangle_of,
    weights_of,
)
from .triangles import interpolate, local_corners, origin_at, pixel_corners, weights_in

NO_SURFACE = -1
"""The surface of an instance that has no lightmap."""


class IrradianceCache(NamedTuple):
    """The light of each texel with one bounce fewer than is being gathered."""

    surfaces: Ints
    """The index of the lightmap surface of each of the scene's colliders, or `NO_SURFACE`."""
    light: FloatRows


def match_surfaces(stage: LightingScene, arrays: SurfaceArrays) -> Array:
    """Return the index of the surface that each of a scene's colliders is, or `NO_SURFACE`.

    The two must have as many triangles, and agree on where some of those lie in the world.
    """
    world = stage.arrays().world
    matches, surfaces = np.full(len(world.colliders), NO_SURFACE, np.int32), {}

    def key(count: int, corners: Array, matrix: Array) -> tuple[int, bytes]:
        cells = np.floor(transform_points(matrix, corners) / WELD_DISTANCE + CELL_PHASE)
        return count, cells.astype(np.int64).tobytes()

    for index, surface in enumerate(arrays.surfaces):
        if count := int(surface["count"]):
            corners = arrays.triangles["corners"][surface["first"] + _some_triangles(count)]
            surfaces[key(count, corners, surface["to_world"])] = index
    for index, body in enumerate(world.bodies["id"][world.colliders["body"]]):
        mesh, matrix = stage.instance(body)[0], world.colliders["to_world"][index]
        count = len(mesh.triangles)
        corners = mesh.corners(_some_triangles(count)).reshape(-1, 3, 3)
        matches[index] = surfaces.get(key(count, corners, matrix), NO_SURFACE)
    return matches


def _some_triangles(count: int) -> Array:
    return np.array([0, count // 2, count - 1])


@inline
def find_cached_texel(
    scene: LightingSceneArrays,
    texels: TexelArrays,
    cache: IrradianceCache,
    hit: SurfaceHit,
    point: Vec3,
) -> int:
    """Return the texel whose light stands for a hit, or `NO_TEXEL`. `point` is just above it."""
    surface_index = cache.surfaces[hit.collider]
    if surface_index == NO_SURFACE or hit.is_back_face:
        return NO_TEXEL
    surface = texels.arrays.surfaces[surface_index]
    triangle_row = surface.first + hit.triangle
    triangle = texels.arrays.triangles[triangle_row]
    local = transform_point(surface.to_local, add_scaled(point, hit.normal, -RAY_OFFSET))
    weights = weights_in(local_corners(triangle), local)
    if not (
        weights[0] > -UV_TOLERANCE and weights[1] > -UV_TOLERANCE and weights[2] > -UV_TOLERANCE
    ):
        return NO_TEXEL
    x, y, _ = interpolate(pixel_corners(surface, triangle), weights)
    index = texel_at(texels, surface.atlas, int(x), int(y))
    if index == NO_TEXEL:
        return NO_TEXEL
    texel = texels.records[index]
    if (
        texel.surface != surface_index
        or texel.state == BURIED
        or (texel.x, texel.y) != (int(x), int(y))
    ):
        return NO_TEXEL
    if texel.triangle != triangle_row and dot(normal_of(texel), hit.normal) < LINK_COSINE:
        return NO_TEXEL
    if texel.state == CUT:
        to_texel = sub(origin_at(triangle_of(texels.arrays, texel), weights_of(texel)), point)
        if closest_hit(scene, OBSTACLE_RAY, point, to_texel, 1.0).t <= 1:
            return NO_TEXEL
    return index
