"""The draw handlers of all overlays, which run in each 3D viewport that has overlays enabled."""

from collections.abc import Callable
from typing import Any

import bpy

from .channels import overlay as response_overlay
from .character import overlay as character_overlay
from .checks import overlay as check_overlay
from .colliders import overlay as collider_overlay
from .common import drawing
from .common.background import jobs_holding_scene
from .lighting import overlay as lighting_overlay
from .lighting import probe_overlay
from .lighting.baked import overlay as baked_overlay
from .physics import joint_overlay, ragdoll_overlay
from .physics import overlay as physics_overlay
from .traces import bvh_overlay
from .traces import overlay as trace_overlay
from .voxels import overlay as voxel_overlay

_DRAWERS: tuple[tuple[Any, Any], ...] = (
    (collider_overlay.draw, "POST_VIEW"),
    (lighting_overlay.draw, "POST_VIEW"),
    (probe_overlay.draw, "POST_VIEW"),
    (voxel_overlay.draw, "POST_VIEW"),
    (response_overlay.draw, "POST_VIEW"),
    (check_overlay.draw, "POST_VIEW"),
    (character_overlay.draw, "POST_VIEW"),
    (bvh_overlay.draw, "POST_VIEW"),
    (physics_overlay.draw, "POST_VIEW"),
    (joint_overlay.draw, "POST_VIEW"),
    (ragdoll_overlay.draw, "POST_VIEW"),
    (trace_overlay.draw_lines, "POST_VIEW"),
    (collider_overlay.draw_labels, "POST_PIXEL"),
    (voxel_overlay.draw_numbers, "POST_PIXEL"),
    (check_overlay.draw_labels, "POST_PIXEL"),
    (joint_overlay.draw_labels, "POST_PIXEL"),
    (trace_overlay.draw_labels, "POST_PIXEL"),
)
"""Each overlay's draw callback with its draw type, in drawing order.

POST_VIEW callbacks draw in world space, and POST_PIXEL callbacks in the region's pixels.
"""

_draw_handlers: list[Any] = []
"""The handles of the installed draw handlers."""


def _draw_if_overlays_shown(draw: Callable[[], None]) -> None:
    """Call `draw`, unless the viewport has its overlays off or a job holds the scene."""
    if bpy.context.space_data.overlay.show_overlays and not jobs_holding_scene():
        draw()


def start() -> None:
    """Install a 3D viewport draw handler for each overlay."""
    baked_overlay.start()
    for draw, draw_type in _DRAWERS:
        _draw_handlers.append(
            bpy.types.SpaceView3D.draw_handler_add(
                _draw_if_overlays_shown, (draw,), "WINDOW", draw_type
            )
        )


def stop() -> None:
    """Remove the overlays' draw handlers, and free their cached GPU resources."""
    baked_overlay.stop()
    while _draw_handlers:
        bpy.types.SpaceView3D.draw_handler_remove(_draw_handlers.pop(), "WINDOW")
    for overlay in (
        character_overlay,
        check_overlay,
        collider_overlay,
        drawing,
        joint_overlay,
        lighting_overlay,
        probe_overlay,
        physics_overlay,
        response_overlay,
        trace_overlay,
        bvh_overlay,
        voxel_overlay,
    ):
        overlay.clear_cache()
