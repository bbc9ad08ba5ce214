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
from ..common import sidebar
from ..common.background import jobs_holding_scene
from ..common.layouts import (
    SidebarPanel,
    draw_auto_property,
    draw_fixed_rows,
    draw_main_button,
    draw_messages,
    draw_value_rows,
    enable_property_split,
)
from ..common.notes import draw_note
from ..traces.overlay import can_fire
from . import finding_list, operators

_LIST_ROWS, _MESSAGE_LINES = 4, 6
"""The heights of the findings list, and of the highlighted finding's message."""


def _draw_expectations(layout: UILayout, context: Context) -> None:
    """Draw how many trace objects meet their expectations, and why the others fail.

    The traces are fired as the level is edited, without waiting for Check Scene.
    """
    starts = traces_with_expectations(context)
    if not can_fire(starts):
        draw_note(layout, context)
        return
    verdicts = jobs.checks.expectations.evaluate_expectations(context, starts)
    failed = [f"'{each.result.name}' {each.failure}" for each in verdicts if each.failure]
    tally = f"{len(starts) - len(failed):,} of {format_count(len(starts), 'trace')} as expected"
    draw_note(layout, context, tally, *failed, icon="CANCEL" if failed else "CHECKMARK")


def draw_finding_buttons(layout: UILayout, context: Context, *, noun: str = "") -> None:
    """Draw the buttons that fix and accept the highlighted finding, greyed out where they cannot.

    `noun` follows the verb on each button.
    """
    finding, index = finding_list.active_finding(context), finding_list.list_state(context).active
    fix = finding and jobs.checks.findings.available_fix(context, finding)
    is_accepted = finding is not None and finding in finding_list.last_results(context).accepted
    row = layout.row(align=True)
    row.enabled = bool(fix)
    text = f"Mend{noun}" if noun else fix or "Mend"
    row.operator(operators.FixFinding.bl_idname, text=text, icon="TOOL_SETTINGS").index = index
    row = layout.row(align=True)
    row.enabled = finding is not None and finding.position is not None
    button = row.operator(
        operators.AcceptFinding.bl_idname,
        text=f"Accepted{noun}" if is_accepted else f"Accept{noun}",
        icon="CHECKMARK",
        depress=is_accepted,
    )
    button.index, button.accepted = index, not is_accepted


def _draw_active_finding(layout: UILayout, context: Context, results: Any) -> None:
    """Draw the highlighted finding's message, with the buttons that fix or accept it."""
    text, icon = "Click a finding to go to it", "INFO"
    if finding := finding_list.active_finding(context):
        text, icon = finding.message, finding_list.finding_icon(results, finding)
        if len(finding.objects) > 1 and finding.kind not in BLOCKED_KINDS:
            text += f". So it is with {format_count(len(finding.objects) - 1, 'copy', 'copies')}"
    draw_note(layout, context, text, icon=icon, lines=_MESSAGE_LINES)
    draw_finding_buttons(layout.row(align=True), context)


def _draw_finding_list(layout: UILayout, results: Any, state: Any) -> None:
    """Draw the list of findings, and a toggle that lists those that repeat another as well."""
    kind = finding_list.FindingList.bl_idname
    layout.template_list(
        kind, "", state, "rows", state, "active", rows=_LIST_ROWS, maxrows=_LIST_ROWS
    )
    if repeats := len(results.findings) - len(finding_list.fold_counts(results)):
        layout.prop(state, "show_folded", text=f"List {format_count(repeats, 'Repeat')}")


def _draw_runs(layout: UILayout, context: Context, results: Any) -> None:
    """Draw the length, the time and the moves of each path to a goal and each finished route."""
    runs = [*results.walk.routes.items()] if results.walk else []
    runs += [(name, each.route) for name, each in results.routes.items() if not each.finding]
    texts = [
        f"'{name}': {format_run(run.length, run.duration, len(run.jumps), len(run.crouches))}"
        for name, run in runs
    ]
    draw_messages(layout, context, texts, "TRACKING")


def _draw_totals(layout: UILayout, context: Context, results: Any) -> None:
    """Draw the last check's totals, and whether the scene has changed since."""
    counts, row = results.counts, layout.row()
    row.label(
        text=format_finding_counts(counts), icon="CANCEL" if counts["errors"] else "CHECKMARK"
    )
    current_key = jobs.checks.scene_checks.current_inputs_key
    if not jobs_holding_scene() and results.inputs_key != current_key(context):
        right = row.row()
        right.alignment, right.active = "RIGHT", False
        right.label(text="Outdated")


def _draw_results(layout: UILayout, context: Context, results: Any) -> None:
    """Draw the last check's totals, findings and warnings, the overlay toggles and Save Report."""
    results.refresh_after_undo(context.scene)
    state = finding_list.list_state(context)
    _draw_totals(layout, context, results)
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
    if results.subject.warnings:
        draw_note(layout, context, *results.subject.warnings)
    row = layout.row(align=True)
    for name in ("show_labels", "show_heat", "show_walk"):
        row.prop(context.scene.hitscan.checks, name, toggle=True)
    layout.operator(operators.SaveReport.bl_idname, icon="EXPORT")


class ChecksPanel(SidebarPanel):
    bl_idname = sidebar.CHECKS
    bl_label = "Checks"
    bl_order = sidebar.ORDER[bl_idname]
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, results = self.layout, finding_list.last_results(context)
        draw_main_button(layout, operators.CheckScene, "VIEWZOOM")
        layout.operator(operators.VerifyInGodot.bl_idname, icon="PLAY")
        row = layout.row(align=True)
        icon: Any
        for kind, label, _, icon, _ in MARKERS:
            row.operator(operators.AddMarker.bl_idname, text=f"Add {label}", icon=icon).kind = kind
        if not (results or starts_in(context)):
            draw_note(layout, context, "To walk a level, add a start at the 3D cursor, on a floor")
        if traces_with_expectations(context):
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

    def settings_column(self, context: Context) -> UILayout:
        """Return a column for the check's settings, which is greyed out if the check is off."""
        column = enable_property_split(self.layout.column())
        column.active = getattr(context.scene.hitscan.checks, self.toggle_property)
        return column


class AuditPanel(_CheckSettingsPanel):
    bl_idname = "HITSCAN_PT_audit"
    bl_label = "Audit"
    bl_order = 2
    toggle_property = "use_audit"

    def draw(self, context: Context) -> None:
        column, stored = self.settings_column(context), context.scene.hitscan.checks
        draw_auto_property(column, stored, "tolerance")
        for name in ("max_vertices", "max_shapes"):
            column.prop(stored, name)


class WalkPanel(_CheckSettingsPanel):
    bl_idname = "HITSCAN_PT_walk"
    bl_label = "Walk Test"
    bl_order = 3
    toggle_property = "use_walk"

    def draw(self, context: Context) -> None:
        column, stored = self.settings_column(context), context.scene.hitscan.checks
        for name in ("player", "use_jump"):
            column.prop(stored, name)
        for name, meaning in (
            ("jump_height", "None"),
            ("crouch_height", "None"),
            ("safe_fall", "Any"),
        ):
            draw_auto_property(column, stored, name, at_zero=meaning)
        column.prop(stored, "spacing")
        results = finding_list.last_results(context)
        walk = results and results.walk
        values = (f"{walk.area:,.0f} m²", f"{walk.sweep_count:,}") if walk else ()
        draw_fixed_rows(self.layout, ("Reached", "Sweeps"), values)


CLASSES = (ChecksPanel, AuditPanel, WalkPanel)
