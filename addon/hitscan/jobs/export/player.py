"""Adding the scene's player to an export, so that the level can be played in the engine."""

import math
from pathlib import Path

import bpy
import numpy as np

from ...core import InputError, World
from ...core.character.mover import Mover
from ...core.checks.walking.markers import free_feet_at
from ...formats.export.engines import EngineInfo
from ...formats.export.godot_files.layers import GodotLayers
from ...formats.export.godot_files.player_scene import Spawn, write_player_scene, write_sky
from ...formats.export.settings import PLAIN_SKY_TOLERANCE
from ...formats.folder import OutputFolder
from ...scene.common.listing import starts_in
from ...scene.common.units import metres_per_unit
from ...scene.lighting.worlds import read_environment
from ..character.players import playable, scene_player
from .report import ExportReport


def read_spawn(world: World, engine: EngineInfo, *, is_level: bool) -> Spawn:
    """Return the open scene's player at its first start, or raise `InputError` with what is amiss.

    `is_level` says whether the export will hold the assets in their places.
    """
    scene, starts = bpy.context.scene, starts_in(bpy.context)
    if not engine.has_player:
        raise InputError(f"an export for {engine.label} cannot include the player")
    if not is_level:
        raise InputError("the player needs a level: export with placements, or as a single file")
    if not starts:
        raise InputError("the player needs a start: add one to the scene")
    mover = Mover(world, playable(scene_player(scene)), scene.hitscan.checks.channel)
    pose = starts[0].matrix_world
    try:
        feet, _ = free_feet_at(mover, np.array(pose.translation) * metres_per_unit(scene))
    except InputError as reason:
        raise InputError(f"'{starts[0].name}' {reason}") from None
    mask = GodotLayers(world.collision).mask_of(world.collision.channel(mover.channel))
    return Spawn(mover.player, feet, math.atan2(pose[1][0], pose[0][0]), mask, mover.kill_z)


def _add_sky(level: Path, folder: OutputFolder, report: ExportReport) -> Path | None:
    """Write the open scene's world as a panorama, and return its file, or None if it gets none.

    A world of one colour, as a new file has, counts only if the level has a lightmap. A world that
    cannot be read or written gets a warning, since the level can be played without it.
    """
    if not bpy.context.scene.world:
        return None
    try:
        panorama = read_environment(bpy.context).image
        if not report.lightmap and np.allclose(panorama, panorama[0, 0], rtol=PLAIN_SKY_TOLERANCE):
            return None
        sky = write_sky(folder, level, panorama)
    except InputError as error:
        report.warnings.append(f"the sky is plain blue, since {error}")
        return None
    report.shared_files.append(sky)
    return sky


def add_player(spawn: Spawn, folder: OutputFolder, report: ExportReport) -> None:
    """Write the scene that plays an exported level, and add its files to `report`."""
    level = report.level.scene if report.level else report.files[0].path
    sky, is_lit = _add_sky(level, folder, report), bool(report.lightmap)
    try:
        files, warnings = write_player_scene(folder, level, spawn, is_lit=is_lit, sky=sky)
    except InputError as error:
        report.add_failure("the player", error)
        return
    report.shared_files += files
    report.warnings += warnings
