"""Running the user's Godot, headless, on a scratch project and within time limits.

Importing this module does not load the core.
"""

import atexit
import contextlib
import functools
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from ....defaults import GODOT_PHYSICS
from ....errors import InputError
from ....tasks import Progress, ignore_progress

OLDEST_VERSION = (4, 4)
"""The first Godot that has Jolt built in, and keeps a glTF node's `extras`."""

VERSION_SECONDS = 20
"""The time that Godot gets to print its version."""

BASE_SECONDS = 60
"""The time that Godot gets to import a project or to run a script, before any for their size."""

_VERSION = re.compile(r"^(\d+)\.(\d+)(\.\d+)?\.[a-z]", re.MULTILINE)
_ERROR = re.compile(r"^(?:SCRIPT )?ERROR: .*", re.MULTILINE)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_USER_FOLDERS = "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "APPDATA"
"""The variables that tell Godot where the user's editor settings and list of projects are."""
_POLL_SECONDS, _MAX_LOG_BYTES, _MAX_QUOTE = 0.05, 2**24, 200


def find_program(program: str) -> Path:
    """Return the absolute path of an executable, given by its path or by a name on PATH."""
    path = Path(os.path.expanduser(program))  # noqa: PTH111 (never raises)
    if path.suffix == ".app":
        path /= "Contents/MacOS/Godot"
    if found := shutil.which(program if program == path.name else str(path.absolute())):
        return Path(found).absolute()
    reason = "is not a program that can be run" if os.path.lexists(path) else "does not exist"
    raise InputError(f"Godot was not found: '{program}' {reason}")


def _kill(process: subprocess.Popen[bytes]) -> None:
    """End a process, and whatever a wrapper script has started with it."""
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()


def last_words(output: str) -> str:
    """Return Godot's first error, or else its last line, as the end of a message."""
    lines = _ERROR.findall(output) or output.strip().splitlines()[-1:]
    return f", after: {lines[0].strip()[:_MAX_QUOTE]}" if lines else ""


class GodotProject:
    """A Godot project in the empty folder `scratch`, and the program that opens it.

    `physics` is a key of `GODOT_PHYSICS`. Any failure of Godot raises `InputError`.
    """

    def __init__(self, program: str, scratch: Path, physics: str = "jolt") -> None:
        self._program, self._scratch = find_program(program), scratch
        self.folder = scratch / "project"
        self.folder.mkdir()
        self.use_physics(physics)

    def use_physics(self, physics: str) -> None:
        """Write the project's settings, with the physics engine of this key in `GODOT_PHYSICS`."""
        settings = (
            f'config_version=5\n\n[physics]\n\n3d/physics_engine="{GODOT_PHYSICS[physics]}"\n'
        )
        (self.folder / "project.godot").write_text(settings, encoding="utf-8")

    def _start(self, arguments: list[str], log: Path) -> subprocess.Popen[bytes]:
        """Start Godot with its output going to `log`, and with user folders of its own."""
        variables = dict.fromkeys(_USER_FOLDERS, str(self._scratch / "user"))
        try:
            with log.open("wb") as output:
                return subprocess.Popen(
                    [self._program, "--headless", *arguments],
                    cwd=self.folder,
                    env=os.environ | variables,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                    creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                )
        except OSError as error:
            raise InputError(f"Godot ({self._program}) cannot be run: {error.strerror}") from None

    def _run(self, task: str, arguments: list[str], seconds: float, progress: Progress) -> str:
        """Run Godot to its end, and return its output. `task` says what for, such as "import"."""
        log, started = self._scratch / "godot.log", time.monotonic()
        process, fault = self._start(arguments, log), None
        kill = atexit.register(functools.partial(_kill, process))  # Ctrl+C unwinds nothing
        try:
            while process.poll() is None and not fault:
                progress((elapsed := time.monotonic() - started) / (elapsed + 10))
                if elapsed > seconds:
                    fault = f"did not {task} within {seconds:.0f} s, and was stopped"
                elif log.stat().st_size > _MAX_LOG_BYTES:
                    fault = f"printed without end when asked to {task}, and was stopped"
                time.sleep(_POLL_SECONDS)
        finally:
            kill()
            atexit.unregister(kill)
        with log.open(encoding="utf-8", errors="replace") as file:
            output = _COLOUR.sub("", file.read(_MAX_LOG_BYTES))
        if fault or process.returncode:
            fault = fault or f"failed to {task}, with status {process.returncode}"
            raise InputError(f"Godot ({self._program}) {fault}{last_words(output)}")
        return output

    def version(self, progress: Progress = ignore_progress) -> str:
        """Return Godot's version, such as "4.6.3", or raise `InputError` if that is too old."""
        output = self._run("give its version", ["--version"], VERSION_SECONDS, progress)
        if not (found := _VERSION.search(output)):
            raise InputError(
                f"{self._program} is not Godot: it gave no version{last_words(output)}"
            )
        version = found[0][:-2]
        if (int(found[1]), int(found[2])) < OLDEST_VERSION:
            oldest = "{}.{}".format(*OLDEST_VERSION)
            raise InputError(f"Godot {version} is too old: Hitscan needs {oldest} or later")
        return version

    def import_files(self, extra_seconds: float = 0, progress: Progress = ignore_progress) -> str:
        """Import the project's files, and return Godot's output."""
        arguments = ["--path", str(self.folder), "--import"]
        return self._run("import the export", arguments, BASE_SECONDS + extra_seconds, progress)

    def resource_path(self, file: Path) -> str:
        """Return the `res://` path by which a script loads a file of the project."""
        return f"res://{file.relative_to(self.folder.resolve()).as_posix()}"

    def run_script(
        self,
        name: str,
        frames: int,
        extra_seconds: float = 0,
        progress: Progress = ignore_progress,
        *,
        task: str = "run the traces",
    ) -> str:
        """Run one of the project's SceneTree scripts for at most some frames. Return the output.

        An error in a script neither ends Godot nor fails it, hence the limit on frames.
        """
        arguments = ["--path", str(self.folder), "--fixed-fps", "60", "--quit-after", str(frames)]
        arguments += ["--script", f"res://{name}"]
        return self._run(task, arguments, BASE_SECONDS + extra_seconds, progress)


@contextlib.contextmanager
def scratch_project(program: str, physics: str = "jolt") -> Iterator[GodotProject]:
    """Yield an empty project in a temporary folder, which is deleted afterwards."""
    with tempfile.TemporaryDirectory(prefix="hitscan-", ignore_cleanup_errors=True) as scratch:
        yield GodotProject(program, Path(scratch), physics)
