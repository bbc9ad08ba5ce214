"""A diffuse path tracer, which estimates the light that reaches a surface or a probe.

Each bounce is drawn in proportion to its cosine, so a Lambertian surface only multiplies a path's
throughput by its colour. Lights are added by next event estimation at each bounce.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from ..geometry.vectors import (
    ZERO,
    Vec3,
    add,
    add_scaled,
    max_abs,
    multiply_components,
    put,
    row,
    scale,
    vec,
)
from ..runtime.arrays import Array, DoubleRows
from ..runtime.compiler import inline, kernel, subroutine
from ..runtime.records import Double3, Record, RecordArray
from ..settings import RAY_OFFSET
from .harmonics import NORMS, SH_COUNT, polynomials
from .next_event import (
    LightSources,
    ShadingPoint,
    emission_found,
    sample_direct_light,
    sky_radiance_found,
)
from .sampling import Sampler, fibonacci_direction, sample_1d, sample_cosine_hemisphere
from .scene import DIFFUSE_RAY, LightingSceneArrays
from .scene_rays import SurfaceHit, closest_hit, is_occluded, surface_at
from .sky_sampling import sky_at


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
    """The light sources of a probe bake, and its numbers of paths and of bounces."""

    sources: LightSources
    sun_direction: Vec3
    """The direction toward the environment's own sun."""
    samples: int
    bounces: int


@inline
def shading_point_of(origin: Vec3, direction: Vec3, hit: SurfaceHit) -> ShadingPoint:
    """Return the flat-shaded point at which a ray has hit, on the side that the ray came from."""
    point = add_scaled(add_scaled(origin, direction, hit.t), hit.normal, RAY_OFFSET)
    return ShadingPoint(point, hit.normal, hit.normal, ZERO)


@subroutine
def trace_irradiance(
    scene: LightingSceneArrays,
    sources: LightSources,
    at: ShadingPoint,
    bounces: int,
    sampler: Sampler,
) -> Vec3:
    """Return one path's estimate of a point's irradiance over pi, with up to `bounces` bounces.

    With 0, that is the light that comes straight from the lamps, the emitters and the sky.
    """
    total, throughput = ZERO, (1.0, 1.0, 1.0)
    for bounce in range(bounces + 1):
        first = 1 + 6 * bounce
        u = (
            sample_1d(sampler, first + 2),
            sample_1d(sampler, first + 3),
            sample_1d(sampler, first + 4),
        )
        direct = sample_direct_light(scene, sources, at, u)
        total = add(total, multiply_components(throughput, direct))
        direction = sample_cosine_hemisphere(
            at.normal, sample_1d(sampler, first), sample_1d(sampler, first + 1)
        )
        hit = closest_hit(scene, DIFFUSE_RAY, at.origin, direction, math.inf)
        if hit.t == math.inf:
            sky = sky_radiance_found(sources, at, direction)
            return add(total, multiply_components(throughput, sky))
        surface = surface_at(scene, hit)
        emission = emission_found(sources, at, direction, hit, surface.emission)
        total = add(total, multiply_components(throughput, emission))
        throughput = multiply_components(throughput, surface.color)
        if not max_abs(throughput):
            break
        at = shading_point_of(at.origin, direction, hit)
    return total


@inline
def _incoming_radiance(
    scene: LightingSceneArrays,
    settings: PathTracerSettings,
    point: Vec3,
    direction: Vec3,
    hit: SurfaceHit,
    sampler: Sampler,
) -> Vec3:
    """Return the radiance that arrives at `point` from `direction`, whose closest hit is `hit`.

    It is the sky, or else emission + colour * irradiance / pi. No lamp is seen directly; it counts
    through the surfaces that it lights.
    """
    if hit.t == math.inf:
        return sky_at(settings.sources.sky, direction)[0]
    surface, at = surface_at(scene, hit), shading_point_of(point, direction, hit)
    light = trace_irradiance(scene, settings.sources, at, settings.bounces - 1, sampler)
    return add(surface.emission, multiply_components(surface.color, light))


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
                _incoming_radiance(scene, settings, point, direction, hit, sampler), solid_angle
            )
            for term, value in enumerate(polynomials(direction)):
                put(
                    estimate.sh[term],
                    add_scaled(vec(estimate.sh[term]), radiance, value * NORMS[term]),
                )
        estimate.sees_sun = not is_occluded(scene, point, settings.sun_direction, math.inf)
