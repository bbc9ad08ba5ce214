"""The pie menu of the common commands, and the key that opens it."""

from typing import Any

import bpy
from bpy.types import Context, UILayout

from .base import CommandMenu
from .colliders import AddColliderMenu, CollidersMenu, draw_convert
from .level import ExportMenu

_KEYMAP = "3D View"
_keymap_items: list[tuple[Any, Any]] = []
"""The (keymap, keymap item) pairs that `register` has added."""


class PieMenu(CommandMenu):
    """Hitscan's common commands"""

    bl_idname = "HITSCAN_MT_pie"
    bl_label = "Hitscan"

    def draw_entries(self, layout: UILayout, context: Context) -> None:
        """Draw the slices in Blender's order: west, east, south, north, and then the corners."""
        pie = layout.menu_pie()

        def opens(menu: type[CommandMenu], text: str, icon: Any) -> None:
            pie.operator("wm.call_menu", text=f"{text}...", icon=icon).name = menu.bl_idname

        draw_convert(pie, context)
        opens(AddColliderMenu, "Add Collider", "MESH_CAPSULE")
        opens(CollidersMenu, "Edit Colliders", "MODIFIER")
        pie.operator("hitscan.check", icon="VIEWZOOM")
        pie.prop(context.scene.hitscan, "show_colliders")
        pie.operator("hitscan.play_level", icon="PLAY")
        pie.operator("hitscan.drop", icon="PHYSICS")
        opens(ExportMenu, "Export", "EXPORT")


CLASSES = (PieMenu,)


def user_keymap_item(context: Context) -> tuple[Any, Any]:
    """Return the user's keymap and its item that opens the pie. Either is None if it is missing.

    Blender saves a change to that item with the preferences.
    """
    keymap: Any = context.window_manager.keyconfigs.user.keymaps.get(_KEYMAP)
    pies = (e for e in keymap.keymap_items if e.idname == "wm.call_menu_pie") if keymap else ()
    own = (each for each in pies if getattr(each.properties, "name", "") == PieMenu.bl_idname)
    return keymap, next(own, None)


def draw_key(layout: UILayout, context: Context) -> None:
    """Draw the pie's key so that it can be changed, switched off and restored."""
    keymap, item = user_keymap_item(context)
    if item is None:
        layout.label(text="The pie menu has no key: restore the 3D View keymap in Keymap.")
        return
    row = layout.row(align=True)
    row.context_pointer_set("keymap", keymap)
    row.prop(item, "active", text="", emboss=False)
    row.label(text="Pie Menu")
    key = row.row(align=True)
    key.active = item.active
    key.prop(item, "type", text="", full_event=True)
    if item.is_user_modified:
        row.operator("preferences.keyitem_restore", text="", icon="BACK").item_id = item.id


def register() -> None:
    """Bind Shift+Alt+C, which none of Blender's keymaps uses, to the pie in the 3D viewport."""
    if keyconfig := bpy.context.window_manager.keyconfigs.addon:
        keymap = keyconfig.keymaps.new(name=_KEYMAP, space_type="VIEW_3D")
        item: Any = keymap.keymap_items.new("wm.call_menu_pie", "C", "PRESS", shift=True, alt=True)
        item.properties.name = PieMenu.bl_idname
        _keymap_items.append((keymap, item))


def unregister() -> None:
    """Remove the key binding."""
    while _keymap_items:
        keymap, item = _keymap_items.pop()
        keymap.keymap_items.remove(item)
