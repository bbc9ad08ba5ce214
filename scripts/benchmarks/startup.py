"""Times the first use of Hitscan in the real Blender, with an empty kernel cache and a full one."""

import json
import tempfile
from pathlib import Path
from typing import Any

from support.installed import SMALL_SCREEN, Installation, build_for_blender

from .report import BenchmarkReport

_SCENARIO = Path(__file__).with_name("startup_scenario.py")
_JOBS = {"trace": "The first trace", "fit": "The first Auto fit", "all": "Compiling everything"}
_MAX_RATIO = 0.6
"""The most time that a first use may take, over that of the baseline."""
_MAX_HOLD_SECONDS = 1


def _in_background(blender: Installation, job: str, cache: str) -> dict[str, Any]:
    """Do a job of the scenario in background mode, with the folder `cache` as the kernel cache."""
    arguments = "--background", "--python-exit-code", "1", "--python", _SCENARIO, "--", job
    process = blender.run(*arguments, HITSCAN_CACHE_DIR=cache)
    process.check_returncode()
    record: dict[str, Any] = json.loads(process.stdout.partition("Record")[2].splitlines()[0])
    return record


def _first_use(blender: Installation, job: str, *, has_window: bool) -> dict[str, Any]:
    """Do a job of the scenario with an empty kernel cache, and return the scenario's record."""
    with tempfile.TemporaryDirectory() as cache:
        if not has_window:
            return _in_background(blender, job, cache)
        blender.simulates_input = False
        # What is compiled while Blender starts goes to another folder, and so gives no head start.
        with tempfile.TemporaryDirectory() as early:
            return blender.play(_SCENARIO, job, cache, screen=SMALL_SCREEN, HITSCAN_CACHE_DIR=early)


def _report_first_uses(
    report: BenchmarkReport, blender: Installation, baseline: Installation | None
) -> None:
    """Report each job's time from an empty cache, beside the baseline's if there is one."""
    holds = []
    for has_window in True, False:
        for job, title in _JOBS.items():
            record = _first_use(blender, job, has_window=has_window)
            holds.append(record.get("longest hold", 0))
            measure = f"{title}, {'in the window' if has_window else 'in background mode'}"
            seconds = record["seconds"]
            if baseline is None:
                report.add_row(measure, f"{seconds:.1f} s")
                continue
            before = _first_use(baseline, job, has_window=has_window)["seconds"]
            result = f"{seconds:.1f} s, which is {seconds / before:.2f} of {before:.1f} s"
            is_met = seconds <= _MAX_RATIO * before
            report.add_row(measure, result, f"at most {_MAX_RATIO}", met=is_met)
    report.add_row(
        "The longest that the window is held meanwhile",
        f"{max(holds):.2f} s",
        f"at most {_MAX_HOLD_SECONDS} s",
        met=max(holds) <= _MAX_HOLD_SECONDS,
    )


def run(report: BenchmarkReport, _paths: list[Path | None], baseline: Path | None) -> None:
    """Report the times of first uses, and that of a later launch.

    `baseline` is the zip of an earlier release, which is then timed in turn with this one.
    """
    report.start_table("Starting")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        blender = Installation(folder / "present", build_for_blender(folder))
        _report_first_uses(report, blender, baseline and Installation(folder / "earlier", baseline))
        launches = [_in_background(blender, "trace", str(folder / "cache")) for _ in range(4)]
    later = min(each["seconds"] for each in launches[1:])
    report.add_row(
        "The first trace of a later launch", f"{later:.2f} s", "at most 2 s", met=later <= 2
    )
