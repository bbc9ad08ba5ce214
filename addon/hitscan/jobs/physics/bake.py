"""Bake to Keyframes and Clear Bake."""

import time
from collections.abc import Iterable

import bpy
import numpy as np
from bpy.types import Action, Object

from ...core import InputError
from ...core.runtime.arrays import Array
from ...formats.messages import listed
from ...scene.assets.motion import own_motion
from ...scene.common.files import LAST_FRAME
from ...scene.physics import bakes, keys, starts
from ...scene.physics.surroundings import frame_seconds
from .simulation import Simulation
from .simulation_job import SimulationJob, SimulationResult, StageProgress

MAX_POSES = 10_000_000
"""Bodies times frames. If none comes to rest, they take 2.6 GB until the keys are made."""


def _with_descendants(objects: list[Object], candidates: list[Object]) -> list[Object]:
    """The candidates that are among some objects, or below one."""
    chosen = set(objects)

    def is_meant(each: Object | None) -> bool:
        return each is not None and (each in chosen or is_meant(each.parent))

    return list(filter(is_meant, candidates))


def clear_bakes(objects: Iterable[Object] | None) -> tuple[int, list[str]]:
    """Of these objects or of the whole scene. Returns how many there were, and any warnings."""
    scene = bpy.context.scene
    baked = bakes.baked_among(scene.objects)
    baked = baked if objects is None else _with_descendants(list(objects), baked)
    if not baked:
        return 0, []
    starts.end(scene)
    warnings = bakes.clear(baked)
    scene.frame_set(scene.frame_current, subframe=scene.frame_subframe)
    return len(baked), warnings


class KeyframeBake(SimulationJob):
    """Of the chosen objects, or else of the dynamic ones, in place of any bake that they have."""

    doing = "Baking"
    is_timed = True

    def __init__(self, chosen: Iterable[Object] | None, first: int, last: int) -> None:
        if last <= first:
            raise InputError(f"the last frame, {last}, must come after the first, {first}")
        if max(-first, last) > LAST_FRAME:
            raise InputError(f"frames {first} to {last} pass Blender's limit of {LAST_FRAME:,}")
        self._first, self._last = first, last
        self._worlds: list[Array] = []
        self._frames: list[Array] = []
        self._replaced: list[Action | None] = []
        super().__init__(chosen)

    def _prepare(self, chosen: list[Object] | None) -> None:
        scene = self._scene
        starts.end(scene)
        self._undoing.callback(scene.frame_set, scene.frame_current, subframe=scene.frame_subframe)
        baked = bakes.baked_among(scene.objects)
        if chosen is None:
            baked = [each for each in baked if own_motion(each) == "dynamic"]
        else:
            baked = _with_descendants(chosen, baked)
        self._replaced = self._undoing.enter_context(bakes.lifted(baked))
        scene.frame_set(self._first)

    def _begin(self, simulation: Simulation) -> None:
        roots = simulation.roots(self._scene)
        bakes.require_bakeable(roots)
        if len(roots) * (frames := self._last - self._first) > MAX_POSES:
            raise InputError(
                f"{len(roots):,} bodies in {frames:,} frames pass the limit of {MAX_POSES:,} "
                "poses; bake fewer of either"
            )
        simulation.launch(self._scene, range(len(roots)))
        self._worlds, self._frames = [simulation.worlds], [simulation.frames]

    def _share(self, _simulation: Simulation) -> float:
        return (len(self._worlds) - 1) / (self._last - self._first)

    def _advance(self, simulation: Simulation, seconds: float) -> bool:
        until = time.perf_counter() + seconds
        while self._first + len(self._worlds) <= self._last:
            simulation.step_frame(self._scene)
            simulation.read()
            self._worlds.append(simulation.worlds)
            self._frames.append(simulation.frames)
            if simulation.world.is_at_rest and not simulation.is_animated:
                break
            if time.perf_counter() > until:
                return False
        return True

    def apply(self) -> SimulationResult:
        """Give the props their colliders and their keyframes."""
        outcome, scene, sheared = SimulationResult.of(self.simulation), self._scene, []
        outcome.frames = self._first, self._last
        outcome.seconds = (self._last - self._first) * frame_seconds(scene)
        scene.frame_set(self._first)
        outcome.colliders, warnings = self._outfit.apply()
        roots = self.simulation.roots(scene)
        for row, root in enumerate(roots):
            worlds, frames = (
                np.array([m[row] for m in run]) for run in (self._worlds, self._frames)
            )
            count, is_exact = keys.write(root, self._first, worlds, frames)
            outcome.keys += count
            sheared += [] if is_exact else [root.name]
        self.close()
        outcome.warnings += warnings + bakes.discard(self._replaced)
        for root in roots if self._replaced else ():  # the name is free again
            root.animation_data.action.name = bakes.action_name(root)
        if sheared:
            outcome.warnings.append(
                "keys cannot hold the shear that an unevenly scaled parent gives, so apply its "
                f"scale and bake again: {listed(sheared)}"
            )
        return outcome


def bake_frames(
    chosen: list[Object] | None,
    first: int | None,
    count: int | None,
    progress: StageProgress,
) -> SimulationResult:
    """Bake so many frames after a first; by default the scene's, which grows to hold them."""
    scene = bpy.context.scene
    first = scene.frame_start if first is None else first
    last = scene.frame_end if count is None else first + count
    outcome = KeyframeBake(chosen, first, last).run_to_completion(progress)
    scene.frame_end = max(scene.frame_end, last)
    return outcome
