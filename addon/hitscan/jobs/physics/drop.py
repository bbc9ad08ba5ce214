"""Drop: letting props fall and settle on the rest of the scene, which stands still."""

import time
from collections.abc import Iterable

import bpy
from bpy.types import Object, Region

from ...core import InputError
from ...formats.messages import listed
from ...scene.assets.motion import is_keyed
from ...scene.common.changes import quietly
from ...scene.common.transforms import Transform
from ...scene.physics import live, starts
from ...scene.physics.settings import LONGEST_TIME, TICK
from ...scene.physics.surroundings import gravity_of, is_blender_simulating
from .clock import Clock
from .grab import Grab
from .simulation import Simulation, objects_by_id
from .simulation_job import SimulationJob, SimulationResult


class DropJob(SimulationJob):
    """Of the chosen objects, or else of the dynamic ones. `work` runs until they are at rest."""

    doing = "Settling"

    def __init__(self, chosen: Iterable[Object] | None, time_limit: float | None = None) -> None:
        scene = bpy.context.scene
        self._limit = scene.hitscan.physics.time_limit if time_limit is None else time_limit
        if not 0 < self._limit <= LONGEST_TIME:
            raise InputError(
                f"the time limit must be over 0 and up to {LONGEST_TIME:g} s, not {self._limit:g}"
            )
        if not any(gravity_of(scene)):
            raise InputError("the scene has no gravity: switch it on in the Scene properties")
        self.grab: Grab | None = None
        self._clock = Clock()
        self._starts: dict[int, Transform] = {}
        self._has_run_out = False
        super().__init__(chosen)

    def _prepare(self, _chosen: list[Object] | None) -> None:
        starts.end(self._scene)

    def _begin(self, simulation: Simulation) -> None:
        if not simulation.has_ground:
            raise InputError(
                "there is nothing to land on: leave the floor out, or set its Motion to Static"
            )
        self._starts = {p.root.session_uid: Transform.of(p.root) for p in self._cast.props}
        self._undoing.callback(self._put_back)
        self._undoing.callback(setattr, live.now, "drop", None)
        self._clock, live.now.drop = Clock(), self

    def _put_back(self) -> None:
        objects = objects_by_id(self._scene)
        for uid in self._starts.keys() & objects.keys():
            self._starts[uid].give(objects[uid])
        self._starts = {}

    def _share(self, simulation: Simulation) -> float:
        resting = simulation.states.is_sleeping | simulation.states.has_fallen
        return max(float(resting.mean()), min(simulation.seconds / self._limit, 1))

    def _advance(self, simulation: Simulation, seconds: float) -> bool:
        until = time.perf_counter() + seconds
        while not (self._has_run_out or simulation.world.is_at_rest):
            simulation.step(TICK)
            self._has_run_out = simulation.seconds + TICK / 2 > self._limit
            if time.perf_counter() > until:
                break
        simulation.read()
        return self._has_run_out or bool(simulation.world.is_at_rest)

    def play(self, budget: float) -> bool:
        """Keep up with the clock, and show it. Returns whether anything was simulated."""
        simulation = self.simulation
        seconds = simulation.seconds
        for _ in self._clock.due(TICK, budget):
            if self.grab is not None:
                self.grab.pull()
            if self.grab is not None or not simulation.world.is_at_rest:
                simulation.step(TICK)
        if simulation.seconds == seconds:
            return False
        simulation.read()
        with quietly(bpy.context.view_layer):
            simulation.show(self._scene)
        return True

    def start_grab(self, region: Region, x: float, y: float) -> None:
        """Grab the body at a pixel, if there is one."""
        self.grab = Grab.at(self.simulation, region, x, y)

    def apply(self) -> SimulationResult:
        """Give the props their colliders, and leave them where they are now."""
        outcome, scene, former = SimulationResult.of(self.simulation), self._scene, self._starts
        self._put_back()
        bpy.context.view_layer.update()
        outcome.colliders, warnings = self._outfit.apply()
        roots = self.simulation.roots(scene)
        self._starts = former  # should the last step fail
        self.simulation.show(scene, also=lambda _root: True)
        self._starts = {}
        self.close()
        outcome.warnings += warnings + self._doubts(roots, outcome)
        return outcome

    def _doubts(self, roots: list[Object], outcome: SimulationResult) -> list[str]:
        scene = self._scene
        is_overridden = is_blender_simulating(scene) and (
            scene.frame_current > scene.rigidbody_world.point_cache.frame_start
        )
        found = {
            f"still moving when the time limit of {self._limit:g} s ran out": [
                each.object
                for each in outcome.bodies
                if self._has_run_out and not (each.is_sleeping or each.has_fallen)
            ],
            "keyframes will undo the drop at the next change of frame, unless it is keyed": [
                each.name for each in roots if is_keyed(each)
            ],
            "Blender's own simulation hides the drop, except at its first frame": [
                each.name
                for each in roots
                if is_overridden and each.rigid_body and each.rigid_body.type == "ACTIVE"
            ],
        }
        return [f"{text}: {listed(names)}" for text, names in found.items() if names]
