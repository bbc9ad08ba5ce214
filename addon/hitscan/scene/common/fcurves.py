"""Reading and writing F-curves, in Blender 4.2's actions and the layered actions from 4.4 on."""

from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np
from bpy.types import Action, Object

from .arrays import write_values

HAS_SLOTS = bpy.app.version >= (4, 4, 0)
"""Whether this Blender has layered actions with slots."""

_NO_SLOT, _BEFORE_SLOTS = -1, 0
"""What is stored for a slot's handle if no slot is assigned, and by a Blender that has no slots."""

_GROUP = "Object Transforms"
_CONSTANT, _LINEAR = 0, 1
"""The enum numbers of two interpolations, which is the form that `foreach_set` takes."""


def _curves_in(action_user: Any) -> Iterator[Any]:
    """Yield the F-curves of the action and slot that animation data or an NLA strip uses."""
    action = action_user.action
    if action is not None and not HAS_SLOTS:
        yield from action.fcurves
    elif action is not None and action_user.action_slot is not None:
        for strip in (strip for layer in action.layers for strip in layer.strips):
            if bag := strip.channelbag(action_user.action_slot):
                yield from bag.fcurves


def playing_curves(source: Object) -> list[Any]:
    """Return the F-curves of an object's own action that are neither muted nor empty."""
    curves = _curves_in(source.animation_data) if source.animation_data else ()
    return [each for each in curves if not (each.mute or each.is_empty)]


def action_users(source: Object, *, muted_too: bool = True) -> list[Any]:
    """Return whatever holds an action for an object: its animation data, and its NLA strips."""
    data = source.animation_data
    if data is None:
        return []
    tracks = (track for track in data.nla_tracks if muted_too or not track.mute)
    strips = [strip for track in tracks for strip in track.strips]
    for strip in strips:  # the loop also visits what it appends
        strips += strip.strips
    return [data, *strips]


def keyed_paths(source: Object) -> set[str]:
    """Return the data paths of the unmuted F-curves in an object's action and NLA strips."""
    if source.animation_data is None:
        return set()
    users = action_users(source, muted_too=False)
    return {curve.data_path for each in users for curve in _curves_in(each) if not curve.mute}


def paths_by_slot(action: Any) -> dict[int, set[str]]:
    """Return the data paths of an action's F-curves, by the handles that `assign_action` takes."""
    if not HAS_SLOTS:
        return {_BEFORE_SLOTS: {curve.data_path for curve in action.fcurves}}
    bags = (bag for layer in action.layers for strip in layer.strips for bag in strip.channelbags)
    return {bag.slot_handle: {curve.data_path for curve in bag.fcurves} for bag in bags}


def driven_paths(source: Object) -> set[str]:
    """Return the data paths of an object's unmuted drivers."""
    drivers = source.animation_data.drivers if source.animation_data else ()
    return {each.data_path for each in drivers if not each.mute}


def slot_handle(data: Any) -> int:
    """Return the handle of the action slot that animation data uses, for `assign_action`."""
    return (data.action_slot_handle or _NO_SLOT) if HAS_SLOTS else _BEFORE_SLOTS


def assign_action(data: Any, action: Action | None, slot: int) -> None:
    """Assign an action to animation data, and select the action's slot whose handle is `slot`.

    If a Blender without slots stored the handle, it means the one slot that the action got when its
    file was upgraded.
    """
    data.action = action
    if HAS_SLOTS and action is not None:
        matching = (each for each in data.action.slots if slot in {each.handle, _BEFORE_SLOTS})
        data.action_slot = next(matching, None)


def _add_slot(action: Any, target: Object) -> Any:
    """Assign an action with no slots to an object, and return a new slot that has its name.

    Naming a slot, even through `slots.new`, searches the whole file. Adding an F-curve does not.
    """
    target.animation_data.action = action
    curve = action.fcurve_ensure_for_datablock(target, "location")
    [slot] = action.slots
    action.layers[0].strips[0].channelbag(slot).fcurves.remove(curve)
    if slot.name_display != target.name:
        slot.name_display = target.name
    return slot


def make_own_action(target: Object, name: str) -> Any:
    """Give an object a new action called `name`, and return that action's F-curve collection.

    The new action starts as a copy of the object's current one, if it has one.
    """
    data: Any = target.animation_data or target.animation_data_create()
    action: Any = data.action.copy() if data.action else bpy.data.actions.new(name)
    action.name, action.use_fake_user, action.use_frame_range = name, False, False
    if not HAS_SLOTS:
        data.action = action
        return action.fcurves
    handle = slot_handle(data) if data.action else _NO_SLOT
    for other in [each for each in action.slots if each.handle != handle]:
        action.slots.remove(other)
    slot = action.slots[0] if action.slots else _add_slot(action, target)
    assign_action(data, action, slot.handle)
    layer = action.layers[0] if action.layers else action.layers.new("Layer")
    strip = layer.strips[0] if layer.strips else layer.strips.new(type="KEYFRAME")
    return strip.channelbag(slot, ensure=True).fcurves


def add_curve(
    curves: Any, path: str, index: int, keys: Any, group: str = _GROUP, *, is_stepped: bool = False
) -> None:
    """Add an F-curve for `path[index]` to `curves`, with keys as rows of (frame, value).

    The keys are linear or, if `is_stepped`, constant.
    """
    if bpy.app.version >= (5, 0, 0):
        curve = curves.new(path, index=index, group_name=group)
    elif HAS_SLOTS:
        curve = curves.new(path, index=index)
        groups = curves.data.groups
        curve.group = groups.get(group) or groups.new(group)
    else:
        curve = curves.new(path, index=index, action_group=group)
    points = curve.keyframe_points
    points.add(len(keys))
    write_values(points, "co", keys)
    write_values(
        points, "interpolation", np.full(len(keys), _CONSTANT if is_stepped else _LINEAR), np.int32
    )
    curve.update()
