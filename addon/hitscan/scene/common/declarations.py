"""Shorthands for declaring Blender properties that are saved in the file.

A .blend file stores an enum's number, not its identifier, and stores nothing for a property that
was never set. So never change an enum number or a default, and never reuse a number.
"""

from collections.abc import Callable, Iterator
from typing import Any

import bpy
from bpy.props import BoolProperty, CollectionProperty, EnumProperty

RELATIVE_PATHS: set[Any] = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()
"""The options that a path property needs, from Blender 4.5 on, to accept "//" paths."""

OVERRIDABLE: set[Any] = {"LIBRARY_OVERRIDABLE"}
"""The flags of a property whose value a library override may change, and then keeps."""


def setting(
    kind: Any, name: str, description: str, default: Any = None, *limits: float, **details: Any
) -> Any:
    """Declare a property of type `kind`, such as `FloatProperty`, that cannot be animated.

    `limits` are its minimum and then, optionally, its maximum. `details` are passed on to `kind`.
    """
    details = {"options": set(), **dict(zip(("min", "max"), limits, strict=False)), **details}
    if default is not None:
        details["default"] = default
    return kind(name=name, description=description, **details)


def bool_setting(name: str, description: str, **details: Any) -> Any:
    """Declare a boolean property that cannot be animated."""
    return setting(BoolProperty, name, description, **details)


def enum_setting(name: str, description: str, items: Any, **details: Any) -> Any:
    """Declare an enum property that cannot be animated. It defaults to its first item."""
    return setting(EnumProperty, name, description, items=items, **details)


def hidden_setting(kind: Any, name: str, description: str, **details: Any) -> Any:
    """Declare a property of type `kind` for Hitscan's own state, hidden from the interface."""
    return setting(kind, name, description, options={"HIDDEN"}, **details)


def _declarations_in(group: type) -> Iterator[Any]:
    """Yield the declaration of each property of a property group class and of its mixins."""
    for each in group.__mro__:
        declared = getattr(each, "__annotations__", {}).values()
        yield from (value for value in declared if hasattr(value, "keywords"))


def allow_overrides(group: type) -> None:
    """Let library overrides change every property of a group, and of the groups within it.

    Call it before the classes are registered.
    """
    for declared in _declarations_in(group):
        is_list = declared.function is CollectionProperty
        declared.keywords["override"] = OVERRIDABLE | ({"USE_INSERTION"} if is_list else set())
        inner = declared.keywords.get("type")
        if inner and issubclass(inner, bpy.types.PropertyGroup):
            allow_overrides(inner)


def call_on_update(group: type, callback: Callable[[Any, Any], None]) -> None:
    """Give every property of a group an `update` callback, before the class is registered."""
    for declared in _declarations_in(group):
        declared.keywords["update"] = callback
