"""Operators that step, play, reset and bake a simulation, and that copy body settings."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, IntProperty
from bpy.types import Context, Event

from ... import jobs
from ...scene.assets import motion
from ...scene.assets.constraints import constraint_objects
from ...scene.common.files import MAX_FRAME
from ...scene.physics import bakes, live, start_state
from ...wording import format_count
from ..channels.operators import active_prop, poll_copy_to_selected
from ..common.operators import PlainOperator
from . import simulation_operator
from .simulation_operator import SimulationOperator, poll_simulation

if TYPE_CHECKING:
    from ...jobs.physics.preview import SimulationPreview
    from ...jobs.physics.simulation_job import SimulationJob, SimulationResult


class _SimulationPreviewOperator(SimulationOperator["SimulationJob"]):
    """The base of Step and Play, which advance the scene's simulation preview.

    It runs a job first only if the preview is missing or stale, since the scene must then be read
    and its bodies may need colliders.
    """

    def use_preview(self, context: Context, preview: "SimulationPreview") -> None:
        """Do the operator's work on the up-to-date `preview`, such as stepping or playing it."""
        raise NotImplementedError

    def start(self, _context: Context) -> "SimulationJob":
        return jobs.physics.preview.PreviewPreparation(None)

    def report_result(self, context: Context, outcome: "SimulationResult") -> None:
        """Report the colliders that the job made, and then continue with the preview."""
        if outcome.colliders:
            self.report_summary(
                f"made {format_count(outcome.colliders, 'collider')}", outcome.warnings
            )
        else:
            self.report_warnings(outcome.warnings)
        self._continue_with_preview(context)

    def _continue_with_preview(self, context: Context) -> None:
        """Call `use_preview` with the scene's current preview, and report its new warnings."""
        preview = jobs.physics.preview.SimulationPreview.current(context.scene)
        self.use_preview(context, preview)
        self.report_warnings(preview.new_warnings())

    def run(self, context: Context) -> bool:
        if not jobs.physics.preview.SimulationPreview.is_current(context.scene):
            return super().run(context)
        self._continue_with_preview(context)
        return True

    def advance(self, context: Context) -> set[Any]:
        """Execute at once if the preview is up to date, or else start the job that prepares it."""
        is_current = jobs.physics.preview.SimulationPreview.is_current(context.scene)
        return self.execute(context) if is_current else super().advance(context)


class StepSimulation(_SimulationPreviewOperator):
    """Simulate the dynamic bodies for one frame. Reset puts them back"""

    bl_idname = "hitscan.step"
    bl_label = "Step"
    bl_options = {"REGISTER", "UNDO"}

    frames: IntProperty(
        name="Frames",
        description="How many frames to simulate",
        default=1,
        min=1,
        max=MAX_FRAME,
        options={"HIDDEN", "SKIP_SAVE"},
    )

    def use_preview(self, context: Context, preview: "SimulationPreview") -> None:
        """Pause the preview, and simulate `frames` more frames."""
        preview.pause(context.scene)
        preview.step(context.scene, self.frames)


class PlaySimulation(_SimulationPreviewOperator):
    """Simulate the dynamic bodies in the viewport until they are at rest. Reset puts them back"""

    bl_idname = "hitscan.play"
    bl_label = "Play"
    bl_options = {"REGISTER", "UNDO"}

    _is_interactive = False

    def invoke(self, context: Context, event: Event) -> set[Any]:
        self._is_interactive = not bpy.app.background
        return super().invoke(context, event)

    def use_preview(self, context: Context, preview: "SimulationPreview") -> None:
        """Start playback if invoked in a window, or else simulate until the bodies are at rest."""
        if self._is_interactive:
            preview.play(context.scene)
            simulation_operator.start_playing()
        else:
            preview.settle(context.scene)


class PauseSimulation(PlainOperator):
    """Stop the simulation where it is"""

    bl_idname = "hitscan.pause"
    bl_label = "Pause"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, _context: Context) -> bool:
        cls.poll_message_set("Nothing is playing")
        return simulation_operator.is_playing()

    def run(self, context: Context) -> bool:
        live.state.preview.pause(context.scene)
        return True


class ResetSimulation(PlainOperator):
    """Put the bodies back where Step or Play found them"""

    bl_idname = "hitscan.reset"
    bl_label = "Reset"
    bl_options = {"REGISTER", "UNDO"}

    keep: BoolProperty(
        name="Keep Poses",
        description="End the simulation, but leave the bodies where they are now",
        options={"HIDDEN", "SKIP_SAVE"},
    )

    @classmethod
    def description(cls, _context: Context, properties: Any) -> str:
        return "End the simulation, and leave the bodies where they are" if properties.keep else ""

    @classmethod
    def poll(cls, context: Context) -> bool:
        cls.poll_message_set("Press Step or Play first")
        return start_state.is_stepped(context.scene) and not simulation_operator.running_simulations

    def run(self, context: Context) -> bool:
        if self.keep and constraint_objects(context.scene):
            self.report_warnings(jobs.physics.dropped_joints.keep_poses(context.scene))
        else:
            start_state.end_stepping(context.scene, keep=self.keep)
        return True


def _frame_property(name: str, which: str) -> Any:
    """Return an operator property for a bake's frame. `which` is "first" or "last"."""
    return IntProperty(
        name=name,
        description=f"The {which} frame to bake. By default the scene's, or its rigid body cache's",
        min=-MAX_FRAME,
        max=MAX_FRAME,
        options={"SKIP_SAVE"},
    )


class BakeSimulation(SimulationOperator["SimulationJob"]):
    """Simulate the dynamic bodies over the scene's frames, and give them keyframes"""

    bl_idname = "hitscan.bake_simulation"
    bl_label = "Bake to Keyframes"
    bl_options = {"REGISTER", "UNDO"}

    frame_start: _frame_property("Start", "first")
    frame_end: _frame_property("End", "last")
    selected_only: BoolProperty(
        name="Selected Only",
        description="Take the selected props for the dynamic ones, whatever is set elsewhere",
        options={"SKIP_SAVE"},
    )

    @classmethod
    def description(cls, _context: Context, properties: Any) -> str:
        tooltip = "Let the selected props fall over the scene's frames, and give them keyframes"
        return tooltip if properties.selected_only else ""

    def start(self, context: Context) -> "SimulationJob":
        """Create the bake job. A frame that the caller did not set is taken from the scene."""
        objects = context.selected_objects if self.selected_only else None
        defaults = jobs.physics.bake.default_frames(objects)
        for name, frame in zip(("frame_start", "frame_end"), defaults, strict=True):
            if not self.properties.is_property_set(name):
                setattr(self, name, frame)
        return jobs.physics.bake.KeyframeBake(objects, self.frame_start, self.frame_end)

    def report_result(self, _context: Context, outcome: "SimulationResult") -> None:
        """Report the numbers of bodies and keyframes that were baked, and the range of frames."""
        bodies = format_count(len(outcome.bodies), "body", "bodies")
        keys = format_count(outcome.keys, "key")
        first, last = outcome.frames
        self.report_summary(
            f"baked {bodies} over frames {first} to {last}: {keys}", outcome.warnings
        )


class ClearBake(PlainOperator):
    """Remove the baked keyframes, and give each object the place and animation that it had"""

    bl_idname = "hitscan.clear_bake"
    bl_label = "Clear Bake"
    bl_options = {"REGISTER", "UNDO"}

    selected_only: BoolProperty(
        name="Selected Only", description="Leave the other objects baked", options={"SKIP_SAVE"}
    )

    @classmethod
    def poll(cls, context: Context) -> bool:
        if not poll_simulation(cls, context):
            return False
        cls.poll_message_set("Nothing is baked")
        return bakes.has_bakes(context.view_layer.objects.active)

    def run(self, context: Context) -> bool:
        objects = context.selected_objects if self.selected_only else None
        cleared, warnings = jobs.physics.bake.clear_bakes(objects)
        if cleared:
            self.report_summary(f"cleared {format_count(cleared, 'bake')}", warnings)
        else:
            self.report_warnings(["none of these objects has a bake to clear"])
        return bool(cleared)


class CopyBody(PlainOperator):
    """Give the selected objects the active object's body settings"""

    bl_idname = "hitscan.copy_body"
    bl_label = "Copy to Selected"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return poll_copy_to_selected(cls, context)

    def run(self, context: Context) -> bool:
        copies = motion.copy_body_settings(active_prop(context), context.selected_objects)
        self.report_summary(f"copied to {format_count(copies, 'object')}")
        return bool(copies)


CLASSES = (
    StepSimulation,
    PlaySimulation,
    PauseSimulation,
    ResetSimulation,
    BakeSimulation,
    ClearBake,
    CopyBody,
)
