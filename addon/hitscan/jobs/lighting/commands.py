"""The steps of a bake that is asked for in one go, as on the command line."""

from collections.abc import Mapping, Sequence
from typing import Any

import bpy

from ...core.geometry.inputs import as_vector
from ...core.lighting import ShadowSettings
from ...scene.common.listing import probes_in
from ..common.background import Progress
from ..common.files import objects_named
from ..common.settings import set_checked
from . import probes, shadows, sky, surfaces
from .bake import BakeResult
from .files import require_suffix


def take_settings(given: Mapping[str, tuple[str, Any]], splits: Sequence[float] | None) -> None:
    """Change the open scene's settings. Each has a label for errors, and a value or None."""
    stored = bpy.context.scene.hitscan.lighting
    for name, (label, value) in given.items():
        if value is not None:
            set_checked(stored, name, label, value)
    if splits:
        stored.cascades = len(ShadowSettings(splits).splits)
        set_checked(stored, "splits", "a split", [*splits, *stored.splits[len(splits) :]])


def _probes(order: Any, progress: Progress) -> list[BakeResult]:
    context, is_exported = bpy.context, not (order.target or order.out.suffix.lower() == ".blend")
    if is_exported:
        require_suffix(order.out, ".json")
    for position in order.at:
        probes.add(context, "SINGLE", tuple(as_vector(position, "a probe's position")))
    context.view_layer.update()
    if order.grid or not probes_in(context):
        grid = probes.add(context, "GRID").hitscan.probes
        set_checked(grid, "counts", "a count of probes", order.grid or [*grid.counts])
    context.view_layer.update()
    baked = probes.bake(context).run_to_completion(progress)
    return [baked, probes.export(context, order.out)] if is_exported else [baked]


def _surfaces(order: Any, progress: Progress) -> list[BakeResult]:
    context, objects = bpy.context, objects_named(order.objects) if order.objects else None
    context.scene.hitscan.lighting.bake = order.kind.upper()
    warnings = surfaces.add_lightmap_uvs(context, objects)[1] if order.lightmap_uv else []
    folder = None if order.out.suffix.lower() == ".blend" else order.out
    baked = surfaces.bake(context, objects, folder).run_to_completion(progress)
    baked.warnings[:0] = warnings
    return [baked]


def _sky(order: Any, progress: Progress) -> BakeResult:
    context, suffix = bpy.context, order.out.suffix.lower()
    if suffix == ".blend":
        return sky.set_world(context)
    if suffix == ".json":
        return sky.save_harmonics(context, order.out, order.sun, of_world=order.world)
    return sky.save(context, order.out, order.sun).run_to_completion(progress)


def bake(order: Any, progress: Progress) -> list[BakeResult]:
    """Bake the open scene as `hitscan bake`'s options say. The caller saves any .blend."""
    if order.kind == "brdf":
        return [sky.save_brdf_table(bpy.context, order.out).run_to_completion(progress)]
    if order.kind == "sky":
        return [_sky(order, progress)]
    if order.kind == "shadows" and not order.target:
        look = (order.eye, order.look_at) if order.eye else None
        return [shadows.bake_maps(bpy.context, order.out, look).run_to_completion(progress)]
    first = _probes(order, progress) if order.kind == "probes" else []
    return first + (_surfaces(order, progress) if order.target else [])
