"""Everything that the colliders' interface registers with Blender."""

from . import (
    capsule_wireframes,
    edit_operators,
    gizmos,
    join_operator,
    lists,
    operators,
    overlay,
    panels,
    sharing_operators,
    split_operator,
)

_MODULES = (
    operators,
    edit_operators,
    split_operator,
    join_operator,
    sharing_operators,
    gizmos,
    lists,
    panels,
)
"""The modules that list classes to register, in order of registration."""

CLASSES = [each for module in _MODULES for each in module.CLASSES]


def register() -> None:
    """Add what needs a window, such as key bindings. Call this after registering `CLASSES`."""
    join_operator.register()
    capsule_wireframes.register()
    overlay.register()
    lists.register()


def unregister() -> None:
    """Remove what `register` added. Call this before unregistering `CLASSES`."""
    lists.unregister()
    overlay.unregister()
    capsule_wireframes.unregister()
    join_operator.unregister()
    gizmos.clear_cache()
