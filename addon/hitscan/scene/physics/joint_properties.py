"""The settings of a joint that Blender's rigid body constraint cannot hold.

Lengths are in Blender units, and forces and torques in newtons and newton metres.
"""

import functools
import math
import sys
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, FloatVectorProperty, IntProperty

from ..assets.joint_anchors import LANDMARK_COUNT, store_landmarks
from ..common.declarations import hidden_setting, setting
from .live import mark_stale

_KEEP_ALIVE = sys.modules[__name__]  # prevents a crash on exit: see scene/properties.py

MAX_LOAD = 1e15
"""The highest force, torque or stiffness that can be typed. It keeps every product finite."""

SPANS = (
    ("NONE", "One Point", "The two objects are joined at one point, as in Blender", 0),
    ("ROPE", "Rope", "Two anchors stay no farther apart than its length", 1),
    ("ROD", "Rod", "Two anchors stay exactly its length apart", 2),
    ("SPRING", "Spring", "A spring pulls or pushes two anchors to its length", 3),
)
MOTORS = (
    ("NONE", "Off", "It has no motor", 0),
    ("SPEED", "Speed", "Its motor keeps a speed", 1),
    ("POSITION", "Position", "Its motor goes to a target, and holds it", 2),
)

_fixed = functools.partial(setting, update=mark_stale)
_keyable = functools.partial(_fixed, options={"ANIMATABLE"})


def _load(name: str, description: str, default: float = 0.0) -> Any:
    return _keyable(FloatProperty, name, description, default, 0, MAX_LOAD, step=100)


def _angle(name: str, description: str, degrees: float = 0.0, *limits: float) -> Any:
    default = math.radians(degrees)
    return _keyable(FloatProperty, name, description, default, *limits, subtype="ANGLE", step=100)


def _length(name: str, description: str, **details: Any) -> Any:
    return _keyable(FloatProperty, name, description, subtype="DISTANCE", **details)


def _anchor_changed(settings: Any, _context: object) -> None:
    store_landmarks(settings.id_data)
    mark_stale()


class JointSettings(bpy.types.PropertyGroup):
    """What a constraint object stores beside its rigid body constraint, as `hitscan.joint`."""

    to_world: _fixed(
        BoolProperty, "To World", "With no first object, join the second object to the world"
    )
    span: _fixed(EnumProperty, "Anchors", "What holds the two objects together", items=SPANS)
    anchor: _fixed(
        FloatVectorProperty,
        "Second Anchor",
        "Where it meets the second object, in that object's own space",
        subtype="TRANSLATION",
        update=_anchor_changed,
    )
    landmarks: hidden_setting(
        FloatVectorProperty,
        "Landmarks",
        "The index and position of some of the second object's vertices when the anchor was set",
        size=4 * LANDMARK_COUNT,
    )
    length: _length("Length", "At 0 it is the distance between the anchors at the start", min=0)
    use_swing: _keyable(BoolProperty, "Limit Swing", "Keep the ball joint's X axis in a cone")
    swing_y: _angle("Swing Y", "How far it may swing each way about Y", 45, 0, math.pi)
    swing_z: _angle("Swing Z", "How far it may swing each way about Z", 45, 0, math.pi)
    use_twist: _keyable(BoolProperty, "Limit Twist", "Limit the ball joint's turn about X")
    twist_lower: _angle("Twist Lower", "Its lowest angle about X", -45, -math.pi, math.pi)
    twist_upper: _angle("Twist Upper", "Its highest angle about X", 45, -math.pi, math.pi)
    friction: _load("Friction", "The torque in N·m, or a slider's force in N, that resists motion")
    stiffness: _load("Stiffness", "Of its spring: in N·m a radian, or for a slider in N a metre")
    damping: _load("Damping", "Of its spring: in N·m·s a radian, or for a slider in N·s a metre")
    rest_angle: _angle("Rest Angle", "The angle to which the hinge's spring turns it")
    rest_offset: _length("Rest Offset", "The place to which the slider's spring moves it")
    motor: _keyable(EnumProperty, "Motor", "What drives the hinge or the slider", items=MOTORS)
    motor_force: _load(
        "Motor Strength", "The torque in N·m, or a slider's force in N, at which it stalls", 1000
    )
    motor_spin: _angle(
        "Motor Spin", "The angle that it turns in a second. With a target, 0 means no limit", 90
    )
    motor_speed: _length(
        "Motor Speed", "How far it slides in a second. With a target, 0 means no limit", default=1.0
    )
    target_angle: _angle("Target Angle", "The angle to which the hinge's motor turns it")
    target_offset: _length("Target Offset", "The place to which the slider's motor moves it")
    break_torque: _load(
        "Break Torque", "In N·m. At 0 it follows from the constraint's threshold, as in Blender"
    )
    pose: hidden_setting(
        FloatVectorProperty,
        "Pose",
        "How far Drop has left it from its zero: a translation, and then a rotation vector",
        size=6,
    )
    break_frame: hidden_setting(
        IntProperty, "Break Frame", "When it breaks in the bake; unset if it does not"
    )
