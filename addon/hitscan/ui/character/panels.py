"""The sidebar's Play panel, and the Player panel with the player's settings."""

from bpy.types import Context

from ...scene.channels.properties import channel_names
from ..common import sidebar
from ..common.layouts import (
    SidebarPanel,
    draw_auto_property,
    draw_main_button,
    draw_name_property,
    enable_property_split,
)
from .operators import PlayLevel


class PlayPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_play"
    bl_label = "Play"
    bl_parent_id = sidebar.CHECKS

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
    bl_parent_id = sidebar.CHECKS
    bl_order = 1
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, stored = enable_property_split(self.layout), context.scene.hitscan.checks
        column = layout.column(align=True)
        for name in ("radius", "height", "step_height", "max_slope"):
            column.prop(stored, name)
        column = layout.column()
        column.prop(stored, "speed")
        for name in ("jump_height", "crouch_height"):  # at 0, Play Level takes the engine's
            draw_auto_property(column, stored, name)
        layout.prop(stored, "rules")
        draw_name_property(layout, stored, "channel", channel_names(context.scene))


CLASSES = (PlayPanel, PlayerPanel)
