"""Monte Carlo sampling: low-discrepancy numbers, directions, and points on lights."""

import math
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import numpy as np

from ..geometry.vectors import (
    ZERO,
    Vec3,
    add,
    add_scaled,
    any_perpendicular,
    cross,
    dot,
    length,
    normalize_or,
    scale,
    sub,
    vec,
)
from ..runtime.compiler import inline, subroutine
from ..runtime.records import Double3, Int32, Record, RecordArray
from .lights import LUMINANCE, AreaLight, Light, PointLight, SpotLight, SunLight, as_lights

_SUN, _POINT, _AREA = range(3)


class LightRecord(Record):
    """A sun, a point or spot light, or an area light, in the form that kernels read."""

    kind: Int32
    casts_shadows: bool
    is_round: bool
    position: Double3
    direction: Double3
    """The unit direction in which the light shines."""
    across: Double3
    along: Double3
    color: Double3
    """The RGB irradiance that the light gives head on: at 1 m, unless it is a sun."""
    luminance: float
    """The luminance of `color`."""
    radius: float
    """The light's bounding radius in metres; for a sun, its disc's radius at a distance of 1."""
    cos_cone: float
    """The cosine of a spot light's half angle, or less than -1 for any other light."""
    cos_falloff_width: float
    """The width of a spot light's soft edge, as a difference of cosines."""


LightRecords: TypeAlias = RecordArray[LightRecord]

_KRONECKER_STEPS = (
    0.6180339887498949,
    0.7548776662466927,
    0.5698402909980532,
    0.4142135623730951,
    0.7320508075688772,
    0.6457513110645907,
)
"""The irrational step of the sampler's sequence in each of six dimensions.

The fractional parts of their multiples fill a cube evenly. They come from the golden ratio,
Roberts's R2 sequence, and the square roots of 2, 3 and 7.
"""


def as_light_records(lights: Iterable[Light]) -> LightRecords:
    """Return lights as an array of the records that kernels read."""
    lights = as_lights(lights)
    records = LightRecord.zeros(len(lights))
    for record, light in zip(records, lights, strict=True):
        record["casts_shadows"], record["cos_cone"] = light.casts_shadows, -2
        record["position"] = getattr(light, "position", 0)
        if isinstance(light, SunLight):
            record["direction"], record["color"] = -light.direction, light.color * light.strength
            record["radius"] = math.tan(min(light.angle, 3) / 2)
        elif isinstance(light, PointLight):
            record["kind"], record["radius"] = _POINT, light.radius
            record["color"] = light.color * light.power / (4 * math.pi)
        elif isinstance(light, AreaLight):
            normal = np.cross(light.along, light.across)
            record["kind"], record["is_round"] = _AREA, light.is_round
            record["direction"] = normal / np.linalg.norm(normal)
            record["color"] = light.color * light.power / math.pi
            record["across"], record["along"] = light.across, light.along
            record["radius"] = np.linalg.norm(light.across) + np.linalg.norm(light.along)
        if isinstance(light, SpotLight):
            record["direction"], record["cos_cone"] = light.direction, math.cos(light.angle / 2)
            record["cos_falloff_width"] = (1 - record["cos_cone"]) * light.blend
    records["luminance"] = records["color"] @ LUMINANCE
    return records


class Sampler(NamedTuple):
    """The state of the low-discrepancy sampler: the index of a point, and of one of its samples."""

    point: int
    sample: int


@inline
def _hashed_offset(point: int, dimension: int) -> float:
    """Return a pseudo-random number from 0 to 1, hashed from a point's index and a dimension."""
    mixed = np.uint64(point * 64 + dimension) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(31)) * np.uint64(0xBF58476D1CE4E5B9)
    return float(mixed >> np.uint64(11)) * 2.0**-53


@inline
def sample_1d(sampler: Sampler, dimension: int) -> float:
    """Return a sample's value in one dimension, from 0 up to 1.

    This is a Kronecker sequence, frac(offset + sample * step), so a point's samples are spread
    evenly. Each point has its own random offset (a Cranley-Patterson rotation).
    """
    stretch = 1 + dimension // 6 * math.pi
    value = (
        _hashed_offset(sampler.point, dimension)
        + sampler.sample * _KRONECKER_STEPS[dimension % 6] * stretch
    )
    return value - math.floor(value)


@inline
def sample_stratified(sampler: Sampler, count: int) -> float:
    """Return a value from 0 up to 1, with one of a point's `count` samples in each stratum."""
    return (sampler.sample + _hashed_offset(sampler.point, 63)) / count


@inline
def _cos_sin(u_angle: float) -> tuple[float, float]:
    """Return the cosine and the sine of 2 pi `u_angle`, to 1e-7, for `u_angle` from 0 to 1.

    The library's functions would take a tenth of a path's time. Taylor series give the values for
    half the angle from pi, and the double-angle formulas give the result.
    """
    half = math.pi * (u_angle - 0.5)
    cosine, sine, squared = 1.0, 1.0, half * half
    for term in range(12, 0, -2):
        cosine = 1 - cosine * squared * (1 / (term * (term - 1)))
        sine = 1 - sine * squared * (1 / (term * (term + 1)))
    sine *= half
    return sine * sine - cosine * cosine, -2 * sine * cosine


@inline
def _sample_disc(normal: Vec3, u_radius: float, u_angle: float) -> Vec3:
    """Return a point of the unit disc perpendicular to `normal`, from two numbers from 0 to 1.

    Its radius is sqrt(u_radius), so uniform numbers give points that are uniform by area.
    """
    side, radius, (x, y) = any_perpendicular(normal), math.sqrt(u_radius), _cos_sin(u_angle)
    return add_scaled(scale(side, radius * x), cross(normal, side), radius * y)


@inline
def fibonacci_direction(sampler: Sampler, count: int) -> Vec3:
    """Return this sample's unit vector, of `count` that cover the sphere on a Fibonacci spiral."""
    z = 1 - (2 * sampler.sample + 1) / count
    radius, (x, y) = math.sqrt(1 - z * z), _cos_sin(sample_1d(sampler, 0))
    return radius * x, radius * y, z


@inline
def sample_cosine_hemisphere(normal: Vec3, u_radius: float, u_angle: float) -> Vec3:
    """Return a unit vector about `normal`, with density cos / pi, from two numbers from 0 to 1.

    By Malley's method, a uniform point of the disc is lifted to the hemisphere.
    """
    return add_scaled(_sample_disc(normal, u_radius, u_angle), normal, math.sqrt(1 - u_radius))


class LightSample(NamedTuple):
    """The unit direction and the distance from a shaded point to a point on a light."""

    direction: Vec3
    distance: float
    attenuation: float
    """The factor on the light's colour: angular falloff over distance squared, or 1 for a sun."""


@inline
def sample_light_at(light: LightRecord, point: Vec3, offset: Vec3) -> LightSample:
    """Return the sample, as seen from `point`, of a light at `offset` from its centre.

    Shadows are not tested. A spot light's edge is a smoothstep, and an area light falls off as a
    cosine.
    """
    if light.kind == _SUN:
        return LightSample(normalize_or(sub(offset, vec(light.direction)), ZERO), math.inf, 1.0)
    to_light = sub(add(vec(light.position), offset), point)
    direction, distance = normalize_or(to_light, ZERO), length(to_light)
    cosine = -dot(direction, vec(light.direction))
    if light.kind == _AREA:
        falloff = max(cosine, 0.0)
    elif cosine >= light.cos_cone + light.cos_falloff_width:
        falloff = 1.0
    else:
        within = (
            max(cosine - light.cos_cone, 0.0) / light.cos_falloff_width
            if light.cos_falloff_width
            else 0.0
        )
        falloff = within * within * (3 - 2 * within)
    return LightSample(direction, distance, falloff / (distance * distance) if distance else 0.0)


@inline
def sample_light(light: LightRecord, point: Vec3, u: float, v: float) -> LightSample:
    """Return the sample, as seen from `point`, of the part of a light that `u` and `v` choose.

    Both are from 0 to 1. A spherical light is sampled as a disc that faces the point.
    """
    if light.kind == _AREA:
        x, y, _ = (
            _sample_disc((0.0, 0.0, 1.0), u, v) if light.is_round else (2 * u - 1, 2 * v - 1, 0.0)
        )
        return sample_light_at(
            light, point, add_scaled(scale(vec(light.across), x), vec(light.along), y)
        )
    facing = vec(light.direction)
    if light.kind != _SUN:
        facing = normalize_or(sub(point, vec(light.position)), (0.0, 0.0, 1.0))
    return sample_light_at(
        light, point, scale(_sample_disc(facing, u, v), light.radius) if light.radius else ZERO
    )


@inline
def _light_importance(light: LightRecord, point: Vec3, normal: Vec3) -> float:
    """Return an estimate of the irradiance that a light gives a surface, without shadows.

    It is positive wherever any part of the light can shine on the surface.
    """
    if light.kind == _SUN:
        return float(light.luminance * max(light.radius - dot(vec(light.direction), normal), 0.0))
    to_light = sub(vec(light.position), point)
    distance = max(length(to_light), light.radius)
    spread, ahead = light.radius / distance, -dot(to_light, vec(light.direction)) / distance
    if not distance or (ahead <= 0 if light.kind == _AREA else ahead + 2 * spread < light.cos_cone):
        return 0.0
    return float(
        light.luminance * max(dot(to_light, normal) / distance + spread, 0.0) / distance**2
    )


@subroutine
def choose_light(lights: LightRecords, point: Vec3, normal: Vec3, u: float) -> tuple[int, float]:
    """Choose one light in proportion to its importance at a point, by weighted reservoir sampling.

    `u` is from 0 to 1. Returns the light's index and the inverse of its probability, which is 0 if
    no light shines on the point.
    """
    chosen, chosen_importance, total = 0, 0.0, 0.0
    for index in range(len(lights)):
        importance = _light_importance(lights[index], point, normal)
        if importance > 0:
            total += importance
            probability = importance / total
            if u < probability:
                chosen, chosen_importance, u = index, importance, u / probability
            else:
                u = (u - probability) / (1 - probability)
    return chosen, total / chosen_importance if chosen_importance else 0.0
