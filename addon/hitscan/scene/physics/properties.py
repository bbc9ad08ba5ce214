"""The settings of rigid bodies, and what Hitscan must remember to undo a simulation."""

import functools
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

from ..assets.settings import ANGULAR_DAMPING, MOST_DAMPING, ROLLING_RESISTANCE
from ..common.declarations import hidden, setting, switch
from ..common.transforms import CHANNEL_COUNT
from . import settings
from .live import disturb

_HELD = sys.modules[__name__]  # for the reason that `properties` gives

MOTIONS = (
    ("AUTO", "Auto", "As its rigid body or its parent; else kinematic if animated, or static", 0),
    ("STATIC", "Static", "It never moves, and Drop leaves it alone", 1),
    ("KINEMATIC", "Kinematic", "It follows its animation, and pushes dynamic bodies", 2),
    ("DYNAMIC", "Dynamic", "It falls and is pushed, as one body with its children", 3),
)


_setting = functools.partial(setting, update=disturb)


def _rate(name: str, description: str, default: float) -> Any:
    most = MOST_DAMPING
    return _setting(FloatProperty, name, description, default=default, min=0, soft_max=1, max=most)


class BodySettings(bpy.types.PropertyGroup):
    """How an object moves. Its friction, restitution and density are its material's."""

    motion: _setting(EnumProperty, "Motion", "How the object moves", items=MOTIONS)
    mass: _setting(
        FloatProperty,
        "Mass",
        "In kilograms. At 0 it follows from the colliders and their materials' densities",
        min=0,
        max=settings.MOST_MASS,
    )
    linear_damping: _rate("Linear Damping", "How fast it slows down, per second", 0)
    angular_damping: _rate(
        "Angular Damping", "How fast it stops turning, per second", ANGULAR_DAMPING
    )
    rolling_resistance: _rate(
        "Rolling Resistance",
        "How much a surface brakes it as it rolls. With none, round things never come to rest",
        ROLLING_RESISTANCE,
    )
    gravity_scale: _setting(
        FloatProperty,
        "Gravity Scale",
        "How much of the scene's gravity it feels",
        default=1,
        soft_min=-1,
        soft_max=2,
    )
    can_sleep: _setting(
        BoolProperty, "Can Sleep", "Stop simulating it while it is at rest", default=True
    )
    starts_asleep: _setting(BoolProperty, "Starts Asleep", "It stays where it is until it is hit")
    linear_velocity: _setting(
        FloatVectorProperty, "Velocity", "At the start, along the scene's axes", subtype="VELOCITY"
    )
    angular_velocity: _setting(
        FloatVectorProperty,
        "Spin",
        "At the start: the angle that it turns in a second about each of the scene's axes",
        subtype="EULER",
    )


class StoredTransform(bpy.types.PropertyGroup):
    """An object's transform before it was simulated. Its `name` is the object's at that time."""

    channels: hidden(
        FloatVectorProperty, "Channels", "Its location, rotation and scale", size=CHANNEL_COUNT
    )
    parent_inverse: hidden(FloatVectorProperty, "Parent Inverse", "Row by row", size=16)


class StoredBake(bpy.types.PropertyGroup):
    """What a bake has replaced."""

    transform: hidden(PointerProperty, "Transform", "Before the bake", type=StoredTransform)
    was_animated: hidden(BoolProperty, "Was Animated", "Whether it had animation data")
    action: hidden(PointerProperty, "Action", "Before the bake", type=bpy.types.Action)
    slot: hidden(IntProperty, "Slot", "The handle of that action's slot")
    blend_type: hidden(StringProperty, "Blending", "Of that action")
    extrapolation: hidden(StringProperty, "Extrapolation", "Of that action")
    influence: hidden(FloatProperty, "Influence", "Of that action")
    was_kinematic: hidden(BoolProperty, "Was Kinematic", "Whether its rigid body was Animated")


class PhysicsSettings(bpy.types.PropertyGroup):
    """A scene's settings for simulating."""

    solver_iterations: _setting(
        IntProperty,
        "Iterations",
        "The solver's passes in each 1/60 s. More make tall stacks stiffer",
        default=settings.SOLVER_ITERATIONS,
        min=1,
        soft_max=16,
        max=64,
    )
    sleep_speed: _setting(
        FloatProperty,
        "Sleep Speed",
        "In metres a second. A body that stays slower than this falls asleep",
        default=settings.SLEEP_SPEED,
        min=0,
        max=100,
        precision=3,
    )
    sleep_time: _setting(
        FloatProperty,
        "Sleep Time",
        "For how long it must stay that slow",
        default=settings.SLEEP_TIME,
        min=0,
        max=settings.LONGEST_TIME,
        subtype="TIME_ABSOLUTE",
    )
    fall_limit: _setting(
        FloatProperty,
        "Fall Limit",
        "In metres below the rest of the scene. A body that falls farther is stopped and reported",
        default=settings.FALL_LIMIT,
        min=1,
        max=1e5,
    )
    time_limit: _setting(
        FloatProperty,
        "Time Limit",
        "The longest that a script's Drop or Play waits for the bodies to come to rest",
        default=settings.TIME_LIMIT,
        min=0.1,
        max=settings.LONGEST_TIME,
        subtype="TIME_ABSOLUTE",
    )
    show_contacts: switch("Contacts", "Draw each contact, with its normal")
    show_velocities: switch("Velocities", "Draw how far each body would go in a tenth of a second")
    show_islands: switch(
        "Islands", "Draw a box around each body, in one color for those that touch"
    )
    show_sleep: switch(
        "Sleep", "Draw a gray box around each sleeping body, and a red one if it fell"
    )
    start_frame: hidden(
        IntProperty, "Start Frame", "Where Reset goes; unset if nothing was stepped"
    )
    has_paused_blender: hidden(
        BoolProperty,
        "Has Paused Blender",
        "Whether Reset must switch the rigid body world on again",
    )


CLASSES = (BodySettings, StoredTransform, StoredBake, PhysicsSettings)
