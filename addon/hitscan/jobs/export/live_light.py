"""Reading what lights the things that move in an exported level: its lamps and its probes."""

from dataclasses import replace
from typing import NamedTuple

import bpy
import numpy as np

from ...core.geometry.transforms import affine_matrix
from ...core.lighting import ProbeGrid, bake_probes
from ...core.runtime.arrays import Array
from ...formats.export.lamps import ExportLamp, export_lamp
from ...formats.export.probe_lattice import ProbeLattice, resample_probes
from ...formats.export.settings import SPARE_PROBE_SAMPLES, SPARE_PROBE_SPACING, SPARE_PROBES
from ...formats.messages import format_names
from ...scene.common.listing import probes_in
from ...scene.lighting.lightmaps.records import StoredLightmap
from ...scene.lighting.objects import load_probes
from ...scene.lighting.reading import read_render_scene_in_steps
from ...scene.lighting.worlds import read_environment
from ...steps import Steps
from ...tasks import Progress, on_thread, step_progress


class LiveLight(NamedTuple):
    """The lamps and the probes of a level, and any warnings about them."""

    lamps: list[ExportLamp]
    probes: ProbeLattice
    warnings: list[str]


def _spare_grid(bounds: Array) -> ProbeGrid:
    """Return a coarse grid over a level's box, for a scene that has no baked probes."""
    low, high = bounds
    size = np.maximum(high - low, SPARE_PROBE_SPACING)
    spacing = SPARE_PROBE_SPACING
    while (
        counts := np.maximum(size // spacing, np.minimum(size // SPARE_PROBE_SPACING, 3))
    ).prod() > SPARE_PROBES:
        spacing *= 1.1
    return ProbeGrid(affine_matrix(np.diag(size / 2), low + size / 2), counts.astype(int))


def read_live_light(stored: StoredLightmap, bounds: Array) -> Steps[LiveLight]:
    """Return the open scene's lamps and probes. If it has no probes, some are baked in `bounds`.

    A lamp is baked or gives only its bounce as it did in the bake, whatever it is set to now.
    """
    context = bpy.context
    scene = yield from read_render_scene_in_steps(context)
    is_baked = dict.fromkeys(stored.baked_lamps, True) | dict.fromkeys(
        stored.bounce_only_lamps, False
    )
    lamps = [export_lamp(each, is_baked=True) for each in scene.lights]
    unknown = {each.name: None for each in lamps if each.name not in is_baked and each.intensity}
    live = {
        each.name for each in bpy.data.objects if each.type == "LIGHT" and each.hitscan.bounce_only
    }
    is_baked |= {name: name not in live for name in unknown}
    lamps = [each._replace(is_baked=is_baked[each.name]) for each in lamps if each.intensity]
    found = {each.name: load_probes(each) for each in probes_in(context)}
    grids = [each for each in found.values() if each and not each.is_buried.all()]
    environment = None if grids else read_environment(context)
    bounces = context.scene.hitscan.lightmap.bounces

    def resample(progress: Progress) -> ProbeLattice:
        if environment:
            spare = bake_probes(
                scene.stage,
                _spare_grid(bounds),
                environment,
                scene.lights,
                samples=SPARE_PROBE_SAMPLES,
                bounces=bounces,
                progress=step_progress(progress, 0, 2),
            )
            grids.append(replace(spare, is_buried=spare.is_buried & ~spare.is_buried.all()))
        baked = [each for each in scene.lights if is_baked.get(each.name)]
        return resample_probes(grids, scene.stage, baked, step_progress(progress, 1, 2))

    probes = yield from on_thread("Preparing the probes", resample)
    problems = {
        "these lamps were added or renamed since the lightmap was baked, so bake it again": unknown,
        "these probes are left out, since they are not baked": [k for k in found if not found[k]],
    }
    warnings = [f"{text}: {format_names([*names])}" for text, names in problems.items() if names]
    return LiveLight(lamps, probes, warnings)
