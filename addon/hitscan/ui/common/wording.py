"""Messages and numbers as the interface shows them."""

from typing import Any

import bpy

_METRIC = {"METERS": ("m", 1.0, 3), "CENTIMETERS": ("cm", 0.01, 1), "MILLIMETERS": ("mm", 0.001, 1)}


def capitalized(text: str) -> str:
    """A message, which begins in lower case for the command line. Its names stay as they are."""
    return text[:1].upper() + text[1:]


def sentence(text: str) -> str:
    """A message, as a panel shows it."""
    return capitalized(text).removesuffix(".") + "."


def memory(size: int) -> str:
    """Bytes, in the unit that suits them."""
    return f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:,.0f} kB"


def duration(seconds: float) -> str:
    """A time, in the unit that suits it."""
    if seconds >= 1:
        return f"{seconds:,.1f} s"
    return f"{seconds * 1e3:.{2 if seconds < 0.01 else 0}f} ms"


def length(scene: bpy.types.Scene, value: float) -> str:
    """A length in Blender's units, as the scene's unit settings would show it."""
    units = scene.unit_settings
    if units.system == "NONE":
        return f"{round(value, 3) + 0.0:.3f}"
    metres = round(value * units.scale_length, 4) + 0.0
    if units.system == "METRIC" and units.length_unit in _METRIC:
        symbol, size, decimals = _METRIC[units.length_unit]
        return f"{round(metres / size, decimals) + 0.0:.{decimals}f} {symbol}"
    return str(bpy.utils.units.to_string(units.system, "LENGTH", metres, precision=4))


def position(scene: bpy.types.Scene, point: Any) -> list[str]:
    """A point's three lengths."""
    return [length(scene, value) for value in point.tolist()]


def direction(vector: Any) -> list[str]:
    """A unit vector's three numbers."""
    return [f"{round(value, 3) + 0.0:.3f}" for value in vector.tolist()]


def triple(numbers: Any) -> str:
    """A cell or a chunk."""
    return ", ".join(map(str, numbers))
