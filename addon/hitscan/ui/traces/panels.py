"""The Traces panel: the active trace's settings, and its hits."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import bpy
from bpy.types import Context

from ... import jobs
from ...scene.channels.properties import channel_names, profile_names
from ...scene.traces.objects import active_trace
from ...scene.traces.properties import KINDS
from ..common.formatting import format_coordinates, format_direction, format_length, format_position
from ..common.layouts import (
    SidebarPanel,
    draw_messages,
    draw_name_property,
    draw_omitted_count,
    draw_paragraph,
    draw_trace_shape,
    draw_value_rows,
    enable_property_split,
)
from . import operators
from .overlay import can_fire

if TYPE_CHECKING:
    from ...core import Hit
    from ...jobs.traces.trace_objects import TraceObjectResult

_MAX_HITS = 32


class AddTraceMenu(bpy.types.Menu):
    """Add a trace, or a fan of them"""

    bl_idname = "HITSCAN_MT_add_trace"
    bl_label = "Add Trace"

    def draw(self, _context: Context) -> None:
        for kind, label, *_ in KINDS:
            for origin, origin_label, _, icon, _ in operators.ORIGINS:
                button = self.layout.operator(
                    operators.AddTrace.bl_idname, text=f"{label} from {origin_label}", icon=icon
                )
                button.kind, button.origin = kind, origin
            self.layout.separator()


def _active_trace_result(context: Context) -> "TraceObjectResult | None":
    """Fire the active trace object and return its result, or None if its kernels are not ready."""
    start = active_trace(context)
    return (
        jobs.traces.trace_objects.fire_trace_objects(context, [start])[0]
        if can_fire([start])
        else None
    )


def _draw_expectation(layout: Any, context: Context, start: Any) -> None:
    """Draw what the trace object `start` is expected to do, and whether it passes."""
    trace, column = start.hitscan.trace, enable_property_split(layout.column())
    column.prop(trace, "expect")
    if trace.expect == "BLOCKED_BY":
        column.prop(trace, "blocker")
    if trace.expect != "NOTHING" and can_fire([start]):
        [verdict] = jobs.checks.expectations.evaluate_expectations(context, [start])
        if verdict.failure:
            draw_paragraph(layout, context, f"Fails: it {verdict.failure}.", "CANCEL")
        else:
            draw_paragraph(layout, context, "Passes.", "CHECKMARK")


def _draw_object_types(layout: Any, context: Context, chosen: Any) -> None:
    """Draw a toggle button for each object type, pressed if the type is in `chosen`."""
    grid = layout.grid_flow(columns=2, row_major=True, even_columns=True, align=True)
    toggle = operators.ToggleObjectType.bl_idname
    for name in dict.fromkeys([*channel_names(context.scene, "OBJECT"), *chosen.keys()]):
        grid.operator(toggle, text=name, depress=name in chosen, translate=False).object_type = name


class TracesPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_traces"
    bl_label = "Traces"
    bl_order = 2

    def draw(self, context: Context) -> None:
        layout, start = self.layout, active_trace(context)
        row = layout.row()
        row.scale_y = 1.3
        row.menu(AddTraceMenu.bl_idname, icon="EMPTY_SINGLE_ARROW")
        row.prop(context.scene.hitscan, "show_traces", text="", icon="OVERLAY")
        if start is None:
            draw_paragraph(layout, context, "Add one, or drag with the toolbar's Lay Trace tool.")
            return
        trace, column = start.hitscan.trace, enable_property_split(layout.column())
        if trace.kind == "FAN":
            for name in ("spread", "count", "color_by"):
                column.prop(trace, name)
        else:
            draw_trace_shape(column, trace)
            column.prop(trace, "mode")
        column.prop(trace, "by")
        if trace.by == "CHANNEL":
            draw_name_property(column, trace, "channel", channel_names(context.scene))
        elif trace.by == "PROFILE":
            draw_name_property(column, trace, "profile", profile_names(context.scene))
        else:
            _draw_object_types(layout, context, trace.object_types)
        _draw_expectation(layout, context, start)
        if result := _active_trace_result(context):
            draw_messages(layout, context, result.warnings, "ERROR")


class _ActiveTracePanel(SidebarPanel):
    """The base of the Traces panel's sub-panels, which show only while a trace is active."""

    bl_parent_id = TracesPanel.bl_idname

    @classmethod
    def poll(cls, context: Context) -> bool:
        return active_trace(context) is not None


class TraceOptionsPanel(_ActiveTracePanel):
    bl_idname = "HITSCAN_PT_trace_options"
    bl_label = "Options"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, trace = self.layout, active_trace(context).hitscan.trace
        column = enable_property_split(layout.column())
        for name in ("end", "complex", "back_faces", "only", "ignore_parent"):
            column.prop(trace, name)
        column = layout.column(align=True)
        for index, link in enumerate(trace.ignored):
            row = column.row(align=True)
            row.prop(link, "object", text="")
            row.operator(operators.StopIgnoring.bl_idname, text="", icon="X").index = index
        column.operator(operators.IgnoreSelected.bl_idname, icon="ADD")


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


def _draw_hit(
    layout: Any, context: Context, hit: "Hit", result: "TraceObjectResult", index: int
) -> None:
    """Draw one hit as a collapsible section, with buttons that select and frame its object."""
    header, body = layout.panel(f"HITSCAN_hit_{index}", default_closed=True)
    icon: Any = "SNAP_NORMAL" if hit.blocking_hit else "SELECT_INTERSECT"
    text = f"{hit.object}, {format_length(context.scene, hit.distance / result.unit)}"
    header.label(text=text, icon=icon, translate=False)
    buttons = header.row(align=True)
    buttons.alignment = "RIGHT"
    for icon, frame in (("RESTRICT_SELECT_OFF", False), ("ZOOM_SELECTED", True)):
        button = buttons.operator(
            operators.SelectObject.bl_idname, text="", icon=icon, emboss=False
        )
        button.object, button.frame = hit.member.name, frame
    if body is None:
        return
    draw_value_rows(body, hit_fields(context.scene, hit, result.unit))
    if hit.mesh_fallback:
        draw_paragraph(
            body, context, "It has no colliders, so Unreal's simple trace would miss it."
        )
    if hit.cell_material < 0:
        draw_paragraph(body, context, "This chunk is unloaded, so it blocks.")
    if hit.back_face:
        draw_paragraph(body, context, "This is a back face, which Unreal would not hit.")


class HitsPanel(_ActiveTracePanel):
    bl_idname = "HITSCAN_PT_hits"
    bl_label = "Hits"

    def draw(self, context: Context) -> None:
        layout, result = self.layout, _active_trace_result(context)
        if result and result.fan is not None:
            hits_by_object = Counter(filter(None, result.fan.object))
            clear = len(result.fan) - hits_by_object.total()
            counts = [("Clear", clear), *hits_by_object.most_common(_MAX_HITS)]
            draw_value_rows(layout, [(name, f"{amount:,}") for name, amount in counts])
        elif result and result.outcome:
            for index, hit in enumerate(result.outcome.hits[:_MAX_HITS]):
                _draw_hit(layout, context, hit, result, index)
            draw_omitted_count(layout, len(result.outcome.hits) - _MAX_HITS)
            if not result.outcome.hits and result.outcome.blocked:
                layout.label(text="Blocked", icon="CANCEL")
            elif not result.outcome.hits:
                layout.label(text="Clear", icon="CHECKMARK")


CLASSES = (AddTraceMenu, TracesPanel, TraceOptionsPanel, HitsPanel)
