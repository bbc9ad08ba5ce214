"""The overlay of voxel colliders: their cells and chunks, and the cells that traces visit."""

import weakref
from typing import TYPE_CHECKING, Any, NamedTuple

import bpy
import gpu
from bpy.types import Context, Object
from mathutils import Matrix, Vector

from ... import jobs
from ...errors import InputError
from ...scene.common.listing import voxel_colliders_in
from ...scene.traces.objects import traces_in
from ..common import compiling, drawing
from . import shader

if TYPE_CHECKING:
    from ...jobs.traces.trace_objects import TraceObjectResult
    from ...jobs.voxels.grids import GridTraversal, PlacedGrid

MAX_CELLS = 4000
"""The most cells that are drawn for one trace in one grid."""

_CHUNK_COLOUR = (0.2, 0.9, 1.0, 0.35)
_UNLOADED_COLOUR = (1.0, 0.45, 0.1, 1.0)
_OCCLUDED_OPACITY = 0.2
_HIT_OPACITY = 0.55


class _GridBatches(NamedTuple):
    """The GPU batches of a grid's faces, chunk edges and unloaded chunks' edges; None if empty."""

    faces: Any
    chunks: Any
    unloaded: Any


_batches: "weakref.WeakKeyDictionary[Any, _GridBatches]" = weakref.WeakKeyDictionary()
"""The GPU batches of each grid, by its chunk table."""
_traversals: "weakref.WeakKeyDictionary[TraceObjectResult, list[GridTraversal]]" = (
    weakref.WeakKeyDictionary()
)
"""The grid traversals of each trace result."""
_traversal_batches: "weakref.WeakKeyDictionary[Any, tuple[Any, Any, Any]]" = (
    weakref.WeakKeyDictionary()
)
"""The (geometry, visible batch, occluded batch) of each voxel cast that has been drawn."""
_grids: dict[int, list["PlacedGrid"]] = {}
"""The scene's placed grids, keyed by the revision that was last drawn."""
_numbers: list[tuple[Vector, str, drawing.Colour]] = []
"""The cell numbers that `draw` leaves for `draw_numbers`, which runs next for the same viewport."""


def is_ready() -> bool:
    """Return whether the kernels that read grids are compiled, and if not, start compiling them."""
    return compiling.can_draw(jobs.voxels.features.GRIDS)


def _placed_grids(mirror: Any) -> list["PlacedGrid"]:
    """Return the placed voxel grids of a scene's mirror, cached until its revision changes."""
    if mirror.revision not in _grids:
        _grids.clear()
        _grids[mirror.revision] = jobs.voxels.grids.grids_in(mirror.world.bodies)
    return _grids[mirror.revision]


def traversals_of(context: Context, start: Object) -> list["GridTraversal"]:
    """Return the traversal of each voxel grid by the trace object `start`.

    The list is empty for a fan, and while the kernels are being compiled.
    """
    trace = start.hitscan.trace
    features = jobs.voxels.features.for_traversal(has_shape=trace.shape != "LINE")
    if not (trace.kind == "TRACE" and compiling.can_draw(features)):
        return []
    [result] = jobs.traces.trace_objects.fire_trace_objects(context, [start])
    if result.outcome and result not in _traversals:
        mirror = jobs.common.worlds.mirror_of(context.scene)
        try:
            traversals = jobs.voxels.grids.traverse_grids(
                mirror.world, _placed_grids(mirror), result.trace, MAX_CELLS
            )
            _traversals[result] = list(traversals)
        except InputError as error:
            _traversals[result] = []
            result.warnings.append(f"Its cells are not drawn: {error}")
    return _traversals.get(result, [])


def _cells_to_scene(grid: "PlacedGrid", unit: float) -> Matrix:
    """Return the matrix from a grid's cells to world space, in Blender units of `unit` metres."""
    return Matrix.Scale(1 / unit, 4) @ Matrix(grid.cells_to_world.tolist())


def _grid_batches(voxels: Any) -> _GridBatches:
    """Return the GPU batches of a voxel grid, building them if the grid has changed."""
    from .overlay_geometry import chunk_lines

    table = voxels.table()
    if table not in _batches:
        faces, keys = voxels.faces(), (voxels.chunks, voxels.unloaded_chunks)
        lines = (
            drawing.line_batch(chunk_lines(each, voxels.chunk_size)) if len(each) else None
            for each in keys
        )
        cells = shader.faces_batch(faces) if len(faces.corners) else None
        _batches[table] = _GridBatches(cells, *lines)
    return _batches[table]


def _draw_grid(grid: "PlacedGrid", unit: float, settings: Any) -> None:
    """Draw a grid's cells and chunk edges if they are enabled, and always its unloaded chunks."""
    batches = _grid_batches(grid.voxels)
    with drawing.alpha_blending("LESS_EQUAL"), gpu.matrix.push_pop():
        gpu.matrix.multiply_matrix(_cells_to_scene(grid, unit))
        if settings.show_cells and batches.faces:
            projection = drawing.biased_projection(bpy.context.region_data)
            shader.draw_faces(batches.faces, projection @ gpu.matrix.get_model_view_matrix())
        with drawing.depth_bias(2):
            if settings.show_chunks and batches.chunks:
                drawing.draw_lines(batches.chunks, _CHUNK_COLOUR)
            if batches.unloaded:
                drawing.draw_lines(batches.unloaded, _UNLOADED_COLOUR, 2)


def _draw_traversal(traversal: "GridTraversal", unit: float) -> None:
    """Draw the cells that one trace visits in one grid, and collect their number labels."""
    from .overlay_geometry import HIT_COLOUR, build_traversal_geometry

    if traversal.cast not in _traversal_batches:
        geometry = build_traversal_geometry(traversal.cast)
        faint = geometry.colours * (1, 1, 1, _OCCLUDED_OPACITY)
        visible, occluded = (
            drawing.coloured_line_batch(geometry.points, each) for each in (geometry.colours, faint)
        )
        _traversal_batches[traversal.cast] = geometry, visible, occluded
    (geometry, visible, occluded) = _traversal_batches[traversal.cast]
    matrix = _cells_to_scene(traversal.grid, unit)
    with gpu.matrix.push_pop(), drawing.depth_bias(2):
        gpu.matrix.multiply_matrix(matrix)
        for test, batch in (("GREATER", occluded), ("LESS_EQUAL", visible)):
            with drawing.alpha_blending(test):
                drawing.draw_coloured_lines(batch, 1.5)
        if len(geometry.hit_triangles):
            with drawing.alpha_blending("LESS_EQUAL"):
                drawing.draw_triangles(
                    geometry.hit_triangles, drawing.with_alpha(HIT_COLOUR, _HIT_OPACITY)
                )
    _numbers.extend(
        (matrix @ Vector(point), text, colour) for point, text, colour in geometry.labels
    )


def draw() -> None:
    """Draw the visible voxel grids, and the cells that visible traces visit (POST_VIEW)."""
    context, settings = bpy.context, bpy.context.scene.hitscan
    _numbers.clear()
    if not (voxel_colliders_in(context) and is_ready()):
        return
    mirror = jobs.common.worlds.mirror_of(context.scene)
    for grid in _placed_grids(mirror) if settings.show_colliders else ():
        owner = mirror.owner_of(grid.body)
        if owner and owner.visible_get(viewport=context.space_data):
            _draw_grid(grid, mirror.unit, settings.voxels)
    for start in traces_in(context) if settings.show_traces and settings.voxels.show_paths else ():
        if start.visible_get(viewport=context.space_data):
            for traversal in traversals_of(context, start):
                if len(traversal.cast.cells):
                    _draw_traversal(traversal, mirror.unit)


def draw_numbers() -> None:
    """Draw the numbers of the visited cells that `draw` collected for this viewport
    (POST_PIXEL).
    """
    for point, text, colour in _numbers:
        drawing.draw_centred_text(text, point, colour)


def clear_cache() -> None:
    """Free the voxel overlay's cached grids, traversals, GPU batches and shader."""
    for cache in (_batches, _traversals, _traversal_batches, _grids):
        cache.clear()
    shader.clear_cache()
