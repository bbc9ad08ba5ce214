"""Ray-traced direct lighting at surface points: hard and soft shadows, and ambient occlusion."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from ...errors import InputError
from ..geometry.inputs import (
    Numbers,
    Progress,
    as_count,
    as_instance,
    as_non_negative,
    as_points,
)
from ..geometry.vectors import ZERO, add_scaled, dot, row
from ..runtime.arrays import Array, DoubleRows, Doubles
from ..runtime.compiler import kernel
from ..settings import MAX_SAMPLES, RAY_OFFSET
from .bake_points import BakePoints
from .gbuffer import GBuffer
from .lamp_sampling import (
    Lamps,
    LightRecords,
    as_lamps,
    as_light_records,
    choose_light,
    sample_light,
    sample_light_at,
)
from .lights import Light
from .sampling import Sampler, sample_1d, sample_cosine_hemisphere, sample_stratified
from .scene import SHADOW_RAY, LightingScene, LightingSceneArrays
from .scene_rays import closest_hit, transmittance
from .smooth_shading import above_face, smooth_transmittance
from .surface_points import SurfacePoints, as_surface_points, run_in_chunks, slice_points


@kernel("lighting")
def _estimate_occlusion(
    scene: LightingSceneArrays,
    surface: BakePoints,
    first_index: int,
    samples: int,
    max_distance: float,
    out: Doubles,
) -> None:
    """Write into `out` each point's ambient occlusion: the mean transmittance of its rays.

    The rays are drawn in proportion to their cosine, so the mean estimates the integral of
    visibility * cos / pi over the hemisphere.
    """
    for index in range(len(out)):
        normal, face_normal = row(surface.normals, index), row(surface.face_normals, index)
        unoccluded = 0.0
        origin = add_scaled(row(surface.points, index), face_normal, RAY_OFFSET)
        for sample in range(samples):
            sampler = Sampler(first_index + index, sample)
            direction = sample_cosine_hemisphere(
                normal, sample_stratified(sampler, samples), sample_1d(sampler, 0)
            )
            unoccluded += transmittance(
                scene, origin, above_face(direction, face_normal), max_distance
            )
        out[index] = unoccluded / samples


@kernel("lighting")
def _estimate_shadows(
    scene: LightingSceneArrays,
    surface: BakePoints,
    first_index: int,
    samples: int,
    lights: Lamps,
    out: Doubles,
) -> None:
    """Write into `out` the fraction of the lights' irradiance that reaches each point.

    It is the ratio of two estimates from the same samples: sum(visibility * light) / sum(light).
    """
    for index in range(len(out)):
        normal, shadowed, unshadowed = row(surface.normals, index), 0.0, 0.0
        face_normal, lift = row(surface.face_normals, index), row(surface.lifts, index)
        origin = add_scaled(row(surface.points, index), face_normal, RAY_OFFSET)
        for sample in range(samples):
            sampler = Sampler(first_index + index, sample)
            light_index, inverse_pdf = choose_light(
                lights, origin, normal, sample_stratified(sampler, samples)
            )
            if not inverse_pdf:
                continue
            light = lights.records[light_index]
            light_sample = sample_light(light, origin, sample_1d(sampler, 1), sample_1d(sampler, 2))
            contribution = (
                inverse_pdf
                * light.luminance
                * light_sample.attenuation
                * dot(light_sample.direction, normal)
            )
            if contribution > 0:
                unshadowed += contribution
                if light.casts_shadows:
                    contribution *= smooth_transmittance(
                        scene, origin, lift, face_normal, light_sample
                    )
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
    """Write into `out` each point's (irradiance from `lights[0]`, transmittance, blocker distance).

    The irradiance is without shadows. The distance is infinite if nothing blocks half of the light,
    or no ray is traced. Rays are traced only if `traces` is true, and only from points that the
    light shines on.
    """
    for index in range(len(out)):
        normal = row(surface.normals, index)
        origin = add_scaled(row(surface.points, index), normal, RAY_OFFSET)
        light_sample = sample_light_at(lights[0], origin, ZERO)
        out[index, 0] = (
            max(light_sample.attenuation * dot(light_sample.direction, normal), 0.0)
            * lights[0].luminance
        )
        out[index, 1], out[index, 2] = 1.0, math.inf
        if traces and out[index, 0] > 0:
            direction, distance = light_sample.direction, light_sample.distance
            out[index, 1] = transmittance(scene, origin, direction, distance)
            if out[index, 1] <= 0.5:
                blocker = closest_hit(scene, SHADOW_RAY, origin, direction, distance)
                out[index, 2] = min(blocker.t, distance)


def _as_bake_points(points: Numbers, normals: Numbers, faces: BakePoints | None) -> BakePoints:
    """Check points and normals, and return them with the faces of `faces`, or else as flat."""
    points, normals, _ = as_surface_points(points, normals)
    if faces is None:
        return BakePoints(points, normals, normals, np.zeros_like(points))
    _, face_normals, _ = as_surface_points(points, as_instance(faces, BakePoints, "faces")[2])
    lifts = np.require(as_points(faces.lifts, "lifts"), requirements="W")
    if len(lifts) != len(points):
        raise InputError(f"there are {len(points):,} points but {len(lifts):,} lifts")
    return BakePoints(points, normals, face_normals, lifts)


def _run_estimator(
    estimator: Any,
    scene: LightingScene,
    surface: BakePoints,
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

    def work(chunk: slice) -> None:
        part = BakePoints(*(each[chunk] for each in surface))
        estimator(arrays, part, chunk.start, count, setting, out[chunk])

    estimator.prepare()
    run_in_chunks(len(out), count, work, progress)
    return out


def trace_occlusion(
    stage: LightingScene,
    points: Numbers,
    normals: Numbers,
    distance: float = math.inf,
    samples: int = 64,
    progress: Progress = None,
    faces: BakePoints | None = None,
) -> Array:
    """Return each point's ambient occlusion: 1 where it is wholly open, and 0 where it is enclosed.

    That is the cosine-weighted fraction of its hemisphere in which nothing lies within `distance`.
    If the normals are smooth, `faces` gives the points' flat faces, which then do not occlude them.
    """
    max_distance = as_non_negative(distance, "distance", unlimited=True)
    return _run_estimator(
        _estimate_occlusion,
        stage,
        _as_bake_points(points, normals, faces),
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
    faces: BakePoints | None = None,
) -> Array:
    """Return the fraction of the lights' irradiance that reaches each point, with soft shadows.

    It is 0 where no light would shine on the point even without shadows. If the normals are smooth,
    `faces` gives the points' flat faces, which then do not shadow them.
    """
    return _run_estimator(
        _estimate_shadows,
        stage,
        _as_bake_points(points, normals, faces),
        samples,
        as_lamps(lights),
        progress,
    )


def trace_hard_shadows(
    scene: LightingScene, view: GBuffer, light: Light, *, traces: bool, progress: Progress = None
) -> tuple[Array, Array, Array]:
    """Return each point's (irradiance from a light's centre, transmittance, blocker's distance).

    The irradiance is without shadows. The distance is from the point to the nearest shadow caster
    toward the light. It is infinite if more than half of the light passes, if the light does not
    shine on the point, or if `traces` is false.
    """
    arrays, lights, out = scene.arrays(), as_light_records([light]), np.empty((len(view.points), 3))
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
    return out[:, 0], out[:, 1], out[:, 2]
