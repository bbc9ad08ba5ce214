"""`hitscan simulate`."""

import argparse
from typing import Any

from ... import jobs
from ...errors import InputError
from ...jobs.common.features import Features
from ..common import flags
from ..common.command import Command
from ..common.output import ProgressLines
from ..common.results import CommandResult
from ..common.tables import format_table, printable, vector

_MOST_ROWS = 20


def _state(body: Any) -> str:
    return "fallen" if body.has_fallen else "at rest" if body.is_sleeping else "moving"


def _text(outcome: Any) -> str:
    bodies = outcome.bodies
    rows = [[each.object, _state(each), vector(each.position)] for each in bodies[:_MOST_ROWS]]
    lines = [format_table([["object", "state", "position"], *rows])]
    if len(bodies) > _MOST_ROWS:
        lines.append(f"and {len(bodies) - _MOST_ROWS:,} more, which --json lists")
    if outcome.colliders:
        lines.append(f"colliders made: {outcome.colliders:,}")
    if outcome.frames:
        lines.append("baked frames {} to {} in {:,} keys".format(*outcome.frames, outcome.keys))
    else:
        ending = "at rest" if outcome.is_at_rest else "stopped"
        lines.append(f"{ending} after {outcome.seconds:.2f} s")
    return "\n".join(lines)


class SimulateCommand(Command):
    """`hitscan simulate`: bake or settle rigid bodies, and save the scene."""

    name = "simulate"
    summary = "simulate a scene's rigid bodies, and save keyframes or where they settle"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        """The command's own options."""
        flags.add_out(parser, "OUT.blend", may_be_input=True)
        meaning = "simulate this prop, in place of FILE's dynamic bodies"
        flags.add_names(parser, "--object", meaning, dest="objects")
        flags.add_names(
            parser, "--collection", "the same, for each of its props", dest="collections"
        )
        length = parser.add_mutually_exclusive_group()
        meaning = "bake this many frames after the first (default: to the scene's last)"
        flags.add_count(length, "--frames", meaning)
        meaning = "drop the bodies, and leave them where they come to rest, with no keyframes"
        length.add_argument("--settle", action="store_true", help=meaning)
        meaning = "with --settle: the longest to simulate (default: FILE's, at first 60)"
        flags.add_number(parser, "--time-limit", "SECONDS", meaning)

    def features(self, options: argparse.Namespace) -> Features:
        """Return the features of a simulation."""
        return jobs.physics.features.SIMULATION

    def output_suffix(self, options: argparse.Namespace) -> str:
        """What follows each file's name in a batch's --out."""
        return ".blend"

    def validate(self, options: argparse.Namespace) -> None:
        """Refuse options that suit no file."""
        if options.time_limit is not None and not options.settle:
            raise InputError("--time-limit goes with --settle; a bake is as long as --frames says")
        if options.frames is not None and options.frames < 1:
            raise InputError(f"--frames must be at least 1, not {options.frames}")

    def run(self, options: argparse.Namespace) -> CommandResult:
        """Open the file, simulate it and save."""
        jobs.common.files.check_output(options.out, options.file, overwrite=options.overwrite)
        warnings = jobs.common.files.open_scene(options.file, options.frame)
        is_chosen = options.objects or options.collections
        chosen = (
            jobs.physics.simulation_job.named(options.objects, options.collections)
            if is_chosen
            else None
        )
        lines: dict[str, ProgressLines] = {}

        def progress(doing: str, share: float) -> None:
            lines.setdefault(doing, ProgressLines(doing.lower()))(share)

        if options.settle:
            outcome = jobs.physics.drop.DropJob(chosen, options.time_limit).run_to_completion(
                progress
            )
        else:
            outcome = jobs.physics.bake.bake_frames(chosen, options.frame, options.frames, progress)
        jobs.common.files.save_file(options.out)
        document = {
            "bodies": [each._asdict() for each in outcome.bodies],
            "seconds": outcome.seconds,
            "is_at_rest": outcome.is_at_rest,
            "frames": outcome.frames,
            "keys": outcome.keys,
            "colliders": outcome.colliders,
            "out": str(options.out),
        }
        text = f"{_text(outcome)}\nsaved {printable(str(options.out))}"
        return CommandResult(text, document, warnings + outcome.warnings, written=[options.out])
