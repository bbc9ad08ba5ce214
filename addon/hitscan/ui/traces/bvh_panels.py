"""The sidebar's BVH and Statistics panels."""

from bpy.types import Context

from ... import jobs
from ...scene.traces.objects import traces_in
from ..common.layouts import SidebarPanel, facts, main_button, messages, paragraph
from ..common.wording import duration, memory
from .bvh_operators import BuildBVH
from .overlay import are_ready


class TreePanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_bvh"
    bl_label = "BVH"
    bl_order = 9
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, settings = self.layout, context.scene.hitscan
        main_button(layout, BuildBVH, "MOD_BUILD")
        row = layout.row()
        row.prop(settings, "show_tree")
        depth = row.row()
        depth.active = settings.show_tree
        depth.prop(settings, "tree_depth")

        # Drawing a panel neither loads the core nor reads the scene.
        mirror = jobs.common.worlds.existing_mirror(context) if jobs.core_is_loaded() else None
        if mirror is None:
            advice = "It is built when it is first needed. Try the toolbar's Pick tool."
            paragraph(layout, context, advice)
            return
        size = mirror.statistics
        rows = [
            ("Bodies", f"{size.bodies:,}"),
            ("Shapes", f"{size.colliders:,}"),
            ("Meshes", f"{size.meshes:,}"),
            ("Triangles", f"{size.triangles:,}"),
            ("As Placed", f"{size.placed_triangles:,}"),
            ("Nodes", f"{size.nodes:,}"),
            ("Levels", f"{size.depth}"),
            ("Memory", memory(size.memory)),
            ("Built In", duration(mirror.read_seconds)),
        ]
        facts(layout, rows)
        messages(layout, context, mirror.errors, "CANCEL")
        messages(layout, context, mirror.warnings, "ERROR")


class StatisticsPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_statistics"
    bl_label = "Statistics"
    bl_options = {"DEFAULT_CLOSED"}
    bl_order = 10

    def draw(self, context: Context) -> None:
        starts = [each for each in traces_in(context) if each.visible_get()]
        fired = (
            jobs.traces.trace_objects.fire_trace_objects(context, starts)
            if starts and are_ready(starts)
            else []
        )
        mirror = jobs.common.worlds.existing_mirror(context) if jobs.core_is_loaded() else None
        if mirror is None:
            paragraph(self.layout, context, "Nothing has been traced yet.")
            return
        total, work = (
            mirror.world.counters,
            [sum(each.counters[i] for each in fired) for i in range(3)],
        )
        sections = {
            "Trace Objects": work,
            "Since It Was Built": [total.queries, total.nodes, total.triangles],
        }
        for heading, counts in sections.items():
            self.layout.label(text=heading)
            named = zip(("Queries", "Nodes", "Triangles"), counts, strict=True)
            facts(self.layout, [(name, f"{amount:,}") for name, amount in named])
        times = {
            "Sync": mirror.sync_seconds,
            "Build": mirror.build_seconds,
            "Trace": sum(each.seconds for each in fired),
        }
        self.layout.label(text="Last Update")
        facts(self.layout, [(name, duration(seconds)) for name, seconds in times.items()])


CLASSES = (TreePanel, StatisticsPanel)
