"""The list of findings. Its rows are the window manager's, so no file and no undo step has them."""

import sys
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, CollectionProperty, IntProperty, PointerProperty
from bpy.types import Context, UILayout

from ... import jobs

if TYPE_CHECKING:
    from ...core import Finding
    from ...jobs.checks.scene_checks import CheckResults

_HELD = sys.modules[__name__]  # for the reason that `scene.properties` gives


def results_of(context: Context) -> "CheckResults | None":
    """The scene's last. It does not load the core."""
    scene_checks = sys.modules.get(f"{jobs.__name__}.checks.scene_checks")
    return scene_checks.last_results(context) if scene_checks else None


def rows_of(context: Any) -> Any:
    """The list's own state."""
    return context.window_manager.hitscan_findings


def active_finding(context: Context) -> "Finding | None":
    """The one that was clicked."""
    results, index = results_of(context), rows_of(context).active
    return results.findings[index] if results and 0 <= index < len(results.findings) else None


def _show_active(_state: Any, context: Context) -> None:
    if finding := active_finding(context):
        jobs.checks.findings.show_finding(context, results_of(context), finding)


class FindingRow(bpy.types.PropertyGroup):
    """Only its place counts."""


class FindingRows(bpy.types.PropertyGroup):
    rows: CollectionProperty(type=FindingRow, name="Findings", description="The worst first")
    active: IntProperty(
        name="Finding", description="Click one to go to it", default=-1, update=_show_active
    )
    show_folded: BoolProperty(
        name="Without Colliders",
        description="List the objects that collide as their meshes here, but not in Unreal",
    )


def fill(context: Context, count: int) -> None:
    """Have so many rows, with none of them active."""
    state = rows_of(context)
    state.rows.clear()
    for _ in range(count):
        state.rows.add()
    state.active = -1


def is_folded(finding: "Finding") -> bool:
    """Whether it is listed only on request."""
    return finding.kind == "no_collision" and not finding.is_error


def icon_of(results: "CheckResults", finding: "Finding") -> Any:
    """By how it counts."""
    return "CHECKMARK" if finding in results.accepted else "CANCEL" if finding.is_error else "ERROR"


def _label(finding: "Finding") -> str:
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
        results, row = results_of(context), layout.row()
        finding = results.findings[index]
        row.active = finding not in results.accepted
        row.label(text=_label(finding), icon=icon_of(results, finding), translate=False)

    def filter_items(self, context: Context, state: Any, _name: str) -> Any:
        wanted = self.filter_name.casefold()
        are_shown = (
            wanted in _label(each).casefold() and (state.show_folded or not is_folded(each))
            for each in results_of(context).findings
        )
        return [self.bitflag_filter_item * is_shown for is_shown in are_shown], []


CLASSES = (FindingRow, FindingRows, FindingList)


def register() -> None:
    """After the classes."""
    owner: Any = bpy.types.WindowManager
    owner.hitscan_findings = PointerProperty(type=FindingRows, name="Findings")


def unregister() -> None:
    """Before the classes."""
    owner: Any = bpy.types.WindowManager
    del owner.hitscan_findings
