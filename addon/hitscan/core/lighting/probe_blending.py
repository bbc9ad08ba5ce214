"""Lighting points by the baked probes that can see them.

A point takes the trilinear blend of those of its eight probes that see it. If none does, it takes
those of the next ring that do. A point that is still unseen looks around the corner: it takes the
light of the places nearby that it sees and that a probe sees too. So light never passes a wall, and
a sealed space with no probe in it is black.
"""

import math
from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np

from ...errors import InputError
from ..geometry.inputs import Numbers, Progress, as_instance, as_instances, as_progress
from ..geometry.vectors import ZERO, Vec3, add_scaled, max_components, put, row, sub, vec
from ..runtime.arrays import Array, DoubleRows, Doubles, array_type
from ..runtime.compiler import inline, kernel
from ..settings import (
    BURIED_PROBE_WEIGHT,
    PROBE_BLEND_BATCH,
    PROBE_CLEARANCE,
    PROBE_NORMAL_BIAS,
    PROBE_RELAYS,
)
from .harmonics import COSINE_LOBE, NORMS, SH_COUNT, polynomials
from .probe_visibility import PlaneMaps, mapped_visibility
from .probes import Probes
from .ray_batches import cast_segments
from .scene import DIFFUSE_RAY, LightingScene, LightingSceneArrays
from .scene_rays import closest_hit
from .surface_points import SurfacePoints, as_surface_points, run_in_chunks, slice_points

_INSIDE_FRACTION = 0.5
"""The fraction of a point's rays that must hit back faces for it to be inside a solid."""
_RELAY_STOP = 0.75
"""How far along the way to a surface a relay is put."""
_NO_MAPS = np.zeros((0, 2, 2, 3))
_EMPTY_SCENE = LightingScene()


class _GridArrays(NamedTuple):
    """The probes of one grid, as the kernel reads them."""

    terms: Annotated[Array, array_type(np.float64, 3)]
    """Each probe's factors of the SH polynomials."""
    positions: DoubleRows
    weights: Doubles
    """A factor on each probe's weight."""
    maps: PlaneMaps
    """The probes' visibility maps. If there are none, rays decide what a probe sees."""
    counts: tuple[int, int, int]


@inline
def _visibility(scene: LightingSceneArrays, grid: _GridArrays, probe: int, point: Vec3) -> float:
    """Return how well a probe sees a point, from 0 to 1."""
    position = row(grid.positions, probe)
    if len(grid.maps):
        return mapped_visibility(grid.maps[probe], sub(point, position))
    hit = closest_hit(scene, DIFFUSE_RAY, point, sub(position, point), 1.0)
    return 1.0 if hit.t == math.inf else 0.0


@inline
def _neighbour(
    counts: tuple[int, int, int], coordinates: Array, reach: int, number: int
) -> tuple[int, float]:
    """Return (row, weight) of one of the (2 reach)^3 probes around a point in grid coordinates.

    The weight is a tent that is `reach` cells wide on each side, so at a reach of 1 it is
    trilinear. It is 0 for a place beyond the grid.
    """
    probe, weight = 0, 1.0
    for axis in range(3):
        coordinate = min(max(coordinates[axis], 0.0), counts[axis] - 1.0)
        place = int(coordinate) + 1 - reach + number % (2 * reach)
        if place < 0 or place >= counts[axis]:
            return 0, 0.0
        probe, number = probe * counts[axis] + place, number // (2 * reach)
        weight *= 1 - abs(coordinate - place) / reach
    return probe, weight


@kernel("lighting")
def _interpolate_probes(
    scene: LightingSceneArrays,
    grid: _GridArrays,
    surface: SurfacePoints,
    coordinates: DoubleRows,
    max_reach: int,
    out: DoubleRows,
    totals: Doubles,
) -> None:
    """Write into `out` the irradiance at each point, from the nearest probes that see it.

    `coordinates` are the points in grid coordinates. `totals` gets the sum of the probes' weights,
    which is 0 if none within `max_reach` cells sees the point.
    """
    for index in range(len(out)):
        values, irradiance, total = polynomials(row(surface.normals, index)), ZERO, 0.0
        for reach in range(1, max_reach + 1):
            for number in range(8 * reach**3):
                probe, weight = _neighbour(grid.counts, coordinates[index], reach, number)
                weight *= grid.weights[probe]
                if weight > 0:
                    weight *= _visibility(scene, grid, probe, row(surface.points, index))
                for term in range(SH_COUNT if weight > 0 else 0):
                    factors = vec(grid.terms[probe, term])
                    irradiance = add_scaled(irradiance, factors, weight * values[term])
                total += weight
            if total > BURIED_PROBE_WEIGHT:
                break
        put(out[index], max_components(add_scaled(ZERO, irradiance, 1 / (total or 1.0)), ZERO))
        totals[index] = total


def _nearness(probes: Probes, coordinates: Array) -> Array:
    """Return a grid's weight among several, for points in its coordinates: 1 / distance^4."""
    grid, edge = probes.grid, 0.5 * (len(probes.sh) > 1)
    beyond = coordinates - coordinates.clip(-edge, np.add(grid.counts, edge - 1))
    offsets = beyond @ grid.steps.T
    weights: Array = ((offsets**2).sum(axis=1) + PROBE_CLEARANCE**2) ** -2
    return weights


class _GridSampler:
    """Blends some grids with one test of visibility: rays in a scene, or else the probes' maps."""

    def __init__(self, baked: list[Probes], stage: LightingScene, *, uses_maps: bool) -> None:
        self._baked, self._stage = baked, stage
        buried_weight = BURIED_PROBE_WEIGHT if uses_maps or stage is _EMPTY_SCENE else 0.0
        self._grids = [
            _GridArrays(
                np.ascontiguousarray(each.sh * (COSINE_LOBE * NORMS)[:, None], float),
                np.array(each.positions, float, order="C"),
                np.where(each.is_buried, buried_weight, 1.0),
                each.visibility.astype(float)
                if uses_maps and each.visibility is not None
                else _NO_MAPS,
                each.grid.counts,
            )
            for each in baked
        ]

    def _in_grid(
        self, grid: _GridArrays, surface: SurfacePoints, coordinates: Array, reach: int
    ) -> tuple[Array, Array]:
        """Return the irradiance that one grid gives each point, and the sum of its weights."""
        scene, count = self._stage.arrays(), len(coordinates)
        out, totals = np.empty((count, 3)), np.empty(count)
        _interpolate_probes.prepare()

        def work(chunk: slice) -> None:
            part = slice_points(surface, chunk)
            _interpolate_probes(
                scene, grid, part, coordinates[chunk], reach, out[chunk], totals[chunk]
            )

        run_in_chunks(count, 8, work)
        return out, totals

    def blend(self, points: Array, normals: Array, reach: int = 2) -> tuple[Array, Array]:
        """Return the irradiance at each point, and whether any probe within `reach` cells sees it.

        An unseen point is black.
        """
        surface = SurfacePoints(points, normals, 0)
        irradiance, total = np.zeros((len(points), 3)), np.zeros(len(points))
        for probes, grid in zip(self._baked, self._grids, strict=True):
            coordinates = probes.grid.grid_coordinates(points)
            light, weights = self._in_grid(grid, surface, coordinates, reach)
            weights = (weights > 0) * (_nearness(probes, coordinates) if self._grids[1:] else 1.0)
            irradiance += weights[:, None] * light
            total += weights
        return irradiance / np.where(total > 0, total, 1)[:, None], total > 0


def _sphere_directions(count: int) -> Array:
    """Return evenly spread unit vectors, on a Fibonacci spiral."""
    heights = 1 - (2 * np.arange(count) + 1) / count
    angles, radii = np.arange(count) * math.pi * (3 - math.sqrt(5)), np.sqrt(1 - heights**2)
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles), heights])


def _relay_distances(baked: list[Probes], points: Array) -> Array:
    """Return how far each point looks for a relay: the way to the nearest grid, and one cell."""
    distances = [
        _nearness(each, each.grid.grid_coordinates(points)) ** -0.25
        + np.linalg.norm(each.grid.steps, axis=0).max()
        for each in baked
    ]
    nearest: Array = np.min(distances, axis=0)
    return nearest


def _blend_by_relays(
    sampler: _GridSampler, stage: LightingScene, surface: SurfacePoints, distances: Array
) -> Array:
    """Return the irradiance at points that no probe sees, from places around them that one does.

    The result is the mean of those places. A point inside a solid looks from just beyond the
    solid's faces too, and takes the darkest, so that it cannot brighten the dark side of a wall.
    """
    count, steps = len(distances), distances[:, None, None] * _sphere_directions(PROBE_RELAYS)
    hits = cast_segments(stage, surface.points[:, None], steps).reshape(count, -1)
    is_inside = hits["is_back_face"].mean(axis=1) > _INSIDE_FRACTION
    beyond = hits["t"] + PROBE_NORMAL_BIAS / distances[:, None]
    fractions = np.where(is_inside[:, None] & hits["is_back_face"], beyond, _RELAY_STOP * hits["t"])
    relays = surface.points[:, None] + steps * fractions.clip(0, 1)[..., None]
    normals = surface.normals.repeat(PROBE_RELAYS, axis=0)
    light, is_seen = sampler.blend(relays.reshape(-1, 3), normals, reach=1)
    light, is_seen = light.reshape(count, -1, 3), is_seen.reshape(count, -1)
    darkest = np.where(is_seen, light.sum(axis=2), math.inf).argmin(axis=1)
    mean = light.sum(axis=1) / is_seen.sum(axis=1, keepdims=True).clip(1)
    irradiance: Array = np.where(is_inside[:, None], light[np.arange(count), darkest], mean)
    return irradiance


def _is_beyond(baked: list[Probes], points: Array) -> Array:
    """Return whether each point is outside the boxes of all the grids."""
    is_beyond = np.ones(len(points), bool)
    for probes in baked:
        counts = np.array(probes.grid.counts)
        from_centre = probes.grid.grid_coordinates(points) - (counts - 1) / 2
        is_beyond &= (np.abs(from_centre) > counts / 2 + 0.5).any(axis=1)
    return is_beyond


def blend_probes(
    baked: Sequence[Probes],
    points: Numbers,
    normals: Numbers,
    stage: LightingScene | None = None,
    progress: Progress = None,
) -> Array:
    """Return the RGB irradiance that baked probes give at points with normals, of shape (n, 3).

    Within a grid, the probes that see a point are interpolated trilinearly. Several grids, and
    single probes, are weighted by how near they are. With `stage`, rays decide what a probe sees.
    Without it the probes' visibility maps do, and an unseen point beyond the grids is lit as if
    nothing were in the way.
    """
    surface, baked = as_surface_points(points, normals), as_instances(baked, Probes, "baked")
    usable, report = [each for each in baked if not each.is_buried.all()], as_progress(progress)
    if not usable:
        raise InputError("every probe is buried" if baked else "there are no probes to blend")
    scene = _EMPTY_SCENE if stage is None else as_instance(stage, LightingScene, "stage")
    sampler = _GridSampler(usable, scene, uses_maps=stage is None)
    irradiance = np.empty((len(surface.points), 3))
    for first in range(0, len(irradiance), PROBE_BLEND_BATCH):
        report(first / len(irradiance))
        batch = slice(first, first + PROBE_BLEND_BATCH)
        facing = surface.normals[batch]
        lifted = surface.points[batch] + PROBE_NORMAL_BIAS * facing
        irradiance[batch], is_seen = sampler.blend(lifted, facing)
        is_left = ~is_seen if stage else ~is_seen & _is_beyond(usable, lifted)
        if not is_left.any():
            continue
        left = SurfacePoints(lifted[is_left], facing[is_left], 0)
        irradiance[batch][is_left] = (
            _blend_by_relays(sampler, stage, left, _relay_distances(usable, left.points))
            if stage
            else _GridSampler(usable, scene, uses_maps=False).blend(left.points, left.normals)[0]
        )
    return irradiance
