"""`blender --command hitscan`."""

from typing import Any

import bpy

_handles: list[Any] = []


def _execute(arguments: list[str]) -> int:
    from .main import run

    return run(arguments, "blender --command hitscan")


def register() -> None:
    """Offer the command."""
    _handles.append(bpy.utils.register_cli_command("hitscan", _execute))


def unregister() -> None:
    """Withdraw it."""
    while _handles:
        bpy.utils.unregister_cli_command(_handles.pop())
