"""The sidebar's Colliders, BVH and Statistics panels."""

from typing import Any

from bpy.types import Context, Object, UILayout

from .. import jobs
from ..scene.ownership import colliders_of, is_collider
from ..scene.properties import SHAPES
from ..scene.trace_objects import traces_in
from .collider_operators import ConvertToColliders, RemoveColliders
from .layouts import SidebarPanel, compile_progress, facts, messages, paragraph
from .trace_overlay import are_ready
from .wording import duration, memory
from .world_operators import BuildBVH

_ICONS: dict[str, Any] = {name: icon for name, _, _, icon, _ in SHAPES}


def _draw_active(layout: UILayout, context: Context, active: Object) -> None:
    """What the active object collides as."""
    if is_collider(active) and (active.parent is None or is_collider(active.parent)):
        advice = "This collider is not the child of a prop, so it does not collide."
        paragraph(layout, context, advice, "ERROR")
        return
    prop = active.parent if is_collider(active) else active
    colliders = colliders_of(prop)
    if colliders:
        column = layout.box().column(align=True)
        for collider in colliders:
            column.label(text=collider.name, icon=_ICONS[collider.hitscan.shape], translate=False)
    elif prop.type not in {"CAMERA", "LIGHT", "ARMATURE", "EMPTY"}:
        result = (
            "only complex traces hit it"
            if context.scene.hitscan.match_unreal
            else "it collides as its mesh"
        )
        paragraph(layout, context, f"'{prop.name}' has no colliders, so {result}.")


class CollidersPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_colliders"
    bl_label = "Colliders"

    def draw(self, context: Context) -> None:
        layout = self.layout
        compile_progress(layout)
        row = layout.row()
        row.scale_y = 1.3
        row.operator_menu_enum(ConvertToColliders.bl_idname, "shape", icon="MESH_ICOSPHERE")
        layout.operator(RemoveColliders.bl_idname, icon="X")
        layout.prop(context.scene.hitscan, "show_colliders")
        if context.active_object and context.selected_objects:
            _draw_active(layout, context, context.active_object)
        else:
            paragraph(layout, context, "Select objects to give them colliders.")


class TreePanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_bvh"
    bl_label = "BVH"
    bl_order = 4

    def draw(self, context: Context) -> None:
        layout, settings = self.layout, context.scene.hitscan
        row = layout.row()
        row.scale_y = 1.3
        row.operator(BuildBVH.bl_idname, icon="MOD_BUILD")
        row = layout.row()
        row.prop(settings, "show_tree")
        depth = row.row()
        depth.active = settings.show_tree
        depth.prop(settings, "tree_depth")

        # Drawing a panel neither loads the core nor reads the scene.
        mirror = jobs.worlds.existing_mirror(context) if jobs.core_is_loaded() else None
        if mirror is None:
            paragraph(
                layout, context, "It is built when it is first needed. Try the toolbar's Pick tool."
            )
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
    bl_order = 5

    def draw(self, context: Context) -> None:
        starts = [each for each in traces_in(context) if each.visible_get()]
        fired = jobs.trace_objects.results(context, starts) if starts and are_ready(starts) else []
        mirror = jobs.worlds.existing_mirror(context) if jobs.core_is_loaded() else None
        if mirror is None:
            paragraph(self.layout, context, "Nothing has been traced yet.")
            return
        total, work = mirror.world.counters, [sum(each.work[i] for each in fired) for i in range(3)]
        sections = {
            "Trace Objects": work,
            "Since It Was Built": [total.queries, total.nodes, total.triangles],
        }
        for heading, counts in sections.items():
            self.layout.label(text=heading)
            facts(
                self.layout,
                [
                    (name, f"{n:,}")
                    for name, n in zip(("Queries", "Nodes", "Triangles"), counts, strict=True)
                ],
            )
        times = {
            "Sync": mirror.sync_seconds,
            "Build": mirror.build_seconds,
            "Trace": sum(each.seconds for each in fired),
        }
        self.layout.label(text="Last Update")
        facts(self.layout, [(name, duration(seconds)) for name, seconds in times.items()])


CLASSES = (CollidersPanel, TreePanel, StatisticsPanel)
