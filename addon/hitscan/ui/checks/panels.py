"""The sidebar's Checks panel."""

from typing import Any

from bpy.types import Context, UILayout

from ... import jobs
from ...defaults import BLOCKED_KINDS
from ...formats.reports.checked import format_finding_counts
from ...scene.checks.properties import MARKERS
from ...scene.common.listing import starts_in
from ...scene.traces.objects import traces_with_expectations
from ...wording import format_count, format_run
from ..common.background import jobs_holding_scene
from ..common.formatting import as_sentence
from ..common.layouts import (
    SidebarPanel,
    draw_main_button,
    draw_messages,
    draw_paragraph,
    draw_value_rows,
    enable_property_split,
)
from ..common.preferences import godot_path
from ..traces.overlay import can_fire
from . import finding_list, operators

_LIST_ROW_RANGE = 3, 8
"""The least and the greatest height of the findings list, in rows."""


def _draw_expectations(layout: UILayout, context: Context) -> None:
    """Draw how many trace objects meet their expectations, and why the others fail.

    The traces are fired as the level is edited, without waiting for Check Scene.
    """
    starts = traces_with_expectations(context)
    if starts and can_fire(starts):
        verdicts = jobs.checks.expectations.evaluate_expectations(context, starts)
        failed = [f"'{each.result.name}' {each.failure}" for each in verdicts if each.failure]
        layout.label(
            text=f"{len(starts) - len(failed):,} of "
            f"{format_count(len(starts), 'trace')} as expected",
            icon="CANCEL" if failed else "CHECKMARK",
        )
        draw_messages(layout, context, failed, "BLANK1")


def _draw_active_finding(layout: UILayout, context: Context, results: Any) -> None:
    """Draw the highlighted finding's message, with the buttons that fix or accept it."""
    finding, index = finding_list.active_finding(context), finding_list.list_state(context).active
    if finding is None:
        return
    text = as_sentence(finding.message)
    if len(finding.objects) > 1 and finding.kind not in BLOCKED_KINDS:
        text += f" So it is with {format_count(len(finding.objects) - 1, 'copy', 'copies')}."
    draw_paragraph(layout, context, text, finding_list.finding_icon(results, finding))
    row, is_accepted = layout.row(align=True), finding in results.accepted
    if fix := jobs.checks.findings.available_fix(context, finding):
        row.operator(operators.FixFinding.bl_idname, text=fix, icon="TOOL_SETTINGS").index = index
    if finding.position is not None:
        button = row.operator(
            operators.AcceptFinding.bl_idname,
            text="Accepted" if is_accepted else "Accept",
            icon="CHECKMARK",
            depress=is_accepted,
        )
        button.index, button.accepted = index, not is_accepted


def _draw_finding_list(layout: UILayout, results: Any, state: Any) -> None:
    """Draw the list of findings, and a toggle for the warnings about objects without colliders.

    A level has many such objects, so their warnings are folded into one line by default.
    """
    folded = sum(map(finding_list.is_folded, results.findings))
    if listed := len(results.findings) - (0 if state.show_folded else folded):
        rows = min(max(listed, _LIST_ROW_RANGE[0]), _LIST_ROW_RANGE[1])
        kind = finding_list.FindingList.bl_idname
        layout.template_list(kind, "", state, "rows", state, "active", rows=rows)
    if folded:
        icon: Any = "DOWNARROW_HLT" if state.show_folded else "RIGHTARROW"
        row, text = layout.row(), f"{folded:,} without colliders"
        row.alignment = "LEFT"
        row.prop(state, "show_folded", text=text, icon=icon, emboss=False)


def _draw_runs(layout: UILayout, context: Context, results: Any) -> None:
    """Draw the length, the time and the moves of each path to a goal and each finished route."""
    runs = [*results.walk.routes.items()] if results.walk else []
    runs += [(name, each.route) for name, each in results.routes.items() if not each.finding]
    texts = [
        f"'{name}': {format_run(run.length, run.duration, len(run.jumps), len(run.crouches))}"
        for name, run in runs
    ]
    draw_messages(layout, context, texts, "TRACKING")


def _draw_results(layout: UILayout, context: Context, results: Any) -> None:
    """Draw the last check's totals, findings and warnings, the overlay toggles and Save Report."""
    results.refresh_after_undo(context.scene)
    counts, state = results.counts, finding_list.list_state(context)
    layout.label(
        text=format_finding_counts(counts), icon="CANCEL" if counts["errors"] else "CHECKMARK"
    )
    current_key = jobs.checks.scene_checks.current_inputs_key
    if not jobs_holding_scene() and results.inputs_key != current_key(context):
        draw_paragraph(layout, context, "The scene has changed since.", "FILE_REFRESH")
    if results.findings and len(state.rows) == len(results.findings):
        _draw_finding_list(layout, results, state)
        _draw_active_finding(layout, context, results)
    _draw_runs(layout, context, results)
    if godot := results.godot:
        tallies = ("Rays", godot.rays), ("Sweeps", godot.sweeps)
        rows = [(name, f"{each.agreed:,} of {each.fired:,} agree") for name, each in tallies]
        rows += [("Paths", f"{godot.arrived:,} of {godot.replayed:,} arrive")] * bool(
            godot.replayed
        )
        draw_value_rows(layout, [("Godot", godot.version), *rows])
    draw_messages(layout, context, results.subject.warnings, "INFO")
    row = layout.row(align=True)
    for name in ("show_labels", "show_heat", "show_walk"):
        row.prop(context.scene.hitscan.checks, name, toggle=True)
    layout.operator(operators.SaveReport.bl_idname, icon="EXPORT")


class ChecksPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_checks"
    bl_label = "Checks"
    bl_order = 3

    def draw(self, context: Context) -> None:
        layout, results = self.layout, finding_list.last_results(context)
        draw_main_button(layout, operators.CheckScene, "VIEWZOOM")
        if godot_path():
            layout.operator(operators.VerifyInGodot.bl_idname, icon="PLAY")
        row = layout.row(align=True)
        icon: Any
        for kind, label, _, icon, _ in MARKERS:
            row.operator(operators.AddMarker.bl_idname, text=f"Add {label}", icon=icon).kind = kind
        if not (results or starts_in(context)):
            advice = "To walk a level, put the 3D cursor on a floor and add a start."
            draw_paragraph(layout, context, advice)
        _draw_expectations(layout, context)
        if results:
            _draw_results(layout, context, results)


class _CheckSettingsPanel(SidebarPanel):
    """The base of the sub-panels of Checks, which have a checkbox in the header for their check."""

    bl_parent_id = ChecksPanel.bl_idname
    bl_options = {"DEFAULT_CLOSED"}
    toggle_property = ""
    """The name of the property of `scene.hitscan.checks` that enables the check."""

    def draw_header(self, context: Context) -> None:
        self.layout.prop(context.scene.hitscan.checks, self.toggle_property, text="")

    def draw_properties(self, context: Context, *names: str) -> UILayout:
        """Draw the named check settings, greyed out if the check is off, and return their
        column.
        """
        column, stored = enable_property_split(self.layout.column()), context.scene.hitscan.checks
        column.active = getattr(stored, self.toggle_property)
        for name in names:
            column.prop(stored, name)
        return column


class AuditPanel(_CheckSettingsPanel):
    bl_idname = "HITSCAN_PT_audit"
    bl_label = "Audit"
    toggle_property = "use_audit"

    def draw(self, context: Context) -> None:
        self.draw_properties(context, "tolerance", "max_vertices", "max_shapes")


class WalkPanel(_CheckSettingsPanel):
    bl_idname = "HITSCAN_PT_walk"
    bl_label = "Walk Test"
    toggle_property = "use_walk"

    def draw(self, context: Context) -> None:
        names = "player", "use_jump", "jump_height", "crouch_height", "safe_fall", "spacing"
        self.draw_properties(context, *names)
        results = finding_list.last_results(context)
        if results and results.walk:
            area, sweeps = results.walk.area, results.walk.sweep_count
            draw_value_rows(
                self.layout, [("Reached", f"{area:,.0f} m²"), ("Sweeps", f"{sweeps:,}")]
            )


CLASSES = (ChecksPanel, AuditPanel, WalkPanel)
