"""The stored settings of a ragdoll: an armature's, and those of each of its pose bones."""

import functools
import math
import sys
from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import Object

from ..assets.ragdoll_bones import body_bones
from ..common.declarations import bool_setting, hidden_setting, setting
from . import settings
from .live import mark_stale

_KEEP_ALIVE = sys.modules[__name__]  # prevents a crash on exit: see scene/properties.py

BONE_CHANNELS = {
    "location": 3,
    "rotation_euler": 3,
    "rotation_quaternion": 4,
    "rotation_axis_angle": 4,
    "scale": 3,
}
"""The length of each of a pose bone's transform properties. Files store them in this order."""

JOINTS = (
    ("BALL", "Ball", "It swings within a cone, and twists, as a shoulder does", 0),
    ("HINGE", "Hinge", "It only bends, as a knee does", 1),
    ("FIXED", "Fixed", "It does not turn", 2),
)

_MIN_MASS = 1e-9
"""The least mass of a body in kilograms, which is that of an ant's foot."""

_live_setting = functools.partial(setting, update=mark_stale)


def _range_setting(name: str, description: str) -> Any:
    """Declare a lowest and a highest angle."""
    return _live_setting(
        FloatVectorProperty,
        name,
        f"The lowest and the highest angle from the rest pose {description}",
        (-math.pi / 6, math.pi / 6),
        -math.pi,
        math.pi,
        size=2,
        unit="ROTATION",
        step=100,
        precision=0,
    )


class StoredBonePose(bpy.types.PropertyGroup):
    """What a simulation changes in a bone, as it was before."""

    channels: hidden_setting(
        FloatVectorProperty,
        "Channels",
        "Its location, rotation and scale",
        size=sum(BONE_CHANNELS.values()),
    )
    constraints: hidden_setting(
        StringProperty, "Constraints", "The names of those that were switched on, one to a line"
    )


class BoneSettings(bpy.types.PropertyGroup):
    """A bone's part in its armature's ragdoll, stored as `PoseBone.hitscan`."""

    has_body: _live_setting(
        BoolProperty, "Has Body", "Simulate this bone. One with no body moves with its parent"
    )
    mass: _live_setting(FloatProperty, "Mass", "In kilograms", 1, _MIN_MASS, settings.MAX_MASS)
    is_pinned: _live_setting(
        BoolProperty, "Pinned", "Hold this body still, so that the rest hangs from it"
    )
    joined_to: _live_setting(
        StringProperty, "Joined To", "The bone that carries this one, if that is not its parent"
    )
    joint: _live_setting(EnumProperty, "Joint", "How the body turns at its head", items=JOINTS)
    axes: _live_setting(
        FloatVectorProperty,
        "Axes",
        "The joint's axes in the bone's own: X runs along the limb, which bends about Y",
        (0, 0, math.pi / 2),
        subtype="EULER",
    )
    bend: _range_setting("Bend", "about the joint's Y axis")
    side: _range_setting("Side", "about the joint's Z axis")
    twist: _range_setting("Twist", "about the limb")
    friction: _live_setting(
        FloatProperty,
        "Friction",
        "This joint's friction, as a multiple of the ragdoll's",
        1,
        0,
        100,
        soft_max=5,
    )
    start: hidden_setting(PointerProperty, "Start", "What Reset restores", type=StoredBonePose)
    bake: hidden_setting(PointerProperty, "Bake", "What Clear Bake restores", type=StoredBonePose)
    controlled: hidden_setting(
        PointerProperty, "Controlled", "What Restore Rig restores", type=StoredBonePose
    )


class RagdollSettings(bpy.types.PropertyGroup):
    """The settings of an armature's whole ragdoll."""

    is_made: hidden_setting(BoolProperty, "Is Made", "Whether the armature is a ragdoll")
    friction: _live_setting(
        FloatProperty,
        "Joint Friction",
        "How stiff its joints are. At 0 it is limp, and at 1 each joint holds its limb level",
        0.1,
        0,
        100,
        soft_max=1,
    )
    use_start_frame: _live_setting(
        BoolProperty,
        "Take Over",
        "Follow the animation up to a frame, and go on from there with the speed that it had",
    )
    start_frame: _live_setting(
        IntProperty, "Frame", "The last frame in which it follows its animation", 1
    )
    show_limits: bool_setting(
        "Show Limits", "Draw how far each joint turns, while the armature is selected", default=True
    )


CLASSES = (StoredBonePose, RagdollSettings)


def _total_mass(source: Object) -> float:
    return sum(each.hitscan.mass for each in body_bones(source)) if source.pose else 0.0


def _set_total_mass(source: Object, mass: float) -> None:
    if total := _total_mass(source):
        for each in body_bones(source):
            each.hitscan.mass *= mass / total


def register() -> None:
    """Add `Object.hitscan_ragdoll_mass`, which is not stored: it is the sum of the bones'."""
    owner: Any = Object
    owner.hitscan_ragdoll_mass = setting(
        FloatProperty,
        "Mass",
        "Of all the ragdoll's bodies, in kilograms. A change keeps their proportions",
        min=1e-6,
        soft_min=0.1,
        max=settings.MAX_MASS,
        get=_total_mass,
        set=_set_total_mass,
    )


def unregister() -> None:
    """Remove `Object.hitscan_ragdoll_mass`."""
    owner: Any = Object
    del owner.hitscan_ragdoll_mass
