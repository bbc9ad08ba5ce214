"""The scene's collision, coloured by its response to one channel."""

import weakref
from typing import Any

import bpy
import gpu
from gpu_extras.batch import batch_for_shader
from mathutils import Matrix

from ... import jobs
from ...errors import InputError
from ...scene.common.listing import voxel_colliders_in
from ..common import compiling, drawing

_COLOURS = {
    "block": (1.0, 0.25, 0.18, 0.3),
    "overlap": (0.85, 0.45, 1.0, 0.3),
    "ignore": (0.15, 0.6, 1.0, 0.4),
}

_batches: "weakref.WeakKeyDictionary[Any, Any]" = weakref.WeakKeyDictionary()
_calls: dict[tuple[int, str], list[tuple[str, Any, Matrix]]] = {}
"""What to draw, by the revision and the channel that it shows."""


def _batch(shape: Any, shader: Any) -> Any:
    if shape not in _batches:
        vertices, triangles = jobs.common.worlds.shape_triangles(shape)
        _batches[shape] = batch_for_shader(shader, "TRIS", {"pos": vertices}, indices=triangles)
    return _batches[shape]


def _is_ready(context: bpy.types.Context) -> bool:
    has_voxels = bool(voxel_colliders_in(context))
    return compiling.can_draw(jobs.common.features.for_responses(has_voxels=has_voxels))


def draw() -> None:
    """Draw in the scene's space."""
    context = bpy.context
    settings = context.scene.hitscan
    if not (settings.show_responses and _is_ready(context)):
        _calls.clear()
        return
    mirror, shader = (
        jobs.common.worlds.mirror_of(context.scene),
        gpu.shader.from_builtin("UNIFORM_COLOR"),
    )
    key = mirror.revision, settings.response_channel
    if key not in _calls:
        _calls.clear()
        try:
            shapes = jobs.common.worlds.shape_responses(mirror, settings.response_channel)
        except InputError:
            shapes = []  # the panel marks the channel as unknown
        _calls[key] = [
            (each, _batch(shape, shader), Matrix(matrix.tolist())) for each, shape, matrix in shapes
        ]
    shader.bind()
    with drawing.blending("LESS_EQUAL"), drawing.in_front(2):
        for response, batch, matrix in _calls[key]:
            with gpu.matrix.push_pop():
                gpu.matrix.multiply_matrix(matrix)
                shader.uniform_float("color", _COLOURS[response])
                batch.draw(shader)


def forget() -> None:
    """Let go of what is on the GPU."""
    _calls.clear()
    _batches.clear()
