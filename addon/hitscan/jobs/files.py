"""Opening a file for a job in background mode."""

from pathlib import Path

import bpy

from ..errors import InputError, nearest_name
from ..scene.files import check_output, open_file, save_file
from ..scene.mirror import Mirror, mirror_of
from . import trace_objects
from .channels import import_ini
from .traces import Trace

__all__ = ["check_output", "objects_named", "open_scene", "save_file", "saved_traces"]

_LAST_FRAME = 1_048_574


def open_scene(
    path: Path, frame: int | None = None, ini: Path | None = None
) -> tuple[Mirror, list[str]]:
    """Open a file, with a project's channels if given. Returns the mirror and every warning."""
    if frame is not None and abs(frame) > _LAST_FRAME:
        raise InputError(f"frame {frame} is beyond Blender's limit of {_LAST_FRAME:,}")
    notes = open_file(path)
    if ini is not None:
        notes += import_ini(bpy.context.scene, ini)[2]
    if frame is not None:
        bpy.context.scene.frame_set(frame)
    mirror = mirror_of(bpy.context.scene)
    if not mirror.checked_world().bodies:
        notes.append(f"{path} has no visible object with faces")
    return mirror, notes + mirror.warnings


def saved_traces() -> tuple[list[Trace], list[str]]:
    """The open scene's traces, and any warnings."""
    traces, warnings = trace_objects.saved_traces(bpy.context)
    if not traces:
        raise InputError("; ".join(["the scene has no trace objects to fire", *warnings]))
    return traces, warnings


def objects_named(names: list[str]) -> list[bpy.types.Object]:
    """The open scene's objects of these names."""
    objects = bpy.context.scene.objects
    for name in names:
        if name not in objects:
            hint = nearest_name(name, objects.keys())
            raise InputError(f"the scene has no object named '{name}'{hint}")
    return [objects[name] for name in names]
