"""Run the benchmarks, after installing what they need. `--help` lists the options."""

import sys

from environments import run_with_blender

if __name__ == "__main__":
    sys.exit(run_with_blender("-m", "benchmarks", *sys.argv[1:]))
