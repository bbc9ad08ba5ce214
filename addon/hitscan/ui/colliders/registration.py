"""Everything that the colliders' interface registers with Blender."""

from . import join_operator, operators, panels

_MODULES = (operators, join_operator, panels)
"""The modules that list classes to register, in order of registration."""

CLASSES = [each for module in _MODULES for each in module.CLASSES]


def register() -> None:
    """Add what needs a window, such as key bindings. Call this after registering `CLASSES`."""
    join_operator.register()


def unregister() -> None:
    """Remove what `register` added. Call this before unregistering `CLASSES`."""
    join_operator.unregister()
