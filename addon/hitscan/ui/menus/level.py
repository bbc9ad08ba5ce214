"""The Hitscan menu, with a submenu for each job that follows the making of colliders."""

from typing import Any

from bpy.types import Context, UILayout

from ...formats.export.engines import ENGINES
from ...scene.checks.properties import MARKERS
from ...scene.lighting.properties import PROBE_KINDS
from ..character.operators import ORIGINS
from ..checks.panels import draw_finding_buttons
from ..physics.joint_operators import AddJointMenu
from ..traces.panels import AddTraceMenu
from ..traces.pick_tool import PickTool
from ..traces.trace_tool import TraceTool
from .base import CommandMenu


def draw_play_entries(layout: UILayout) -> None:
    """Draw Play Level, from each place where the player can begin."""
    for origin, label, _ in ORIGINS:
        layout.operator("hitscan.play_level", text=f"Play Level from {label}").origin = origin


def draw_export_entries(layout: UILayout) -> None:
    """Draw an entry for each engine that asks for a folder and exports to it."""
    for engine in ENGINES.values():
        text = f"{engine.label} with Colliders ({engine.file_format.value})"
        layout.operator("hitscan.export_to_folder", text=text).engine = engine.name.upper()


class JointsMenu(CommandMenu):
    """Join props with hinges, ropes, chains and glue"""

    bl_idname = "HITSCAN_MT_joints"
    bl_label = "Joints"

    def draw_entries(self, layout: UILayout, _context: Context) -> None:
        layout.menu(AddJointMenu.bl_idname, icon="RIGID_BODY_CONSTRAINT")
        layout.operator("hitscan.chain", icon="LINKED")
        layout.operator("hitscan.glue", icon="MOD_EXPLODE")
        layout.separator()
        layout.operator("hitscan.select_joints")
        layout.operator("hitscan.zero_joints")
        layout.operator("hitscan.remove_joints", icon="X")


class PhysicsMenu(CommandMenu):
    """Drop, simulate and bake rigid bodies"""

    bl_idname = "HITSCAN_MT_physics"
    bl_label = "Physics"

    def draw_entries(self, layout: UILayout, context: Context) -> None:
        layout.operator("hitscan.drop", icon="PHYSICS")
        layout.operator("hitscan.drop", text="Drop Whole Objects").separate_instances = False
        layout.operator("hitscan.clear_drop", icon="LOOP_BACK")
        layout.separator()
        layout.operator("hitscan.play", text="Play Simulation", icon="PLAY")
        layout.operator("hitscan.pause", text="Pause Simulation", icon="PAUSE")
        layout.operator("hitscan.step", text="Step Simulation", icon="FRAME_NEXT")
        layout.operator("hitscan.reset", text="Reset Simulation", icon="REW")
        layout.operator("hitscan.reset", text="Keep Poses").keep = True
        layout.separator()
        layout.operator("hitscan.bake_simulation", icon="KEYINGSET")
        row = layout.row()
        row.enabled = bool(context.selected_objects)
        row.operator("hitscan.bake_simulation", text="Bake Selected").selected_only = True
        layout.operator("hitscan.clear_bake")
        layout.separator()
        layout.menu(JointsMenu.bl_idname, icon="RIGID_BODY_CONSTRAINT")
        layout.operator("hitscan.make_ragdoll", icon="ARMATURE_DATA")
        layout.operator("hitscan.remove_ragdoll")
        layout.operator("hitscan.restore_constraints")
        layout.separator()
        layout.operator("hitscan.copy_body", text="Copy Body to Selected", icon="COPYDOWN")


class ChannelsMenu(CommandMenu):
    """Add and remove the scene's own channels and profiles"""

    bl_idname = "HITSCAN_MT_channels"
    bl_label = "Channels"

    def draw_entries(self, layout: UILayout, _context: Context) -> None:
        layout.operator("hitscan.add_channel", icon="ADD")
        layout.operator("hitscan.remove_channel")
        layout.separator()
        layout.operator("hitscan.add_profile", icon="ADD")
        layout.operator("hitscan.remove_profile")
        layout.separator()
        layout.operator("hitscan.import_ini", icon="IMPORT")


class TracesMenu(CommandMenu):
    """Fire the traces that the game will fire"""

    bl_idname = "HITSCAN_MT_traces"
    bl_label = "Traces"

    def draw_entries(self, layout: UILayout, context: Context) -> None:
        layout.menu(AddTraceMenu.bl_idname, icon="EMPTY_SINGLE_ARROW")
        column = layout.column()
        column.enabled = context.mode == "OBJECT"
        for tool in (TraceTool, PickTool):
            column.operator("wm.tool_set_by_id", text=f"{tool.bl_label} Tool").name = tool.bl_idname
        layout.operator("hitscan.ignore_selected")
        layout.separator()
        layout.menu(ChannelsMenu.bl_idname)
        layout.operator("hitscan.build_bvh", icon="MOD_BUILD")
        layout.separator()
        layout.prop(context.scene.hitscan, "show_traces")


class ChecksMenu(CommandMenu):
    """Play the level, and check its collision"""

    bl_idname = "HITSCAN_MT_checks"
    bl_label = "Checks"

    def draw_entries(self, layout: UILayout, context: Context) -> None:
        layout.operator("hitscan.check", icon="VIEWZOOM")
        layout.operator("hitscan.verify_in_godot")
        layout.separator()
        draw_finding_buttons(layout, context, noun=" Finding")
        layout.operator("hitscan.save_report", icon="EXPORT")
        layout.separator()
        draw_play_entries(layout)


class LightingMenu(CommandMenu):
    """Bake the lightmap, the sky, shadow maps, probes and surfaces"""

    bl_idname = "HITSCAN_MT_lighting"
    bl_label = "Lighting"

    def draw_entries(self, layout: UILayout, context: Context) -> None:
        layout.operator("hitscan.bake_lightmap", icon="RENDER_STILL")
        layout.operator("hitscan.clear_lightmap")
        layout.prop(context.scene.hitscan.lighting, "show_baked")
        layout.separator()
        layout.operator("hitscan.set_sky", text="Set Sky as World", icon="WORLD")
        layout.operator("hitscan.bake_sky")
        layout.operator("hitscan.bake_world_harmonics")
        layout.separator()
        layout.operator("hitscan.bake_shadow_maps")
        layout.separator()
        layout.operator("hitscan.bake_probes", icon="LIGHTPROBE_VOLUME")
        layout.operator("hitscan.export_probes")
        layout.separator()
        layout.operator("hitscan.bake_surfaces", text="Bake Light to Selection")
        layout.operator("hitscan.add_lightmap_uv", icon="UV")
        layout.separator()
        layout.operator("hitscan.bake_brdf")


class ExportMenu(CommandMenu):
    """Write assets and their colliders for a game engine"""

    bl_idname = "HITSCAN_MT_export"
    bl_label = "Export"

    def draw_entries(self, layout: UILayout, _context: Context) -> None:
        layout.operator("hitscan.export", text="Export with Scene Settings", icon="EXPORT")
        layout.separator()
        draw_export_entries(layout)


class HitscanMenu(CommandMenu):
    """Simulate, trace, check, light and export the level"""

    bl_idname = "HITSCAN_MT_hitscan"
    bl_label = "Hitscan"

    def draw_entries(self, layout: UILayout, _context: Context) -> None:
        for menu in (PhysicsMenu, TracesMenu, ChecksMenu, LightingMenu, ExportMenu):
            layout.menu(menu.bl_idname)
        layout.separator()
        layout.operator("hitscan.compile")


class AddMenu(CommandMenu):
    """Add a trace, a joint, a start or a goal for the player, or light probes"""

    bl_idname = "HITSCAN_MT_add"
    bl_label = "Hitscan"

    def draw_entries(self, layout: UILayout, _context: Context) -> None:
        layout.menu(AddTraceMenu.bl_idname, text="Trace", icon="EMPTY_SINGLE_ARROW")
        layout.menu(AddJointMenu.bl_idname, text="Joint", icon="RIGID_BODY_CONSTRAINT")
        icon: Any
        for operator, kinds in (
            ("hitscan.add_marker", MARKERS),
            ("hitscan.add_probes", PROBE_KINDS),
        ):
            layout.separator()
            for kind, label, _, icon, _ in kinds:
                layout.operator(operator, text=label, icon=icon).kind = kind


CLASSES = (
    JointsMenu,
    PhysicsMenu,
    ChannelsMenu,
    TracesMenu,
    ChecksMenu,
    LightingMenu,
    ExportMenu,
    HitscanMenu,
    AddMenu,
)
