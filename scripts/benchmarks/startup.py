"""Times the first trace in a new process, with an empty kernel cache and with a full one."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from .report import BenchmarkReport

_FIRST_TRACE = """
import time, bpy, hitscan
started = time.perf_counter()
hitscan.register()
registered = time.perf_counter()
assert bpy.context.scene.hitscan.world().trace((0, 0, 5), (0, 0, 0)).distance == 4
print(registered - started, time.perf_counter() - registered)
hitscan.unregister()
"""


def _launch(cache: str) -> tuple[float, float]:
    """Return the seconds that `register()` and the first trace take in a new process.

    `cache` is the folder of that process's kernel cache.
    """
    variables = {**os.environ, "HITSCAN_CACHE_DIR": cache}
    process = subprocess.run(
        [sys.executable, "-c", _FIRST_TRACE], env=variables, capture_output=True, check=True
    )
    register, trace = map(float, process.stdout.split()[:2])
    return register, trace


def _time_full_compile() -> float:
    """Return the seconds that `hitscan --compile` takes with an empty kernel cache."""
    with tempfile.TemporaryDirectory() as cache:
        variables, started = {**os.environ, "HITSCAN_CACHE_DIR": cache}, time.perf_counter()
        command = [sys.executable, "-m", "hitscan", "--compile"]
        subprocess.run(command, env=variables, capture_output=True, check=True)
        return time.perf_counter() - started


def run(report: BenchmarkReport, _paths: list[Path | None]) -> None:
    """Report the start-up time with an empty and a full kernel cache, and a full compile's time."""
    report.start_table("Starting")
    with tempfile.TemporaryDirectory() as cache:
        _, first = _launch(cache)
        register, later = min(_launch(cache) for _ in range(3))
    report.add_row(
        "The first trace after installing", f"{first:.1f} s", "at most 20 s", met=first <= 20
    )
    report.add_row(
        "The first trace of a later launch", f"{later:.2f} s", "at most 2 s", met=later <= 2
    )
    report.add_row("`register()`", f"{register * 1e3:.0f} ms")
    seconds = _time_full_compile()
    report.add_row("Compiling everything", f"{seconds:.0f} s", "at most 180 s", met=seconds <= 180)
