"""A scene's lighting settings, and the properties of a probe object. Lengths are in metres."""

import math
import sys
from typing import Any

import bpy
from bpy.props import (
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    IntVectorProperty,
    PointerProperty,
    StringProperty,
)

from ..common import changes
from ..common.declarations import (
    RELATIVE_PATHS,
    bool_setting,
    enum_setting,
    hidden_setting,
    setting,
)

_KEEP_ALIVE = sys.modules[__name__]  # prevents a crash on exit: see scene/properties.py

PREVIEWS = (
    ("NONE", "Off", "Leave the viewport as it is", 0),
    ("MAPPED", "Shadow Maps", "What the engine's shadow maps give", 1),
    ("CASCADES", "Cascades", "The same, tinted by the sun's cascade", 2),
    ("TRACED", "Traced", "The true shadows, by rays", 3),
    ("DIFFERENCE", "Difference", "Where the shadow maps are wrong", 4),
    ("PROBES", "Probes", "The scene lit by its baked probes", 5),
)
BAKES = (
    ("SHADOWS", "Shadows", "The share of the lamps' light that arrives, with soft edges", 0),
    ("OCCLUSION", "Occlusion", "The share of the surroundings that is open", 1),
    ("PROBES", "Probes", "The light of the baked probes, as a white surface shows it", 2),
)
SHOWN_BAKES = (
    ("LIGHTMAP", "Lightmap", "The baked lightmap, times the materials' colors", 0),
    ("SHADOWS", "Shadows", "The baked shadows", 1),
    ("OCCLUSION", "Occlusion", "The baked ambient occlusion", 2),
    ("PROBES", "Probes", "The probes' light, as it was baked to surfaces", 3),
)
TARGETS = (
    ("ATTRIBUTE", "Color Attribute", "A color for each corner of each face", 0),
    ("ATLAS", "Atlas", "One image or a few for all the objects, laid out like the lightmap", 2),
    ("IMAGE", "Image for Each", "An image for each object, by its Lightmap or active UV map", 1),
)
CONVENTIONS = (
    ("THREE", "three.js", "Radiance, as SphericalHarmonics3 holds it", 0),
    ("UNITY", "Unity", "As SphericalHarmonicsL2 holds it, with left-handed axes", 1),
    ("FILAMENT", "Filament", "As IndirectLight takes its irradiance", 2),
)
LAYOUTS = (
    ("PANORAMA", "Panorama", "One equirectangular image", 0),
    ("CUBE", "Cube", "Six faces, for an engine with Y up", 1),
)
GEOMETRIES = (
    ("KARIS", "Karis", "As in Unreal's 2013 notes and LearnOpenGL", 0),
    ("CORRELATED", "Height-Correlated", "As in Filament", 1),
)
PROBE_KINDS = (
    ("SINGLE", "Probe", "One light probe", "LIGHTPROBE_SPHERE", 1),
    ("GRID", "Probe Grid", "A box of light probes", "LIGHTPROBE_VOLUME", 2),
)


def _poll_sun(_settings: Any, candidate: Any) -> bool:
    """Return whether an object is a sun lamp, and so can be chosen for the sky to follow."""
    return candidate.type == "LIGHT" and candidate.data.type == "SUN"


class LightingSettings(bpy.types.PropertyGroup):
    """A scene's settings for shadow maps, bakes, the sky, probes and the BRDF table."""

    preview: enum_setting("Preview", "What the viewport shows", PREVIEWS)
    show_baked: bool_setting("Show Baked Light", "Show a bake on the models, in the viewport")
    show_light_only: bool_setting("Light Only", "Show the bake without the materials' colors")
    shown_bake: enum_setting("Shown Bake", "The bake that the viewport shows", SHOWN_BAKES)
    folder: StringProperty(
        name="Folder",
        description="Where files are written",
        default="//lighting",
        subtype="DIR_PATH",
        options=RELATIVE_PATHS,
    )

    cascades: setting(IntProperty, "Cascades", "How many shadow maps the sun has", 2, 1, 4)
    splits: setting(
        FloatVectorProperty,
        "Split",
        "The depth before the camera, in metres, at which a cascade ends",
        (20, 100, 250, 500),
        0.01,
        1e6,
        size=4,
        precision=1,
    )
    sun_size: setting(IntProperty, "Sun Size", "Texels along each cascade", 2048, 32, 8192)
    lamp_size: setting(
        IntProperty,
        "Lamp Size",
        "Texels along a spot's map, and each face of a point's",
        512,
        32,
        8192,
    )
    bias: setting(
        FloatProperty,
        "Bias",
        "Texels that a point is moved toward the light, against acne",
        0.5,
        0,
        100,
        soft_max=8,
    )
    normal_bias: setting(
        FloatProperty,
        "Normal Bias",
        "Texels that a point is moved off its surface where light grazes it",
        1.5,
        0,
        100,
        soft_max=8,
    )
    pcf_radius: setting(
        IntProperty, "PCF Radius", "Texels on each side that a look-up blends", 1, 0, 4
    )
    max_points: setting(
        IntProperty, "Point Lights", "The most point lights that get shadow maps", 2, 0, 64
    )
    max_spots: setting(
        IntProperty, "Spot Lights", "The most spot lights that get shadow maps", 2, 0, 64
    )

    bake: enum_setting("Bake", "What to bake", BAKES)
    target: enum_setting("To", "Where it goes", TARGETS)
    samples: setting(
        IntProperty, "Samples", "Rays for each corner or texel", 64, 1, 2**20, soft_max=1024
    )
    distance: setting(
        FloatProperty,
        "Distance (m)",
        "Anything farther does not occlude",
        2,
        0.001,
        1e6,
        soft_max=50,
    )
    image_size: setting(IntProperty, "Size", "Texels along the image", 1024, 1, 4096)
    margin: setting(IntProperty, "Margin", "Texels that each island is spread by", 8, 0, 64)

    sun: PointerProperty(
        type=bpy.types.Object,
        name="Sun",
        description="The lamp that the sky follows; by default the scene's first sun",
        poll=_poll_sun,
    )
    elevation: setting(
        FloatProperty,
        "Elevation",
        "Of the sun, if there is no sun lamp",
        math.pi / 4,
        -math.pi / 2,
        math.pi / 2,
        subtype="ANGLE",
    )
    azimuth: setting(
        FloatProperty, "Azimuth", "Of the sun, from +X toward +Y", -2.2, subtype="ANGLE"
    )
    turbidity: setting(
        FloatProperty, "Turbidity", "From 1, which is arctic, to 10, which is hazy", 2.2, 1, 10
    )
    ground_albedo: setting(
        FloatProperty,
        "Ground Albedo",
        "How bright the land under the sky is",
        0.3,
        0,
        1,
        subtype="FACTOR",
    )
    disc: bool_setting("Sun Disc", "Show the sun. Where a sun lamp shines, the disc lights nothing")
    layout: enum_setting("Layout", "How the sky is saved", LAYOUTS)
    sky_size: setting(
        IntProperty, "Size", "Texels up the panorama, or along each face of the cube", 512, 1, 2048
    )

    probe_samples: setting(
        IntProperty, "Samples", "Paths for each probe", 4096, 16, 2**20, soft_max=65536
    )
    bounces: setting(
        IntProperty, "Bounces", "How often light bounces on its way to a probe", 1, 0, 8
    )
    window: setting(
        FloatProperty,
        "Windowing",
        "Blurs the harmonics against ringing. At 1, no light rings",
        0,
        0,
        1,
        subtype="FACTOR",
    )
    convention: enum_setting(
        "Engine", "Whose axes, scale and order the harmonics are written in", CONVENTIONS
    )
    show_probes: bool_setting("Show Probes", "Draw a ball at each probe", default=True)

    brdf_size: setting(IntProperty, "Size", "Texels along the table", 128, 1, 1024)
    geometry: enum_setting("Geometry", "The table's shadowing term", GEOMETRIES)
    roughness: setting(
        FloatProperty, "Roughness", "Of the preview ball", 0.3, 0, 1, subtype="FACTOR"
    )
    metallic: bool_setting("Metallic", "Make the preview ball a metal")


class ProbeSettings(bpy.types.PropertyGroup):
    """An object's light probe settings and baked data. If `kind` is "NONE", it is not a probe."""

    kind: enum_setting(
        "Kind",
        "What this object stands for",
        (("NONE", "None", "Not a probe", "BLANK1", 0), *PROBE_KINDS),
        update=changes.invalidate_lists,
    )
    counts: setting(
        IntVectorProperty,
        "Probes",
        "How many there are along each side of the box",
        (4, 4, 2),
        1,
        1024,
        soft_max=32,
        subtype="XYZ",
    )
    data: hidden_setting(StringProperty, "Data", "What was baked, in base 64")


CLASSES = (LightingSettings, ProbeSettings)
