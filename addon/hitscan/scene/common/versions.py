"""The version of the format that settings are stored in, and what may be written to.

A newer Hitscan's settings are read as far as they are understood, and are never changed.
"""

from collections.abc import Iterator
from typing import Any

import bpy

from ...formats.messages import listed

FORMAT_VERSION = 1

warnings: list[str] = []
"""A line, if the open file came with settings that a later Hitscan wrote."""


def is_from_newer_format(data: Any) -> bool:
    """Whether a later Hitscan wrote an object's, a material's or a scene's settings."""
    return bool(data.is_property_set("hitscan") and data.hitscan.format_version > FORMAT_VERSION)


def is_editable(data: Any) -> bool:
    """Whether Hitscan may write to an object, a material or a scene."""
    return not (data.library or data.override_library or is_from_newer_format(data))


def _holders() -> Iterator[Any]:
    every = *bpy.data.scenes, *bpy.data.objects, *bpy.data.materials
    return (each for each in every if each.is_property_set("hitscan"))


def stamp_all() -> None:
    """Mark whatever holds Hitscan's settings with the format that it is saved in."""
    for data in filter(is_editable, _holders()):
        if data.hitscan.format_version != FORMAT_VERSION:
            data.hitscan.format_version = FORMAT_VERSION


def look_for_newer() -> None:
    """Look through a file that has just been opened."""
    names = [each.name for each in _holders() if is_from_newer_format(each)]
    fault = "a newer Hitscan wrote some settings, so they are left as they are; update it"
    warnings[:] = [f"{fault}: {listed(names)}"] if names else []
