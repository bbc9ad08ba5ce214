"""A diffuse path tracer, which estimates the light that reaches a probe.

Each bounce is drawn in proportion to its cosine, so a Lambertian surface only multiplies a path's
throughput by its colour. Lights are added by next event estimation, from one light at each bounce.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from ..geometry.vectors import (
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
    vec,
)
from ..runtime.arrays import Array, DoubleRows, array_type
from ..runtime.compiler import inline, kernel
from ..runtime.records import Double3, Record, RecordArray
from ..settings import RAY_OFFSET
from .harmonics import NORMS, SH_COUNT, polynomials
from .sampling import (
    LightRecords,
    Sampler,
    choose_light,
    fibonacci_direction,
    sample_1d,
    sample_cosine_hemisphere,
    sample_light,
)
from .scene import DIFFUSE_RAY, LightingSceneArrays
from .scene_rays import SurfaceHit, closest_hit, is_occluded, is_shadowed, surface_at


class ProbeEstimate(Record):
    """What the paths from one probe's position found."""

    sh: Annotated[Array, np.float64, SH_COUNT, 3]
    """The spherical harmonics of the incoming radiance."""
    back_face_fraction: float
    """The fraction of the probe's rays that hit the back of a face."""
    exit_offset: Double3
    """The vector from the probe to the nearest of its hits on a back face."""
    sees_sun: bool
    """Whether nothing casts a shadow on the probe from the direction of the environment's sun."""


class PathTracerSettings(NamedTuple):
    """The lights and the sky of a probe bake, and its numbers of paths and of bounces."""

    lights: LightRecords
    sky: Annotated[Array, array_type(np.float64, 3)]
    sun_direction: Vec3
    """The direction toward the environment's own sun."""
    samples: int
    bounces: int


@inline
def _sky_radiance(sky: Array, direction: Vec3) -> Vec3:
    """Return the colour of the texel of the panorama `sky` that a unit direction points at."""
    height, width = sky.shape[0], sky.shape[1]
    column = int((0.5 - math.atan2(direction[1], direction[0]) / math.tau) * width)
    row_index = int((1 - math.acos(min(max(direction[2], -1.0), 1.0)) / math.pi) * height)
    return vec(sky[min(row_index, height - 1), min(column, width - 1)])


@inline
def _sample_direct_light(
    scene: LightingSceneArrays,
    lights: LightRecords,
    point: Vec3,
    normal: Vec3,
    sampler: Sampler,
    dimension: int,
) -> Vec3:
    """Return a one-sample estimate of the irradiance that the lights give a point, with shadows.

    It uses three dimensions of the sampler, from `dimension` on.
    """
    light_index, inverse_pdf = choose_light(lights, point, normal, sample_1d(sampler, dimension))
    if not inverse_pdf:
        return ZERO
    light = lights[light_index]
    light_sample = sample_light(
        light, point, sample_1d(sampler, dimension + 1), sample_1d(sampler, dimension + 2)
    )
    contribution = inverse_pdf * light_sample.attenuation * dot(light_sample.direction, normal)
    if contribution <= 0 or is_shadowed(scene, light, point, light_sample):
        return ZERO
    return scale(vec(light.color), contribution)


@inline
def _trace_path(
    scene: LightingSceneArrays,
    settings: PathTracerSettings,
    point: Vec3,
    direction: Vec3,
    hit: SurfaceHit,
    sampler: Sampler,
) -> Vec3:
    """Return the radiance that arrives at `point` from `direction`, whose closest hit is `hit`.

    It is the sum over the path's vertices of throughput * (emission + colour * irradiance / pi),
    plus the sky if the path escapes. No light is seen directly; it counts through the surfaces it
    lights.
    """
    total, throughput = ZERO, (1.0, 1.0, 1.0)
    for bounce in range(settings.bounces + 1):
        if hit.t == math.inf:
            return add(
                total, multiply_components(throughput, _sky_radiance(settings.sky, direction))
            )
        surface = surface_at(scene, hit)
        total = add(total, multiply_components(throughput, surface.emission))
        throughput = multiply_components(throughput, surface.color)
        if bounce == settings.bounces or max_abs(throughput) == 0:
            break
        point = add_scaled(add_scaled(point, direction, hit.t), hit.normal, RAY_OFFSET)
        dimension = 1 + 6 * bounce
        direct = _sample_direct_light(
            scene, settings.lights, point, hit.normal, sampler, dimension + 2
        )
        total = add_scaled(total, multiply_components(throughput, direct), 1 / math.pi)
        direction = sample_cosine_hemisphere(
            hit.normal, sample_1d(sampler, dimension), sample_1d(sampler, dimension + 1)
        )
        hit = closest_hit(scene, DIFFUSE_RAY, point, direction, math.inf)
    return total


@kernel("lighting")
def estimate_probes(
    scene: LightingSceneArrays,
    settings: PathTracerSettings,
    points: DoubleRows,
    estimates: RecordArray[ProbeEstimate],
) -> None:
    """Trace paths from each point, and add the result to its estimate, which must start at zero.

    All points use the same N directions d, on a Fibonacci spiral. The SH projection is

        c_i = 4 pi / N * sum of radiance(d) K_i p_i(d)
    """
    solid_angle = 4 * math.pi / settings.samples
    for index in range(len(estimates)):
        point, estimate, nearest = row(points, index), estimates[index], math.inf
        for sample in range(settings.samples):
            sampler = Sampler(0, sample)
            direction = fibonacci_direction(sampler, settings.samples)
            hit = closest_hit(scene, DIFFUSE_RAY, point, direction, math.inf)
            estimate.back_face_fraction += hit.is_back_face / settings.samples
            if hit.is_back_face and hit.t < nearest:
                nearest = hit.t
                put(estimate.exit_offset, scale(direction, nearest))
            radiance = scale(
                _trace_path(scene, settings, point, direction, hit, sampler), solid_angle
            )
            for term, value in enumerate(polynomials(direction)):
                put(
                    estimate.sh[term],
                    add_scaled(vec(estimate.sh[term]), radiance, value * NORMS[term]),
                )
        estimate.sees_sun = not is_occluded(scene, point, settings.sun_direction, math.inf)
