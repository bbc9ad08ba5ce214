"""Resampling a scene's probe grids as one lattice, which an engine can interpolate plainly.

An engine knows nothing of buried probes, of walls between probes or of several grids. So the
lattice holds Hitscan's own blend, at a finer spacing than the probes have where that is affordable.
"""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...core.geometry.transforms import affine_matrix, transform_points, unit_vectors
from ...core.lighting import Light, LightingScene, Probes, SunLight, blend_probes
from ...core.lighting.direct_lighting import trace_hard_shadows
from ...core.lighting.harmonics import COSINE_LOBE, SH_COUNT, sh_basis
from ...core.lighting.lights import LUMINANCE
from ...core.lighting.surface_points import as_surface_points
from ...core.runtime.arrays import Array
from ...tasks import Progress, reporting
from .settings import LATTICE_POINTS, MAX_LATTICE_DIVISIONS

_NORMALS = unit_vectors(
    np.array(
        [
            np.roll((0, a, b * (1 + 5**0.5) / 2), turn)
            for a, b, turn in itertools.product((-1, 1), (-1, 1), range(3))
        ]
    )
)
"""The corners of an icosahedron. Irradiance at these normals fixes nine harmonics exactly."""


class ProbeLattice(NamedTuple):
    """Spherical harmonics of radiance at the points of a lattice, in the scene's axes."""

    matrix: Array
    """The 4x4 matrix that takes the indices (i, j, k) of a point to its position in metres."""
    sh: Array
    """The light of the sky, of what glows and of every bounce, of shape (ni, nj, nk, 9, 3)."""
    direct: Array
    """The direct light of the baked lamps, with their shadows, in the same shape."""


def _lattice_over(baked: Sequence[Probes]) -> tuple[Array, tuple[int, ...]]:
    """Return the matrix and the counts of a lattice along the largest grid that covers them all."""
    grid = max(baked, key=lambda each: len(each.sh)).grid
    points = np.concatenate([grid.grid_coordinates(each.grid.positions) for each in baked]).round(6)
    low, size = points.min(axis=0), np.ptp(points, axis=0)
    budget, divisions = max(LATTICE_POINTS, math.prod(grid.counts)), float(MAX_LATTICE_DIVISIONS)
    while (counts := np.ceil(size * divisions) + 1).prod() > budget:
        divisions = divisions - 1 if divisions > 1 else divisions * 0.8
    matrix = affine_matrix(grid.steps / divisions, grid.positions[0] + grid.steps @ low)
    return matrix, tuple(counts.astype(int).tolist())


def _blended_sh(
    baked: Sequence[Probes], stage: LightingScene, points: Array, progress: Progress
) -> Array:
    """Return the harmonics, (n, 9, 3), whose irradiance is that of the probes' blend at points.

    Rays in `stage` decide which probes a point sees. The probes' own visibility maps would leave a
    point black inside a wall, or inside a door that stood there in the bake. An engine lights a
    whole mesh from the points around its centre, so those would darken it.
    """
    irradiance = [
        blend_probes(baked, points, np.tile(normal, (len(points), 1)), stage)
        for normal in reporting([*_NORMALS], progress)
    ]
    fit = np.linalg.pinv(sh_basis(_NORMALS) * COSINE_LOBE)
    sh: Array = np.einsum("tn,npc->ptc", fit, irradiance)
    return sh


def _direct_sh(stage: LightingScene, light: Any, points: Array) -> Array:
    """Return the harmonics, (n, 9, 3), of the light that reaches points from a lamp's centre."""
    is_sun = isinstance(light, SunLight)
    offsets = np.tile(light.direction, (len(points), 1)) if is_sun else light.position - points
    towards = unit_vectors(np.where(offsets.any(axis=1, keepdims=True), offsets, 1))
    facing: Any = as_surface_points(points, towards)
    luminance, passing, _ = trace_hard_shadows(stage, facing, light, traces=light.casts_shadows)
    irradiance = np.outer(luminance * passing, light.color / (LUMINANCE @ light.color))
    sh: Array = sh_basis(towards)[:, :, None] * irradiance[:, None]
    return sh


def resample_probes(
    baked: Sequence[Probes], stage: LightingScene, lights: Sequence[Light], progress: Progress
) -> ProbeLattice:
    """Return the lattice for some baked grids, with the direct light of `lights` in `stage`.

    `stage` must hold only what stands still, or a thing that moves would lie in its own shadow.
    """
    matrix, counts = _lattice_over(baked)
    points = transform_points(matrix, np.argwhere(np.ones(counts)))
    sh = _blended_sh(baked, stage, points, lambda done: progress(done / 2))
    direct = np.zeros_like(sh)
    shining = [each for each in lights if each.color.any()]
    for light in reporting(shining, lambda done: progress((1 + done) / 2)):
        direct += _direct_sh(stage, light, points)
    return ProbeLattice(matrix, *(each.reshape(*counts, SH_COUNT, 3) for each in (sh, direct)))
