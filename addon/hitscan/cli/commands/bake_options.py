"""The options of `hitscan bake`. Most are the scene's lighting settings, and default to them."""

import argparse
from typing import Any, NamedTuple

from ..common import flags


class Setting(NamedTuple):
    """A flag that stands for one of the scene's settings."""

    name: str
    takes: Any
    """Its choices; `bool` or `int`; or else the unit of a number."""
    meaning: str


_SURFACES = {
    "--target": Setting("target", ("attribute", "image"), "bake to the meshes' colours or images"),
    "--image-size": Setting("image_size", int, "texels along each image (1024)"),
    "--margin": Setting("margin", int, "texels that each island is spread by (8)"),
}
_SAMPLES = {"--samples": Setting("samples", int, "rays for each corner or texel (64)")}
_HARMONICS = {
    "--engine": Setting("convention", ("three", "unity", "filament"), "what to write for (three)"),
    "--window": Setting("window", "SHARE", "from 0 to 1: blur the harmonics against ringing (0)"),
}

SETTINGS = {
    "shadows": {
        "--sun-size": Setting("sun_size", int, "texels along each cascade (2048)"),
        "--lamp-size": Setting("lamp_size", int, "texels along any other shadow map (512)"),
        "--max-points": Setting("max_points", int, "the most point lights with shadow maps (2)"),
        "--max-spots": Setting("max_spots", int, "the most spot lights with shadow maps (2)"),
        "--bias": Setting("bias", "TEXELS", "that a point is moved toward the light (0.5)"),
        "--normal-bias": Setting("normal_bias", "TEXELS", "that it is moved off its face (1.5)"),
        "--pcf-radius": Setting("pcf_radius", int, "texels each way that a look-up blends (1)"),
        **_SURFACES,
        **_SAMPLES,
    },
    "occlusion": {
        "--distance": Setting("distance", "METRES", "past which nothing occludes (2)"),
        **_SURFACES,
        **_SAMPLES,
    },
    "probes": {
        "--samples": Setting("probe_samples", int, "paths for each probe (4096)"),
        "--bounces": Setting("bounces", int, "diffuse bounces (1)"),
        **_HARMONICS,
        **_SURFACES,
    },
    "sky": {
        "--elevation": Setting("elevation", "DEGREES", "of the sun, if there is no lamp (45)"),
        "--azimuth": Setting("azimuth", "DEGREES", "of that sun, from +X toward +Y (-126)"),
        "--turbidity": Setting("turbidity", "HAZE", "from 1 to 10 (2.2)"),
        "--ground-albedo": Setting("ground_albedo", "SHARE", "from 0 to 1 (0.3)"),
        "--disc": Setting("disc", bool, "show the sun"),
        "--layout": Setting("layout", ("panorama", "cube"), "one image, or six (panorama)"),
        "--size": Setting("sky_size", int, "texels up the panorama, or along a face (512)"),
        **_HARMONICS,
    },
    "brdf": {
        "--size": Setting("brdf_size", int, "texels along the table (128)"),
        "--geometry": Setting("geometry", ("karis", "correlated"), "the shadowing term (karis)"),
    },
}
"""For each kind of bake, by their flags."""

FORMATS = {
    "shadows": ("images", "blend"),
    "occlusion": ("images", "blend"),
    "probes": ("json", "blend", "images"),
    "sky": ("exr", "json", "blend"),
    "brdf": ("exr",),
}
"""What each kind can write for each of many files. The first is the usual one."""


def _add_setting(group: flags.Group, flag: str, setting: Setting) -> None:
    name, takes, meaning = setting
    if takes is bool:
        flags.add_switch(group, flag, meaning, dest=name)
    elif takes is int:
        flags.add_count(group, flag, meaning, dest=name)
    elif isinstance(takes, tuple):
        flags.add_choice(group, flag, takes, meaning, dest=name)
    else:
        flags.add_number(group, flag, takes, meaning, dest=name)


def add_bake_arguments(parser: argparse.ArgumentParser, kind: str) -> None:
    """One kind's own options."""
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
    if kind == "shadows":
        meaning = "where each cascade ends (20 100)"
        flags.add_number(settings, "--splits", "METRES", meaning, nargs="+")
        flags.add_point(parser, "--camera", "a camera here, in place of FILE's", dest="eye")
        flags.add_point(parser, "--look-at", "what that camera looks at")
    if kind == "probes":
        flags.add_points(parser, "--at", "add a probe")
        flags.add_point(parser, "--grid", "add a grid of this many around the scene", flags.whole)
    if kind == "sky":
        flags.add_point(parser, "--sun", "the direction to the sun, in place of FILE's lamp")
        meaning = "write the harmonics of FILE's own world, to a .json"
        parser.add_argument("--world", action="store_true", help=meaning)
