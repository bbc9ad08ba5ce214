"""Measure Hitscan beside its peers. The exit status is 1 if any answer was wrong."""

import argparse
import functools
import platform
import sys
import traceback
from pathlib import Path
from typing import Any

import bpy

import hitscan
from hitscan.core import thread_count

from . import (
    agreement,
    batch,
    bodies,
    dragging,
    faults,
    fitting,
    godot,
    joints,
    lighting,
    lightmaps,
    lines,
    rays,
    replaying,
    scaling,
    shots,
    simple,
    sky,
    startup,
    sweeps,
    voxels,
    walking,
)
from .report import BenchmarkReport

_MAX_PROP_KINDS = 8


def _benchmarks(
    levels: list[Path], props: list[Path], baseline: Path | None = None
) -> dict[str, tuple[Any, list[Any]]]:
    """Return each benchmark's function and the files that it runs on, keyed by its name.

    A benchmark that gets no file builds its own scene.
    """
    return {
        "lines": (lines.run, levels),
        "rays": (rays.run, levels),
        "sweeps": (sweeps.run, levels),
        "bodies": (bodies.run_all, (levels[:1] or [None]) + props[:_MAX_PROP_KINDS]),
        "shots": (shots.run, []),
        "joints": (joints.run, []),
        "lighting": (lighting.run, levels[:1]),
        "lightmaps": (lightmaps.run, levels),
        "startup": (functools.partial(startup.run, baseline=baseline), []),
        "scaling": (scaling.run, []),
        "dragging": (dragging.run, []),
        "playing": (dragging.run_playing, []),
        "walking": (walking.run, levels[:2]),
        "character": (walking.run_at_random, levels),
        "replaying": (replaying.run, levels),
        "voxels": (voxels.run, levels[:2]),
        "fitting": (fitting.run, props),
        "simple": (simple.run, props),
        "batch": (batch.run, []),
        "sky": (sky.run, []),
        "agreement": (agreement.run, levels + props),
        "godot": (functools.partial(godot.run, level_count=len(levels)), levels + props),
        "faults": (faults.run, levels[:2] + props),
        "coacd": (fitting.run_beside_coacd, props[:1]),
    }


def main() -> int:
    """Run the chosen benchmarks and print their tables. Return 1 if any answer was wrong."""
    parser = argparse.ArgumentParser("benchmark.py", description=__doc__)
    names = _benchmarks([], [])
    parser.add_argument("levels", nargs="*", type=Path, help="default: our courtyard")
    parser.add_argument("--props", nargs="+", type=Path, default=[], help="default: our own")
    parser.add_argument("--only", nargs="+", choices=names, default=names, help="default: all")
    parser.add_argument(
        "--baseline", type=Path, metavar="ZIP", help="an earlier release, to compare starting with"
    )
    options, report = parser.parse_args(), BenchmarkReport()
    report.print_line(f"bpy {bpy.app.version_string}, {thread_count()} cores, {platform.machine()}")
    for name in options.only:
        run, paths = _benchmarks(options.levels, options.props, options.baseline)[name]
        try:
            run(report, paths or [None])
        except Exception as error:  # noqa: BLE001 (the rest still run)
            traceback.print_exc()
            report.add_check(f"The benchmark `{name}`", f"{error!r}", "ends", correct=False)
    return report.finish()


hitscan.register()
try:
    status = main()
finally:
    hitscan.unregister()
sys.exit(status)
