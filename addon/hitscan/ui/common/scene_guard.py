"""Keeping the scene still while a job that runs in time slices refers to it.

A job's operator blocks the input to its own window. This module stops playback, blocks the other
windows, and cancels the job before an undo, a load or a save that a script starts.
"""

from collections.abc import Callable
from typing import Any

import bpy
from bpy.app import handlers
from bpy.types import Context, Event, Operator

_NAVIGATION_EVENTS = "MIDDLEMOUSE", "WHEEL", "TRACKPAD", "MOUSEROTATE", "NDOF", "NUMPAD", "HOME"
"""The prefixes of the event types that move the view."""
_RELEASING_EVENTS = handlers.undo_pre, handlers.redo_pre, handlers.load_pre, handlers.save_pre

_cancellers: dict[object, Callable[[], None]] = {}
"""Each job that holds the scene, and the function that cancels it."""


def is_navigation(event: Event) -> bool:
    """Return whether an input event only moves the view, as the wheel or the middle button does."""
    is_emulated = event.type == "LEFTMOUSE" and event.alt and event.value == "PRESS"
    return event.type.startswith(_NAVIGATION_EVENTS) or (
        is_emulated and bpy.context.preferences.inputs.use_mouse_emulate_3_button
    )


def is_held() -> bool:
    """Return whether any job is partway through reading or changing the scene."""
    return bool(_cancellers)


class WaitForJob(Operator):
    """Ignore all input to this window but navigation, while a job in another holds the scene"""

    bl_idname = "wm.hitscan_wait_for_job"
    bl_label = "Wait for Hitscan"
    bl_options = {"INTERNAL"}

    def invoke(self, context: Context, _event: Event) -> set[Any]:
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, _context: Context, event: Event) -> set[Any]:
        if not is_held():
            return {"CANCELLED", "PASS_THROUGH"}
        is_harmless = is_navigation(event) or event.type.startswith("TIMER")
        return {"PASS_THROUGH" if is_harmless else "RUNNING_MODAL"}

    def cancel(self, _context: Context) -> None:
        """Do nothing, since the operator has no timer or text to remove."""


def hold(context: Context, job: object, cancel: Callable[[], None]) -> None:
    """Keep the scene still for a job in the context's window, until `release` is called for it."""
    _cancellers[job] = cancel
    for window in context.window_manager.windows:
        is_blocked = any(isinstance(each, WaitForJob) for each in window.modal_operators)
        needs_blocking = window != context.window and not is_blocked
        with context.temp_override(window=window):
            if window.screen.is_animation_playing:
                bpy.ops.screen.animation_cancel(restore_frame=False)
            if needs_blocking:
                operators: Any = bpy.ops.wm
                operators.hitscan_wait_for_job("INVOKE_DEFAULT")


def release(job: object) -> None:
    """Note that a job no longer refers to the scene, whether or not it did."""
    _cancellers.pop(job, None)


@handlers.persistent
def _cancel_holders(*_args: Any) -> None:
    """Cancel the jobs that refer to Blender's data, before that is replaced or saved."""
    while _cancellers:
        _cancellers.popitem()[1]()


def register() -> None:
    """Add the handlers that cancel a job. They run before any others see its half-done work."""
    for event in _RELEASING_EVENTS:
        event.insert(0, _cancel_holders)


def unregister() -> None:
    """Remove the handlers that `register` added."""
    for event in _RELEASING_EVENTS:
        if _cancel_holders in event:
            event.remove(_cancel_holders)


CLASSES = (WaitForJob,)
