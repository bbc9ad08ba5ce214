"""The BVH's boxes at one depth, drawn in the viewport."""

from typing import Any

import bpy

from ... import jobs
from ..common import compiling, drawing

_COLOUR = (0.2, 0.9, 1.0, 0.75)
_HIDDEN_OPACITY = 0.12

_batches: dict[tuple[int, int], Any] = {}
"""The last batch, by the revision and the depth that it shows."""


def draw() -> None:
    """Draw in the scene's space."""
    context = bpy.context
    settings = context.scene.hitscan
    if not (settings.show_tree and compiling.can_draw(jobs.common.features.WORLD)):
        return
    mirror = jobs.common.worlds.mirror_of(context.scene)
    key = mirror.revision, settings.tree_depth
    if key not in _batches:
        lines = jobs.common.worlds.bvh_lines(mirror, settings.tree_depth)
        _batches.clear()
        _batches[key] = drawing.line_batch(lines) if len(lines) else None
    if _batches[key] is not None:
        with drawing.blending():
            drawing.draw_lines(_batches[key], drawing.faded(_COLOUR, _HIDDEN_OPACITY))
        with drawing.blending("LESS_EQUAL"):
            drawing.draw_lines(_batches[key], _COLOUR)


def forget() -> None:
    """Let go of what is on the GPU."""
    _batches.clear()
