"""Hitscan's entries in Blender's own menus, where the menu search also finds them."""

import bpy
from bpy.types import Context, Menu

from .base import invoking
from .colliders import AddColliderMenu, CollidersMenu, draw_convert
from .level import AddMenu, HitscanMenu, draw_export_entries, draw_play_entries


def _draw_in_mode_menu(menu: Menu, context: Context) -> None:
    """Draw the submenus of the Object, Mesh and Pose menus. No collider is made in Pose Mode."""
    menu.layout.separator()
    if context.mode != "POSE":
        menu.layout.menu(CollidersMenu.bl_idname)
    menu.layout.menu(HitscanMenu.bl_idname)


def _draw_in_context_menu(menu: Menu, context: Context) -> None:
    """Draw the commands for the selection at the end of a right-click menu."""
    if not (context.selected_objects or context.mode == "EDIT_MESH"):
        return
    layout = invoking(menu.layout)
    layout.separator()
    draw_convert(layout, context)
    layout.menu(CollidersMenu.bl_idname)
    if context.mode == "OBJECT":
        layout.operator("hitscan.drop", icon="PHYSICS")


def _draw_in_add_menu(menu: Menu, _context: Context) -> None:
    menu.layout.separator()
    menu.layout.menu(AddColliderMenu.bl_idname, text="Collider", icon="MESH_CAPSULE")
    menu.layout.menu(AddMenu.bl_idname, icon="TRACKER")


def _draw_in_navigation_menu(menu: Menu, _context: Context) -> None:
    menu.layout.separator()
    draw_play_entries(invoking(menu.layout))


def _draw_in_import_menu(menu: Menu, _context: Context) -> None:
    menu.layout.operator("hitscan.import_ini", text="Unreal Collision Channels (.ini)")


def _draw_in_export_menu(menu: Menu, _context: Context) -> None:
    draw_export_entries(menu.layout)


ENTRIES = {
    "VIEW3D_MT_object": _draw_in_mode_menu,
    "VIEW3D_MT_edit_mesh": _draw_in_mode_menu,
    "VIEW3D_MT_pose": _draw_in_mode_menu,
    "VIEW3D_MT_object_context_menu": _draw_in_context_menu,
    "VIEW3D_MT_edit_mesh_context_menu": _draw_in_context_menu,
    "VIEW3D_MT_add": _draw_in_add_menu,
    "VIEW3D_MT_view_navigation": _draw_in_navigation_menu,
    "TOPBAR_MT_file_import": _draw_in_import_menu,
    "TOPBAR_MT_file_export": _draw_in_export_menu,
}
"""The function that draws Hitscan's entries in each of Blender's menus, by that menu's name."""


def register() -> None:
    """Append the entries to Blender's menus."""
    for name, draw in ENTRIES.items():
        getattr(bpy.types, name).append(draw)


def unregister() -> None:
    """Remove the entries from Blender's menus."""
    for name, draw in ENTRIES.items():
        getattr(bpy.types, name).remove(draw)
