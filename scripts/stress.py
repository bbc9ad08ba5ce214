"""Run each job at ten times its usual size and just past each limit, and measure how jobs grow.

In the first table, each case has a process of its own, under a cap on memory and on time. The
second compares each job on three scenes of production size with the same job on a tenth of each.
Linux only.
"""

import argparse
import contextlib
import io
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from environments import run_with_blender

_MAX_SECONDS, _MAX_BYTES = 180, 6 * 2**30
"""The limits on one case's processor time and data segment, including building its input."""
_MAX_REFUSAL_SECONDS = 20
"""The processor time within which an input past a limit must be refused."""


def _processor_seconds() -> float:
    """Return the processor time used so far by this process and its finished children."""
    return sum(os.times()[:4])


def _peak_megabytes() -> int:
    """Return the peak resident memory of this process or of any finished child, in MiB."""
    match = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return max(int(match[1]), resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss) // 1024


def _run_job(job: Any) -> str | None:
    """Run `job`, which is a command line or a function, and return its error message or None."""
    from hitscan.cli.main import run
    from hitscan.errors import InputError

    try:
        if callable(job):
            job()
            return None
    except InputError as error:
        return str(error)
    with contextlib.redirect_stderr(io.StringIO()) as stderr:
        status = run(job.split(), "hitscan")
    return stderr.getvalue().rpartition("hitscan: error: ")[2].strip() if status > 1 else None


def _measure_case(case: Any, result_path: Path) -> None:
    """Build and run a stress case in this process, and write the measurements to `result_path`.

    The file gets the JSON list [processor seconds, peak MiB, error message or null]. Building the
    input is not measured.
    """
    import bpy

    import hitscan

    hitscan.register()
    resource.setrlimit(resource.RLIMIT_DATA, (_MAX_BYTES, _MAX_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (_MAX_SECONDS, _MAX_SECONDS))
    os.chdir(result_path.parent)
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    case.build()
    bpy.ops.wm.save_as_mainfile(filepath=str(Path("in.blend").absolute()), compress=False)
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak memory
    started = _processor_seconds()
    error_message = _run_job(case.job)
    result_path.write_text(
        json.dumps([_processor_seconds() - started, _peak_megabytes(), error_message])
    )


def _run_case(index: int, case: Any) -> tuple[str, bool]:
    """Run a stress case in a child process. Return its table cells and whether it passed."""
    with tempfile.TemporaryDirectory() as folder:
        result_path = Path(folder, "answer.json")
        command = [sys.executable, __file__, "--here", "--child", str(index), result_path]
        process = subprocess.run(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False
        )
        if not result_path.exists():
            sys.stderr.buffer.write(process.stderr)
            return f" | | ended with status {process.returncode}", False
        seconds, megabytes, error_message = json.loads(result_path.read_text())
    is_expected = error_message is None
    if case.expected_error:
        is_expected = (
            case.expected_error in (error_message or "") and seconds < _MAX_REFUSAL_SECONDS
        )
    outcome = "done" if error_message is None else f"refused: {error_message}"
    return f"{seconds:.1f} | {megabytes:,} | {outcome}", is_expected


def _is_chosen(label: str, options: argparse.Namespace) -> bool:
    """Return whether the command line's words choose the table row that starts with `label`."""
    return not options.words or any(each in label for each in options.words)


def _print_cases(options: argparse.Namespace) -> int:
    """Run the chosen stress cases and print their table. Return the number of faults."""
    from support.stress_cases import CASES

    print("| Job | Size | Processor, s | Peak, MB | Outcome |\n|---|---|---|---|---|", flush=True)
    faults = 0
    for index, case in enumerate(CASES):
        if _is_chosen(label := f"{case.name} | {case.size}", options):
            cells, is_expected = _run_case(index, case)
            faults += not is_expected
            print(f"| {label} | {cells}{'' if is_expected else ' **FAULT**'} |", flush=True)
    print()
    return faults


def _print_growth(options: argparse.Namespace) -> int:
    """Measure the chosen jobs' growth and print its table. Return the number of faults."""
    import hitscan
    from hitscan.cli.common.output import claim_stdout
    from support import growth
    from support.scale_cases import JOBS, SCENES

    hitscan.register()
    print(growth.HEADER, flush=True)
    faults = 0
    with claim_stdout() as output:  # Blender's own messages go to standard error
        for scene in SCENES:
            if jobs := [job for job in JOBS if _is_chosen(f"{job} | {scene.name}", options)]:
                faults += growth.measure_growth(scene, jobs, options.fraction, output)
    print()
    return faults


def _main(options: argparse.Namespace) -> int:
    """Run the chosen cases and print the tables. Return 1 if there was a fault, or else 0."""
    import bpy  # noqa: F401 (the cases need it first)

    from hitscan.jobs.common.kernels import compile_everything
    from support.stress_cases import CASES

    if options.child:
        _measure_case(CASES[int(options.child[0])], Path(options.child[1]))
        return 0
    compile_everything()
    faults = (0 if options.growth else _print_cases(options)) + _print_growth(options)
    print(f"{faults:,} faults.", flush=True)
    return int(faults > 0)


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("words", nargs="*", help="only the rows with these in their job or size")
    arguments.add_argument("--growth", action="store_true", help="only the second table")
    arguments.add_argument(
        "--fraction", type=float, default=1, help="shrink the second table's scenes to this part"
    )
    arguments.add_argument("--here", action="store_true", help="this Python has bpy")
    arguments.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    given = arguments.parse_args()
    if not given.here:
        sys.exit(run_with_blender(__file__, "--here", *sys.argv[1:]))
    os._exit(_main(given))  # bpy may hang as Python ends
