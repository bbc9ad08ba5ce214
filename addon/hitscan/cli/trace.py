"""`hitscan trace`."""

import argparse
import math
from typing import TYPE_CHECKING

from .. import jobs
from .output import Result, number, table, vector

if TYPE_CHECKING:
    from ..core import Hit

SUMMARY = "trace a line through a scene, and print what it hits"


def _coordinate(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise argparse.ArgumentTypeError(f"'{text}' is not a finite number, such as -1.5")
    return value


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The command's own options."""
    for flag, name in (("--from", "start"), ("--to", "end")):
        parser.add_argument(
            flag,
            dest=name,
            type=_coordinate,
            nargs=3,
            required=True,
            metavar=("X", "Y", "Z"),
            help=f"the {name}, in metres, Z up",
        )
    parser.add_argument(
        "--complex", action="store_true", help="hit the meshes, not their colliders"
    )


def _describe(hit: "Hit") -> str:
    rows = [["object", f"{hit.object}"]]
    if hit.component != hit.object:
        rows.append(["component", f"{hit.component}"])
    rows += [
        [name, f"{index}"]
        for name, index in (("item", hit.item), ("face", hit.face_index))
        if index >= 0
    ]
    rows += [
        [
            "distance",
            f"{number(hit.distance)} m" + (" (began inside)" if hit.initial_overlap else ""),
        ],
        ["point", vector(hit.impact_point)],
        ["normal", vector(hit.impact_normal) + (" (back face)" if hit.back_face else "")],
    ]
    return table(rows)


def run(options: argparse.Namespace) -> Result:
    """Open the file and trace."""
    mirror, warnings = jobs.files.open_scene(options.file, options.frame)
    hit = mirror.world.trace(options.start, options.end, complex=options.complex)
    if not hit:
        return Result("no hit", {"hits": []}, warnings)
    return Result(_describe(hit), {"hits": [hit.as_dict()]}, warnings)
