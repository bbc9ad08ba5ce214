"""Redrawing a capsule's wireframe as a true capsule, once the artist has scaled it unevenly.

That waits until Scale has ended, since Blender goes on writing the object's scale until then.
"""

import contextlib
import math
from typing import Any

import bpy
from bpy.app import handlers
from bpy.types import Object

from ... import jobs
from ...errors import SetupError
from ...scene.common.roles import is_collider

_WAIT_SECONDS = 0.05


def _is_running(prefix: str) -> bool:
    """Return whether a modal operator whose `bl_idname` begins with `prefix` is running."""
    windows = bpy.context.window_manager.windows
    return any(e.bl_idname.startswith(prefix) for window in windows for e in window.modal_operators)


def _is_stretched_capsule(candidate: Object) -> bool:
    if not is_collider(candidate) or candidate.hitscan.shape != "CAPSULE":
        return False
    sizes = [abs(each) for each in candidate.scale[:]]
    return not math.isclose(min(sizes), max(sizes), rel_tol=1e-5)


def _round_when_done() -> float | None:
    """Round the selected capsules once nothing is being transformed. This is a timer callback."""
    if _is_running("TRANSFORM_OT"):
        return _WAIT_SECONDS
    for window in bpy.context.window_manager.windows:
        with bpy.context.temp_override(window=window), contextlib.suppress(SetupError):
            for capsule in [*filter(_is_stretched_capsule, window.view_layer.objects.selected)]:
                jobs.colliders.resizing.round_wireframe(capsule)
    return None


@handlers.persistent
def _watch_for_scaling(*_args: Any) -> None:
    """Start waiting for the end of Scale, if that is what has changed the scene."""
    if _is_running("TRANSFORM_OT_resize") and not bpy.app.timers.is_registered(_round_when_done):
        bpy.app.timers.register(_round_when_done, first_interval=_WAIT_SECONDS)


def register() -> None:
    """Start watching for capsules that are scaled."""
    handlers.depsgraph_update_post.append(_watch_for_scaling)


def unregister() -> None:
    """Stop watching for capsules that are scaled."""
    if _watch_for_scaling in handlers.depsgraph_update_post:
        handlers.depsgraph_update_post.remove(_watch_for_scaling)
    if bpy.app.timers.is_registered(_round_when_done):
        bpy.app.timers.unregister(_round_when_done)
