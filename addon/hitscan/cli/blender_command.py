"""The entry point for `blender --command hitscan`."""

import sys
from typing import Any

import bpy

from .common.exiting import exit_on_interrupt

_handles: list[Any] = []


def _execute(arguments: list[str]) -> int:
    exit_on_interrupt()  # Blender's own handler would only set a flag that nothing here reads
    from ..jobs.batch.programs import this_blender
    from .main import run

    children = this_blender(bpy.app.binary_path, bpy.app.version_string, sys.argv[1:])
    return run(arguments, "blender --command hitscan", children=lambda: children)


def register() -> None:
    """Register `hitscan` as one of Blender's commands."""
    _handles.append(bpy.utils.register_cli_command("hitscan", _execute))


def unregister() -> None:
    """Remove `hitscan` from Blender's commands."""
    while _handles:
        bpy.utils.unregister_cli_command(_handles.pop())
