"""Saving and restoring what a ragdoll's simulation changes in an armature's pose bones.

That is their transforms, and which constraints are switched on. Importing this module does not
load the core.
"""

import itertools
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, TypeAlias

from bpy.types import Object

from ..assets.ragdoll_bones import bone_settings
from .ragdoll_properties import BONE_CHANNELS
from .stashed_action import has_stashed_action, restore_action

Slot: TypeAlias = Literal["start", "bake", "controlled"]
"""Where a bone stores a snapshot: for Reset, for Clear Bake, or for Restore Rig."""


class BoneSnapshot(NamedTuple):
    """A bit-exact copy of a pose bone's transform, and the names of its active constraints."""

    channels: tuple[float, ...]
    constraints: tuple[str, ...]


PoseSnapshot: TypeAlias = dict[str, BoneSnapshot]
"""The snapshot of each bone, by its name."""


def _pose_bones(source: Object) -> Any:
    return source.pose.bones if source.pose else ()


def pose_of(source: Object) -> PoseSnapshot:
    """Return a snapshot of an object's present pose, which is empty unless it is an armature."""
    return {
        bone.name: BoneSnapshot(
            tuple(value for name in BONE_CHANNELS for value in getattr(bone, name)[:]),
            tuple(each.name for each in bone.constraints if not each.mute),
        )
        for bone in _pose_bones(source)
    }


def _switch_on(bone: Any, names: Iterable[str]) -> None:
    for constraint in filter(None, map(bone.constraints.get, names)):
        if constraint.mute:
            constraint.mute = False


def restore(target: Object, pose: PoseSnapshot, *, exactly: bool = False) -> None:
    """Give an armature a pose, and switch its constraints on again; `exactly` those alone."""
    for bone in (each for each in _pose_bones(target) if each.name in pose):
        channels, constraints = pose[bone.name]
        values = iter(channels)
        for name, length in BONE_CHANNELS.items():
            setattr(bone, name, tuple(itertools.islice(values, length)))
        _switch_on(bone, constraints)
        for each in bone.constraints if exactly else ():
            each.mute = each.name not in constraints


def store(target: Object, slot: Slot, pose: PoseSnapshot) -> None:
    """Write a snapshot into an armature's bones, so that it is saved with the file."""
    for bone in (each for each in _pose_bones(target) if each.name in pose):
        stored, (channels, constraints) = getattr(bone.hitscan, slot), pose[bone.name]
        stored.channels, stored.constraints = channels, "\n".join(constraints)


def _stored(bone: Any, slot: Slot) -> Any:
    """Return the `StoredBonePose` in a bone's slot, or None if that is empty."""
    own = bone_settings(bone)
    stored = getattr(own, slot) if own and own.is_property_set(slot) else None
    return stored if stored is not None and stored.is_property_set("channels") else None


def load(source: Object, slot: Slot) -> PoseSnapshot:
    """Return the snapshot that an object's bones store, which is empty if they have none."""
    return {
        bone.name: BoneSnapshot(stored.channels[:], tuple(stored.constraints.splitlines()))
        for bone in _pose_bones(source)
        if (stored := _stored(bone, slot))
    }


def discard(target: Object, slot: Slot) -> None:
    """Remove the snapshot that an object's bones store."""
    for own in filter(None, map(bone_settings, _pose_bones(target))):
        own.property_unset(slot)


def keep_pose(target: Object, before: PoseSnapshot) -> bool:
    """Return whether an armature's pose lasts only because constraints have been switched off.

    If so, store the pose `before` for `restore_rig`, unless one is stored.
    """
    now = pose_of(target)
    has_muted = any(
        not set(own.constraints).issubset(now[name].constraints)
        for name, own in before.items()
        if name in now
    )
    if has_muted and not keeps_fallen_pose(target):
        store(target, "controlled", before)
    return has_muted


def keeps_fallen_pose(source: Object) -> bool:
    """Return whether a constraint or the action is off, so that an armature keeps a fallen pose."""
    return has_stashed_action(source) or any(
        _stored(each, "controlled") for each in _pose_bones(source)
    )


def restore_rig(target: Object) -> None:
    """Give an armature the constraints, the action and the pose that it had before it fell."""
    restore_action(target)
    restore(target, load(target, "controlled"))
    discard(target, "controlled")
