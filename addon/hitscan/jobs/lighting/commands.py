"""The sequences of lighting jobs that `hitscan bake` runs for its options."""

from argparse import Namespace
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import bpy

from ...core.geometry.inputs import as_vector
from ...core.lighting import ShadowSettings
from ...errors import InputError
from ...scene.common.listing import probes_in
from ...steps import Steps
from ..common.files import objects_named
from ..common.settings import set_checked
from . import lightmaps, probes, shadows, sky, surfaces
from .bake import BakeResult
from .files import require_suffix


def apply_settings(
    values: Mapping[str, tuple[str, Any]], splits: Sequence[float] | None, group: str = "lighting"
) -> None:
    """Set the open scene's lighting settings, and its cascade splits, from a command's options.

    `values` maps each property's name to (its label in an error, its value or None to leave it).
    `group` names the settings that hold them: "lighting" or "lightmap".
    """
    stored = getattr(bpy.context.scene.hitscan, group)
    for name, (label, value) in values.items():
        if value is not None:
            set_checked(stored, name, label, value)
    if splits:
        stored.cascades = len(ShadowSettings(splits).splits)
        set_checked(stored, "splits", "a split", [*splits, *stored.splits[len(splits) :]])


def _bake_probes(options: Namespace) -> Steps[list[BakeResult]]:
    """Add the probes that the options ask for and bake them all. Export them if --out is JSON."""
    context = bpy.context
    is_exported = not (options.target or options.out.suffix.lower() == ".blend")
    if is_exported:
        require_suffix(options.out, ".json")
    for position in options.at:
        yield from probes.add(context, "SINGLE", tuple(as_vector(position, "a probe's position")))
    context.view_layer.update()
    if options.grid or not probes_in(context):
        grid = (yield from probes.add(context, "GRID")).hitscan.probes
        set_checked(grid, "counts", "a count of probes", options.grid or [*grid.counts])
    context.view_layer.update()
    baked = yield from probes.bake(context)
    return [baked, probes.export(context, options.out)] if is_exported else [baked]


def _leave_edit_mode() -> None:
    """Switch to Object Mode if the file was saved in Edit Mode, in which no UVs can be written."""
    if bpy.context.mode.startswith("EDIT"):
        bpy.ops.object.mode_set(mode="OBJECT")


def _folder_of(options: Namespace) -> Path | None:
    """Return the folder that --out names, or None if it names a .blend."""
    return None if options.out.suffix.lower() == ".blend" else options.out


_UNSAVED_UVS = (
    "the images need new lightmap UVs, which only a .blend keeps: bake to one with --out, and "
    "then export it or bake it to a folder"
)


def _bake_lightmap(options: Namespace) -> Steps[BakeResult]:
    """Bake the lightmap of the level, or of the objects that are named."""
    if options.texel_density is not None and not options.texel_density > 0:
        raise InputError(f"--texel-density must be above 0, not {options.texel_density:g}")
    _leave_edit_mode()
    objects, folder = (
        objects_named(options.objects) if options.objects else None,
        _folder_of(options),
    )
    baked = yield from lightmaps.bake(bpy.context, objects, folder)
    if folder and baked.details["unwrapped"]:
        baked.warnings.append(_UNSAVED_UVS)
    return baked


def _bake_surfaces(options: Namespace) -> Steps[list[BakeResult]]:
    """Bake to the meshes' colour attributes or images, after unwrapping them if asked."""
    context, objects = bpy.context, objects_named(options.objects) if options.objects else None
    context.scene.hitscan.lighting.bake = options.kind.upper()
    if options.lightmap_uv or options.target == "atlas":
        _leave_edit_mode()
    warnings = (
        (yield from surfaces.add_lightmap_uvs(context, objects))[1] if options.lightmap_uv else []
    )
    folder = _folder_of(options)
    baked = yield from surfaces.bake(context, objects, folder)
    baked.warnings[:0] = warnings
    if folder and (options.lightmap_uv or baked.details.get("unwrapped")):
        baked.warnings.append(_UNSAVED_UVS)
    return [baked]


def _bake_sky(options: Namespace) -> Steps[BakeResult]:
    """Make the sky the scene's world, or write its harmonics or its image, by --out's suffix."""
    context, suffix = bpy.context, options.out.suffix.lower()
    if suffix == ".blend":
        return sky.set_world(context)
    if suffix == ".json":
        return sky.save_harmonics(context, options.out, options.sun, of_world=options.world)
    return (yield from sky.save(context, options.out, options.sun))


def bake(options: Namespace) -> Steps[list[BakeResult]]:
    """Bake the open scene as the options of `hitscan bake` say. Return a result for each job.

    The caller saves any .blend file.
    """
    if options.kind == "brdf":
        return [(yield from sky.save_brdf_table(bpy.context, options.out))]
    if options.kind == "lightmap":
        return [(yield from _bake_lightmap(options))]
    if options.kind == "sky":
        return [(yield from _bake_sky(options))]
    if options.kind == "shadows" and not options.target:
        eye_and_target = (options.eye, options.look_at) if options.eye else None
        return [(yield from shadows.bake_maps(bpy.context, options.out, eye_and_target))]
    first = (yield from _bake_probes(options)) if options.kind == "probes" else []
    return first + ((yield from _bake_surfaces(options)) if options.target else [])
