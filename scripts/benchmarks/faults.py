"""Measures whether the checks find faults that are planted in props and levels, and only then."""

from collections.abc import Callable, Iterator
from pathlib import Path

import bpy
import numpy as np

from hitscan import jobs
from hitscan.core import Finding
from hitscan.steps import complete
from reference import faults
from reference.scenes import select

from .levels import open_level
from .report import BenchmarkReport

_LEVEL_SIZE = 30
"""A file counts as a level if an object is larger than this many metres, and else as a prop."""


def _run_checks() -> list[Finding]:
    return complete(jobs.checks.reports.check_open_file()).findings


def _prepare(path: Path | None) -> list[Callable[[], faults.PlantedFault | None]]:
    """Open a file and set it up without faults. Return the functions that plant faults in it.

    A level gets a start and a goal marker, and a prop gets Auto's colliders.
    """
    open_level(path)
    if max(max(each.dimensions) for each in bpy.context.scene.objects) > _LEVEL_SIZE:
        faults.mark_level()
        return faults.LEVEL_FAULTS
    select(*(each for each in bpy.context.scene.objects if each.type == "MESH"))
    bpy.ops.hitscan.convert_to_colliders()
    return faults.PROP_FAULTS


def _trials(path: Path | None) -> Iterator[tuple[str, bool, bool]]:
    """Plant each applicable fault in a fresh copy of a file, and yield the outcome.

    Each outcome holds the fault's name, whether it was found, and whether it was wrongly reported
    before it was planted.
    """
    plants = _prepare(path)
    before = _run_checks()
    for plant_fault in plants:
        _prepare(path)
        if planted := plant_fault():
            yield plant_fault.__name__, planted.is_among(_run_checks()), planted.is_among(before)


def run(report: BenchmarkReport, paths: list[Path | None]) -> None:
    """Report how many planted faults the checks find, one at a time, with the default settings."""
    rows = [(path, *each) for path in paths for each in _trials(path)]
    report.start_table("Planted faults")
    for name in dict.fromkeys(row[1] for row in rows):
        trials = [
            (path, is_found) for path, plant_fault, is_found, _ in rows if plant_fault == name
        ]
        missed = [path.stem if path else "courtyard" for path, is_found in trials if not is_found]
        result = f"{len(trials) - len(missed)} of {len(trials)}"
        result += f"; not {', '.join(missed)}" if missed else ""
        report.add_row(name.replace("_", " ").capitalize(), result)
    recall, false_positives = np.mean([row[2] for row in rows]), sum(row[3] for row in rows)
    report.add_row(
        "Found in the right place", f"{recall:.1%} of {len(rows)}", "95%", met=recall >= 0.95
    )
    report.add_check(
        "Reported there before they were planted",
        str(false_positives),
        "0",
        correct=not false_positives,
    )
