"""Run each job at ten times its usual size, and just past each limit, and print a table.

Each case has a process of its own, under a cap on memory and on time. Linux only.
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

_MOST_SECONDS, _MOST_BYTES = 180, 6 * 2**30
"""Of processor time and of data, for one case with the building of its input."""
_QUICK_SECONDS = 20
"""Of processor time. A refusal that takes longer is a fault."""


def _seconds() -> float:
    return sum(os.times()[:4])


def _peak_megabytes() -> int:
    own = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return max(int(own[1]), resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss) // 1024


def _refusal(job: Any) -> str | None:
    """Run a command line, or call a function, and give its error if it has one."""
    from hitscan.cli.main import run
    from hitscan.errors import InputError

    try:
        if callable(job):
            job()
            return None
    except InputError as error:
        return str(error)
    with contextlib.redirect_stderr(io.StringIO()) as said:
        status = run(job.split(), "hitscan")
    return said.getvalue().rpartition("hitscan: error: ")[2].strip() if status > 1 else None


def _measure(case: Any, answer: Path) -> None:
    """In a case's own process. Building the input is not counted."""
    import bpy

    import hitscan

    hitscan.register()
    resource.setrlimit(resource.RLIMIT_DATA, (_MOST_BYTES, _MOST_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (_MOST_SECONDS, _MOST_SECONDS))
    os.chdir(answer.parent)
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    case.build()
    bpy.ops.wm.save_as_mainfile(filepath=str(Path("in.blend").absolute()), compress=False)
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    started = _seconds()
    refusal = _refusal(case.job)
    answer.write_text(json.dumps([_seconds() - started, _peak_megabytes(), refusal]))


def _row(index: int, case: Any) -> tuple[str, bool]:
    """A case's cells in the table, and whether it ended as it should."""
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder, "answer.json")
        line = [sys.executable, __file__, "--here", "--child", str(index), answer]
        ended = subprocess.run(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False)
        if not answer.exists():
            sys.stderr.buffer.write(ended.stderr)
            return f" | | ended with status {ended.returncode}", False
        seconds, megabytes, refusal = json.loads(answer.read_text())
    is_right = refusal is None
    if case.refusal:
        is_right = case.refusal in (refusal or "") and seconds < _QUICK_SECONDS
    outcome = "done" if refusal is None else f"refused: {refusal}"
    return f"{seconds:.1f} | {megabytes:,} | {outcome}", is_right


def _main(options: argparse.Namespace) -> int:
    import bpy  # noqa: F401 (the cases need it first)

    from hitscan.jobs.common.kernels import compile_everything
    from support.stress_cases import CASES

    if options.child:
        _measure(CASES[int(options.child[0])], Path(options.child[1]))
        return 0
    compile_everything()
    print("| Job | Size | Processor, s | Peak, MB | Outcome |\n|---|---|---|---|---|", flush=True)
    faults = 0
    for index, case in enumerate(CASES):
        label = f"{case.name} | {case.size}"
        if not options.words or any(each in label for each in options.words):
            cells, is_right = _row(index, case)
            faults += not is_right
            print(f"| {label} | {cells}{'' if is_right else ' **FAULT**'} |", flush=True)
    print(f"\n{faults:,} faults.", flush=True)
    return int(faults > 0)


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("words", nargs="*", help="only the rows with these in their job or size")
    arguments.add_argument("--here", action="store_true", help="this Python has bpy")
    arguments.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    given = arguments.parse_args()
    if not given.here:
        sys.exit(run_with_blender(__file__, "--here", *sys.argv[1:]))
    os._exit(_main(given))  # bpy may hang as Python ends
