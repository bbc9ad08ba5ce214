"""The sidebar's Voxels panel."""

import math
from typing import TYPE_CHECKING, Any

from bpy.types import Context, UILayout

from ... import jobs
from ...scene.colliders.ownership import active_voxel_collider
from ...scene.common.listing import voxel_colliders_in
from ...scene.traces.objects import active_trace
from ...scene.voxels.properties import unloaded_chunks
from ..colliders.operators import ConvertToColliders
from ..common.background import jobs_holding_scene
from ..common.formatting import as_sentence, format_bytes, format_coordinates, format_length
from ..common.layouts import (
    SidebarPanel,
    draw_main_button,
    draw_omitted_count,
    draw_paragraph,
    draw_value_rows,
    enable_property_split,
)
from . import overlay
from .operators import LoadChunks, MarkChunk

if TYPE_CHECKING:
    from ...jobs.voxels.grids import GridTraversal

_MAX_CHUNKS = 12
_MAX_TRAVERSALS = 3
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
    bl_options = {"DEFAULT_CLOSED"}
    bl_order = 7

    def draw(self, context: Context) -> None:
        layout, settings = self.layout, context.scene.hitscan
        draw_main_button(layout, ConvertToColliders, "MOD_REMESH", text="Voxelize").shape = "VOXELS"
        column = enable_property_split(layout.column())
        for name in ("cell_size", "per", "solid"):
            column.prop(settings.fit, name)
        if not voxel_colliders_in(context):
            draw_paragraph(
                layout, context, "Select objects to make them collide as a grid of cells."
            )
            return
        column = enable_property_split(layout.column(heading="Show", align=True))
        for name in ("show_cells", "show_chunks", "show_paths"):
            column.prop(settings.voxels, name)


class GridPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_voxel_grid"
    bl_label = "Grid"
    bl_parent_id = VoxelsPanel.bl_idname

    @classmethod
    def poll(cls, context: Context) -> bool:
        return active_voxel_collider(context) is not None

    def draw(self, context: Context) -> None:
        layout, collider = self.layout, active_voxel_collider(context)
        can_read = overlay.is_ready() and not jobs_holding_scene()
        mirror = jobs.common.worlds.mirror_of(context.scene) if can_read else None
        if grid := mirror and jobs.voxels.grids.grid_of(collider):
            voxels, size = grid.voxels, math.hypot(*grid.cells_to_world[:3, 0])
            rows = [
                ("Collider", collider.name),
                ("Cell Size", format_length(context.scene, size / mirror.unit)),
                ("Cells", f"{voxels.cell_count:,}"),
                ("Chunks", f"{len(voxels.chunks):,}"),
                ("Memory", format_bytes(voxels.nbytes)),
            ]
            draw_value_rows(layout, rows)
        elif problem := mirror and collider.parent and mirror.problem_with(collider.parent):
            draw_paragraph(layout, context, as_sentence(problem), "ERROR")
        layout.operator(MarkChunk.bl_idname, text="Toggle Chunk at Cursor", icon="PIVOT_CURSOR")
        if unloaded := unloaded_chunks(collider):
            _draw_chunk_toggles(layout, collider.name, [*unloaded], unloaded)
            layout.operator(LoadChunks.bl_idname)


def _draw_traversal(layout: UILayout, traversal: "GridTraversal") -> None:
    """Draw the cell counts and the end of one trace in one grid, and toggles for its last
    chunks.
    """
    cast, name = traversal.cast, traversal.grid.placed.name
    rows = [
        ("Collider", name),
        ("Visited", f"{len(cast.cells):,}"),
        ("Only Touched", f"{cast.touched_only.sum():,}"),
        ("Stopped By", _STOP_LABELS[cast.stop]),
    ]
    if cast.hit:
        rows += [
            ("Hit Cell", format_coordinates(cast.hit.cell)),
            ("Shared By", f"{len(cast.hit.cells):,}"),
        ]
    draw_value_rows(layout, rows)
    chunks = map(tuple, (cast.cells // traversal.grid.voxels.chunk_size).tolist())
    unloaded = set(map(tuple, traversal.grid.voxels.unloaded_chunks.tolist()))
    _draw_chunk_toggles(layout, name, [*dict.fromkeys(chunks)][-_MAX_CHUNKS:], unloaded)


class PathPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_voxel_path"
    bl_label = "Visited Cells"
    bl_parent_id = VoxelsPanel.bl_idname

    @classmethod
    def poll(cls, context: Context) -> bool:
        return bool(voxel_colliders_in(context))

    def draw(self, context: Context) -> None:
        layout, start = self.layout, active_trace(context)
        if start is None:
            draw_paragraph(layout, context, "Select a trace to see the cells that it visits.")
            return
        trace, row = start.hitscan.trace, enable_property_split(layout.column())
        row.active = trace.kind == "FAN" or trace.shape == "LINE"
        row.prop(trace, "voxel_policy")
        traversals = [
            each for each in overlay.traversals_of(context, start) if len(each.cast.cells)
        ]
        for traversal in traversals[:_MAX_TRAVERSALS]:
            _draw_traversal(layout, traversal)


CLASSES = (VoxelsPanel, GridPanel, PathPanel)
