"""The overlay of the last check: the audit's heat maps, the walkable area, and the findings."""

import itertools
import weakref
from collections.abc import Callable
from typing import Any

import bpy
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader
from mathutils import Matrix

from ...scene.common.units import metres_per_unit
from ..character.overlay import draw_runs, run_batch
from ..common import drawing
from .finding_list import active_finding, last_results

_ERROR_COLOUR = (1.0, 0.16, 0.12, 1.0)
_WARNING_COLOUR = (1.0, 0.68, 0.1, 1.0)
_REACHED_COLOUR = (0.15, 0.8, 0.45, 0.5)
"""The colour of floor that the player can reach and return from."""
_NO_RETURN_COLOUR = (0.75, 0.25, 1.0, 0.65)
"""The colour of floor that the player can reach, but not return from."""
_HEAT_RAMPS = {
    "missing_collision": ((0.1, 0.55, 0.6, 0.45), (1.0, 0.85, 0.1, 0.7), (1.0, 0.1, 0.05, 0.85)),
    "invisible_wall": ((0.2, 0.5, 1.0, 0.0), (0.25, 0.45, 1.0, 0.5), (0.95, 0.15, 1.0, 0.8)),
}
"""For each kind of heat map, its colours at no error, at half the tolerance, and at the
tolerance.
"""
_MAX_HEAT_INSTANCES = 2000
_MAX_LABELS = 40
_TILE_FRACTION = 0.85
"""The side of a floor tile, as a fraction of the walk test's grid spacing."""

_batches_by_source: "weakref.WeakKeyDictionary[Any, Any]" = weakref.WeakKeyDictionary()
"""The GPU batches of each heat map, walk and finding that has been drawn."""


def _cached_batches(source: Any, build: Callable[[Any], Any]) -> Any:
    """Return the GPU batches for `source`, calling `build(source)` if they are not cached."""
    if source not in _batches_by_source:
        _batches_by_source[source] = build(source)
    return _batches_by_source[source]


def _shader() -> Any:
    """Return Blender's built-in shader for triangles with a colour per vertex."""
    return gpu.shader.from_builtin("SMOOTH_COLOR")


def _triangle_batch(points: Any, colours: Any, triangles: Any = None) -> Any:
    """Return a GPU batch of triangles, with one colour for all points or one for each.

    `triangles` holds indices into `points`. If it is None, each three points form a triangle.
    """
    points = points.reshape(-1, 3)
    colours = np.broadcast_to(colours, (len(points), 4))
    content = {"pos": drawing.vertex_data(points), "color": drawing.vertex_data(colours)}
    indices = None if triangles is None else np.ascontiguousarray(triangles, np.int32)
    return batch_for_shader(_shader(), "TRIS", content, indices=indices)


def _polyline_batch(paths: Any) -> Any:
    """Return one GPU batch with the line segments of all `paths`, each an array of 3D points."""
    pairs = [each.repeat(2, axis=0)[1:-1] for each in paths]
    return drawing.line_batch(np.vstack([np.empty((0, 3)), *pairs]))


def _build_heat_batch(heat: Any) -> Any:
    """Return the GPU batch of a heat map's triangles, coloured by the error at each vertex."""
    channels = zip(*_HEAT_RAMPS[heat.kind], strict=True)
    colours = [np.interp(heat.errors, (0, 0.5, 1), channel) for channel in channels]
    return _triangle_batch(heat.points, np.column_stack(colours), heat.triangles)


def _build_walk_batches(walk: Any) -> tuple[Any, Any]:
    """Return GPU batches for a walk test: (the floor tiles reached, the paths to the goals)."""
    from ...core.checks.walking.holes import tile_triangles

    colours = np.where(walk.can_return.repeat(6)[:, None], _REACHED_COLOUR, _NO_RETURN_COLOUR)
    tiles = tile_triangles(walk.positions, _TILE_FRACTION * walk.spacing)
    return _triangle_batch(tiles, colours), run_batch([e.frames for e in walk.routes.values()])


def _severity_colour(finding: Any) -> drawing.Colour:
    """Return the colour of a finding: red for an error, and orange for a warning."""
    return _ERROR_COLOUR if finding.is_error else _WARNING_COLOUR


def _build_finding_batches(finding: Any) -> tuple[Any, Any]:
    """Return the GPU batches that highlight a finding: (its triangles, its line)."""
    return _triangle_batch(
        finding.triangles, drawing.with_alpha(_severity_colour(finding), 0.55)
    ), _polyline_batch([finding.line])


def _draw_heat_maps(heats: list[Any]) -> None:
    """Draw each heat map at each of its instances, up to `_MAX_HEAT_INSTANCES` in all."""
    instances = (
        (heat, matrix)
        for heat in sorted(heats, key=lambda each: each.kind, reverse=True)
        if len(heat.triangles)
        for matrix in heat.matrices
    )
    for heat, matrix in itertools.islice(instances, _MAX_HEAT_INSTANCES):
        with gpu.matrix.push_pop():
            gpu.matrix.multiply_matrix(Matrix(matrix.tolist()))
            _cached_batches(heat, _build_heat_batch).draw(_shader())


def _draw_triangles_and_lines(batches: Any, colour: drawing.Colour) -> None:
    """Draw a (triangle batch, line batch) pair. Lines are `colour`, and faint where occluded."""
    fill, lines = batches
    with drawing.alpha_blending("LESS_EQUAL"):
        fill.draw(_shader())
        drawing.draw_lines(lines, colour, 3)
    with drawing.alpha_blending("GREATER"):
        drawing.draw_lines(lines, drawing.with_alpha(colour, 0.3), 2)


def draw() -> None:
    """Draw the heat maps, the walkable area and the active finding, where enabled (POST_VIEW)."""
    context = bpy.context
    if not (results := last_results(context)):
        return
    stored, finding = context.scene.hitscan.checks, active_finding(context)
    with gpu.matrix.push_pop(), drawing.depth_bias():
        gpu.matrix.scale_uniform(1 / metres_per_unit(context.scene))
        if stored.show_heat and results.audit:
            with drawing.alpha_blending("LESS_EQUAL"):
                _draw_heat_maps(results.audit.heats)
        if stored.show_walk and results.walk and len(results.walk.positions):
            tiles, paths = _cached_batches(results.walk, _build_walk_batches)
            with drawing.alpha_blending("LESS_EQUAL"):
                tiles.draw(_shader())
            draw_runs(paths)
        in_heat = {*_HEAT_RAMPS, "stale_colliders"} if stored.show_heat else set()
        if stored.show_labels and finding and finding.kind not in in_heat:
            _draw_triangles_and_lines(
                _cached_batches(finding, _build_finding_batches), _severity_colour(finding)
            )


def draw_labels() -> None:
    """Draw a labelled pin at each of the worst findings, and at the active one (POST_PIXEL)."""
    context = bpy.context
    results, active = last_results(context), active_finding(context)
    if not (results and context.scene.hitscan.checks.show_labels):
        return
    unit, worst = metres_per_unit(context.scene), results.findings[:_MAX_LABELS]
    labelled = [
        each for each in worst if each.kind != "no_collision" and each not in results.accepted
    ]
    for finding in dict.fromkeys([*labelled, active] if active else labelled):
        if finding.position is not None:
            drawing.draw_pin(finding.title, finding.position / unit, _severity_colour(finding))


def clear_cache() -> None:
    """Free the check overlay's cached GPU batches."""
    _batches_by_source.clear()
