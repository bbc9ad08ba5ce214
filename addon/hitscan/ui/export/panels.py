"""The sidebar's Export panel."""

import bpy
from bpy.types import Context

from ...formats.export.engines import ENGINES, EngineInfo, FileFormat
from ..common.layouts import SidebarPanel, draw_main_button, draw_paragraph, enable_property_split
from .operators import ExportAssets


def _chosen_engine(context: Context) -> EngineInfo:
    """Return the scene's export engine, or the default one if a later Hitscan stored another."""
    name = context.scene.hitscan.export.engine.lower()
    return ENGINES.get(name) or next(iter(ENGINES.values()))


class ExportPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_export"
    bl_label = "Export"
    bl_order = 6
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, settings = self.layout, context.scene.hitscan.export
        draw_main_button(layout, ExportAssets, "EXPORT")
        enable_property_split(layout)
        for name in ("engine", "folder", "scope"):
            layout.prop(settings, name)
        engine = _chosen_engine(context)
        if engine.allows_single_file:
            layout.prop(settings, "single_file")
        row = layout.row()
        row.active = not (engine.allows_single_file and settings.single_file)
        row.prop(settings, "placements")
        if engine.file_format is FileFormat.USD and not bpy.app.build_options.usd:
            draw_paragraph(layout, context, "This Blender was built without USD.", "ERROR")
        elif settings.folder.startswith("//") and not bpy.data.filepath:
            draw_paragraph(layout, context, "Save the file first, or choose a folder.")


class ExportOptionsPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_export_options"
    bl_label = "Layout"
    bl_parent_id = ExportPanel.bl_idname
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, settings = enable_property_split(self.layout), context.scene.hitscan.export
        engine, row = _chosen_engine(context), layout.row()
        row.active = not (engine.allows_single_file and settings.single_file)
        row.prop(settings, "pivot")
        layout.prop(settings, "empties")
        if engine.has_round_shapes_option:
            layout.prop(settings, "round_shapes")


CLASSES = (ExportPanel, ExportOptionsPanel)
