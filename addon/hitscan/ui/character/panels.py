"""The sidebar's Play panel, which holds the player's settings, and Play Level in the View menu."""

import bpy
from bpy.types import Context, Menu

from ...scene.channels.properties import channel_names
from ..common.layouts import (
    SidebarPanel,
    draw_main_button,
    draw_name_property,
    enable_property_split,
)
from .operators import ORIGINS, PlayLevel


class PlayPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_play"
    bl_label = "Play"
    bl_order = 3

    def draw(self, context: Context) -> None:
        layout = self.layout
        draw_main_button(layout, PlayLevel, "PLAY")
        row = layout.row(align=True)
        row.operator(PlayLevel.bl_idname, text="From Cursor").origin = "CURSOR"
        row.operator(PlayLevel.bl_idname, text="From View").origin = "VIEW"
        enable_property_split(layout).prop(context.scene.hitscan.checks, "player")


class PlayerPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_player"
    bl_label = "Player"
    bl_parent_id = PlayPanel.bl_idname
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, stored = enable_property_split(self.layout), context.scene.hitscan.checks
        for names in (
            ("radius", "height", "step_height", "max_slope"),
            ("speed", "jump_height", "crouch_height"),
        ):
            column = layout.column(align=True)
            for name in names:
                column.prop(stored, name)
        layout.prop(stored, "rules")
        draw_name_property(layout, stored, "channel", channel_names(context.scene))


CLASSES = (PlayPanel, PlayerPanel)


def _draw_menu_entries(menu: Menu, _context: Context) -> None:
    """Add Play Level, from each place, to a menu."""
    menu.layout.separator()
    for origin, label, _ in ORIGINS:
        menu.layout.operator(PlayLevel.bl_idname, text=f"Play Level from {label}").origin = origin


def register() -> None:
    """Add Play Level to View > Navigation, beside Blender's own Walk Navigation."""
    bpy.types.VIEW3D_MT_view_navigation.append(_draw_menu_entries)


def unregister() -> None:
    """Remove Play Level from the View menu."""
    bpy.types.VIEW3D_MT_view_navigation.remove(_draw_menu_entries)
