"""Sampling lamps: choosing one of many, and a point on it. The models are those of Cycles."""

import math
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import numpy as np

from ..geometry.vectors import (
    ZERO,
    Vec3,
    add,
    add_scaled,
    dot,
    length,
    normalize_or,
    scale,
    sub,
    vec,
)
from ..runtime.compiler import inline, subroutine
from ..runtime.records import Double3, Int32, Record, RecordArray
from ..settings import MIN_AREA_SPREAD, SUN_DISTANCE
from .light_tree import LightNode, LightTree, build_light_tree, node_importance, sample_light_tree
from .lights import LUMINANCE, AreaLight, Light, PointLight, SpotLight, SunLight, as_lights
from .sampling import sample_cone, sample_disc

_SUN, _POINT, _AREA = range(3)


class LightRecord(Record):
    """A sun, a point or spot light, or an area light, in the form that kernels read."""

    kind: Int32
    casts_shadows: bool
    is_round: bool
    """Whether an area light is an ellipse, or a point light a true sphere."""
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
    """The cosine of the half angle of a spot or an area light, or else less than -1."""
    cos_falloff_width: float
    """The width of a spot light's soft edge, as a difference of cosines."""
    tan_spread: float
    """The tangent of half an area light's spread, or 0 if it shines into a whole hemisphere."""


LightRecords: TypeAlias = RecordArray[LightRecord]


class Lamps(NamedTuple):
    """A scene's lamps, with one light tree over the suns and one over the others."""

    records: LightRecords
    suns: LightTree
    local: LightTree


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
            record["is_round"] = light.is_sphere and light.radius > 0
            record["color"] = light.color * light.power / (4 * math.pi)
        elif isinstance(light, AreaLight):
            normal = np.cross(light.along, light.across)
            record["kind"], record["is_round"] = _AREA, light.is_round
            record["direction"] = normal / np.linalg.norm(normal)
            record["color"] = light.color * light.power / math.pi
            record["across"], record["along"] = light.across, light.along
            diagonals = light.across + light.along, light.across - light.along
            record["radius"] = np.linalg.norm(diagonals, axis=1).max()
            half = max(light.spread, MIN_AREA_SPREAD) / 2
            record["cos_cone"] = math.cos(half)
            if light.spread < math.pi - MIN_AREA_SPREAD:
                record["tan_spread"] = tangent = math.tan(half)
                record["color"] *= tangent / (tangent - half)
        if isinstance(light, SpotLight):
            record["direction"], record["cos_cone"] = light.direction, math.cos(light.angle / 2)
            record["cos_falloff_width"] = (1 - record["cos_cone"]) * light.blend
    records["luminance"] = records["color"] @ LUMINANCE
    return records


def as_lamps(lights: Iterable[Light]) -> Lamps:
    """Return lights in the form that kernels sample.

    In its tree, a sun stands in as a point light that is very far away.
    """
    records = as_light_records(lights)
    leaves, is_sun = LightNode.zeros(len(records)), records["kind"] == _SUN
    leaves["first"], leaves["intensity"] = np.arange(len(records)), records["luminance"]
    leaves["centre"], leaves["radius"] = records["position"], records["radius"]
    leaves["axis"], leaves["cos_emission"] = records["direction"], records["cos_cone"].clip(0)
    leaves["cos_axes"] = np.where(records["cos_cone"] < -1, -1, 1)
    leaves["centre"][is_sun] = -SUN_DISTANCE * records["direction"][is_sun]
    leaves["radius"][is_sun] *= SUN_DISTANCE
    leaves["intensity"][is_sun] *= SUN_DISTANCE**2
    suns, local = (build_light_tree(LightNode.array(leaves[each])) for each in (is_sun, ~is_sun))
    return Lamps(records, suns, local)


class LightSample(NamedTuple):
    """The unit direction and the distance from a shaded point to a point on a light."""

    direction: Vec3
    distance: float
    attenuation: float
    """The factor on the light's colour: angular falloff over distance squared, or 1 for a sun."""


@inline
def sample_light_at(light: LightRecord, point: Vec3, offset: Vec3) -> LightSample:
    """Return the sample, as seen from `point`, of a light at `offset` from its centre.

    Shadows are not tested. A spot light's edge is a smoothstep. At the angle a, an area light falls
    off as cos a, and with a spread of 2 h, as cos a (1 - tan a / tan h).
    """
    if light.kind == _SUN:
        return LightSample(normalize_or(sub(offset, vec(light.direction)), ZERO), math.inf, 1.0)
    to_light = sub(add(vec(light.position), offset), point)
    direction, distance = normalize_or(to_light, ZERO), length(to_light)
    cosine = -dot(direction, vec(light.direction))
    if light.kind == _AREA:
        sine = math.sqrt(max(1 - cosine * cosine, 0.0))
        falloff = max(cosine - sine / light.tan_spread if light.tan_spread else cosine, 0.0)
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
def _beam_span(axis: Vec3, to_point: Vec3, reach: float) -> tuple[float, float]:
    """Return the part of a half axis, within -1 to 1, that is within `reach` of a point's foot."""
    middle, half = dot(to_point, axis) / dot(axis, axis), reach / length(axis)
    return min(max(middle - half, -1.0), 1.0), min(max(middle + half, -1.0), 1.0)


@inline
def _sample_rectangle(light: LightRecord, point: Vec3, u: float, v: float) -> tuple[Vec3, float]:
    """Return an offset on an area light, and the fraction of the light that it was drawn from.

    Of a light with a narrow spread, only the part whose beams can reach `point` is sampled.
    """
    across, along = vec(light.across), vec(light.along)
    left, right, bottom, top = -1.0, 1.0, -1.0, 1.0
    if light.tan_spread:
        to_point = sub(point, vec(light.position))
        reach = abs(dot(to_point, vec(light.direction))) * light.tan_spread
        left, right = _beam_span(across, to_point, reach)
        bottom, top = _beam_span(along, to_point, reach)
    x, y = left + u * (right - left), bottom + v * (top - bottom)
    fraction = (right - left) * (top - bottom) / 4
    if light.is_round and fraction == 1:
        x, y, _ = sample_disc((0.0, 0.0, 1.0), u, v)
    elif light.is_round:
        fraction *= 4 / math.pi if x * x + y * y <= 1 else 0.0
    return add_scaled(scale(across, x), along, y), fraction


@inline
def _sample_sphere(light: LightRecord, point: Vec3, u: float, v: float) -> tuple[Vec3, float]:
    """Return an offset on a spherical light, drawn by solid angle, and the factor on it."""
    to_centre, radius = sub(vec(light.position), point), light.radius
    sine_squared = radius * radius / dot(to_centre, to_centre)
    depth = sine_squared / (1 + math.sqrt(1 - sine_squared)) if sine_squared < 1 else 2.0
    direction = sample_cone(normalize_or(to_centre, (0.0, 0.0, 1.0)), depth, u, v)
    middle = dot(to_centre, direction)
    half_chord = math.sqrt(max(radius * radius - dot(to_centre, to_centre) + middle * middle, 0.0))
    distance = middle - half_chord if sine_squared < 1 else middle + half_chord
    return sub(scale(direction, distance), to_centre), 2 * depth * (distance / radius) ** 2


@inline
def _sample_offset(light: LightRecord, point: Vec3, u: float, v: float) -> tuple[Vec3, float]:
    """Return an offset from a light's centre, and the factor on the light that comes from there."""
    if light.kind == _AREA:
        return _sample_rectangle(light, point, u, v)
    if not light.radius:
        return ZERO, 1.0
    if light.kind == _SUN:
        axis, depth = scale(vec(light.direction), -1.0), 1 - 1 / math.sqrt(1 + light.radius**2)
        return sub(sample_cone(axis, depth, u, v), axis), 2 / (2 - depth)
    if light.is_round:
        return _sample_sphere(light, point, u, v)
    to_point = sub(point, vec(light.position))
    offset = scale(sample_disc(normalize_or(to_point, (0.0, 0.0, 1.0)), u, v), light.radius)
    return offset, length(to_point) / length(sub(to_point, offset))


@inline
def sample_light(light: LightRecord, point: Vec3, u: float, v: float) -> LightSample:
    """Return the sample, as seen from `point`, of the part of a light that `u` and `v` choose.

    Both are from 0 to 1.
    """
    offset, factor = _sample_offset(light, point, u, v)
    direction, distance, attenuation = sample_light_at(light, point, offset)
    return LightSample(direction, distance, attenuation * factor)


@subroutine
def choose_light(lamps: Lamps, point: Vec3, normal: Vec3, u: float) -> tuple[int, float]:
    """Choose one lamp in proportion to its importance at a point. `u` is from 0 to 1.

    Return the index of its record and the inverse of its probability, which is 0 if the choice
    found no lamp that shines on the point.
    """
    suns = node_importance(lamps.suns[0], point, normal)
    local = node_importance(lamps.local[0], point, normal)
    share = suns / (suns + local) if suns else 0.0
    if u < share:
        tree, u = lamps.suns, u / share
    else:
        tree, u, share = lamps.local, (u - share) / (1 - share), 1 - share
    index, probability = sample_light_tree(tree, point, normal, u)
    return index, 1 / (share * probability) if probability else 0.0
