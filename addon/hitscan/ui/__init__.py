"""Hitscan's user interface in Blender: operators, menus, panels, tools and viewport overlays."""

import bpy

from . import overlays, preferences, status_panel
from .channels import operators as channel_operators
from .channels import panels as channel_panels
from .character import operators as character_operators
from .character import panels as character_panels
from .checks import finding_list
from .checks import operators as check_operators
from .checks import panels as check_panels
from .colliders import registration as collider_registration
from .common import background, compiling, notes, placeholders, scene_guard
from .export import operators as export_operators
from .export import panels as export_panels
from .lighting import lightmap_operators
from .lighting import operators as lighting_operators
from .lighting import panels as lighting_panels
from .menus import colliders as collider_menus
from .menus import entries, pie
from .menus import level as level_menus
from .physics import (
    drop_operator,
    joint_gizmos,
    joint_operators,
    joint_panels,
    ragdoll_operators,
    ragdoll_panels,
    simulation_operator,
)
from .physics import operators as physics_operators
from .physics import panels as physics_panels
from .traces import bvh_operators, bvh_panels, pick_tool, trace_tool
from .traces import lists as trace_lists
from .traces import operators as trace_operators
from .traces import panels as trace_panels
from .voxels import operators as voxel_operators
from .voxels import panels as voxel_panels

_MODULES = (
    finding_list,
    trace_lists,
    notes,
    placeholders,
    scene_guard,
    character_operators,
    check_operators,
    channel_operators,
    drop_operator,
    export_operators,
    lighting_operators,
    lightmap_operators,
    physics_operators,
    joint_operators,
    ragdoll_operators,
    trace_operators,
    voxel_operators,
    bvh_operators,
    pick_tool,
    trace_tool,
    preferences,
    collider_registration,
    physics_panels,
    joint_panels,
    joint_gizmos,
    ragdoll_panels,
    trace_panels,
    check_panels,
    lighting_panels,
    export_panels,
    status_panel,
    channel_panels,
    character_panels,
    voxel_panels,
    bvh_panels,
    collider_menus,
    level_menus,
    pie,
)
"""The modules that list classes to register, each panel after its parent."""
CLASSES = [each for module in _MODULES for each in module.CLASSES]
"""Every class that the interface registers with Blender, in order of registration."""


def register() -> None:
    """Register the interface's classes and, with a window, its tools, keymap and overlays."""
    for each in CLASSES:
        bpy.utils.register_class(each)
    finding_list.register()
    trace_lists.register()
    placeholders.register()
    export_panels.register()
    entries.register()
    if not bpy.app.background:
        bpy.utils.register_tool(pick_tool.PickTool, separator=True)
        bpy.utils.register_tool(trace_tool.TraceTool)
        scene_guard.register()
        collider_registration.register()
        pie.register()
        overlays.start()
        preferences.start_compiling_ahead()


def _cancel_modal_operators() -> None:
    """Cancel each of Hitscan's running modal operators.

    On unregistering, Blender would drop them without calling `cancel`, which would leave their
    timers and their text in the status bar.
    """
    for window in bpy.context.window_manager.windows:
        for operator in [each for each in window.modal_operators if type(each) in CLASSES]:
            with bpy.context.temp_override(window=window):
                operator.cancel(bpy.context)


def unregister() -> None:
    """Cancel all running jobs and compilation, and remove everything that `register` added."""
    if not bpy.app.background:
        _cancel_modal_operators()
    background.cancel_all()
    simulation_operator.cancel_all()
    compiling.stop()
    if not bpy.app.background:
        overlays.stop()
        pie.unregister()
        collider_registration.unregister()
        scene_guard.unregister()
        lighting_panels.clear_cache()
        bpy.utils.unregister_tool(trace_tool.TraceTool)
        bpy.utils.unregister_tool(pick_tool.PickTool)
    entries.unregister()
    export_panels.unregister()
    placeholders.unregister()
    trace_lists.unregister()
    finding_list.unregister()
    for each in reversed(CLASSES):
        bpy.utils.unregister_class(each)
