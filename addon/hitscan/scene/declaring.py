"""Short ways to declare a setting that cannot be animated."""

from typing import Any

from bpy.props import EnumProperty


def setting(
    kind: Any, name: str, description: str, default: Any, *limits: float, **details: Any
) -> Any:
    """A property of some kind, with its least and its greatest value."""
    return kind(
        name=name,
        description=description,
        default=default,
        options=set(),
        **dict(zip(("min", "max"), limits, strict=False)),
        **details,
    )


def one_of(name: str, description: str, items: Any) -> Any:
    """A choice whose default is the first."""
    return setting(EnumProperty, name, description, items[0][0], items=items)
