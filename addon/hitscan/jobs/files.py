"""Opening a file for a job in background mode."""

from pathlib import Path

import bpy

from ..errors import InputError, nearest_name
from ..scene.files import check_output, go_to_frame, open_file, save_file
from ..scene.mirror import Mirror, mirror_of
from . import trace_objects
from .channels import import_ini
from .traces import Trace

__all__ = [
    "check_output",
    "objects_named",
    "open_despite_faults",
    "open_nothing",
    "open_scene",
    "save_file",
    "saved_traces",
    "take_rules",
]


def open_despite_faults(path: Path, frame: int | None) -> list[str]:
    """Open a file, even if some of its objects cannot be read. Returns any warnings."""
    notes = open_file(path)
    if frame is not None:
        go_to_frame(frame)
    return notes


def open_nothing() -> list[str]:
    """Start from an empty scene, of which there is nothing to warn."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    return []


def take_rules(ini: Path | None, match_unreal: bool | None) -> list[str]:
    """Give the open scene a project's channels, and Unreal's rules or not. Returns any warnings."""
    scene = bpy.context.scene
    if match_unreal is not None:
        scene.hitscan.match_unreal = match_unreal
    return [] if ini is None else import_ini(scene, ini)[2]


def open_scene(
    path: Path, frame: int | None = None, ini: Path | None = None
) -> tuple[Mirror, list[str]]:
    """Open a file, with a project's channels if given. Returns the mirror and every warning."""
    notes = open_despite_faults(path, frame) + take_rules(ini, None)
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
