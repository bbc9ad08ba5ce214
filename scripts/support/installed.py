"""Hitscan's zip in the real Blender, under a scratch profile, with or without a window."""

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

from blender import blender_command
from environments import ROOT

SCREEN = 1600, 1000
SMALL_SCREEN = 640, 400
"""For a scenario of many redraws, since each pixel is drawn in software."""


@contextlib.contextmanager
def _virtual_screen(folder: Path, size: tuple[int, int]) -> Iterator[str]:
    """Run Xvfb, keeping its picture in a folder. Gives the display's name."""
    command = ["Xvfb", "-displayfd", "1", "-nocursor", "-nolisten", "tcp", "-fbdir", str(folder)]
    command += ["-screen", "0", "{}x{}x24".format(*size)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            assert isinstance(server.stdout, io.BufferedReader)
            yield f":{server.stdout.readline().decode().strip()}"
        finally:
            server.terminate()


def _read_screen_dump(path: Path) -> Image.Image:
    """Xvfb's picture: a header, a palette, and 32-bit pixels."""
    content = path.read_bytes()
    header = struct.unpack_from(">20I", content)
    size, line, start = header[4:6], header[12], header[0] + 12 * header[19]
    return Image.frombytes("RGB", size, content[start:], "raw", "BGRX", line)


class Installation:
    """A Blender profile in a folder, with a kernel cache of its own."""

    def __init__(self, folder: Path, archive: Path) -> None:
        self.folder, self.cache = folder, folder / "cache"
        self.time_limit: float | None = 600
        """Seconds, for each run of Blender."""
        (folder / "profile").mkdir(parents=True, exist_ok=True)
        done = self.run(
            "--command", "extension", "install-file", "-r", "user_default", "-e", archive
        )
        if done.returncode or "Installed" not in done.stdout.replace("Reinstalled", "Installed"):
            raise RuntimeError(f"the zip did not install:\n{done.stdout}{done.stderr}")

    def run(self, *arguments: str | Path, **variables: str) -> subprocess.CompletedProcess[str]:
        """Run Blender to its end."""
        settings = {name: value for name, value in os.environ.items() if "PYTHON" not in name}
        settings["BLENDER_USER_RESOURCES"] = str(self.folder / "profile")
        settings["HITSCAN_CACHE_DIR"] = str(self.cache)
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
        """Play a scenario (see `driver.py`) in a real window.

        Returns what it recorded, with its screenshots as images and Blender's output as "log".
        """
        with tempfile.TemporaryDirectory() as name, _virtual_screen(Path(name), screen) as display:
            folder = Path(name)
            done = self.run(
                *("--enable-event-simulate", "--window-geometry", "0", "0", *map(str, screen)),
                *(
                    "--python",
                    ROOT / "scripts/support/driver.py",
                    "--",
                    folder,
                    scenario,
                    *arguments,
                ),
                DISPLAY=display,
                **variables,
            )
            log = done.stdout + done.stderr
            if done.returncode or not (folder / "record.json").exists():
                raise RuntimeError(f"{scenario.name} did not reach its end:\n{log}")
            pictures = {path.stem: _read_screen_dump(path) for path in folder.glob("*.xwd")}
            return {**json.loads((folder / "record.json").read_text()), **pictures, "log": log}
