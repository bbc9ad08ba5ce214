"""Simulating a scene's rigid bodies: Drop, Step and Play, and baking."""

from .bake import Bake, bake_frames, clear_bakes
from .drop import Drop
from .figures import figure
from .preview import Preparation, Preview, keep_playing
from .run import FEATURES, named

__all__ = [
    "FEATURES",
    "Bake",
    "Drop",
    "Preparation",
    "Preview",
    "bake_frames",
    "clear_bakes",
    "figure",
    "keep_playing",
    "named",
]
