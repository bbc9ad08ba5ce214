"""The sidebar's Colliders panel. Each part keeps its height, whatever is selected."""

from typing import Any

from bpy.types import Context, Object, UILayout

from ...scene.colliders.duplicates import has_own_colliders
from ...scene.colliders.imported.adoption import adoptable_count
from ...scene.colliders.ownership import colliders_of
from ...scene.colliders.provenance import is_hand_edited
from ...scene.colliders.sharer_counts import duplicate_count, sharer_count
from ...scene.colliders.size_properties import DIMENSIONS_BY_KIND
from ...scene.common.armatures import armature_of
from ...scene.common.roles import has_stored, is_collider
from ...scene.common.versions import is_editable
from ...wording import format_count
from ..channels.panels import colliding_prop
from ..common import sidebar
from ..common.formatting import format_length
from ..common.layouts import (
    NO_VALUE,
    SidebarPanel,
    draw_fixed_rows,
    enable_property_split,
    labelled_row,
    split_column,
)
from ..common.notes import draw_note
from ..common.placeholders import object_settings
from . import lists, overlay
from .edit_operators import (
    PRIMITIVES,
    AddCollider,
    ChangeColliderShape,
    CopyColliders,
    MergeColliders,
    MirrorColliders,
)
from .gizmos import resizable_collider
from .operators import (
    AdoptColliders,
    ColorColliders,
    ConvertToColliders,
    RemoveColliders,
    draw_fit_settings,
)
from .sharing_operators import MakeCollidersSingleUser, ShareColliders
from .split_operator import SplitCollider

_MAX_COMPARED = 16
"""The most colliders that a redraw compares with how they were fitted."""
_NON_COLLIDING_TYPES = {"CAMERA", "LIGHT"}
_WITHOUT_VERTICES = {"SPHERE", "CAPSULE", "VOXELS"}
_SIZE_CAPTIONS = "Size X", "Y", "Z"


def _selected_prop(context: Context) -> Object | None:
    """Return the active prop, or None if there is none or nothing is selected."""
    is_chosen = context.mode == "EDIT_MESH" or context.selected_objects
    return colliding_prop(context) if is_chosen else None


def _cell(row: UILayout, *, enabled: Any) -> UILayout:
    """Return a part of an aligned row that is greyed out and locked unless `enabled`."""
    cell = row.row(align=True)
    cell.enabled = bool(enabled)
    return cell


def _draw_fitting(layout: UILayout, context: Context) -> None:
    """Draw the main button with the choice of detail, and the other ways to get colliders."""
    convert, active = ConvertToColliders.bl_idname, context.active_object
    column, is_editing = layout.column(align=True), context.mode == "EDIT_MESH"
    row = column.row(align=True)
    row.scale_y = 1.3
    text = "Fit Selected Faces" if is_editing else ConvertToColliders.bl_label
    row.operator(convert, text=text, icon="SHADERFX")
    row.operator_menu_enum(convert, "shape", text="", icon="DOWNARROW_HLT")
    column.row(align=True).prop(context.scene.hitscan.fit, "detail", expand=True)

    row, adoptable = layout.row(align=True), adoptable_count(context)
    is_rig = active and not is_editing and (active.type == "ARMATURE" or armature_of(active))
    _cell(row, enabled=is_rig).operator(convert, text="Hitboxes", icon="BONE_DATA").per = "BONE"
    text = f"Adopt {adoptable:,}" if adoptable else "Adopt"
    _cell(row, enabled=adoptable).operator(AdoptColliders.bl_idname, text=text, icon="IMPORT")


def _draw_editing(layout: UILayout, context: Context) -> None:
    """Draw the tools that add a shape, and those that change the shapes that are there."""
    split = layout.split(factor=0.2, align=True)
    split.label(text="Add")
    buttons = split.grid_flow(
        row_major=True, columns=len(PRIMITIVES), even_columns=True, align=True
    )
    icon: Any
    for shape, _, _, icon, _ in PRIMITIVES:
        buttons.operator(AddCollider.bl_idname, text="", icon=icon).shape = shape

    grid = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
    can_edit = SplitCollider.poll(context)
    _cell(grid, enabled=can_edit).operator_menu_enum(
        MergeColliders.bl_idname, "shape", text="Merge"
    )
    grid.operator(SplitCollider.bl_idname, text="Split")
    for operator, name, text in (
        (ChangeColliderShape, "shape", "Change"),
        (MirrorColliders, "axis", "Mirror"),
    ):
        _cell(grid, enabled=can_edit).operator_menu_enum(operator.bl_idname, name, text=text)
    grid.operator(CopyColliders.bl_idname, text="Copy", icon="COPYDOWN")
    grid.operator(RemoveColliders.bl_idname, text="Remove", icon="X")


def _draw_sharing(row: UILayout, context: Context) -> None:
    """Draw how many linked duplicates share the prop's colliders, and a button to change that."""
    prop = _selected_prop(context)
    is_own = prop is not None and has_own_colliders(prop) and duplicate_count(prop) > 0
    sharers, label = sharer_count(prop) if prop else 0, row.row()
    label.active = bool(sharers or is_own)
    if sharers:
        label.label(text=f"Shared with {format_count(sharers, 'Duplicate')}", icon="LINKED")
    else:
        label.label(text="Single User" if is_own else "Not Shared", icon="UNLINKED")
    if is_own:
        row.operator(ShareColliders.bl_idname, text="", icon="LINKED")
    else:
        row.operator(MakeCollidersSingleUser.bl_idname, text="", icon="DUPLICATE")


def _draw_display_toggles(row: UILayout, context: Context) -> None:
    """Draw the toggles that show colliders, draw them solid, and colour their wireframes.

    In the theme's colour, which is Blender's default, a wireframe is black on dark grey.
    """
    settings = context.scene.hitscan
    row.prop(settings, "show_colliders")
    styles = row.row(align=True)
    styles.active = settings.show_colliders
    styles.prop(settings, "show_solid", text="", icon="SHADING_SOLID")
    is_coloured = context.space_data.shading.wireframe_color_type == "OBJECT"
    styles.operator(ColorColliders.bl_idname, text="", icon="COLOR", depress=is_coloured)


def _describe_prop(context: Context, prop: Object) -> str:
    """Return what a prop collides as: its colliders, an armature's hitboxes or its mesh."""
    if colliders := colliders_of(prop):
        counted = (each.data for each in colliders if each.hitscan.shape not in _WITHOUT_VERTICES)
        return overlay.describe_counts(len(colliders), sum(len(each.vertices) for each in counted))
    if (armature := armature_of(prop)) and colliders_of(armature):
        return f"it collides as the hitboxes of '{armature.name}'"
    if prop.type in {"ARMATURE", "EMPTY"}:
        return ""
    is_strict = context.scene.hitscan.match_unreal
    result = "only complex traces hit it" if is_strict else "it collides as its mesh"
    return f"'{prop.name}' has no colliders, so {result}"


def _draw_summary(layout: UILayout, context: Context) -> None:
    """Draw a note on what the selection collides as, or on what to do next."""
    active, icon = context.active_object, "INFO"
    if not (active and (context.selected_objects or context.mode == "EDIT_MESH")):
        has_props = any(e.type not in _NON_COLLIDING_TYPES for e in context.view_layer.objects)
        text = "begin with a mesh: add one, or use File > Import"
        text = "select objects to give them colliders" if has_props else text
    elif is_collider(active) and (active.parent is None or is_collider(active.parent)):
        text, icon = "this collider is not the child of a prop, so it does not collide", "ERROR"
    else:
        text = _describe_prop(context, prop) if (prop := _selected_prop(context)) else ""
    limit = "" if overlay.is_complete(context) else "there are too many colliders to draw all solid"
    draw_note(layout, context, text, limit, icon=icon)


class CollidersPanel(SidebarPanel):
    bl_idname = sidebar.COLLIDERS
    bl_label = "Colliders"
    bl_order = sidebar.ORDER[bl_idname]

    def draw(self, context: Context) -> None:
        _draw_fitting(self.layout, context)
        _draw_editing(self.layout, context)
        _draw_sharing(self.layout.row(), context)
        _draw_display_toggles(self.layout.row(), context)
        _draw_summary(self.layout, context)


class SizePanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_collider_size"
    bl_label = "Size"
    bl_parent_id = sidebar.COLLIDERS
    bl_order = 1

    def draw(self, context: Context) -> None:
        """Draw three rows, for the dimensions of the active collider or in place of them."""
        collider = resizable_collider(context)
        is_open = collider and is_editable(collider) and not collider.override_library
        column = split_column(
            self.layout, enabled=bool(is_open and collider.mode == "OBJECT"), align=True
        )
        names = DIMENSIONS_BY_KIND[collider.hitscan.shape] if collider else ()
        for index, caption in enumerate(_SIZE_CAPTIONS):
            if not collider:
                labelled_row(column, caption).label(text=NO_VALUE)
            elif names == ("size",):
                labelled_row(column, caption).prop(collider, "hitscan_size", index=index, text="")
            elif index < len(names):
                row = labelled_row(column, names[index].title())
                row.prop(collider, f"hitscan_{names[index]}", text="")
            else:
                labelled_row(column, "").label(text="")


class ShapesPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_collider_shapes"
    bl_label = "Shapes"
    bl_parent_id = sidebar.COLLIDERS
    bl_order = 2
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, prop = self.layout, _selected_prop(context)
        lists.draw_collider_list(layout, context, prop)
        colliders, errors = colliders_of(prop) if prop else [], []
        row = labelled_row(layout, "Fitted As")
        is_recorded = bool(colliders) and has_stored(prop, "fitted_with", "shape")
        row.enabled = is_recorded and is_editable(prop)
        if is_recorded:
            row.prop(prop.hitscan.fitted_with, "shape", text="")
        else:
            row.label(text=NO_VALUE)
        if colliders and prop.hitscan.is_property_set("fit_error"):
            errors = [format_length(context.scene, each) for each in prop.hitscan.fit_error[:2]]
        draw_fixed_rows(layout, ("Sticks Out", "Stands Off"), errors)
        is_edited = errors and any(is_hand_edited(e, prop) for e in colliders[:_MAX_COMPARED])
        advice = "that was at the last fit. Check Scene measures your edits"
        draw_note(layout, context, advice if is_edited else "")


class LeaveOutPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_collider_exclusions"
    bl_label = "Leave Out"
    bl_parent_id = sidebar.COLLIDERS
    bl_order = 3
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        prop = _selected_prop(context)
        has_groups = prop is not None and prop.type == "MESH"
        row = labelled_row(self.layout, "Vertex Group")
        row.enabled = has_groups and is_editable(prop)
        if has_groups:
            row.prop_search(prop.hitscan, "exclude_group", prop, "vertex_groups", text="")
        else:
            row.prop(object_settings(context, None), "exclude_group", text="", icon="GROUP_VERTEX")
        self.layout.label(text="Materials")
        lists.draw_material_list(self.layout, context, prop)


class FitSettingsPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_collider_settings"
    bl_label = "Settings"
    bl_parent_id = sidebar.COLLIDERS
    bl_order = 4
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        draw_fit_settings(enable_property_split(self.layout), context.scene.hitscan.fit)


CLASSES = (CollidersPanel, SizePanel, ShapesPanel, LeaveOutPanel, FitSettingsPanel)
