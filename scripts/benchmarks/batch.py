"""Times `hitscan colliders` on a batch of small files, with one job and with two."""

import json
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from .report import BenchmarkReport

_FILES, _FEW = 100, 10
_CORNERS = [(x, y, z) for x in (0, 1) for y in (0, 1) for z in (0, 1)]
_FACES = "f 1 2 4 3\nf 5 7 8 6\nf 1 5 6 2\nf 3 4 8 7\nf 1 3 7 5\nf 2 6 8 4\n"
_SAMPLING_SECONDS = 0.1


class _BatchMeasurement(NamedTuple):
    """The measurements and the results of one batch command."""

    seconds: float
    megabytes: float
    """The peak resident memory of the parent process."""
    compiled: list[str]
    """The lines of standard error that announce the compilation of a kernel."""
    files: list[dict[str, Any]]


def _write_crates(folder: Path, count: int) -> Path:
    """Create `folder` with `count` OBJ files of one box each, and return the folder."""
    folder.mkdir()
    for index in range(count):
        vertices = "".join(f"v {x * (1 + index / count)} {y} {z}\n" for x, y, z in _CORNERS)
        (folder / f"{index:03}.obj").write_text(f"o Crate{index}\n{vertices}{_FACES}")
    return folder


def _run_batch(folder: Path, jobs: int) -> _BatchMeasurement:
    """Fit boxes to the files of `folder`, `jobs` files at a time, and return the measurements."""
    command = [sys.executable, "-m", "hitscan", "colliders", folder, "--shape=box", "--json"]
    command += [f"--out={folder}-{jobs}", f"--jobs={jobs}", "--threads=1"]
    variables = {**os.environ, "HITSCAN_CACHE_DIR": str(folder.with_name("cache"))}
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        started, peak_rss = time.perf_counter(), 0
        parent = psutil.Popen(command, env=variables, stdout=out, stderr=err)
        while True:
            peak_rss = max(peak_rss, parent.memory_info().rss)
            try:
                parent.wait(_SAMPLING_SECONDS)
                break
            except psutil.TimeoutExpired:
                continue
        seconds = time.perf_counter() - started
        out.seek(0)
        err.seek(0)
        compiled = [line for line in err if line.startswith("Hitscan is compiling")]
        return _BatchMeasurement(seconds, peak_rss / 1e6, compiled, json.load(out)["files"])


def _is_correct(run: _BatchMeasurement) -> bool:
    """Return whether a batch gave each crate, and nothing else, one box that encloses it."""
    fits = [fit for each in run.files for fit in (each["result"] or {}).get("objects", ())]
    found = [(fit["object"], fit["shapes"], fit["worst_stick_out"] < 1e-4) for fit in fits]
    return found == [(f"Crate{index}", 1, True) for index in range(_FILES)]


def run(report: BenchmarkReport, _paths: list[Path | None]) -> None:
    """Report a batch's speed-up, compilations, memory and resuming.

    A few files run first, with an empty kernel cache. Then many files run with that cache.
    """
    report.start_table(f"A batch of {_FILES} small files, at one thread a job")
    with tempfile.TemporaryDirectory() as name:
        few = _run_batch(_write_crates(Path(name, "few"), _FEW), 2)
        folder = _write_crates(Path(name, "many"), _FILES)
        one, two, again = _run_batch(folder, 1), _run_batch(folder, 2), _run_batch(folder, 2)
        kernels = len([*Path(name, "cache").glob("*/*.kernel")])
    ratio, growth = two.seconds / one.seconds, two.megabytes / few.megabytes
    compilations = sum(len(each.compiled) for each in (few, one, two, again))
    skipped = sum(each["skipped"] for each in again.files)
    report.add_row("1 job, 2 jobs", f"{one.seconds:.1f} s, {two.seconds:.1f} s")
    report.add_row("2 jobs against 1", f"{ratio:.2f}", "at most 0.6", met=ratio <= 0.6)
    report.add_row(
        "Compilations, from an empty cache",
        f"{compilations} of {kernels} kernels",
        "each once",
        met=compilations == kernels,
    )
    report.add_row(
        f"The parent's memory, for {_FEW} files and for {_FILES}",
        f"{few.megabytes:.1f} MB, {two.megabytes:.1f} MB",
        "within 5%",
        met=growth <= 1.05,
    )
    report.add_row("The same again", f"{again.seconds:.2f} s, {skipped} files skipped")
    correct_runs = sum(map(_is_correct, (one, two, again)))
    report.add_check(
        "Runs that gave every crate its box",
        f"{correct_runs} of 3",
        "all",
        correct=correct_runs == 3,
    )
