"""Light probes, alone or in grids, and baking them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ...errors import InputError
from ..geometry.inputs import (
    Numbers,
    Progress,
    as_array,
    as_count,
    as_instance,
    as_matrix,
    as_progress,
)
from ..geometry.transforms import has_zero_scale, transform_points
from ..runtime.arrays import Array
from ..runtime.records import RecordArray
from ..settings import (
    BURIED_BACK_FACE_FRACTION,
    BURIED_TEST_SAMPLES,
    MAX_BOUNCES,
    MAX_PROBE_RELOCATION,
    MAX_PROBES,
    MAX_SAMPLES,
    PROBE_CLEARANCE,
)
from .environments import Environment
from .harmonics import SH_COUNT, apply_window, sh_basis
from .lights import Light, SunLight, as_lights
from .next_event import gather_light_sources
from .path_tracer import PathTracerSettings, ProbeEstimate, estimate_probes
from .probe_visibility import bake_visibility
from .scene import LightingScene
from .surface_points import run_in_chunks

_VISIBILITY_SHARE = 0.2
"""The part of a bake's progress that the visibility maps stand for."""


@dataclass(frozen=True, eq=False)
class ProbeGrid:
    """A grid of light probes, with one at the centre of each cell of a box.

    The box is the cube from -1 to 1, transformed by `matrix`. `counts` is its cells along each
    axis.
    """

    matrix: Numbers
    counts: Numbers = (1, 1, 1)

    def __post_init__(self) -> None:
        given, matrix = as_array(self.counts, "counts"), as_matrix(self.matrix)
        if given.shape != (3,):
            raise InputError("counts must be three whole numbers")
        counts = tuple(as_count(each, "a count of probes", 1) for each in given.tolist())
        if math.prod(counts) > MAX_PROBES:
            raise InputError(
                f"a grid holds at most {MAX_PROBES:,} probes, not {math.prod(counts):,}"
            )
        if has_zero_scale(matrix):
            raise InputError("the box of the probes has a size of zero")
        object.__setattr__(self, "counts", counts)
        object.__setattr__(self, "matrix", matrix)

    @property
    def positions(self) -> Array:
        """The world position of each probe, of shape (n, 3), with the Z index changing fastest."""
        cells = np.argwhere(np.ones(self.counts))
        return transform_points(self.matrix, (2 * cells + 1) / self.counts - 1)

    @property
    def steps(self) -> Array:
        """The 3x3 matrix whose columns lead from a probe to its neighbour along each axis."""
        steps: Array = 2 * self.matrix[:3, :3] / self.counts
        return steps

    def grid_coordinates(self, points: Array) -> Array:
        """Return world points in grid coordinates, in which probe (i, j, k) lies at (i, j, k)."""
        in_cube = transform_points(np.linalg.inv(self.matrix), points)
        coordinates: Array = (in_cube + 1) * self.counts / 2 - 0.5
        return coordinates

    places_of = grid_coordinates
    """An alias of `grid_coordinates`."""


@dataclass(frozen=True, eq=False)
class Probes:
    """The baked probes of one `ProbeGrid`, in the order of its `positions`."""

    grid: ProbeGrid
    sh: Array
    """Each probe's spherical harmonics, (n, 9, 3). A buried one holds its neighbours' mean."""
    positions: Array
    """Where each probe was baked. One that was just inside something has been moved out."""
    is_buried: Array
    """Whether each probe is inside geometry, and so is neither baked nor blended."""
    is_behind_faces: bool = False
    """Whether all probes seemed buried, as in a room with outward faces. Then none is marked."""
    visibility: Array | None = None
    """Each probe's map of what it sees, (n, size, size, 3), or None if it sees through walls."""

    @property
    def is_moved(self) -> Array:
        """Whether each probe was baked away from its position in the grid."""
        distances = np.linalg.norm(self.positions - self.grid.positions, axis=1)
        moved: Array = distances > PROBE_CLEARANCE / 2
        return moved


def _estimate_at(
    scene: LightingScene, settings: PathTracerSettings, points: Array, progress: Progress
) -> RecordArray[ProbeEstimate]:
    """Return the path tracer's estimate at each point, computed on all threads."""
    arrays, estimates = scene.arrays(), ProbeEstimate.zeros(len(points))
    estimate_probes.prepare()
    run_in_chunks(
        len(points),
        settings.samples,
        lambda chunk: estimate_probes(arrays, settings, points[chunk], estimates[chunk]),
        progress,
    )
    return estimates


def _relocate_buried(
    scene: LightingScene, settings: PathTracerSettings, grid: ProbeGrid
) -> tuple[Array, Array]:
    """Return where to bake each probe, and whether it is still inside geometry there.

    A probe that sees many back faces is moved just past the nearest, if that is close and frees it.
    """
    survey, points = settings._replace(samples=BURIED_TEST_SAMPLES, bounces=0), grid.positions
    estimates = _estimate_at(scene, survey, points, None)
    is_buried = estimates["back_face_fraction"] > BURIED_BACK_FACE_FRACTION
    exit_offsets = estimates["exit_offset"]
    if is_buried.all() and len(points) > 1:
        return points, is_buried
    lengths = np.linalg.norm(exit_offsets, axis=1, keepdims=True).clip(PROBE_CLEARANCE**4)
    moved = points + exit_offsets * (1 + PROBE_CLEARANCE / lengths)
    steps = np.abs(grid.grid_coordinates(moved) - grid.grid_coordinates(points)).max(axis=1)
    near = np.flatnonzero(is_buried & (steps <= MAX_PROBE_RELOCATION))
    freed = near[
        _estimate_at(scene, survey, moved[near], None)["back_face_fraction"]
        <= BURIED_BACK_FACE_FRACTION
    ]
    points[freed], is_buried[freed] = moved[freed], False
    return points, is_buried


def _fill_from_neighbours(sh: Array, is_known: Array) -> None:
    """Write into `sh`, for each unknown probe, the mean of its nearest known neighbours."""
    while is_known.any() and not is_known.all():
        totals, counts = np.zeros_like(sh), np.zeros(is_known.shape)
        for axis in range(3):
            for here, there in ((slice(1, None), slice(-1)), (slice(-1), slice(1, None))):
                target, source = (slice(None),) * axis + (here,), (slice(None),) * axis + (there,)
                totals[target] += sh[source] * is_known[source][..., None, None]
                counts[target] += is_known[source]
        is_new = ~is_known & (counts > 0)
        sh[is_new], is_known = totals[is_new] / counts[is_new, None, None], is_known | is_new


def bake_probes(
    stage: LightingScene,
    grid: ProbeGrid,
    environment: Environment,
    lights: Iterable[Light] = (),
    *,
    samples: int = 4096,
    bounces: int = 1,
    window: float = 0.0,
    progress: Progress = None,
) -> Probes:
    """Bake a grid of light probes by path tracing, and return their spherical harmonics.

    A probe holds the environment that it sees, emissive surfaces, and the light of the environment
    and of `lights` that surfaces reflect, for up to `bounces` bounces. The direct light of `lights`
    is left for an engine to add. A sun among them replaces the environment's sun.
    """
    stage, grid = as_instance(stage, LightingScene, "stage"), as_instance(grid, ProbeGrid, "grid")
    environment, lights = as_instance(environment, Environment, "environment"), as_lights(lights)
    sun = None if any(isinstance(each, SunLight) for each in lights) else environment.sun
    settings = PathTracerSettings(
        gather_light_sources(stage, [*lights, sun] if sun else lights, environment.image),
        tuple(sun.direction.tolist()) if sun else (0.0, 0.0, 1.0),
        as_count(samples, "samples", 1, MAX_SAMPLES),
        as_count(bounces, "bounces", 0, MAX_BOUNCES),
    )
    damping = apply_window(np.ones((SH_COUNT, 1)), window)
    points, is_buried = _relocate_buried(stage, settings, grid)
    is_behind_faces = bool(is_buried.all()) and len(points) > 1
    is_buried &= not is_behind_faces
    report = as_progress(progress)
    visibility = bake_visibility(stage, points, lambda done: report(_VISIBILITY_SHARE * done))
    estimates = _estimate_at(
        stage,
        settings,
        points[~is_buried],
        lambda done: report(_VISIBILITY_SHARE + (1 - _VISIBILITY_SHARE) * done),
    )
    sh = np.zeros((len(points), SH_COUNT, 3))
    direct = np.outer(sh_basis(sun.direction), sun.color * sun.strength) if sun else 0
    sh[~is_buried] = (estimates["sh"] + estimates["sees_sun"][:, None, None] * direct) * damping
    _fill_from_neighbours(sh.reshape(*grid.counts, SH_COUNT, 3), ~is_buried.reshape(grid.counts))
    return Probes(grid, sh, points, is_buried, is_behind_faces, visibility)
