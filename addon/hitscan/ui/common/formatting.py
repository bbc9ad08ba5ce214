"""Formatting of messages, lengths and other numbers for display in the interface."""

from typing import Any

import bpy

_METRIC_UNITS = {
    "METERS": ("m", 1.0, 3),
    "CENTIMETERS": ("cm", 0.01, 1),
    "MILLIMETERS": ("mm", 0.001, 1),
}
"""For each of Blender's metric length units: its symbol, its size in metres, and its decimals."""


def capitalized(text: str) -> str:
    """Return `text` with its first letter in upper case, and the rest unchanged.

    Messages begin in lower case for the command line, and may hold names whose case must be kept.
    """
    return text[:1].upper() + text[1:]


def as_sentence(text: str) -> str:
    """Return `text` with a capital first letter and a final full stop, for display in a panel."""
    return capitalized(text).removesuffix(".") + "."


def format_bytes(size: int) -> str:
    """Format a number of bytes as kB or MB, whichever suits its size."""
    return f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:,.0f} kB"


def format_duration(seconds: float) -> str:
    """Format a time as seconds, or as milliseconds if it is under one second."""
    if seconds >= 1:
        return f"{seconds:,.1f} s"
    return f"{seconds * 1e3:.{2 if seconds < 0.01 else 0}f} ms"


def format_length(scene: bpy.types.Scene, value: float) -> str:
    """Format a length, given in Blender units, according to the scene's unit settings."""
    units = scene.unit_settings
    if units.system == "NONE":
        return f"{round(value, 3) + 0.0:.3f}"
    metres = round(value * units.scale_length, 4) + 0.0
    if units.system == "METRIC" and units.length_unit in _METRIC_UNITS:
        symbol, size, decimals = _METRIC_UNITS[units.length_unit]
        return f"{round(metres / size, decimals) + 0.0:.{decimals}f} {symbol}"
    return str(bpy.utils.units.to_string(units.system, "LENGTH", metres, precision=4))


def format_position(scene: bpy.types.Scene, point: Any) -> list[str]:
    """Format each of a point's three coordinates, given in Blender units, as a length."""
    return [format_length(scene, value) for value in point.tolist()]


def format_direction(vector: Any) -> list[str]:
    """Format each of a unit vector's three components with three decimals."""
    return [f"{round(value, 3) + 0.0:.3f}" for value in vector.tolist()]


def format_coordinates(numbers: Any) -> str:
    """Format the integer coordinates of a voxel cell or chunk as "x, y, z"."""
    return ", ".join(map(str, numbers))
