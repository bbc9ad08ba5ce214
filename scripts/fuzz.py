"""Give every parser damaged and stretched input, and print a table. Any fault fails the run."""

import argparse
import contextlib
import os
import resource
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path
from typing import Any

from environments import run_with_blender

_MOST_SECONDS, _MOST_BYTES = 10, 2 * 2**30
"""Of processor time, for one case; and of data, for the whole process."""
_CASES_TO_A_LONG_ONE = 100


class _TooSlow(BaseException):
    """No parser may catch it."""


def _stop(*_: object) -> None:
    raise _TooSlow


def _row(name: str, parser: Any, options: argparse.Namespace, folder: Path) -> tuple[str, int]:
    """A parser's line of the table, and how many faults it had. Each kind is shown once."""
    from reference.parsers import cases, is_read

    endings, slowest, seen = Counter[str](), 0.0, set()
    long_count = options.cases // _CASES_TO_A_LONG_ONE
    for count, are_long in ((options.cases, False), (long_count, True)):
        for data in cases(parser, count, options.seed, are_long=are_long):
            started = time.process_time()
            signal.setitimer(signal.ITIMER_PROF, _MOST_SECONDS)
            try:
                endings["read" if is_read(parser, data, folder) else "refused"] += 1
            except (Exception, _TooSlow) as error:  # noqa: BLE001 (each is a fault to report)
                endings["fault"] += 1
                frame = traceback.extract_tb(error.__traceback__)[-1]
                kind = f"{name}: {type(error).__name__} at {frame.filename}:{frame.lineno}"
                if kind not in seen:
                    seen.add(kind)
                    print(f"{kind}: {error!s:.200}\n  for {data!r:.600}", file=sys.stderr)
            finally:
                signal.setitimer(signal.ITIMER_PROF, 0)
            slowest = max(slowest, time.process_time() - started)
    amounts = " | ".join(f"{endings[each]:,}" for each in ("read", "refused", "fault"))
    return f"| {name} | {amounts} | {slowest:.2f} s |", endings["fault"]


def _fuzz(options: argparse.Namespace) -> int:
    import bpy  # noqa: F401 (the add-on needs it first)

    import hitscan
    from hitscan.cli.common.output import claim_stdout
    from reference.parsers import IN_BLENDER, PARSERS, samples_of

    hitscan.register()
    signal.signal(signal.SIGPROF, _stop)
    resource.setrlimit(resource.RLIMIT_DATA, (_MOST_BYTES, _MOST_BYTES))
    faults = 0
    with (
        claim_stdout() as output,
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
    ):
        print("| Parser | Read | Refused | Faults | Slowest |\n|---|---|---|---|---|", file=output)
        for name, parser in (PARSERS | IN_BLENDER).items():
            if not options.names or any(each in name for each in options.names):
                parser.read(samples_of(parser)[0], Path(folder))  # compiles, outside the time limit
                row, more = _row(name, parser, options, Path(folder))
                print(row, file=output, flush=True)
                faults += more
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        print(f"\n{faults:,} faults, and a peak of {peak:,} MB.", file=output)
    return int(faults > 0)


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("names", nargs="*", help="only the parsers with these in their names")
    arguments.add_argument("--cases", type=int, default=5000, help="for each parser")
    arguments.add_argument("--seed", type=int, default=1)
    arguments.add_argument("--here", action="store_true", help="this Python has bpy")
    given = arguments.parse_args()
    if not given.here:
        sys.exit(run_with_blender(__file__, "--here", *sys.argv[1:]))
    os._exit(_fuzz(given))  # bpy may hang as Python ends
