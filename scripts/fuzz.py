"""Give every parser corrupted and oversized input, and print a table. Any fault fails the run."""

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

_MAX_SECONDS, _MAX_BYTES = 10, 2 * 2**30
"""The limits on one case's processor time, and on the whole process's data segment."""
_CASES_PER_OVERSIZED_CASE = 100


class _ParserTimeout(BaseException):
    """The signal that a case ran out of time.

    It is a BaseException so that no parser catches it.
    """


def _raise_timeout(*_: object) -> None:
    raise _ParserTimeout


def _fuzz_parser(
    name: str, parser: Any, options: argparse.Namespace, folder: Path
) -> tuple[str, int]:
    """Fuzz one parser, and return its row of the Markdown table and its number of faults.

    Each distinct fault is printed once, on standard error.
    """
    from reference.parsers import cases, is_accepted

    outcomes, slowest, reported = Counter[str](), 0.0, set()
    long_count = options.cases // _CASES_PER_OVERSIZED_CASE
    for count, are_long in ((options.cases, False), (long_count, True)):
        for data in cases(parser, count, options.seed, are_long=are_long):
            started = time.process_time()
            signal.setitimer(signal.ITIMER_PROF, _MAX_SECONDS)
            try:
                outcomes["read" if is_accepted(parser, data, folder) else "refused"] += 1
            except (Exception, _ParserTimeout) as error:  # noqa: BLE001 (each is a fault to report)
                outcomes["fault"] += 1
                frame = traceback.extract_tb(error.__traceback__)[-1]
                kind = f"{name}: {type(error).__name__} at {frame.filename}:{frame.lineno}"
                if kind not in reported:
                    reported.add(kind)
                    print(f"{kind}: {error!s:.200}\n  for {data!r:.600}", file=sys.stderr)
            finally:
                signal.setitimer(signal.ITIMER_PROF, 0)
            slowest = max(slowest, time.process_time() - started)
    counts = " | ".join(f"{outcomes[each]:,}" for each in ("read", "refused", "fault"))
    return f"| {name} | {counts} | {slowest:.2f} s |", outcomes["fault"]


def _fuzz(options: argparse.Namespace) -> int:
    """Fuzz the chosen parsers and print the table. Return 1 if there was a fault, or else 0."""
    import bpy  # noqa: F401 (the add-on needs it first)

    import hitscan
    from hitscan.cli.common.output import claim_stdout
    from reference.parsers import BLENDER_PARSERS, PARSERS, samples_of

    hitscan.register()
    signal.signal(signal.SIGPROF, _raise_timeout)
    resource.setrlimit(resource.RLIMIT_DATA, (_MAX_BYTES, _MAX_BYTES))
    faults = 0
    with (
        claim_stdout() as output,
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
    ):
        print("| Parser | Read | Refused | Faults | Slowest |\n|---|---|---|---|---|", file=output)
        for name, parser in (PARSERS | BLENDER_PARSERS).items():
            if not options.names or any(each in name for each in options.names):
                parser.read(samples_of(parser)[0], Path(folder))  # compiles, outside the time limit
                row, parser_faults = _fuzz_parser(name, parser, options, Path(folder))
                print(row, file=output, flush=True)
                faults += parser_faults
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
