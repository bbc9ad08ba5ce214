"""The operators that export: the panel's, and that of File > Export, which asks for a folder."""

import os
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, StringProperty
from bpy.types import Context

from ... import jobs
from ...formats.export.engines import FileFormat
from ...formats.messages import fold_repeats
from ...jobs.common.features import Features
from ...scene.common.declarations import RELATIVE_PATHS
from ...scene.export.properties import export_properties, remember_settings, stored_settings
from ...steps import Steps
from ...wording import format_count
from ..common.background import BackgroundFileOperator, BackgroundOperator
from ..common.layouts import enable_property_split
from .settings import chosen_engine, draw_contents, draw_layout

if TYPE_CHECKING:
    from ...jobs.export.report import ExportReport


class _ExportOperator(BackgroundOperator["ExportReport"]):
    """The base of operators that export. A setting that the caller leaves out is the scene's."""

    def features(self, context: Context) -> Features:
        return jobs.export.features.for_scene(context)

    def settings(self, context: Context) -> dict[str, Any]:
        """Return the value of each export setting, by its property's name."""
        given, settings = self.properties, stored_settings(context.scene)
        # A script gets placements only if it or the artist chose them, and not as a new default.
        if not self.options.is_invoke:
            settings["placements"] = context.scene.hitscan.export.placements_choice == "ON"
        names = (each for each in settings if hasattr(given, each) and given.is_property_set(each))
        return settings | {name: getattr(given, name) for name in names}

    def start(self, context: Context) -> Steps["ExportReport"]:
        return jobs.export.exporting.export_from_window(context, self.settings(context))

    def finish(self, _context: Context, report: "ExportReport") -> bool:
        if report.files:
            folder, written = report.files[0].path.parent, format_count(len(report.files), "file")
            if report.level:
                written += f" and {format_count(len(report.placements), 'placement')}"
            written += ", with the lightmap," if report.lightmap else ""
            self.report_summary(f"wrote {written} to {folder}", report.warnings)
        else:
            self.report_warnings(report.warnings)
        if report.failures:
            self.report({"ERROR"}, "\n".join(fold_repeats(e.message for e in report.failures)))
        return bool(report.files)


class ExportAssets(_ExportOperator):
    """Write assets and their colliders for a game engine, and check each file against the scene"""

    bl_idname = "hitscan.export"
    bl_label = "Export"

    __annotations__ = export_properties("SKIP_SAVE", "HIDDEN")


def _browser_properties() -> dict[str, Any]:
    """Return the declarations of the export settings, with a file browser's for the folder."""
    settings = export_properties("SKIP_SAVE")
    hidden: set[Any] = {"HIDDEN", "SKIP_SAVE"}
    del settings["folder"]
    return settings | {
        "directory": StringProperty(
            name="Folder",
            description="Where the files go. Files of the same names are replaced",
            subtype="DIR_PATH",
            options=hidden | RELATIVE_PATHS,
        ),
        "filter_folder": BoolProperty(
            name="Filter Folders", description="List folders", default=True, options=hidden
        ),
        "filter_glob": StringProperty(
            name="Filter", description="The files to list", options=hidden
        ),
    }


class ExportToFolder(_ExportOperator, BackgroundFileOperator["ExportReport"]):
    """Choose a folder, and write assets and their colliders to it for a game engine"""

    bl_idname = "hitscan.export_to_folder"
    bl_label = "Export Assets"
    bl_options = {"UNDO"}

    __annotations__ = _browser_properties()

    @classmethod
    def description(cls, _context: Context, properties: Any) -> str:
        engine = chosen_engine(properties)
        return f"Write assets with their colliders for {engine.label}. {engine.description}"

    def prepare_browser(self, context: Context) -> None:
        """Begin with the Export panel's settings, and with all assets if no scope is chosen."""
        given, settings = self.properties, self.settings(context)
        has_scope = context.scene.hitscan.export.is_property_set("scope")
        if not (given.is_property_set("scope") or (has_scope and context.selected_objects)):
            settings["scope"] = "ALL"
        folder = settings.pop("folder")
        if folder and (bpy.data.filepath or not folder.startswith("//")):
            given.directory = os.path.join(bpy.path.abspath(folder), "")  # noqa: PTH118
        for name, value in settings.items():
            if value != "":  # which is an enum item of a later Hitscan
                setattr(given, name, value)
        given.filter_glob = ";".join(f"*{each.value}" for each in FileFormat)

    def settings(self, context: Context) -> dict[str, Any]:
        is_chosen = self.properties.is_property_set("directory")
        return super().settings(context) | (
            {"folder": self.properties.directory} if is_chosen else {}
        )

    def draw(self, _context: Context) -> None:
        layout: Any = enable_property_split(self.layout)
        settings = self.properties
        layout.prop(settings, "engine")
        draw_contents(layout, settings)
        header, body = layout.panel("HITSCAN_export_layout")
        header.label(text="Layout")
        if body is not None:
            draw_layout(body, settings)
            if chosen_engine(settings).has_round_shapes_option:
                body.prop(settings, "round_shapes")

    def finish(self, context: Context, report: "ExportReport") -> bool:
        """Report the export, and keep its settings so that the Export panel can repeat it."""
        if report.files:
            remember_settings(context.scene, self.settings(context))
        return super().finish(context, report)


CLASSES = (ExportAssets, ExportToFolder)
