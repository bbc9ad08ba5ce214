"""The base operator for long jobs, which show their progress and which Esc cancels."""

import functools
import time
from typing import Any, Generic, TypeVar

import bpy
from bpy.types import Context, Event

from ...errors import InputError
from ...steps import SlicedWork, Status, Steps, complete
from . import scene_guard
from .drawing import redraw_viewports
from .operators import WAITING_FOR_JOB, JobOperator

R = TypeVar("R")

_BLOCKING_WAIT_SECONDS = 0.3
"""How long an operator blocks on a new job before it becomes modal and shows progress."""
_SLICE_SECONDS = 0.1, 0.4
"""The shortest and the longest time for which a job works before it lets Blender redraw."""
_BUSY_POLL_SECONDS = 0.005
"""The interval of the timer that drives a job while it works on Blender's main thread."""

running_jobs: list[SlicedWork[Any]] = []
"""The jobs of the background operators that are running."""


def jobs_holding_scene() -> list[SlicedWork[Any]]:
    """Return the running jobs that are partway through reading or changing the scene.

    While there is one, nothing that is drawn should read the scene, which would do it all at once.
    """
    return [job for job in running_jobs if not job.status.frees_scene]


def is_scene_in_use() -> bool:
    """Return whether a job is partway through the scene, and is not just waiting for threads."""
    return not all(job.status.is_idle for job in running_jobs)


def _close(jobs: list[SlicedWork[Any]]) -> None:
    """Cancel some of the running jobs, and wait for their threads to stop."""
    for job in jobs:
        running_jobs.remove(job)
        scene_guard.release(job)
        job.close()


def cancel_all() -> None:
    """Cancel every running job, and wait for its threads to stop."""
    _close(list(running_jobs))


class BackgroundOperator(JobOperator, Generic[R]):
    """The base of operators that run a job in steps, whose result has the type `R`.

    When invoked from the interface, the operator stays modal until the job ends, and Esc cancels
    it. The user may work on while the job only waits for threads, and otherwise only move the view.
    When executed from a script, the operator blocks until the job ends.
    """

    _job: SlicedWork[R] | None = None
    _busy_timer: Any = None
    _slice_ended = 0.0

    def start(self, context: Context) -> Steps[R]:
        """Return the steps of the operator's job."""
        raise NotImplementedError

    def finish(self, context: Context, result: R) -> bool:
        """Report the result of the job, and return whether anything was done."""
        raise NotImplementedError

    def run(self, context: Context) -> bool:
        """Call `finish` with the job's result. If no job has run yet, run one to its end first."""
        job, self._job = self._job, None
        if job is not None:
            return self.finish(context, job.result)
        manager = context.window_manager
        manager.progress_begin(0, 100)  # on the cursor, since Adjust Last Operation is not modal
        try:
            steps = self.start(context)
            result = complete(steps, lambda status: manager.progress_update(100 * status.fraction))
        finally:
            manager.progress_end()
        return self.finish(context, result)

    def advance(self, context: Context) -> set[Any]:
        """Start the job or give it a time slice, and execute the operator once the job has ended.

        Return the operator's status, which is RUNNING_MODAL for as long as the job runs.
        """
        if bpy.app.background:
            return super().advance(context)
        if scene_guard.is_held() and self._job not in jobs_holding_scene():
            return self.keep_waiting(context, WAITING_FOR_JOB)
        idle_seconds = 0 if self.is_waiting else _BLOCKING_WAIT_SECONDS
        if self._job is None:
            if not self.poll(context):
                return {"CANCELLED"}
            self._job = SlicedWork(self.start(context))
            running_jobs.append(self._job)
        if self._job not in running_jobs:
            return {"CANCELLED"}
        if self._work(context, idle_seconds):
            _close([self._job])
            return self.execute(context)
        status = self._job.status
        if status.frees_scene:
            scene_guard.release(self._job)
        else:
            scene_guard.hold(context, self._job, functools.partial(_close, [self._job]))
        self._set_busy(context, is_busy=not status.is_idle)
        return self.keep_waiting(context, status)

    def _work(self, context: Context, idle_seconds: float) -> bool:
        """Give the job one time slice, and return whether it has ended.

        The slice is as long as Blender took since the last one, within limits. So in a scene that
        is slow to update and to draw, the job still gets its share of the time.
        """
        shortest, longest = _SLICE_SECONDS
        seconds = min(max(time.perf_counter() - self._slice_ended, shortest), longest)
        try:
            is_done = self._job.work(seconds, idle_seconds)
        except ReferenceError:
            raise InputError("an object was deleted while it was being worked on") from None
        except BaseException:
            self.cancel(context)
            raise
        self._slice_ended = time.perf_counter()
        return is_done

    def _set_busy(self, context: Context, *, is_busy: bool) -> None:
        """Start or stop the fast timer. Overlays are hidden while it runs, so stopping redraws."""
        manager = context.window_manager
        if is_busy and self._busy_timer is None:
            self._busy_timer = manager.event_timer_add(_BUSY_POLL_SECONDS, window=context.window)
        elif not is_busy and self._busy_timer is not None:
            manager.event_timer_remove(self._busy_timer)
            self._busy_timer = None
            redraw_viewports()

    def modal(self, context: Context, event: Event) -> set[Any]:
        """Handle an event as any job does, but block all edits while the job holds the scene."""
        if self._job in jobs_holding_scene():
            is_cancel = (
                event.type == "ESC" and event.value == "PRESS" and self._job.status.can_cancel
            )
            if not (is_cancel or event.type == "TIMER"):
                return {"PASS_THROUGH" if scene_guard.is_navigation(event) else "RUNNING_MODAL"}
        return super().modal(context, event)

    def cancel(self, context: Context) -> None:
        _close([self._job] if self._job in running_jobs else [])
        self._set_busy(context, is_busy=False)
        super().cancel(context)


class BackgroundFileOperator(BackgroundOperator[R]):
    """The base of operators that ask for a path in the file browser, and then run a job."""

    def prepare_browser(self, context: Context) -> None:
        """Set the properties with which the file browser opens."""
        raise NotImplementedError

    def invoke(self, context: Context, event: Event) -> set[Any]:
        """Open the file browser, or go on with the job once the user has confirmed it."""
        if self.is_waiting:
            return super().invoke(context, event)
        self.prepare_browser(context)
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: Context) -> set[Any]:
        """Become modal if the file browser has just been confirmed, or else finish the job."""
        if self.options.is_invoke and not (self.is_waiting or bpy.app.background):
            return self.keep_waiting(context, Status("Starting", 0.0))
        return super().execute(context)
