"""The base classes of Hitscan's operators, with shared polls, reports and status bar hints."""

from collections.abc import Sequence
from types import GenericAlias
from typing import Any

import bpy
from bpy.types import Context, Event, Operator

from ...errors import InputError, SetupError
from ...formats.messages import fold_repeats
from ...jobs.common.features import Features
from ...steps import Status
from ...wording import format_count
from .compiling import POLL_SECONDS, compile_status, is_ready
from .drawing import redraw_progress, redraw_viewports
from .formatting import capitalized

WAITING_FOR_JOB = Status("Waiting for another job", 0.0)
_WIDE_KEYS = {"EVENT_ESC", "EVENT_SPACEKEY"} if bpy.app.version >= (4, 3) else set()
"""The icons that Blender draws wider than the room that a label gives them."""
_PROGRESS_BAR_WIDTH = 14
"""The width of the status bar's progress bar, in Blender's layout units."""


def poll_object_mode(operator: type[Operator], context: Context) -> bool:
    """Return whether Blender is in Object Mode, and set the operator's poll message."""
    operator.poll_message_set("Switch to Object Mode first")
    return context.mode == "OBJECT"


def poll_selection(operator: type[Operator], context: Context) -> bool:
    """Return whether objects are selected in Object Mode, and set the operator's poll message."""
    if not poll_object_mode(operator, context):
        return False
    operator.poll_message_set("Select one or more objects first")
    return bool(context.selected_objects)


def progress_text(status: Status) -> str:
    """Return a job's stage and percentage as text for a progress bar, such as "Baking: 40%"."""
    return f"{status.stage}: {status.fraction:.0%}"


def show_key_hints(
    context: Context, hints: Sequence[tuple[Any, str]], status: Status | None = None
) -> None:
    """Show (icon, text) pairs in the status bar, such as a key and what it does.

    With `status`, a progress bar for that comes first.
    """

    def draw(header: Any, _context: Context) -> None:
        if status is not None:
            bar = header.layout.row()
            bar.ui_units_x = _PROGRESS_BAR_WIDTH
            bar.progress(factor=status.fraction, text=progress_text(status))
            header.layout.separator()
        for icon, text in hints:
            header.layout.label(text="    " * (icon in _WIDE_KEYS) + text, icon=icon)
            header.layout.separator(factor=2)

    context.workspace.status_text_set(draw)


class PlainOperator(Operator):
    """The base of all operators: it calls `run`, and reports bad input without a traceback."""

    def run(self, context: Context) -> bool:
        """Do the operator's work, and return True for FINISHED or False for CANCELLED."""
        raise NotImplementedError

    def execute(self, context: Context) -> set[Any]:
        """Call `run` and redraw the viewports, or report its `InputError` or `SetupError`.

        When a script calls the operator, any kernels that it needs are compiled in this process.
        """
        try:
            done = self.run(context)
        except (InputError, SetupError) as error:
            self.report_error(error)
            return {"CANCELLED"}
        redraw_viewports()
        return {"FINISHED" if done else "CANCELLED"}

    @classmethod
    def poll(cls, _context: Context) -> bool:
        """Return True: the operator can always run, unless a subclass says otherwise."""
        return True

    def report_warnings(self, warnings: Sequence[str]) -> None:
        """Report each of `warnings` to Blender as a WARNING, with repeats folded into one."""
        for warning in fold_repeats(warnings):
            self.report({"WARNING"}, capitalized(warning))

    def report_summary(self, summary: str, warnings: Sequence[str] = ()) -> None:
        """Report each warning, and then `summary`, which says what the operator did.

        The status bar shows only the last report, so the summary also quotes a single warning, or
        gives the number of several.
        """
        warnings = fold_repeats(warnings)
        self.report_warnings(warnings)
        if len(warnings) == 1:
            summary += f". {capitalized(warnings[0])}"
        elif warnings:
            summary += f". Click here for {format_count(len(warnings), 'warning')}"
        self.report({"WARNING" if warnings else "INFO"}, capitalized(summary))

    def report_error(self, error: Exception) -> None:
        """Report the message of `error` to Blender as an ERROR."""
        self.report({"ERROR"}, capitalized(str(error)))


class FileOperator(PlainOperator):
    """The base of operators that ask for their `filepath` in the file browser."""

    def invoke(self, context: Context, _event: Event) -> set[Any]:
        """Open the file browser, which executes the operator when the user confirms."""
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}


class JobOperator(PlainOperator):
    """The base of operators that need compiled kernels.

    When invoked before its kernels are ready, the operator stays modal while a child process
    compiles them, and then runs. Events pass through to Blender meanwhile, and Esc cancels.
    """

    _timer: Any = None
    _status = ""

    def __class_getitem__(cls, parameters: object) -> GenericAlias:
        """Subscript a generic operator without `typing`'s cache.

        That cache would keep the class alive, and bpy would then hang or crash as Python ends.
        """
        return GenericAlias(cls, parameters)

    @property
    def is_waiting(self) -> bool:
        """Whether the operator is running modally, and polling for its kernels or its job."""
        return self._timer is not None

    def features(self, _context: Context) -> Features:
        """Return the kernel features that the job declares, from `jobs.<folder>.features`."""
        raise NotImplementedError

    def advance(self, context: Context) -> set[Any]:
        """Continue once the kernels are ready, and return the operator's status.

        By default this executes the operator if its poll still passes. An override may return
        RUNNING_MODAL; after `keep_waiting`, it is called again at each timer event.
        """
        return self.execute(context) if self.poll(context) else {"CANCELLED"}

    def show_status(self, context: Context, status: Status) -> None:
        """Show a job's progress as a bar in the status bar, with any hint for Esc."""
        if (text := progress_text(status)) != self._status:
            self._status = text
            escape = [("EVENT_ESC", "Cancel")] if status.can_cancel else []
            show_key_hints(context, escape, status)

    def keep_waiting(self, context: Context, status: Status) -> set[Any]:
        """Make the operator modal with a timer, show `status`, and return RUNNING_MODAL."""
        if self._timer is None:
            self._timer = context.window_manager.event_timer_add(
                POLL_SECONDS, window=context.window
            )
            context.window_manager.modal_handler_add(self)
        self.show_status(context, status)
        return {"RUNNING_MODAL"}

    def invoke(self, context: Context, _event: Event) -> set[Any]:
        """Call `advance` if the kernels are ready, or else start compiling them and wait
        modally.
        """
        try:
            if not is_ready(*self.features(context)):
                return self.keep_waiting(context, compile_status())
            status = self.advance(context)
        except (InputError, SetupError) as error:
            self.report_error(error)
            status = {"CANCELLED"}
        if "RUNNING_MODAL" not in status:
            self.cancel(context)
        return status

    def modal(self, context: Context, event: Event) -> set[Any]:
        """Cancel on Esc, retry `invoke` on each timer event, and pass other events through."""
        if event.type == "ESC" and event.value == "PRESS":
            self.cancel(context)
            return {"CANCELLED"}
        status = self.invoke(context, event) if event.type == "TIMER" else {"RUNNING_MODAL"}
        return {"PASS_THROUGH"} if "RUNNING_MODAL" in status else status

    def cancel(self, context: Context) -> None:
        """Remove the polling timer and clear the status bar, if the operator was waiting."""
        if self._timer is not None:
            context.window_manager.event_timer_remove(self._timer)
            context.workspace.status_text_set(None)
            redraw_progress()
        self._timer = None
