"""Call Hitscan's operators at random in the real window, among edits, undo, saving and reloading.

It fails on a crash, on an exception anywhere, and on a stale hit. The log lists every step.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import environments
from environments import ROOT


def main() -> int:
    """Play one random run and print its summary. Return 1 if the run failed, or else 0."""
    from support.installed import SMALL_SCREEN, Installation, build_for_blender

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--operators", type=int, default=2000, help="how many of Hitscan's to call")
    parser.add_argument("--file", type=Path, help="a .blend file to run on, which is not changed")
    options = parser.parse_args(sys.argv[2:])
    log = ROOT / "build" / f"random_run_{options.seed}.log"
    with tempfile.TemporaryDirectory() as name:
        blender = Installation(Path(name), build_for_blender(Path(name)))
        blender.is_economical = True
        blender.time_limit = None
        print(f"The steps are in {log}", flush=True)
        scenario = ROOT / "tests" / "app" / "common" / "random_run_scenario.py"
        try:
            arguments = [str(options.seed), str(options.operators), log]
            arguments += [options.file.resolve()] if options.file else []
            results = blender.play(scenario, *arguments, screen=SMALL_SCREEN)
        except RuntimeError:
            print(*log.read_text().splitlines()[-30:], "It did not reach its end.", sep="\n")
            return 1
    exceptions = log.read_text().count("Traceback")
    print(json.dumps(results["summary"] | {"exceptions": exceptions}, indent=2, sort_keys=True))
    return int(exceptions > 0)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--ready"]:
        sys.exit(main())
    sys.exit(
        environments.run(
            environments.ensure_environment("core"), __file__, "--ready", *sys.argv[1:]
        )
    )
