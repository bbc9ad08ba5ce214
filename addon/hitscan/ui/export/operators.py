"""The Export operator."""

from typing import TYPE_CHECKING

from bpy.types import Context

from ... import jobs
from ...formats.messages import fold_repeats
from ...jobs.common.features import Features
from ...scene.export.properties import export_properties, round_shapes_of
from ...steps import Steps
from ...wording import format_count
from ..common.background import BackgroundOperator

if TYPE_CHECKING:
    from ...jobs.export.report import ExportReport


class ExportAssets(BackgroundOperator["ExportReport"]):
    """Write assets and their colliders for a game engine, and check each file against the scene"""

    bl_idname = "hitscan.export"
    bl_label = "Export"

    # A script may give any of the panel's settings; the rest are the scene's.
    __annotations__ = export_properties("SKIP_SAVE", "HIDDEN")

    def features(self, context: Context) -> Features:
        return jobs.export.features.for_scene(context)

    def start(self, context: Context) -> Steps["ExportReport"]:
        given, stored = self.properties, context.scene.hitscan.export
        settings = {
            name: getattr(given if given.is_property_set(name) else stored, name)
            for name in ExportAssets.__annotations__
        }
        # A script gets placements only if it or the artist chose them, and not as a new default.
        if not (self.options.is_invoke or given.is_property_set("placements")):
            settings["placements"] = stored.placements_choice == "ON"
        if not given.is_property_set("round_shapes"):
            settings["round_shapes"] = round_shapes_of(stored)
        return jobs.export.exporting.export_from_window(context, settings)

    def finish(self, _context: Context, report: "ExportReport") -> bool:
        if report.files:
            folder, written = report.files[0].path.parent, format_count(len(report.files), "file")
            if report.level:
                written += f" and {format_count(len(report.placements), 'placement')}"
            self.report_summary(f"wrote {written} to {folder}", report.warnings)
        else:
            self.report_warnings(report.warnings)
        if report.failures:
            self.report({"ERROR"}, "\n".join(fold_repeats(e.message for e in report.failures)))
        return bool(report.files)


CLASSES = (ExportAssets,)
