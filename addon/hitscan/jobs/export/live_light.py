"""Reading what lights the things that move in an exported level: its lamps and its probes."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import Context

from ...core.geometry.transforms import affine_matrix
from ...core.lighting import ProbeGrid, Probes, bake_probes
from ...core.lighting.play_area import find_play_area
from ...core.runtime.arrays import Array
from ...formats.export.lamps import ExportLamp, export_lamp
from ...formats.export.probe_lattice import ProbeLattice, resample_probes
from ...formats.export.settings import SPARE_PROBE_SAMPLES, SPARE_PROBE_SPACING, SPARE_PROBES
from ...formats.messages import format_names
from ...scene.common.listing import markers_in, probes_in
from ...scene.lighting.lightmaps.receivers import may_move
from ...scene.lighting.lightmaps.records import StoredLightmap
from ...scene.lighting.objects import load_probes
from ...scene.lighting.reading import RenderScene, read_render_scene_in_steps
from ...scene.lighting.worlds import read_environment
from ...steps import Steps
from ...tasks import Progress, on_thread
from ..character.players import scene_player

_STAGE = "Preparing the probes"


class LiveLight(NamedTuple):
    """The lamps and the probes of a level, and any warnings about them."""

    lamps: list[ExportLamp]
    probes: ProbeLattice
    warnings: list[str]


def _grid_in(low: Array, high: Array) -> ProbeGrid:
    """Return a grid of at most `SPARE_PROBES` in a box. A flat box is first given some height."""
    size, spacing = np.maximum(high - low, SPARE_PROBE_SPACING), SPARE_PROBE_SPACING
    fewest = np.minimum(size // spacing, 3)
    while (counts := np.maximum(size // spacing, fewest)).prod() > SPARE_PROBES:
        spacing *= 1.1
    return ProbeGrid(affine_matrix(np.diag(size / 2), low + size / 2), counts.astype(int))


def _spare_probes_task(context: Context, scene: RenderScene) -> Callable[[Progress], Probes]:
    """Return a task for any thread that bakes a coarse grid over where the player can be."""
    environment, player = read_environment(context), scene_player(context.scene)
    markers = np.reshape([each.matrix_world.translation for each in markers_in(context)], (-1, 3))
    options = {"samples": SPARE_PROBE_SAMPLES, "bounces": context.scene.hitscan.lightmap.bounces}

    def bake(progress: Progress) -> Probes:
        sizes = player.radius, player.height, player.max_slope
        low, high, _ = find_play_area(scene.stage, *sizes, markers * scene.unit)
        grid = _grid_in(low, high)
        probes = bake_probes(
            scene.stage, grid, environment, scene.lights, **options, progress=progress
        )
        return replace(probes, is_buried=probes.is_buried & ~probes.is_buried.all())

    return bake


def read_live_light(stored: StoredLightmap) -> Steps[LiveLight]:
    """Return the open scene's lamps and probes. If it has no baked probes, some are baked now.

    A lamp gives only its bounce if it did in the bake, whatever it is set to now. Things that may
    move are left out of the scene, as they are for the lightmap.
    """
    context, known = bpy.context, {*stored.baked_lamps, *stored.bounce_only_lamps}
    scene = yield from read_render_scene_in_steps(context, without=may_move)
    lights = [each for each in scene.lights if export_lamp(each, is_baked=True).intensity]
    live = {each.name for each in lights if each.bounce_only} - known | {*stored.bounce_only_lamps}
    found = {each.name: load_probes(each) for each in probes_in(context)}
    grids = [each for each in found.values() if each and not each.is_buried.all()]
    grids = grids or [(yield from on_thread(_STAGE, _spare_probes_task(context, scene)))]
    baked = [each for each in lights if each.name not in live]
    probes = yield from on_thread(
        _STAGE, lambda progress: resample_probes(grids, scene.stage, baked, progress)
    )
    problems = {
        "these lamps were added or renamed since the lightmap was baked, so bake it again": [
            *dict.fromkeys(each.name for each in lights if each.name not in known)
        ],
        "these probes are left out, since they are not baked": [k for k in found if not found[k]],
    }
    return LiveLight(
        [export_lamp(each, is_baked=each.name not in live) for each in lights],
        probes,
        [f"{text}: {format_names(names)}" for text, names in problems.items() if names],
    )
