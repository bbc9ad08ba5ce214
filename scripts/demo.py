"""Build the tutorial's level, light it, check it and export it for Godot. Writes to demo/."""

import sys

from environments import ROOT, run_with_blender

if __name__ == "__main__":
    sys.exit(run_with_blender(ROOT / "scripts/scenes/demo_picture.py", *(sys.argv[1:] or ["demo"])))
