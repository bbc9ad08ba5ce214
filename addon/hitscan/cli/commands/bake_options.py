"""The options of `hitscan bake`. Most are the scene's lighting settings, and default to them."""

import argparse
from typing import NamedTuple

from ..common import flags


class SettingFlag(NamedTuple):
    """A flag that sets one of the scene's lighting properties, whose name it holds."""

    name: str
    value_type: tuple[str, ...] | type[int] | str
    """What the flag takes: a tuple of choices, `bool`, `int`, or else the unit of a number."""
    help_text: str


_SURFACES = {
    "--target": SettingFlag(
        "target",
        ("attribute", "atlas", "image"),
        "bake to colours, shared images, or an image each",
    ),
    "--image-size": SettingFlag("image_size", int, "texels along each image (1024)"),
    "--margin": SettingFlag("margin", int, "texels that each island is spread by (8)"),
}
_SAMPLES = {"--samples": SettingFlag("samples", int, "rays for each corner or texel (64)")}
_HARMONICS = {
    "--engine": SettingFlag(
        "convention", ("three", "unity", "filament"), "what to write for (three)"
    ),
    "--window": SettingFlag(
        "window", "SHARE", "from 0 to 1: blur the harmonics against ringing (0)"
    ),
}

SETTINGS = {
    "lightmap": {
        "--texel-density": SettingFlag(
            "texel_density", "PER_METRE", "texels along each metre (by the level's size)"
        ),
        "--samples": SettingFlag("samples", int, "the most paths for each texel (128)"),
        "--bounces": SettingFlag("bounces", int, "diffuse bounces (3)"),
        "--max-size": SettingFlag("max_size", int, "the most texels along an atlas (4096)"),
    },
    "shadows": {
        "--sun-size": SettingFlag("sun_size", int, "texels along each cascade (2048)"),
        "--lamp-size": SettingFlag("lamp_size", int, "texels along any other shadow map (512)"),
        "--max-points": SettingFlag(
            "max_points", int, "the most point lights with shadow maps (2)"
        ),
        "--max-spots": SettingFlag("max_spots", int, "the most spot lights with shadow maps (2)"),
        "--bias": SettingFlag("bias", "TEXELS", "that a point is moved toward the light (0.5)"),
        "--normal-bias": SettingFlag(
            "normal_bias", "TEXELS", "that it is moved off its face (1.5)"
        ),
        "--pcf-radius": SettingFlag("pcf_radius", int, "texels each way that a look-up blends (1)"),
        **_SURFACES,
        **_SAMPLES,
    },
    "occlusion": {
        "--distance": SettingFlag("distance", "METRES", "past which nothing occludes (2)"),
        **_SURFACES,
        **_SAMPLES,
    },
    "probes": {
        "--samples": SettingFlag("probe_samples", int, "paths for each probe (4096)"),
        "--bounces": SettingFlag("bounces", int, "diffuse bounces (1)"),
        **_HARMONICS,
        **_SURFACES,
    },
    "sky": {
        "--elevation": SettingFlag("elevation", "DEGREES", "of the sun, if there is no lamp (45)"),
        "--azimuth": SettingFlag("azimuth", "DEGREES", "of that sun, from +X toward +Y (-126)"),
        "--turbidity": SettingFlag("turbidity", "HAZE", "from 1 to 10 (2.2)"),
        "--ground-albedo": SettingFlag("ground_albedo", "SHARE", "from 0 to 1 (0.3)"),
        "--disc": SettingFlag("disc", bool, "show the sun"),
        "--layout": SettingFlag("layout", ("panorama", "cube"), "one image, or six (panorama)"),
        "--size": SettingFlag("sky_size", int, "texels up the panorama, or along a face (512)"),
        **_HARMONICS,
    },
    "brdf": {
        "--size": SettingFlag("brdf_size", int, "texels along the table (128)"),
        "--geometry": SettingFlag(
            "geometry", ("karis", "correlated"), "the shadowing term (karis)"
        ),
    },
}
"""The settings of each kind of bake, by their flags."""

FORMATS = {
    "lightmap": ("blend", "images"),
    "shadows": ("images", "blend"),
    "occlusion": ("images", "blend"),
    "probes": ("json", "blend", "images"),
    "sky": ("exr", "json", "blend"),
    "brdf": ("exr",),
}
"""The formats that each kind of bake can write in a batch. The first is the default."""


def settings_group(kind: str) -> str:
    """Return the name of the group in `scene.hitscan` that holds a kind of bake's settings."""
    return "lightmap" if kind == "lightmap" else "lighting"


def _add_setting(group: flags.Group, flag: str, setting: SettingFlag) -> None:
    name, value_type, meaning = setting
    if value_type is bool:
        flags.add_switch(group, flag, meaning, dest=name)
    elif value_type is int:
        flags.add_count(group, flag, meaning, dest=name)
    elif isinstance(value_type, tuple):
        flags.add_choice(group, flag, value_type, meaning, dest=name)
    else:
        assert isinstance(value_type, str)
        flags.add_number(group, flag, value_type, meaning, dest=name)


def add_bake_arguments(parser: argparse.ArgumentParser, kind: str) -> None:
    """Add the options of one kind of bake to its parser."""
    parser.set_defaults(kind=kind)
    flags.add_out(parser, "PATH", may_be_input="blend" in FORMATS[kind])
    meaning = "with many files: what to write for each (default: the first that suits --target)"
    flags.add_choice(parser, "--format", FORMATS[kind], meaning)
    settings = flags.add_settings_group(parser)
    for flag, setting in SETTINGS[kind].items():
        _add_setting(settings, flag, setting)
    if "--target" in SETTINGS[kind]:
        flags.add_names(parser, "--object", "with --target: only this mesh", dest="objects")
        meaning = "with --target: unwrap the meshes first, into a UV map named Lightmap"
        parser.add_argument("--lightmap-uv", action="store_true", help=meaning)
    if kind == "lightmap":
        meaning = "only this object; the others keep their lightmap"
        flags.add_names(parser, "--object", meaning, dest="objects")
    if kind == "shadows":
        meaning = "where each cascade ends (20 100)"
        flags.add_number(settings, "--splits", "METRES", meaning, nargs="+")
        flags.add_point(parser, "--camera", "a camera here, in place of FILE's", dest="eye")
        flags.add_point(parser, "--look-at", "what that camera looks at")
    if kind == "probes":
        flags.add_points(parser, "--at", "add a probe")
        flags.add_point(parser, "--grid", "add a grid of this many around the scene", flags.integer)
    if kind == "sky":
        flags.add_point(parser, "--sun", "the direction to the sun, in place of FILE's lamp")
        meaning = "write the harmonics of FILE's own world, to a .json"
        parser.add_argument("--world", action="store_true", help=meaning)
