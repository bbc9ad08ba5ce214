"""Measure Hitscan beside its peers. The exit status is 1 if any answer was wrong."""

import argparse
import platform
import sys
from pathlib import Path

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
    lighting,
    lines,
    scaling,
    sky,
    startup,
    sweeps,
    voxels,
    walking,
)
from .report import Report

BENCHMARKS = {
    "lines": lines.run,
    "sweeps": sweeps.run,
    "agreement": agreement.run,
    "scaling": scaling.run,
    "startup": startup.run,
    "fitting": fitting.run,
    "coacd": fitting.run_beside_coacd,
    "bodies": bodies.run_all,
    "voxels": voxels.run,
    "sky": sky.run,
    "lighting": lighting.run,
    "dragging": dragging.run,
    "walking": walking.run,
    "faults": faults.run,
    "batch": batch.run,
}
ONLY_IF_NAMED = set(BENCHMARKS) - {"lines", "sweeps", "agreement", "scaling", "startup"}


def main() -> int:
    """Run the chosen benchmarks, and print a table for each."""
    parser = argparse.ArgumentParser("benchmark.py", description=__doc__)
    parser.add_argument(
        "files",
        nargs="*",
        type=Path,
        help="levels, or props for fitting; default: the project's own",
    )
    parser.add_argument(
        "--only",
        choices=BENCHMARKS,
        action="append",
        help=f"may be repeated; {', '.join(sorted(ONLY_IF_NAMED))} run only if named",
    )
    options = parser.parse_args()
    report = Report()
    report.say(f"bpy {bpy.app.version_string}, {thread_count()} cores, {platform.machine()}")
    for name in options.only or [name for name in BENCHMARKS if name not in ONLY_IF_NAMED]:
        BENCHMARKS[name](report, options.files or [None])
    return report.finish()


hitscan.register()
try:
    status = main()
finally:
    hitscan.unregister()
sys.exit(status)
