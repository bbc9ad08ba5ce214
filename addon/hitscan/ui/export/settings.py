"""The rows of export settings that the Export panel and the file browser share.

In each function, `settings` is the scene's export settings or an operator's properties.
"""

from typing import Any

from bpy.types import UILayout

from ...formats.export.engines import ENGINES, EngineInfo


def chosen_engine(settings: Any) -> EngineInfo:
    """Return the export engine, or the default one if a later Hitscan stored another."""
    return ENGINES.get(settings.engine.lower()) or next(iter(ENGINES.values()))


def _row_for_many_files(layout: UILayout, settings: Any) -> UILayout:
    """Return a row that is greyed out when all the assets go to a single file."""
    row = layout.row()
    row.active = not (chosen_engine(settings).allows_single_file and settings.single_file)
    return row


def draw_contents(layout: UILayout, settings: Any) -> None:
    """Draw the settings that choose which assets are written, and into which files."""
    engine = chosen_engine(settings)
    layout.prop(settings, "scope")
    if engine.allows_single_file:
        layout.prop(settings, "single_file")
    _row_for_many_files(layout, settings).prop(settings, "placements")
    if engine.has_player:
        layout.prop(settings, "player")
    layout.prop(settings, "lightmap")


def draw_layout(layout: UILayout, settings: Any) -> None:
    """Draw the settings that choose each file's origin, and what an empty means."""
    _row_for_many_files(layout, settings).prop(settings, "pivot")
    layout.prop(settings, "empties")
