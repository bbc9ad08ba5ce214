"""Compiling kernels in child processes, ahead or at first use, so that Blender never freezes."""

from collections.abc import Callable

import bpy
from bpy.types import Context

from ... import jobs
from ...errors import SetupError
from ...jobs.common.features import Features
from ...steps import Status
from . import drawing

POLL_SECONDS = 0.2
"""The interval at which timers check on a compilation or a background job."""
_STAGE = "Compiling, once only"
_LOAD_FAILURE_MESSAGE = "Hitscan cannot load Numba: press Build BVH to see why"

waiting: set[Features] = set()
"""The lists of features that an operator or an overlay is waiting for."""
_kernel_counts: dict[Features, tuple[int, int]] = {}
"""The numbers of compiled kernels and of all kernels, for each list in the progress bar.

A finished list stays here until a new round of compiling starts, so that the bar does not move
backwards when one ends.
"""


def progress_fraction() -> float:
    """Return the fraction of the requested kernels that have been compiled, from 0 to 1."""
    done = sum(done if each in waiting else total for each, (done, total) in _kernel_counts.items())
    return done / max(sum(total for _, total in _kernel_counts.values()), 1)


def compile_status() -> Status:
    """Return the compilation's progress as the status of a job."""
    return Status(_STAGE, progress_fraction())


def compile_progress_text() -> str:
    """Return the text of the compilation's progress bar, with its percentage."""
    return f"{_STAGE}: {progress_fraction():.0%}"


def _poll_compilation() -> float | None:
    """Update the progress of each feature that is being compiled.

    This is a timer callback: it returns the seconds until its next call, or None when all are
    ready.
    """
    for features in list(waiting):
        is_ready(*features)
    return POLL_SECONDS if waiting else None


def _tend_compilers() -> float | None:
    """Keep the compilers working until they are done, and then let go of their queue.

    This is a timer callback: it returns the seconds until its next call, or None at the end.
    """
    if jobs.common.compiling_ahead.tend() or waiting:
        return POLL_SECONDS
    jobs.common.compiling_ahead.stop()
    return None


def compile_ahead() -> None:
    """Start compiling, in the background, every feature that the cache lacks."""
    jobs.common.compiling_ahead.start_everything()
    _defer(_tend_compilers)


def stop_compilers() -> None:
    """Stop the compiling processes. Features that something is waiting for are started again."""
    jobs.common.compiling_ahead.stop()
    if waiting:
        jobs.common.kernels.forget_requests()


def _defer(function: Callable[[], float | None]) -> None:
    """Register `function` as a timer, unless it is one already.

    The caller may be inside a redraw, where `function` cannot be called directly.
    """
    if not bpy.app.timers.is_registered(function):
        bpy.app.timers.register(function, persistent=True)


def _compile_progress(features: Features) -> tuple[int, int] | None:
    """Return (kernels compiled, kernels in all) for some features, or None once they are ready.

    Loading Numba, loading the core and looking in the cache take over a second together. While the
    compilers are at work there is no hurry, so each call does only one of those.
    """
    if jobs.common.compiling_ahead.is_running() and jobs.load_part_of_core():
        return 0, 1
    return jobs.common.kernels.compile_progress(features)


def is_ready(*features: str) -> bool:
    """Return whether the features' kernels are compiled, and if not, have them compiled next.

    The viewports are redrawn when the compilation ends. In background mode this always returns
    True, and kernels compile when they are called.
    """
    progress = None if bpy.app.background else _compile_progress(features)
    if progress is None:
        if features in waiting:
            waiting.remove(features)
            _defer(drawing.redraw_viewports)
            _defer(drawing.redraw_progress)
        return True
    if not waiting:
        _kernel_counts.clear()
    if _kernel_counts.get(features) != progress:
        _defer(drawing.redraw_progress)
    waiting.add(features)
    _kernel_counts[features] = progress
    _defer(_poll_compilation)
    _defer(_tend_compilers)
    return False


def can_draw(features: Features) -> bool:
    """Return whether all of `features` are compiled, and if not, have them compiled next.

    This is `is_ready` for draw callbacks, which must not raise. If the core cannot be loaded it
    returns False, and leaves the error for an operator to report.
    """
    try:
        return is_ready(*features)
    except SetupError:
        return False


def draw_notice(context: Context, pixel: tuple[int, int]) -> None:
    """Draw a card at the window pixel `pixel` with the compile progress, or the failure to load."""
    text = compile_progress_text() if waiting else _LOAD_FAILURE_MESSAGE
    drawing.draw_card(context, [("", text)], pixel)


def stop() -> None:
    """Cancel all compilation, and unregister this module's timers."""
    timers = _poll_compilation, _tend_compilers, drawing.redraw_viewports, drawing.redraw_progress
    for timer in filter(bpy.app.timers.is_registered, timers):
        bpy.app.timers.unregister(timer)
    stop_compilers()
    waiting.clear()
