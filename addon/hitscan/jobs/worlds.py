"""Building a scene's world, and looking at its trees."""

import bpy
import numpy as np

from ..core.runtime.arrays import Array
from ..core.runtime.compiler import kernels_of
from ..scene.mirror import Mirror, existing_mirror, mirror_of

__all__ = ["build", "existing_mirror", "mirror_of", "tree_lines"]

MOST_BOXES = 50_000
"""More than this many cannot be told apart on a screen."""

_BOX_EDGES = np.array([(a, a | bit) for a in range(8) for bit in (1, 2, 4) if not a & bit])


def build(scene: bpy.types.Scene) -> Mirror:
    """Read the whole scene and build every tree again."""
    for kernel in kernels_of("lines"):
        kernel.prepare()  # loading them is no part of the time that is reported
    return mirror_of(scene, afresh=True)


def tree_lines(mirror: Mirror, depth: int) -> Array:
    """The edges of the trees' boxes at a depth, as pairs of points in Blender's units."""
    corners = mirror.world.tree_boxes(depth, MOST_BOXES) / mirror.unit
    return corners[:, _BOX_EDGES].reshape(-1, 3).astype(np.float32)
