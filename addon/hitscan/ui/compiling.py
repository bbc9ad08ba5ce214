"""Waiting for kernels, the first time that a feature is used, without freezing the window."""

import bpy
from bpy.types import Context

from .. import jobs
from ..errors import SetupError
from . import drawing

POLL_SECONDS = 0.2
_CANNOT_LOAD = "Hitscan cannot load Numba: press Build BVH to see why"

waiting: dict[str, tuple[int, int]] = {}
"""The features that are being compiled, each with its kernels done and their total."""


def describe(feature: str) -> str:
    """A line that says how far a feature has come."""
    done, total = waiting[feature]
    step = f": {min(done + 1, total)} of {total}" if total > 1 else ""
    return f"Compiling {feature}, once only{step}"


def _tick() -> float | None:
    for feature in list(waiting):
        is_ready(feature)
    drawing.redraw_viewports()
    return POLL_SECONDS if waiting else None


def is_ready(feature: str) -> bool:
    """Whether a feature can run at once. If not, it is compiled, and viewports then redraw."""
    progress = None if bpy.app.background else jobs.kernels.progress(feature)
    if progress is None:
        waiting.pop(feature, None)
        return True
    waiting[feature] = progress
    if not bpy.app.timers.is_registered(_tick):
        bpy.app.timers.register(_tick, first_interval=POLL_SECONDS, persistent=True)
    return False


def can_draw(feature: str) -> bool:
    """`is_ready` for code that draws, and so must not raise. Every button says what is wrong."""
    try:
        return is_ready(feature)
    except SetupError:
        return False


def draw_notice(context: Context, feature: str, pixel: tuple[int, int]) -> None:
    """Say beside the cursor why a tool cannot work yet."""
    text = describe(feature) if feature in waiting else _CANNOT_LOAD
    drawing.draw_card(context, [("", text)], pixel)


def stop() -> None:
    """Stop compiling."""
    if bpy.app.timers.is_registered(_tick):
        bpy.app.timers.unregister(_tick)
    if jobs.core_is_loaded():
        jobs.kernels.cancel()
    waiting.clear()
