"""Measures Hitscan's time in each redraw while a trace is dragged in Blender's real window."""

import tempfile
from pathlib import Path

import numpy as np

from support.installed import Installation, build_for_blender

from .report import BenchmarkReport


def run(report: BenchmarkReport, _paths: list[Path | None]) -> None:
    """Install the zip, play `dragging_scenario.py`, and report the time for each mouse move."""
    with tempfile.TemporaryDirectory() as name:
        archive = build_for_blender(Path(name))
        results = Installation(Path(name), archive).play(
            Path(__file__).with_name("dragging_scenario.py")
        )
    report.start_table(
        f"Dragging a trace among {results['objects']:,} objects, {results['triangles']:,} triangles"
    )
    for shape, steps in results["steps"].items():
        times = np.array([step["seconds"] for step in steps]) * 1e3
        result = f"{np.median(times):.1f} ms (slowest {times.max():.1f} ms)"
        report.add_row(
            f"{shape.title()}: Hitscan's time for each mouse move",
            result,
            "under 5 ms",
            met=np.median(times) < 5,
        )
        distinct_hits = len({step["distance"] for step in steps})
        report.add_check(
            f"{shape.title()}: redraws that gave a new hit",
            f"{distinct_hits}",
            f"{len(steps)}",
            correct=distinct_hits == len(steps),
        )
