"""Short ways to declare a stored setting.

Files hold an enum's numbers, not its names, and nothing for a setting that was never changed. So
neither a number nor a default is ever changed, and a number is never used again.
"""

from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty

RELATIVE_PATHS: set[Any] = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()


def setting(
    kind: Any, name: str, description: str, default: Any = None, *limits: float, **details: Any
) -> Any:
    """A property that cannot be animated, with its least and its greatest value."""
    details = {"options": set(), **dict(zip(("min", "max"), limits, strict=False)), **details}
    if default is not None:
        details["default"] = default
    return kind(name=name, description=description, **details)


def switch(name: str, description: str, **details: Any) -> Any:
    """One that is on or off."""
    return setting(BoolProperty, name, description, **details)


def one_of(name: str, description: str, items: Any, **details: Any) -> Any:
    """A choice, by default of the first."""
    return setting(EnumProperty, name, description, items=items, **details)


def hidden(kind: Any, name: str, description: str, **details: Any) -> Any:
    """One that Hitscan keeps for itself."""
    return setting(kind, name, description, options={"HIDDEN"}, **details)
