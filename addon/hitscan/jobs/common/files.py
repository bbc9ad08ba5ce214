"""Opening the file that a command works on, and finding things in its scene."""

from pathlib import Path

import bpy

from ...core import World
from ...errors import InputError, did_you_mean
from ...scene.common.files import open_empty_scene, open_file, set_frame
from ...scene.common.relations import objects_by_name
from ...scene.common.saving import check_output, save_file
from ...scene.sync.mirror import mirror_in_steps
from ...steps import Steps

__all__ = ["check_output", "objects_named", "open_scene", "read_world", "save_file"]


def open_scene(path: Path | None, frame: int | None = None) -> list[str]:
    """Open a file, or with None an empty scene, and go to `frame`. Return any warnings.

    No object is read into a world yet.
    """
    if path is None:
        open_empty_scene()
        return []
    warnings = open_file(path)
    if frame is not None:
        set_frame(frame)
    return warnings


def read_world(path: Path) -> Steps[tuple[World, list[str]]]:
    """Return the open scene's world, and any warnings, which name the file as `path`.

    An object that cannot be read raises InputError.
    """
    mirror = yield from mirror_in_steps(bpy.context.scene)
    world = mirror.checked_world()
    warnings = [] if world.bodies else [f"{path} has no visible object with faces"]
    return world, warnings + mirror.warnings


def objects_named(names: list[str]) -> list[bpy.types.Object]:
    """Return the open scene's objects with these names. An unknown name raises InputError."""
    objects = objects_by_name(bpy.context.scene)
    for name in names:
        if name not in objects:
            hint = did_you_mean(name, objects)
            raise InputError(f"the scene has no object named '{name}'{hint}")
    return [objects[name] for name in names]
