"""`hitscan export`."""

import argparse
from collections.abc import Sequence

from ... import jobs
from ...errors import InputError
from ...formats.export.unity_script import add_unity_script
from ...formats.folder import Folder
from ...jobs.common.features import Features
from ..common import flags
from ..common.command import Command
from ..common.output import log_line, log_problem
from ..common.results import CommandResult, FileOutcome
from ..common.tables import format_table, printable


class ExportCommand(Command):
    """`hitscan export`: write a scene's assets for an engine."""

    name = "export"
    summary = "write a scene's assets, with their colliders, for a game engine"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        """The command's own options."""
        engines = "unreal", "godot", "unity", "usd"
        flags.add_choice(parser, "--engine", engines, "what to write for", required=True)
        flags.add_out(parser, "FOLDER", may_be_input=False)
        flags.add_names(parser, "--object", "only this object's asset", dest="objects")
        flags.add_adopt(parser, "yes", default=True)
        layouts = parser.add_mutually_exclusive_group()
        layouts.add_argument(
            "--single-file",
            action="store_true",
            help="write one file, named as FILE is, with the assets in their places; "
            "not for Unreal",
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
        """Return the features of an export."""
        return jobs.export.features.ANY_SCENE

    def validate(self, options: argparse.Namespace) -> None:
        """Refuse options that suit no file."""
        if options.round_shapes and options.engine != "godot":
            raise InputError("--round-shapes is for --engine godot alone")

    def run(self, options: argparse.Namespace) -> CommandResult:
        """Open the file, and export its assets."""
        warnings = jobs.common.files.open_scene(options.file, options.frame)
        if options.adopt:
            warnings += jobs.colliders.conversion.adopt(None).warnings
        chosen = jobs.common.files.objects_named(options.objects) if options.objects else None
        settings = jobs.export.exporting.Options(
            options.engine,
            options.out,
            options.file.stem if options.single_file else None,
            options.pivot,
            options.empties,
            options.round_shapes or "hull",
            source=options.file,
            adds_script=not options.is_batch,
        )
        report = jobs.export.exporting.export(chosen, settings)
        rows = [
            [
                str(each.path),
                each.assets[0] if len(each.assets) == 1 else f"{len(each.assets):,} assets",
                ", ".join(f"{amount:,} {kind}" for kind, amount in each.shapes.items()) or "none",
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
                {"path": str(each.path), "assets": each.assets, "shapes": each.shapes}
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
        """Give a batch one editor script, since Unity would not compile one for each file."""
        is_needed = options.is_batch and options.engine == "unity"
        if is_needed and any(each.document.get("files") for each in outcomes):
            script, warnings = add_unity_script(Folder(options.out))
            log_line(f"hitscan: the editor script is {script}")
            for warning in warnings:
                log_problem("warning", warning)
