"""The sidebar's BVH and Statistics panels."""

from typing import Any

from bpy.types import Context

from ... import jobs
from ...scene.traces.objects import traces_in
from ..common import sidebar
from ..common.formatting import format_bytes, format_duration
from ..common.layouts import SidebarPanel, draw_fixed_rows, draw_main_button
from ..common.notes import draw_note
from .bvh_operators import BuildBVH
from .overlay import can_fire

_TREE_CAPTIONS = (
    *("Bodies", "Shapes", "Meshes", "Triangles", "As Placed", "Nodes", "Levels"),
    *("Memory", "Built In"),
)
_COUNTER_CAPTIONS = "Queries", "Nodes", "Triangles"


def _existing_mirror(context: Context) -> Any:
    """Return the scene's mirror or None, without loading the core or reading the scene."""
    return jobs.common.worlds.existing_mirror(context) if jobs.core_is_loaded() else None


def _tree_values(mirror: Any) -> list[str]:
    """Return the value for each of `_TREE_CAPTIONS`."""
    tree = mirror.statistics
    counts = tree.bodies, tree.colliders, tree.meshes, tree.triangles, tree.placed_triangles
    return [
        *(f"{each:,}" for each in (*counts, tree.nodes, tree.depth)),
        format_bytes(tree.memory),
        format_duration(mirror.read_seconds),
    ]


class TreePanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_bvh"
    bl_label = "BVH"
    bl_parent_id = sidebar.TRACES
    bl_order = 3
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, settings = self.layout, context.scene.hitscan
        draw_main_button(layout, BuildBVH, "MOD_BUILD")
        row = layout.row()
        row.prop(settings, "show_tree")
        depth = row.row()
        depth.active = settings.show_tree
        depth.prop(settings, "tree_depth")
        mirror = _existing_mirror(context)
        draw_fixed_rows(layout, _TREE_CAPTIONS, _tree_values(mirror) if mirror else ())
        if mirror is None:
            draw_note(layout, context, "It is built when it is first needed")
        else:
            icon = "CANCEL" if mirror.errors else "ERROR"
            draw_note(layout, context, *mirror.errors, *mirror.warnings, icon=icon)


class StatisticsPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_statistics"
    bl_label = "Statistics"
    bl_parent_id = sidebar.TRACES
    bl_order = 4
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        starts = [each for each in traces_in(context) if each.visible_get()]
        results = (
            jobs.traces.trace_objects.fire_trace_objects(context, starts)
            if starts and can_fire(starts)
            else []
        )
        own, totals, times = [], [], []
        if mirror := _existing_mirror(context):
            total = mirror.world.counters
            own = [sum(each.counters[i] for each in results) for i in range(3)]
            totals = [total.queries, total.nodes, total.triangles]
            times = [mirror.sync_seconds, mirror.build_seconds, sum(e.seconds for e in results)]
        for heading, counts in (("Trace Objects", own), ("Since It Was Built", totals)):
            self.layout.label(text=heading)
            draw_fixed_rows(self.layout, _COUNTER_CAPTIONS, [f"{each:,}" for each in counts])
        self.layout.label(text="Last Update")
        draw_fixed_rows(self.layout, ("Sync", "Build", "Trace"), [*map(format_duration, times)])


CLASSES = (TreePanel, StatisticsPanel)
