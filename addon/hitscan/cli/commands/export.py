"""The `hitscan export` command."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ... import jobs
from ...errors import InputError
from ...formats.export.engines import ENGINES
from ...formats.folder import OutputFolder
from ...jobs.common.features import Features
from ...steps import complete
from ..common import flags
from ..common.command import Command
from ..common.output import ProgressLines, log_line, log_problem
from ..common.results import CommandResult, FileOutcome
from ..common.tables import format_table, printable

if TYPE_CHECKING:
    from ...jobs.export.report import ExportReport


def _text(report: "ExportReport") -> str:
    """Return the text that the command prints: a row for each file, and the other files' paths."""
    rows = [
        [
            str(each.path),
            each.assets[0] if len(each.assets) == 1 else f"{len(each.assets):,} assets",
            ", ".join(f"{amount:,} {kind}" for kind, amount in each.collider_counts.items())
            or "none",
        ]
        for each in report.files
    ]
    table, scene = report.level or (None, None)
    others = {"editor script": report.script, "table of placements": table, "level's scene": scene}
    others["lightmap"] = report.lightmap
    lines = [f"the {what} is {printable(str(path))}" for what, path in others.items() if path]
    lines += [
        f"{printable(str(path))} has {count:,} {'joint' if count == 1 else 'joints'}"
        for path, count in report.joint_counts.items()
        if count
    ]
    lines += [f"the folder also needs {printable(str(path))}" for path in report.shared_files]
    files = format_table([["file", "asset", "colliders"], *rows]) if rows else "nothing was written"
    return "\n".join([files, *lines])


def _name(path: Path | None) -> str | None:
    return str(path) if path else None


def _document(report: "ExportReport") -> dict[str, Any]:
    """Return the dictionary that `hitscan export --json` prints."""
    table, scene = report.level or (None, None)
    files = [
        {"path": str(path), "assets": assets, "shapes": shapes, "scene": _name(own_scene)}
        | {"joints": report.joint_counts[path], "ragdolls": report.ragdolls[path]}
        for path, assets, shapes, own_scene in report.files
    ]
    return {
        "files": files,
        "failed": [{"asset": each.name, "error": each.message} for each in report.failures],
        "script": _name(report.script),
        "shared_files": [*map(str, report.shared_files)],
        "placements": _name(table),
        "level": _name(scene),
        "lightmap": _name(report.lightmap),
        "lightmap_files": [*map(str, report.lightmap_files)],
        "joints": sum(report.joint_counts.values()),
        "lost": [{"kind": e.kind, "object": e.name, "message": e.message} for e in report.losses],
    }


class ExportCommand(Command):
    """`hitscan export`: write a scene's assets for an engine."""

    name = "export"
    summary = "write a scene's assets, with their colliders, for a game engine"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        """Add the options of `hitscan export` to its parser."""
        flags.add_choice(parser, "--engine", tuple(ENGINES), "what to write for", required=True)
        flags.add_out(parser, "FOLDER", may_be_input=False)
        flags.add_names(parser, "--object", "only this object's asset", dest="objects")
        flags.add_adopt(parser, "yes", default=True)
        unable = " or ".join(each.label for each in ENGINES.values() if not each.allows_single_file)
        layouts = parser.add_mutually_exclusive_group()
        layouts.add_argument(
            "--single-file",
            action="store_true",
            help="write one file, named as FILE is, with the assets in their places; "
            f"not for {unable}",
        )
        parser.add_argument(
            "--placements",
            action="store_true",
            help="write each distinct asset once, and a table of where its copies stand",
        )
        parser.add_argument(
            "--player",
            action="store_true",
            help="for Godot: add a scene with the player at the first start, which runs with F5; "
            "it implies --placements unless there is --single-file",
        )
        parser.add_argument(
            "--no-lightmap",
            dest="lightmap",
            action="store_false",
            help="leave out the scene's baked lightmap",
        )
        flags.add_choice(
            layouts,
            "--pivot",
            ("origin", "local", "world"),
            "a file's origin is the asset's, the asset's with its axes, or the scene's "
            "(default: origin)",
            default="origin",
        )
        flags.add_choice(
            parser,
            "--empties",
            ("auto", "asset", "group"),
            "the props under an empty are one asset if they touch, always, or never "
            "(default: auto)",
            default="auto",
        )
        flags.add_choice(
            parser,
            "--round-shapes",
            ("exact", "hull", "godot", "omi"),
            "for Godot: write capsules and cylinders as they are traced, as hulls, or round and "
            "sized as Godot or the OMI specification has them (default: exact)",
        )

    def features(self, options: argparse.Namespace) -> Features:
        """Return the kernel features that exporting any scene may need."""
        features = jobs.export.features
        return *features.ANY_SCENE, *(features.PLAYER if options.player else ())

    def validate(self, options: argparse.Namespace) -> None:
        """Raise `InputError` for options that do not go with each other or with the engine."""
        if options.placements and options.single_file:
            raise InputError("--placements cannot go with --single-file, which places its assets")
        if options.player and not ENGINES[options.engine].has_player:
            raise InputError("--player is for --engine godot alone")
        able = [each.name for each in ENGINES.values() if each.has_round_shapes_option]
        if options.round_shapes and options.engine not in able:
            raise InputError(f"--round-shapes is for --engine {' or '.join(able)} alone")

    def run(self, options: argparse.Namespace) -> CommandResult:
        """Open the input file and export its assets, and return the list of the files written."""
        progress = ProgressLines()
        warnings = jobs.common.files.open_scene(options.file, options.frame)
        if options.adopt:
            warnings += complete(jobs.colliders.conversion.adopt_in_steps(None), progress).warnings
        chosen = jobs.common.files.objects_named(options.objects) if options.objects else None
        settings = jobs.export.exporting.ExportOptions(
            options.engine,
            options.out,
            options.file.stem if options.single_file else None,
            options.pivot,
            options.empties,
            options.round_shapes or "exact",
            source=options.file,
            installs_script=not options.is_batch,
            placements=options.file.stem if options.placements or options.player else None,
            player=options.player,
            lightmap=options.lightmap,
        )
        report = complete(jobs.export.exporting.export_in_steps(chosen, settings), progress)
        errors = [each.message for each in report.failures]
        is_bad_input = not all(each.is_mismatch for each in report.failures)
        written = [*(each.path for each in report.files), *options.out.glob("textures/*")]
        written += [*report.shared_files, *filter(None, report.level or ())]
        written += filter(None, [report.lightmap, *report.lightmap_files])
        warnings += report.warnings
        return CommandResult(
            _text(report), _document(report), warnings, errors, is_bad_input, written=written
        )

    def finish(self, options: argparse.Namespace, outcomes: Sequence[FileOutcome]) -> None:
        """Write each script that the engine needs once for a whole batch.

        Unity would not compile several copies.
        """
        engine = ENGINES[options.engine]
        scripts = (
            ("editor script", engine.install_script, "files"),
            ("lightmap's script", engine.install_lightmap_script, "lightmap"),
        )
        for label, install, field in scripts if options.is_batch else ():
            if install and any(each.document.get(field) for each in outcomes):
                script, warnings = install(OutputFolder(options.out))
                log_line(f"hitscan: the {label} is {script}")
                for warning in warnings:
                    log_problem("warning", warning)
