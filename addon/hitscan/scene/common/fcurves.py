"""An object's F-curves, in the actions of Blender 4.2 and in the layered ones of 4.4 and later."""

from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np
from bpy.types import Action, Object

from .arrays import write_values

HAS_SLOTS = bpy.app.version >= (4, 4, 0)

_GROUP = "Object Transforms"
_LINEAR = 1
"""The number of that interpolation, which is how `foreach_set` takes it."""


def _curves_in(holder: Any) -> Iterator[Any]:
    """Those of the action that animation data, or an NLA strip, has."""
    action = holder.action
    if action is not None and not HAS_SLOTS:
        yield from action.fcurves
    elif action is not None and holder.action_slot is not None:
        for strip in (strip for layer in action.layers for strip in layer.strips):
            if bag := strip.channelbag(holder.action_slot):
                yield from bag.fcurves


def keyed_paths(source: Object) -> set[str]:
    """The properties that an object's action and its NLA strips animate."""
    data = source.animation_data
    if data is None:
        return set()
    strips = [strip for track in data.nla_tracks if not track.mute for strip in track.strips]
    for strip in strips:  # it grows as it is read
        strips += strip.strips
    curves = (curve for holder in (data, *strips) for curve in _curves_in(holder))
    return {curve.data_path for curve in curves if not curve.mute}


def driven_paths(source: Object) -> set[str]:
    """The properties that an object's drivers set."""
    drivers = source.animation_data.drivers if source.animation_data else ()
    return {each.data_path for each in drivers if not each.mute}


def slot_of(data: Any) -> int:
    """The handle of the slot that some animation data uses; 0 if it has none."""
    return data.action_slot_handle if HAS_SLOTS else 0


def assign(data: Any, action: Action | None, slot: int) -> None:
    """Give animation data an action, and the slot that has a handle."""
    data.action = action
    if HAS_SLOTS and action is not None:
        data.action_slot = next((each for each in data.action.slots if each.handle == slot), None)


def own_curves(target: Object, name: str) -> Any:
    """Give an object an action of its own, a copy of any that it has. Returns its F-curves."""
    data: Any = target.animation_data or target.animation_data_create()
    action: Any = data.action.copy() if data.action else bpy.data.actions.new(name)
    action.name, action.use_fake_user, action.use_frame_range = name, False, False
    if not HAS_SLOTS:
        data.action = action
        return action.fcurves
    handle = slot_of(data) if data.action else 0
    for other in [each for each in action.slots if each.handle != handle]:
        action.slots.remove(other)
    slot = action.slots[0] if action.slots else action.slots.new("OBJECT", target.name)
    assign(data, action, slot.handle)
    layer = action.layers[0] if action.layers else action.layers.new("Layer")
    strip = layer.strips[0] if layer.strips else layer.strips.new(type="KEYFRAME")
    return strip.channelbag(slot, ensure=True).fcurves


def add_curve(curves: Any, path: str, index: int, frames: Any, values: Any) -> None:
    """Add a curve that runs straight from key to key."""
    if bpy.app.version >= (5, 0, 0):
        curve = curves.new(path, index=index, group_name=_GROUP)
    elif HAS_SLOTS:
        curve = curves.new(path, index=index)
        groups = curves.data.groups
        curve.group = groups.get(_GROUP) or groups.new(_GROUP)
    else:
        curve = curves.new(path, index=index, action_group=_GROUP)
    points = curve.keyframe_points
    points.add(len(frames))
    write_values(points, "co", np.column_stack([frames, values]))
    write_values(points, "interpolation", np.full(len(frames), _LINEAR), np.int32)
    curve.update()
