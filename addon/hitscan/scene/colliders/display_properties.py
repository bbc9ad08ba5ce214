"""The scene's choice between solid colliders and wireframes alone."""

import sys
from typing import Any

import bpy
from bpy.app import handlers
from bpy.props import BoolProperty

from ..common.declarations import bool_setting, hidden_setting
from ..common.versions import is_editable, is_from_format_1

_KEEP_ALIVE = sys.modules[__name__]  # prevents a crash on exit: see scene/properties.py


def _get_solid(settings: Any) -> bool:
    """Return whether colliders are drawn solid. Until chosen, they are in all but older scenes."""
    return not (
        settings.wireframes_only
        if settings.is_property_set("wireframes_only")
        else is_from_format_1(settings.id_data)
    )


def _set_solid(settings: Any, is_solid: bool) -> None:
    settings.wireframes_only = not is_solid


def solid_setting() -> Any:
    """Declare the scene's `show_solid`, which is kept in its `wireframes_only`."""
    return bool_setting(
        "Solid",
        "Draw colliders solid and translucent, in a color for each kind, with the selected props' "
        "counts. Otherwise show only their wireframes",
        get=_get_solid,
        set=_set_solid,
    )


def wireframes_only_setting() -> Any:
    """Declare the scene's `wireframes_only`, which is unset until `show_solid` is chosen."""
    return hidden_setting(
        BoolProperty, "Wireframes Only", "Whether Solid has been turned off", default=True
    )


@handlers.persistent
def _keep_older_display(*_args: Any) -> None:
    """Store Solid as it is in each scene of format 1, before it is saved in a later format."""
    for scene in filter(is_editable, bpy.data.scenes):
        if is_from_format_1(scene):
            scene.hitscan.show_solid = scene.hitscan.show_solid


def register() -> None:
    """Have older scenes keep their wireframes when saved. This runs before the format is raised."""
    handlers.save_pre.insert(0, _keep_older_display)


def unregister() -> None:
    """Remove the handler that `register` added."""
    if _keep_older_display in handlers.save_pre:
        handlers.save_pre.remove(_keep_older_display)
