"""Having Cycles evaluate all that could not be read, within a budget of texels."""

import functools
import hashlib
import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ....core import InputError
from ....core.lighting import SurfaceMap, Texture
from ....core.runtime.arrays import Array
from ....steps import Steps, with_status
from .cache import cached_pixels, keep_pixels
from .closures import QUANTITIES
from .dependencies import ImageMapping, SurfaceInput
from .mesh_groups import MeshGroup
from .plans import Evaluation
from .surface_inputs import as_rgba
from .swatch_baking import Request, arrange_sheets, bake_sheet
from .swatches import Patches, Swatch, lay_out_patches, patch_swatch, tile_swatch, triangle_areas

_STAGE = "Evaluating materials"

_TILE_BUDGET, _PATCH_BUDGET = 2**21, 2**19
"""About the most texels in all of a scene's tiles, and in all of its patches."""

_TILE_SIZE, _PROCEDURAL_TILE_SIZE = 512, 256
"""The most texels along a tile, and the number for one that no image sets the size of."""

_PATCH_DENSITY = 64
"""The texels per metre that patches get if the budget allows. A triangle fills half its patch."""

_INSTANCE_TEXELS = 2**10, 2**17
"""The fewest and the most texels that the patches of one instance ask for."""

_UV_TOLERANCE = 1e-3


@dataclass(eq=False)
class Use:
    """A quantity that Cycles must evaluate for one material slot of a group of meshes."""

    group: MeshGroup
    slot: int
    quantity: int
    """Its index in `QUANTITIES`."""
    evaluation: Evaluation
    maps: list[SurfaceMap] | None = None
    """The result: one map, or one for each instance. It is None until Cycles has baked it."""


class _Job(NamedTuple):
    """How the maps of one use are made."""

    key: Hashable
    """All that its pixels depend on."""
    make_swatch: Callable[[], Swatch]
    uvs: Array
    sampling: tuple[Any, bool]
    """The wrap mode of its textures, and whether they are smooth."""


class _Tiling(NamedTuple):
    """The coordinates whose unit square holds all the values of a quantity."""

    placement: ImageMapping
    wrap: str


def _tiling_of(use: Use) -> _Tiling | None:
    """Return how one tile can stand for a use, or None if it needs patches."""
    found = use.evaluation.dependencies
    if found.needs_mesh or len(found.inputs) > 1:
        return None
    plain = ImageMapping(next(iter(found.inputs), SurfaceInput("uv")))
    repeating = [each for each in found.placements if each]
    if len(repeating) == len(found.placements):
        linear = np.array([each.affine[:, :2] for each in repeating])
        if len(repeating) == 1 and abs(np.linalg.det(linear[0])) > 1e-12:
            return _Tiling(repeating[0], "repeat")
        if np.allclose(linear, linear.round()):
            return _Tiling(plain, "repeat")
    uvs = use.group.uvs_of(plain)[use.group.triangles_in(use.slot)]
    return _Tiling(plain, "extend") if np.abs(uvs - 0.5).max() <= 0.5 + _UV_TOLERANCE else None


def _is_blocky(use: Use, tiling: _Tiling) -> bool:
    """Return whether a use has only images with Closest filtering, lying as its tile does."""
    found = use.evaluation.dependencies
    is_aligned = found.placements == {tiling.placement}
    return is_aligned and all(each.interpolation == "Closest" for each in found.images)


def _tile_size(use: Use, tiling: _Tiling) -> tuple[int, int]:
    """Return the width and the height that a use's tile has, if the budget allows."""
    if not use.evaluation.dependencies.inputs:
        return 1, 1
    least = 1 if _is_blocky(use, tiling) else _PROCEDURAL_TILE_SIZE
    width, height = (min(max(each, least), _TILE_SIZE) for each in use.evaluation.image_size)
    return width, height


def _fair_share(wishes: Array, counts: Array, budget: int) -> int:
    """Return the greatest power of two that keeps sum(counts min(wishes, it)) within a budget."""
    share = 2**20
    while share > 1 and np.minimum(wishes, share) @ counts > budget:
        share //= 2
    return share


def _tile_jobs(tilings: dict[Use, _Tiling]) -> dict[Use, _Job]:
    """Return the job of each use that has a tile."""
    sizes = {use: _tile_size(use, tiling) for use, tiling in tilings.items()}
    wishes = {(use.evaluation.digest, tilings[use]): math.prod(size) for use, size in sizes.items()}
    most = math.isqrt(_fair_share(np.array([*wishes.values()]), np.ones(len(wishes)), _TILE_BUDGET))
    jobs = {}
    for use, tiling in tilings.items():
        size, group = (min(sizes[use][0], most), min(sizes[use][1], most)), use.group
        if use.evaluation.dependencies.inputs:
            uvs = group.uvs_of(tiling.placement)
        else:
            uvs = np.zeros((len(group.mesh.triangles), 3, 2), np.float32)
        key = use.evaluation.digest, use.quantity, tiling, size
        swatch = functools.partial(tile_swatch, tiling.placement, size)
        jobs[use] = _Job(key, swatch, uvs, (tiling.wrap, not _is_blocky(use, tiling)))
    return jobs


def _wanted_texels(use: Use, unit: float) -> int:
    """Return the texels that each instance of a use asks for: a power of two, by its area."""
    triangles, (fewest, most) = use.group.triangles_in(use.slot), _INSTANCE_TEXELS
    scale = np.linalg.norm(use.group.matrices[:, :3, :3], axis=1).max() * unit
    by_area = triangle_areas(use.group.mesh, triangles).sum() * (scale * _PATCH_DENSITY) ** 2
    return int(2 ** math.ceil(math.log2(max(min(by_area, most), fewest, len(triangles)))))


def _swatch_of(use: Use, patches: Patches) -> Swatch:
    """Return the swatch of a use's patches: in the world for each instance, if that matters."""
    group, found, inputs = use.group, use.evaluation.dependencies, {}
    matrices = group.matrices if found.needs_world else np.eye(4)[None]
    for given in sorted(found.inputs):
        if given not in group.inputs:
            values = np.array([each.inputs[given] for each in group.instances])[:, None, None]
        else:
            values = group.inputs[given][patches.baked]
        if given.kind == "world normal":
            values = values @ np.linalg.pinv(matrices[:, None, :3, :3])
            values /= np.linalg.norm(values, axis=-1, keepdims=True).clip(1e-30)
        inputs[given] = as_rgba(values)
    return patch_swatch(group.mesh, patches, matrices, inputs)


def _patch_jobs(uses: list[Use], unit: float) -> Steps[dict[Use, _Job]]:
    """Return the job of each use that needs patches."""
    wishes = np.array([_wanted_texels(use, unit) for use in uses])
    counts = [len(e.group.instances) if e.evaluation.dependencies.needs_world else 1 for e in uses]
    most, jobs = _fair_share(wishes, np.array(counts), _PATCH_BUDGET), {}
    for (status, use), wish in zip(with_status(_STAGE, uses), wishes.tolist(), strict=True):
        yield status
        patches = lay_out_patches(use.group.mesh, use.group.triangles_in(use.slot), min(wish, most))
        swatch, digest = _swatch_of(use, patches), hashlib.sha256(use.evaluation.digest)
        for array in (swatch.vertices, swatch.triangles, swatch.texels, *swatch.inputs.values()):
            digest.update(np.ascontiguousarray(array).data)
        key = digest.digest(), use.quantity
        jobs[use] = _Job(key, functools.partial(Swatch, *swatch), patches.uvs, ("extend", False))
    return jobs


def _bake(jobs: dict[Hashable, tuple[Use, _Job]]) -> Steps[None]:
    """Bake the swatch of each job, and keep its images in the cache under its key."""
    keys, requests = [*jobs], []
    for use, job in jobs.values():
        material: Any = use.group.plans[use.slot].material
        requests.append(Request(material, QUANTITIES[use.quantity], job.make_swatch()))
    for status, sheet in with_status(_STAGE, arrange_sheets(requests)):
        yield status._replace(ends_slice=True)
        for placed, images in zip(sheet, bake_sheet(sheet), strict=True):
            is_alpha = placed.request.quantity == "alpha"
            keep_pixels(keys[placed.number], (images[..., :1] if is_alpha else images).copy())


def evaluate(uses: list[Use], unit: float, *, runs_cycles: bool) -> Steps[str | None]:
    """Fill in the `maps` of each use, from the cache or by Cycles. Return why Cycles failed, if so.

    `unit` is the length of a Blender unit in metres. If `runs_cycles` is false, only the cache is
    used, and no data-block is made.
    """
    tilings, failure = {use: tiling for use in uses if (tiling := _tiling_of(use))}, None
    jobs = _tile_jobs(tilings)
    jobs |= yield from _patch_jobs([use for use in uses if use not in tilings], unit)
    missing = {job.key: (use, job) for use, job in jobs.items() if cached_pixels(job.key) is None}
    try:
        yield from _bake(missing if runs_cycles else {})
    except InputError as error:
        failure = str(error)
    textures: dict[Hashable, list[Texture]] = {}
    for status, (use, job) in with_status(_STAGE, jobs.items()):
        yield status
        if (images := cached_pixels(job.key)) is not None:
            if job.key not in textures:
                textures[job.key] = [Texture(each, *job.sampling) for each in images]
            use.maps = [SurfaceMap(each, job.uvs) for each in textures[job.key]]
    return failure
