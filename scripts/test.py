"""Run the tests, after installing what they need. Other arguments go to pytest."""

import argparse
import os
import sys

import environments
import wine
from blender import UNSTABLE_VARIABLE
from godot import godot_program


def main() -> int:
    """Run the tests that the command line selects, and return pytest's exit status."""
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--core", action="store_true", help="the core's alone, without bpy")
    choice.add_argument(
        "--bpy", choices=environments.BLENDERS, help="the Blender tests on this bpy"
    )
    choice.add_argument("--app", action="store_true", help="the zip and the wheel, once installed")
    choice.add_argument("--wine", action="store_true", help="in Windows's Python, under Wine")
    choice.add_argument("--godot", action="store_true", help="the exports, in the real Godot")
    parser.add_argument(
        "--unstable", action="store_true", help="with --app: in Debian unstable's Blender"
    )
    options, others = parser.parse_known_args()
    if options.unstable:
        if not options.app:
            parser.error("--unstable goes with --app")
        os.environ[UNSTABLE_VARIABLE] = "1"

    os.chdir(environments.ROOT)
    if options.wine:
        return wine.run_tests(["-o", "testpaths=tests/core tests/blender", *others])
    if options.core:
        name, folders = "core", ["tests/core"]
    elif options.bpy:
        name, folders = options.bpy, ["tests/blender"]
    elif options.app:
        name, folders = "core", ["tests/app"]
    elif options.godot:
        name, folders = environments.default_bpy_version(), ["tests/blender/godot"]
        os.environ["HITSCAN_TEST_GODOT"] = godot_program()
        if not name:
            sys.exit(environments.NO_BPY)
    elif usual := environments.default_bpy_version():
        name, folders = usual, ["tests/core", "tests/blender"]
    else:
        print(f"{environments.NO_BPY}\nUntil then, only the core's tests run.", file=sys.stderr)
        name, folders = "core", ["tests/core"]
    python = environments.ensure_environment(name)
    return environments.run(python, "-m", "pytest", "-o", f"testpaths={' '.join(folders)}", *others)


if __name__ == "__main__":
    sys.exit(main())
