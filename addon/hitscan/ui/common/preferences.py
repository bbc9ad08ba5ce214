"""Reading the add-on's preferences, which belong to the user and never to a .blend file."""

from typing import Any

import bpy

ADD_ON = __name__.removesuffix(".ui.common.preferences")
"""The name under which Blender knows this add-on."""


def saved_preferences() -> Any:
    """Return Hitscan's preferences, or None if it is not an enabled add-on."""
    addon: Any = bpy.context.preferences.addons.get(ADD_ON)
    return addon.preferences if addon else None


def godot_path() -> str:
    """Return the path of Godot's program from the preferences, or "" if there is none."""
    preferences = saved_preferences()
    return preferences.godot_path.strip() if preferences else ""
