"""The active object's Profile and Physical Material panels, and the scene's Channels panel."""

from typing import Any

from bpy.types import Context, Object, UILayout

from ... import jobs, stock
from ...errors import InputError, SetupError
from ...scene.channels.properties import CUSTOM, RESPONSES, channel_names, profile_names
from ...scene.common.listing import is_probe, marker_kind
from ...scene.common.roles import is_collider
from ...scene.traces.objects import active_trace
from ..common import sidebar
from ..common.formatting import as_sentence
from ..common.layouts import (
    SidebarPanel,
    draw_name_property,
    draw_paragraph,
    enable_property_split,
    labelled_row,
    split_column,
)
from ..common.placeholders import material_settings, object_settings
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
    column = split_column(layout)
    if stored is None:
        enabled = profile.enabled.replace("_", " ").title().replace("And", "and")
        for caption, text in (("Enabled", enabled), ("Object Type", profile.object_type.name)):
            labelled_row(column, caption).label(text=text, translate=False)
    else:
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


def colliding_prop(context: Context) -> Object | None:
    """Return the active prop, or None if the active object is not one that can collide."""
    prop = active_prop(context)
    if prop is None or prop.type in {"CAMERA", "LIGHT"}:
        return None
    return None if active_trace(context) or marker_kind(prop) or is_probe(prop) else prop


class ProfilePanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_collision"
    bl_label = "Profile"
    bl_parent_id = sidebar.COLLIDERS
    bl_order = 10
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        prop = colliding_prop(context)
        settings, column = (
            object_settings(context, prop),
            split_column(self.layout, enabled=bool(prop)),
        )
        draw_name_property(column, settings, "profile", [*profile_names(context.scene), CUSTOM])
        column.prop(settings, "complexity")
        column.prop(settings, "double_sided")
        row = column.row()
        row.active = bool(prop and prop.parent)
        row.prop(settings, "weld")
        self.layout.operator(operators.CopyCollision.bl_idname, icon="COPYDOWN")


class ResponsesPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_responses"
    bl_parent_id = ProfilePanel.bl_idname
    bl_label = "Responses"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        prop = colliding_prop(context)
        profile = object_settings(context, prop).profile
        known = map(str.casefold, [*profile_names(context.scene), CUSTOM])
        owner = prop if prop and profile.casefold() in known else None
        self.layout.enabled = owner is not None
        stored = owner.hitscan.custom if owner and profile == CUSTOM else None
        _draw_responses(self.layout, context, owner or stock.DEFAULT_PROFILE, stored)


class MaterialPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_material"
    bl_parent_id = sidebar.PHYSICS
    bl_label = "Physical Material"
    bl_order = 1
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        prop = colliding_prop(context)
        active = prop and context.view_layer.objects.active
        caption = "This Shape" if active and is_collider(active) else "Colliders"
        column = split_column(self.layout, enabled=bool(prop))
        column.prop(object_settings(context, active), "material", text=caption)
        material = prop and (
            active.hitscan.material or prop.hitscan.material or prop.active_material
        )
        column = split_column(self.layout.box(), enabled=bool(material))
        name = material.name if material else "Choose a material to set these"
        column.label(text=name, icon="MATERIAL", translate=False)
        for name in ("friction", "restitution", "density", "surface_type"):
            column.prop(material_settings(context, material), name)


class ChannelsPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_channels"
    bl_label = "Channels"
    bl_parent_id = sidebar.TRACES
    bl_order = 2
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
    ProfilePanel,
    ResponsesPanel,
    MaterialPanel,
    ChannelsPanel,
    OwnChannelsPanel,
    OwnProfilesPanel,
)
