"""The UI list of a check's findings.

Its rows are stored on the window manager, so they are neither saved in the file nor part of undo.
"""

import sys
from collections import Counter
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, CollectionProperty, IntProperty, PointerProperty
from bpy.types import Context, UILayout

from ... import jobs
from ...formats.reports.folding import repeat_key

if TYPE_CHECKING:
    from ...core import Finding
    from ...jobs.checks.scene_checks import CheckResults

_KEEP_ALIVE = sys.modules[__name__]
"""A reference to this module, kept for the same reason as `_KEEP_ALIVE` in `scene.properties`."""

_row_counts: dict[int, int] = {}
"""The `fold_counts` of the list that is being drawn, or nothing if its repeats are listed."""


def last_results(context: Context) -> "CheckResults | None":
    """Return the results of the scene's last check, or None. This never loads the core."""
    scene_checks = sys.modules.get(f"{jobs.__name__}.checks.scene_checks")
    return scene_checks.last_results(context) if scene_checks else None


def list_state(context: Any) -> Any:
    """Return the window manager's `FindingRows`, which holds the state of the findings list."""
    return context.window_manager.hitscan_findings


def active_finding(context: Context) -> "Finding | None":
    """Return the finding that is highlighted in the list, or None if there is none."""
    results, index = last_results(context), list_state(context).active
    return results.findings[index] if results and 0 <= index < len(results.findings) else None


def _on_active_changed(_state: Any, context: Context) -> None:
    """Show the newly highlighted finding in the viewport. This is a property's update callback."""
    if finding := active_finding(context):
        jobs.checks.findings.show_finding(context, last_results(context), finding)


class FindingRow(bpy.types.PropertyGroup):
    """A placeholder row of the list, which stands for the finding with the same index."""


class FindingRows(bpy.types.PropertyGroup):
    """The state of the findings list: its rows, the active row, and whether folded rows show."""

    rows: CollectionProperty(type=FindingRow, name="Findings", description="The worst first")
    active: IntProperty(
        name="Finding", description="Click one to go to it", default=-1, update=_on_active_changed
    )
    show_folded: BoolProperty(
        name="List Repeats",
        description="Give a row to each object without colliders, and to each place where one "
        "prop's colliders do not fit",
    )


def reset_rows(context: Context, count: int) -> None:
    """Replace the rows of the findings list with `count` new ones, none of them active."""
    state = list_state(context)
    state.rows.clear()
    for _ in range(count):
        state.rows.add()
    state.active = -1


def fold_counts(results: "CheckResults") -> dict[int, int]:
    """Return how many findings each row stands for when repeats are folded, by the row's index."""
    first_by_key: dict[Hashable, int] = {}
    counts: Counter[int] = Counter()
    for index, each in enumerate(results.findings):
        severity = "error" if each.is_error else "warning"
        key = repeat_key(
            each.kind, each.objects, "accepted" if each in results.accepted else severity
        )
        counts[first_by_key.setdefault(key or index, index)] += 1
    return counts


def finding_icon(results: "CheckResults", finding: "Finding") -> Any:
    """Return the name of the icon that marks a finding as accepted, an error or a warning."""
    return "CHECKMARK" if finding in results.accepted else "CANCEL" if finding.is_error else "ERROR"


def _row_label(finding: "Finding") -> str:
    """Return a finding's text in the list: its title, and the name of its first object if any."""
    return ": ".join([finding.title, *finding.objects[:1]])


class FindingList(bpy.types.UIList):
    bl_idname = "HITSCAN_UL_findings"

    def draw_item(  # type: ignore[override]
        self,
        context: Context,
        layout: UILayout,
        _data: Any,
        _item: Any,
        _icon: int,
        _owner: Any,
        _name: str,
        index: int,
    ) -> None:
        results, row = last_results(context), layout.row()
        finding = results.findings[index]
        row.active = finding not in results.accepted
        row.label(text=_row_label(finding), icon=finding_icon(results, finding), translate=False)
        if (count := _row_counts.get(index, 1)) > 1:
            right = row.row()
            right.alignment = "RIGHT"
            right.label(text=f"+{count - 1:,}")

    def filter_items(self, context: Context, state: Any, _name: str) -> Any:
        results, search_text = last_results(context), self.filter_name.casefold()
        _row_counts.clear()
        if is_folded := not (state.show_folded or search_text):
            _row_counts.update(fold_counts(results))
        are_shown = (
            index in _row_counts if is_folded else search_text in _row_label(each).casefold()
            for index, each in enumerate(results.findings)
        )
        return [self.bitflag_filter_item * is_shown for is_shown in are_shown], []


CLASSES = (FindingRow, FindingRows, FindingList)


def register() -> None:
    """Add `WindowManager.hitscan_findings`. Call this after registering `CLASSES`."""
    owner: Any = bpy.types.WindowManager
    owner.hitscan_findings = PointerProperty(type=FindingRows, name="Findings")


def unregister() -> None:
    """Remove `WindowManager.hitscan_findings`. Call this before unregistering `CLASSES`."""
    owner: Any = bpy.types.WindowManager
    del owner.hitscan_findings
