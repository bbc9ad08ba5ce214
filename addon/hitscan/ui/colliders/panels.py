"""The sidebar's Colliders panel."""

from typing import Any

from bpy.types import Context, Object, UILayout

from ...scene.colliders.imported.adoption import adoptable_count
from ...scene.colliders.ownership import colliders_of
from ...scene.colliders.provenance import is_hand_edited
from ...scene.common.armatures import armature_of
from ...scene.common.roles import is_collider
from ...scene.properties import SHAPES
from ...wording import format_count
from ..channels.operators import active_prop
from ..common.formatting import format_length
from ..common.layouts import (
    SidebarPanel,
    draw_omitted_count,
    draw_paragraph,
    draw_value_rows,
    enable_property_split,
)
from .operators import (
    AdoptColliders,
    ColorColliders,
    ConvertToColliders,
    RemoveColliders,
    draw_fit_settings,
)

_ICONS: dict[str, Any] = {name: icon for name, _, _, icon, _ in SHAPES}
_MAX_ROWS = 16
_NON_COLLIDING_TYPES = {"CAMERA", "LIGHT"}


def _selected_prop(context: Context) -> Object | None:
    """Return the active prop, or None if there is none or nothing is selected."""
    return active_prop(context) if context.selected_objects else None


def _draw_fit_error(layout: UILayout, context: Context, prop: Object) -> None:
    """Draw a prop's number of colliders, and the errors that were measured at its last fit."""
    rows = [("Shapes", f"{len(colliders_of(prop)):,}")]
    if prop.hitscan.is_property_set("fit_error"):
        stick_out, stand_off, *_ = (
            format_length(context.scene, each) for each in prop.hitscan.fit_error
        )
        rows += [("Sticks Out", stick_out), ("Stands Off", stand_off)]
    draw_value_rows(layout, rows)
    if len(rows) > 1 and any(is_hand_edited(each, prop) for each in colliders_of(prop)[:_MAX_ROWS]):
        draw_paragraph(
            layout, context, "That was at the last fit. Check Scene measures your edits."
        )


def _draw_display_toggles(row: UILayout, context: Context) -> None:
    """Draw the toggles that show colliders, and that draw wireframes in their objects' colours.

    In the theme's colour, which is Blender's default, a wireframe is black on dark grey.
    """
    row.prop(context.scene.hitscan, "show_colliders")
    is_coloured = context.space_data.shading.wireframe_color_type == "OBJECT"
    row.operator(ColorColliders.bl_idname, text="", icon="COLOR", depress=is_coloured)


def _draw_collision_summary(layout: UILayout, context: Context, active: Object) -> None:
    """Draw what the active object collides as: its colliders, an armature's hitboxes or
    its mesh.
    """
    prop = _selected_prop(context)
    if is_collider(active) and (prop is None or is_collider(prop)):
        advice = "This collider is not the child of a prop, so it does not collide."
        draw_paragraph(layout, context, advice, "ERROR")
    elif colliders_of(prop):
        _draw_fit_error(layout, context, prop)
    elif (armature := armature_of(prop)) and colliders_of(armature):
        draw_paragraph(layout, context, f"It collides as the hitboxes of '{armature.name}'.")
    elif prop.type not in {*_NON_COLLIDING_TYPES, "ARMATURE", "EMPTY"}:
        is_strict = context.scene.hitscan.match_unreal
        result = "only complex traces hit it" if is_strict else "it collides as its mesh"
        draw_paragraph(layout, context, f"'{prop.name}' has no colliders, so {result}.")


class CollidersPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_colliders"
    bl_label = "Colliders"

    def draw(self, context: Context) -> None:
        layout, convert, active = self.layout, ConvertToColliders.bl_idname, context.active_object
        row = layout.row(align=True)
        row.scale_y = 1.3
        is_editing = context.mode == "EDIT_MESH"
        text = "Fit Selected Faces" if is_editing else ConvertToColliders.bl_label
        row.operator(convert, text=text, icon="SHADERFX")
        row.operator_menu_enum(convert, "shape", text="", icon="DOWNARROW_HLT")
        if active and not is_editing and (active.type == "ARMATURE" or armature_of(active)):
            layout.operator(convert, text="Make Hitboxes", icon="BONE_DATA").per = "BONE"
        if adoptable := adoptable_count(context):
            text = f"Adopt {format_count(adoptable, 'Collider')}"
            layout.operator(AdoptColliders.bl_idname, text=text, icon="IMPORT")
        layout.operator(RemoveColliders.bl_idname, icon="X")
        _draw_display_toggles(layout.row(), context)
        if active and context.selected_objects:
            _draw_collision_summary(layout, context, active)
        elif any(each.type not in _NON_COLLIDING_TYPES for each in context.view_layer.objects):
            draw_paragraph(layout, context, "Select objects to give them colliders.")
        else:
            draw_paragraph(layout, context, "Begin with a mesh: add one, or use File > Import.")


class ShapesPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_collider_shapes"
    bl_label = "Shapes"
    bl_parent_id = CollidersPanel.bl_idname
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return bool((prop := _selected_prop(context)) and colliders_of(prop))

    def draw(self, context: Context) -> None:
        prop, column = _selected_prop(context), self.layout.column(align=True)
        colliders = colliders_of(prop)
        for collider in colliders[:_MAX_ROWS]:
            row, settings = column.row(align=True), collider.hitscan
            row.label(text=collider.name, icon=_ICONS[settings.shape], translate=False)
            if is_hand_edited(collider, prop):
                row.label(text="", icon="GREASEPENCIL")
            else:
                icon: Any = "PINNED" if settings.pinned else "UNPINNED"
                row.prop(settings, "pinned", text="", icon=icon, emboss=False)
        draw_omitted_count(column, len(colliders) - _MAX_ROWS)


class FitSettingsPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_collider_settings"
    bl_label = "Settings"
    bl_order = 1
    bl_parent_id = CollidersPanel.bl_idname
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        draw_fit_settings(enable_property_split(self.layout), context.scene.hitscan.fit)


CLASSES = (CollidersPanel, ShapesPanel, FitSettingsPanel)
