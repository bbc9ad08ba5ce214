"""`hitscan bake`. Its options are the scene's lighting settings, and default to them."""

import argparse
from pathlib import Path
from typing import Any

from .. import jobs
from ..errors import InputError
from .output import ProgressLines, Result, printable

SUMMARY = "bake shadows, occlusion, light probes, a sky or the BRDF table"

_SURFACES = {
    "--to": (
        "target",
        ("attribute", "image"),
        "bake to the meshes, in a .blend or as a folder of images",
    ),
    "--image-size": ("image_size", int, "texels along each image (1024)"),
    "--margin": ("margin", int, "texels that each island is spread by (8)"),
}
_SAMPLES = {"--samples": ("samples", int, "rays for each corner or texel (64)")}
_HARMONICS = {
    "--engine": (
        "convention",
        ("three", "unity", "filament"),
        "the convention of the JSON (three)",
    ),
    "--window": ("window", float, "from 0 to 1, against ringing (0)"),
}
_SETTINGS: dict[str, dict[str, tuple[str, Any, str]]] = {
    "shadows": _SURFACES
    | _SAMPLES
    | {
        "--sun-size": ("sun_size", int, "texels along each cascade (2048)"),
        "--lamp-size": ("lamp_size", int, "texels along a spot's map, or a point's face (512)"),
        "--max-points": ("max_points", int, "the most point lights with shadow maps (2)"),
        "--max-spots": ("max_spots", int, "the most spot lights with shadow maps (2)"),
    },
    "occlusion": _SURFACES
    | _SAMPLES
    | {"--distance": ("distance", float, "metres past which nothing occludes (2)")},
    "probes": _SURFACES
    | _HARMONICS
    | {
        "--samples": ("probe_samples", int, "paths for each probe (4096)"),
        "--bounces": ("bounces", int, "diffuse bounces (1)"),
    },
    "sky": _HARMONICS
    | {
        "--turbidity": ("turbidity", float, "from 1 to 10 (2.2)"),
        "--ground-albedo": ("ground_albedo", float, "from 0 to 1 (0.3)"),
        "--disc": ("disc", bool, "show the sun"),
        "--layout": ("layout", ("panorama", "cube"), "one image, or six (panorama)"),
        "--size": ("sky_size", int, "texels up the panorama, or along a face (512)"),
    },
    "brdf": {
        "--size": ("brdf_size", int, "texels along the table (128)"),
        "--geometry": ("geometry", ("karis", "correlated"), "the shadowing term (karis)"),
    },
}
"""For each kind of bake, each flag's setting, its type or its choices, and its meaning."""

KINDS = {
    "shadows": "shadow maps to a folder; or with --to, traced soft shadows",
    "occlusion": "ambient occlusion",
    "probes": "light probes to a .json or a .blend; or with --to, their light",
    "sky": "a Hosek-Wilkie sky to an .exr, its harmonics to a .json, or its world to a .blend",
    "brdf": "the split-sum table to an .exr",
}
NEED_NO_FILE = {"sky", "brdf"}

_FORMATS = {
    "shadows": ("images", "blend"),
    "occlusion": ("images", "blend"),
    "probes": ("json", "blend", "images"),
    "sky": ("exr", "json", "blend"),
    "brdf": ("exr",),
}
"""What each kind can write for each of many files. The first is the usual one."""


def add_arguments(parser: argparse.ArgumentParser, kind: str) -> None:
    """One kind's own options."""
    point: dict[str, Any] = {"type": float, "nargs": 3, "metavar": ("X", "Y", "Z")}
    parser.set_defaults(kind=kind)
    parser.add_argument("--out", type=Path, required=True, metavar="PATH", help="where to write")
    parser.add_argument(
        "--format",
        type=str.lower,
        choices=_FORMATS[kind],
        help="with many files: what to write for each (default: the first that suits --to)",
    )
    for flag, (name, values, meaning) in _SETTINGS[kind].items():
        how: dict[str, Any] = (
            {"type": str.lower, "choices": values}
            if isinstance(values, tuple)
            else {"type": values, "metavar": "N"}
        )
        parser.add_argument(
            flag,
            dest=name,
            help=meaning,
            **({"action": argparse.BooleanOptionalAction} if values is bool else how),
        )
    if "--to" in _SETTINGS[kind]:
        parser.add_argument(
            "--object",
            dest="objects",
            action="append",
            metavar="NAME",
            help="only this mesh; may be repeated",
        )
        parser.add_argument(
            "--lightmap-uv",
            action="store_true",
            help="unwrap the meshes first, into a UV map named Lightmap",
        )
    if kind == "shadows":
        parser.add_argument(
            "--splits",
            type=float,
            nargs="+",
            metavar="METRES",
            help="where each cascade ends (20 100)",
        )
        parser.add_argument(
            "--from", dest="eye", help="a camera here, in place of the scene's", **point
        )
        parser.add_argument("--look-at", help="what that camera looks at", **point)
    if kind == "probes":
        parser.add_argument(
            "--at", action="append", default=[], help="add a probe; may be repeated", **point
        )
        parser.add_argument(
            "--grid",
            type=int,
            nargs=3,
            metavar=("X", "Y", "Z"),
            help="add a grid of this many around the scene",
        )
    if kind == "sky":
        parser.add_argument(
            "--sun", help="the direction to the sun, in place of the file's lamp", **point
        )
        parser.add_argument(
            "--world", action="store_true", help="the harmonics of the file's own world, to a .json"
        )
    if kind != "brdf":
        parser.add_argument(
            "--overwrite", action="store_true", help="allow --out to be FILE itself"
        )


def _out_ending(options: argparse.Namespace) -> str:
    given = vars(options).get
    implied = {"attribute": "blend", "image": "images"}.get(given("target"))
    chosen = options.format or ("blend" if given("lightmap_uv") else implied)
    chosen = chosen or ("json" if given("world") else _FORMATS[options.kind][0])
    if (options.kind, chosen) == ("sky", "exr"):
        return "/sky.exr"  # other files go beside it
    return "" if chosen == "images" else f".{chosen}"


def _features(options: argparse.Namespace) -> list[str]:
    return {"brdf": ["brdf"], "sky": []}.get(options.kind, ["lines", "lighting"])


OUT_ENDING, FEATURES = _out_ending, _features


def _target(options: argparse.Namespace, *, is_blend: bool) -> str | None:
    if options.kind == "occlusion":
        return options.target or ("attribute" if is_blend else "image")
    return vars(options).get("target")


def before(options: argparse.Namespace) -> None:
    """Refuse options that suit no file."""
    suffix = _out_ending(options) if options.is_batch else options.out.suffix.lower()
    is_blend = suffix == ".blend"
    given = (vars(options) | {"target": _target(options, is_blend=is_blend)}).get
    if bool(given("eye")) != bool(given("look_at")):
        raise InputError("--from and --look-at go together")
    if (given("target") == "attribute" or given("lightmap_uv")) and not is_blend:
        raise InputError("attributes and UV maps are kept in the file, so --out must name a .blend")
    if (given("objects") or given("lightmap_uv")) and not given("target"):
        raise InputError("--object and --lightmap-uv go with --to")
    if given("world") and not (options.files and suffix == ".json"):
        raise InputError("--world needs a FILE, and a .json for --out")
    if is_blend and (
        options.kind == "brdf" or (options.kind == "shadows" and not options.target) or given("sun")
    ):
        raise InputError("this bake cannot be kept in a .blend; see --help for what --out takes")


def run(options: argparse.Namespace) -> Result:
    """Open the file, bake, and write."""
    is_blend = options.out.suffix.lower() == ".blend"
    options.target = _target(options, is_blend=is_blend)
    if is_blend:
        jobs.files.check_output(options.out, options.file or Path(), overwrite=options.overwrite)
    warnings = (
        jobs.files.open_despite_faults(options.file, options.frame)
        if options.file
        else jobs.files.open_nothing()
    )
    given = {
        name: (flag, getattr(options, name)) for flag, (name, *_) in _SETTINGS[options.kind].items()
    }
    jobs.lighting.commands.take_settings(given, vars(options).get("splits"))
    steps = jobs.lighting.commands.bake(options, ProgressLines("baking"))
    if is_blend:
        jobs.files.save_file(options.out)
    files = [str(path) for step in steps for path in step.files] or [str(options.out)]
    document = {name: value for step in steps for name, value in step.details.items()} | {
        "files": files
    }
    lines = [step.summary for step in steps] + [f"saved {options.out}"] * is_blend
    return Result(
        "\n".join(map(printable, lines)),
        document,
        list(dict.fromkeys(warnings + [each for step in steps for each in step.warnings])),
        written=[*map(Path, files), *[options.out] * is_blend],
    )
