"""Step and Play: simulating the dynamic bodies in the viewport, until Reset puts them back."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

import bpy
from bpy.types import Context, Scene

from ...core import InputError
from ...scene.assets.motion import has_transform_keys
from ...scene.common.changes import repairs_suspended
from ...scene.common.units import metres_per_unit
from ...scene.physics import live, start_state
from ...scene.physics.environment import frame_seconds, gravity_of, rigid_body_world_paused
from ...scene.physics.rigid_body_world import followed_world
from ...scene.sync.mirror import mirror_of
from ...steps import Steps, complete, uncancellable
from .auto_colliders import AutoColliders
from .clock import FixedStepClock
from .simulation import Simulation, build_simulation
from .simulation_job import SimulationJob, SimulationResult, find_dynamic_props


class PreviewPreparation(SimulationJob):
    """The job before Step or Play, which adds the missing colliders and starts the preview."""

    steps_simulation = False

    def work(self, seconds: float) -> bool:
        """Work for about `seconds`, and return whether the scene can be simulated."""
        return self.wait_for_simulation(seconds)

    def _fraction_done(self, _simulation: Simulation) -> float:
        return 0.0

    def apply(self) -> Steps[SimulationResult]:
        """Add the colliders to the scene, close the job, and bring the preview up to date."""
        made, warnings = yield from self._auto_colliders.apply()
        self.close()
        starting = SimulationPreview.current_in_steps(self._scene)
        yield from uncancellable(starting) if made else starting
        return SimulationResult(colliders=made, warnings=warnings)


def _scene_state(scene: Scene) -> tuple[Any, ...]:
    """Return the scene's state that can change without any object being reported as changed."""
    layer = bpy.context.view_layer
    shown = sum(each.visible_get(view_layer=layer) for each in layer.objects if each is not None)
    return scene.frame_current, gravity_of(scene), metres_per_unit(scene), layer.name, shown


@contextlib.contextmanager
def _at_first_simulated_frame(scene: Scene) -> Iterator[None]:
    """Go on to the frame at which the rigid body world starts, for a preview to begin in the block.

    Reset then returns to the present frame, as does an error.
    """
    frame, world = scene.frame_current, followed_world(scene, None)
    if start_state.is_stepped(scene) or world is None or frame >= world.point_cache.frame_start:
        yield
        return
    scene.frame_set(world.point_cache.frame_start)
    try:
        yield
    except BaseException:
        scene.frame_set(frame)
        raise
    scene.hitscan.physics.start_frame = frame


class SimulationPreview:
    """The simulation that Step and Play advance. Get the scene's from `current`."""

    def __init__(
        self, scene: Scene, simulation: Simulation, previous: "SimulationPreview | None"
    ) -> None:
        self.simulation = simulation
        self.is_playing: bool = previous is not None and previous.is_playing
        self.error: str | None = None
        """The error that stopped playback, if one did."""
        self._clock: FixedStepClock = previous._clock if previous else FixedStepClock()
        self._reported: set[str] = previous._reported if previous else set()
        self._has_untagged_moves, self._posed_frame = False, scene.frame_current
        roots = simulation.roots(scene)
        is_new = not start_state.is_stepped(scene)
        fresh = [row for row, each in enumerate(roots) if is_new or not start_state.has_start(each)]
        self.simulation.apply_initial_state(fresh)
        if is_new:
            simulation.start_ragdolls(scene)
        if previous is not None:
            self._copy_motion_from(previous.simulation)
        start_state.begin_stepping(scene)
        start_state.save_transforms(roots + simulation.armatures(scene))
        self._record_scene_state(scene)

    def _copy_motion_from(self, previous: Simulation) -> None:
        """Copy the time, velocities and breaks from the simulation that this one replaces."""
        rows = {uid: row for row, uid in enumerate(previous.uids)}
        self.simulation.seconds = previous.seconds
        if not previous.is_animated:
            self.simulation.frame = previous.frame
        self.simulation.joints.copy_breaks_from(previous.joints)
        earlier = {each.uid: each for each in previous.ragdolls}
        for ragdoll in (each for each in self.simulation.ragdolls if each.uid in earlier):
            ragdoll.copy_motion_from(earlier[ragdoll.uid])
        for row, uid in enumerate(self.simulation.uids):
            body = self.simulation.bodies[row]
            if uid not in rows or body.motion != "dynamic":
                continue
            if previous.is_dormant[rows[uid]]:
                self.simulation.apply_initial_state([row])
            else:
                body.linear_velocity = previous.states.linear_velocity[rows[uid]]
                body.angular_velocity = previous.states.angular_velocity[rows[uid]]

    def _record_scene_state(self, scene: Scene) -> None:
        """Record the scene's present state as the one that the simulation matches."""
        bpy.context.view_layer.update()
        self._scene_state, live.state.is_stale = _scene_state(scene), False

    @staticmethod
    def is_current(scene: Scene) -> bool:
        """Return whether the scene has a preview that can go on without reading the scene again."""
        bpy.context.view_layer.update()
        preview = live.state.preview
        return (
            preview is not None
            and preview.simulation.scene_id == scene.session_uid
            and not live.state.is_stale
            and preview._scene_state == _scene_state(scene)
        )

    @classmethod
    def current_in_steps(cls, scene: Scene) -> Steps["SimulationPreview"]:
        """Return the scene's preview, after building it if it is missing or out of date."""
        if not cls.is_current(scene):
            with _at_first_simulated_frame(scene):
                with rigid_body_world_paused(scene):
                    dynamic_props = yield from find_dynamic_props(scene, None)
                    auto_colliders = AutoColliders(mirror_of(scene))
                    yield from auto_colliders.find(scene, dynamic_props, as_blender=True, fit=False)
                    simulation = yield from build_simulation(
                        scene, dynamic_props, auto_colliders, [], follows_timeline=True
                    )
                previous = live.state.preview
                is_ours = previous is not None and previous.simulation.scene_id == scene.session_uid
                started = cls(scene, simulation, previous if is_ours else None)
            yield from uncancellable(simulation.prepare())
            live.state.preview = started
        preview: SimulationPreview = live.state.preview
        return preview

    @classmethod
    def current(cls, scene: Scene) -> "SimulationPreview":
        """Do all the steps of `current_in_steps` at once, and return their result."""
        return complete(cls.current_in_steps(scene))

    @property
    def has_ended(self) -> bool:
        """Whether every body is at rest and nothing is animated, so that nothing will
        move again.
        """
        return bool(self.simulation.world.is_at_rest) and not self.simulation.is_animated

    def new_warnings(self) -> list[str]:
        """Return the simulation's warnings that no earlier call has returned."""
        unreported = [each for each in self.simulation.warnings if each not in self._reported]
        self._reported.update(unreported)
        return unreported

    def _pose_objects(self, scene: Scene) -> None:
        """Pose the objects that have moved, and keyed ones, which a change of frame puts back."""
        self.simulation.read_states()
        has_new_frame, self._posed_frame = (
            scene.frame_current != self._posed_frame,
            scene.frame_current,
        )
        is_keyed = has_transform_keys if self.simulation.is_animated or has_new_frame else None
        self.simulation.pose_objects(scene, is_keyed)

    def step(self, scene: Scene, frames: int = 1) -> None:
        """Simulate some frames, and pose the objects."""
        try:
            for _ in range(frames):
                self.simulation.step_frame(scene)
        finally:
            self._pose_objects(scene)
            self._record_scene_state(scene)

    def settle(self, scene: Scene) -> None:
        """Simulate until all is at rest and the animation is over, or for the scene's
        time limit.
        """
        simulation = self.simulation
        for _ in range(math.ceil(scene.hitscan.physics.time_limit / frame_seconds(scene))):
            simulation.step_frame(scene)
            is_over = not simulation.is_animated or scene.frame_current >= scene.frame_end
            if is_over and simulation.world.is_at_rest:
                break
        self.step(scene, 0)

    def play(self, scene: Scene) -> None:
        """Start playback. One frame is simulated at once, so that undo has a change to undo."""
        self.step(scene)
        self.is_playing, self.error, self._clock = True, None, FixedStepClock()

    def catch_up(self, scene: Scene, budget: float) -> None:
        """Simulate the frames that real time has made due, for about `budget` seconds at most."""
        frame, has_stepped = scene.frame_current, False
        for _ in self._clock.due_steps(frame_seconds(scene), budget):
            self.simulation.step_frame(scene)
            has_stepped = True
        if has_stepped:
            with repairs_suspended(bpy.context.view_layer):
                self._pose_objects(scene)
            self._has_untagged_moves, live.state.is_stale = True, False
            self._scene_state = scene.frame_current, *self._scene_state[1:]
        if self.has_ended or frame < scene.frame_end <= scene.frame_current:
            self.pause(scene)

    def pause(self, scene: Scene) -> None:
        """Stop playback, and let the depsgraph handlers catch up with the objects that moved."""
        self.is_playing = False
        if self._has_untagged_moves and self.is_current(scene):
            for root in self.simulation.roots(scene) + self.simulation.armatures(scene):
                root.update_tag(refresh={"OBJECT"})
            self._record_scene_state(scene)
        self._has_untagged_moves = False


def advance_playback(context: Context, budget: float) -> None:
    """Advance the playing preview for about `budget` seconds at most.

    If it cannot go on, playback stops, and any error is kept in the preview's `error`.
    """
    scene, preview = context.scene, live.state.preview
    if preview.simulation.scene_id != scene.session_uid or context.mode != "OBJECT":
        preview.is_playing = False
        return
    try:
        SimulationPreview.current(scene).catch_up(scene, budget)
    except InputError as error:
        live.state.preview.is_playing, live.state.preview.error = False, str(error)
