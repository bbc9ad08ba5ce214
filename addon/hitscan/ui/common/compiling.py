"""Waiting for kernels, the first time that a feature is used, without freezing the window."""

from collections.abc import Callable

import bpy
from bpy.types import Context

from ... import jobs
from ...errors import SetupError
from ...jobs.common.features import Features
from . import drawing

POLL_SECONDS = 0.2
_CANNOT_LOAD = "Hitscan cannot load Numba: press Build BVH to see why"

waiting: set[str] = set()
"""The features that are being compiled."""
_kernels: dict[str, tuple[int, int]] = {}
"""Done and in all, for each feature since nothing was waiting, so that the bar does not fall."""


def share() -> float:
    """How far compiling has come, from 0 to 1."""
    done = sum(done if name in waiting else total for name, (done, total) in _kernels.items())
    return done / max(sum(total for _, total in _kernels.values()), 1)


def describe() -> str:
    """A line that says so."""
    return f"Compiling, once only: {share():.0%}"


def _tick() -> float | None:
    for feature in list(waiting):
        is_ready(feature)
    return POLL_SECONDS if waiting else None


def _soon(function: Callable[[], float | None]) -> None:
    """Not at once, since this may be within a redraw."""
    if not bpy.app.timers.is_registered(function):
        bpy.app.timers.register(function, persistent=True)


def is_ready(feature: str) -> bool:
    """Whether a feature can run at once. If not, it is compiled, and viewports then redraw."""
    progress = None if bpy.app.background else jobs.common.kernels.compile_progress(feature)
    if progress is None:
        if feature in waiting:
            waiting.remove(feature)
            _soon(drawing.redraw_viewports)
            _soon(drawing.redraw_progress)
        return True
    if not waiting:
        _kernels.clear()
    if _kernels.get(feature) != progress:
        _soon(drawing.redraw_progress)
    waiting.add(feature)
    _kernels[feature] = progress
    _soon(_tick)
    return False


def can_draw(features: Features) -> bool:
    """`is_ready` for code that draws, and so must not raise. Every button says what is wrong."""
    try:
        return all(map(is_ready, features))
    except SetupError:
        return False


def draw_notice(context: Context, pixel: tuple[int, int]) -> None:
    """Say beside the cursor why a tool cannot work yet."""
    text = describe() if waiting else _CANNOT_LOAD
    drawing.draw_card(context, [("", text)], pixel)


def stop() -> None:
    """Stop compiling."""
    timers = _tick, drawing.redraw_viewports, drawing.redraw_progress
    for timer in filter(bpy.app.timers.is_registered, timers):
        bpy.app.timers.unregister(timer)
    if jobs.core_is_loaded():
        jobs.common.kernels.cancel_compiling()
    waiting.clear()
