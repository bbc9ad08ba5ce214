"""The version of the format in which settings are stored, and which IDs Hitscan may change.

Settings that a newer Hitscan wrote are read as far as they are understood, and are never changed.
"""

from collections.abc import Iterator
from typing import Any

import bpy

from ...formats.messages import format_names

FORMAT_VERSION = 2
"""The version of the stored settings that this Hitscan writes."""

warnings: list[str] = []
"""One warning if the open file has settings that a newer Hitscan wrote; otherwise empty."""

_loaded_formats: set[int] = set()
"""The formats of the open file's own settings when it was loaded."""


def is_from_newer_format(data: Any) -> bool:
    """Return whether a newer Hitscan wrote the settings of an object, material or scene."""
    return bool(data.is_property_set("hitscan") and data.hitscan.format_version > FORMAT_VERSION)


def read_only_reason(data: Any) -> str | None:
    """Return why Hitscan may not change an object, material or scene, and what to do, or None."""
    if data.library:
        return "it is linked from another file: change it there, or make a library override of it"
    if override := data.override_library:
        if not isinstance(data, bpy.types.Object):
            return "it is a library override: change it in its own file"
        if override.is_system_override:
            advice = "select it, and choose Object > Library Override > Make"
            return f"it is a library override that is not editable: {advice}"
    return "it was set up by a newer Hitscan" if is_from_newer_format(data) else None


def is_editable(data: Any) -> bool:
    """Return whether Hitscan may change an object, material or scene.

    It may not if the ID is linked, or has settings from a newer Hitscan. Of library overrides, it
    may change only objects that are editable in Blender.
    """
    return read_only_reason(data) is None


def is_from_format_1(scene: Any) -> bool:
    """Return whether a scene's settings are of format 1 or, if never saved, its file's were."""
    return (scene.hitscan.format_version or min(_loaded_formats, default=0)) == 1


def ids_with_settings() -> Iterator[Any]:
    """Return every scene, object and material that has Hitscan settings."""
    ids = *bpy.data.scenes, *bpy.data.objects, *bpy.data.materials
    return (each for each in ids if each.is_property_set("hitscan"))


def write_format_versions() -> None:
    """Set `format_version` to the current one on every local ID that has Hitscan settings."""
    for data in filter(is_editable, ids_with_settings()):
        if data.hitscan.format_version != FORMAT_VERSION and not data.override_library:
            data.hitscan.format_version = FORMAT_VERSION


def check_format_versions() -> None:
    """Note the open file's formats, and set `warnings` if a newer Hitscan wrote any settings."""
    _loaded_formats.clear()
    _loaded_formats.update(e.hitscan.format_version for e in ids_with_settings() if not e.library)
    _loaded_formats.discard(0)
    names = [each.name for each in ids_with_settings() if is_from_newer_format(each)]
    message = "a newer Hitscan wrote some settings, so they are left as they are; update it"
    warnings[:] = [f"{message}: {format_names(names)}"] if names else []
