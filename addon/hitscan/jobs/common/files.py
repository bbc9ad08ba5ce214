"""Opening a file for a job in background mode."""

from pathlib import Path

import bpy

from ...core import World
from ...errors import InputError, nearest_name
from ...scene.common.files import go_to_frame, open_file, open_nothing
from ...scene.common.saving import check_output, save_file
from ...scene.sync.mirror import mirror_of

__all__ = ["check_output", "objects_named", "open_scene", "read_world", "save_file"]


def open_scene(path: Path | None, frame: int | None = None) -> list[str]:
    """Open a file, or an empty scene. Returns any warnings; no object is read yet."""
    if path is None:
        open_nothing()
        return []
    notes = open_file(path)
    if frame is not None:
        go_to_frame(frame)
    return notes


def read_world(path: Path) -> tuple[World, list[str]]:
    """That of the file which is open, and any warnings. An unreadable object is an error."""
    mirror = mirror_of(bpy.context.scene)
    world = mirror.checked_world()
    notes = [] if world.bodies else [f"{path} has no visible object with faces"]
    return world, notes + mirror.warnings


def objects_named(names: list[str]) -> list[bpy.types.Object]:
    """The open scene's objects of these names."""
    objects = bpy.context.scene.objects
    for name in names:
        if name not in objects:
            hint = nearest_name(name, objects.keys())
            raise InputError(f"the scene has no object named '{name}'{hint}")
    return [objects[name] for name in names]
