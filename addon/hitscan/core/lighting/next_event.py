"""Next event estimation: the light that reaches a point straight from lamps, emitters and the sky.

Bounced rays find emitters and the sky too, but never a lamp. Multiple importance sampling (MIS)
shares that light between the two: `sample_direct_light` holds one part, and `sky_radiance_found`
and `emission_found` hold the other.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

from ..geometry.vectors import ZERO, Vec3, add_scaled, dot, max_abs, scale, vec
from ..runtime.arrays import Array
from ..runtime.compiler import inline, subroutine
from ..settings import EMITTER_CLEARANCE, MIS_CUTOFF, RAY_OFFSET
from .emitter_sampling import EmitterArrays, as_emitter_arrays, emitter_pdf, sample_emitters
from .lamp_sampling import Lamps, LightSample, as_lamps, sample_light
from .light_tree import sample_light_tree
from .lights import Light
from .scene import LightingScene, LightingSceneArrays
from .scene_rays import SurfaceHit
from .sky_sampling import SkyArrays, as_sky_arrays, sample_sky, sky_at
from .smooth_shading import smooth_transmittance

_SUNS, _LOCAL_LAMPS, _EMITTERS, _SKY = range(4)


class LightSources(NamedTuple):
    """All that gives light in a scene, in the form that kernels sample."""

    lamps: Lamps
    emitters: EmitterArrays
    sky: SkyArrays


class ShadingPoint(NamedTuple):
    """A point of a surface that gathers light."""

    origin: Vec3
    """Where its rays start, just above the face."""
    normal: Vec3
    """The unit shading normal."""
    face_normal: Vec3
    lift: Vec3
    """The vector up to the smooth surface, for `smooth_transmittance`."""


class _IncidentLight(NamedTuple):
    """The light from one sample of a source, before shadows."""

    direction: Vec3
    distance: float
    """How far the shadow ray goes, which is 0 if the source casts no shadows."""
    irradiance: Vec3
    """What it gives head on, times its MIS weight and over its density."""


_NO_LIGHT = _IncidentLight(ZERO, 0.0, ZERO)


def gather_light_sources(stage: LightingScene, lights: Iterable[Light], sky: Array) -> LightSources:
    """Return some lamps, a scene's glowing triangles and a panorama as `LightSources`."""
    return LightSources(as_lamps(lights), as_emitter_arrays(stage.emitters()), as_sky_arrays(sky))


@inline
def _cosine_pdf(at: ShadingPoint, direction: Vec3) -> float:
    return dot(at.normal, direction) / math.pi


@inline
def _light_weight(pdf: float, at: ShadingPoint, direction: Vec3) -> float:
    """Return the MIS weight of a light's sample of density `pdf`. A bounced ray gets the rest.

    It is 1 - (cutoff * cosine's density / pdf)^2, or 0. Like Veach's cutoff heuristic, this spends
    no shadow ray on a light so wide that bounced rays find it about as well.
    """
    ratio = MIS_CUTOFF * _cosine_pdf(at, direction) / pdf if pdf else 1.0
    return max(1 - ratio * ratio, 0.0)


@inline
def _sample_source(
    scene: LightingSceneArrays, sources: LightSources, kind: int, at: ShadingPoint, u: Vec3
) -> _IncidentLight:
    """Return one sample of one kind of source. `u[0]` chooses a light, and the others a point."""
    if kind <= _LOCAL_LAMPS:
        tree = sources.lamps.suns if kind == _SUNS else sources.lamps.local
        index, probability = sample_light_tree(tree, at.origin, at.normal, u[0])
        if not probability:
            return _NO_LIGHT
        lamp = sources.lamps.records[index]
        direction, distance, attenuation = sample_light(lamp, at.origin, u[1], u[2])
        irradiance = scale(vec(lamp.color), attenuation / probability)
        return _IncidentLight(direction, distance if lamp.casts_shadows else 0.0, irradiance)
    if kind == _EMITTERS:
        sample = sample_emitters(scene, sources.emitters, at.origin, at.normal, u)
    else:
        sample = sample_sky(sources.sky, u[1], u[2])
    if not sample.pdf:
        return _NO_LIGHT
    weight = _light_weight(sample.pdf, at, sample.direction) / sample.pdf
    distance = sample.distance * (1 - EMITTER_CLEARANCE) - RAY_OFFSET
    return _IncidentLight(sample.direction, distance, scale(sample.radiance, weight))


@subroutine
def sample_direct_light(
    scene: LightingSceneArrays, sources: LightSources, at: ShadingPoint, u: Vec3
) -> Vec3:
    """Return an estimate of a point's direct irradiance over pi, from three numbers up to 1.

    It takes one sample each of the suns, the other lamps, the emitters and the sky. So a sun that
    a roof hides takes no samples from the lamps below that roof.
    """
    total = ZERO
    for kind in range(_SKY + 1):
        direction, distance, irradiance = _sample_source(scene, sources, kind, at, u)
        factor = _cosine_pdf(at, direction)
        if factor <= 0 or not max_abs(irradiance):
            continue
        if distance > 0:
            sample = LightSample(direction, distance, 1.0)
            factor *= smooth_transmittance(scene, at.origin, at.lift, at.face_normal, sample)
        total = add_scaled(total, irradiance, factor)
    return total


@inline
def sky_radiance_found(sources: LightSources, at: ShadingPoint, direction: Vec3) -> Vec3:
    """Return the sky's radiance along a cosine-weighted ray from `at`, times its MIS weight."""
    radiance, pdf = sky_at(sources.sky, direction)
    return scale(radiance, 1 - _light_weight(pdf, at, direction))


@inline
def emission_found(
    sources: LightSources, at: ShadingPoint, direction: Vec3, hit: SurfaceHit, emission: Vec3
) -> Vec3:
    """Return the `emission` that a cosine-weighted ray from `at` has hit, times its MIS weight."""
    if not max_abs(emission):
        return ZERO
    pdf = emitter_pdf(sources.emitters, at.origin, at.normal, direction, hit)
    return scale(emission, 1 - _light_weight(pdf, at, direction))
