#!/usr/bin/env python3
"""Run the real Godot: `scripts/godot.py [Godot's arguments]`.

This installs Debian unstable's Godot in a chroot the first time, which needs root. The tests and
the benchmark use it unless the environment variable GODOT names another program.
"""

import os
import sys
from pathlib import Path

from support import debian

_GODOT = debian.DebianProgram("godot", "sid", ("libgl1", "libgl1-mesa-dri", "libglx-mesa0"))


def _install() -> None:
    """Install Debian's Godot unless it is there, or exit with a message."""
    if _GODOT.is_installed:
        return
    if not debian.can_install():
        sys.exit("Installing Godot needs root, on Debian. Elsewhere, set GODOT to its path.")
    _GODOT.install()


def godot_program() -> str:
    """Return the path of an executable that runs Godot, after installing that if need be."""
    if path := os.environ.get("GODOT"):
        return path
    _install()
    return str(Path(__file__).resolve())


if __name__ == "__main__":
    _install()
    command = [*_GODOT.command(), *sys.argv[1:]]
    os.execvp(command[0], command)
