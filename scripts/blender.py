"""Run the real Blender program: `python3 scripts/blender.py [Blender's arguments]`.

The variable BLENDER names the program to use. Without it, this sets up Debian 13's Blender 4.3 in
a folder of its own, since older Debians have none that takes extensions. That needs root.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from environments import ROOT

GUEST = Path("/var/cache/hitscan/debian-13")

_PACKAGES = ["blender", "python3-numpy", "python3-requests", "libgl1-mesa-dri", "libglx-mesa0"]

# Run in a mount namespace of its own, so that nothing stays mounted afterwards.
_ENTER = """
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
    if sys.platform != "linux" or os.geteuid() != 0 or not shutil.which("apt-get"):
        sys.exit("Set BLENDER to the path of Blender 4.2 or later, or run this as root on Debian.")
    print(f"Installing Blender in {GUEST}, once only...", file=sys.stderr, flush=True)
    apt = ["apt-get", "--yes", "--quiet=2", "--no-install-recommends"]
    steps: list[list[str | Path]] = [
        [*apt, "update"],
        [*apt, "install", "debootstrap"],
        ["debootstrap", "--variant=minbase", "trixie", GUEST],
        ["chroot", GUEST, *apt, "install", *_PACKAGES],
    ]
    if GUEST.exists():
        shutil.rmtree(GUEST)  # what an interrupted install left
    GUEST.mkdir(parents=True)
    quiet = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
    for step in steps:
        done = subprocess.run(step, env=quiet, capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(f"{done.stdout[-2000:]}{done.stderr}\nInstalling Blender failed in {step[0]}.")
    (GUEST / "etc/mtab").unlink(missing_ok=True)
    (GUEST / "etc/mtab").symlink_to("/proc/mounts")  # the file browser reads it
    (GUEST / "installed").touch()


def blender_command() -> list[str]:
    """The command that starts Blender. It sees the checkout, the home and the temporary folder."""
    if program := os.environ.get("BLENDER"):
        return [program]
    if not (GUEST / "installed").exists():
        _install()
    wanted = [Path("/proc"), Path("/dev"), Path("/tmp"), Path(tempfile.gettempdir()), Path.home()]
    wanted += [place for place in (ROOT, ROOT.parent, Path.cwd()) if len(place.parts) > 1]
    shared = sorted({str(p) for p in wanted if not any(other in p.parents for other in wanted)})
    return ["unshare", "--mount", "sh", "-c", _ENTER, "sh", str(GUEST), *shared, "--"]


if __name__ == "__main__":
    command = [*blender_command(), *sys.argv[1:]]
    os.execvp(command[0], command)
