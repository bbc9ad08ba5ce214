"""Measuring how a job's processor time grows from a tenth of a scene to the whole of it."""

import os
import tempfile
import time
from pathlib import Path
from typing import NamedTuple, TextIO

import bpy

from hitscan.steps import Status

from .scale_cases import JOBS, ScaleScene

MAX_RATIO = 12
"""The most processor time that a job may take on a scene, over that on a tenth of it."""
HEADER = (
    "| Job | Scene | A tenth, s | Whole, s | Ratio | Longest step, s | Its stage |\n"
    "|---|---|---|---|---|---|---|"
)
_WARM_UP_FRACTION = 0.001
"""The fraction of a scene on which a job runs first, so that loading its code is not measured."""


class Timing(NamedTuple):
    """The processor time of one job, and of its longest step, which would hold the window."""

    seconds: float
    """The time of the whole job, with that of any second Blender."""
    longest_step: float
    stage: str
    """The stage that was showing during the longest step."""


def _children_seconds() -> float:
    """Return the processor time of the child processes that have ended."""
    return sum(os.times()[2:4])


def _time_job(job: str, scene: ScaleScene, path: Path) -> Timing:
    """Open the file at `path`, and time a job on it. Converting also saves the file."""
    bpy.ops.wm.open_mainfile(filepath=str(path))
    bpy.context.view_layer.update()
    with tempfile.TemporaryDirectory() as folder:
        started = reported = time.process_time()
        longest, stage, earlier_children = (0.0, ""), "Starting", _children_seconds()

        def report(status: Status) -> None:
            nonlocal longest, reported, stage
            now = time.process_time()
            longest, reported, stage = max(longest, (now - reported, stage)), now, status.stage

        JOBS[job](scene, Path(folder), report)
        report(Status("Done"))
    if job == "convert":
        bpy.ops.wm.save_mainfile(compress=False)
    return Timing(reported - started + _children_seconds() - earlier_children, *longest)


def _build_file(scene: ScaleScene, fraction: float, path: Path) -> Path:
    """Save a fraction of a scene at `path`, and return that."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    scene.build(fraction)
    bpy.ops.wm.save_as_mainfile(filepath=str(path), compress=False)
    return path


def measure_growth(scene: ScaleScene, jobs: list[str], fraction: float, output: TextIO) -> int:
    """Print a table row for each job on a scene, and return how many grew by over `MAX_RATIO`.

    `fraction` is the part of the scene that counts as the whole. Every job but the conversion
    works on the converted scene.
    """
    faults = 0
    with tempfile.TemporaryDirectory() as folder:
        sizes = _WARM_UP_FRACTION, fraction / 10, fraction
        paths = [_build_file(scene, e, Path(folder, f"{n}.blend")) for n, e in enumerate(sizes)]
        for job in dict.fromkeys(["convert", *jobs]):
            _, tenth, whole = (_time_job(job, scene, path) for path in paths)
            ratio = whole.seconds / tenth.seconds
            faults += ratio > MAX_RATIO
            print(
                f"| {job} | {scene.name} | {tenth.seconds:.2f} | {whole.seconds:.2f} | "
                f"{ratio:.1f}{' **FAULT**' if ratio > MAX_RATIO else ''} | "
                f"{whole.longest_step:.2f} | {whole.stage} |",
                file=output,
                flush=True,
            )
    return faults
