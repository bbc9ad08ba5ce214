"""Baked light as the viewport draws it: batches of triangles that follow the scene's changes."""

from ....scene.lighting.view_transform import TABLE_SHAPER, bake_view_transform, view_settings_of
from .batches import DrawBatch
from .textures import mip_chain, with_alpha
from .view import BakedView

__all__ = [
    "TABLE_SHAPER",
    "BakedView",
    "DrawBatch",
    "bake_view_transform",
    "mip_chain",
    "view_settings_of",
    "with_alpha",
]
