"""Giving a scene's settings the values that a command was given."""

import math
from typing import Any

from ..errors import InputError


def set_checked(owner: Any, name: str, label: str, value: Any) -> None:
    """Blender would clamp a number in silence. An angle is given in degrees."""
    known = owner.bl_rna.properties[name]
    if known.subtype == "ANGLE":
        value = math.radians(value)
    for part in (
        value if isinstance(value, list) else [value] if known.type in {"INT", "FLOAT"} else ()
    ):
        if not known.hard_min * (1 - 1e-6) <= part <= known.hard_max:
            shown = math.degrees if known.subtype == "ANGLE" else float
            least, most = shown(known.hard_min), shown(known.hard_max)
            raise InputError(f"{label} must be from {least:g} to {most:,.7g}, not {shown(part):g}")
    setattr(
        owner,
        name,
        value.upper() if known.type == "ENUM" and known.enum_items.get(value.upper()) else value,
    )
