"""Adding, baking and exporting a scene's light probes."""

import functools
from pathlib import Path

import numpy as np
from bpy.types import Context, Object

from ...core import InputError
from ...core.lighting import Probes, SunLight, bake_probes
from ...core.lighting.play_area import find_play_area
from ...core.runtime.arrays import Array
from ...formats.harmonics import probes_document
from ...scene.common.changes import ObjectRef, find_objects
from ...scene.common.evaluation import world_bounds
from ...scene.common.listing import markers_in, probes_in
from ...scene.common.units import metres_per_unit
from ...scene.common.versions import is_editable
from ...scene.lighting import objects as probe_objects
from ...scene.lighting.lightmaps.receivers import may_move
from ...scene.lighting.lightmaps.records import lightmap_stamp
from ...scene.lighting.objects import load_probes, probe_grid_of
from ...scene.lighting.reading import read_render_scene_in_steps
from ...scene.lighting.worlds import read_environment
from ...steps import Steps, complete, map_steps
from ...tasks import Progress, on_thread, step_progress
from ...wording import format_count
from ..character.players import scene_player
from .bake import BakeResult
from .files import require_suffix, write_files

__all__ = ["add", "bake", "baked_in", "export", "is_moved", "load_probes", "probe_grid_of"]

_GRID_PROBES, _MIN_PER_AXIS, _MAX_PER_AXIS = 200, 2, 32
"""About how many probes a new grid has at least, and the limits on their count along one axis.

With a single probe along an axis, light could not vary along it.
"""
_ROOM_SPACING, _MAX_GRID_PROBES = 3.0, 2000
"""The spacing in metres that puts a probe in each room, and the most probes to spend on it."""
_MIN_HALF_EXTENT, _SINGLE_RADIUS = 1.5, 0.25
"""In metres: a new grid's least half extent, and the display radius of a single probe.

The first gives a flat scene's grid some height.
"""


def _grid_counts(sides: Array, total: float) -> list[int]:
    """Return the probe count along each axis of a new grid of about `total` probes.

    The spacing is even, except that longer axes give up probes for a short one that needs its
    minimum.
    """
    counts, remaining, axes = [0, 0, 0], total, np.argsort(sides)
    for done, axis in enumerate(axes):
        spacing = (sides[axes[done:]].prod() / remaining) ** (1 / (3 - done))
        counts[axis] = min(max(round(sides[axis] / spacing), _MIN_PER_AXIS), _MAX_PER_AXIS)
        remaining /= counts[axis]
    return counts


def _bounds(objects: list[Object], unit: float) -> Steps[tuple[Array, Array]]:
    """Return the lower and upper corners, in metres, of the box around some objects."""
    sized = [each for each in objects if each.dimensions.length]
    boxes = yield from map_steps("Measuring objects", world_bounds, sized)
    corners = [corner for box in boxes for corner in box]
    if not corners:
        raise InputError("select the meshes to put a grid around")
    return np.min(corners, axis=0) * unit, np.max(corners, axis=0) * unit


def _play_area(context: Context, unit: float) -> Steps[tuple[Array, Array, bool]]:
    """Return the corners, in metres, of the box that the player can be in, and if it has walls."""
    stage, player = (
        (yield from read_render_scene_in_steps(context)).stage,
        scene_player(context.scene),
    )
    markers = np.reshape([each.matrix_world.translation for each in markers_in(context)], (-1, 3))
    return find_play_area(stage, player.radius, player.height, player.max_slope, markers * unit)


def add(
    context: Context,
    kind: str,
    position: tuple[float, ...] | None = None,
    *,
    around: list[Object] | None = None,
) -> Steps[Object]:
    """Add a "SINGLE" probe or a "GRID" of probes to the scene, and return its object.

    A single probe goes at `position`, in metres, or else at the 3D cursor. A grid goes around the
    objects in `around`, or else where the player can be.
    """
    unit = metres_per_unit(context.scene)
    if kind == "SINGLE":
        location = (
            context.scene.cursor.location[:] if position is None else np.divide(position, unit)
        )
        return probe_objects.add_probe_object(
            context, kind, tuple(location), (_SINGLE_RADIUS / unit,) * 3
        )
    if around is None:
        lower, upper, has_walls = yield from _play_area(context, unit)
    else:
        (lower, upper), has_walls = (yield from _bounds(around, unit)), True
    half = ((upper - lower) / 2).clip(_MIN_HALF_EXTENT)
    centre = np.array([*(lower + upper)[:2] / 2, lower[2] + half[2]])
    probe_object = probe_objects.add_probe_object(
        context, kind, tuple(centre / unit), tuple(half / unit)
    )
    total = np.clip(has_walls * (2 * half / _ROOM_SPACING).prod(), _GRID_PROBES, _MAX_GRID_PROBES)
    probe_object.hitscan.probes.counts = _grid_counts(2 * half, float(total))
    return probe_object


def is_moved(probe_object: Object, unit: float) -> bool:
    """Return whether an object's probes have changed in count or position since they were baked."""
    baked_grid, current_grid = load_probes(probe_object).grid, probe_grid_of(probe_object, unit)
    return baked_grid.counts != current_grid.counts or not np.allclose(
        baked_grid.matrix, current_grid.matrix, atol=1e-4
    )


def baked_in(context: Context) -> dict[str, Probes]:
    """Return the scene's baked probes by the names of their objects, or raise if there are none."""
    empties = sorted(probes_in(context), key=lambda each: each.name)
    found = {each.name: probes for each in empties if (probes := load_probes(each))}
    if not found:
        raise InputError("the scene has no baked probes: add some, and bake them")
    return found


def _probe_warnings(name: str, probes: Probes) -> list[str]:
    """Return warnings about an object's probes that are buried, or all behind faces."""
    probe_warnings = []
    if buried := int(probes.is_buried.sum()):
        probe_warnings.append(
            f"{buried:,} of the {len(probes.sh):,} probes of '{name}' are buried, and left out"
        )
    if probes.is_behind_faces:
        probe_warnings.append(
            f"every probe of '{name}' is behind faces, so none counts as buried: are they flipped?"
        )
    return probe_warnings


def bake(context: Context) -> Steps[BakeResult]:
    """Bake every probe of the scene, and store the light in their objects.

    In a scene with a lightmap, the probes are what lights the things that move. So those are left
    out, as they were from the lightmap.
    """
    empties = probes_in(context)
    stored = context.scene.hitscan.lighting
    without = may_move if lightmap_stamp(context.scene) else None
    render_scene = yield from read_render_scene_in_steps(context, without=without)
    warnings = render_scene.warnings + [
        f"'{each.name}' is linked from another file, so bake it there"
        for each in empties
        if not is_editable(each)
    ]
    grids = {
        ObjectRef.of(each): probe_grid_of(each, render_scene.unit)
        for each in empties
        if is_editable(each)
    }
    if not grids:
        raise InputError(
            "; ".join(warnings) if empties else "the scene has no probes: add a probe or a grid"
        )
    environment = read_environment(context)
    if environment.sun and any(isinstance(each, SunLight) for each in render_scene.lights):
        warnings.append("the world has a sun and so has the scene, so only the lamp is counted")
    samples, bounces, window = stored.probe_samples, stored.bounces, stored.window
    bake_one = functools.partial(
        bake_probes, render_scene.stage, samples=samples, bounces=bounces, window=window
    )

    def compute(progress: Progress) -> list[Probes]:
        return [
            bake_one(
                grid,
                environment,
                render_scene.lights,
                progress=step_progress(progress, index, len(grids)),
            )
            for index, grid in enumerate(grids.values())
        ]

    results = yield from on_thread("Baking probes", compute, frees_scene=True)
    for probe_object, probes in zip(find_objects(grids), results, strict=True):
        if probe_object:
            probe_objects.store_probes(probe_object, probes)
            warnings.extend(_probe_warnings(probe_object.name, probes))
    details = {
        "probes": sum(len(each.sh) for each in results),
        "buried": sum(int(each.is_buried.sum()) for each in results),
        "moved": sum(int(each.is_moved.sum()) for each in results),
    }
    return BakeResult(f"baked {format_count(details['probes'], 'probe')}", [], warnings, details)


def export(context: Context, path: Path) -> BakeResult:
    """Write the baked probes to a JSON file, in the engine convention that the scene sets."""
    require_suffix(path, ".json")
    grids, unit = baked_in(context), metres_per_unit(context.scene)
    stale = [
        each.name for each in probes_in(context) if not load_probes(each) or is_moved(each, unit)
    ]
    document = probes_document(grids, context.scene.hitscan.lighting.convention.lower())
    probe_warnings = [f"'{name}' has been added or changed since the last bake" for name in stale]
    return BakeResult(
        f"wrote {path}", complete(write_files(path.parent, {path.name: document})), probe_warnings
    )
