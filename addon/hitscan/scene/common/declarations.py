"""Shorthands for declaring Blender properties that are saved in the file.

A .blend file stores an enum's number, not its identifier, and stores nothing for a property that
was never set. So never change an enum number or a default, and never reuse a number.
"""

from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty

RELATIVE_PATHS: set[Any] = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()
"""The options that a path property needs, from Blender 4.5 on, to accept "//" paths."""


def setting(
    kind: Any, name: str, description: str, default: Any = None, *limits: float, **details: Any
) -> Any:
    """Declare a property of type `kind`, such as `FloatProperty`, that cannot be animated.

    `limits` are its minimum and then, optionally, its maximum. `details` are passed on to `kind`.
    """
    details = {"options": set(), **dict(zip(("min", "max"), limits, strict=False)), **details}
    if default is not None:
        details["default"] = default
    return kind(name=name, description=description, **details)


def bool_setting(name: str, description: str, **details: Any) -> Any:
    """Declare a boolean property that cannot be animated."""
    return setting(BoolProperty, name, description, **details)


def enum_setting(name: str, description: str, items: Any, **details: Any) -> Any:
    """Declare an enum property that cannot be animated. It defaults to its first item."""
    return setting(EnumProperty, name, description, items=items, **details)


def hidden_setting(kind: Any, name: str, description: str, **details: Any) -> Any:
    """Declare a property of type `kind` for Hitscan's own state, hidden from the interface."""
    return setting(kind, name, description, options={"HIDDEN"}, **details)
