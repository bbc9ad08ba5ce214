"""`hitscan check`. Its options are the scene's settings for checks, and default to them."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .. import jobs
from ..defaults import PLAYERS
from ..formats.messages import count
from ..formats.reports.checked import place_of, tally
from ..formats.reports.writing import Checked, require_place, write_report
from .output import Outcome, ProgressLines, Result, printable, table

SUMMARY = "check a level's traces, audit its collision, and walk it"

FEATURES = "lines", "nearest", "sweeps", "walking"

_SETTINGS: dict[str, tuple[Any, str, str]] = {
    "tolerance": (float, "CM", "how far collision may be from what is seen (by each prop's size)"),
    "max_vertices": (int, "N", "the most in one hull (128)"),
    "max_shapes": (int, "N", "the most on one prop (32)"),
    "radius": (float, "METRES", "of the player's capsule"),
    "height": (float, "METRES", "of the player's capsule, from tip to tip"),
    "step_height": (float, "METRES", "the highest ledge that the player climbs"),
    "max_slope": (float, "DEGREES", "the steepest that the player walks up"),
    "spacing": (float, "METRES", "between the places that the walk test tries (0.25)"),
    "channel": (str, "NAME", "that the player is swept on (Pawn)"),
}
_REPORTS = {
    "html": ("html", "write a page with a picture of each finding"),
    "junit": ("junit", "write JUnit XML, for a build server"),
    "json_file": ("json", "write the findings as JSON"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The command's own options."""
    switch = argparse.BooleanOptionalAction
    for name, (_, meaning) in _REPORTS.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=Path, metavar="PATH", help=meaning)
    parser.add_argument("--strict", action="store_true", help="fail on warnings too")
    parser.add_argument("--match-unreal", action=switch, help="in place of the scene's setting")
    parser.add_argument("--ini", type=Path, metavar="FILE", help="a project's DefaultEngine.ini")
    parser.add_argument("--audit", action=switch, help="compare the colliders with the meshes")
    parser.add_argument("--walk", action=switch, help="walk the level from its start markers")
    for kind in ("start", "goal"):
        parser.add_argument(
            f"--{kind}",
            type=float,
            nargs=3,
            action="append",
            default=[],
            metavar=("X", "Y", "Z"),
            help=f"add a {kind} marker; may be repeated",
        )
    parser.add_argument(
        "--player", type=str.lower, choices=PLAYERS, help="whose sizes to take (unreal)"
    )
    for name, (kind, unit, meaning) in _SETTINGS.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=kind, metavar=unit, help=meaning)


def _reports(options: argparse.Namespace) -> list[tuple[str, Path]]:
    return [
        (kind, path) for name, (kind, _) in _REPORTS.items() if (path := getattr(options, name))
    ]


def before(options: argparse.Namespace) -> None:
    """Refuse a report that cannot be written."""
    for kind, path in _reports(options):
        require_place(kind, path)


def _text(document: dict[str, Any]) -> str:
    rows = [
        [
            "accepted" if each["accepted"] else each["severity"],
            each["title"],
            f"{each['message']} ({place})" if (place := place_of(each)) else each["message"],
        ]
        for each in document["findings"]
    ]
    lines, walk = [table(rows), ""] if rows else [], document["walk"]
    if document["audited"]:
        lines.append(f"audited {count(document['audited'], 'object')}")
    lines.append(f"walked {walk['area']:,.0f} m²" if walk else "the walk test was not run")
    lines += [
        f"reached '{printable(each['name'])}' in {each['length']:,.1f} m"
        for each in (walk["goals"] if walk else ())
    ]
    if traces := sum(each.startswith("trace") for each in document["passes"]):
        lines.append(f"{count(traces, 'trace')} as expected")
    return "\n".join(
        [*lines, f"{'passed' if document['passed'] else 'FAILED'}: {tally(document['counts'])}"]
    )


def run(options: argparse.Namespace) -> Result:
    """Open the file, and check it."""
    warnings = jobs.files.open_despite_faults(options.file, options.frame)
    warnings += jobs.files.take_rules(options.ini, options.match_unreal)
    given = {"use_audit": options.audit, "use_walk": options.walk, "player": options.player}
    jobs.checks.running.take_options(
        given | {name: getattr(options, name) for name in _SETTINGS}, options.start, options.goal
    )
    results = jobs.checks.reports.check_open_file(ProgressLines("checking"))
    failures = results.counts["errors"] + options.strict * results.counts["warnings"]
    document = {"passed": not failures, "strict": options.strict} | jobs.checks.reports.document(
        results
    )
    result = Result(
        _text(document),
        document,
        warnings + results.subject.warnings,
        [f"{count(failures, 'check')} failed"] * bool(failures),
    )
    if options.html:
        result.attachments["pictures"] = jobs.checks.reports.pictures(
            results, ProgressLines("drawing")
        )
    return result


def _checked(outcome: Outcome) -> Checked:
    return Checked(
        str(outcome.file),
        outcome.status != 0,
        outcome.document,
        outcome.error,
        outcome.seconds,
        lambda: outcome.attachments.get("pictures", []),
    )


def finish(options: argparse.Namespace, outcomes: Sequence[Outcome]) -> None:
    """Write each report, for all the files together."""
    for kind, path in _reports(options):
        write_report(kind, path, [*map(_checked, outcomes)])
