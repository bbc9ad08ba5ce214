"""The overlay that draws the bounding boxes of the BVH's nodes at one depth."""

from typing import Any

import bpy

from ... import jobs
from ..common import compiling, drawing

_COLOUR = (0.2, 0.9, 1.0, 0.75)
_OCCLUDED_OPACITY = 0.12

_batches: dict[tuple[int, int], Any] = {}
"""The GPU batch that was last drawn, keyed by the scene's revision and the tree depth."""


def draw() -> None:
    """Draw the BVH's boxes at the chosen depth, faintly where they are occluded (POST_VIEW)."""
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
        with drawing.alpha_blending():
            drawing.draw_lines(_batches[key], drawing.with_alpha(_COLOUR, _OCCLUDED_OPACITY))
        with drawing.alpha_blending("LESS_EQUAL"):
            drawing.draw_lines(_batches[key], _COLOUR)


def clear_cache() -> None:
    """Free the BVH overlay's cached GPU batch."""
    _batches.clear()
