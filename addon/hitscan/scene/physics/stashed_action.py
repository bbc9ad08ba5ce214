"""Setting an armature's action aside, so that the pose in which its ragdoll fell lasts.

The action goes into a muted NLA track, as Blender's own Stash puts it, so it stays in the file.
"""

from typing import Any

from bpy.types import Object

from ..assets.motion import is_baked
from ..common.fcurves import assign_action, keyed_paths, slot_handle

_TRACK_NAME = "Before the Drop"


def has_keyed_bones(armature: Object) -> bool:
    """Return whether an armature's animation sets the pose of any bone."""
    return any(path.startswith("pose.bones") for path in keyed_paths(armature))


def _stashed_strip(armature: Object) -> Any:
    """Return the strip that holds the action which was set aside, or None."""
    data = armature.animation_data
    track = data.nla_tracks.get(_TRACK_NAME) if data else None
    return track.strips[0] if track and track.strips else None


def has_stashed_action(armature: Object) -> bool:
    """Return whether an armature has no action because that was set aside."""
    return bool(_stashed_strip(armature)) and not armature.animation_data.action


def stash_action(armature: Object) -> bool:
    """Set an armature's action aside if it keys bones and is no bake. Return whether it was."""
    data: Any = armature.animation_data
    is_editable = data and not (armature.library or data.is_property_readonly("action"))
    if not (is_editable and data.action and has_keyed_bones(armature)) or is_baked(armature):
        return False
    if earlier := data.nla_tracks.get(_TRACK_NAME):
        earlier.name = "[Action Stash]"
    track = data.nla_tracks.new()
    track.name, track.mute = _TRACK_NAME, True
    strip = track.strips.new(data.action.name, int(data.action.frame_range[0]), data.action)
    assign_action(strip, data.action, slot_handle(data))
    data.action = None
    return True


def restore_action(armature: Object) -> None:
    """Give an armature back the action that was set aside, unless it has another by now."""
    if has_stashed_action(armature):
        data, strip = armature.animation_data, _stashed_strip(armature)
        assign_action(data, strip.action, slot_handle(strip))
        data.nla_tracks.remove(data.nla_tracks[_TRACK_NAME])
