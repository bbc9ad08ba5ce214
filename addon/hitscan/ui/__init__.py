"""Hitscan in Blender's window: operators, panels, tools and overlays."""

import bpy

from . import (
    background,
    check_operators,
    check_panels,
    collider_operators,
    collider_panels,
    collision_operators,
    collision_panels,
    compiling,
    drop_operator,
    export_operators,
    export_panels,
    finding_list,
    join_operator,
    lighting_operators,
    lighting_panels,
    overlays,
    physics_operators,
    physics_panels,
    pick_tool,
    preferences,
    simulating,
    status_panel,
    trace_operators,
    trace_panels,
    trace_tool,
    voxel_operators,
    voxel_panels,
    world_operators,
    world_panels,
)

_MODULES = (
    finding_list,
    check_operators,
    collider_operators,
    collision_operators,
    drop_operator,
    export_operators,
    join_operator,
    lighting_operators,
    physics_operators,
    trace_operators,
    voxel_operators,
    world_operators,
    pick_tool,
    trace_tool,
    preferences,
    status_panel,
    collider_panels,
    collision_panels,
    trace_panels,
    check_panels,
    physics_panels,
    lighting_panels,
    export_panels,
    voxel_panels,
    world_panels,
)
CLASSES = [each for module in _MODULES for each in module.CLASSES]


def register() -> None:
    """Add the interface."""
    for each in CLASSES:
        bpy.utils.register_class(each)
    finding_list.register()
    if not bpy.app.background:
        bpy.utils.register_tool(pick_tool.PickTool, separator=True)
        bpy.utils.register_tool(trace_tool.TraceTool)
        join_operator.register()
        overlays.start()


def _cancel_operators() -> None:
    """Blender would drop them without a word, leaving their timers and the status bar's text."""
    for window in bpy.context.window_manager.windows:
        for operator in [each for each in window.modal_operators if type(each) in CLASSES]:
            with bpy.context.temp_override(window=window):
                operator.cancel(bpy.context)


def unregister() -> None:
    """Remove the interface."""
    if not bpy.app.background:
        _cancel_operators()
    background.stop()
    simulating.stop()
    compiling.stop()
    if not bpy.app.background:
        overlays.stop()
        join_operator.unregister()
        lighting_panels.forget()
        bpy.utils.unregister_tool(trace_tool.TraceTool)
        bpy.utils.unregister_tool(pick_tool.PickTool)
    finding_list.unregister()
    for each in reversed(CLASSES):
        bpy.utils.unregister_class(each)
