"""Setting Blender properties from a command's options, with their limits checked."""

import math
from typing import Any

from ...errors import InputError

_ROUNDING = 1e-6
"""Relative slack on a lower limit, which in float32 may lie just above the number meant."""


def set_checked(owner: Any, name: str, label: str, value: Any) -> None:
    """Set the property `name` of `owner`, or raise InputError if `value` is out of its range.

    Blender would clamp the number in silence. `label` names the value in the error. An angle is
    given in degrees, and an enum item in any letter case.
    """
    definition = owner.bl_rna.properties[name]
    if definition.type in {"INT", "FLOAT"}:
        is_angle = definition.subtype == "ANGLE"
        value, to_display = (math.radians(value), math.degrees) if is_angle else (value, float)
        for component in value if isinstance(value, list) else [value]:
            if not definition.hard_min * (1 - _ROUNDING) <= component <= definition.hard_max:
                lowest, highest = to_display(definition.hard_min), to_display(definition.hard_max)
                limits = f"from {lowest:g} to {highest:,.7g}"
                raise InputError(f"{label} must be {limits}, not {to_display(component):,.7g}")
    elif definition.type == "ENUM" and definition.enum_items.get(value.upper()):
        value = value.upper()
    setattr(owner, name, value)
