"""The kernel features that exporting needs. This module does not load the core."""

from bpy.types import Context

from ...scene.common.listing import voxel_colliders_in
from ...scene.lighting.lightmaps.records import lightmap_stamp
from ..common.features import WORLD, Features

_WITHOUT_VOXELS: Features = (*WORLD, "nearest")

ANY_SCENE: Features = (*_WITHOUT_VOXELS, "voxels")
"""The features for exporting a scene that has not been opened yet, whatever it holds."""

PLAYER: Features = ("sweeps",)
"""The further features for including the player, who must have room at the start."""

LIVE_LIGHT: Features = ("lighting",)
"""The further features for the probes that go with a lightmap."""


def for_scene(context: Context) -> Features:
    """Return the features for exporting assets from the context's scene."""
    own = ANY_SCENE if voxel_colliders_in(context) else _WITHOUT_VOXELS
    own += LIVE_LIGHT if lightmap_stamp(context.scene) else ()
    return (*own, *PLAYER) if context.scene.hitscan.export.player else own
