"""Light probes, alone or in grids: baking them, and lighting points by blending them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from ...errors import InputError
from ..geometry.inputs import (
    Numbers,
    Progress,
    as_array,
    as_count,
    as_instance,
    as_instances,
    as_matrix,
)
from ..geometry.transforms import has_zero_scale, transform_points
from ..geometry.vectors import ZERO, along, highest, put, row, scale, vec
from ..runtime.arrays import Array, DoubleRows, Doubles, array_type
from ..runtime.compiler import kernel
from ..settings import (
    BURIED_SHARE,
    MAX_BOUNCES,
    MAX_PROBES,
    MAX_SAMPLES,
    PROBE_CLEARANCE,
    PROBE_MOVE,
    STAND_IN_WEIGHT,
    SURVEY_SAMPLES,
)
from .environments import Environment
from .harmonics import COSINE_LOBE, COUNT, NORMS, basis, polynomials, windowed
from .lights import Light, SunLight, as_lights
from .path_tracer import Lighting, ProbeEstimate, gather_light
from .sampling import as_lamps
from .stage import Stage
from .traced import Spots, as_spots, in_chunks


@dataclass(frozen=True, eq=False)
class ProbeGrid:
    """Probes at the centres of the cells of a box: the cube from -1 to 1, through a matrix."""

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
        """Of shape (n, 3), with Z changing fastest."""
        cells = np.argwhere(np.ones(self.counts))
        return transform_points(self.matrix, (2 * cells + 1) / self.counts - 1)

    def places_of(self, points: Array) -> Array:
        """Points in steps from the first probe."""
        in_cube = transform_points(np.linalg.inv(self.matrix), points)
        places: Array = (in_cube + 1) * self.counts / 2 - 0.5
        return places


@dataclass(frozen=True, eq=False)
class Probes:
    """A grid's, once baked."""

    grid: ProbeGrid
    sh: Array
    """Of shape (n, 9, 3). A buried one holds the mean of its neighbours."""
    positions: Array
    """Where each was baked: a probe that was just inside something is moved out of it."""
    is_buried: Array
    is_behind_faces: bool = False
    """Whether all of them were, as in a room whose faces look outward. Then none is buried."""

    @property
    def is_moved(self) -> Array:
        """For each."""
        distances = np.linalg.norm(self.positions - self.grid.positions, axis=1)
        moved: Array = distances > PROBE_CLEARANCE / 2
        return moved


def _gather(stage: Stage, lighting: Lighting, points: Array, progress: Progress) -> Array:
    arrays, sights = stage.arrays(), ProbeEstimate.zeros(len(points))
    gather_light.prepare()
    in_chunks(
        len(points),
        lighting.samples,
        lambda some: gather_light(arrays, lighting, points[some], sights[some]),
        progress,
    )
    return sights


def _unburied(stage: Stage, lighting: Lighting, grid: ProbeGrid) -> tuple[Array, Array]:
    """Where to bake each probe, and whether it is still inside something there."""
    survey, points = lighting._replace(samples=SURVEY_SAMPLES, bounces=0), grid.positions
    sights = _gather(stage, survey, points, None)
    is_buried, ways = sights["back_share"] > BURIED_SHARE, sights["way_out"]
    if is_buried.all() and len(points) > 1:
        return points, is_buried
    lengths = np.linalg.norm(ways, axis=1, keepdims=True).clip(PROBE_CLEARANCE**4)
    moved = points + ways * (1 + PROBE_CLEARANCE / lengths)
    steps = np.abs(grid.places_of(moved) - grid.places_of(points)).max(axis=1)
    near = np.flatnonzero(is_buried & (steps <= PROBE_MOVE))
    freed = near[_gather(stage, survey, moved[near], None)["back_share"] <= BURIED_SHARE]
    points[freed], is_buried[freed] = moved[freed], False
    return points, is_buried


def _fill_in(sh: Array, is_known: Array) -> None:
    """Give each unknown probe of a grid the mean of its nearest known neighbours."""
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
    stage: Stage,
    grid: ProbeGrid,
    environment: Environment,
    lights: Iterable[Light] = (),
    *,
    samples: int = 4096,
    bounces: int = 1,
    window: float = 0.0,
    progress: Progress = None,
) -> Probes:
    """The sky that each probe sees, what glows, and what the sky and the lamps light.

    The lamps themselves are left for an engine to add. A sun lamp stands for the environment's sun.
    """
    stage, grid = as_instance(stage, Stage, "stage"), as_instance(grid, ProbeGrid, "grid")
    environment, lights = as_instance(environment, Environment, "environment"), as_lights(lights)
    sun = None if any(isinstance(each, SunLight) for each in lights) else environment.sun
    lighting = Lighting(
        as_lamps([*lights, sun] if sun else lights),
        np.ascontiguousarray(environment.image, float),
        tuple(sun.direction.tolist()) if sun else (0.0, 0.0, 1.0),
        as_count(samples, "samples", 1, MAX_SAMPLES),
        as_count(bounces, "bounces", 0, MAX_BOUNCES),
    )
    damping = windowed(np.ones((COUNT, 1)), window)
    points, is_buried = _unburied(stage, lighting, grid)
    is_behind_faces = bool(is_buried.all()) and len(points) > 1
    is_buried &= not is_behind_faces
    sights = _gather(stage, lighting, points[~is_buried], progress)
    sh = np.zeros((len(points), COUNT, 3))
    direct = np.outer(basis(sun.direction), sun.color * sun.strength) if sun else 0
    sh[~is_buried] = (sights["sh"] + sights["sees_sun"][:, None, None] * direct) * damping
    _fill_in(sh.reshape(*grid.counts, COUNT, 3), ~is_buried.reshape(grid.counts))
    return Probes(grid, sh, points, is_buried, is_behind_faces)


@kernel("lighting")
def _blend(
    terms: Annotated[Array, array_type(np.float64, 3)],
    weights: Doubles,
    counts: tuple[int, int, int],
    spots: Spots,
    found: DoubleRows,
) -> None:
    """Between the eight probes around each place. `terms` are the factors of the polynomials."""
    for index in range(len(found)):
        values, light, total = polynomials(row(spots.normals, index)), ZERO, 0.0
        for corner in range(8):
            probe, weight = 0, 1.0
            for axis in range(3):
                place = min(max(spots.points[index, axis], 0.0), counts[axis] - 1.0)
                is_upper = corner >> axis & 1
                probe = probe * counts[axis] + min(int(place) + is_upper, counts[axis] - 1)
                weight *= place % 1 if is_upper else 1 - place % 1
            weight *= weights[probe]
            for term in range(COUNT if weight else 0):
                light = along(light, vec(terms[probe, term]), weight * values[term])
            total += weight
        put(found[index], highest(scale(light, 1 / total), ZERO))


def _irradiance(probes: Probes, places: Array, normals: Array) -> Array:
    terms = np.ascontiguousarray(probes.sh * (COSINE_LOBE * NORMS)[:, None])
    found = np.empty((len(places), 3))
    weights, counts = np.where(probes.is_buried, STAND_IN_WEIGHT, 1.0), probes.grid.counts
    _blend.prepare()

    def work(some: slice) -> None:
        _blend(terms, weights, counts, Spots(places[some], normals[some], 0), found[some])

    in_chunks(len(found), 1, work)
    return found


def blend_probes(baked: Sequence[Probes], points: Numbers, normals: Numbers) -> Array:
    """The irradiance at points, of shape (n, 3), with buried probes left out.

    Within a grid it is trilinear. Grids, and single probes, count by how near they are.
    """
    spots, baked = as_spots(points, normals), as_instances(baked, Probes, "baked")
    usable = [each for each in baked if not each.is_buried.all()]
    if not usable:
        raise InputError("every probe is buried" if baked else "there are no probes to blend")
    light, total = np.zeros((len(spots.points), 3)), np.zeros((len(spots.points), 1))
    for probes in usable:
        grid, places = probes.grid, probes.grid.places_of(spots.points)
        steps, weights = 2 * grid.matrix[:3, :3] / grid.counts, np.ones(1)
        if len(usable) > 1:
            edge = 0.5 * (len(probes.sh) > 1)
            gaps = (places - places.clip(-edge, np.add(grid.counts, edge - 1))) @ steps.T
            weights = ((gaps**2).sum(axis=1, keepdims=True) + PROBE_CLEARANCE**2) ** -2
        light += weights * _irradiance(probes, places, spots.normals)
        total += weights
    return light / total
