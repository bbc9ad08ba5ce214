"""Default settings that panels show, greyed out, while nothing that has them is selected.

They are on the window manager, so they are neither saved in the file nor part of undo.
"""

from typing import Any

import bpy
from bpy.props import PointerProperty

from ...scene.physics.ragdoll_properties import BoneSettings
from ...scene.properties import MaterialSettings, ObjectSettings


class Placeholders(bpy.types.PropertyGroup):
    """The settings of an object, a material and a bone that do not exist."""

    object: PointerProperty(type=ObjectSettings, name="Object", description="A new object's")
    material: PointerProperty(type=MaterialSettings, name="Material", description="A new one's")
    bone: PointerProperty(type=BoneSettings, name="Bone", description="A new bone's")


def object_settings(context: Any, owner: Any) -> Any:
    """Return an object's Hitscan settings, or the defaults if `owner` is None."""
    return owner.hitscan if owner else context.window_manager.hitscan_placeholders.object


def material_settings(context: Any, owner: Any) -> Any:
    """Return a material's Hitscan settings, or the defaults if `owner` is None."""
    return owner.hitscan if owner else context.window_manager.hitscan_placeholders.material


def bone_settings(context: Any, owner: Any) -> Any:
    """Return a pose bone's Hitscan settings, or the defaults if `owner` is None."""
    return owner.hitscan if owner else context.window_manager.hitscan_placeholders.bone


CLASSES = (Placeholders,)


def register() -> None:
    """Add `WindowManager.hitscan_placeholders`. Call this after registering `CLASSES`."""
    owner: Any = bpy.types.WindowManager
    owner.hitscan_placeholders = PointerProperty(type=Placeholders, name="Placeholders")


def unregister() -> None:
    """Remove `WindowManager.hitscan_placeholders`. Call this before unregistering `CLASSES`."""
    owner: Any = bpy.types.WindowManager
    del owner.hitscan_placeholders
