"""Choosing rays: evenly spread numbers, directions about a normal, and points on lamps."""

import math
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import numpy as np

from ..geometry.vectors import (
    ZERO,
    Vec3,
    add,
    along,
    cross,
    dot,
    length,
    scale,
    square_to,
    sub,
    unit,
    vec,
)
from ..runtime.arrays import AnyRecord, Array
from ..runtime.compiler import inline, subroutine
from ..runtime.records import Double3, Int32, Record, RecordArray
from .lights import LUMINANCE, AreaLight, Light, PointLight, SpotLight, SunLight, as_lights

_SUN, _POINT, _AREA = range(3)


class LightRecord(Record):
    """TODO: describe this record."""

    kind: Int32
    casts_shadows: bool
    is_round: bool
    position: Double3
    direction: Double3  # that it shines along
    across: Double3
    along: Double3
    color: Double3  # the irradiance that it gives, head on; at 1 m unless it is a sun
    brightness: float
    radius: float  # of a sun, at a distance of 1
    cone: float  # the cosine of a spot's half angle, or under -1
    softness: float  # the cosines that its edge spans


Lamps: TypeAlias = RecordArray[LightRecord]

_STEPS = (
    0.6180339887498949,
    0.7548776662466927,
    0.5698402909980532,
    0.4142135623730951,
    0.7320508075688772,
    0.6457513110645907,
)
"""Multiples of these, less their whole parts, fill a cube evenly: the golden ratio, Roberts's two,
and the roots of 2, 3 and 7."""


def as_lamps(lights: Iterable[Light]) -> Array:
    """Lights as kernels see them."""
    lights = as_lights(lights)
    lamps = LightRecord.zeros(len(lights))
    for lamp, light in zip(lamps, lights, strict=True):
        lamp["casts_shadows"], lamp["cone"] = light.casts_shadows, -2
        lamp["position"] = getattr(light, "position", 0)
        if isinstance(light, SunLight):
            lamp["direction"], lamp["color"] = -light.direction, light.color * light.strength
            lamp["radius"] = math.tan(min(light.angle, 3) / 2)
        elif isinstance(light, PointLight):
            lamp["kind"], lamp["radius"] = _POINT, light.radius
            lamp["color"] = light.color * light.power / (4 * math.pi)
        elif isinstance(light, AreaLight):
            normal = np.cross(light.along, light.across)
            lamp["kind"], lamp["is_round"] = _AREA, light.is_round
            lamp["direction"] = normal / np.linalg.norm(normal)
            lamp["color"] = light.color * light.power / math.pi
            lamp["across"], lamp["along"] = light.across, light.along
            lamp["radius"] = np.linalg.norm(light.across) + np.linalg.norm(light.along)
        if isinstance(light, SpotLight):
            lamp["direction"], lamp["cone"] = light.direction, math.cos(light.angle / 2)
            lamp["softness"] = (1 - lamp["cone"]) * light.blend
    lamps["brightness"] = lamps["color"] @ LUMINANCE
    return lamps


class Dice(NamedTuple):
    """One sample of the many that a point takes."""

    point: int
    sample: int


@inline
def _scrambled(point: int, dimension: int) -> float:
    mixed = np.uint64(point * 64 + dimension) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(31)) * np.uint64(0xBF58476D1CE4E5B9)
    return float(mixed >> np.uint64(11)) * 2.0**-53


@inline
def roll(dice: Dice, dimension: int) -> float:
    """From 0 to 1. A point's samples are spread evenly, and start where no other point's do."""
    stretch = 1 + dimension // 6 * math.pi
    value = _scrambled(dice.point, dimension) + dice.sample * _STEPS[dimension % 6] * stretch
    return value - math.floor(value)


@inline
def stratum(dice: Dice, count: int) -> float:
    """From 0 to 1, with one sample in each of `count` equal steps."""
    return (dice.sample + _scrambled(dice.point, 63)) / count


@inline
def _on_circle(turn: float) -> tuple[float, float]:
    """Cosine and sine, to 1e-7, for a turn from 0 to 1. The library's cost a tenth of a path.

    Taylor's series give those of half the angle from the middle, and squaring doubles it.
    """
    half = math.pi * (turn - 0.5)
    cosine, sine, squared = 1.0, 1.0, half * half
    for term in range(12, 0, -2):
        cosine = 1 - cosine * squared * (1 / (term * (term - 1)))
        sine = 1 - sine * squared * (1 / (term * (term + 1)))
    sine *= half
    return sine * sine - cosine * cosine, -2 * sine * cosine


@inline
def _in_disc(normal: Vec3, area: float, turn: float) -> Vec3:
    """A point of the unit disc that is square to a normal."""
    side, radius, (x, y) = square_to(normal), math.sqrt(area), _on_circle(turn)
    return along(scale(side, radius * x), cross(normal, side), radius * y)


@inline
def spiral_direction(dice: Dice, count: int) -> Vec3:
    """One of `count` that cover the sphere evenly, on a Fibonacci spiral."""
    z = 1 - (2 * dice.sample + 1) / count
    radius, (x, y) = math.sqrt(1 - z * z), _on_circle(roll(dice, 0))
    return radius * x, radius * y, z


@inline
def cosine_direction(normal: Vec3, area: float, turn: float) -> Vec3:
    """As likely as its cosine to the normal."""
    return along(_in_disc(normal, area, turn), normal, math.sqrt(1 - area))


class Beam(NamedTuple):
    """The way to a point of a lamp, and the share of the lamp's colour that arrives along it."""

    direction: Vec3
    distance: float
    share: float


@inline
def beam_to(lamp: AnyRecord, point: Vec3, offset: Vec3) -> Beam:
    """The beam from a place that is off a lamp's centre by an offset."""
    if lamp.kind == _SUN:
        return Beam(unit(sub(offset, vec(lamp.direction)), ZERO), math.inf, 1.0)
    way = sub(add(vec(lamp.position), offset), point)
    direction, distance = unit(way, ZERO), length(way)
    cosine = -dot(direction, vec(lamp.direction))
    if lamp.kind == _AREA:
        mask = max(cosine, 0.0)
    elif cosine >= lamp.cone + lamp.softness:
        mask = 1.0
    else:
        within = max(cosine - lamp.cone, 0.0) / lamp.softness if lamp.softness else 0.0
        mask = within * within * (3 - 2 * within)
    return Beam(direction, distance, mask / (distance * distance) if distance else 0.0)


@inline
def sample_lamp(lamp: AnyRecord, point: Vec3, a: float, b: float) -> Beam:
    """A beam from anywhere on a lamp. A sphere counts as the disc that it shows."""
    if lamp.kind == _AREA:
        x, y, _ = _in_disc((0.0, 0.0, 1.0), a, b) if lamp.is_round else (2 * a - 1, 2 * b - 1, 0.0)
        return beam_to(lamp, point, along(scale(vec(lamp.across), x), vec(lamp.along), y))
    facing = vec(lamp.direction)
    if lamp.kind != _SUN:
        facing = unit(sub(point, vec(lamp.position)), (0.0, 0.0, 1.0))
    return beam_to(lamp, point, scale(_in_disc(facing, a, b), lamp.radius) if lamp.radius else ZERO)


@inline
def _promise(lamp: AnyRecord, point: Vec3, normal: Vec3) -> float:
    """About what a lamp gives a surface. It is over 0 wherever any part of it gives some."""
    if lamp.kind == _SUN:
        return float(lamp.brightness * max(lamp.radius - dot(vec(lamp.direction), normal), 0.0))
    way = sub(vec(lamp.position), point)
    distance = max(length(way), lamp.radius)
    spread, ahead = lamp.radius / distance, -dot(way, vec(lamp.direction)) / distance
    if not distance or (ahead <= 0 if lamp.kind == _AREA else ahead + 2 * spread < lamp.cone):
        return 0.0
    return float(lamp.brightness * max(dot(way, normal) / distance + spread, 0.0) / distance**2)


@subroutine
def choose_lamp(lamps: Array, point: Vec3, normal: Vec3, choice: float) -> tuple[int, float]:
    """One lamp, the likelier the more it gives; and 1 over how likely, or 0 if none gives."""
    chosen, own, total = 0, 0.0, 0.0
    for index in range(len(lamps)):
        promise = _promise(lamps[index], point, normal)
        if promise > 0:
            total += promise
            share = promise / total
            if choice < share:
                chosen, own, choice = index, promise, choice / share
            else:
                choice = (choice - share) / (1 - share)
    return chosen, total / own if own else 0.0
