"""Baking a lightmap by path tracing from each texel."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...geometry.closest_point import closest_point_on_triangle
from ...geometry.inputs import Numbers, Progress, as_count, as_instance
from ...geometry.vectors import ZERO, add, add_scaled, normalize_or, put, scale, sub
from ...runtime.arrays import Array, FloatRows, IntRows, Ints
from ...runtime.compiler import kernel
from ...settings import MAX_BOUNCES, MAX_SAMPLES, RAY_OFFSET
from ..environments import Environment
from ..lights import Light, as_lights
from ..path_tracer import PathTracerSettings, _sample_direct_light, _trace_path
from ..sampling import (
    LightRecords,
    Sampler,
    as_light_records,
    sample_1d,
    sample_cosine_hemisphere,
    sample_stratified,
)
from ..scene import DIFFUSE_RAY, LightingScene, LightingSceneArrays
from ..scene_rays import closest_hit
from ..surface_points import run_in_chunks
from .charts import map_texels, rasterize_charts
from .settings import DEFAULT_SAMPLES, MAX_ATLAS_SIZE
from .surfaces import LightmapSurface, SurfaceArrays, as_surface_arrays, split_atlases
from .triangles import interpolate, world_triangle


class Lightmap(NamedTuple):
    """A baked lightmap. Each list has one entry for each atlas."""

    images: list[Array]
    """Irradiance over pi in linear RGB, as float32 of shape (height, width, 3), bottom row up."""
    coverage: list[float]
    """The fraction of the texels whose centre a chart covers."""
    overlap: list[float]
    """The fraction of the covered texels that lie inside more than one triangle."""


@kernel("lightmaps")
def _estimate_texels(
    scene: LightingSceneArrays,
    settings: PathTracerSettings,
    lamps: LightRecords,
    arrays: SurfaceArrays,
    pixels: Ints,
    owners: IntRows,
    out: FloatRows,
) -> None:
    """Write each texel's irradiance over pi into `out`."""
    for index in range(len(pixels)):
        triangle = world_triangle(arrays, owners[index, 0], owners[index, 1])
        atlas = arrays.atlases[arrays.surfaces[owners[index, 0]].atlas]
        pixel = pixels[index] - atlas.first_pixel
        centre, (a, b, c) = (
            (pixel % atlas.width + 0.5, pixel // atlas.width + 0.5, 0.0),
            triangle.pixels,
        )
        _, weights = closest_point_on_triangle(sub(a, centre), sub(b, centre), sub(c, centre))
        weights = add(scale(weights, 0.997), (0.001, 0.001, 0.001))
        normal = normalize_or(interpolate(triangle.normals, weights), triangle.face_normal)
        point = add_scaled(interpolate(triangle.corners, weights), triangle.face_normal, RAY_OFFSET)
        total = ZERO
        for sample in range(settings.samples):
            sampler = Sampler(pixel, sample)
            direct = _sample_direct_light(scene, lamps, point, normal, sampler, 57)
            direction = sample_cosine_hemisphere(
                normal, sample_stratified(sampler, settings.samples), sample_1d(sampler, 0)
            )
            hit = closest_hit(scene, DIFFUSE_RAY, point, direction, math.inf)
            total = add(total, _trace_path(scene, settings, point, direction, hit, sampler))
            total = add_scaled(total, direct, 1 / math.pi)
        put(out[index], scale(total, 1 / settings.samples))


def bake_lightmap(
    stage: LightingScene,
    surfaces: Sequence[LightmapSurface],
    sizes: Numbers,
    lights: Iterable[Light] = (),
    environment: Environment | None = None,
    *,
    samples: int = DEFAULT_SAMPLES,
    bounces: int = 3,
    margin: int = 2,
    denoise: bool = True,
    progress: Progress = None,
    preview: Callable[[list[Array]], Any] | None = None,
) -> Lightmap:
    """Bake the light that reaches `surfaces` into atlases of the given (width, height).

    `stage` holds all that light meets, the surfaces' own meshes included. `progress` is called with
    the fraction that is done, and may raise to cancel. `preview` is called on the calling thread
    with rough images, which may be smaller than the atlases, and then with finer ones.
    """
    scene = as_instance(stage, LightingScene, "stage").arrays()
    arrays, lights = as_surface_arrays(surfaces, sizes), as_lights(lights)
    sky = as_instance(environment or Environment(np.zeros((1, 2, 3))), Environment, "environment")
    lights += [sky.sun] if sky.sun else []
    lamps = as_light_records([each for each in lights if not each.bounce_only])
    settings = PathTracerSettings(
        as_light_records(lights),
        np.ascontiguousarray(sky.image, float),
        (0.0, 0.0, 1.0),
        as_count(samples, "samples", 1, MAX_SAMPLES),
        as_count(bounces, "bounces", 0, MAX_BOUNCES),
    )
    pixels, owners, coverage, overlap = rasterize_charts(arrays)
    texel_map = map_texels(arrays, pixels, as_count(margin, "margin", 0, MAX_ATLAS_SIZE))
    light = np.zeros((len(pixels) + 1, 3), np.float32)

    def estimate(settings: PathTracerSettings, progress: Progress) -> list[Array]:
        def work(chunk: slice) -> None:
            out = light[chunk]
            _estimate_texels(scene, settings, lamps, arrays, pixels[chunk], owners[chunk], out)

        run_in_chunks(len(pixels), 4 * settings.samples, work, progress)
        return split_atlases(light[texel_map], arrays.atlases)

    _estimate_texels.prepare()
    if preview:
        preview(estimate(settings._replace(samples=1), None))
    return Lightmap(estimate(settings, progress), coverage, overlap)
