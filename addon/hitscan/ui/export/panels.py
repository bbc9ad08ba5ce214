"""The sidebar's Export panel."""

import bpy
from bpy.types import Context

from ..common.layouts import SidebarPanel, main_button, paragraph, split_layout
from .operators import Export


class ExportPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_export"
    bl_label = "Export"
    bl_order = 6
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, settings = self.layout, context.scene.hitscan.export
        main_button(layout, Export, "EXPORT")
        split_layout(layout)
        for name in ("engine", "folder", "scope"):
            layout.prop(settings, name)
        if settings.engine != "UNREAL":
            layout.prop(settings, "single_file")
        if settings.engine == "USD" and not bpy.app.build_options.usd:
            paragraph(layout, context, "This Blender was built without USD.", "ERROR")
        elif settings.folder.startswith("//") and not bpy.data.filepath:
            paragraph(layout, context, "Save the file first, or choose a folder.")


class ExportOptionsPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_export_options"
    bl_label = "Layout"
    bl_parent_id = ExportPanel.bl_idname
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, settings = split_layout(self.layout), context.scene.hitscan.export
        row = layout.row()
        row.active = settings.engine == "UNREAL" or not settings.single_file
        row.prop(settings, "pivot")
        layout.prop(settings, "empties")
        if settings.engine == "GODOT":
            layout.prop(settings, "round_shapes")


CLASSES = (ExportPanel, ExportOptionsPanel)
