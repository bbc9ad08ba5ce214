"""What a bake replaces, and putting it back. Nothing here loads the core."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import bpy
from bpy.types import Action, Object

from ...errors import InputError
from ..assets.motion import SWITCHES, is_baked
from ..common import fcurves
from ..common.transforms import CHANNELS, Transform
from ..common.versions import is_editable

_MARK = "hitscan_bake"
"""The custom property of an action that a bake has made."""


class Animation(NamedTuple):
    """All of an object that a bake changes. But for the first, the names are `StoredBake`'s."""

    transform: Transform
    was_kinematic: bool
    was_animated: bool = False
    action: Action | None = None
    slot: int = 0
    blend_type: str = "REPLACE"
    extrapolation: str = "HOLD"
    influence: float = 1.0

    @classmethod
    def of(cls, source: Object) -> "Animation":
        """An object's, as it is now."""
        data: Any = source.animation_data
        rigid = source.rigid_body
        plain = Transform.of(source), bool(rigid and rigid.kinematic)
        if data is None:
            return cls(*plain)
        mixing: Any = data.action_blend_type, data.action_extrapolation, data.action_influence
        return cls(*plain, True, data.action, fcurves.slot_of(data), *mixing)

    @classmethod
    def load(cls, stored: Any) -> "Animation":
        """The one that a `StoredBake` holds."""
        rest = (getattr(stored, name) for name in cls._fields[1:])
        return cls(Transform.load(stored.transform), *rest)

    def store(self, stored: Any) -> None:
        """Keep it in a `StoredBake`."""
        self.transform.store(stored.transform)
        for name in self._fields[1:]:
            setattr(stored, name, getattr(self, name))

    def give(self, target: Object) -> None:
        """Make it an object's. Drivers and NLA tracks that were added since are kept."""
        data: Any = target.animation_data or target.animation_data_create()
        fcurves.assign(data, self.action, self.slot)
        data.action_blend_type, data.action_extrapolation = self.blend_type, self.extrapolation
        data.action_influence = self.influence
        if not (self.was_animated or data.drivers or data.nla_tracks):
            target.animation_data_clear()
        if target.rigid_body and target.rigid_body.kinematic != self.was_kinematic:
            target.rigid_body.kinematic = self.was_kinematic
        self.transform.give(target)


def require_bakeable(objects: Iterable[Object]) -> None:
    """Refuse an object whose action cannot be replaced, or would not be played."""
    for each in objects:
        data = each.animation_data
        if data and data.use_tweak_mode:
            raise InputError(f"an NLA strip of '{each.name}' is being edited: leave Tweak Mode")
        if data and data.use_nla and any(track.is_solo for track in data.nla_tracks):
            raise InputError(f"'{each.name}' plays one NLA track alone: switch its Solo off")


def action_name(target: Object) -> str:
    """For an object's bake."""
    return f"{target.name}Bake"


def begin(target: Object) -> Any:
    """Note what an object has, and return F-curves in which nothing places it any more."""
    Animation.of(target).store(target.hitscan.bake)
    own = fcurves.own_curves(target, action_name(target))
    for curve in [each for each in own if each.data_path in CHANNELS.keys() | SWITCHES]:
        own.remove(curve)
    data: Any = target.animation_data
    data.action[_MARK] = True
    data.action_blend_type, data.action_extrapolation, data.action_influence = "REPLACE", "HOLD", 1
    if target.rigid_body:
        target.rigid_body.kinematic = True
    return own


def _take_off(target: Object) -> Action | None:
    """Returns the action that the object no longer has."""
    action = target.animation_data.action if target.animation_data else None
    Animation.load(target.hitscan.bake).give(target)
    target.hitscan.bake.action = None
    target.hitscan.property_unset("bake")
    return action


def discard(actions: Iterable[Action | None]) -> list[str]:
    """Remove the bakes that nothing uses. Any other action is the artist's, and is kept."""
    unused = [each for each in dict.fromkeys(actions) if each is not None and not each.users]
    kept = [each for each in unused if not each.get(_MARK)]
    for each in kept:
        each.use_fake_user = True
    bpy.data.batch_remove([each for each in unused if each not in kept])
    return [
        f"the action '{each.name}' had replaced a bake; it is kept in the file" for each in kept
    ]


def baked_among(objects: Iterable[Object]) -> list[Object]:
    """Those whose bakes can be cleared."""
    return [each for each in objects if is_baked(each) and is_editable(each)]


def has_bakes(active: Object | None) -> bool:
    """Whether there may be any to clear. It is for a panel, so it does not look at every object."""
    is_in_use = any(each.get(_MARK) and each.users for each in bpy.data.actions)
    return is_in_use or (active is not None and is_baked(active))


def clear(objects: list[Object]) -> list[str]:
    """Give baked objects back their former animation. Returns any warnings."""
    require_bakeable(objects)
    return discard([_take_off(each) for each in objects])


@contextlib.contextmanager
def lifted(objects: list[Object]) -> Iterator[list[Action | None]]:
    """Take bakes off, and give their actions. Afterwards, any that was not replaced is put back."""
    require_bakeable(objects)
    both = [(each, Animation.of(each), Animation.load(each.hitscan.bake)) for each in objects]
    try:
        yield [_take_off(each) for each in objects]
    finally:
        for each, baked, former in both:
            if not is_baked(each):
                former.store(each.hitscan.bake)
                baked.give(each)
