"""Light by rays: what a camera sees, soft shadows, and ambient occlusion."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from ...errors import InputError
from ..geometry.inputs import (
    Numbers,
    Progress,
    as_count,
    as_directions,
    as_instance,
    as_points,
    as_progress,
    as_size,
)
from ..geometry.vectors import ZERO, Vec3, along, dot, put, row, scale, sub
from ..runtime.arrays import Array, DoubleRows, Doubles
from ..runtime.compiler import inline, kernel
from ..runtime.threads import map_chunks
from ..settings import MAX_IMAGE_SIZE, MAX_SAMPLES, RAY_CHUNKS, RAY_LIFT
from .cameras import Camera
from .lights import Light
from .sampling import (
    Dice,
    Lamps,
    as_lamps,
    beam_to,
    choose_lamp,
    cosine_direction,
    roll,
    sample_lamp,
    stratum,
)
from .stage import CAMERA, SHADOW, Stage, StageArrays, is_blocked, is_shadowed, land


class Spots(NamedTuple):
    """Points of surfaces, with unit normals. The first is number `first` of a whole batch."""

    points: DoubleRows
    normals: DoubleRows
    first: int


class View(NamedTuple):
    """What a camera sees: the pixels that show anything, from the bottom up, and their points."""

    is_seen: Array
    points: Array
    normals: Array


@inline
def _unprojected(back: Array, x: float, y: float, z: float) -> Vec3:
    place = x, y, z
    point = (
        dot(row(back, 0), place) + back[0, 3],
        dot(row(back, 1), place) + back[1, 3],
        dot(row(back, 2), place) + back[2, 3],
    )
    return scale(point, 1 / (dot(row(back, 3), place) + back[3, 3]))


@kernel("lighting")
def _see_pixels(
    stage: StageArrays, back: DoubleRows, width: int, height: int, spots: Spots
) -> None:
    for index in range(len(spots.points)):
        y, x = divmod(spots.first + index, width)
        u, v = (2 * x + 1) / width - 1, (2 * y + 1) / height - 1
        near = _unprojected(back, u, v, -1.0)
        way = sub(_unprojected(back, u, v, 1.0), near)
        landing = land(stage, CAMERA, near, way, 1.0)
        put(spots.points[index], along(near, way, min(landing.t, 1.0)))
        put(spots.normals[index], landing.normal)


@kernel("lighting")
def _occlude(stage: StageArrays, spots: Spots, samples: int, reach: float, shares: Doubles) -> None:
    for index in range(len(shares)):
        normal, clear = row(spots.normals, index), 0
        origin = along(row(spots.points, index), normal, RAY_LIFT)
        for sample in range(samples):
            dice = Dice(spots.first + index, sample)
            direction = cosine_direction(normal, stratum(dice, samples), roll(dice, 0))
            clear += not is_blocked(stage, origin, direction, reach)
        shares[index] = clear / samples


@kernel("lighting")
def _shade(stage: StageArrays, spots: Spots, samples: int, lamps: Lamps, shares: Doubles) -> None:
    for index in range(len(shares)):
        normal, arrives, sent = row(spots.normals, index), 0.0, 0.0
        origin = along(row(spots.points, index), normal, RAY_LIFT)
        for sample in range(samples):
            dice = Dice(spots.first + index, sample)
            chosen, weight = choose_lamp(lamps, origin, normal, stratum(dice, samples))
            if not weight:
                break
            lamp = lamps[chosen]
            beam = sample_lamp(lamp, origin, roll(dice, 1), roll(dice, 2))
            light = weight * lamp.brightness * beam.share * dot(beam.direction, normal)
            if light > 0:
                sent += light
                if not is_shadowed(stage, lamp, origin, beam):
                    arrives += light
        shares[index] = arrives / sent if sent else 0.0


@kernel("lighting")
def _face_lamp(
    stage: StageArrays, spots: Spots, traces: bool, lamps: Lamps, found: DoubleRows
) -> None:
    for index in range(len(found)):
        normal = row(spots.normals, index)
        origin = along(row(spots.points, index), normal, RAY_LIFT)
        beam = beam_to(lamps[0], origin, ZERO)
        found[index, 0] = max(beam.share * dot(beam.direction, normal), 0.0) * lamps[0].brightness
        found[index, 1] = math.inf
        if traces and found[index, 0] > 0:
            found[index, 1] = land(stage, SHADOW, origin, beam.direction, beam.distance).t


def in_chunks(
    count: int, rays_each: int, work: Callable[[slice], None], progress: Progress = None
) -> None:
    """Share out items among threads. `progress` gets the share that is begun, and may raise."""
    report = as_progress(progress)

    def run(some: slice) -> None:
        report(some.start / count)
        work(some)

    fewest, most = (max(rays // rays_each, 1) for rays in RAY_CHUNKS)
    map_chunks(run, count, (fewest, most))


def as_spots(points: Numbers, normals: Numbers) -> Spots:
    """Checked."""
    points = np.require(as_points(points, "points"), requirements="W")
    normals = as_directions(normals, "normals")
    if len(points) != len(normals):
        raise InputError(f"there are {len(points):,} points but {len(normals):,} normals")
    return Spots(points, normals, 0)


def _some(spots: Spots, some: slice) -> Spots:
    return Spots(spots.points[some], spots.normals[some], some.start)


def see(stage: Stage, camera: Camera, width: int, height: int, progress: Progress = None) -> View:
    """The point and the normal at the centre of each pixel."""
    width, height = (as_count(each, "a view's size", 1, MAX_IMAGE_SIZE) for each in (width, height))
    stage, camera = as_instance(stage, Stage, "stage"), as_instance(camera, Camera, "camera")
    arrays, back = stage.arrays(), camera.matrix @ np.linalg.inv(camera.projection)
    spots = Spots(np.empty((width * height, 3)), np.empty((width * height, 3)), 0)
    _see_pixels.prepare()
    in_chunks(
        width * height,
        1,
        lambda some: _see_pixels(arrays, back, width, height, _some(spots, some)),
        progress,
    )
    is_seen = np.einsum("ij,ij->i", spots.normals, spots.normals) > 0
    return View(is_seen.reshape(height, width), spots.points[is_seen], spots.normals[is_seen])


def _bake(
    bake: Any, stage: Stage, spots: Spots, samples: int, setting: Any, progress: Progress
) -> Array:
    arrays = as_instance(stage, Stage, "stage").arrays()
    shares = np.empty(len(spots.points))
    count = as_count(samples, "samples", 1, MAX_SAMPLES)
    bake.prepare()
    in_chunks(
        len(shares),
        count,
        lambda some: bake(arrays, _some(spots, some), count, setting, shares[some]),
        progress,
    )
    return shares


def trace_occlusion(
    stage: Stage,
    points: Numbers,
    normals: Numbers,
    distance: float = math.inf,
    samples: int = 64,
    progress: Progress = None,
) -> Array:
    """The share of each point's sky, weighed by its cosine, that is open for a distance."""
    reach = as_size(distance, "distance", unlimited=True)
    return _bake(_occlude, stage, as_spots(points, normals), samples, reach, progress)


def trace_shadows(
    stage: Stage,
    points: Numbers,
    normals: Numbers,
    lights: Iterable[Light],
    samples: int = 64,
    progress: Progress = None,
) -> Array:
    """The share of the lamps' light that reaches each point; 0 where none shines on it."""
    return _bake(_shade, stage, as_spots(points, normals), samples, as_lamps(lights), progress)


def face_light(
    stage: Stage, view: View, light: Light, *, traces: bool, progress: Progress = None
) -> tuple[Array, Array]:
    """From a lamp's centre: the irradiance without shadows, and how far the first blocker is."""
    arrays, lamps, found = stage.arrays(), as_lamps([light]), np.empty((len(view.points), 2))
    spots = Spots(view.points, view.normals, 0)
    _face_lamp.prepare()
    in_chunks(
        len(found),
        1,
        lambda some: _face_lamp(arrays, _some(spots, some), traces, lamps, found[some]),
        progress,
    )
    return found[:, 0], found[:, 1]
