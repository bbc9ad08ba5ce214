"""What every operator shares: its polls, its reports, and waiting for its kernels."""

from collections.abc import Sequence
from typing import Any

from bpy.types import Context, Event, Operator

from ...errors import InputError, SetupError
from ...formats.messages import count
from ...jobs.common.features import Features
from .compiling import POLL_SECONDS, describe, is_ready
from .drawing import redraw_progress, redraw_viewports
from .wording import capitalized


def in_object_mode(operator: type[Operator], context: Context) -> bool:
    """A poll."""
    operator.poll_message_set("Switch to Object Mode first")
    return context.mode == "OBJECT"


def has_selection(operator: type[Operator], context: Context) -> bool:
    """A poll, in Object Mode."""
    if not in_object_mode(operator, context):
        return False
    operator.poll_message_set("Select one or more objects first")
    return bool(context.selected_objects)


def show_hints(context: Context, hints: Sequence[tuple[Any, str]]) -> None:
    """Fill the status bar with keys' icons, and what each does."""

    def draw(header: Any, _context: Context) -> None:
        for icon, text in hints:
            header.layout.label(text=text, icon=icon)
            header.layout.separator(factor=2)

    context.workspace.status_text_set(draw)


class PlainOperator(Operator):
    """An operator that reports bad input plainly."""

    def run(self, context: Context) -> bool:
        """Do the job, and return whether anything was done."""
        raise NotImplementedError

    def execute(self, context: Context) -> set[Any]:
        """Run now. Called from a script, this compiles what it needs in this process."""
        try:
            done = self.run(context)
        except (InputError, SetupError) as error:
            self.refuse(error)
            return {"CANCELLED"}
        redraw_viewports()
        return {"FINISHED" if done else "CANCELLED"}

    @classmethod
    def poll(cls, _context: Context) -> bool:
        """Whether the job can run."""
        return True

    def warn(self, warnings: Sequence[str]) -> None:
        """Report each warning."""
        for warning in warnings:
            self.report({"WARNING"}, capitalized(warning))

    def tell(self, summary: str, warnings: Sequence[str] = ()) -> None:
        """Report what was done. The status bar shows the last report alone, so that sums up."""
        self.warn(warnings)
        if len(warnings) == 1:
            summary += f". {capitalized(warnings[0])}"
        elif warnings:
            summary += f". Click here for {count(len(warnings), 'warning')}"
        self.report({"WARNING" if warnings else "INFO"}, capitalized(summary))

    def refuse(self, error: Exception) -> None:
        """Report why nothing was done."""
        self.report({"ERROR"}, capitalized(str(error)))


class FileOperator(PlainOperator):
    """An operator that asks for its `filepath` in the file browser."""

    def invoke(self, context: Context, _event: Event) -> set[Any]:
        """Open the browser."""
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}


class JobOperator(PlainOperator):
    """An operator that waits for its kernels when it is clicked."""

    _timer: Any = None
    _status = ""

    @property
    def is_waiting(self) -> bool:
        """Whether the artist has Blender back in the meantime."""
        return self._timer is not None

    def features(self, _context: Context) -> Features:
        """Return the kernel features that the job declares, from `jobs.<folder>.features`."""
        raise NotImplementedError

    def proceed(self, context: Context) -> set[Any]:
        """Take the next step, now that the kernels are ready."""
        return self.execute(context) if self.poll(context) else {"CANCELLED"}

    def show_status(self, context: Context, text: str) -> None:
        """Say what Hitscan is busy with, in the status bar and the sidebar."""
        if text != self._status:
            self._status = text
            show_hints(context, [("TIME", f"Hitscan: {text}"), ("EVENT_ESC", "Cancel")])
            redraw_progress()

    def keep_waiting(self, context: Context, text: str) -> set[Any]:
        """Leave Blender to the artist, and come back in a moment."""
        if self._timer is None:
            self._timer = context.window_manager.event_timer_add(
                POLL_SECONDS, window=context.window
            )
            context.window_manager.modal_handler_add(self)
        self.show_status(context, text)
        return {"RUNNING_MODAL"}

    def invoke(self, context: Context, _event: Event) -> set[Any]:
        """Run now if possible, or else when the kernels are ready."""
        try:
            if [each for each in self.features(context) if not is_ready(each)]:  # all start now
                return self.keep_waiting(context, describe())
            status = self.proceed(context)
        except (InputError, SetupError) as error:
            self.refuse(error)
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
            redraw_progress()
        self._timer = None
