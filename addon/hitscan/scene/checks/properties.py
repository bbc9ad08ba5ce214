"""A scene's settings for the checks, and its accepted findings."""

import sys

import bpy
from bpy.props import (
    CollectionProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    StringProperty,
)

from ...defaults import (
    AUDIT_MAX_SHAPES,
    AUDIT_MAX_VERTICES,
    DEFAULT_SPACING,
    MIN_HULL_VERTICES,
)
from ..channels.properties import channel_names, name_choice
from ..character.properties import PlayerSettings
from ..common.declarations import bool_setting, setting

_KEEP_ALIVE = sys.modules[__name__]  # prevents a crash on exit: see scene/properties.py

MARKERS = (
    ("START", "Start", "Where the player's feet begin", "OUTLINER_OB_ARMATURE", 1),
    ("GOAL", "Goal", "A place that the player must be able to reach", "BOOKMARKS", 2),
)


class AcceptedFinding(bpy.types.PropertyGroup):
    """A finding that the artist has accepted as not being a fault.

    In a scene's list, `name` is the name of the finding's object, or empty if it is about the
    level.
    """

    kind: StringProperty(name="Kind", description="The kind of finding")
    position: FloatVectorProperty(
        name="Position", description="In its object's own space, or else in the world in metres"
    )
    amount: FloatProperty(name="Amount", description="How bad it was")


class CheckSettings(PlayerSettings, bpy.types.PropertyGroup):
    """A scene's settings for the collision audit and the walk test, shown in the Checks panel."""

    use_audit: bool_setting("Audit", "Compare the colliders with the meshes", default=True)
    tolerance: setting(
        FloatProperty,
        "Tolerance (m)",
        "How far collision may be from what is seen. At 0, it goes by each prop's size",
        0,
        0,
        1e4,
        soft_max=1,
        precision=3,
        step=1,
    )
    max_vertices: setting(
        IntProperty,
        "Max Vertices",
        "The most in one hull",
        AUDIT_MAX_VERTICES,
        MIN_HULL_VERTICES,
        soft_max=255,
    )
    max_shapes: setting(
        IntProperty, "Max Shapes", "The most on one prop or bone", AUDIT_MAX_SHAPES, 1, soft_max=256
    )

    use_walk: bool_setting("Walk Test", "Walk the level from its start markers", default=True)
    spacing: setting(
        FloatProperty,
        "Spacing (m)",
        "Between the places that are tried. It counts as at most 1.4 radii",
        DEFAULT_SPACING,
        0.02,
        1e3,
        soft_max=1,
    )
    channel: name_choice(
        "Channel", "The channel that the player is swept on", "Pawn", channel_names
    )

    show_heat: bool_setting("Heat", "Color each prop by its collision's error")
    show_labels: bool_setting("Labels", "Mark the worst findings, and the active one", default=True)
    show_walk: bool_setting("Reach", "Show where the player got to, and the paths", default=True)
    accepted: CollectionProperty(
        type=AcceptedFinding,
        name="Accepted",
        description="The level's findings that are not faults",
    )


CLASSES = (AcceptedFinding, CheckSettings)
