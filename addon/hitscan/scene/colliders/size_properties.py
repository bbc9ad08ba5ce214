"""`Object.hitscan_size`, `hitscan_radius` and `hitscan_height`: a collider's true dimensions.

They are not stored, but are read from the collider's wireframe and written into it, much as
Blender's own `dimensions` are. Importing this module does not load the core.
"""

import contextlib
import sys
from typing import Any

import bpy
from bpy.props import FloatProperty, FloatVectorProperty
from bpy.types import Object

from ...errors import InputError, SetupError
from ..common.declarations import setting
from ..common.roles import is_collider
from ..common.units import metres_per_unit

_KEEP_ALIVE = sys.modules[__name__]  # prevents a crash on exit: see scene/properties.py

DIMENSIONS_BY_KIND = {
    "BOX": ("size",),
    "HULL": ("size",),
    "SPHERE": ("radius",),
    "CAPSULE": ("radius", "height"),
    "CYLINDER": ("radius", "height"),
}
"""The dimensions that each kind of collider is set by."""


def dimension_properties(**details: Any) -> dict[str, Any]:
    """Return the declarations of "size", "radius" and "height", with further `details` for each."""
    length: dict[str, Any] = {"min": 0, "max": 1e9, "step": 1, "precision": 3, "unit": "LENGTH"}
    length |= details
    return {
        "size": setting(
            FloatVectorProperty,
            "Size",
            "The shape's true size in the world, along its own axes",
            subtype="XYZ",
            **length,
        ),
        "radius": setting(
            FloatProperty, "Radius", "The shape's true radius in the world", **length
        ),
        "height": setting(
            FloatProperty, "Height", "The shape's true height in the world, end to end", **length
        ),
    }


def _get_size(collider: Object) -> list[float]:
    """Return a collider's size, or zeros for any object that has none."""
    if is_collider(collider):
        with contextlib.suppress(InputError, SetupError):
            from .sizes import size_in_units

            return size_in_units(collider, metres_per_unit(bpy.context.scene))
    return [0.0] * 3


def _get_radius(collider: Object) -> float:
    across = 3 if is_collider(collider) and collider.hitscan.shape == "SPHERE" else 2
    return max(_get_size(collider)[:across]) / 2


def _get_height(collider: Object) -> float:
    return _get_size(collider)[2]


def _accessors(name: str, getter: Any) -> dict[str, Any]:
    """Return the `get` and `set` callbacks of the dimension `name`.

    Setting it on anything but an editable collider does nothing, as a callback cannot raise.
    """

    def setter(collider: Object, value: Any) -> None:
        if is_collider(collider):
            with contextlib.suppress(InputError, SetupError):
                from .sizes import set_dimensions

                set_dimensions(collider, metres_per_unit(bpy.context.scene), **{name: value})

    return {"get": getter, "set": setter}


_GETTERS = {"size": _get_size, "radius": _get_radius, "height": _get_height}


def register() -> None:
    """Add the three dimensions to objects."""
    for name, getter in _GETTERS.items():
        setattr(Object, f"hitscan_{name}", dimension_properties(**_accessors(name, getter))[name])


def unregister() -> None:
    """Remove the three dimensions from objects."""
    for name in _GETTERS:
        delattr(Object, f"hitscan_{name}")
