"""The Traces panel: the active trace's settings, and its hits."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.types import Context, Menu, UILayout

from ... import jobs
from ...scene.channels.properties import channel_names, profile_names
from ...scene.traces.objects import active_trace
from ...scene.traces.properties import KINDS
from ..common import sidebar
from ..common.formatting import format_coordinates, format_direction, format_length, format_position
from ..common.layouts import (
    NO_VALUE,
    SidebarPanel,
    draw_name_property,
    draw_value_rows,
    labelled_row,
    split_column,
)
from ..common.notes import draw_note
from ..common.placeholders import object_settings
from . import lists, operators
from .overlay import can_fire

if TYPE_CHECKING:
    from ...core import Hit
    from ...jobs.traces.trace_objects import TraceObjectResult

_VECTOR_FIELDS = "Location", "Impact Point", "Normal", "Impact Normal", "Trace Start", "Trace End"
_HIT_FIELDS = (
    *("Blocking Hit", "Initial Overlap", "Penetration", "Time", "Distance", *_VECTOR_FIELDS[:4]),
    *("Material", "Surface Type", "Component", "Hit Bone Name", "Bone Name", "Item"),
    *("Element Index", "Face Index", "Cell", *_VECTOR_FIELDS[4:]),
)
"""The captions of the rows of a hit's details, which has them all for any hit and for none."""


class AddTraceMenu(Menu):
    """Add a trace, or a fan of them"""

    bl_idname = "HITSCAN_MT_add_trace"
    bl_label = "Add Trace"

    def draw(self, _context: Context) -> None:
        layout = self.layout
        layout.operator_context = "INVOKE_REGION_WIN"
        for index, (kind, label, *_) in enumerate(KINDS):
            if index:
                layout.separator()
            for origin, origin_label, _, icon, _ in operators.ORIGINS:
                button = layout.operator(
                    operators.AddTrace.bl_idname, text=f"{label} from {origin_label}", icon=icon
                )
                button.kind, button.origin = kind, origin
                button.above_cursor = button.move_together = True


class ObjectTypesMenu(Menu):
    """Choose the types of object that the trace hits"""

    bl_idname = "HITSCAN_MT_object_types"
    bl_label = "Object Types"

    def draw(self, context: Context) -> None:
        chosen = object_settings(context, active_trace(context)).trace.object_types
        for name in dict.fromkeys([*channel_names(context.scene, "OBJECT"), *chosen.keys()]):
            icon: Any = "CHECKBOX_HLT" if name in chosen else "CHECKBOX_DEHLT"
            toggle = operators.ToggleObjectType.bl_idname
            self.layout.operator(toggle, text=name, icon=icon, translate=False).object_type = name


def _active_trace_result(context: Context) -> "TraceObjectResult | None":
    """Fire the active trace object and return its result; None with no such object or kernels."""
    start = active_trace(context)
    return (
        jobs.traces.trace_objects.fire_trace_objects(context, [start])[0]
        if start and can_fire([start])
        else None
    )


def _draw_shape(column: UILayout, trace: Any) -> None:
    """Draw three rows: a fan's settings, or a trace's shape and its sizes."""
    if trace.kind == "FAN":
        for name in ("spread", "count", "color_by"):
            column.prop(trace, name)
        return
    column.prop(trace, "shape")
    if trace.shape == "BOX":
        labelled_row(column, "Half Extents")
        row = column.row(align=True)
        row.use_property_split = False
        for index in range(3):
            row.prop(trace, "half_extents", index=index, text="")
        return
    for name, shapes in (("radius", {"SPHERE", "CAPSULE"}), ("half_height", {"CAPSULE"})):
        split_column(column, enabled=trace.shape in shapes).prop(trace, name)


def _draw_filter(column: UILayout, context: Context, trace: Any) -> None:
    """Draw two rows: how a trace chooses what it sees, and the channel, profile or types."""
    column.prop(trace, "by")
    if trace.by == "CHANNEL":
        draw_name_property(column, trace, "channel", channel_names(context.scene))
    elif trace.by == "PROFILE":
        draw_name_property(column, trace, "profile", profile_names(context.scene))
    else:
        text = ", ".join(trace.object_types.keys()) or "None"
        labelled_row(column, "Types").menu(ObjectTypesMenu.bl_idname, text=text, translate=False)


def _draw_verdict(layout: UILayout, context: Context, start: Any) -> None:
    """Draw the warnings of the trace object `start`, and whether it does as expected."""
    result = _active_trace_result(context)
    warnings, text, icon = result.warnings if result else [], "", "ERROR"
    if result and start.hitscan.trace.expect != "NOTHING":
        [verdict] = jobs.checks.expectations.evaluate_expectations(context, [start])
        text = f"Fails: it {verdict.failure}" if verdict.failure else "Passes"
        icon = "CANCEL" if verdict.failure else "ERROR" if warnings else "CHECKMARK"
    draw_note(layout, context, text, *warnings, icon=icon)


class TracesPanel(SidebarPanel):
    bl_idname = sidebar.TRACES
    bl_label = "Traces"
    bl_order = sidebar.ORDER[bl_idname]
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, start = self.layout, active_trace(context)
        row = layout.row()
        row.scale_y = 1.3
        row.menu(AddTraceMenu.bl_idname, icon="EMPTY_SINGLE_ARROW")
        row.prop(context.scene.hitscan, "show_traces", text="", icon="OVERLAY")
        trace, column = (
            object_settings(context, start).trace,
            split_column(layout, enabled=bool(start)),
        )
        _draw_shape(column, trace)
        split_column(column, enabled=trace.kind != "FAN").prop(trace, "mode")
        _draw_filter(column, context, trace)
        column.separator()
        column.prop(trace, "expect")
        split_column(column, enabled=trace.expect == "BLOCKED_BY").prop(trace, "blocker")
        if start is None:
            draw_note(layout, context, "Add a trace, or drag with the toolbar's Lay Trace tool")
        else:
            _draw_verdict(layout, context, start)


class TraceOptionsPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_trace_options"
    bl_label = "Options"
    bl_parent_id = sidebar.TRACES
    bl_order = 1
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, start = self.layout, active_trace(context)
        layout.enabled = start is not None
        trace, column = object_settings(context, start).trace, split_column(layout)
        for name in ("end", "complex", "back_faces", "only", "ignore_parent"):
            column.prop(trace, name)
        lists.draw_ignored_list(layout, context, trace)
        layout.operator(operators.IgnoreSelected.bl_idname, icon="ADD")


def hit_fields(scene: bpy.types.Scene, hit: "Hit", unit: float) -> list[tuple[str, Any]]:
    """Return a (caption, value) row for each field of a hit, named as Unreal's pins are.

    A vector's value is a list of three strings. `unit` is the number of metres in one Blender unit.
    """
    material, flags = hit.physical_material, {True: "Yes", False: "No"}
    return [
        ("Blocking Hit", flags[hit.blocking_hit]),
        ("Initial Overlap", flags[hit.initial_overlap]),
        ("Penetration", format_length(scene, hit.penetration_depth / unit)),
        ("Time", f"{hit.time:.4f}"),
        ("Distance", format_length(scene, hit.distance / unit)),
        ("Location", format_position(scene, hit.location / unit)),
        ("Impact Point", format_position(scene, hit.impact_point / unit)),
        ("Normal", format_direction(hit.normal)),
        ("Impact Normal", format_direction(hit.impact_normal)),
        ("Material", material.name),
        ("Surface Type", material.surface_type),
        ("Component", hit.component),
        ("Hit Bone Name", hit.hit_bone_name or "None"),
        ("Bone Name", hit.bone_name or "None"),
        ("Item", f"{hit.item}"),
        ("Element Index", f"{hit.element_index}"),
        ("Face Index", f"{hit.face_index}"),
        *([("Cell", format_coordinates(hit.cell))] if hit.cell_material else []),
        ("Trace Start", format_position(scene, hit.trace_start / unit)),
        ("Trace End", format_position(scene, hit.trace_end / unit)),
    ]


def _hit_notes(hit: "Hit") -> list[str]:
    """Return what is unusual about a hit, as sentences."""
    notes = {
        "It has no colliders, so Unreal's simple trace would miss it": hit.mesh_fallback,
        "This chunk is unloaded, so it blocks": hit.cell_material < 0,
        "This is a back face, which Unreal would not hit": hit.back_face,
    }
    return [text for text, applies in notes.items() if applies]


class HitsPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_hits"
    bl_label = "Hits"
    bl_parent_id = sidebar.TRACES

    def draw(self, context: Context) -> None:
        result = _active_trace_result(context)
        index = lists.draw_hit_list(self.layout, context, result)
        layout: Any = self.layout
        header, body = layout.panel("HITSCAN_hit_details", default_closed=True)
        header.label(text="Details")
        if body is None:
            return
        hits = result.outcome.hits if result and result.outcome else []
        hit = hits[index] if index < len(hits) else None
        fields = {e: [NO_VALUE] * 3 if e in _VECTOR_FIELDS else NO_VALUE for e in _HIT_FIELDS}
        fields |= hit_fields(context.scene, hit, result.unit) if hit is not None else ()
        body.active = hit is not None
        draw_note(body, context, *([] if hit is None else _hit_notes(hit)))
        draw_value_rows(body, [*fields.items()])


CLASSES = (AddTraceMenu, ObjectTypesMenu, TracesPanel, HitsPanel, TraceOptionsPanel)
