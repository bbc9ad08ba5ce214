"""Run the real Blender program: `python3 scripts/blender.py [--unstable] [Blender's arguments]`.

The environment variable BLENDER names the program to use. Without that variable, this script
installs Debian 13's Blender 4.3 in a chroot, because older Debian releases have no Blender that
supports extensions. With `--unstable`, it installs and runs Debian unstable's Blender in place of
either. A chroot needs root. `--can-test` only installs Blender, and exits with 1 if that fails or
if Hitscan has no zip for its Python.
"""

import functools
import json
import os
import subprocess
import sys
from typing import NamedTuple

from build import DISTRIBUTION_PYTHONS, PYTHONS
from support import debian

UNSTABLE_VARIABLE = "HITSCAN_DEBIAN_UNSTABLE"
"""The environment variable that, if set, makes every script use Debian unstable's Blender."""

_PACKAGES = "python3-numpy", "python3-requests", "libgl1", "libgl1-mesa-dri", "libglx-mesa0"
_STABLE = debian.DebianProgram("blender", "trixie", _PACKAGES)
_UNSTABLE = debian.DebianProgram(
    "blender", "sid", (*_PACKAGES, "python3-cattr", "libegl1", "mesa-vulkan-drivers")
)

_FIRST_WITH_VULKAN = (4, 5)
_DESCRIBE = """
import bpy, json, sys
print("Versions", json.dumps([bpy.app.version, sys.version_info[:2], bpy.app.build_options.usd]))
"""


class BlenderInfo(NamedTuple):
    """What a Blender program says about how it was built."""

    version: tuple[int, ...]
    python: str
    """The version of its Python, such as "3.13"."""
    has_usd: bool

    @property
    def gpu_backends(self) -> list[str]:
        """The values of `--gpu-backend` that this Blender supports on Linux."""
        return ["opengl", "vulkan"] if self.version >= _FIRST_WITH_VULKAN else ["opengl"]


def blender_command() -> list[str]:
    """Return the command that starts Blender, after installing it in a chroot if that is needed."""
    is_unstable = bool(os.environ.get(UNSTABLE_VARIABLE))
    if not is_unstable and (path := os.environ.get("BLENDER")):
        return [path]
    program = _UNSTABLE if is_unstable else _STABLE
    if not program.is_installed:
        if not debian.can_install():
            sys.exit(
                "Installing Debian's Blender needs root, on Debian. Elsewhere, leave out "
                "--unstable, and set BLENDER to the path of Blender 4.2 or later."
            )
        program.install()
    return program.command()


@functools.cache
def blender_info() -> BlenderInfo:
    """Start Blender once, and return what it says about itself."""
    command = [*blender_command(), "--background", "--factory-startup", "--python-expr", _DESCRIBE]
    # The bpy 5 package sets OCIO behind `os.environ`, to a file at which an older Blender aborts.
    output = subprocess.check_output(command, text=True, env=os.environ)
    version, python, has_usd = json.loads(output.partition("Versions")[2].splitlines()[0])
    return BlenderInfo(tuple(version), "{}.{}".format(*python), has_usd)


if __name__ == "__main__":
    arguments = sys.argv[1:]
    if arguments[:1] == ["--unstable"]:
        os.environ[UNSTABLE_VARIABLE] = arguments.pop(0)
    if arguments == ["--can-test"]:
        is_served = blender_info().python in PYTHONS + DISTRIBUTION_PYTHONS
        sys.exit(0 if is_served else f"There is no zip for Python {blender_info().python}.")
    command = [*blender_command(), *arguments]
    os.execvp(command[0], command)
