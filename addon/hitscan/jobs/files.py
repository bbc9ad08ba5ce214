"""Opening a file for a job in background mode."""

from pathlib import Path

import bpy

from ..errors import InputError, nearest_name
from ..scene.files import check_output, open_file, save_file
from ..scene.mirror import Mirror, mirror_of

__all__ = ["check_output", "objects_named", "open_scene", "save_file"]

_LAST_FRAME = 1_048_574


def open_scene(path: Path, frame: int | None = None) -> tuple[Mirror, list[str]]:
    """Open a file and read its scene. Returns the mirror and every warning."""
    if frame is not None and abs(frame) > _LAST_FRAME:
        raise InputError(f"frame {frame} is beyond Blender's limit of {_LAST_FRAME:,}")
    notes = open_file(path)
    if frame is not None:
        bpy.context.scene.frame_set(frame)
    mirror = mirror_of(bpy.context.scene)
    if not mirror.checked_world().bodies:
        notes.append(f"{path} has no visible object with faces")
    return mirror, notes + mirror.warnings


def objects_named(names: list[str]) -> list[bpy.types.Object]:
    """The open scene's objects of these names."""
    objects = bpy.context.scene.objects
    for name in names:
        if name not in objects:
            hint = nearest_name(name, objects.keys())
            raise InputError(f"the scene has no object named '{name}'{hint}")
    return [objects[name] for name in names]
