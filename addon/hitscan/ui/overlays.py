"""Drawing in every 3D viewport that shows its overlays."""

from collections.abc import Callable
from typing import Any

import bpy

from .channels import overlay as response_overlay
from .checks import overlay as check_overlay
from .lighting import overlay as lighting_overlay
from .lighting import probe_overlay
from .physics import overlay as physics_overlay
from .traces import bvh_overlay
from .traces import overlay as trace_overlay
from .voxels import overlay as voxel_overlay

_DRAWERS: tuple[tuple[Any, Any], ...] = (
    (lighting_overlay.draw, "POST_VIEW"),
    (probe_overlay.draw, "POST_VIEW"),
    (voxel_overlay.draw, "POST_VIEW"),
    (response_overlay.draw, "POST_VIEW"),
    (check_overlay.draw, "POST_VIEW"),
    (bvh_overlay.draw, "POST_VIEW"),
    (physics_overlay.draw, "POST_VIEW"),
    (trace_overlay.draw_lines, "POST_VIEW"),
    (voxel_overlay.draw_numbers, "POST_PIXEL"),
    (check_overlay.draw_labels, "POST_PIXEL"),
    (trace_overlay.draw_labels, "POST_PIXEL"),
)

_handles: list[Any] = []


def _if_shown(draw: Callable[[], None]) -> None:
    if bpy.context.space_data.overlay.show_overlays:
        draw()


def start() -> None:
    """Start drawing."""
    for draw, stage in _DRAWERS:
        _handles.append(bpy.types.SpaceView3D.draw_handler_add(_if_shown, (draw,), "WINDOW", stage))


def stop() -> None:
    """Stop drawing, and let go of what is on the GPU."""
    while _handles:
        bpy.types.SpaceView3D.draw_handler_remove(_handles.pop(), "WINDOW")
    for overlay in (
        check_overlay,
        lighting_overlay,
        probe_overlay,
        physics_overlay,
        response_overlay,
        trace_overlay,
        bvh_overlay,
        voxel_overlay,
    ):
        overlay.forget()
