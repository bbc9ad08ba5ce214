"""Reading an object's Hitscan settings and its role, without creating the settings."""

from typing import Any

from bpy.types import Object


def settings_of(candidate: Object) -> Any:
    """Return an object's Hitscan settings, or None if it has none.

    Use this in place of reading `.hitscan`, which would add the settings to the object.
    """
    return candidate.hitscan if candidate.is_property_set("hitscan") else None


def is_collider(candidate: Object) -> bool:
    """Return whether an object is a collider: a mesh that represents a collision shape."""
    settings = settings_of(candidate)
    return settings is not None and settings.shape != "NONE" and candidate.type == "MESH"
