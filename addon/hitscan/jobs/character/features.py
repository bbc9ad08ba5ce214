"""The kernel features that playing needs. This module does not load the core."""

from bpy.types import Context

from ...scene.common.listing import voxel_colliders_in
from ..common.features import WORLD, Features


def for_play(context: Context) -> Features:
    """Return the features for playing the context's scene."""
    return *WORLD, "sweeps", "character", *(["voxels"] if voxel_colliders_in(context) else [])
