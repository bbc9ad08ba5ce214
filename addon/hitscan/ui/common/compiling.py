"""Compiling a feature's kernels in a child process at first use, so that Blender never freezes."""

from collections.abc import Callable

import bpy
from bpy.types import Context

from ... import jobs
from ...errors import SetupError
from ...jobs.common.features import Features
from . import drawing

POLL_SECONDS = 0.2
"""The interval at which timers check on a compilation or a background job."""
_LOAD_FAILURE_MESSAGE = "Hitscan cannot load Numba: press Build BVH to see why"

waiting: set[str] = set()
"""The names of the features whose kernels are being compiled."""
_kernel_counts: dict[str, tuple[int, int]] = {}
"""The numbers of compiled kernels and of all kernels, for each feature in the progress bar.

A finished feature stays here until a new round of compiling starts, so that the bar does not move
backwards when one feature ends.
"""


def progress_fraction() -> float:
    """Return the fraction of the requested kernels that have been compiled, from 0 to 1."""
    done = sum(done if name in waiting else total for name, (done, total) in _kernel_counts.items())
    return done / max(sum(total for _, total in _kernel_counts.values()), 1)


def compile_progress_text() -> str:
    """Return the text of the compilation's progress bar, with its percentage."""
    return f"Compiling, once only: {progress_fraction():.0%}"


def _poll_compilation() -> float | None:
    """Update the progress of each feature that is being compiled.

    This is a timer callback: it returns the seconds until its next call, or None when all are
    ready.
    """
    for feature in list(waiting):
        is_ready(feature)
    return POLL_SECONDS if waiting else None


def _defer(function: Callable[[], float | None]) -> None:
    """Register `function` as a timer, unless it is one already.

    The caller may be inside a redraw, where `function` cannot be called directly.
    """
    if not bpy.app.timers.is_registered(function):
        bpy.app.timers.register(function, persistent=True)


def is_ready(feature: str) -> bool:
    """Return whether a feature's kernels are compiled, and if not, start compiling them.

    The viewports are redrawn when the compilation ends. In background mode this always returns
    True, and kernels compile when they are called.
    """
    progress = None if bpy.app.background else jobs.common.kernels.compile_progress(feature)
    if progress is None:
        if feature in waiting:
            waiting.remove(feature)
            _defer(drawing.redraw_viewports)
            _defer(drawing.redraw_progress)
        return True
    if not waiting:
        _kernel_counts.clear()
    if _kernel_counts.get(feature) != progress:
        _defer(drawing.redraw_progress)
    waiting.add(feature)
    _kernel_counts[feature] = progress
    _defer(_poll_compilation)
    return False


def can_draw(features: Features) -> bool:
    """Return whether all of `features` are compiled, and start compiling the first that is not.

    This is `is_ready` for draw callbacks, which must not raise. If the core cannot be loaded it
    returns False, and leaves the error for an operator to report.
    """
    try:
        return all(map(is_ready, features))
    except SetupError:
        return False


def draw_notice(context: Context, pixel: tuple[int, int]) -> None:
    """Draw a card at the window pixel `pixel` with the compile progress, or the failure to load."""
    text = compile_progress_text() if waiting else _LOAD_FAILURE_MESSAGE
    drawing.draw_card(context, [("", text)], pixel)


def stop() -> None:
    """Cancel all compilation, and unregister this module's timers."""
    timers = _poll_compilation, drawing.redraw_viewports, drawing.redraw_progress
    for timer in filter(bpy.app.timers.is_registered, timers):
        bpy.app.timers.unregister(timer)
    if jobs.core_is_loaded():
        jobs.common.kernels.cancel_compiling()
    waiting.clear()
