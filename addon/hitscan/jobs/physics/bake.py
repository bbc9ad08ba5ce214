"""The jobs behind Bake to Keyframes and Clear Bake."""

import time
from collections.abc import Callable, Iterable

import bpy
import numpy as np
from bpy.types import Action, Object

from ...core import InputError
from ...core.runtime.arrays import Array
from ...formats.messages import format_names
from ...scene.assets.motion import explicit_motion_type
from ...scene.common.files import MAX_FRAME
from ...scene.common.hierarchy import self_and_ancestors
from ...scene.physics import bakes, keyframes, start_state
from ...scene.physics.environment import frame_seconds
from ...steps import Status, Steps, map_steps, with_status
from .simulation import Simulation
from .simulation_job import SimulationJob, SimulationResult

MAX_POSES = 10_000_000
"""The limit on bodies times frames in one bake. That many poses take 2.6 GB if none rests."""
_WRITING = "Writing keyframes and updating the scene"


def _with_descendants(objects: list[Object], candidates: list[Object]) -> list[Object]:
    """Return the candidates that are among `objects`, or are descendants of one."""
    chosen = set(objects)
    return [each for each in candidates if not chosen.isdisjoint(self_and_ancestors(each))]


def clear_bakes(objects: Iterable[Object] | None) -> tuple[int, list[str]]:
    """Clear the bakes of some objects and their descendants, or with None of the whole scene.

    Return how many were cleared, and any warnings.
    """
    scene = bpy.context.scene
    baked = bakes.baked_among(scene.objects)
    baked = baked if objects is None else _with_descendants(list(objects), baked)
    if not baked:
        return 0, []
    start_state.end_stepping(scene)
    warnings = bakes.clear_bakes(baked)
    scene.frame_set(scene.frame_current, subframe=scene.frame_subframe)
    return len(baked), warnings


class KeyframeBake(SimulationJob):
    """A simulation of frames `first` to `last` that is recorded as keyframes.

    It simulates the chosen objects, or with None the dynamic ones, and replaces any bake that they
    have.
    """

    activity = "Baking"
    follows_timeline = True

    def __init__(self, chosen: Iterable[Object] | None, first: int, last: int) -> None:
        if last <= first:
            raise InputError(f"the last frame, {last}, must come after the first, {first}")
        if max(-first, last) > MAX_FRAME:
            raise InputError(f"frames {first} to {last} pass Blender's limit of {MAX_FRAME:,}")
        self._first, self._last = first, last
        self._world_history: list[Array] = []
        self._parent_history: list[Array] = []
        self._replaced_actions: list[Action | None] = []
        super().__init__(chosen)

    def _prepare(self, chosen: list[Object] | None) -> None:
        scene = self._scene
        start_state.end_stepping(scene)
        self._cleanup.callback(scene.frame_set, scene.frame_current, subframe=scene.frame_subframe)
        baked = bakes.baked_among(scene.objects)
        if chosen is None:
            baked = [each for each in baked if explicit_motion_type(each) == "dynamic"]
        else:
            baked = _with_descendants(chosen, baked)
        self._replaced_actions = self._cleanup.enter_context(bakes.temporarily_cleared(baked))
        scene.frame_set(self._first)

    def _begin(self, simulation: Simulation) -> None:
        roots = simulation.roots(self._scene)
        bakes.require_bakeable(roots)
        if len(roots) * (frames := self._last - self._first) > MAX_POSES:
            raise InputError(
                f"{len(roots):,} bodies in {frames:,} frames pass the limit of {MAX_POSES:,} "
                "poses; bake fewer of either"
            )
        simulation.apply_initial_state(self._scene, range(len(roots)))
        self._world_history = [simulation.world_matrices]
        self._parent_history = [simulation.parent_matrices]

    def _fraction_done(self, _simulation: Simulation) -> float:
        return (len(self._world_history) - 1) / (self._last - self._first)

    def _advance(self, simulation: Simulation, seconds: float) -> bool:
        deadline = time.perf_counter() + seconds
        while self._first + len(self._world_history) <= self._last:
            simulation.step_frame(self._scene)
            simulation.read_states()
            self._world_history.append(simulation.world_matrices)
            self._parent_history.append(simulation.parent_matrices)
            if simulation.world.is_at_rest and not simulation.is_animated:
                break
            if time.perf_counter() > deadline:
                return False
        return True

    def _keyframes_of(self, numbered_root: tuple[int, Object]) -> keyframes.Keyframes:
        """Return the keys of a dynamic object, given as (its row in the simulation, the object)."""
        row, root = numbered_root
        worlds, parents = (
            np.array([each[row] for each in history])
            for history in (self._world_history, self._parent_history)
        )
        return keyframes.compute_keyframes(root, self._first, worlds, parents)

    def apply(self) -> Steps[SimulationResult]:
        """Add the props' new colliders and their keyframes to the scene, and close the job."""
        result = yield from SimulationResult.of(self.simulation)
        scene = self._scene
        result.frames = self._first, self._last
        result.seconds = (self._last - self._first) * frame_seconds(scene)
        scene.frame_set(self._first)
        roots = self.simulation.roots(scene)
        # All keys are computed first: after each slice that writes any, Blender updates the scene.
        keys = yield from map_steps("Computing keyframes", self._keyframes_of, [*enumerate(roots)])
        result.keys = sum(each.key_count for each in keys)
        sheared = [root.name for root, each in zip(roots, keys, strict=True) if not each.is_exact]
        yield Status(_WRITING, ends_slice=True)
        try:
            for status, row in with_status(_WRITING, range(len(roots))):
                yield status
                keyframes.write_keyframes(roots[row], keys[row])
            result.colliders, warnings = yield from self._auto_colliders.apply()
        except BaseException:
            bakes.clear_bakes(bakes.baked_among(roots))
            raise
        self.close()
        result.warnings += warnings + bakes.discard_unused_actions(self._replaced_actions)
        for root in (
            roots if self._replaced_actions else ()
        ):  # the old actions' names are free again
            root.animation_data.action.name = bakes.action_name(root)
        if sheared:
            result.warnings.append(
                "keys cannot hold the shear that an unevenly scaled parent gives, so apply its "
                f"scale and bake again: {format_names(sheared)}"
            )
        return result


def bake_frames(
    chosen: list[Object] | None,
    first: int | None,
    count: int | None,
    report: Callable[[Status], object],
) -> SimulationResult:
    """Bake `count` frames after the frame `first`, wait for the end, and return the result.

    None stands for the scene's start, or its end. The scene's end is extended to hold the bake.
    """
    scene = bpy.context.scene
    first = scene.frame_start if first is None else first
    last = scene.frame_end if count is None else first + count
    result = KeyframeBake(chosen, first, last).run_to_completion(report)
    scene.frame_end = max(scene.frame_end, last)
    return result
