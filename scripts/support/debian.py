"""Runs a program from another release of Debian, in a chroot that is built on demand.

Programs of one release share its chroot. Building or entering a chroot needs root.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from environments import ROOT

CHROOTS = Path("/var/cache/hitscan")

_APT = ["apt-get", "--yes", "--quiet=2", "--no-install-recommends"]

# Run in a mount namespace of its own, so that nothing stays mounted afterwards. Each guest
# has its own shader cache, because two builds of Mesa that share one crash each other.
_CHROOT_SCRIPT = """
guest=$1 here=$PWD
shift
while [ "$1" != -- ]; do
    mkdir -p "$guest$1" && mount --rbind "$1" "$guest$1" || exit
    shift
done
shift
export MESA_SHADER_CACHE_DIR="/tmp/mesa-${guest##*/}"
exec chroot "$guest" /usr/bin/env --chdir="$here" PATH=/usr/bin:/usr/games "$@"
"""


def can_install() -> bool:
    """Return whether this process can build a chroot, for which it must be root on Debian."""
    return sys.platform == "linux" and os.geteuid() == 0 and bool(shutil.which("apt-get"))


class DebianProgram(NamedTuple):
    """A program from a release of Debian, such as "trixie" or "sid"."""

    name: str
    """The name of its command, which is also that of its package."""
    release: str
    extra_packages: tuple[str, ...] = ()
    """The packages that it needs here, but does not depend on."""

    @property
    def chroot(self) -> Path:
        """The folder that holds the release's files."""
        return CHROOTS / self.release

    @property
    def is_installed(self) -> bool:
        """Whether the program and its extra packages are installed, and it was seen to start."""
        return self._stamp.exists() and self._stamp.read_text() == " ".join(self.extra_packages)

    @property
    def _stamp(self) -> Path:
        return self.chroot / f"{self.name}.installed"

    def command(self) -> list[str]:
        """Return the command that starts the program in its chroot.

        The program sees the checkout and the current, home and temporary folders.
        """
        folders = [*map(Path, ("/proc", "/dev", "/tmp", tempfile.gettempdir())), Path.home()]
        folders += [folder for folder in (ROOT, ROOT.parent, Path.cwd()) if len(folder.parts) > 1]
        shared = sorted({str(p) for p in folders if not any(each in p.parents for each in folders)})
        shell = ["unshare", "--mount", "sh", "-c", _CHROOT_SCRIPT, "sh"]
        return [*shell, str(self.chroot), *shared, "--", self.name]

    def install(self) -> None:
        """Install the program, after building its chroot if need be, or exit with a message.

        It comes from the list of packages that the chroot was built with, so that the two match.
        """
        print(f"Installing {self.name} in {self.chroot}, once only...", file=sys.stderr, flush=True)
        if not (self.chroot / "bootstrapped").exists():
            self._bootstrap()
        self._run("chroot", self.chroot, *_APT, "install", self.name, *self.extra_packages)
        self._run("chroot", self.chroot, *_APT, "clean")
        self._run(*self.command(), "--version")
        self._stamp.write_text(" ".join(self.extra_packages))

    def _bootstrap(self) -> None:
        """Build the chroot from nothing, with only Debian's essential packages."""
        if not shutil.which("debootstrap"):
            self._run(*_APT, "update")
            self._run(*_APT, "install", "debootstrap")
        if self.chroot.exists():
            shutil.rmtree(self.chroot)  # left over from an interrupted install
        self.chroot.mkdir(parents=True)
        self._run("debootstrap", "--variant=minbase", self.release, self.chroot)
        # A chroot can be built again, so dpkg need not wait for the disk after each file.
        (self.chroot / "etc/dpkg/dpkg.cfg.d/no-sync").write_text("force-unsafe-io\n")
        (self.chroot / "etc/mtab").unlink(missing_ok=True)
        (self.chroot / "etc/mtab").symlink_to("/proc/mounts")  # Blender's file browser reads it
        (self.chroot / "bootstrapped").touch()

    def _run(self, *step: str | Path) -> None:
        """Run one step of the installation. If it fails, exit with the end of its output."""
        variables = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
        process = subprocess.run(step, env=variables, capture_output=True, text=True, check=False)
        if process.returncode:
            sys.exit(
                f"{process.stdout[-2000:]}{process.stderr}\n"
                f"{self.name} could not be installed from Debian {self.release}, as shown above. "
                f"To start again from today's packages, delete {self.chroot}."
            )
