"""Writing a ragdoll's motion as the keyframes of its bones."""

from typing import Any, NamedTuple

import numpy as np
from bpy.types import Object

from ...core.runtime.arrays import Array
from ..common import fcurves
from . import bakes, bone_snapshots
from .bone_poses import Channels, PoseCapture
from .bone_snapshots import PoseSnapshot
from .keyframes import Curve, curves_of
from .ragdoll_properties import BONE_CHANNELS

_STARTS = dict(zip(BONE_CHANNELS, np.cumsum([0, *BONE_CHANNELS.values()]).tolist(), strict=False))
"""Where each property starts in the channels of a `BoneSnapshot`."""


class BoneKeyframes(NamedTuple):
    """The keys of one armature's bake, which are not yet in the scene, by the names of bones."""

    transforms: dict[str, list[Curve]]
    switches: list[tuple[str, Curve]]
    """The curves that mute constraints."""

    @property
    def key_count(self) -> int:
        """The number of keys in all the curves."""
        curves = [each for own in self.transforms.values() for each in own]
        return sum(len(each.keys) for each in (*curves, *(curve for _, curve in self.switches)))


def _switch_keys(first_frame: int, is_muted: list[bool]) -> Array:
    """Return keys at the first frame, and at each in which a constraint is switched."""
    values = np.array(is_muted, np.float32)
    frames = np.flatnonzero(np.diff(values, prepend=-1))
    return np.column_stack([first_frame + frames, values[frames]])


def compute_bone_keyframes(
    armature: Object,
    capture: PoseCapture,
    first_frame: int,
    lead_in: list[PoseSnapshot],
    channels: Channels,
) -> BoneKeyframes:
    """Return the keys for the poses in `lead_in` from `first_frame` on, and then for `channels`."""
    bones: Any = armature.pose.bones
    transforms: dict[str, list[Curve]] = {}
    for name, own in channels.items():
        early = np.reshape([e[name].channels for e in lead_in], (-1, sum(BONE_CHANNELS.values())))
        transforms[name] = []
        for path, values in own.items():
            samples = np.vstack([early[:, _STARTS[path] :][:, : values.shape[1]], values])
            full_path = bones[name].path_from_id(path)
            transforms[name] += curves_of(full_path, first_frame, samples[:, None])[0]
    switches = []
    for name, constraint in capture.constraints:
        is_muted = [constraint not in each[name].constraints for each in lead_in]
        path = bones[name].constraints[constraint].path_from_id("mute")
        switches.append((name, Curve(path, 0, _switch_keys(first_frame, [*is_muted, True]))))
    return BoneKeyframes(transforms, switches)


def write_bone_keyframes(armature: Object, keyframes: BoneKeyframes, unbaked: PoseSnapshot) -> None:
    """Give an armature a bake with these keys. Clear Bake will restore the pose `unbaked`."""
    replaced = {each.path for own in keyframes.transforms.values() for each in own}
    for _, curve in keyframes.switches:
        replaced |= {curve.path, curve.path.removesuffix("mute") + "enabled"}
    bone_snapshots.store(armature, "bake", unbaked)
    curves = bakes.begin_own_action(armature, replaced)
    for name, own in keyframes.transforms.items():
        for each in own:
            fcurves.add_curve(curves, *each, group=name)
    for name, curve in keyframes.switches:
        fcurves.add_curve(curves, *curve, group=name, is_stepped=True)
