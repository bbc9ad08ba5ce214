"""Voxel colliders in the viewport: their cells and chunks, and the cells that traces visit."""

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

MOST_CELLS = 4000
"""Of one trace in one grid."""

_CHUNK, _UNLOADED = (0.2, 0.9, 1.0, 0.35), (1.0, 0.45, 0.1, 1.0)
_HIDDEN_OPACITY, _HIT_OPACITY = 0.2, 0.55


class _Batches(NamedTuple):
    faces: Any
    chunks: Any
    unloaded: Any


_batches: "weakref.WeakKeyDictionary[Any, _Batches]" = weakref.WeakKeyDictionary()
_paths: "weakref.WeakKeyDictionary[TraceObjectResult, list[GridTraversal]]" = (
    weakref.WeakKeyDictionary()
)
_figures: "weakref.WeakKeyDictionary[Any, tuple[Any, Any, Any]]" = weakref.WeakKeyDictionary()
_grids: dict[int, list["PlacedGrid"]] = {}
"""Those of the last revision."""
_numbers: list[tuple[Vector, str, drawing.Colour]] = []
"""Left by `draw` for `draw_numbers`, which Blender calls next for the same viewport."""


def is_ready() -> bool:
    """Whether grids can be read and drawn at once. If not, what they need is being compiled."""
    return compiling.can_draw(jobs.voxels.features.GRIDS)


def _grids_of(mirror: Any) -> list["PlacedGrid"]:
    if mirror.revision not in _grids:
        _grids.clear()
        _grids[mirror.revision] = jobs.voxels.grids.grids_in(mirror.world.bodies)
    return _grids[mirror.revision]


def paths_of(context: Context, start: Object) -> list["GridTraversal"]:
    """A trace object's ways through the grids; none for a fan, or while anything is compiling."""
    trace = start.hitscan.trace
    features = jobs.voxels.features.for_traversal(has_shape=trace.shape != "LINE")
    if not (trace.kind == "TRACE" and compiling.can_draw(features)):
        return []
    [fired] = jobs.traces.trace_objects.fire_trace_objects(context, [start])
    if fired.outcome and fired not in _paths:
        mirror = jobs.common.worlds.mirror_of(context.scene)
        try:
            paths = jobs.voxels.grids.traverse_grids(
                mirror.world, _grids_of(mirror), fired.trace, MOST_CELLS
            )
            _paths[fired] = list(paths)
        except InputError as error:
            _paths[fired] = []
            fired.warnings.append(f"Its cells are not drawn: {error}")
    return _paths.get(fired, [])


def _to_scene(grid: "PlacedGrid", unit: float) -> Matrix:
    return Matrix.Scale(1 / unit, 4) @ Matrix(grid.cells_to_world.tolist())


def _batches_of(voxels: Any) -> _Batches:
    from .figures import chunk_lines

    table = voxels.table()
    if table not in _batches:
        faces, keys = voxels.faces(), (voxels.chunks, voxels.unloaded_chunks)
        lines = (
            drawing.line_batch(chunk_lines(each, voxels.chunk_size)) if len(each) else None
            for each in keys
        )
        cells = shader.faces_batch(faces) if len(faces.corners) else None
        _batches[table] = _Batches(cells, *lines)
    return _batches[table]


def _draw_grid(grid: "PlacedGrid", unit: float, settings: Any) -> None:
    batches = _batches_of(grid.voxels)
    with drawing.blending("LESS_EQUAL"), gpu.matrix.push_pop():
        gpu.matrix.multiply_matrix(_to_scene(grid, unit))
        if settings.show_cells and batches.faces:
            projection = drawing.toward_the_eye(bpy.context.region_data)
            shader.draw_faces(batches.faces, projection @ gpu.matrix.get_model_view_matrix())
        with drawing.in_front(2):
            if settings.show_chunks and batches.chunks:
                drawing.draw_lines(batches.chunks, _CHUNK)
            if batches.unloaded:
                drawing.draw_lines(batches.unloaded, _UNLOADED, 2)


def _draw_path(path: "GridTraversal", unit: float) -> None:
    from .figures import HIT, path_figure

    if path.cast not in _figures:
        figure = path_figure(path.cast)
        faint = figure.colours * (1, 1, 1, _HIDDEN_OPACITY)
        seen, hidden = (
            drawing.coloured_batch(figure.points, each) for each in (figure.colours, faint)
        )
        _figures[path.cast] = figure, seen, hidden
    (figure, seen, hidden), matrix = _figures[path.cast], _to_scene(path.grid, unit)
    with gpu.matrix.push_pop(), drawing.in_front(2):
        gpu.matrix.multiply_matrix(matrix)
        for test, batch in (("GREATER", hidden), ("LESS_EQUAL", seen)):
            with drawing.blending(test):
                drawing.draw_coloured_lines(batch, 1.5)
        if len(figure.hit):
            with drawing.blending("LESS_EQUAL"):
                drawing.draw_triangles(figure.hit, drawing.faded(HIT, _HIT_OPACITY))
    _numbers.extend((matrix @ Vector(point), text, colour) for point, text, colour in figure.labels)


def draw() -> None:
    """Draw in the scene's space."""
    context, settings = bpy.context, bpy.context.scene.hitscan
    _numbers.clear()
    if not (voxel_colliders_in(context) and is_ready()):
        return
    mirror = jobs.common.worlds.mirror_of(context.scene)
    for grid in _grids_of(mirror) if settings.show_colliders else ():
        owner = mirror.owner_of(grid.body)
        if owner and owner.visible_get(viewport=context.space_data):
            _draw_grid(grid, mirror.unit, settings.voxels)
    for start in traces_in(context) if settings.show_traces and settings.voxels.show_paths else ():
        if start.visible_get(viewport=context.space_data):
            for path in paths_of(context, start):
                if len(path.cast.cells):
                    _draw_path(path, mirror.unit)


def draw_numbers() -> None:
    """Draw in the region's pixels."""
    for point, text, colour in _numbers:
        drawing.draw_number(text, point, colour)


def forget() -> None:
    """Let go of what is on the GPU."""
    for cache in (_batches, _paths, _figures, _grids):
        cache.clear()
    shader.forget()
