"""The stored settings of rigid bodies, and the state needed to undo a simulation or a bake."""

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

from ..assets.settings import ANGULAR_DAMPING, MAX_DAMPING, ROLLING_RESISTANCE
from ..common.declarations import bool_setting, hidden_setting, setting
from ..common.transforms import CHANNEL_COUNT
from ..common.versions import is_editable, is_from_format_1
from . import settings
from .live import mark_stale

_KEEP_ALIVE = sys.modules[__name__]  # prevents a crash on exit: see scene/properties.py

MOTIONS = (
    ("AUTO", "Auto", "As its rigid body or its parent; else kinematic if animated, or static", 0),
    ("STATIC", "Static", "It never moves, and Drop leaves it alone", 1),
    ("KINEMATIC", "Kinematic", "It follows its animation, and pushes dynamic bodies", 2),
    ("DYNAMIC", "Dynamic", "It falls and is pushed, as one body with its children", 3),
)


_live_setting = functools.partial(setting, update=mark_stale)

_FIELDS_CHOICES = (
    ("DEFAULT", "Default", "On, unless the scene is from before fields were simulated", 0),
    ("OFF", "Off", "Force fields move only active rigid bodies", 1),
    ("ON", "On", "Force fields move every dynamic prop", 2),
)


def _get_fields_move_all(physics: Any) -> bool:
    """Return Fields Move All. Until it is chosen, it is on in all but older scenes."""
    if physics.fields_choice == "DEFAULT":
        return not is_from_format_1(physics.id_data)
    return physics.fields_choice == "ON"


def _set_fields_move_all(physics: Any, is_on: bool) -> None:
    physics.fields_choice = "ON" if is_on else "OFF"


def keep_older_fields() -> None:
    """Store Fields Move All as off in each scene of format 1, before it is saved anew."""
    for scene in filter(is_editable, bpy.data.scenes):
        if is_from_format_1(scene) and scene.hitscan.physics.fields_choice == "DEFAULT":
            scene.hitscan.physics.fields_choice = "OFF"


def _damping_setting(name: str, description: str, default: float) -> Any:
    """Declare a damping or resistance property, from 0 to `MAX_DAMPING`."""
    return _live_setting(
        FloatProperty, name, description, default=default, min=0, soft_max=1, max=MAX_DAMPING
    )


class BodySettings(bpy.types.PropertyGroup):
    """An object's rigid body settings. Friction, restitution and density are in its material."""

    motion: _live_setting(EnumProperty, "Motion", "How the object moves", items=MOTIONS)
    mass: _live_setting(
        FloatProperty,
        "Mass",
        "In kilograms. At 0 it follows from the colliders and their materials' densities",
        min=0,
        max=settings.MAX_MASS,
    )
    linear_damping: _damping_setting("Linear Damping", "How fast it slows down, per second", 0)
    angular_damping: _damping_setting(
        "Angular Damping", "How fast it stops turning, per second", ANGULAR_DAMPING
    )
    rolling_resistance: _damping_setting(
        "Rolling Resistance",
        "How much a surface brakes it as it rolls. With none, round things never come to rest. "
        "A Blender rigid body has none, except in Drop, until this is set",
        ROLLING_RESISTANCE,
    )
    gravity_scale: _live_setting(
        FloatProperty,
        "Gravity Scale",
        "How much of the scene's gravity it feels",
        default=1,
        soft_min=-1,
        soft_max=2,
    )
    can_sleep: _live_setting(
        BoolProperty, "Can Sleep", "Stop simulating it while it is at rest", default=True
    )
    starts_asleep: _live_setting(
        BoolProperty, "Starts Asleep", "It stays where it is until it is hit"
    )
    linear_velocity: _live_setting(
        FloatVectorProperty, "Velocity", "At the start, along the scene's axes", subtype="VELOCITY"
    )
    angular_velocity: _live_setting(
        FloatVectorProperty,
        "Spin",
        "At the start: the angle that it turns in a second about each of the scene's axes",
        subtype="EULER",
    )


class StoredTransform(bpy.types.PropertyGroup):
    """An object's transform before it was simulated. `name` is the object's name at that time."""

    channels: hidden_setting(
        FloatVectorProperty, "Channels", "Its location, rotation and scale", size=CHANNEL_COUNT
    )
    parent_inverse: hidden_setting(FloatVectorProperty, "Parent Inverse", "Row by row", size=16)


class StoredBake(bpy.types.PropertyGroup):
    """The transform and animation that an object had before its physics bake, for Clear Bake."""

    transform: hidden_setting(PointerProperty, "Transform", "Before the bake", type=StoredTransform)
    was_animated: hidden_setting(BoolProperty, "Was Animated", "Whether it had animation data")
    action: hidden_setting(PointerProperty, "Action", "Before the bake", type=bpy.types.Action)
    slot: hidden_setting(IntProperty, "Slot", "The handle of that action's slot")
    blend_type: hidden_setting(StringProperty, "Blending", "Of that action")
    extrapolation: hidden_setting(StringProperty, "Extrapolation", "Of that action")
    influence: hidden_setting(FloatProperty, "Influence", "Of that action")
    was_kinematic: hidden_setting(
        BoolProperty, "Was Kinematic", "Whether its rigid body was Animated"
    )


class PhysicsSettings(bpy.types.PropertyGroup):
    """A scene's settings for simulating rigid bodies, and for drawing the simulation."""

    solver_iterations: _live_setting(
        IntProperty,
        "Iterations",
        "The fewest substeps in each 1/60 s. Thin and heavily loaded bodies take more as needed",
        default=settings.SOLVER_ITERATIONS,
        min=1,
        soft_max=16,
        max=64,
    )
    sleep_speed: _live_setting(
        FloatProperty,
        "Sleep Speed",
        "In metres a second. A body that stays slower than this falls asleep",
        default=settings.SLEEP_SPEED,
        min=0,
        max=100,
        precision=3,
    )
    sleep_time: _live_setting(
        FloatProperty,
        "Sleep Time",
        "For how long it must stay that slow",
        default=settings.SLEEP_TIME,
        min=0,
        max=settings.MAX_TIME_LIMIT,
        subtype="TIME_ABSOLUTE",
    )
    fall_limit: _live_setting(
        FloatProperty,
        "Fall Limit",
        "In metres below the rest of the scene. A body that falls farther is stopped and reported",
        default=settings.FALL_LIMIT,
        min=1,
        max=1e5,
    )
    time_limit: _live_setting(
        FloatProperty,
        "Time Limit",
        "The longest that a script's Drop or Play waits for the bodies to come to rest",
        default=settings.TIME_LIMIT,
        min=0.1,
        max=settings.MAX_TIME_LIMIT,
        subtype="TIME_ABSOLUTE",
    )
    plain_meshes_collide: _live_setting(
        BoolProperty,
        "Plain Meshes Collide",
        "Objects with no rigid body and no Motion are obstacles. In Blender's own simulation they "
        "are not",
        default=True,
    )
    fields_move_all: _live_setting(
        BoolProperty,
        "Fields Move All",
        "Force fields also move dynamic props that have no active rigid body. In Blender's own "
        "simulation they do not",
        get=_get_fields_move_all,
        set=_set_fields_move_all,
    )
    fields_choice: hidden_setting(
        EnumProperty, "Fields", "What was chosen for Fields Move All", items=_FIELDS_CHOICES
    )
    show_contacts: bool_setting("Contacts", "Draw each contact, with its normal")
    show_velocities: bool_setting(
        "Velocities", "Draw how far each body would go in a tenth of a second"
    )
    show_islands: bool_setting(
        "Islands", "Draw a box around each body, in one color for those that touch"
    )
    show_sleep: bool_setting(
        "Sleep", "Draw a gray box around each sleeping body, and a red one if it fell"
    )
    show_joints: bool_setting(
        "Joints", "Draw the joints, with their limits, their strain and their breaks", default=True
    )
    start_frame: hidden_setting(
        IntProperty, "Start Frame", "Where Reset goes; unset if nothing was stepped"
    )
    has_paused_blender: hidden_setting(
        BoolProperty,
        "Has Paused Blender",
        "Whether Reset must switch the rigid body world on again",
    )


CLASSES = (BodySettings, StoredTransform, StoredBake, PhysicsSettings)
