"""A scene's lightmap settings, and the properties in which its baked atlases are stored."""

from typing import Any

import bpy
from bpy.props import (
    CollectionProperty,
    FloatProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from ...common.declarations import bool_setting, hidden_setting, setting


def scale_setting() -> Any:
    """Declare an object's factor on the scene's texel density."""
    return setting(
        FloatProperty,
        "Lightmap Scale",
        "Multiplies the texel density of this object and of its instances. At 0 it gets no "
        "lightmap, but still casts shadows and bounces light",
        1,
        0,
        1000,
        soft_max=4,
        precision=3,
    )


def bounce_only_setting() -> Any:
    """Declare whether a lamp's direct light is left out of the lightmap."""
    return bool_setting(
        "Bounce Only", "Bake only this lamp's bounced light, since the engine adds its direct light"
    )


class AtlasLink(bpy.types.PropertyGroup):
    """A reference to the image of one atlas."""

    image: PointerProperty(type=bpy.types.Image, name="Image", description="The baked atlas")


class OwnerLink(bpy.types.PropertyGroup):
    """A reference to an object that has rectangles in the atlases."""

    owner: PointerProperty(type=bpy.types.Object, name="Owner", description="The baked object")


class StoredAtlases(bpy.types.PropertyGroup):
    """The atlases of one kind of bake, which is the item's name. `records.py` reads them."""

    atlases: CollectionProperty(type=AtlasLink, name="Atlases", description="The baked images")
    owners: CollectionProperty(type=OwnerLink, name="Owners", description="The baked objects")
    table: hidden_setting(StringProperty, "Table", "The rectangles and the lamps, as JSON")
    stamp: hidden_setting(StringProperty, "Stamp", "A text that no other bake has")


class LightmapSettings(bpy.types.PropertyGroup):
    """A scene's settings for Bake Lightmap, and what it has baked."""

    texel_density: setting(
        FloatProperty,
        "Texel Density",
        "Texels along each metre of surface. At 0 it is chosen by the size of the level",
        0,
        0,
        1e6,
        soft_max=128,
    )
    samples: setting(
        IntProperty, "Samples", "The most paths for each texel", 128, 1, 2**20, soft_max=1024
    )
    bounces: setting(
        IntProperty, "Bounces", "How often light bounces on its way to a texel", 3, 0, 8
    )
    max_size: setting(
        IntProperty,
        "Max Size",
        "The most texels along an atlas. What does not fit goes in further atlases",
        4096,
        32,
        4096,
    )
    denoise: bool_setting("Denoise", "Smooth the noise away, but not across edges", default=True)
    selected_only: bool_setting(
        "Selected Only", "Bake only the selected objects, and keep the lightmap of the others"
    )
    bakes: CollectionProperty(
        type=StoredAtlases, name="Bakes", description="The atlases of each kind of bake"
    )


CLASSES = (AtlasLink, OwnerLink, StoredAtlases, LightmapSettings)
