"""The last check in the viewport: the heat map, the player's reach, and the findings."""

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
from ..common import drawing
from .finding_list import active_finding, results_of

_ERROR, _WARNING, _PATH = (1.0, 0.16, 0.12, 1.0), (1.0, 0.68, 0.1, 1.0), (1.0, 1.0, 1.0, 1.0)
_REACHED, _LOST = (0.15, 0.8, 0.45, 0.5), (0.75, 0.25, 1.0, 0.65)
_HEATS = {
    "missing_collision": ((0.1, 0.55, 0.6, 0.45), (1.0, 0.85, 0.1, 0.7), (1.0, 0.1, 0.05, 0.85)),
    "invisible_wall": ((0.2, 0.5, 1.0, 0.0), (0.25, 0.45, 1.0, 0.5), (0.95, 0.15, 1.0, 0.8)),
}
"""At no error, at half the tolerance, and at the tolerance."""
_MOST_COPIES, _MOST_LABELS, _TILE_SHARE = 2000, 40, 0.85

_made: "weakref.WeakKeyDictionary[Any, Any]" = weakref.WeakKeyDictionary()
"""What is on the GPU for each heat map, walk and finding."""


def _batches(owner: Any, make: Callable[[Any], Any]) -> Any:
    if owner not in _made:
        _made[owner] = make(owner)
    return _made[owner]


def _shader() -> Any:
    return gpu.shader.from_builtin("SMOOTH_COLOR")


def _fill(points: Any, colours: Any, triangles: Any = None) -> Any:
    points = points.reshape(-1, 3)
    colours = np.broadcast_to(colours, (len(points), 4))
    content = {"pos": drawing.floats(points), "color": drawing.floats(colours)}
    indices = None if triangles is None else np.ascontiguousarray(triangles, np.int32)
    return batch_for_shader(_shader(), "TRIS", content, indices=indices)


def _legs(paths: Any) -> Any:
    pairs = [each.repeat(2, axis=0)[1:-1] for each in paths]
    return drawing.line_batch(np.vstack([np.empty((0, 3)), *pairs]))


def _heat(heat: Any) -> Any:
    channels = zip(*_HEATS[heat.kind], strict=True)
    colours = [np.interp(heat.errors, (0, 0.5, 1), channel) for channel in channels]
    return _fill(heat.points, np.column_stack(colours), heat.triangles)


def _walk(walk: Any) -> tuple[Any, Any]:
    from ...core.checks.walking.walk import tiles

    colours = np.where(walk.can_return.repeat(6)[:, None], _REACHED, _LOST)
    feet = [each - (0, 0, walk.player.height / 2 - 0.05) for each in walk.paths.values()]
    return _fill(tiles(walk.places, _TILE_SHARE * walk.spacing), colours), _legs(feet)


def _colour(finding: Any) -> drawing.Colour:
    return _ERROR if finding.is_error else _WARNING


def _marks(finding: Any) -> tuple[Any, Any]:
    return _fill(finding.triangles, drawing.faded(_colour(finding), 0.55)), _legs([finding.line])


def _draw_heats(heats: list[Any]) -> None:
    copies = (
        (heat, matrix)
        for heat in sorted(heats, key=lambda each: each.kind, reverse=True)
        if len(heat.triangles)
        for matrix in heat.matrices
    )
    for heat, matrix in itertools.islice(copies, _MOST_COPIES):
        with gpu.matrix.push_pop():
            gpu.matrix.multiply_matrix(Matrix(matrix.tolist()))
            _batches(heat, _heat).draw(_shader())


def _draw_marked(batches: Any, colour: drawing.Colour) -> None:
    fill, lines = batches
    with drawing.blending("LESS_EQUAL"):
        fill.draw(_shader())
        drawing.draw_lines(lines, colour, 3)
    with drawing.blending("GREATER"):
        drawing.draw_lines(lines, drawing.faded(colour, 0.3), 2)


def draw() -> None:
    """Draw in the scene's space."""
    context = bpy.context
    if not (results := results_of(context)):
        return
    stored, finding = context.scene.hitscan.checks, active_finding(context)
    with gpu.matrix.push_pop(), drawing.in_front():
        gpu.matrix.scale_uniform(1 / metres_per_unit(context.scene))
        if stored.show_heat and results.audit:
            with drawing.blending("LESS_EQUAL"):
                _draw_heats(results.audit.heats)
        if stored.show_walk and results.walk and len(results.walk.places):
            _draw_marked(_batches(results.walk, _walk), _PATH)
        in_heat = {*_HEATS, "stale_colliders"} if stored.show_heat else set()
        if stored.show_labels and finding and finding.kind not in in_heat:
            _draw_marked(_batches(finding, _marks), _colour(finding))


def draw_labels() -> None:
    """Draw in the region's pixels."""
    context = bpy.context
    results, active = results_of(context), active_finding(context)
    if not (results and context.scene.hitscan.checks.show_labels):
        return
    unit, worst = metres_per_unit(context.scene), results.findings[:_MOST_LABELS]
    named = [each for each in worst if each.kind != "no_collision" and each not in results.accepted]
    for finding in dict.fromkeys([*named, active] if active else named):
        if finding.position is not None:
            drawing.draw_pin(finding.title, finding.position / unit, _colour(finding))


def forget() -> None:
    """Let go of what is on the GPU."""
    _made.clear()
