"""What Hitscan stores in a .blend file: `Object.hitscan` and `Scene.hitscan`.

Files hold an enum's numbers, not its names, so a number here is never changed or used again.
"""

import sys
from types import ModuleType
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from .ownership import FORMAT_VERSION, is_collider, is_editable

if TYPE_CHECKING:
    from ..core import World

SHAPES = (
    ("BOX", "Box", "A box along the object's own axes", "MESH_CUBE", 1),
    ("SPHERE", "Sphere", "A sphere", "MESH_UVSPHERE", 2),
    ("CAPSULE", "Capsule", "A capsule along the object's longest axis", "MESH_CAPSULE", 3),
    ("HULL", "Convex Hull", "The tightest shape with no hollows", "MESH_ICOSPHERE", 4),
    ("MESH", "Mesh", "A copy of the triangles, to simplify by hand", "MESH_MONKEY", 5),
)

_NO_ANIMATION: set[Any] = set()


def _format_version() -> Any:
    return IntProperty(
        name="Format Version",
        description="The version of Hitscan's format that wrote these settings",
        options={"HIDDEN"},
    )


class ColliderLink(bpy.types.PropertyGroup):
    """One of a prop's colliders."""

    object: PointerProperty(
        type=bpy.types.Object, name="Collider", description="The collider object"
    )


class ObjectSettings(bpy.types.PropertyGroup):
    """A collider has a shape; a prop with simple collision lists its colliders."""

    format_version: _format_version()
    shape: EnumProperty(
        name="Shape",
        description="The collision shape that this object stands for",
        items=(("NONE", "None", "Not a collider", "BLANK1", 0), *SHAPES),
        options=_NO_ANIMATION,
    )
    attached: BoolProperty(
        name="Attached",
        description="Whether this collider belonged to a prop when it was last seen",
        options={"HIDDEN"},
    )
    colliders: CollectionProperty(
        type=ColliderLink, name="Colliders", description="The colliders of this prop"
    )
    listed_as: StringProperty(
        name="Listed As",
        description="This prop's name when its colliders were last listed; a copy has another",
        options={"HIDDEN"},
    )


def _show_colliders(settings: Any, _context: bpy.types.Context) -> None:
    for candidate in bpy.data.objects:
        if is_collider(candidate) and is_editable(candidate):
            candidate.hide_viewport = not settings.show_colliders


class SceneSettings(bpy.types.PropertyGroup):
    """A scene's settings, and a script's way in to Hitscan however it was installed."""

    # Blender 4.2 never frees this class. As the bpy package it then crashes on exit, unless the
    # class holds its module, which makes Python empty the module and so let go of bpy.
    _module = sys.modules[__name__]

    format_version: _format_version()
    show_colliders: BoolProperty(
        name="Show Colliders",
        description="Show every collider's wireframe. Hidden colliders still collide",
        default=True,
        update=_show_colliders,
        options=_NO_ANIMATION,
    )
    show_tree: BoolProperty(
        name="Show Tree",
        description="Draw the boxes of the BVH in the viewport",
        options=_NO_ANIMATION,
    )
    tree_depth: IntProperty(
        name="Depth",
        description="The level of the BVH to draw; 0 is the box around everything",
        default=2,
        min=0,
        soft_max=10,
        options=_NO_ANIMATION,
    )

    def world(self) -> "World":
        """The scene as a `World`, in metres, brought up to date. Call it again after any edit."""
        from .mirror import mirror_of

        return mirror_of(self.id_data).checked_world()

    @property
    def core(self) -> ModuleType:
        """The module `hitscan.core`, which an extension cannot import by that name."""
        from .. import core

        return core


def stamp_scenes() -> None:
    """Mark the scenes that hold Hitscan's settings with the format that they are saved in."""
    for scene in bpy.data.scenes:
        if scene.is_property_set("hitscan") and is_editable(scene):
            scene.hitscan.format_version = FORMAT_VERSION


_CLASSES = (ColliderLink, ObjectSettings, SceneSettings)


def register() -> None:
    """Add the properties."""
    for each in _CLASSES:
        bpy.utils.register_class(each)
    bpy.types.Object.hitscan = PointerProperty(type=ObjectSettings, name="Hitscan")
    bpy.types.Scene.hitscan = PointerProperty(type=SceneSettings, name="Hitscan")


def unregister() -> None:
    """Remove the properties. What files hold is kept."""
    del bpy.types.Scene.hitscan, bpy.types.Object.hitscan
    for each in reversed(_CLASSES):
        bpy.utils.unregister_class(each)
