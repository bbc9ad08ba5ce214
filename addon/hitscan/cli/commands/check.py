"""The `hitscan check` command. Its options are the scene's check settings, and default to them."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ... import jobs
from ...defaults import (
    AUDIT_MAX_SHAPES,
    AUDIT_MAX_VERTICES,
    DEFAULT_SPACING,
    GODOT_PHYSICS,
    PLAYER_PRESETS,
)
from ...errors import InputError
from ...formats.reports.checked import format_finding_counts, format_location
from ...formats.reports.folding import fold_findings, severity_of
from ...formats.reports.writing import CheckedFile, validate_report_path, write_report
from ...jobs.checks.godot.program import find_program
from ...jobs.common.features import Features
from ...steps import complete
from ...wording import format_count, format_run
from ..common import flags
from ..common.command import Command
from ..common.output import ProgressLines
from ..common.results import CommandResult, FileOutcome
from ..common.tables import format_table, printable

_SETTINGS = (
    *("use_audit", "tolerance", "max_vertices", "max_shapes", "use_walk", "player"),
    *("radius", "height", "step_height", "max_slope", "spacing", "channel"),
    *("rules", "use_jump", "jump_height", "crouch_height", "speed", "safe_fall"),
)
"""The properties that options set, in order: a player preset before the sizes that change it."""

REPORTS = {
    "html": ("html", "write a page with a picture of each finding"),
    "junit": ("junit", "write JUnit XML, for a build server"),
    "json_file": ("json", "write the findings as JSON"),
}
"""For each option that names a report: the report's format, and the option's help."""


def _add_settings(group: flags.Group) -> None:
    flags.add_switch(group, "--audit", "compare the colliders with the meshes", dest="use_audit")
    meaning = "how far collision may be from what is seen (by each prop's size)"
    flags.add_number(group, "--tolerance", "METRES", meaning)
    flags.add_count(group, "--max-vertices", f"the most in one hull ({AUDIT_MAX_VERTICES})")
    flags.add_count(group, "--max-shapes", f"the most on one prop or bone ({AUDIT_MAX_SHAPES})")
    flags.add_switch(group, "--walk", "walk the level from its start markers", dest="use_walk")
    flags.add_choice(group, "--player", PLAYER_PRESETS, "whose sizes to take (unreal)")
    flags.add_number(group, "--radius", "METRES", "of the player's capsule")
    flags.add_number(group, "--height", "METRES", "of the player's capsule, from tip to tip")
    flags.add_number(group, "--step-height", "METRES", "the highest ledge that the player walks up")
    flags.add_number(group, "--max-slope", "DEGREES", "the steepest that the player walks up")
    flags.add_switch(group, "--jump", "let the player jump as its engine's does", dest="use_jump")
    flags.add_number(
        group, "--jump-height", "METRES", "how far a jump lifts the player; 0 for none"
    )
    flags.add_number(group, "--crouch-height", "METRES", "of the crouched capsule; 0 for no crouch")
    flags.add_number(group, "--speed", "M/S", "the player's walking speed (its engine's)")
    flags.add_number(group, "--safe-fall", "METRES", "the greatest drop that is taken; 0 for any")
    flags.add_choice(
        group, "--rules", ("auto", *PLAYER_PRESETS), "whose controller to follow (auto)"
    )
    meaning = f"between the places that the walk test tries ({DEFAULT_SPACING})"
    flags.add_number(group, "--spacing", "METRES", meaning)
    group.add_argument("--channel", metavar="NAME", help="that the player is swept on (Pawn)")


def _reports(options: argparse.Namespace) -> list[tuple[str, Path]]:
    """Return (format, path) for each report that the options ask for."""
    return [(kind, path) for name, (kind, _) in REPORTS.items() if (path := getattr(options, name))]


def _row(finding: dict[str, Any]) -> list[str]:
    location, message = format_location(finding), finding["message"]
    text = f"{message} ({location})" if location else message
    return [severity_of(finding), finding["title"], text]


def _agreement(tally: dict[str, int], name: str) -> str:
    """Return a line that says how many rays or sweeps Godot and Hitscan agree on."""
    grazing = f", and {tally['grazing']:,} more only graze" if tally["grazing"] else ""
    return f"{tally['agreed']:,} of {tally['fired']:,} {name} agree{grazing}"


def _run_text(run: dict[str, Any]) -> str:
    """Return the length, the time and the moves of a path's or a route's JSON entry."""
    return format_run(run["length"], run["duration"], len(run["jumps"]), len(run["crouches"]))


def _text(document: dict[str, Any]) -> str:
    """Return the text that the command prints for the JSON document of its results."""
    rows = [_row(each) for each in fold_findings(document["findings"]).values()]
    lines = [format_table(rows), ""] if rows else []
    if document["audited"]:
        lines.append(f"audited {format_count(document['audited'], 'object')}")
    if walk := document["walk"]:
        lines.append(f"walked {walk['area']:,.0f} m²")
        lines += [
            f"reached '{printable(goal['name'])}' in {_run_text(goal)}" for goal in walk["goals"]
        ]
    else:
        lines.append("the walk test was not run")
    lines += [
        f"finished '{printable(route['name'])}' in {_run_text(route)}"
        for route in document["routes"]
        if route["arrived"]
    ]
    if godot := document["godot"]:
        lines.append(f"Godot {godot['version']}, with {GODOT_PHYSICS[godot['physics']]}:")
        lines += [f"  {_agreement(godot[name], name)}" for name in ("rays", "sweeps")]
        if (paths := godot["paths"])["replayed"]:
            lines.append(f"  {paths['arrived']:,} of {paths['replayed']:,} paths arrive")
    if traces := sum(each.startswith("trace") for each in document["passes"]):
        lines.append(f"{format_count(traces, 'trace')} as expected")
    verdict = "passed" if document["passed"] else "FAILED"
    return "\n".join([*lines, f"{verdict}: {format_finding_counts(document['counts'])}"])


def _checked(outcome: FileOutcome) -> CheckedFile:
    return CheckedFile(
        str(outcome.file),
        outcome.status != 0,
        outcome.document,
        outcome.error,
        outcome.seconds,
        lambda: outcome.attachments().get("pictures", []),
    )


class CheckCommand(Command):
    """`hitscan check`: check a level, and write reports on all the files together."""

    name = "check"
    summary = "check a level's traces, audit its collision, and walk it"
    report_options = tuple(REPORTS)

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        """Add the options for reports, markers, collision rules and check settings."""
        for name, (_, meaning) in REPORTS.items():
            parser.add_argument(
                f"--{name.replace('_', '-')}", type=Path, metavar="PATH", help=meaning
            )
        parser.add_argument("--strict", action="store_true", help="fail on warnings too")
        parser.add_argument(
            "--godot", metavar="PROGRAM", help="also export the scene, and compare it in this Godot"
        )
        meaning = "the physics engine for --godot (default: jolt)"
        flags.add_choice(parser, "--godot-physics", tuple(GODOT_PHYSICS), meaning)
        flags.add_points(parser, "--start", "add a start marker")
        flags.add_points(parser, "--goal", "add a goal marker")
        flags.add_collision_rules(parser)
        _add_settings(flags.add_settings_group(parser))

    def features(self, options: argparse.Namespace) -> Features:
        """Return the features of every check, since any file may ask for any."""
        return jobs.checks.features.ANY_SCENE

    def validate(self, options: argparse.Namespace) -> None:
        """Refuse a report that cannot be written, and a Godot that is not there."""
        if options.godot is not None:
            find_program(options.godot)
        elif options.godot_physics:
            raise InputError("--godot-physics goes with --godot PROGRAM")
        for kind, path in _reports(options):
            validate_report_path(kind, path)

    def run(self, options: argparse.Namespace) -> CommandResult:
        """Open the file and check it. For --html, the result carries the findings' pictures."""
        progress = ProgressLines()
        warnings = jobs.common.files.open_scene(options.file, options.frame)
        warnings += jobs.channels.editing.apply_collision_rules(options.ini, options.match_unreal)
        given = {name: getattr(options, name) for name in _SETTINGS}
        jobs.checks.scene_checks.apply_options(given, options.start, options.goal)
        reports = jobs.checks.reports
        checking = reports.check_open_file(
            options.godot, options.godot_physics or "jolt", adopts=True
        )
        results = complete(checking, progress)
        failures = results.counts["errors"] + (results.counts["warnings"] if options.strict else 0)
        document = {"passed": not failures, "strict": options.strict} | reports.results_document(
            results
        )
        errors = [f"{format_count(failures, 'check')} failed"] if failures else []
        result = CommandResult(
            _text(document), document, warnings + results.subject.warnings, errors
        )
        if options.html:
            result.attachments["pictures"] = complete(reports.render_pictures(results), progress)
        return result

    def finish(self, options: argparse.Namespace, outcomes: Sequence[FileOutcome]) -> None:
        """Write each report that was asked for, on all the files together."""
        for kind, path in _reports(options):
            write_report(kind, path, [*map(_checked, outcomes)])
