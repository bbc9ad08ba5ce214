"""The sidebar's Checks panel."""

from typing import Any

from bpy.types import Context, UILayout

from .. import jobs
from ..formats.messages import count
from ..formats.reports.checked import tally
from ..scene.channel_properties import channel_names
from ..scene.check_properties import MARKERS
from ..scene.listing import marker_kind, markers_in
from ..scene.trace_objects import expecting
from . import check_operators as operators
from . import finding_list
from .layouts import (
    SidebarPanel,
    compile_progress,
    facts,
    main_button,
    messages,
    named_choice,
    paragraph,
    split_layout,
)
from .trace_overlay import are_ready
from .wording import sentence

_ROWS = 3, 8


def _draw_traces(layout: UILayout, context: Context) -> None:
    """They are fired as the level is edited."""
    starts = expecting(context)
    if starts and are_ready(starts):
        verdicts = jobs.checks.expectations.verdicts(context, starts)
        failed = [f"'{each.fired.name}' {each.failure}." for each in verdicts if each.failure]
        layout.label(
            text=f"{len(starts) - len(failed):,} of {count(len(starts), 'trace')} as expected",
            icon="CANCEL" if failed else "CHECKMARK",
        )
        messages(layout, context, failed, "BLANK1")


def _draw_active(layout: UILayout, context: Context, results: Any) -> None:
    finding, index = finding_list.active_finding(context), finding_list.rows_of(context).active
    if finding is None:
        return
    copies = f" So it is with {count(len(finding.objects) - 1, 'copy', 'copies')}." * (
        len(finding.objects) > 1
    )
    paragraph(
        layout, context, sentence(finding.message) + copies, finding_list.icon_of(results, finding)
    )
    row, is_accepted = layout.row(align=True), finding in results.accepted
    if mend := jobs.checks.findings.mend_for(context, finding):
        row.operator(operators.MendFinding.bl_idname, text=mend, icon="TOOL_SETTINGS").index = index
    if finding.position is not None:
        button = row.operator(
            operators.AcceptFinding.bl_idname,
            text="Accepted" if is_accepted else "Accept",
            icon="CHECKMARK",
            depress=is_accepted,
        )
        button.index, button.accepted = index, not is_accepted


def _draw_results(layout: UILayout, context: Context, results: Any) -> None:
    results.keep_up(context.scene)
    counts, state = results.counts, finding_list.rows_of(context)
    layout.label(text=tally(counts), icon="CANCEL" if counts["errors"] else "CHECKMARK")
    if results.key != jobs.checks.running.key_of(context):
        paragraph(layout, context, "The level has changed since.", "FILE_REFRESH")
    if results.findings and len(state.rows) == len(results.findings):
        rows = min(max(len(state.rows), _ROWS[0]), _ROWS[1])
        layout.template_list(
            finding_list.FindingList.bl_idname, "", state, "rows", state, "active", rows=rows
        )
        _draw_active(layout, context, results)
    messages(layout, context, list(map(sentence, results.subject.warnings)), "INFO")
    row = layout.row(align=True)
    for name in ("show_labels", "show_heat", "show_walk"):
        row.prop(context.scene.hitscan.checks, name, toggle=True)
    layout.operator(operators.SaveReport.bl_idname, icon="EXPORT")


class ChecksPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_checks"
    bl_label = "Checks"
    bl_options = {"DEFAULT_CLOSED"}
    bl_order = 1

    def draw(self, context: Context) -> None:
        layout, results = self.layout, finding_list.results_of(context)
        main_button(layout, operators.CheckLevel, "VIEWZOOM")
        compile_progress(layout)
        row = layout.row(align=True)
        icon: Any
        for kind, label, _, icon, _ in MARKERS:
            row.operator(operators.AddMarker.bl_idname, text=f"Add {label}", icon=icon).kind = kind
        if not any(marker_kind(each) == "START" for each in markers_in(context)):
            paragraph(
                layout, context, "To walk the level, put the 3D cursor on a floor and add a start."
            )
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
        column = self.settings(
            context, "player", "radius", "height", "step_height", "max_slope", "spacing"
        )
        named_choice(column, context.scene.hitscan.checks, "channel", channel_names(context.scene))
        results = finding_list.results_of(context)
        if results and results.walk:
            facts(
                self.layout,
                [
                    ("Reached", f"{results.walk.area:,.0f} m²"),
                    ("Sweeps", f"{results.walk.sweep_count:,}"),
                ],
            )


CLASSES = (ChecksPanel, AuditPanel, WalkPanel)
