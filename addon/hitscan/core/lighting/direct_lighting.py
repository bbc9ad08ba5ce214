"""Ray-traced direct lighting at surface points: hard and soft shadows, and ambient occlusion."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..geometry.inputs import (
    Numbers,
    Progress,
    as_count,
    as_instance,
    as_non_negative,
)
from ..geometry.vectors import ZERO, add_scaled, dot, row
from ..runtime.arrays import Array, DoubleRows, Doubles
from ..runtime.compiler import kernel
from ..settings import MAX_SAMPLES, RAY_OFFSET
from .gbuffer import GBuffer
from .lights import Light
from .sampling import (
    LightRecords,
    Sampler,
    as_light_records,
    choose_light,
    sample_1d,
    sample_cosine_hemisphere,
    sample_light,
    sample_light_at,
    sample_stratified,
)
from .scene import SHADOW_RAY, LightingScene, LightingSceneArrays
from .scene_rays import closest_hit, is_occluded, is_shadowed
from .surface_points import SurfacePoints, as_surface_points, run_in_chunks, slice_points


@kernel("lighting")
def _estimate_occlusion(
    scene: LightingSceneArrays,
    surface: SurfacePoints,
    samples: int,
    max_distance: float,
    out: Doubles,
) -> None:
    """Write into `out` each point's ambient occlusion: the fraction of its rays that miss.

    The rays are drawn in proportion to their cosine, so the mean estimates the integral of
    visibility * cos / pi over the hemisphere.
    """
    for index in range(len(out)):
        normal, unoccluded = row(surface.normals, index), 0
        origin = add_scaled(row(surface.points, index), normal, RAY_OFFSET)
        for sample in range(samples):
            sampler = Sampler(surface.first_index + index, sample)
            direction = sample_cosine_hemisphere(
                normal, sample_stratified(sampler, samples), sample_1d(sampler, 0)
            )
            unoccluded += not is_occluded(scene, origin, direction, max_distance)
        out[index] = unoccluded / samples


@kernel("lighting")
def _estimate_shadows(
    scene: LightingSceneArrays,
    surface: SurfacePoints,
    samples: int,
    lights: LightRecords,
    out: Doubles,
) -> None:
    """Write into `out` the fraction of the lights' irradiance that reaches each point.

    It is the ratio of two estimates from the same samples: sum(visibility * light) / sum(light).
    """
    for index in range(len(out)):
        normal, shadowed, unshadowed = row(surface.normals, index), 0.0, 0.0
        origin = add_scaled(row(surface.points, index), normal, RAY_OFFSET)
        for sample in range(samples):
            sampler = Sampler(surface.first_index + index, sample)
            light_index, inverse_pdf = choose_light(
                lights, origin, normal, sample_stratified(sampler, samples)
            )
            if not inverse_pdf:
                break
            light = lights[light_index]
            light_sample = sample_light(light, origin, sample_1d(sampler, 1), sample_1d(sampler, 2))
            contribution = (
                inverse_pdf
                * light.luminance
                * light_sample.attenuation
                * dot(light_sample.direction, normal)
            )
            if contribution > 0:
                unshadowed += contribution
                if not is_shadowed(scene, light, origin, light_sample):
                    shadowed += contribution
        out[index] = shadowed / unshadowed if unshadowed else 0.0


@kernel("lighting")
def _trace_light_centre(
    scene: LightingSceneArrays,
    surface: SurfacePoints,
    traces: bool,
    lights: LightRecords,
    out: DoubleRows,
) -> None:
    """Write into `out` each point's (unshadowed irradiance from `lights[0]`, blocker distance).

    The distance is infinite if nothing blocks the light, or no ray is traced. Rays are traced only
    if `traces` is true, and only from points that the light shines on.
    """
    for index in range(len(out)):
        normal = row(surface.normals, index)
        origin = add_scaled(row(surface.points, index), normal, RAY_OFFSET)
        light_sample = sample_light_at(lights[0], origin, ZERO)
        out[index, 0] = (
            max(light_sample.attenuation * dot(light_sample.direction, normal), 0.0)
            * lights[0].luminance
        )
        out[index, 1] = math.inf
        if traces and out[index, 0] > 0:
            out[index, 1] = closest_hit(
                scene, SHADOW_RAY, origin, light_sample.direction, light_sample.distance
            ).t


def _run_estimator(
    estimator: Any,
    scene: LightingScene,
    surface: SurfacePoints,
    samples: int,
    setting: Any,
    progress: Progress,
) -> Array:
    """Run the kernel `estimator` over the points on all threads, and return its value for each.

    `setting` is the kernel's own argument: a distance, or the lights.
    """
    arrays = as_instance(scene, LightingScene, "stage").arrays()
    out = np.empty(len(surface.points))
    count = as_count(samples, "samples", 1, MAX_SAMPLES)
    estimator.prepare()
    run_in_chunks(
        len(out),
        count,
        lambda chunk: estimator(arrays, slice_points(surface, chunk), count, setting, out[chunk]),
        progress,
    )
    return out


def trace_occlusion(
    stage: LightingScene,
    points: Numbers,
    normals: Numbers,
    distance: float = math.inf,
    samples: int = 64,
    progress: Progress = None,
) -> Array:
    """Return each point's ambient occlusion: 1 where it is wholly open, and 0 where it is enclosed.

    That is the cosine-weighted fraction of its hemisphere in which nothing lies within `distance`.
    """
    max_distance = as_non_negative(distance, "distance", unlimited=True)
    return _run_estimator(
        _estimate_occlusion,
        stage,
        as_surface_points(points, normals),
        samples,
        max_distance,
        progress,
    )


def trace_shadows(
    stage: LightingScene,
    points: Numbers,
    normals: Numbers,
    lights: Iterable[Light],
    samples: int = 64,
    progress: Progress = None,
) -> Array:
    """Return the fraction of the lights' irradiance that reaches each point, with soft shadows.

    It is 0 where no light would shine on the point even without shadows.
    """
    return _run_estimator(
        _estimate_shadows,
        stage,
        as_surface_points(points, normals),
        samples,
        as_light_records(lights),
        progress,
    )


def trace_hard_shadows(
    scene: LightingScene, view: GBuffer, light: Light, *, traces: bool, progress: Progress = None
) -> tuple[Array, Array]:
    """Return each point's unshadowed irradiance from a light's centre, and its blocker's distance.

    The distance is from the point to the nearest shadow caster toward the light. It is infinite if
    there is none, if the light does not shine on the point, or if `traces` is false.
    """
    arrays, lights, out = scene.arrays(), as_light_records([light]), np.empty((len(view.points), 2))
    surface = SurfacePoints(view.points, view.normals, 0)
    _trace_light_centre.prepare()
    run_in_chunks(
        len(out),
        1,
        lambda chunk: _trace_light_centre(
            arrays, slice_points(surface, chunk), traces, lights, out[chunk]
        ),
        progress,
    )
    return out[:, 0], out[:, 1]
