"""The stored settings of a trace object. Lengths are in Blender units."""

import math
import sys
from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
)

from ... import stock
from ...defaults import MAX_FAN_TRACES
from ..channels.properties import channel_names, name_choice, profile_names
from ..common import changes
from ..common.declarations import enum_setting
from ..common.roles import is_collider
from ..voxels.properties import POLICIES

_KEEP_ALIVE = sys.modules[__name__]  # prevents a crash on exit: see scene/properties.py


KINDS = (
    ("TRACE", "Trace", "One trace, from a start to an end", "EMPTY_SINGLE_ARROW", 1),
    ("FAN", "Fan", "Many traces from one point: what a guard or a camera can see", "LIGHT_SPOT", 2),
)


def _length_property(name: str, description: str, default: float) -> Any:
    return FloatProperty(
        name=name, description=description, default=default, min=0, subtype="DISTANCE"
    )


def _poll_blocker(_settings: Any, candidate: bpy.types.Object) -> bool:
    """Return whether an object can be chosen as a trace's expected blocker. A collider cannot."""
    return not is_collider(candidate)


class SweptShape:
    """A mixin with the properties of the shape that a trace sweeps, for settings and operators."""

    shape: EnumProperty(
        name="Shape",
        description="What moves along the trace. It is turned as the start is",
        items=(
            ("LINE", "Line", "A point", "IPO_LINEAR", 0),
            ("SPHERE", "Sphere", "A sphere", "MESH_UVSPHERE", 1),
            ("CAPSULE", "Capsule", "A capsule, such as a player's", "MESH_CAPSULE", 2),
            ("BOX", "Box", "A box", "MESH_CUBE", 3),
        ),
    )
    radius: _length_property("Radius", "The radius of the sphere or capsule", 0.34)
    half_height: _length_property("Half Height", "From the capsule's centre to its tip", 0.88)
    half_extents: FloatVectorProperty(
        name="Half Extents",
        description="Half the box's size",
        default=(0.25, 0.25, 0.25),
        min=0,
        subtype="XYZ",
        unit="LENGTH",
    )


class ObjectLink(bpy.types.PropertyGroup):
    """A pointer to an object, as an item of a collection property."""

    object: PointerProperty(type=bpy.types.Object, name="Object", description="The listed object")


class ObjectTypeName(bpy.types.PropertyGroup):
    """An object type, held in `name`, as an item of a collection property."""


class TraceSettings(SweptShape, bpy.types.PropertyGroup):
    """The settings of the trace that starts at an object. If `kind` is "NONE", there is none."""

    kind: enum_setting(
        "Kind",
        "What this object fires",
        (("NONE", "None", "Not a trace", "BLANK1", 0), *KINDS),
        update=changes.invalidate_lists,
    )
    end: PointerProperty(
        type=bpy.types.Object,
        name="End",
        description="Where the trace ends; for a fan, its direction and its range",
    )
    mode: EnumProperty(
        name="Result",
        description="What the trace gives",
        items=(
            ("SINGLE", "Single", "The nearest hit that blocks", 0),
            ("MULTI", "Multi", "Every overlap up to the first block, and that block", 1),
            ("TEST", "Test", "Only whether anything blocks", 2),
        ),
    )
    by: EnumProperty(
        name="By",
        description="How the trace chooses what it sees",
        items=(
            ("CHANNEL", "Channel", "By each object's response to one channel", 0),
            (
                "OBJECT_TYPES",
                "Object Type",
                "Every object of some types, whatever its responses",
                1,
            ),
            ("PROFILE", "Profile", "As an object of a profile would collide", 2),
        ),
    )
    channel: name_choice("Channel", "The channel to trace on", stock.DEFAULT_CHANNEL, channel_names)
    profile: name_choice("Profile", "The profile to trace as", "Pawn", profile_names)
    object_types: CollectionProperty(
        type=ObjectTypeName, name="Object Types", description="The types to hit"
    )
    complex: BoolProperty(name="Complex", description="Hit the visible meshes, not their colliders")
    back_faces: EnumProperty(
        name="Back Faces",
        description="Whether triangles are hit from behind",
        items=(
            ("SCENE", "As the Scene", "Culled only with Match Unreal", 0),
            ("HIT", "Hit", "Triangles are hit from both sides", 1),
            ("CULL", "Cull", "Triangles are hit from the front alone", 2),
        ),
    )
    voxel_policy: EnumProperty(
        name="Policy",
        description="Which voxels a line visits where it meets their boundaries",
        items=POLICIES,
    )
    ignore_parent: BoolProperty(
        name="Ignore Parent",
        description="Pass through the object that carries the trace",
        default=True,
    )
    ignored: CollectionProperty(
        type=ObjectLink, name="Ignored", description="Objects to pass through"
    )
    only: PointerProperty(
        type=bpy.types.Object,
        name="Only",
        description="See this object's own shapes, and nothing else",
    )
    expect: EnumProperty(
        name="Expect",
        description="What must happen, for the level to pass its checks. Of a fan, to every trace",
        items=(
            ("NOTHING", "Anything", "It is not checked", 0),
            ("CLEAR", "Clear", "Nothing may block it", 1),
            ("BLOCKED", "Blocked", "Something must block it", 2),
            ("BLOCKED_BY", "Blocked By", "One object, or a child of that, must block it first", 3),
        ),
    )
    blocker: PointerProperty(
        type=bpy.types.Object,
        name="Blocker",
        description="The object that must block it",
        poll=_poll_blocker,
    )
    spread: FloatProperty(
        name="Spread",
        description="The full angle of the fan's cone; 360 degrees is a sphere",
        default=math.radians(70),
        min=0,
        max=math.tau,
        subtype="ANGLE",
    )
    count: IntProperty(
        name="Count",
        description="The traces in the fan",
        default=400,
        min=1,
        max=MAX_FAN_TRACES,
        soft_max=5000,
    )
    color_by: EnumProperty(
        name="Color By",
        description="What the colors of a fan show",
        items=(
            ("HIT", "Hit", "Blocked or clear", 0),
            ("DISTANCE", "Distance", "From near to far", 1),
        ),
    )


CLASSES = (ObjectLink, ObjectTypeName, TraceSettings)
