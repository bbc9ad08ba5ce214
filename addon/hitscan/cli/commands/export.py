"""The `hitscan export` command."""

import argparse
from collections.abc import Sequence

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
            ("hull", "godot", "omi"),
            "for Godot: write capsules and cylinders as hulls, or sized as Godot or the OMI "
            "specification has them (default: hull)",
        )

    def features(self, options: argparse.Namespace) -> Features:
        """Return the kernel features that exporting any scene may need."""
        return jobs.export.features.ANY_SCENE

    def validate(self, options: argparse.Namespace) -> None:
        """Raise `InputError` if `--round-shapes` is given for an engine that has no such option."""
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
            options.round_shapes or "hull",
            source=options.file,
            installs_script=not options.is_batch,
        )
        report = complete(jobs.export.exporting.export_in_steps(chosen, settings), progress)
        rows = [
            [
                str(each.path),
                each.assets[0] if len(each.assets) == 1 else f"{len(each.assets):,} assets",
                ", ".join(f"{amount:,} {kind}" for kind, amount in each.collider_counts.items())
                or "none",
            ]
            for each in report.files
        ]
        text = (
            format_table([["file", "asset", "colliders"], *rows]) if rows else "nothing was written"
        )
        if report.script:
            text += f"\nthe editor script is {printable(str(report.script))}"
        document = {
            "files": [
                {"path": str(each.path), "assets": each.assets, "shapes": each.collider_counts}
                for each in report.files
            ],
            "failed": [{"asset": each.name, "error": each.message} for each in report.failures],
            "script": report.script and str(report.script),
        }
        errors = [each.message for each in report.failures]
        is_bad_input = not all(each.is_mismatch for each in report.failures)
        written = [*(each.path for each in report.files), *options.out.glob("textures/*")]
        return CommandResult(
            text, document, warnings + report.warnings, errors, is_bad_input, written=written
        )

    def finish(self, options: argparse.Namespace, outcomes: Sequence[FileOutcome]) -> None:
        """Write one editor script for a whole batch, if the engine needs one.

        Unity would not compile several copies.
        """
        install = ENGINES[options.engine].install_script
        if options.is_batch and install and any(each.document.get("files") for each in outcomes):
            script, warnings = install(OutputFolder(options.out))
            log_line(f"hitscan: the editor script is {script}")
            for warning in warnings:
                log_problem("warning", warning)
