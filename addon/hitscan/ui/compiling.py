"""Waiting for kernels, the first time that a feature is used, without freezing the window."""

from typing import Any

import bpy
from bpy.types import Context, Event

from .. import jobs
from ..errors import InputError, SetupError
from . import drawing

_POLL_SECONDS = 0.2

waiting: dict[str, tuple[int, int]] = {}
"""The features that are being compiled, each with its kernels done and their total."""


def describe(feature: str) -> str:
    """A line that says how far a feature has come."""
    done, total = waiting[feature]
    return f"Compiling {feature}, once only" + (
        f": {min(done + 1, total)} of {total}" if total > 1 else ""
    )


def redraw_viewports() -> None:
    """Have every 3D view drawn again, with its sidebar."""
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            if area.type == "VIEW_3D":
                area.tag_redraw()


def _tick() -> float | None:
    for feature in list(waiting):
        is_ready(feature)
    redraw_viewports()
    return _POLL_SECONDS if waiting else None


def is_ready(feature: str) -> bool:
    """Whether a feature can run at once. If not, it is compiled, and viewports then redraw."""
    progress = None if bpy.app.background else jobs.kernels.progress(feature)
    if progress is None:
        waiting.pop(feature, None)
        return True
    waiting[feature] = progress
    if not bpy.app.timers.is_registered(_tick):
        bpy.app.timers.register(_tick, first_interval=_POLL_SECONDS, persistent=True)
    return False


def can_draw(feature: str) -> bool:
    """`is_ready` for code that draws, and so must not raise. Every button says what is wrong."""
    try:
        return is_ready(feature)
    except SetupError:
        return False


def draw_notice(context: Context, feature: str, pixel: tuple[int, int]) -> None:
    """Say beside the cursor why a tool cannot work yet."""
    text = (
        describe(feature)
        if feature in waiting
        else "Hitscan cannot load Numba: press Build BVH to see why"
    )
    drawing.draw_card(context, [("", text)], pixel)


def stop() -> None:
    """Stop compiling."""
    if bpy.app.timers.is_registered(_tick):
        bpy.app.timers.unregister(_tick)
    if jobs.core_is_loaded():
        jobs.kernels.cancel()
    waiting.clear()


class PlainOperator(bpy.types.Operator):
    """An operator that reports bad input plainly."""

    def run(self, context: Context) -> bool:
        """Do the job, and return whether anything was done."""
        raise NotImplementedError

    def execute(self, context: Context) -> set[Any]:
        """Run now. Called from a script, this compiles what it needs in this process."""
        try:
            done = self.run(context)
        except (InputError, SetupError) as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        redraw_viewports()
        return {"FINISHED" if done else "CANCELLED"}

    @classmethod
    def poll(cls, _context: Context) -> bool:
        """Whether the job can run."""
        return True

    def warn(self, warnings: list[str]) -> None:
        """Report each warning."""
        for warning in warnings:
            self.report({"WARNING"}, warning)


class JobOperator(PlainOperator):
    """An operator that waits for its kernels when it is clicked."""

    _timer: Any = None

    @property
    def is_waiting(self) -> bool:
        """Whether the artist has Blender back in the meantime."""
        return self._timer is not None

    def features(self, _context: Context) -> list[str]:
        """Those whose kernels the job needs."""
        return ["lines"]

    def proceed(self, context: Context) -> set[Any]:
        """Take the next step, now that the kernels are ready."""
        return self.execute(context) if self.poll(context) else {"CANCELLED"}

    def keep_waiting(self, context: Context, text: str) -> set[Any]:
        """Leave Blender to the artist, and come back in a moment."""
        if self._timer is None:
            self._timer = context.window_manager.event_timer_add(
                _POLL_SECONDS, window=context.window
            )
            context.window_manager.modal_handler_add(self)
        context.workspace.status_text_set(f"Hitscan: {text}. Esc cancels")
        return {"RUNNING_MODAL"}

    def invoke(self, context: Context, _event: Event) -> set[Any]:
        """Run now if possible, or else when the kernels are ready."""
        try:
            missing = [each for each in self.features(context) if not is_ready(each)]
            status = (
                self.keep_waiting(context, describe(missing[0]))
                if missing
                else self.proceed(context)
            )
        except (InputError, SetupError) as error:
            self.report({"ERROR"}, str(error))
            status = {"CANCELLED"}
        if "RUNNING_MODAL" not in status:
            self.cancel(context)
        return status

    def modal(self, context: Context, event: Event) -> set[Any]:
        """Look again at each tick of the timer."""
        if event.type == "ESC" and event.value == "PRESS":
            self.cancel(context)
            return {"CANCELLED"}
        status = self.invoke(context, event) if event.type == "TIMER" else {"RUNNING_MODAL"}
        return {"PASS_THROUGH"} if "RUNNING_MODAL" in status else status

    def cancel(self, context: Context) -> None:
        """Stop waiting."""
        if self._timer is not None:
            context.window_manager.event_timer_remove(self._timer)
            context.workspace.status_text_set(None)
        self._timer = None
