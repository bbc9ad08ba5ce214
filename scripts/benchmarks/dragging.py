"""What Hitscan costs a redraw while a trace is dragged, in the real Blender window."""

import tempfile
from pathlib import Path

import numpy as np

import build
from support.installed import Installation

from .report import Report


def run(report: Report, _paths: list[Path | None]) -> None:
    """Install the zip, and play `dragging_scenario.py`."""
    with tempfile.TemporaryDirectory() as name:
        archive = build.build(build.this_platform(), Path(name))
        seen = Installation(Path(name), archive).play(
            Path(__file__).with_name("dragging_scenario.py")
        )
    report.table(
        f"Dragging a trace among {seen['objects']:,} objects, {seen['triangles']:,} triangles"
    )
    for shape, steps in seen["steps"].items():
        times = np.array([step["seconds"] for step in steps]) * 1e3
        result = f"{np.median(times):.1f} ms (slowest {times.max():.1f} ms)"
        report.row(
            f"{shape.title()}: Hitscan's time for each mouse move",
            result,
            "under 5 ms",
            met=np.median(times) < 5,
        )
        fresh = len({step["distance"] for step in steps})
        report.answer(
            f"{shape.title()}: redraws that gave a new hit",
            f"{fresh}",
            f"{len(steps)}",
            right=fresh == len(steps),
        )
