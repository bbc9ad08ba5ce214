"""The sidebar's Export panel."""

import sys
from typing import Any

import bpy
from bpy.types import Context

from ...formats.export.engines import FileFormat
from ...scene.common.declarations import enum_setting
from ...scene.export.properties import ROUND_SHAPES, round_shapes_of
from ..common import sidebar
from ..common.layouts import SidebarPanel, draw_main_button, draw_paragraph, enable_property_split
from .operators import ExportAssets
from .settings import chosen_engine, draw_contents, draw_layout

_KEEP_ALIVE = sys.modules[__name__]  # prevents a crash on exit: see scene/properties.py


class ExportPanel(SidebarPanel):
    bl_idname = sidebar.EXPORT
    bl_label = "Export"
    bl_order = sidebar.ORDER[bl_idname]
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, settings = self.layout, context.scene.hitscan.export
        draw_main_button(layout, ExportAssets, "EXPORT")
        enable_property_split(layout)
        for name in ("engine", "folder"):
            layout.prop(settings, name)
        draw_contents(layout, settings)
        engine = chosen_engine(settings)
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
        draw_layout(layout, settings)
        if chosen_engine(settings).has_round_shapes_option:
            layout.prop(context.window_manager, "hitscan_round_shapes")


CLASSES = (ExportPanel, ExportOptionsPanel)


def _get_round_shapes(_manager: Any) -> int:
    chosen = round_shapes_of(bpy.context.scene.hitscan.export)
    return next(number for name, *_, number in ROUND_SHAPES if name == chosen)


def _set_round_shapes(_manager: Any, chosen: int) -> None:
    names = {number: name for name, *_, number in ROUND_SHAPES}
    bpy.context.scene.hitscan.export.round_shapes = names[chosen]


def register() -> None:
    """Add `WindowManager.hitscan_round_shapes`, which shows the choice that is in effect."""
    owner: Any = bpy.types.WindowManager
    owner.hitscan_round_shapes = enum_setting(
        "Capsules",
        "How capsules and cylinders are written for Godot",
        ROUND_SHAPES,
        get=_get_round_shapes,
        set=_set_round_shapes,
    )


def unregister() -> None:
    """Remove `WindowManager.hitscan_round_shapes`."""
    owner: Any = bpy.types.WindowManager
    del owner.hitscan_round_shapes
