"""Conversions of Blender's units, float32 values and matrices to plain Python numbers."""

from typing import Any, TypeAlias

import numpy as np
from bpy.types import Scene

Rows: TypeAlias = tuple[tuple[float, ...], ...]


def as_typed(value: float) -> float:
    """Return a float32 property's value as it was typed, by rounding to 7 significant digits."""
    return float(f"{value:.7g}")


def shortest_decimal(value: float) -> float:
    """Return the decimal with the fewest digits that rounds to the same float32 as `value`."""
    return float(str(np.float32(value)))


def metres_per_unit(scene: Scene) -> float:
    """Return the length of one Blender unit in metres: the unit scale, or 1 with no unit system."""
    units = scene.unit_settings
    return 1.0 if units.system == "NONE" else as_typed(units.scale_length)


def rows_of(matrix: Any) -> Rows:
    """Return a 4x4 `mathutils` matrix as a tuple of rows.

    In Blender 4 this is ten times faster than letting NumPy convert the matrix.
    """
    return matrix[0][:], matrix[1][:], matrix[2][:], matrix[3][:]
