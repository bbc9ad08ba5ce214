"""The sidebar's Voxels panel."""

import math
from typing import TYPE_CHECKING, Any

from bpy.types import Context, Menu, UILayout

from ... import jobs
from ...scene.colliders.ownership import active_voxel_collider
from ...scene.common.listing import voxel_colliders_in
from ...scene.traces.objects import active_trace
from ...scene.voxels.properties import unloaded_chunks
from ..colliders.operators import ConvertToColliders
from ..common import sidebar
from ..common.background import jobs_holding_scene
from ..common.formatting import format_bytes, format_coordinates, format_length
from ..common.layouts import (
    NO_VALUE,
    SidebarPanel,
    draw_fixed_rows,
    draw_main_button,
    draw_omitted_count,
    enable_property_split,
    split_column,
)
from ..common.notes import draw_note
from ..common.placeholders import object_settings
from . import overlay
from .operators import LoadChunks, MarkChunk

if TYPE_CHECKING:
    from ...jobs.voxels.grids import GridTraversal

_MAX_CHUNKS = 12
_MAX_TRAVERSALS = 3
_GRID_CAPTIONS = "Collider", "Cell Size", "Cells", "Chunks", "Memory"
_PATH_CAPTIONS = "Collider", "Visited", "Only Touched", "Stopped By", "Hit Cell", "Shared By"
_STOP_LABELS = {
    "end": "Its End",
    "max_distance": "Another Shape",
    "max_cells": "Too Long to Draw",
    "hit": "A Solid Cell",
    "unloaded": "Unloaded Chunk",
}
"""The text that is shown for each reason why a voxel cast stops."""


def _draw_chunk_toggles(layout: UILayout, collider: str, chunks: list[Any], unloaded: Any) -> None:
    """Draw a checkbox for each of the first few `chunks`, which is ticked while it is loaded."""
    column = layout.column(align=True)
    for chunk in chunks[:_MAX_CHUNKS]:
        icon: Any = "CHECKBOX_DEHLT" if chunk in unloaded else "CHECKBOX_HLT"
        button = column.operator(
            MarkChunk.bl_idname, text=f"Chunk {format_coordinates(chunk)}", icon=icon
        )
        button.collider, button.chunk, button.loaded = collider, chunk, chunk in unloaded
    draw_omitted_count(column, len(chunks) - _MAX_CHUNKS)


class VoxelsPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_voxels"
    bl_label = "Voxels"
    bl_parent_id = sidebar.COLLIDERS
    bl_order = 11
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, settings = self.layout, context.scene.hitscan
        draw_main_button(layout, ConvertToColliders, "MOD_REMESH", text="Voxelize").shape = "VOXELS"
        column = split_column(layout)
        for name in ("cell_size", "per", "solid"):
            column.prop(settings.fit, name)
        column = enable_property_split(layout.column(heading="Show", align=True))
        column.active = bool(voxel_colliders_in(context))
        for name in ("show_cells", "show_chunks", "show_paths"):
            column.prop(settings.voxels, name)


class UnloadedChunksMenu(Menu):
    """Mark an unloaded chunk as loaded again"""

    bl_idname = "HITSCAN_MT_unloaded_chunks"
    bl_label = "Unloaded Chunks"

    def draw(self, context: Context) -> None:
        if collider := active_voxel_collider(context):
            unloaded = unloaded_chunks(collider)
            _draw_chunk_toggles(self.layout, collider.name, [*unloaded], unloaded)
        self.layout.separator()
        self.layout.operator(LoadChunks.bl_idname)


class GridPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_voxel_grid"
    bl_label = "Grid"
    bl_parent_id = VoxelsPanel.bl_idname
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, collider = self.layout, active_voxel_collider(context)
        can_read = collider is not None and overlay.is_ready() and not jobs_holding_scene()
        mirror = jobs.common.worlds.mirror_of(context.scene) if can_read else None
        values, problem = [], None
        if grid := mirror and jobs.voxels.grids.grid_of(collider):
            voxels, size = grid.voxels, math.hypot(*grid.cells_to_world[:3, 0])
            values = [
                collider.name,
                format_length(context.scene, size / mirror.unit),
                f"{voxels.cell_count:,}",
                f"{len(voxels.chunks):,}",
                format_bytes(voxels.nbytes),
            ]
        elif mirror and collider.parent:
            problem = mirror.problem_with(collider.parent)
        draw_fixed_rows(layout, _GRID_CAPTIONS, values)
        layout.operator(MarkChunk.bl_idname, text="Toggle Chunk at Cursor", icon="PIVOT_CURSOR")
        row, count = layout.row(), len(unloaded_chunks(collider)) if collider else 0
        row.enabled = count > 0
        row.menu(UnloadedChunksMenu.bl_idname, text=f"Unloaded Chunks: {count:,}")
        advice = "" if collider else "Select an object with voxels"
        draw_note(layout, context, problem or advice, icon="ERROR" if problem else "INFO", lines=1)


def _traversals(context: Context) -> list["GridTraversal"]:
    """Return the active trace's traversal of each voxel grid of which it visits any cell."""
    start = active_trace(context)
    if start is None or not voxel_colliders_in(context):
        return []
    return [each for each in overlay.traversals_of(context, start) if len(each.cast.cells)]


def _path_values(traversals: list["GridTraversal"]) -> list[str]:
    """Return the value for each of `_PATH_CAPTIONS`, over all the grids that a trace visits."""
    casts = [each.cast for each in traversals]
    last = next((each for each in casts if each.stop in {"hit", "unloaded"}), casts[-1])
    return [
        ", ".join(each.grid.placed.name for each in traversals[:_MAX_TRAVERSALS]),
        f"{sum(len(each.cells) for each in casts):,}",
        f"{sum(each.touched_only.sum() for each in casts):,}",
        _STOP_LABELS[last.stop],
        format_coordinates(last.hit.cell) if last.hit else NO_VALUE,
        f"{len(last.hit.cells):,}" if last.hit else NO_VALUE,
    ]


class VisitedChunksMenu(Menu):
    """Mark a chunk that the trace visits as unloaded, or as loaded again"""

    bl_idname = "HITSCAN_MT_visited_chunks"
    bl_label = "Visited Chunks"

    def draw(self, context: Context) -> None:
        for traversal in _traversals(context)[:_MAX_TRAVERSALS]:
            voxels, name = traversal.grid.voxels, traversal.grid.placed.name
            chunks = dict.fromkeys(map(tuple, (traversal.cast.cells // voxels.chunk_size).tolist()))
            unloaded = set(map(tuple, voxels.unloaded_chunks.tolist()))
            self.layout.label(text=name, translate=False)
            _draw_chunk_toggles(self.layout, name, [*chunks][-_MAX_CHUNKS:], unloaded)


class PathPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_voxel_path"
    bl_label = "Visited Cells"
    bl_parent_id = VoxelsPanel.bl_idname
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, start, traversals = self.layout, active_trace(context), _traversals(context)
        trace = object_settings(context, start).trace
        is_line = start is not None and (trace.kind == "FAN" or trace.shape == "LINE")
        split_column(layout, enabled=is_line).prop(trace, "voxel_policy")
        draw_fixed_rows(layout, _PATH_CAPTIONS, _path_values(traversals) if traversals else ())
        row = layout.row()
        row.enabled = bool(traversals)
        row.menu(VisitedChunksMenu.bl_idname)
        draw_note(layout, context, "" if start else "Select a trace to see its cells", lines=1)


CLASSES = (UnloadedChunksMenu, VisitedChunksMenu, VoxelsPanel, GridPanel, PathPanel)
