"""Saving the animation that a physics bake replaces, and restoring it.

Importing this module does not load the core.
"""

import contextlib
from collections.abc import Container, Iterable, Iterator
from typing import Any, NamedTuple

import bpy
from bpy.types import Action, Object

from ...errors import InputError
from ..assets.motion import HANDOVER_PATHS, is_baked
from ..common import fcurves
from ..common.overrides import record_overridden_settings
from ..common.transforms import TRANSFORM_CHANNELS, TransformSnapshot
from ..common.versions import is_editable
from . import bone_snapshots

_BAKE_MARKER = "hitscan_bake"
"""The key of the custom property that marks an action as made by a bake."""


class AnimationSnapshot(NamedTuple):
    """A copy of all that a bake changes in an object: its transform, action and Animated flag.

    The fields have the same names as the properties of `StoredBake`.
    """

    transform: TransformSnapshot
    was_kinematic: bool
    was_animated: bool = False
    action: Action | None = None
    slot: int = 0
    blend_type: str = "REPLACE"
    extrapolation: str = "HOLD"
    influence: float = 1.0

    @classmethod
    def of(cls, source: Object) -> "AnimationSnapshot":
        """Return a snapshot of an object's current transform and animation."""
        data: Any = source.animation_data
        rigid = source.rigid_body
        base = TransformSnapshot.of(source), bool(rigid and rigid.kinematic)
        if data is None:
            return cls(*base)
        blending: Any = data.action_blend_type, data.action_extrapolation, data.action_influence
        return cls(*base, True, data.action, fcurves.slot_handle(data), *blending)

    @classmethod
    def load(cls, stored: Any) -> "AnimationSnapshot":
        """Return the snapshot that a `StoredBake` property group holds."""
        rest = (getattr(stored, name) for name in cls._fields[1:])
        return cls(TransformSnapshot.load(stored.transform), *rest)

    def store(self, stored: Any) -> None:
        """Write this snapshot into a `StoredBake` property group."""
        self.transform.store(stored.transform)
        for name in self._fields[1:]:
            setattr(stored, name, getattr(self, name))

    def apply_to(self, target: Object) -> None:
        """Restore this transform and animation on an object, keeping its drivers and NLA tracks."""
        data: Any = target.animation_data or target.animation_data_create()
        fcurves.assign_action(data, self.action, self.slot)
        data.action_blend_type, data.action_extrapolation = self.blend_type, self.extrapolation
        data.action_influence = self.influence
        if not (self.was_animated or data.drivers or data.nla_tracks):
            target.animation_data_clear()
        if target.rigid_body and target.rigid_body.kinematic != self.was_kinematic:
            target.rigid_body.kinematic = self.was_kinematic
        self.transform.apply_to(target)


def require_bakeable(objects: Iterable[Object]) -> None:
    """Raise `InputError` if any object is in NLA Tweak Mode or has a solo NLA track.

    Its action could then not be replaced, or would not be played.
    """
    for each in objects:
        data = each.animation_data
        if data and data.use_tweak_mode:
            raise InputError(f"an NLA strip of '{each.name}' is being edited: leave Tweak Mode")
        if data and data.use_nla and any(track.is_solo for track in data.nla_tracks):
            raise InputError(f"'{each.name}' plays one NLA track alone: switch its Solo off")


def action_name(target: Object) -> str:
    """Return the name for the action that holds an object's bake, such as "CrateBake"."""
    return f"{target.name}Bake"


def begin_own_action(target: Object, replaced: Container[str]) -> Any:
    """Save an object's animation for Clear Bake, and return the F-curves of a new bake action.

    The action keeps the object's F-curves, except those whose data paths are in `replaced`.
    """
    AnimationSnapshot.of(target).store(target.hitscan.bake)
    curves = fcurves.make_own_action(target, action_name(target))
    for curve in [each for each in curves if each.data_path in replaced]:
        curves.remove(curve)
    data: Any = target.animation_data
    data.action[_BAKE_MARKER] = True
    data.action_blend_type, data.action_extrapolation, data.action_influence = "REPLACE", "HOLD", 1
    record_overridden_settings([target])
    return curves


def begin_bake(target: Object) -> Any:
    """Do `begin_own_action` for a prop's transform and its rigid body handover.

    Its Blender rigid body, if it has one, is set to Animated.
    """
    curves = begin_own_action(target, TRANSFORM_CHANNELS.keys() | HANDOVER_PATHS)
    if target.rigid_body:
        target.rigid_body.kinematic = True
    return curves


def _restore_unbaked(target: Object) -> Action | None:
    """Restore what an object had before its bake, and return the action that this unassigns."""
    action = target.animation_data.action if target.animation_data else None
    unbaked, pose = AnimationSnapshot.load(target.hitscan.bake), bone_snapshots.load(target, "bake")
    if pose:  # only the bones were baked, so the armature stays where it has been put since
        unbaked = unbaked._replace(transform=TransformSnapshot.of(target))
    unbaked.apply_to(target)
    bone_snapshots.restore(target, pose)
    bone_snapshots.discard(target, "bake")
    target.hitscan.bake.action = None
    target.hitscan.property_unset("bake")
    record_overridden_settings([target])
    return action


def discard_unused_actions(actions: Iterable[Action | None]) -> list[str]:
    """Delete those of `actions` that a bake made and nothing uses, and return warnings.

    Any other unused action is the artist's, so it gets a fake user and a warning.
    """
    unused = [each for each in dict.fromkeys(actions) if each is not None and not each.users]
    kept = [each for each in unused if not each.get(_BAKE_MARKER)]
    for each in kept:
        each.use_fake_user = True
    if ours := [each for each in unused if each.get(_BAKE_MARKER)]:
        bpy.data.batch_remove(ours)  # even with none, Blender would rebuild the whole depsgraph
    return [
        f"the action '{each.name}' had replaced a bake; it is kept in the file" for each in kept
    ]


def has_bake(source: Object) -> bool:
    """Return whether an object has a physics bake.

    If a library override has cleared its library's bake, Blender restores that with empty values.
    """
    return is_baked(source) and bool(source.hitscan.bake.blend_type)


def baked_among(objects: Iterable[Object]) -> list[Object]:
    """Return those of `objects` that have a physics bake and are editable."""
    return [each for each in objects if has_bake(each) and is_editable(each)]


def forget_cleared_bakes(objects: Iterable[Object]) -> None:
    """Unset the empty bakes of library overrides, which `has_bake` describes."""
    for each in objects:
        if each.override_library and is_baked(each) and not has_bake(each):
            each.hitscan.property_unset("bake")


def has_bakes(active: Object | None) -> bool:
    """Return whether there may be a physics bake to clear.

    A panel calls this, so it checks only the file's actions and the `active` object.
    """
    is_in_use = any(each.get(_BAKE_MARKER) and each.users for each in bpy.data.actions)
    return is_in_use or (active is not None and has_bake(active))


def clear_bakes(objects: list[Object]) -> list[str]:
    """Remove the bakes of objects, restore their earlier animation, and return any warnings."""
    require_bakeable(objects)
    return discard_unused_actions([_restore_unbaked(each) for each in objects])


@contextlib.contextmanager
def temporarily_cleared(objects: list[Object]) -> Iterator[list[Action | None]]:
    """Remove the objects' bakes during the block, and yield the actions that were unassigned.

    Afterwards, each object that has not been baked again gets its old bake back.
    """
    require_bakeable(objects)
    snapshots = [
        (each, AnimationSnapshot.of(each), AnimationSnapshot.load(each.hitscan.bake))
        for each in objects
    ]
    poses = {each: bone_snapshots.load(each, "bake") for each in objects}
    try:
        yield [_restore_unbaked(each) for each in objects]
    finally:
        for each, baked, unbaked in snapshots:
            with contextlib.suppress(ReferenceError):  # a script may have deleted it
                if not has_bake(each):
                    unbaked.store(each.hitscan.bake)
                    bone_snapshots.store(each, "bake", poses[each])
                    baked.apply_to(each)
