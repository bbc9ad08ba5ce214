"""Step, Play and Reset: simulating the dynamic bodies in the viewport, to be put back later."""

from typing import Any

import bpy
from bpy.types import Context, Scene

from ...core import InputError
from ...scene.assets.motion import is_keyed
from ...scene.common.changes import quietly
from ...scene.common.units import metres_per_unit
from ...scene.physics import live, starts
from ...scene.physics.surroundings import blender_paused, frame_seconds, gravity_of
from ...scene.sync.mirror import mirror_of
from .auto_colliders import Outfit
from .clock import Clock
from .simulation import Simulation
from .simulation_job import SimulationJob, SimulationResult, cast_of


class ColliderPreparation(SimulationJob):
    """Gives the dynamic props the colliders that they lack."""

    def work(self, seconds: float) -> bool:
        """Wait at most so long, and return whether they are ready."""
        return self._outfit.wait(seconds)

    def apply(self) -> SimulationResult:
        """Add the colliders, if the scene can be simulated with them."""
        self.wait_for_simulation(0)
        made, warnings = self._outfit.apply()
        return SimulationResult(colliders=made, warnings=warnings)


def _circumstances(scene: Scene) -> tuple[Any, ...]:
    """What can change with no object being reported as changed."""
    layer = bpy.context.view_layer
    shown = sum(each.visible_get(view_layer=layer) for each in layer.objects if each is not None)
    return scene.frame_current, gravity_of(scene), metres_per_unit(scene), layer.name, shown


class SimulationPreview:
    """The simulation of the context's scene. Get it from `current`."""

    def __init__(self, scene: Scene, former: "SimulationPreview | None") -> None:
        self.is_playing: bool = former is not None and former.is_playing
        self.error: str | None = None
        """Why playing has stopped."""
        self._clock: Clock = former._clock if former else Clock()
        self._told: set[str] = former._told if former else set()
        self._is_behind = False
        with blender_paused(scene):
            cast, mirror = cast_of(scene, None), mirror_of(scene)
            outfit = Outfit(scene, mirror, cast, fit=False)
            self.simulation = Simulation(scene, mirror_of(scene), cast, outfit, is_timed=True)
        roots = [prop.root for prop in cast.props]
        is_new = not starts.is_under_way(scene)
        fresh = [row for row, each in enumerate(roots) if is_new or not starts.has_start(each)]
        self.simulation.launch(scene, fresh)
        if former is not None:
            self._take_over(former.simulation)
        starts.begin(scene)
        starts.note(roots)
        self._note_circumstances(scene)

    def _take_over(self, former: Simulation) -> None:
        """Bodies keep their speed when the scene is changed around them."""
        rows = {uid: row for row, uid in enumerate(former.uids)}
        self.simulation.seconds = former.seconds
        for uid, body in zip(self.simulation.uids, self.simulation.bodies, strict=True):
            if uid in rows and body.motion == "dynamic":
                body.linear_velocity = former.states.linear_velocity[rows[uid]]
                body.angular_velocity = former.states.angular_velocity[rows[uid]]

    def _note_circumstances(self, scene: Scene) -> None:
        bpy.context.view_layer.update()
        self._circumstances, live.now.is_disturbed = _circumstances(scene), False

    @staticmethod
    def is_current(scene: Scene) -> bool:
        """Whether there is a simulation that can go on without reading the scene again."""
        bpy.context.view_layer.update()
        preview = live.now.preview
        return (
            preview is not None
            and preview.simulation.scene_id == scene.session_uid
            and not live.now.is_disturbed
            and preview._circumstances == _circumstances(scene)
        )

    @classmethod
    def current(cls, scene: Scene) -> "SimulationPreview":
        """The one that is under way, brought up to date with any edit; or else a new one."""
        if not cls.is_current(scene):
            former = live.now.preview
            is_ours = former is not None and former.simulation.scene_id == scene.session_uid
            live.now.preview = cls(scene, former if is_ours else None)
        return live.now.preview

    @property
    def has_ended(self) -> bool:
        """Whether nothing will ever move again."""
        return bool(self.simulation.world.is_at_rest) and not self.simulation.is_animated

    def new_warnings(self) -> list[str]:
        """The warnings that have not been asked for before."""
        news = [each for each in self.simulation.warnings if each not in self._told]
        self._told.update(news)
        return news

    def _show(self, scene: Scene) -> None:
        """A change of frame puts a keyed object back, even if its body has not moved."""
        self.simulation.read()
        self.simulation.show(scene, is_keyed if self.simulation.is_animated else None)

    def step(self, scene: Scene, frames: int = 1) -> None:
        """Go on by some frames."""
        try:
            for _ in range(frames):
                self.simulation.step_frame(scene)
        finally:
            self._show(scene)
            self._note_circumstances(scene)

    def settle(self, scene: Scene) -> None:
        """Go on until all is at rest, and the animation is over; or for the scene's time limit."""
        simulation = self.simulation
        until = simulation.seconds + scene.hitscan.physics.time_limit
        while simulation.seconds < until:
            simulation.step_frame(scene)
            is_over = not simulation.is_animated or scene.frame_current >= scene.frame_end
            if is_over and simulation.world.is_at_rest:
                break
        self.step(scene, 0)

    def play(self, scene: Scene) -> None:
        """Start the clock. One frame is simulated at once, so that undo has a change to undo."""
        self.step(scene)
        self.is_playing, self.error, self._clock = True, None, Clock()

    def keep_up(self, scene: Scene, budget: float) -> None:
        """Simulate the frames that are due, for at most about so many seconds."""
        frame, seconds = scene.frame_current, self.simulation.seconds
        for _ in self._clock.due(frame_seconds(scene), budget):
            self.simulation.step_frame(scene)
        if self.simulation.seconds != seconds:
            with quietly(bpy.context.view_layer):
                self._show(scene)
            self._is_behind, live.now.is_disturbed = True, False
            self._circumstances = scene.frame_current, *self._circumstances[1:]
        if self.has_ended or frame < scene.frame_end <= scene.frame_current:
            self.pause(scene)

    def pause(self, scene: Scene) -> None:
        """Stop the clock, and let the handlers catch up with what has moved."""
        self.is_playing = False
        if self._is_behind and self.is_current(scene):
            for root in self.simulation.roots(scene):
                root.update_tag(refresh={"OBJECT"})
            self._note_circumstances(scene)
        self._is_behind = False


def advance_playback(context: Context, budget: float) -> None:
    """Take a turn of the simulation that plays. It pauses if it cannot go on, and notes why."""
    scene, preview = context.scene, live.now.preview
    if preview.simulation.scene_id != scene.session_uid or context.mode != "OBJECT":
        preview.is_playing = False
        return
    try:
        SimulationPreview.current(scene).keep_up(scene, budget)
    except InputError as error:
        live.now.preview.is_playing, live.now.preview.error = False, str(error)
