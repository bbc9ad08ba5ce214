"""Between Blender's units and the core's metres."""

from typing import Any, TypeAlias

import numpy as np
from bpy.types import Scene

Rows: TypeAlias = tuple[tuple[float, ...], ...]


def as_typed(value: float) -> float:
    """A number as it was typed, without the noise of having been stored as a float32."""
    return float(f"{value:.7g}")


def shortest(value: float) -> float:
    """The number of fewest digits that is stored as the same float32."""
    return float(str(np.float32(value)))


def metres_per_unit(scene: Scene) -> float:
    """The scene's unit scale."""
    units = scene.unit_settings
    return 1.0 if units.system == "NONE" else as_typed(units.scale_length)


def rows_of(matrix: Any) -> Rows:
    """A `mathutils` matrix as tuples, which in Blender 4 is ten times faster than NumPy."""
    return matrix[0][:], matrix[1][:], matrix[2][:], matrix[3][:]
