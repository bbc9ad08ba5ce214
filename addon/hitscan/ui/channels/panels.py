"""The Collision panel of the active object, and the scene's Channels panel."""

from typing import Any

from bpy.types import Context, Object, UILayout

from ... import jobs
from ...errors import InputError, SetupError
from ...scene.channels.properties import CUSTOM, RESPONSES, channel_names, profile_names
from ...scene.common.listing import is_probe, marker_kind
from ...scene.common.roles import is_collider
from ...scene.traces.objects import active_trace
from ..common.formatting import as_sentence
from ..common.layouts import (
    SidebarPanel,
    draw_name_property,
    draw_paragraph,
    draw_value_rows,
    enable_property_split,
)
from . import operators
from .operators import active_prop


def _draw_responses(layout: UILayout, context: Context, owner: Object | str, stored: Any) -> None:
    """Draw a profile's object type, and a grid of buttons for its response to each channel.

    `owner` is an object or a profile's name. `stored` is the profile's property group, or None if
    its settings cannot be edited.
    """
    try:
        profile, rows = jobs.channels.editing.responses_of(context.scene, owner)
    except (InputError, SetupError) as error:
        draw_paragraph(layout, context, as_sentence(str(error).partition(" The known")[0]), "ERROR")
        return
    if stored is None:
        enabled = profile.enabled.replace("_", " ").title().replace("And", "and")
        draw_value_rows(layout, [("Enabled", enabled), ("Object Type", profile.object_type.name)])
    else:
        column = enable_property_split(layout.column())
        column.prop(stored, "enabled")
        draw_name_property(column, stored, "object_type", channel_names(context.scene, "OBJECT"))
    for is_object_type, heading in ((False, "Traces"), (True, "Objects")):
        column = layout.column(align=True)
        _draw_grid_row(column, heading, [label for _, label, _, _ in RESPONSES])
        for channel, _, response in (row for row in rows if row[1] == is_object_type):
            buttons = _draw_grid_row(column, channel, [])
            for value, *_ in RESPONSES:
                is_current = value == response
                button = buttons.operator(
                    operators.SetResponse.bl_idname,
                    text=" ",
                    depress=is_current,
                    icon="CHECKMARK" if is_current else "BLANK1",
                )
                button.channel, button.response = channel, value
                button.profile = owner if isinstance(owner, str) else ""


def _draw_grid_row(column: UILayout, caption: str, headings: list[str]) -> UILayout:
    """Draw a row of the response grid, and return the layout to the right of its caption.

    With `headings`, the row is a greyed-out header. Without, the caller fills it with buttons.
    """
    split = column.split(factor=0.37, align=True)
    split.active = not headings
    split.label(text=caption, translate=False)
    row = split.row(align=True)
    for heading in headings:
        row.label(text=heading)
    return row


class PropPanel(SidebarPanel):
    """The base of panels that are shown only when the active object is one that can collide."""

    @classmethod
    def poll(cls, context: Context) -> bool:
        prop = active_prop(context)
        if prop is None or prop.type in {"CAMERA", "LIGHT"}:
            return False
        return not (active_trace(context) or marker_kind(prop) or is_probe(prop))


class CollisionPanel(PropPanel):
    bl_idname = "HITSCAN_PT_collision"
    bl_label = "Collision"
    bl_order = 1
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, prop = enable_property_split(self.layout), active_prop(context)
        settings = prop.hitscan
        draw_name_property(layout, settings, "profile", [*profile_names(context.scene), CUSTOM])
        layout.prop(settings, "complexity")
        column = layout.column()
        column.prop(settings, "double_sided")
        row = column.row()
        row.active = prop.parent is not None
        row.prop(settings, "weld")
        layout.operator(operators.CopyCollision.bl_idname, icon="COPYDOWN")


class ResponsesPanel(PropPanel):
    bl_idname = "HITSCAN_PT_responses"
    bl_parent_id = CollisionPanel.bl_idname
    bl_label = "Responses"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        prop = active_prop(context)
        stored = prop.hitscan.custom if prop.hitscan.profile == CUSTOM else None
        _draw_responses(self.layout, context, prop, stored)


class MaterialPanel(PropPanel):
    bl_idname = "HITSCAN_PT_material"
    bl_parent_id = CollisionPanel.bl_idname
    bl_label = "Physical Material"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, active = enable_property_split(self.layout), context.view_layer.objects.active
        prop = active_prop(context)
        caption = "This Shape" if is_collider(active) else "Colliders"
        layout.prop(active.hitscan, "material", text=caption)
        material = active.hitscan.material or prop.hitscan.material or prop.active_material
        if material is None:
            advice = "Give the object a material, or choose one here, to set its friction."
            draw_paragraph(layout, context, advice)
            return
        column = layout.box().column()
        column.label(text=material.name, icon="MATERIAL", translate=False)
        for name in ("friction", "restitution", "density", "surface_type"):
            column.prop(material.hitscan, name)


class ChannelsPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_channels"
    bl_label = "Channels"
    bl_order = 8
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, settings = self.layout, context.scene.hitscan
        layout.operator(operators.ImportIni.bl_idname, icon="IMPORT")
        layout.prop(settings, "match_unreal")
        layout.prop(settings, "show_responses")
        if settings.show_responses:
            column = enable_property_split(layout.column())
            draw_name_property(column, settings, "response_channel", channel_names(context.scene))
            legend = layout.row()
            for text, colour in (("Block", "01"), ("Overlap", "06"), ("Ignore", "05")):
                icon: Any = f"COLLECTION_COLOR_{colour}"
                legend.label(text=text, icon=icon)


def _draw_list(layout: UILayout, settings: Any, item_name: str, add: Any, remove: Any) -> Any:
    """Draw the scene's list of channels or profiles, with buttons that add and remove an item.

    `item_name` is "channel" or "profile". Return the active item, or None if there is none.
    """
    row = layout.row()
    row.template_list(
        "UI_UL_list",
        f"hitscan_{item_name}s",
        settings,
        f"{item_name}s",
        settings,
        f"active_{item_name}",
        rows=3,
    )
    buttons = row.column(align=True)
    buttons.operator(add.bl_idname, text="", icon="ADD")
    buttons.operator(remove.bl_idname, text="", icon="REMOVE")
    entries, index = getattr(settings, f"{item_name}s"), getattr(settings, f"active_{item_name}")
    return entries[index] if 0 <= index < len(entries) else None


class OwnChannelsPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_own_channels"
    bl_parent_id = ChannelsPanel.bl_idname
    bl_label = "Your Channels"

    def draw(self, context: Context) -> None:
        buttons = operators.AddChannel, operators.RemoveChannel
        if channel := _draw_list(self.layout, context.scene.hitscan, "channel", *buttons):
            column = enable_property_split(self.layout.column())
            column.prop(channel, "kind")
            column.prop(channel, "default")


class OwnProfilesPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_own_profiles"
    bl_parent_id = ChannelsPanel.bl_idname
    bl_label = "Your Profiles"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        buttons = operators.AddProfile, operators.RemoveProfile
        if profile := _draw_list(self.layout, context.scene.hitscan, "profile", *buttons):
            _draw_responses(self.layout, context, profile.name, profile)


CLASSES = (
    CollisionPanel,
    ResponsesPanel,
    MaterialPanel,
    ChannelsPanel,
    OwnChannelsPanel,
    OwnProfilesPanel,
)
