"""`hitscan colliders`."""

import argparse
import dataclasses
from collections import Counter
from pathlib import Path
from typing import Any

from .. import defaults, jobs
from ..errors import InputError
from .output import ProgressLines, Result, number, printable, table
from .voxel_results import cell_text

SUMMARY = "give a scene's objects colliders, and save it as a .blend file"
OUT_ENDING = ".blend"

_SHAPES = "auto box aligned-box sphere capsule cylinder dop hull mesh voxels thorough"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The command's own options."""

    def choice(flag: str, words: str, default: str, meaning: str) -> None:
        note = f"{meaning} (default: {default})"
        parser.add_argument(flag, type=str.lower, choices=words.split(), default=default, help=note)

    def count(flag: str, default: int, meaning: str) -> None:
        note = f"{meaning} (default: {default})"
        parser.add_argument(flag, type=int, default=default, metavar="N", help=note)

    parser.add_argument(
        "--out", type=Path, required=True, metavar="OUT.blend", help="where to save"
    )
    choice("--shape", _SHAPES, "auto", "what to fit")
    choice("--per", "object part selection bone", "object", "what gets shapes of its own")
    parser.add_argument(
        "--tolerance",
        type=float,
        metavar="METRES",
        help="for auto and thorough: how far a shape may stand off (default: by the object's size)",
    )
    count("--max-shapes", defaults.DEFAULT_SHAPES, "for auto and thorough: the most for one object")
    count("--max-vertices", defaults.DEFAULT_VERTICES, "the most in one hull")
    choice("--dop", "10x 10y 10z 14 18 26", "18", "the faces of a dop")
    parser.add_argument(
        "--min-size",
        type=float,
        default=0.0,
        metavar="METRES",
        help="with --per bone: a smaller hitbox is left to the bone's parent",
    )
    parser.add_argument(
        "--cell-size",
        type=float,
        default=defaults.DEFAULT_CELL_SIZE,
        metavar="METRES",
        help=f"for voxels (default: {defaults.DEFAULT_CELL_SIZE})",
    )
    parser.add_argument("--solid", action="store_true", help="for voxels: fill the inside too")
    parser.add_argument("--cells", action="store_true", help="for voxels: list the solid cells")
    parser.add_argument(
        "--no-adopt",
        dest="adopt",
        action="store_false",
        help="fit even objects that have colliders for Unreal, Godot or a rigid body",
    )
    parser.add_argument(
        "--object",
        dest="objects",
        action="append",
        metavar="NAME",
        help="only this object; may be repeated (default: every visible one)",
    )
    parser.add_argument("--overwrite", action="store_true", help="allow --out to be FILE itself")


def _settings(options: argparse.Namespace) -> Any:
    names = (each.name for each in dataclasses.fields(jobs.colliders.Options))
    values = {name: getattr(options, name) for name in names}
    return jobs.colliders.Options(**values | {"tolerance": options.tolerance or None})


def _features(options: argparse.Namespace) -> list[str]:
    return jobs.colliders.features_for(_settings(options))


FEATURES = _features


def _kinds(colliders: list[Any]) -> str:
    amounts = Counter(each.hitscan.shape.lower() for each in colliders)
    return ", ".join(f"{amount:,} {kind}" for kind, amount in amounts.items()) or "none"


def _described(collider: Any) -> dict[str, Any]:
    return {
        "object": collider.parent.name,
        "collider": collider.name,
        "shape": collider.hitscan.shape.lower(),
        "bone": collider.parent_bone or None,
    }


def _grid(collider: Any, *, lists_cells: bool) -> dict[str, Any]:
    grid = jobs.voxels.grid_of(collider)
    assert grid is not None
    voxels = grid.voxels
    described = {
        "collider": collider.name,
        "cell_size": voxels.cell_size,
        "matrix": grid.cells_to_world.tolist(),
        "cell_count": voxels.cell_count,
        "chunk_count": len(voxels.chunks),
    }
    return described | ({"cells": voxels.solid_cells().tolist()} if lists_cells else {})


def _grid_text(grid: dict[str, Any]) -> str:
    counts = (
        f"{grid['cell_count']:,} cells of {grid['cell_size']:g} m in {grid['chunk_count']:,} chunks"
    )
    return "\n".join(
        [f"{printable(grid['collider'])}: {counts}", *map(cell_text, grid.get("cells", ()))]
    )


def _text(conversion: Any) -> str:
    rows = [
        [
            fit.prop.name,
            _kinds(fit.colliders),
            str(fit.kept),
            number(fit.error.stick_out),
            number(fit.error.stand_off),
        ]
        for fit in conversion.fits
    ]
    lines = (
        [table([["object", "fitted", "kept", "sticks out", "stands off"], *rows])] if rows else []
    )
    if conversion.adopted:
        lines.append(f"adopted {_kinds(conversion.adopted)}")
    return "\n".join(lines) or "every object has hitboxes, or colliders that were made by hand"


def run(options: argparse.Namespace) -> Result:
    """Open the file, convert its objects and save."""
    settings = _settings(options)
    jobs.files.check_output(options.out, options.file, overwrite=options.overwrite)
    warnings = jobs.files.open_despite_faults(options.file, options.frame)
    chosen = jobs.files.objects_named(options.objects) if options.objects else None
    conversion = jobs.colliders.convert(chosen, settings, ProgressLines("fitting"))
    warnings = list(dict.fromkeys(warnings + conversion.warnings))
    if not (conversion.fits or conversion.adopted or conversion.left):
        reasons = warnings or [f"{options.file} has no visible object with faces"]
        raise InputError("no collider could be made: " + "; ".join(reasons))
    jobs.files.save_file(options.out)
    grids = [
        _grid(each, lists_cells=options.cells)
        for each in conversion.colliders
        if each.hitscan.shape == "VOXELS"
    ]
    document = {
        "grids": grids,
        "colliders": list(map(_described, conversion.colliders)),
        "adopted": list(map(_described, conversion.adopted)),
        "objects": [
            {"object": fit.prop.name, "shapes": len(fit.colliders), "kept": fit.kept}
            | dataclasses.asdict(fit.error)
            for fit in conversion.fits
        ],
        "out": str(options.out),
    }
    lines = [_text(conversion), *map(_grid_text, grids), f"saved {printable(str(options.out))}"]
    return Result("\n".join(lines), document, warnings, written=[options.out])
