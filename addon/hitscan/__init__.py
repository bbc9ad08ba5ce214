"""Hitscan: a game engine's collision world, in Blender and as the library `hitscan.core`.

Importing this package loads neither Blender nor Numba.
"""

from types import ModuleType

__version__ = "0.1.0"


def _parts() -> tuple[ModuleType, ...]:
    from . import ui
    from .cli import blender_command
    from .scene import handlers, properties

    return properties, handlers, ui, blender_command


def register() -> None:
    """Add Hitscan to the running Blender."""
    for part in _parts():
        part.register()


def unregister() -> None:
    """Take Hitscan out of the running Blender, leaving nothing behind."""
    for part in reversed(_parts()):
        part.unregister()
