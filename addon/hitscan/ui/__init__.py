"""Hitscan in Blender's window: operators, panels, tools and overlays."""

import bpy

from . import collider_operators, compiling, panels, pick_tool, tree_overlay, world_operators

_CLASSES = (
    *collider_operators.CLASSES,
    *world_operators.CLASSES,
    *pick_tool.CLASSES,
    *panels.CLASSES,
)


def register() -> None:
    """Add the interface."""
    for each in _CLASSES:
        bpy.utils.register_class(each)
    if not bpy.app.background:
        bpy.utils.register_tool(pick_tool.PickTool, separator=True)
        tree_overlay.start()


def unregister() -> None:
    """Remove the interface."""
    compiling.stop()
    if not bpy.app.background:
        tree_overlay.stop()
        bpy.utils.unregister_tool(pick_tool.PickTool)
    for each in reversed(_CLASSES):
        bpy.utils.unregister_class(each)
