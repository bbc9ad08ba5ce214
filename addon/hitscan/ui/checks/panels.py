"""The sidebar's Checks panel."""

from typing import Any

from bpy.types import Context, UILayout

from ... import jobs
from ...formats.messages import count
from ...formats.reports.checked import tally
from ...scene.channels.properties import channel_names
from ...scene.checks.properties import MARKERS
from ...scene.common.listing import marker_kind, markers_in
from ...scene.traces.objects import expecting
from ..common.layouts import (
    SidebarPanel,
    facts,
    main_button,
    messages,
    named_choice,
    paragraph,
    split_layout,
)
from ..common.wording import sentence
from ..traces.overlay import are_ready
from . import finding_list, operators

_ROWS = 3, 8


def _draw_traces(layout: UILayout, context: Context) -> None:
    """They are fired as the level is edited."""
    starts = expecting(context)
    if starts and are_ready(starts):
        verdicts = jobs.checks.expectations.evaluate_expectations(context, starts)
        failed = [f"'{each.result.name}' {each.failure}" for each in verdicts if each.failure]
        layout.label(
            text=f"{len(starts) - len(failed):,} of {count(len(starts), 'trace')} as expected",
            icon="CANCEL" if failed else "CHECKMARK",
        )
        messages(layout, context, failed, "BLANK1")


def _draw_active(layout: UILayout, context: Context, results: Any) -> None:
    finding, index = finding_list.active_finding(context), finding_list.rows_of(context).active
    if finding is None:
        return
    text = sentence(finding.message)
    if len(finding.objects) > 1:
        text += f" So it is with {count(len(finding.objects) - 1, 'copy', 'copies')}."
    paragraph(layout, context, text, finding_list.icon_of(results, finding))
    row, is_accepted = layout.row(align=True), finding in results.accepted
    if mend := jobs.checks.findings.available_fix(context, finding):
        row.operator(operators.MendFinding.bl_idname, text=mend, icon="TOOL_SETTINGS").index = index
    if finding.position is not None:
        button = row.operator(
            operators.AcceptFinding.bl_idname,
            text="Accepted" if is_accepted else "Accept",
            icon="CHECKMARK",
            depress=is_accepted,
        )
        button.index, button.accepted = index, not is_accepted


def _draw_list(layout: UILayout, results: Any, state: Any) -> None:
    """A level has many objects without colliders, so their warnings are folded into one line."""
    folded = sum(map(finding_list.is_folded, results.findings))
    if listed := len(results.findings) - (0 if state.show_folded else folded):
        rows, kind = min(max(listed, _ROWS[0]), _ROWS[1]), finding_list.FindingList.bl_idname
        layout.template_list(kind, "", state, "rows", state, "active", rows=rows)
    if folded:
        icon: Any = "DOWNARROW_HLT" if state.show_folded else "RIGHTARROW"
        row, text = layout.row(), f"{folded:,} without colliders"
        row.alignment = "LEFT"
        row.prop(state, "show_folded", text=text, icon=icon, emboss=False)


def _draw_results(layout: UILayout, context: Context, results: Any) -> None:
    results.refresh_after_undo(context.scene)
    counts, state = results.counts, finding_list.rows_of(context)
    layout.label(text=tally(counts), icon="CANCEL" if counts["errors"] else "CHECKMARK")
    if results.inputs_key != jobs.checks.scene_checks.current_inputs_key(context):
        paragraph(layout, context, "The scene has changed since.", "FILE_REFRESH")
    if results.findings and len(state.rows) == len(results.findings):
        _draw_list(layout, results, state)
        _draw_active(layout, context, results)
    messages(layout, context, results.subject.warnings, "INFO")
    row = layout.row(align=True)
    for name in ("show_labels", "show_heat", "show_walk"):
        row.prop(context.scene.hitscan.checks, name, toggle=True)
    layout.operator(operators.SaveReport.bl_idname, icon="EXPORT")


class ChecksPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_checks"
    bl_label = "Checks"
    bl_order = 3

    def draw(self, context: Context) -> None:
        layout, results = self.layout, finding_list.results_of(context)
        main_button(layout, operators.CheckScene, "VIEWZOOM")
        row = layout.row(align=True)
        icon: Any
        for kind, label, _, icon, _ in MARKERS:
            row.operator(operators.AddMarker.bl_idname, text=f"Add {label}", icon=icon).kind = kind
        if not (results or any(marker_kind(each) == "START" for each in markers_in(context))):
            advice = "To walk a level, put the 3D cursor on a floor and add a start."
            paragraph(layout, context, advice)
        _draw_traces(layout, context)
        if results:
            _draw_results(layout, context, results)


class _Check(SidebarPanel):
    bl_parent_id = ChecksPanel.bl_idname
    bl_options = {"DEFAULT_CLOSED"}
    switch = ""

    def draw_header(self, context: Context) -> None:
        self.layout.prop(context.scene.hitscan.checks, self.switch, text="")

    def settings(self, context: Context, *names: str) -> UILayout:
        column, stored = split_layout(self.layout.column()), context.scene.hitscan.checks
        column.active = getattr(stored, self.switch)
        for name in names:
            column.prop(stored, name)
        return column


class AuditPanel(_Check):
    bl_idname = "HITSCAN_PT_audit"
    bl_label = "Audit"
    switch = "use_audit"

    def draw(self, context: Context) -> None:
        self.settings(context, "tolerance", "max_vertices", "max_shapes")


class WalkPanel(_Check):
    bl_idname = "HITSCAN_PT_walk"
    bl_label = "Walk Test"
    switch = "use_walk"

    def draw(self, context: Context) -> None:
        sizes = "radius", "height", "step_height", "max_slope", "spacing"
        column = self.settings(context, "player", *sizes)
        named_choice(column, context.scene.hitscan.checks, "channel", channel_names(context.scene))
        results = finding_list.results_of(context)
        if results and results.walk:
            area, sweeps = results.walk.area, results.walk.sweep_count
            facts(self.layout, [("Reached", f"{area:,.0f} m²"), ("Sweeps", f"{sweeps:,}")])


CLASSES = (ChecksPanel, AuditPanel, WalkPanel)
