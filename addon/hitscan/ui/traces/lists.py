"""The UI lists of the active trace: its hits, and the objects that it ignores.

Their state is on the window manager, so it is neither saved in the file nor part of undo.
"""

from collections import Counter
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import CollectionProperty, IntProperty, PointerProperty, StringProperty
from bpy.types import Context, UILayout

from ..common.formatting import format_length
from . import operators

if TYPE_CHECKING:
    from ...jobs.traces.trace_objects import TraceObjectResult

_MAX_HITS = 256
_HIT_ROWS, _IGNORED_ROWS = 3, 2
"""The heights of the lists, in rows."""


class HitRow(bpy.types.PropertyGroup):
    """A row of the list of hits, whose text is its `name`."""

    icon: StringProperty(name="Icon", description="The name of the row's icon")
    object: StringProperty(name="Object", description="The object that the row's buttons select")


class TraceLists(bpy.types.PropertyGroup):
    """The rows of the list of hits, and the highlighted row of each list."""

    hits: CollectionProperty(type=HitRow, name="Hits", description="The nearest first")
    active_hit: IntProperty(name="Hit", description="Click one to see its details", min=0)
    active_ignored: IntProperty(name="Ignored", description="An object to pass through")


def _list_state(context: Any) -> Any:
    return context.window_manager.hitscan_trace_lists


def hit_rows(
    scene: bpy.types.Scene, result: "TraceObjectResult | None"
) -> list[tuple[str, str, str]]:
    """Return (text, icon, object's name) for each hit, or for each object that a fan hits."""
    if result and result.fan is not None:
        hits_by_object = Counter(filter(None, result.fan.object))
        clear = len(result.fan) - hits_by_object.total()
        return [(f"Clear: {clear:,}", "CHECKMARK", "")] + [
            (f"{name}: {count:,}", "SNAP_NORMAL", "")
            for name, count in hits_by_object.most_common(_MAX_HITS)
        ]
    if not (result and result.outcome):
        return []
    hits = result.outcome.hits
    if not hits:
        is_blocked = result.outcome.blocked
        return [("Blocked", "SNAP_NORMAL", "") if is_blocked else ("Clear", "CHECKMARK", "")]
    return [
        (
            f"{hit.object}, {format_length(scene, hit.distance / result.unit)}",
            "SNAP_NORMAL" if hit.blocking_hit else "SELECT_INTERSECT",
            hit.member.name,
        )
        for hit in hits[:_MAX_HITS]
    ] + [(f"and {len(hits) - _MAX_HITS:,} more", "BLANK1", "")] * (len(hits) > _MAX_HITS)


def draw_hit_list(layout: UILayout, context: Context, result: "TraceObjectResult | None") -> int:
    """Draw the list of a trace's hits, and return the index of the highlighted one."""
    state, rows = _list_state(context), hit_rows(context.scene, result)
    if rows != [(each.name, each.icon, each.object) for each in state.hits]:
        state.hits.clear()
        for values in rows:
            row = state.hits.add()
            row.name, row.icon, row.object = values
        state.active_hit = min(state.active_hit, max(len(rows) - 1, 0))
    layout.template_list(
        TraceHitList.bl_idname,
        "",
        state,
        "hits",
        state,
        "active_hit",
        rows=_HIT_ROWS,
        maxrows=_HIT_ROWS,
    )
    return int(state.active_hit)


def draw_ignored_list(layout: UILayout, context: Context, trace: Any) -> None:
    """Draw the list of the objects that a trace's settings ignore."""
    active = _list_state(context), "active_ignored"
    layout.template_list(
        IgnoredList.bl_idname,
        "",
        trace,
        "ignored",
        *active,
        rows=_IGNORED_ROWS,
        maxrows=_IGNORED_ROWS,
    )


class TraceHitList(bpy.types.UIList):
    bl_idname = "HITSCAN_UL_hits"

    def draw_item(  # type: ignore[override]
        self,
        _context: Context,
        layout: UILayout,
        _data: Any,
        item: Any,
        _icon: int,
        _owner: Any,
        _name: str,
    ) -> None:
        row = layout.row(align=True)
        row.label(text=item.name, icon=item.icon, translate=False)
        icon: Any
        for icon, frame in (("RESTRICT_SELECT_OFF", False), ("ZOOM_SELECTED", True)) * bool(
            item.object
        ):
            button = row.operator(
                operators.SelectObject.bl_idname, text="", icon=icon, emboss=False
            )
            button.object, button.frame = item.object, frame


class IgnoredList(bpy.types.UIList):
    bl_idname = "HITSCAN_UL_ignored"

    def draw_item(  # type: ignore[override]
        self,
        _context: Context,
        layout: UILayout,
        _data: Any,
        link: Any,
        _icon: int,
        _owner: Any,
        _name: str,
        index: int,
    ) -> None:
        row = layout.row(align=True)
        row.prop(link, "object", text="")
        row.operator(operators.StopIgnoring.bl_idname, text="", icon="X").index = index


CLASSES = (HitRow, TraceLists, TraceHitList, IgnoredList)


def register() -> None:
    """Add `WindowManager.hitscan_trace_lists`. Call this after registering `CLASSES`."""
    owner: Any = bpy.types.WindowManager
    owner.hitscan_trace_lists = PointerProperty(type=TraceLists, name="Trace Lists")


def unregister() -> None:
    """Remove `WindowManager.hitscan_trace_lists`. Call this before unregistering `CLASSES`."""
    owner: Any = bpy.types.WindowManager
    del owner.hitscan_trace_lists
