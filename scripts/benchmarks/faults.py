"""Faults planted in props and levels: are they found, in the right place, and only when there?"""

from collections.abc import Callable, Iterator
from pathlib import Path

import bpy
import numpy as np

from hitscan import jobs
from hitscan.core import Finding
from reference import faults
from reference.scenes import select

from .levels import open_level
from .report import Report

_LEVEL_SIZE = 30
"""Metres across. A file that holds less is a prop."""


def _findings() -> list[Finding]:
    return jobs.checks.reports.check_open_file(lambda _share: None).findings


def _prepare(path: Path | None) -> list[Callable[[], faults.Planted | None]]:
    """Open a file as a careful artist would leave it. Returns the faults that suit it."""
    open_level(path)
    if max(max(each.dimensions) for each in bpy.context.scene.objects) > _LEVEL_SIZE:
        faults.mark_level()
        return faults.OF_LEVELS
    select(*(each for each in bpy.context.scene.objects if each.type == "MESH"))
    bpy.ops.hitscan.convert_to_colliders()
    return faults.OF_PROPS


def _trials(path: Path | None) -> Iterator[tuple[str, bool, bool]]:
    """For each fault: its name, whether it is found, and whether it was "found" without it."""
    plants = _prepare(path)
    before = _findings()
    for plant in plants:
        _prepare(path)
        if planted := plant():
            yield plant.__name__, planted.is_among(_findings()), planted.is_among(before)


def run(report: Report, paths: list[Path | None]) -> None:
    """One fault at a time, with the default settings."""
    rows = [(path, *each) for path in paths for each in _trials(path)]
    report.table("Planted faults")
    for name in dict.fromkeys(row[1] for row in rows):
        own = [(path, is_found) for path, plant, is_found, _ in rows if plant == name]
        missed = [path.stem if path else "demo" for path, is_found in own if not is_found]
        result = f"{len(own) - len(missed)} of {len(own)}"
        result += f"; not {', '.join(missed)}" if missed else ""
        report.row(name.replace("_", " ").capitalize(), result)
    share, false = np.mean([row[2] for row in rows]), sum(row[3] for row in rows)
    report.row("Found in the right place", f"{share:.1%} of {len(rows)}", "95%", met=share >= 0.95)
    report.answer("Reported there before they were planted", str(false), "0", right=not false)
