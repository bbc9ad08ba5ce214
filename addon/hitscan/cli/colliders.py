"""`hitscan colliders`."""

import argparse
from pathlib import Path

from .. import jobs
from ..errors import InputError
from .output import Result, printable, table

SUMMARY = "give a scene's objects colliders, and save it as a .blend file"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The command's own options."""
    parser.add_argument(
        "--out", type=Path, required=True, metavar="OUT.blend", help="where to save"
    )
    parser.add_argument(
        "--shape",
        type=str.lower,
        choices=("box", "sphere", "capsule", "hull", "mesh"),
        default="hull",
        help="the shape to fit (default: hull)",
    )
    parser.add_argument(
        "--object",
        dest="objects",
        action="append",
        metavar="NAME",
        help="only this object; may be repeated (default: every visible one)",
    )
    parser.add_argument("--overwrite", action="store_true", help="allow --out to be FILE itself")


def run(options: argparse.Namespace) -> Result:
    """Open the file, convert its objects and save."""
    jobs.files.check_output(options.out, options.file, overwrite=options.overwrite)
    _, warnings = jobs.files.open_scene(options.file, options.frame)
    chosen = jobs.files.objects_named(options.objects) if options.objects else None
    conversion = jobs.colliders.convert(chosen, options.shape.upper())
    warnings = list(dict.fromkeys(warnings + conversion.warnings))
    if not conversion.colliders:
        raise InputError("no collider could be made: " + "; ".join(warnings))
    jobs.files.save_file(options.out)
    made = [
        {"object": collider.parent.name, "collider": collider.name, "shape": options.shape}
        for collider in conversion.colliders
    ]
    text = table([list(made[0]), *(list(each.values()) for each in made)])
    document = {"colliders": made, "out": str(options.out)}
    return Result(f"{text}\nsaved {printable(str(options.out))}", document, warnings)
