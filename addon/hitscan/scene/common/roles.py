"""Reading an object's Hitscan settings without creating them."""

from typing import Any

from bpy.types import Object


def settings_of(candidate: Object) -> Any:
    """An object's Hitscan settings, or None. Merely reading `.hitscan` would add them to it."""
    return candidate.hitscan if candidate.is_property_set("hitscan") else None


def is_collider(candidate: Object) -> bool:
    """Whether an object stands for a collision shape."""
    settings = settings_of(candidate)
    return settings is not None and settings.shape != "NONE" and candidate.type == "MESH"
