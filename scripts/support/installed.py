"""Installs Hitscan's zip in a scratch profile of the real Blender, and runs that Blender."""

import contextlib
import io
import json
import os
import struct
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from PIL import Image

import build
from blender import blender_command, blender_info
from environments import ROOT

SCREEN = 1600, 1000
MEDIUM_SCREEN = 1024, 640
"""The smallest screen size that leaves room for the mouse beside an open sidebar."""
SMALL_SCREEN = 640, 400
"""The screen size for a scenario with many redraws, since every pixel is drawn in software."""


@contextlib.contextmanager
def _virtual_screen(folder: Path, size: tuple[int, int]) -> Iterator[str]:
    """Run Xvfb with its framebuffer file in `folder`, and yield the display's name, such
    as ":1".
    """
    command = ["Xvfb", "-displayfd", "1", "-nocursor", "-nolisten", "tcp", "-fbdir", str(folder)]
    command += ["-screen", "0", "{}x{}x24".format(*size)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            assert isinstance(server.stdout, io.BufferedReader)
            yield f":{server.stdout.readline().decode().strip()}"
        finally:
            server.terminate()


def _read_screen_dump(path: Path) -> Image.Image:
    """Return the image in an XWD file of Xvfb's: a header, a palette, and then 32-bit pixels."""
    content = path.read_bytes()
    header = struct.unpack_from(">20I", content)
    size, stride, start = header[4:6], header[12], header[0] + 12 * header[19]
    return Image.frombytes("RGB", size, content[start:], "raw", "BGRX", stride)


def build_for_blender(folder: Path) -> Path:
    """Build the zip that suits the real Blender's Python into `folder`, and return its path."""
    return build.build(build.host_platform(), folder, blender_info().python)


class Installation:
    """A Blender profile in `folder`, with the zip `archive` installed unless that is None.

    It keeps its kernels in the user's cache, as any Blender does.
    """

    def __init__(self, folder: Path, archive: Path | None) -> None:
        self.folder = folder
        self.time_limit: float | None = 600
        """The seconds that each run of Blender may take, or None for no limit."""
        self.gpu_backend = "opengl"
        """The value of `--gpu-backend` with which `play` opens the window."""
        self.simulates_input = True
        """Whether scenarios may use the mouse and keys. Then Blender spins even when idle."""
        self.is_economical = False
        """Whether the window does without anti-aliasing, and sleeps instead of spinning.

        Drawing in software is then ten times as fast, but unfit for pictures and for timing.
        """
        (folder / "profile").mkdir(parents=True, exist_ok=True)
        if archive is not None:
            self._install(archive)

    def _install(self, archive: Path) -> None:
        """Install and enable a zip, or raise RuntimeError with Blender's output."""
        process = self.run(
            "--command", "extension", "install-file", "-r", "user_default", "-e", archive
        )
        if process.returncode or "Installed" not in process.stdout.replace(
            "Reinstalled", "Installed"
        ):
            raise RuntimeError(f"the zip did not install:\n{process.stdout}{process.stderr}")

    def run(self, *arguments: str | Path, **variables: str) -> subprocess.CompletedProcess[str]:
        """Run Blender with this profile until it exits, and return the process with its output.

        `variables` are added to Blender's environment.
        """
        settings = {name: value for name, value in os.environ.items() if "PYTHON" not in name}
        settings["BLENDER_USER_RESOURCES"] = str(self.folder / "profile")
        return subprocess.run(
            [*blender_command(), *map(str, arguments)],
            env=settings | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=self.time_limit,
            check=False,
        )

    def play(
        self,
        scenario: Path,
        *arguments: str | Path,
        screen: tuple[int, int] = SCREEN,
        **variables: str,
    ) -> dict[str, Any]:
        """Play a scenario (see `driver.py`) in Blender's window, on a virtual screen.

        Return the scenario's record, to which are added each screenshot as an image under its name,
        and Blender's output under "log". Raise RuntimeError if the scenario does not finish, or if
        Blender fell back to another GPU backend.
        """
        with tempfile.TemporaryDirectory() as name, _virtual_screen(Path(name), screen) as display:
            folder = Path(name)
            process = self.run(
                *("--gpu-backend", self.gpu_backend),
                *["--enable-event-simulate"] * self.simulates_input,
                *("--window-geometry", "0", "0", *map(str, screen)),
                *("--python", ROOT / "scripts/support/driver.py", "--", folder),
                "economical" if self.is_economical else "faithful",
                *(scenario, *arguments),
                DISPLAY=display,
                **variables,
            )
            log = process.stdout + process.stderr
            if process.returncode or not (folder / "record.json").exists():
                raise RuntimeError(f"{scenario.name} did not reach its end:\n{log}")
            record = json.loads((folder / "record.json").read_text())
            if record.pop("gpu_backend") != self.gpu_backend:
                raise RuntimeError(f"Blender could not draw with {self.gpu_backend}:\n{log}")
            pictures = {path.stem: _read_screen_dump(path) for path in folder.glob("*.xwd")}
            return {**record, **pictures, "log": log}
