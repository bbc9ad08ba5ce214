"""The sidebar's BVH and Statistics panels."""

from bpy.types import Context

from ... import jobs
from ...scene.traces.objects import traces_in
from ..common.formatting import format_bytes, format_duration
from ..common.layouts import (
    SidebarPanel,
    draw_main_button,
    draw_messages,
    draw_paragraph,
    draw_value_rows,
)
from .bvh_operators import BuildBVH
from .overlay import can_fire


class TreePanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_bvh"
    bl_label = "BVH"
    bl_order = 9
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, settings = self.layout, context.scene.hitscan
        draw_main_button(layout, BuildBVH, "MOD_BUILD")
        row = layout.row()
        row.prop(settings, "show_tree")
        depth = row.row()
        depth.active = settings.show_tree
        depth.prop(settings, "tree_depth")

        # Drawing a panel neither loads the core nor reads the scene.
        mirror = jobs.common.worlds.existing_mirror(context) if jobs.core_is_loaded() else None
        if mirror is None:
            advice = "It is built when it is first needed. Try the toolbar's Pick tool."
            draw_paragraph(layout, context, advice)
            return
        statistics = mirror.statistics
        rows = [
            ("Bodies", f"{statistics.bodies:,}"),
            ("Shapes", f"{statistics.colliders:,}"),
            ("Meshes", f"{statistics.meshes:,}"),
            ("Triangles", f"{statistics.triangles:,}"),
            ("As Placed", f"{statistics.placed_triangles:,}"),
            ("Nodes", f"{statistics.nodes:,}"),
            ("Levels", f"{statistics.depth}"),
            ("Memory", format_bytes(statistics.memory)),
            ("Built In", format_duration(mirror.read_seconds)),
        ]
        draw_value_rows(layout, rows)
        draw_messages(layout, context, mirror.errors, "CANCEL")
        draw_messages(layout, context, mirror.warnings, "ERROR")


class StatisticsPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_statistics"
    bl_label = "Statistics"
    bl_options = {"DEFAULT_CLOSED"}
    bl_order = 10

    def draw(self, context: Context) -> None:
        starts = [each for each in traces_in(context) if each.visible_get()]
        results = (
            jobs.traces.trace_objects.fire_trace_objects(context, starts)
            if starts and can_fire(starts)
            else []
        )
        mirror = jobs.common.worlds.existing_mirror(context) if jobs.core_is_loaded() else None
        if mirror is None:
            draw_paragraph(self.layout, context, "Nothing has been traced yet.")
            return
        total = mirror.world.counters
        trace_counts = [sum(each.counters[i] for each in results) for i in range(3)]
        sections = {
            "Trace Objects": trace_counts,
            "Since It Was Built": [total.queries, total.nodes, total.triangles],
        }
        for heading, counts in sections.items():
            self.layout.label(text=heading)
            named = zip(("Queries", "Nodes", "Triangles"), counts, strict=True)
            draw_value_rows(self.layout, [(name, f"{amount:,}") for name, amount in named])
        times = {
            "Sync": mirror.sync_seconds,
            "Build": mirror.build_seconds,
            "Trace": sum(each.seconds for each in results),
        }
        self.layout.label(text="Last Update")
        draw_value_rows(
            self.layout, [(name, format_duration(seconds)) for name, seconds in times.items()]
        )


CLASSES = (TreePanel, StatisticsPanel)
