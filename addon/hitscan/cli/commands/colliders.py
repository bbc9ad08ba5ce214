"""The `hitscan colliders` command."""

import argparse
import dataclasses
from collections import Counter
from typing import TYPE_CHECKING, Any

from ... import defaults, jobs
from ...errors import InputError
from ...jobs.common.features import Features
from ...steps import complete
from ...wording import format_count
from ..common import flags
from ..common.command import Command
from ..common.output import ProgressLines, log_problem
from ..common.results import CommandResult
from ..common.tables import format_number, format_table, printable
from .voxel_results import cell_text

if TYPE_CHECKING:
    from bpy.types import Object

    from ...jobs.colliders.conversion import ConversionResult, FitOptions
    from ...jobs.voxels.grids import PlacedGrid

_SHAPES = (
    *("auto", "box", "aligned-box", "sphere", "capsule", "cylinder"),
    *("dop", "hull", "mesh", "voxels", "thorough"),
)
_TARGETS = "object", "part", "selection", "bone"
_DOPS = "10x", "10y", "10z", "14", "18", "26"
_DEFAULT = "(default: %(default)s)"


def _fit_options(options: argparse.Namespace) -> "FitOptions":
    """Return the fit options that the command's options give."""
    names = {each.name for each in dataclasses.fields(jobs.colliders.conversion.FitOptions)}
    values = {name: value for name, value in vars(options).items() if name in names}
    values |= {"shape": options.shape or "auto", "keeps_chosen_shapes": options.shape is None}
    if options.max_shapes is None:
        values["max_shapes"] = defaults.MAX_SHAPES_BY_DETAIL[options.detail]
    return jobs.colliders.conversion.FitOptions(**values | {"tolerance": options.tolerance or None})


def _shape_counts(colliders: list["Object"]) -> str:
    """Return how many colliders there are of each shape, such as "2 box, 1 hull"."""
    amounts = Counter(each.hitscan.shape.lower() for each in colliders)
    return ", ".join(f"{amount:,} {kind}" for kind, amount in amounts.items()) or "none"


def _collider_entry(collider: "Object") -> dict[str, Any]:
    """Return the JSON entry of a collider."""
    return {
        "object": collider.parent.name,
        "collider": collider.name,
        "shape": collider.hitscan.shape.lower(),
        "bone": collider.parent_bone or None,
    }


def _grid_entry(grid: "PlacedGrid", *, lists_cells: bool) -> dict[str, Any]:
    """Return the JSON entry of a voxel grid, with its solid cells if `lists_cells`."""
    voxels = grid.voxels
    described = {
        "collider": grid.placed.name,
        "cell_size": voxels.cell_size,
        "matrix": grid.cells_to_world.tolist(),
        "cell_count": voxels.cell_count,
        "chunk_count": len(voxels.chunks),
    }
    return described | ({"cells": voxels.solid_cells().tolist()} if lists_cells else {})


def _grid_entries(colliders: list["Object"], *, lists_cells: bool) -> list[dict[str, Any]]:
    """Return the JSON entries of the voxel grids among some colliders."""
    grids = [jobs.voxels.grids.grid_of(c) for c in colliders if c.hitscan.shape == "VOXELS"]
    if lists_cells:
        jobs.voxels.grids.require_listable(sum(each.voxels.cell_count for each in grids))
    return [_grid_entry(each, lists_cells=lists_cells) for each in grids]


def _grid_text(grid: dict[str, Any]) -> str:
    cells = format_count(grid["cell_count"], "cell")
    chunks = format_count(grid["chunk_count"], "chunk")
    heading = f"{printable(grid['collider'])}: {cells} of {grid['cell_size']:g} m in {chunks}"
    return "\n".join([heading, *map(cell_text, grid.get("cells", ()))])


def _text(conversion: "ConversionResult") -> str:
    rows = [
        [
            fit.prop.name,
            _shape_counts(fit.colliders),
            str(fit.kept),
            format_number(fit.error.stick_out),
            format_number(fit.error.stand_off),
        ]
        for fit in conversion.fits
    ]
    headings = ["object", "fitted", "kept", "sticks out", "stands off"]
    lines = [format_table([headings, *rows])] if rows else []
    if conversion.shared:
        lines.append(f"shared with {format_count(conversion.shared, 'linked duplicate')}")
    if conversion.removed:
        lines.append(f"removed {format_count(conversion.removed, 'collider')} from the skin")
    if conversion.adopted:
        lines.append(f"adopted {_shape_counts(conversion.adopted)}")
    return (
        "\n".join(lines)
        or "every object has hitboxes, or colliders that were chosen or made by hand"
    )


class CollidersCommand(Command):
    """`hitscan colliders`: fit and adopt colliders, and save the scene."""

    name = "colliders"
    summary = "give a scene's objects colliders, and save it as a .blend file"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        """Add the options that choose the objects and the shapes to fit."""
        flags.add_out(parser, "OUT.blend", may_be_input=True)
        flags.add_names(parser, "--object", "only this object", dest="objects")
        meaning = "what to fit (default: the shape that was last chosen for each prop, or auto)"
        flags.add_choice(parser, "--shape", _SHAPES, meaning)
        meaning = f"what gets shapes of its own {_DEFAULT}"
        flags.add_choice(parser, "--per", _TARGETS, meaning, default="object")
        flags.add_adopt(parser, "yes", default=True)
        meaning = f"the most in one hull {_DEFAULT}"
        flags.add_count(parser, "--max-vertices", meaning, default=defaults.DEFAULT_MAX_VERTICES)
        flags.add_choice(parser, "--dop", _DOPS, f"the faces of a dop {_DEFAULT}", default="18")
        meaning = "with --per bone: a smaller hitbox is left to the bone's parent"
        flags.add_number(parser, "--min-size", "METRES", meaning, default=0.0)

        auto = parser.add_argument_group("for auto and thorough")
        meaning = f"how closely auto follows the mesh {_DEFAULT}"
        flags.add_choice(
            auto, "--detail", defaults.DETAILS, meaning, default=defaults.DEFAULT_DETAIL
        )
        meaning, choices = f"what simple makes of stairs {_DEFAULT}", defaults.STAIRS_SHAPES
        flags.add_choice(auto, "--stairs", choices, meaning, default=choices[0])
        meaning = "how far collision may be from what is seen (default: by each prop's size)"
        flags.add_number(auto, "--tolerance", "METRES", meaning)
        usual, fine = defaults.DEFAULT_MAX_SHAPES, defaults.MAX_SHAPES_BY_DETAIL["fine"]
        meaning = f"the most on one prop (default: {usual}, or {fine} with --detail fine)"
        flags.add_count(auto, "--max-shapes", meaning)

        voxels = parser.add_argument_group("for voxels")
        meaning = f"the side of a cell {_DEFAULT}"
        flags.add_number(
            voxels, "--cell-size", "METRES", meaning, default=defaults.DEFAULT_CELL_SIZE
        )
        voxels.add_argument("--solid", action="store_true", help="fill the inside too")
        voxels.add_argument("--cells", action="store_true", help="list the solid cells")

    def features(self, options: argparse.Namespace) -> Features:
        """Return the features of the fit that the options ask for."""
        settings = _fit_options(options)
        return jobs.colliders.features.for_fitting(settings.shape, settings.per)

    def output_suffix(self, options: argparse.Namespace) -> str:
        """Return ".blend", since each file is saved as one."""
        return ".blend"

    def run(self, options: argparse.Namespace) -> CommandResult:
        """Open the file, give its objects colliders, and save it."""
        settings = _fit_options(options)
        jobs.common.files.check_output(options.out, options.file, overwrite=options.overwrite)
        progress = ProgressLines()
        warnings = jobs.common.files.open_scene(options.file, options.frame)
        chosen = jobs.common.files.objects_named(options.objects) if options.objects else None
        conversion = complete(
            jobs.colliders.conversion.convert_in_steps(chosen, settings), progress
        )
        if not (conversion.fits or conversion.adopted or conversion.skipped):
            for warning in warnings:
                log_problem("warning", warning)
            reasons = conversion.warnings or [f"{options.file} has no visible object with faces"]
            raise InputError("no collider could be made: " + "; ".join(reasons))
        warnings += conversion.warnings
        grids = _grid_entries(conversion.colliders, lists_cells=options.cells)
        jobs.common.files.save_file(options.out)
        document = {
            "grids": grids,
            "colliders": list(map(_collider_entry, conversion.colliders)),
            "adopted": list(map(_collider_entry, conversion.adopted)),
            "objects": [
                {"object": fit.prop.name, "shapes": len(fit.colliders), "kept": fit.kept}
                | dataclasses.asdict(fit.error)
                for fit in conversion.fits
            ],
            "shared": conversion.shared,
            "removed": conversion.removed,
            "out": str(options.out),
        }
        lines = [_text(conversion), *map(_grid_text, grids), f"saved {printable(str(options.out))}"]
        return CommandResult("\n".join(lines), document, warnings, written=[options.out])
