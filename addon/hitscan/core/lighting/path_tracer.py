"""Gathering the light that reaches a point by paths that bounce off diffuse surfaces."""

import math
from typing import Annotated, NamedTuple

import numpy as np

from ..geometry.vectors import (
    ZERO,
    Vec3,
    add,
    along,
    dot,
    largest_part,
    put,
    row,
    scale,
    times,
    vec,
)
from ..runtime.arrays import Array, DoubleRows, array_type
from ..runtime.compiler import inline, kernel
from ..runtime.records import Double3, Record, RecordArray
from ..settings import RAY_LIFT
from .harmonics import COUNT, NORMS, polynomials
from .sampling import (
    Dice,
    Lamps,
    choose_lamp,
    cosine_direction,
    roll,
    sample_lamp,
    spiral_direction,
)
from .stage import DIFFUSE, Landing, StageArrays, is_blocked, is_shadowed, land


class ProbeEstimate(Record):
    """TODO: describe this record."""

    sh: Annotated[Array, np.float64, COUNT, 3]
    back_share: float  # of its rays, that meet the back of a face
    way_out: Double3  # to the nearest of those
    sees_sun: bool


class Lighting(NamedTuple):
    """What shines, and how closely that is followed."""

    lamps: Lamps
    sky: Annotated[Array, array_type(np.float64, 3)]
    sun: Vec3
    """The direction of the sky's own."""
    samples: int
    bounces: int


@inline
def _sky_toward(sky: Array, direction: Vec3) -> Vec3:
    height, width = sky.shape[0], sky.shape[1]
    column = int((0.5 - math.atan2(direction[1], direction[0]) / math.tau) * width)
    line = int((1 - math.acos(min(max(direction[2], -1.0), 1.0)) / math.pi) * height)
    return vec(sky[min(line, height - 1), min(column, width - 1)])


@inline
def _from_lamps(
    stage: StageArrays, lamps: Array, point: Vec3, normal: Vec3, dice: Dice, first: int
) -> Vec3:
    """One sample of the irradiance."""
    chosen, weight = choose_lamp(lamps, point, normal, roll(dice, first))
    if not weight:
        return ZERO
    lamp = lamps[chosen]
    beam = sample_lamp(lamp, point, roll(dice, first + 1), roll(dice, first + 2))
    share = weight * beam.share * dot(beam.direction, normal)
    if share <= 0 or is_shadowed(stage, lamp, point, beam):
        return ZERO
    return scale(vec(lamp.color), share)


@inline
def _radiance(
    stage: StageArrays,
    lighting: Lighting,
    point: Vec3,
    direction: Vec3,
    landing: Landing,
    dice: Dice,
) -> Vec3:
    """Along a ray that has been cast. A lamp counts only through what it lights."""
    total, carried = ZERO, (1.0, 1.0, 1.0)
    for bounce in range(lighting.bounces + 1):
        if landing.t == math.inf:
            return add(total, times(carried, _sky_toward(lighting.sky, direction)))
        finish = stage.finishes[landing.finish]
        total = add(total, times(carried, vec(finish.emission)))
        carried = times(carried, vec(finish.color))
        if bounce == lighting.bounces or largest_part(carried) == 0:
            break
        point = along(along(point, direction, landing.t), landing.normal, RAY_LIFT)
        first = 1 + 6 * bounce
        direct = _from_lamps(stage, lighting.lamps, point, landing.normal, dice, first + 2)
        total = along(total, times(carried, direct), 1 / math.pi)
        direction = cosine_direction(landing.normal, roll(dice, first), roll(dice, first + 1))
        landing = land(stage, DIFFUSE, point, direction, math.inf)
    return total


@kernel("lighting")
def gather_light(
    stage: StageArrays,
    lighting: Lighting,
    points: DoubleRows,
    sights: RecordArray[ProbeEstimate],
) -> None:
    """Add to each point's record, which must be zero. All look along one Fibonacci spiral."""
    angle = 4 * math.pi / lighting.samples
    for index in range(len(sights)):
        point, sight, nearest = row(points, index), sights[index], math.inf
        for sample in range(lighting.samples):
            dice = Dice(0, sample)
            direction = spiral_direction(dice, lighting.samples)
            landing = land(stage, DIFFUSE, point, direction, math.inf)
            sight.back_share += landing.is_back / lighting.samples
            if landing.is_back and landing.t < nearest:
                nearest = landing.t
                put(sight.way_out, scale(direction, nearest))
            radiance = scale(_radiance(stage, lighting, point, direction, landing, dice), angle)
            for term, value in enumerate(polynomials(direction)):
                put(sight.sh[term], along(vec(sight.sh[term]), radiance, value * NORMS[term]))
        sight.sees_sun = not is_blocked(stage, point, lighting.sun, math.inf)
