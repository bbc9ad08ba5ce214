"""Run the real Blender program: `python3 scripts/blender.py [Blender's arguments]`.

The environment variable BLENDER names the program to use. Without that variable, this script
installs Debian 13's Blender 4.3 in a chroot, because older Debian releases have no Blender that
supports extensions. The chroot needs root.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from environments import ROOT

CHROOT = Path("/var/cache/hitscan/debian-13")

_PACKAGES = ["blender", "python3-numpy", "python3-requests", "libgl1-mesa-dri", "libglx-mesa0"]

# Run in a mount namespace of its own, so that nothing stays mounted afterwards.
_CHROOT_SCRIPT = """
guest=$1 here=$PWD
shift
while [ "$1" != -- ]; do
    mkdir -p "$guest$1" && mount --rbind "$1" "$guest$1" || exit
    shift
done
shift
exec chroot "$guest" /usr/bin/env --chdir="$here" PATH=/usr/bin blender "$@"
"""


def _install() -> None:
    """Build the chroot with debootstrap and install Blender in it, or exit with a message."""
    if sys.platform != "linux" or os.geteuid() != 0 or not shutil.which("apt-get"):
        sys.exit("Set BLENDER to the path of Blender 4.2 or later, or run this as root on Debian.")
    print(f"Installing Blender in {CHROOT}, once only...", file=sys.stderr, flush=True)
    apt = ["apt-get", "--yes", "--quiet=2", "--no-install-recommends"]
    steps: list[list[str | Path]] = [
        [*apt, "update"],
        [*apt, "install", "debootstrap"],
        ["debootstrap", "--variant=minbase", "trixie", CHROOT],
        ["chroot", CHROOT, *apt, "install", *_PACKAGES],
    ]
    if CHROOT.exists():
        shutil.rmtree(CHROOT)  # left over from an interrupted install
    CHROOT.mkdir(parents=True)
    variables = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
    for step in steps:
        process = subprocess.run(step, env=variables, capture_output=True, text=True, check=False)
        if process.returncode:
            sys.exit(
                f"{process.stdout[-2000:]}{process.stderr}\nInstalling Blender failed in {step[0]}."
            )
    (CHROOT / "etc/mtab").unlink(missing_ok=True)
    (CHROOT / "etc/mtab").symlink_to("/proc/mounts")  # the file browser reads it
    (CHROOT / "installed").touch()


def blender_command() -> list[str]:
    """Return the command that starts Blender, after installing the chroot if it is needed.

    Blender in the chroot sees the checkout and the current, home and temporary folders.
    """
    if program := os.environ.get("BLENDER"):
        return [program]
    if not (CHROOT / "installed").exists():
        _install()
    folders = [Path("/proc"), Path("/dev"), Path("/tmp"), Path(tempfile.gettempdir()), Path.home()]
    folders += [folder for folder in (ROOT, ROOT.parent, Path.cwd()) if len(folder.parts) > 1]
    shared = sorted({str(p) for p in folders if not any(other in p.parents for other in folders)})
    return ["unshare", "--mount", "sh", "-c", _CHROOT_SCRIPT, "sh", str(CHROOT), *shared, "--"]


if __name__ == "__main__":
    command = [*blender_command(), *sys.argv[1:]]
    os.execvp(command[0], command)
