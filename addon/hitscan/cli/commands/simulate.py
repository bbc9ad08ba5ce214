"""The `hitscan simulate` command."""

import argparse
from typing import TYPE_CHECKING

from ... import jobs
from ...errors import InputError
from ...jobs.common.features import Features
from ...scene.physics.settings import GLUE_STRENGTH
from ..common import flags
from ..common.command import Command
from ..common.output import ProgressLines
from ..common.results import CommandResult
from ..common.tables import format_table, format_vector, printable

if TYPE_CHECKING:
    from ...jobs.physics.joints import JointReport
    from ...jobs.physics.simulation_job import BodyReport, SimulationResult

_MAX_ROWS = 20


def _state(body: "BodyReport") -> str:
    return "fallen" if body.has_fallen else "at rest" if body.is_sleeping else "moving"


def _name(body: "BodyReport") -> str:
    if body.bone is not None:
        return f"{body.object}: {body.bone}"
    return body.object if body.instance is None else f"{body.object} [{body.instance}]"


def _joint_lines(joints: "list[JointReport]") -> list[str]:
    """Return a count of the joints, and a table of those that broke, the earliest first."""
    broken = sorted((e for e in joints if e.is_broken), key=lambda each: each.break_seconds or 0)
    count = f"joints: {len(joints):,}, of which {len(broken):,} broke"
    if not broken:
        return [count] if joints else []
    rows = [
        [
            each.name,
            f"{each.break_seconds:.2f} s"
            if each.break_frame is None
            else f"frame {each.break_frame}",
            f"{each.force:.4g} N",
            f"{each.torque:.4g} N m",
        ]
        for each in broken[:_MAX_ROWS]
    ]
    table = format_table([["joint", "broke at", "force", "torque"], *rows])
    return [count, table, *_more(len(broken))]


def _more(count: int) -> list[str]:
    """Return a line about the rows that a table of `count` leaves out, if there are any."""
    return [f"and {count - _MAX_ROWS:,} more, which --json lists"] if count > _MAX_ROWS else []


def _text(result: "SimulationResult") -> str:
    bodies = result.bodies
    rows = [
        [_name(each), _state(each), format_vector(each.position)] for each in bodies[:_MAX_ROWS]
    ]
    lines = [format_table([["object", "state", "position"], *rows])]
    lines += _more(len(bodies)) + _joint_lines(result.joints)
    if result.colliders:
        lines.append(f"colliders made: {result.colliders:,}")
    if result.frames:
        lines.append("baked frames {} to {} in {:,} keys".format(*result.frames, result.keys))
    else:
        ending = "at rest" if result.is_at_rest else "stopped"
        lines.append(f"{ending} after {result.seconds:.2f} s")
    return "\n".join(lines)


class SimulateCommand(Command):
    """`hitscan simulate`: bake or settle rigid bodies, and save the scene."""

    name = "simulate"
    summary = "simulate a scene's rigid bodies, and save keyframes or where they settle"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        """Add the options that choose the bodies and how long to simulate."""
        flags.add_out(parser, "OUT.blend", may_be_input=True)
        meaning = "simulate this prop, in place of FILE's dynamic bodies"
        flags.add_names(parser, "--object", meaning, dest="objects")
        flags.add_names(
            parser, "--collection", "the same, for each of its props", dest="collections"
        )
        meaning = "make this armature, or this mesh's, a ragdoll, unless it is one, and simulate it"
        flags.add_names(parser, "--ragdoll", meaning, dest="ragdolls")
        meaning = "with --ragdoll: follow the animation up to this frame, and take over there"
        parser.add_argument("--ragdoll-frame", type=int, metavar="N", help=meaning)
        length = parser.add_mutually_exclusive_group()
        meaning = "bake this many frames after the first (default: to the scene's last)"
        flags.add_count(length, "--frames", meaning)
        meaning = "drop the bodies, and leave them where they come to rest, with no keyframes"
        length.add_argument("--settle", action="store_true", help=meaning)
        meaning = "with --settle: the longest to simulate (default: FILE's, at first 60)"
        flags.add_number(parser, "--time-limit", "SECONDS", meaning)
        meaning = "with --settle: let scattered instances fall one by one (default: yes)"
        flags.add_switch(parser, "--separate-instances", meaning)
        meaning = "objects with no rigid body and no Motion are obstacles"
        flags.add_switch(parser, "--plain-meshes-collide", f"{meaning} (default: as FILE says)")
        meaning = "first join the props of this collection or parent into a chain, hung by its top"
        flags.add_names(parser, "--chain", meaning)
        meaning = "first glue the shards of this collection or parent where they touch"
        flags.add_names(parser, "--glue", meaning)
        meaning = f"with --glue: how many times its weight it bears (default: {GLUE_STRENGTH:g})"
        flags.add_number(parser, "--glue-strength", "TIMES", meaning)
        meaning = "force fields also move dynamic props that have no active rigid body"
        flags.add_switch(parser, "--fields-move-all", f"{meaning} (default: as FILE says)")

    def features(self, options: argparse.Namespace) -> Features:
        """Return the features of a simulation."""
        return jobs.physics.features.SIMULATION

    def output_suffix(self, options: argparse.Namespace) -> str:
        """Return ".blend", since each file is saved as one."""
        return ".blend"

    def validate(self, options: argparse.Namespace) -> None:
        """Refuse the options of --settle without it, and --frames below 1."""
        if options.time_limit is not None and not options.settle:
            raise InputError("--time-limit goes with --settle; a bake is as long as --frames says")
        if options.separate_instances is not None and not options.settle:
            raise InputError("--separate-instances goes with --settle; a bake moves whole objects")
        if options.glue_strength is not None and not options.glue:
            raise InputError("--glue-strength goes with --glue")
        if options.ragdoll_frame is not None and (options.settle or not options.ragdolls):
            raise InputError("--ragdoll-frame goes with --ragdoll and a bake, not with --settle")
        if options.frames is not None and options.frames < 1:
            raise InputError(f"--frames must be at least 1, not {options.frames}")

    def run(self, options: argparse.Namespace) -> CommandResult:
        """Open the file, simulate it, and save it."""
        jobs.common.files.check_output(options.out, options.file, overwrite=options.overwrite)
        progress = ProgressLines()
        warnings = jobs.common.files.open_scene(options.file, options.frame)
        if options.plain_meshes_collide is not None:
            jobs.physics.simulation_job.set_plain_meshes_collide(options.plain_meshes_collide)
        if options.fields_move_all is not None:
            jobs.physics.simulation_job.set_fields_move_all(options.fields_move_all)
        is_chosen = options.objects or options.collections
        chosen = (
            jobs.physics.simulation_job.find_objects(options.objects, options.collections)
            if is_chosen
            else None
        )
        joined, join_warnings = jobs.physics.joining.groups.join_groups(
            options.chain, options.glue, options.glue_strength, progress
        )
        chosen, warnings = chosen if chosen is None else chosen + joined, warnings + join_warnings
        if options.ragdolls:
            named = jobs.common.files.objects_named(options.ragdolls)
            made = jobs.physics.ragdoll_setup.ensure_ragdolls(named, options.ragdoll_frame)
            warnings += made.warnings
            chosen = None if chosen is None else chosen + made.armatures
        if options.settle:
            result = jobs.physics.drop.DropJob(
                chosen,
                options.time_limit,
                separate_instances=options.separate_instances is not False,
            ).run_to_completion(progress)
        else:
            result = jobs.physics.bake.bake_frames(chosen, options.frame, options.frames, progress)
        jobs.common.files.save_file(options.out)
        document = {
            "bodies": [each._asdict() for each in result.bodies],
            "joints": [each._asdict() for each in result.joints],
            "seconds": result.seconds,
            "is_at_rest": result.is_at_rest,
            "frames": result.frames,
            "keys": result.keys,
            "colliders": result.colliders,
            "out": str(options.out),
        }
        text = f"{_text(result)}\nsaved {printable(str(options.out))}"
        return CommandResult(text, document, warnings + result.warnings, written=[options.out])
