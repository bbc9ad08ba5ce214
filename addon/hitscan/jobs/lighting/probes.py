"""Adding, baking and exporting a scene's light probes."""

import functools
from pathlib import Path

import numpy as np
from bpy.types import Context, Object

from ...core import InputError
from ...core.lighting import Probes, SunLight, bake_probes
from ...core.runtime.arrays import Array
from ...formats.harmonics import probes_document
from ...formats.messages import count
from ...scene.common.changes import Address
from ...scene.common.evaluation import world_bounds
from ...scene.common.listing import probes_in
from ...scene.common.units import metres_per_unit
from ...scene.common.versions import is_editable
from ...scene.lighting import probe_objects
from ...scene.lighting.probe_objects import baked, grid_of
from ...scene.lighting.reading import read_shown
from ...scene.lighting.worlds import read_environment
from ..common.background import Progress, step_progress
from .bake import BakeResult, LightingBake
from .files import require_suffix, write_files

__all__ = ["add", "bake", "baked", "baked_in", "export", "grid_of", "is_moved"]

_GRID_PROBES, _FEWEST_ALONG, _MOST_ALONG = 200, 2, 32
"""About how many a new grid has. With one along a side, light could not change along it."""
_LEAST_HALF, _SINGLE_RADIUS = 1.5, 0.25
"""Metres: a flat scene's grid still has room above it."""


def _counts(sides: Array) -> list[int]:
    """Evenly spaced, but the longer sides make up for a short one that needs more."""
    counts, left, axes = [0, 0, 0], float(_GRID_PROBES), np.argsort(sides)
    for done, axis in enumerate(axes):
        step = (sides[axes[done:]].prod() / left) ** (1 / (3 - done))
        counts[axis] = min(max(round(sides[axis] / step), _FEWEST_ALONG), _MOST_ALONG)
        left /= counts[axis]
    return counts


def _bounds(objects: list[Object], unit: float) -> tuple[Array, Array]:
    corners = [at for each in objects if each.dimensions.length for at in world_bounds(each)]
    if not corners:
        raise InputError("select the meshes to put a grid around")
    return np.min(corners, axis=0) * unit, np.max(corners, axis=0) * unit


def add(
    context: Context,
    kind: str,
    position: tuple[float, ...] | None = None,
    *,
    around: list[Object] | None = None,
) -> Object:
    """A probe at a point in metres or the 3D cursor; or a grid around some objects or the scene."""
    unit = metres_per_unit(context.scene)
    if kind == "SINGLE":
        place = context.scene.cursor.location[:] if position is None else np.divide(position, unit)
        return probe_objects.add_probes(context, kind, tuple(place), (_SINGLE_RADIUS / unit,) * 3)
    lower, upper = read_shown(context).stage.bounds if around is None else _bounds(around, unit)
    half = ((upper - lower) / 2).clip(_LEAST_HALF)
    centre = np.array([*(lower + upper)[:2] / 2, lower[2] + half[2]])
    made = probe_objects.add_probes(context, kind, tuple(centre / unit), tuple(half / unit))
    made.hitscan.probes.counts = _counts(2 * half)
    return made


def is_moved(holder: Object, unit: float) -> bool:
    """Whether an object's probes are no longer where they were baked."""
    then, now = baked(holder).grid, grid_of(holder, unit)
    return then.counts != now.counts or not np.allclose(then.matrix, now.matrix, atol=1e-4)


def baked_in(context: Context) -> dict[str, Probes]:
    """The scene's bakes, by the names of their objects."""
    holders = sorted(probes_in(context), key=lambda each: each.name)
    found = {each.name: probes for each in holders if (probes := baked(each))}
    if not found:
        raise InputError("the scene has no baked probes: add some, and bake them")
    return found


def _notes(name: str, probes: Probes) -> list[str]:
    notes = []
    if buried := int(probes.is_buried.sum()):
        notes.append(
            f"{buried:,} of the {len(probes.sh):,} probes of '{name}' are buried, and left out"
        )
    if probes.is_behind_faces:
        notes.append(
            f"every probe of '{name}' is behind faces, so none counts as buried: are they flipped?"
        )
    return notes


def bake(context: Context) -> LightingBake[list[Probes]]:
    """Every probe of the scene, into its object."""
    holders, stored, shown = probes_in(context), context.scene.hitscan.lighting, read_shown(context)
    warnings = shown.warnings + [
        f"'{each.name}' is linked from another file, so bake it there"
        for each in holders
        if not is_editable(each)
    ]
    grids = {Address.of(each): grid_of(each, shown.unit) for each in holders if is_editable(each)}
    if not grids:
        raise InputError(
            "; ".join(warnings) if holders else "the scene has no probes: add a probe or a grid"
        )
    environment = read_environment(context)
    if environment.sun and any(isinstance(each, SunLight) for each in shown.lights):
        warnings.append("the world has a sun and so has the scene, so only the lamp is counted")
    samples, bounces, window = stored.probe_samples, stored.bounces, stored.window
    bake_one = functools.partial(
        bake_probes, shown.stage, samples=samples, bounces=bounces, window=window
    )

    def work(progress: Progress) -> list[Probes]:
        return [
            bake_one(
                grid, environment, shown.lights, progress=step_progress(progress, index, len(grids))
            )
            for index, grid in enumerate(grids.values())
        ]

    def finish(results: list[Probes]) -> BakeResult:
        for address, probes in zip(grids, results, strict=True):
            if holder := address.find():
                probe_objects.store(holder, probes)
                warnings.extend(_notes(holder.name, probes))
        details = {
            "probes": sum(len(each.sh) for each in results),
            "buried": sum(int(each.is_buried.sum()) for each in results),
            "moved": sum(int(each.is_moved.sum()) for each in results),
        }
        return BakeResult(f"baked {count(details['probes'], 'probe')}", [], warnings, details)

    return LightingBake(work, finish)


def export(context: Context, path: Path) -> BakeResult:
    """What is baked, in the scene's convention."""
    require_suffix(path, ".json")
    grids, unit = baked_in(context), metres_per_unit(context.scene)
    stale = [each.name for each in probes_in(context) if not baked(each) or is_moved(each, unit)]
    document = probes_document(grids, context.scene.hitscan.lighting.convention.lower())
    notes = [f"'{name}' has been added or changed since the last bake" for name in stale]
    return BakeResult(f"wrote {path}", write_files(path.parent, {path.name: document}), notes)
