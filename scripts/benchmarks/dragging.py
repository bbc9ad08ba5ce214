"""Measures Hitscan's time in each redraw of Blender's real window, while dragging or playing."""

import tempfile
from pathlib import Path

import numpy as np

from support.installed import Installation, build_for_blender

from .report import BenchmarkReport

_SMALL_SCREEN = 800, 600
"""A screen that Mesa draws often enough for a frame to hold only a few of the player's ticks."""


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


def run_playing(report: BenchmarkReport, _paths: list[Path | None]) -> None:
    """Install the zip, play `playing_scenario.py`, and report the time for each frame."""
    with tempfile.TemporaryDirectory() as name:
        blender = Installation(Path(name), build_for_blender(Path(name)))
        results = blender.play(
            Path(__file__).with_name("playing_scenario.py"), screen=_SMALL_SCREEN
        )
    report.start_table(f"Play Level on {results['triangles']:,} triangles")
    times = np.array(results["frames"]) * 1e3
    report.add_row(
        f"Hitscan's time for each frame, at {len(times) / results['seconds']:.0f} frames a second",
        f"{times.mean():.2f} ms (99% under {np.percentile(times, 99):.1f} ms)",
        "under 2 ms",
        met=times.mean() < 2,
    )
    distance = results["distance"]
    report.add_check("The player has moved", f"{distance:.0f} m", "over 10", correct=distance > 10)
