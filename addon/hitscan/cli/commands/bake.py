"""The `hitscan bake` commands."""

import argparse
from pathlib import Path

from ... import jobs
from ...errors import InputError
from ...jobs.common.features import Features
from ...steps import complete
from ..common.command import Command, CommandGroup
from ..common.output import ProgressLines
from ..common.results import CommandResult
from ..common.tables import printable
from .bake_options import FORMATS, SETTINGS, add_bake_arguments, settings_group

_SUMMARIES = {
    "lightmap": "direct and bounced light to atlases, in a .blend or a folder",
    "shadows": "shadow maps to a folder; or with --target, traced soft shadows",
    "occlusion": "ambient occlusion to a .blend, or to a folder of images",
    "probes": "light probes to a .json or a .blend; or with --target, their light",
    "sky": "a Hosek-Wilkie sky to an .exr, its harmonics to a .json, or its world to a .blend",
    "brdf": "the split-sum table to an .exr",
}


def _format(options: argparse.Namespace) -> str:
    """Return the format that a batch writes for each file: --format, or else the one that suits."""
    option = vars(options).get
    if options.format:
        return options.format
    if option("lightmap_uv") or option("target") in {"attribute", "atlas"}:
        return "blend"
    if option("target") == "image":
        return "images"
    return "json" if option("world") else FORMATS[options.kind][0]


def _target(options: argparse.Namespace, *, is_blend: bool) -> str | None:
    """Return what to bake light to, "attribute" or "image", or None if it is not to surfaces."""
    if options.kind == "occlusion":
        return options.target or ("attribute" if is_blend else "image")
    return vars(options).get("target")


class BakeCommand(Command):
    """One kind of `hitscan bake`, such as `hitscan bake sky`."""

    def __init__(self, kind: str, summary: str) -> None:
        self.name, self.summary, self.needs_file = kind, summary, kind not in {"sky", "brdf"}

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        """Add the options of this kind of bake."""
        add_bake_arguments(parser, self.name)

    def features(self, options: argparse.Namespace) -> Features:
        """Return the features of this kind of bake."""
        return jobs.lighting.features.for_bake(self.name)

    def output_suffix(self, options: argparse.Namespace) -> str:
        """Return the suffix of the format that is written, or nothing for a folder of images."""
        chosen = _format(options)
        if (options.kind, chosen) == ("sky", "exr"):
            return "/sky.exr"  # other files go beside it
        return "" if chosen == "images" else f".{chosen}"

    def validate(self, options: argparse.Namespace) -> None:
        """Refuse options that do not go together, or that do not suit --out."""
        suffix = self.output_suffix(options) if options.is_batch else options.out.suffix.lower()
        is_blend, option = suffix == ".blend", vars(options).get
        target = _target(options, is_blend=is_blend)
        if bool(option("eye")) != bool(option("look_at")):
            raise InputError("--camera and --look-at go together")
        if target == "attribute" and not is_blend:
            raise InputError("attributes are kept in the file, so --out must name a .blend")
        if (option("objects") or option("lightmap_uv")) and not (target or self.name == "lightmap"):
            raise InputError("--object and --lightmap-uv go with --target")
        if option("world") and not (options.files and suffix == ".json"):
            raise InputError("--world needs a FILE, and a .json for --out")
        if is_blend and option("sun"):
            raise InputError("a .blend cannot keep --sun; give --elevation and --azimuth")
        is_shadow_maps = options.kind == "shadows" and not target
        if is_blend and (is_shadow_maps or options.kind == "brdf"):
            raise InputError(
                "this bake cannot be kept in a .blend; see --help for what --out takes"
            )

    def run(self, options: argparse.Namespace) -> CommandResult:
        """Open the file, bake, and write the output."""
        is_blend = options.out.suffix.lower() == ".blend"
        options.target = _target(options, is_blend=is_blend)
        if is_blend:
            jobs.common.files.check_output(
                options.out, options.file or Path(), overwrite=options.overwrite
            )
        progress = ProgressLines()
        warnings = jobs.common.files.open_scene(options.file, options.frame)
        values = {
            each.name: (flag, getattr(options, each.name))
            for flag, each in SETTINGS[options.kind].items()
        }
        jobs.lighting.commands.apply_settings(
            values, vars(options).get("splits"), settings_group(options.kind)
        )
        lines, document, written = [], dict[str, object](), []
        for step in complete(jobs.lighting.commands.bake(options), progress):
            lines.append(step.summary)
            document |= step.details
            written += step.files
            warnings += step.warnings
        if is_blend:
            jobs.common.files.save_file(options.out)
            lines.append(f"saved {options.out}")
            written.append(options.out)
        document["files"] = [str(path) for path in written]
        return CommandResult("\n".join(map(printable, lines)), document, warnings, written=written)


BAKE_COMMANDS = CommandGroup(
    "bake",
    "bake a lightmap, shadows, occlusion, light probes, a sky or the BRDF table",
    [BakeCommand(kind, summary) for kind, summary in _SUMMARIES.items()],
)
"""The group that holds a command for each kind of bake."""
