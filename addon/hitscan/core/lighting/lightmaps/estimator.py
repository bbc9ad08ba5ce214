"""Estimating the light at each texel, as the mean of samples at jittered points in it.

Direct light is what next event estimation finds. Indirect light is what cosine-weighted rays find:
bounces, and their share of the sky and the emitters. The two are estimated and denoised apart,
since the first is sharp and has little noise, and the second is smooth and has much.
"""

import math
from typing import NamedTuple

import numpy as np

from ...geometry.inputs import Progress
from ...geometry.vectors import (
    ZERO,
    Vec3,
    add,
    add_scaled,
    dot,
    max_abs,
    multiply_components,
    put,
    row,
    scale,
    sub,
)
from ...runtime.arrays import Array, FloatRows, Ints, to_int64
from ...runtime.compiler import inline, kernel
from ..next_event import (
    LightSources,
    ShadingPoint,
    emission_found,
    sample_direct_light,
    sky_radiance_found,
)
from ..path_tracer import shading_point_of, trace_irradiance
from ..sampling import Sampler, sample_cosine_hemisphere
from ..scene import DIFFUSE_RAY, LightingSceneArrays
from ..scene_rays import closest_hit, surface_at
from ..smooth_shading import above_face, limit_lift, smooth_lift
from ..surface_points import run_in_chunks
from .charts import NO_TEXEL
from .denoiser import UNKNOWN_VARIANCE, VARIANCE
from .enclosure import OBSTACLE_RAY
from .irradiance_cache import IrradianceCache, find_cached_texel
from .settings import JITTER_LIMIT
from .sobol import mix_bits, sobol_2d, texel_sequence
from .texels import CLEAR, Texel, TexelArrays, triangle_of, weights_of
from .triangles import PlacedTriangle, normal_at, origin_at, weight_gradients

DIRECT = -1
"""The `bounces` of a pass that estimates direct light."""


class GatherPass(NamedTuple):
    """What one pass over the texels estimates."""

    sources: LightSources
    cache: IrradianceCache
    bounces: int
    """The bounces of the indirect light, or `DIRECT`."""
    batches: int
    """The number of batches of samples. With one, the variance is not known."""
    seed: int


@inline
def _jittered_point(
    scene: LightingSceneArrays,
    texel: Texel,
    triangle: PlacedTriangle,
    lift: Vec3,
    jitter: tuple[float, float],
) -> ShadingPoint:
    """Return a point in a texel. It keeps to the texel's triangle, and to its side of any wall."""
    weights, (along_x, along_y) = weights_of(texel), weight_gradients(triangle.pixels)
    shift, reach = add_scaled(scale(along_x, jitter[0] - 0.5), along_y, jitter[1] - 0.5), 1.0
    for corner in range(3):
        if shift[corner] < 0:
            reach = min(reach, -JITTER_LIMIT * max(weights[corner], 0.0) / shift[corner])
    if texel.state != CLEAR:
        start = origin_at(triangle, weights)
        step = sub(origin_at(triangle, add(weights, shift)), start)
        reach = min(reach, JITTER_LIMIT * closest_hit(scene, OBSTACLE_RAY, start, step, 1.0).t)
    weights = add_scaled(weights, shift, reach)
    return ShadingPoint(
        origin_at(triangle, weights), normal_at(triangle, weights), triangle.face_normal, lift
    )


@inline
def _sample_indirect_light(
    scene: LightingSceneArrays,
    texels: TexelArrays,
    gather: GatherPass,
    at: ShadingPoint,
    u: tuple[float, float],
    sampler: Sampler,
) -> Vec3:
    """Return the radiance that one cosine-weighted ray finds, whose mean is irradiance over pi."""
    direction = above_face(sample_cosine_hemisphere(at.normal, u[0], u[1]), at.face_normal)
    hit = closest_hit(scene, DIFFUSE_RAY, at.origin, direction, math.inf)
    if hit.t == math.inf:
        return sky_radiance_found(gather.sources, at, direction)
    surface = surface_at(scene, hit)
    emission = emission_found(gather.sources, at, direction, hit, surface.emission)
    if not (gather.bounces and max_abs(surface.color)):
        return emission
    vertex = shading_point_of(at.origin, direction, hit)
    cached = find_cached_texel(scene, texels, gather.cache, hit, vertex.origin)
    if cached == NO_TEXEL:
        light = trace_irradiance(scene, gather.sources, vertex, gather.bounces - 1, sampler)
    else:
        light = scale(row(gather.cache.light, cached), 1.0)
    return add(emission, multiply_components(surface.color, light))


@kernel("lightmaps")
def _gather_light(
    scene: LightingSceneArrays,
    texels: TexelArrays,
    gather: GatherPass,
    first: int,
    batch_sizes: Ints,
    out: FloatRows,
) -> None:
    """Write into `out` the estimates of the texels from `first` on, from some batches each.

    The variance is that of the mean of the batches. Indirect light takes one point for each batch.
    """
    batches, is_direct = gather.batches, gather.bounces == DIRECT
    for index in range(len(out)):
        texel, size = texels.records[first + index], to_int64(batch_sizes[index])
        triangle, lift = triangle_of(texels.arrays, texel), ZERO
        if is_direct:
            lift = smooth_lift(triangle.corners, triangle.normals, weights_of(texel))
            lift = limit_lift(scene, origin_at(triangle, weights_of(texel)), lift)
        start, seed = texel_sequence(
            to_int64(texel.x), to_int64(texel.y), batches * size, gather.seed
        )
        jitter_seed, choice_seed = mix_bits(seed + 3), mix_bits(seed + 4)
        at, mean, squares = ShadingPoint(ZERO, ZERO, ZERO, ZERO), ZERO, 0.0
        for batch in range(batches):
            total = ZERO
            for sample in range(start + batch * size, start + (batch + 1) * size):
                if is_direct or sample == start + batch * size:
                    jitter = sobol_2d(sample if is_direct else sample // size, jitter_seed)
                    at = _jittered_point(scene, texel, triangle, lift, jitter)
                u = sobol_2d(sample, seed)
                if is_direct:
                    choice = sobol_2d(sample, choice_seed)[0]
                    light = sample_direct_light(scene, gather.sources, at, (choice, u[0], u[1]))
                else:
                    sampler = Sampler(seed + first + index, sample - start)
                    light = _sample_indirect_light(scene, texels, gather, at, u, sampler)
                total = add(total, light)
            deviation = sub(scale(total, 1 / size), mean)  # Welford's running variance
            mean = add_scaled(mean, deviation, 1 / (batch + 1))
            squares += dot(deviation, deviation) * batch / (batch + 1)
        put(out[index], mean)
        out[index, VARIANCE] = (
            squares / (3 * batches * (batches - 1)) if batches > 1 else UNKNOWN_VARIANCE
        )


def gather_light(
    scene: LightingSceneArrays,
    texels: TexelArrays,
    gather: GatherPass,
    batch_sizes: Array,
    progress: Progress,
) -> Array:
    """Return each texel's estimate, as the denoiser takes it, from batches of the given sizes."""
    estimate = np.empty((len(batch_sizes), 4), np.float32)

    def work(chunk: slice) -> None:
        _gather_light(scene, texels, gather, chunk.start, batch_sizes[chunk], estimate[chunk])

    _gather_light.prepare()
    run_in_chunks(len(estimate), gather.batches * int(batch_sizes.max(initial=1)), work, progress)
    return estimate
