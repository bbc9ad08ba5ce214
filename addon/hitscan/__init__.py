"""Hitscan: a game engine's collision world, in Blender and as the library `hitscan.core`.

Importing this package loads neither Blender nor Numba.
"""

import atexit

TYPE_CHECKING = False  # a command imports nothing slow before it can handle Ctrl+C
if TYPE_CHECKING:
    from types import ModuleType

__version__ = "0.1.0"


def _parts() -> "tuple[ModuleType, ...]":
    from . import ui
    from .cli import blender_command
    from .scene import handlers, properties

    return properties, handlers, ui, blender_command


def register() -> None:
    """Add Hitscan to the running Blender."""
    import bpy

    for part in _parts():
        part.register()
    if not bpy.app.binary_path:  # the bpy package can hang or crash if Python ends with an add-on
        atexit.register(unregister)


def unregister() -> None:
    """Take Hitscan out of the running Blender, leaving nothing behind."""
    atexit.unregister(unregister)
    for part in reversed(_parts()):
        part.unregister()
