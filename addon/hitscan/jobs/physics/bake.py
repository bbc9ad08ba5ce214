"""The jobs behind Bake to Keyframes and Clear Bake."""

import time
from collections.abc import Callable, Iterable

import bpy
import numpy as np
from bpy.types import Action, Object

from ...core import InputError
from ...core.runtime.arrays import Array
from ...formats.messages import format_names
from ...garbage import garbage_collector_paused
from ...scene.assets.motion import explicit_motion_type, is_animated
from ...scene.assets.ragdoll_bones import armatures_among, is_ragdoll
from ...scene.common.files import MAX_FRAME
from ...scene.common.hierarchy import self_and_ancestors
from ...scene.physics import bakes, keyframes, start_state
from ...scene.physics.environment import frame_seconds, rigid_body_world_paused
from ...scene.physics.joint_outcomes import store_break_frames
from ...scene.physics.poses import evaluated_world_matrix, group_by_rotation_mode, parent_matrix
from ...scene.physics.ragdoll_selection import is_dynamic_ragdoll
from ...scene.physics.rigid_body_world import followed_world
from ...steps import Status, Steps, with_status
from .ragdoll_bake import RagdollBake
from .simulation import Simulation
from .simulation_job import SimulationJob, SimulationResult

MAX_POSES = 10_000_000
"""The limit on bodies times frames in one bake. That many poses take 2.6 GB if none rests."""
_POSES_IN_A_BATCH = 20_000
"""How many poses are turned into keys at once. Their arrays then stay in the processor's cache."""
_COMPUTING, _WRITING = "Computing keyframes", "Writing keyframes and updating the scene"


def _with_descendants(objects: list[Object], candidates: list[Object]) -> list[Object]:
    """Return the candidates that are among `objects`, are descendants of one, or its ragdoll."""
    chosen = {*objects, *filter(is_ragdoll, armatures_among(objects))}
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


def default_frames(chosen: Iterable[Object] | None) -> tuple[int, int]:
    """Return the first and the last frame to bake: the scene's, or for rigid bodies their cache's.

    The cache's end counts only if it comes before the scene's.
    """
    scene = bpy.context.scene
    if (world := followed_world(scene, chosen)) is None:
        return scene.frame_start, scene.frame_end
    return world.point_cache.frame_start, min(world.point_cache.frame_end, scene.frame_end)


class KeyframeBake(SimulationJob):
    """A simulation of frames `first` to `last` that is recorded as keyframes.

    It simulates the chosen objects, or with None the dynamic ones, and replaces any bake that they
    have. Blender's rigid bodies follow their own animation until their cache starts.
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
        self._lead_in = range(0)
        """The frames before the rigid body world starts, in which bodies keep their animation."""
        self._lead_ins: dict[int, tuple[list[Array], list[Array]]] = {}
        """The world and parent matrices of each animated body in those frames, by its row."""
        self._is_world_off, self._cache_end = False, MAX_FRAME
        super().__init__(chosen)

    def _prepare(self, chosen: list[Object] | None) -> None:
        scene = self._scene
        start_state.end_stepping(scene)
        self._cleanup.callback(scene.frame_set, scene.frame_current, subframe=scene.frame_subframe)
        baked = bakes.baked_among(scene.objects)
        if chosen is None:
            baked = [
                each
                for each in baked
                if explicit_motion_type(each) == "dynamic" or is_dynamic_ragdoll(each)
            ]
        else:
            baked = _with_descendants(chosen, baked)
        self._replaced_actions = self._cleanup.enter_context(bakes.temporarily_cleared(baked))
        world = followed_world(scene, chosen)
        if world and (start := world.point_cache.frame_start) >= self._first:
            if start >= self._last:
                raise InputError(
                    f"the rigid body cache starts at frame {start}, so nothing would move by "
                    f"the last frame, {self._last}"
                )
            self._lead_in, self._first = range(min(self._first, scene.frame_start), start), start
        if world:
            self._is_world_off, self._cache_end = not world.enabled, world.point_cache.frame_end
        self._cleanup.enter_context(rigid_body_world_paused(scene))
        scene.frame_set(self._first)

    def _record_lead_in(self, roots: list[Object]) -> None:
        """Record where the animated bodies are in each frame before the simulation starts."""
        animated = {row: each for row, each in enumerate(roots) if is_animated(each)}
        self._lead_ins = {row: ([], []) for row in animated}
        for frame in [*self._lead_in, self._first] if animated else ():
            self._scene.frame_set(frame)
            depsgraph = bpy.context.evaluated_depsgraph_get()
            for row, root in animated.items() if frame < self._first else ():
                self._lead_ins[row][0].append(evaluated_world_matrix(root, depsgraph))
                self._lead_ins[row][1].append(parent_matrix(root, depsgraph))

    def _begin(self, simulation: Simulation) -> None:
        roots = simulation.roots(self._scene)
        self._ragdolls = RagdollBake(self._scene, simulation, self._first, self._last)
        if not (roots or self._ragdolls.armatures):
            raise InputError(f"there is nothing to bake: {'; '.join(self._ragdolls.warnings)}")
        bakes.require_bakeable(roots + self._ragdolls.armatures)
        if (count := len(simulation.bodies)) * (frames := self._last - self._first) > MAX_POSES:
            raise InputError(
                f"{count:,} bodies in {frames:,} frames pass the limit of {MAX_POSES:,} "
                "poses; bake fewer of either"
            )
        if self._lead_in:
            self._record_lead_in(roots)
        simulation.apply_initial_state(range(len(roots)))
        simulation.start_ragdolls(self._scene)
        simulation.timeline.leave_frame_alone(self._scene)
        self._world_history = [simulation.world_matrices]
        self._parent_history = [simulation.parent_matrices]
        self._ragdolls.record_frame()

    def _place_bodies(self, _simulation: Simulation) -> Steps[None]:
        return self._ragdolls.record_lead_ins()

    def _fraction_done(self, _simulation: Simulation) -> float:
        return (len(self._world_history) - 1) / (self._last - self._first)

    def _advance(self, simulation: Simulation, seconds: float) -> bool:
        deadline = time.perf_counter() + seconds
        while self._first + len(self._world_history) <= self._last:
            simulation.step_frame(self._scene)
            simulation.read_poses()
            self._world_history.append(simulation.world_matrices)
            self._parent_history.append(simulation.parent_matrices)
            self._ragdolls.record_frame()
            if not simulation.is_animated and simulation.world.is_at_rest:
                break
            if time.perf_counter() > deadline:
                return False
        simulation.read_states()
        return True

    def _all_keyframes(self, roots: list[Object]) -> Steps[list[keyframes.Keyframes]]:
        """Return the keys of every dynamic object. Those that only move rigidly go in batches."""
        keys: dict[int, keyframes.Keyframes] = {}
        others = {*self._lead_ins, *self.simulation.loosely_placed_rows}
        size = max(_POSES_IN_A_BATCH // len(self._world_history), 1)
        for group in group_by_rotation_mode(roots):
            rigid = [row for row in group if row not in others]
            for rows in (rigid[first : first + size] for first in range(0, len(rigid), size)):
                yield Status(_COMPUTING, len(keys) / len(roots))
                indices = np.array(rows)
                worlds = np.array([each.take(indices, axis=0) for each in self._world_history])
                found = keyframes.compute_rigid_keyframes(
                    [roots[row] for row in rows], self._first, worlds, self._parent_history[0][rows]
                )
                keys.update(zip(rows, found, strict=True))
        for row in sorted(others):
            yield Status(_COMPUTING, len(keys) / len(roots))
            keys[row] = self._keyframes_of(row, roots[row])
        return [keys[row] for row in range(len(roots))]

    def _keyframes_of(self, row: int, root: Object) -> keyframes.Keyframes:
        """Return the keys of the dynamic object at a row of the simulation."""
        worlds, parents = (
            np.array([each[row] for each in history])
            for history in (self._world_history, self._parent_history)
        )
        if row not in self._lead_ins:
            return keyframes.compute_keyframes(root, self._first, worlds, parents)
        early_worlds, early_parents = self._lead_ins[row]
        worlds, parents = np.vstack([early_worlds, worlds]), np.vstack([early_parents, parents])
        return keyframes.compute_keyframes(root, self._lead_in[0], worlds, parents)

    def apply(self) -> Steps[SimulationResult]:
        """Add the props' new colliders and their keyframes to the scene, and close the job."""
        result = yield from SimulationResult.of(self.simulation)
        scene = self._scene
        result.frames = self._first, self._last
        result.seconds = (self._last - self._first) * frame_seconds(scene)
        if (scene.frame_current, scene.frame_subframe) != (self._first, 0):
            scene.frame_set(self._first)
        roots = self.simulation.roots(scene)
        # All keys are computed first: after each slice that writes any, Blender updates the scene.
        with garbage_collector_paused():
            keys = yield from self._all_keyframes(roots)
        result.keys = yield from self._ragdolls.compute_keys(_COMPUTING, self._world_history)
        result.keys += sum(each.key_count for each in keys)
        baked = roots + self._ragdolls.armatures
        sheared = [root.name for root, each in zip(roots, keys, strict=True) if not each.is_exact]
        yield Status(_WRITING, ends_slice=True)
        try:
            for status, row in with_status(_WRITING, range(len(roots))):
                yield status
                keyframes.write_keyframes(roots[row], keys[row])
            yield from self._ragdolls.write_keys(_WRITING)
            result.colliders, warnings = yield from self._auto_colliders.apply()
        except BaseException:
            bakes.clear_bakes(bakes.baked_among(baked))
            raise
        self.close()
        result.warnings += self._ragdolls.warnings + warnings
        result.warnings += bakes.discard_unused_actions(self._replaced_actions)
        for root in (
            baked if self._replaced_actions else ()
        ):  # the old actions' names are free again
            root.animation_data.action.name = bakes.action_name(root)
        store_break_frames(scene.objects, self.simulation.joints.break_frames())
        if self._is_world_off:
            result.warnings.append(
                "Blender's rigid body world is switched off, but its bodies were baked all the same"
            )
        if self._last == self._cache_end < scene.frame_end and not result.is_at_rest:
            result.warnings.append(
                f"the bodies stop in mid-motion at frame {self._last}, where the rigid body cache "
                "ends: set its End later"
            )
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

    None stands for those of `default_frames`. The scene's end is extended to hold the bake.
    """
    scene = bpy.context.scene
    default_first, default_last = default_frames(chosen)
    first = default_first if first is None else first
    last = default_last if count is None else first + count
    result = KeyframeBake(chosen, first, last).run_to_completion(report)
    scene.frame_end = max(scene.frame_end, last)
    return result
