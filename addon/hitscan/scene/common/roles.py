"""Reading an object's Hitscan settings and its role, without creating the settings."""

from typing import Any

from bpy.types import Object

_FACELESS_TYPES = {"CAMERA", "EMPTY", "LIGHT", "LIGHT_PROBE", "SPEAKER"}

LIGHTMAP_TAG = "hitscan_lightmap"
"""The custom property of a mesh or a node tree that describes the lightmap UVs made for it."""


def settings_of(candidate: Object) -> Any:
    """Return an object's Hitscan settings, or None if it has none.

    Use this in place of reading `.hitscan`, which would add the settings to the object.
    """
    return candidate.hitscan if candidate.is_property_set("hitscan") else None


def has_stored(candidate: Object, group: str, setting: str) -> bool:
    """Return whether a setting has been written into one group of an object's Hitscan settings.

    That the group exists means nothing, because Blender creates it as soon as anything reads it.
    """
    settings = settings_of(candidate)
    return (
        settings is not None
        and settings.is_property_set(group)
        and getattr(settings, group).is_property_set(setting)
    )


def is_collider(candidate: Object) -> bool:
    """Return whether an object is a collider: a mesh that represents a collision shape."""
    settings = settings_of(candidate)
    return settings is not None and settings.shape != "NONE" and candidate.type == "MESH"


def may_have_faces(candidate: Object) -> bool:
    """Return False for a camera, a light or a plain empty, which Select All also selects."""
    return candidate.type not in _FACELESS_TYPES or candidate.instance_type != "NONE"


def is_lightmap_modifier(modifier: Any) -> bool:
    """Return whether a modifier is the one by which Hitscan adds lightmap UVs. It moves nothing."""
    tree = modifier.node_group if modifier.type == "NODES" else None
    return tree is not None and LIGHTMAP_TAG in tree
