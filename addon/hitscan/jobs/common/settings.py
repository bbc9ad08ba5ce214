"""Giving a scene's settings the values that a command was given."""

import math
from typing import Any

from ...errors import InputError

_ROUNDING = 1e-6
"""Blender holds a limit in float32, which may lie just above the number that was meant."""


def set_checked(owner: Any, name: str, label: str, value: Any) -> None:
    """Blender would clamp a number in silence. An angle is given in degrees."""
    known = owner.bl_rna.properties[name]
    if known.type in {"INT", "FLOAT"}:
        is_angle = known.subtype == "ANGLE"
        value, shown = (math.radians(value), math.degrees) if is_angle else (value, float)
        for part in value if isinstance(value, list) else [value]:
            if not known.hard_min * (1 - _ROUNDING) <= part <= known.hard_max:
                span = f"from {shown(known.hard_min):g} to {shown(known.hard_max):,.7g}"
                raise InputError(f"{label} must be {span}, not {shown(part):,.7g}")
    elif known.type == "ENUM" and known.enum_items.get(value.upper()):
        value = value.upper()
    setattr(owner, name, value)
