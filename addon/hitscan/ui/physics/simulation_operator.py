"""The base of modal operators that run a simulation, and the timer that drives playback."""

import contextlib
import functools
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import bpy
from bpy.types import Context, Event

from ... import jobs
from ...errors import InputError, SetupError
from ...jobs.common.features import Features
from ...scene.physics import live
from ...scene.physics.settings import DROP_TIME_STEP
from ...steps import SlicedWork
from ..common import scene_guard
from ..common.drawing import redraw_viewports
from ..common.operators import WAITING_FOR_JOB, JobOperator, PlainOperator, poll_object_mode

if TYPE_CHECKING:
    from ...jobs.physics.simulation_job import SimulationJob, SimulationResult

J = TypeVar("J", bound="SimulationJob")

TIME_SLICE_SECONDS = 0.05
"""The longest that a simulation computes before it lets Blender redraw."""
_APPLYING_SLICE_SECONDS = 0.3
"""The same for writing a simulation's result, after which Blender must update the whole scene."""

running_simulations: list["SimulationJob"] = []
"""The simulation jobs of the modal operators that are running."""
_applying: dict["SimulationJob", SlicedWork["SimulationResult"]] = {}
"""The steps of `apply` of each running job that has come that far."""


def poll_simulation(operator: type[PlainOperator], context: Context) -> bool:
    """Return whether Blender is in Object Mode with no simulation job running.

    This also sets the operator's poll message.
    """
    if running_simulations:
        operator.poll_message_set("A simulation is running: confirm or cancel it first")
        return False
    return poll_object_mode(operator, context)


def _close(job: "SimulationJob") -> None:
    """Cancel a running simulation job."""
    running_simulations.remove(job)
    scene_guard.release(job)
    with contextlib.closing(job):
        if applying := _applying.pop(job, None):
            applying.close()


class SimulationOperator(JobOperator, Generic[J]):
    """The base of modal operators that run a `SimulationJob` of the type `J`.

    The job works in time slices on timer events. Meanwhile the operator blocks all input except
    view navigation, and Esc or a right click cancels it.
    """

    _job: J | None = None
    _simulation_timer: bpy.types.Timer | None = None

    @classmethod
    def poll(cls, context: Context) -> bool:
        return poll_simulation(cls, context)

    def features(self, _context: Context) -> Features:
        return jobs.physics.features.SIMULATION

    def start(self, context: Context) -> J:
        """Create the operator's simulation job, and return it."""
        raise NotImplementedError

    def report_result(self, context: Context, outcome: "SimulationResult") -> None:
        """Report the result of the applied job to the user."""
        raise NotImplementedError

    def run(self, context: Context) -> bool:
        self.report_result(context, self.start(context).run_to_completion())
        return True

    def advance(self, context: Context) -> set[Any]:
        """Start the job and its timer, and become modal. In background mode, run to the end."""
        if bpy.app.background or not self.poll(context):
            return super().advance(context)
        if scene_guard.is_held():
            return self.keep_waiting(context, WAITING_FOR_JOB)
        self._job, manager = self.start(context), context.window_manager
        running_simulations.append(self._job)
        scene_guard.hold(context, self._job, functools.partial(_close, self._job))
        self._simulation_timer = manager.event_timer_add(DROP_TIME_STEP, window=context.window)
        if not self.is_waiting:
            manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def handle_event(self, context: Context, event: Event) -> bool:
        """Work for one time slice on a timer event, and return whether the job can be applied."""
        if event.type != "TIMER":
            return False
        is_done = self._job.work(TIME_SLICE_SECONDS)
        self.show_status(context, self._job.status)
        return is_done

    def _work(self, context: Context, event: Event) -> bool:
        """Pass an event to the job or to the steps that apply it, and return whether they ended."""
        job = self._job
        if job not in _applying:
            if not self.handle_event(context, event):
                return False
            _applying[job] = SlicedWork(job.apply())
        elif event.type != "TIMER":
            return False
        is_done = _applying[job].work(_APPLYING_SLICE_SECONDS)
        self.show_status(context, _applying[job].status)
        return is_done

    def modal(self, context: Context, event: Event) -> set[Any]:
        if self._job is None:
            return super().modal(context, event)
        status = {"CANCELLED"}
        try:
            can_cancel = self._job not in _applying or _applying[self._job].status.can_cancel
            is_escape = event.type in {"ESC", "RIGHTMOUSE"} and event.value == "PRESS"
            if (can_cancel and is_escape) or self._job not in running_simulations:
                pass
            elif self._work(context, event):
                outcome = _applying[self._job].result
                self.cancel(context)
                self.report_result(context, outcome)
                status = {"FINISHED"}
            else:
                status = {"PASS_THROUGH" if scene_guard.is_navigation(event) else "RUNNING_MODAL"}
        except (InputError, SetupError) as error:
            self.report_error(error)
        except ReferenceError:
            self.report_error(InputError("an object was deleted while it was being simulated"))
        finally:
            if status == {"CANCELLED"}:
                self.cancel(context)
        return status

    def cancel(self, context: Context) -> None:
        job, self._job = self._job, None
        if job is not None:
            context.window_manager.event_timer_remove(self._simulation_timer)
            context.workspace.status_text_set(None)
            if job in running_simulations:
                _close(job)
            redraw_viewports()
        super().cancel(context)


def is_playing() -> bool:
    """Return whether the simulation preview is playing."""
    return live.state.preview is not None and live.state.preview.is_playing


def _playback_timer() -> float | None:
    """Advance the playing simulation for at most one time slice, and redraw the viewports.

    This is a timer callback: it returns the seconds until its next call, or None once paused.
    """
    if is_playing() and not scene_guard.is_held():
        jobs.physics.preview.advance_playback(bpy.context, TIME_SLICE_SECONDS)
    redraw_viewports()
    return DROP_TIME_STEP / 2 if is_playing() else None


def start_playing() -> None:
    """Start the timer that advances the simulation preview until it is paused."""
    if not bpy.app.timers.is_registered(_playback_timer):
        bpy.app.timers.register(_playback_timer)


def cancel_all() -> None:
    """Cancel every running simulation job, and stop the playback timer."""
    while running_simulations:
        _close(running_simulations[-1])
    if bpy.app.timers.is_registered(_playback_timer):
        bpy.app.timers.unregister(_playback_timer)
