"""Reading an object's custom properties as JSON values."""

import math
from typing import Any

import bpy

_NOT_THE_ARTISTS = {"cycles", "cycles_visibility", "fbx_type"}
"""The keys of custom properties that programs keep for themselves."""


def _json_value(value: Any) -> Any:
    """Return a custom property's value as JSON can hold it. A data-block becomes its name."""
    if isinstance(value, bpy.types.ID):
        return value.name
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if hasattr(value, "items"):
        return {key: _json_value(each) for key, each in value.items()}
    is_sequence = isinstance(value, list) or hasattr(value, "to_list")
    return [*map(_json_value, value)] if is_sequence else value


def _is_declared(source: Any, key: str) -> bool:
    """Return whether an add-on has declared the property that an object stores under `key`."""
    declared = source.bl_rna.properties.get(key)
    return declared is not None and declared.is_runtime


def custom_properties_of(source: Any) -> dict[str, Any]:
    """Return the custom properties that Blender's panel lists for an object, by name.

    The settings that add-ons have declared are stored among them, but are not listed.
    """
    return {
        key: _json_value(value)
        for key, value in source.items()
        if not (key in _NOT_THE_ARTISTS or key.startswith(("_", "hitscan")))
        and not _is_declared(source, key)
    }
