"""The overlay that colours each collision shape by its response to one channel."""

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

_RESPONSE_COLOURS = {
    "block": (1.0, 0.25, 0.18, 0.3),
    "overlap": (0.85, 0.45, 1.0, 0.3),
    "ignore": (0.15, 0.6, 1.0, 0.4),
}

_batches: "weakref.WeakKeyDictionary[Any, Any]" = weakref.WeakKeyDictionary()
"""The GPU batch of each shape's triangles."""
_draw_calls: dict[tuple[int, str], list[tuple[str, Any, Matrix]]] = {}
"""The (response, batch, matrix) of each shape, for the last (revision, channel) that was drawn."""


def _shape_batch(shape: Any, shader: Any) -> Any:
    """Return the GPU batch of a collision shape's triangles, building it on first use."""
    if shape not in _batches:
        vertices, triangles = jobs.common.worlds.shape_triangles(shape)
        _batches[shape] = batch_for_shader(shader, "TRIS", {"pos": vertices}, indices=triangles)
    return _batches[shape]


def _is_ready(context: bpy.types.Context) -> bool:
    """Return whether the overlay's kernels are compiled, and if not, start compiling them."""
    has_voxels = bool(voxel_colliders_in(context))
    return compiling.can_draw(jobs.common.features.for_responses(has_voxels=has_voxels))


def draw() -> None:
    """Draw each collision shape in the colour of its response to the chosen channel (POST_VIEW)."""
    context = bpy.context
    settings = context.scene.hitscan
    if not (settings.show_responses and _is_ready(context)):
        _draw_calls.clear()
        return
    mirror = jobs.common.worlds.mirror_of(context.scene)
    shader = gpu.shader.from_builtin("UNIFORM_COLOR")
    key = mirror.revision, settings.response_channel
    if key not in _draw_calls:
        _draw_calls.clear()
        try:
            shapes = jobs.common.worlds.shape_responses(mirror, settings.response_channel)
        except InputError:
            shapes = []  # the panel marks the channel as unknown
        _draw_calls[key] = [
            (each, _shape_batch(shape, shader), Matrix(matrix.tolist()))
            for each, shape, matrix in shapes
        ]
    shader.bind()
    with drawing.alpha_blending("LESS_EQUAL"), drawing.depth_bias(2):
        for response, batch, matrix in _draw_calls[key]:
            with gpu.matrix.push_pop():
                gpu.matrix.multiply_matrix(matrix)
                shader.uniform_float("color", _RESPONSE_COLOURS[response])
                batch.draw(shader)


def clear_cache() -> None:
    """Free the response overlay's cached GPU batches."""
    _draw_calls.clear()
    _batches.clear()
