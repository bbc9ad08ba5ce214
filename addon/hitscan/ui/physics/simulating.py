"""Operators that hold Blender while they simulate, and the timer that plays a simulation."""

from typing import TYPE_CHECKING, Any, Generic, TypeVar

import bpy
from bpy.types import Context, Event

from ... import jobs
from ...errors import InputError, SetupError
from ...jobs.common.features import Features
from ...scene.physics import live
from ...scene.physics.settings import TICK
from ..common.drawing import redraw_viewports
from ..common.operators import JobOperator, PlainOperator, in_object_mode

if TYPE_CHECKING:
    from ...jobs.physics.simulation_job import SimulationJob, SimulationResult

J = TypeVar("J", bound="SimulationJob")

TURN_SECONDS = 0.05
"""The longest that a simulation works before Blender has its turn to draw."""

_NAVIGATION = "MIDDLEMOUSE", "WHEEL", "TRACKPAD", "MOUSEROTATE", "NDOF", "NUMPAD", "HOME"

running: list["SimulationJob"] = []
"""The jobs that hold Blender."""


def can_simulate(operator: type[PlainOperator], context: Context) -> bool:
    """The poll of every operator that simulates."""
    if running:
        operator.poll_message_set("A simulation is running: confirm or cancel it first")
        return False
    return in_object_mode(operator, context)


def unattended() -> list["SimulationJob"]:
    """The jobs that will end by themselves, which a Drop that has begun to fall does not."""
    return [job for job in running if job is not live.now.drop]


def describe(job: "SimulationJob") -> str:
    """A line that says how far a job has come."""
    return "{}: {:.0%}".format(*job.status)


def is_navigation(event: Event) -> bool:
    """Whether an event only moves the view."""
    is_emulated = event.type == "LEFTMOUSE" and event.alt and event.value == "PRESS"
    return event.type.startswith(_NAVIGATION) or (
        is_emulated and bpy.context.preferences.inputs.use_mouse_emulate_3_button
    )


class RunOperator(JobOperator, Generic[J]):
    """An operator that runs a `SimulationJob`. Meanwhile only the view can be changed."""

    _job: J | None = None
    _ticker: bpy.types.Timer | None = None

    @classmethod
    def poll(cls, context: Context) -> bool:
        return can_simulate(cls, context)

    def features(self, _context: Context) -> Features:
        return jobs.physics.features.SIMULATION

    def start(self, context: Context) -> J:
        """Make the job."""
        raise NotImplementedError

    def conclude(self, context: Context, outcome: "SimulationResult") -> None:
        """Say what the job has done."""
        raise NotImplementedError

    def run(self, context: Context) -> bool:
        self.conclude(context, self.start(context).run_to_completion())
        return True

    def proceed(self, context: Context) -> set[Any]:
        if bpy.app.background or not self.poll(context):
            return super().proceed(context)
        self._job, manager = self.start(context), context.window_manager
        running.append(self._job)
        self._ticker = manager.event_timer_add(TICK, window=context.window)
        if not self.is_waiting:
            manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def handle(self, context: Context, event: Event) -> bool:
        """Take an event, and return whether the job is ready to be finished."""
        if event.type != "TIMER":
            return False
        is_done = self._job.work(TURN_SECONDS)
        self.show_status(context, describe(self._job))
        return is_done

    def modal(self, context: Context, event: Event) -> set[Any]:
        if self._job is None:
            return super().modal(context, event)
        status = {"CANCELLED"}
        try:
            if event.type in {"ESC", "RIGHTMOUSE"} and event.value == "PRESS":
                pass
            elif self.handle(context, event):
                outcome = self._job.apply()
                self.cancel(context)
                self.conclude(context, outcome)
                status = {"FINISHED"}
            else:
                status = {"PASS_THROUGH" if is_navigation(event) else "RUNNING_MODAL"}
        except (InputError, SetupError) as error:
            self.refuse(error)
        finally:
            if status == {"CANCELLED"}:
                self.cancel(context)
        return status

    def cancel(self, context: Context) -> None:
        job, self._job = self._job, None
        if job is not None:
            context.window_manager.event_timer_remove(self._ticker)
            context.workspace.status_text_set(None)
            if job in running:
                running.remove(job)
                job.close()
            redraw_viewports()
        super().cancel(context)


def is_playing() -> bool:
    """Whether Play is on."""
    return live.now.preview is not None and live.now.preview.is_playing


def _play() -> float | None:
    if is_playing():
        jobs.physics.preview.advance_playback(bpy.context, TURN_SECONDS)
    redraw_viewports()
    return TICK / 2 if is_playing() else None


def start_playing() -> None:
    """Keep the simulation going between Blender's other work, until it pauses."""
    if not bpy.app.timers.is_registered(_play):
        bpy.app.timers.register(_play)


def stop() -> None:
    """Cancel every job, and stop playing."""
    while running:
        running.pop().close()
    if bpy.app.timers.is_registered(_play):
        bpy.app.timers.unregister(_play)
