"""Recording the ragdolls of a bake, and giving their bones keyframes."""

import numpy as np
from bpy.types import Object, Scene

from ...core.runtime.arrays import Array
from ...scene.physics import bone_snapshots
from ...scene.physics.bone_keyframes import (
    BoneKeyframes,
    compute_bone_keyframes,
    write_bone_keyframes,
)
from ...scene.physics.bone_snapshots import PoseSnapshot
from ...steps import Steps, with_status
from .simulation import Simulation


class RagdollBake:
    """The ragdolls' part of a bake of the frames `first` to `last`. Make it at the first frame.

    Up to the frame at which a ragdoll takes over, its bones get keys of what their animation gave
    them, since that may come from NLA strips, which the bake's action covers.
    """

    def __init__(self, scene: Scene, simulation: Simulation, first: int, last: int) -> None:
        self._scene, self._simulation, self._first = scene, simulation, first
        self._baked = [
            (ragdoll, armature)
            for ragdoll, armature in zip(
                simulation.ragdolls, simulation.armatures(scene), strict=True
            )
            if ragdoll.start_frame < last
        ]
        self.armatures: list[Object] = [armature for _, armature in self._baked]
        self.warnings = [
            f"'{each.name}' is not baked: it takes over at frame {each.start_frame}, and the bake "
            f"ends at frame {last}"
            for each in simulation.ragdolls
            if each.start_frame >= last
        ]
        self._unbaked = list(map(bone_snapshots.pose_of, self.armatures))
        self._lead_ins: list[list[PoseSnapshot]] = [[] for _ in self._baked]
        self._world_history: list[list[Array]] = []
        self._keys: list[BoneKeyframes] = []

    def record_lead_ins(self) -> Steps[None]:
        """Record each ragdoll's animation, from the scene's start until it takes over."""
        scene, first = self._scene, self._first
        ends = [
            ragdoll.start_frame if armature.animation_data or ragdoll.start_frame > first else None
            for ragdoll, armature in self._baked
        ]
        start = min(scene.frame_start, first)
        frames = range(start, max((each for each in ends if each is not None), default=start))
        for status, frame in with_status("Reading animation", frames):
            yield status
            scene.frame_set(frame)
            for armature, lead_in, end in zip(self.armatures, self._lead_ins, ends, strict=True):
                if end is not None and frame < end:
                    lead_in.append(bone_snapshots.pose_of(armature))
        if frames:
            scene.frame_set(first)

    def record_frame(self) -> None:
        """Record where the armatures are in the frame that has just been simulated."""
        self._world_history.append([ragdoll.world_matrix for ragdoll, _ in self._baked])

    def compute_keys(self, stage: str, history: list[Array]) -> Steps[int]:
        """Compute the keys from the simulation's `world_matrices` in each frame. Count them."""
        for status, index in with_status(stage, range(len(self._baked))):
            yield status
            (ragdoll, armature), lead_in = self._baked[index], self._lead_ins[index]
            skipped = ragdoll.start_frame - self._first
            bodies = np.array([each[ragdoll.rows] for each in history[skipped:]])
            worlds = np.array([each[index] for each in self._world_history[skipped:]])
            channels = ragdoll.capture.channels(armature, bodies, worlds)
            start = ragdoll.start_frame - len(lead_in)
            keys = compute_bone_keyframes(armature, ragdoll.capture, start, lead_in, channels)
            self._keys.append(keys)
        return sum(each.key_count for each in self._keys)

    def write_keys(self, stage: str) -> Steps[None]:
        """Give each armature its bake."""
        for status, index in with_status(stage, range(len(self._baked))):
            yield status
            write_bone_keyframes(self.armatures[index], self._keys[index], self._unbaked[index])
