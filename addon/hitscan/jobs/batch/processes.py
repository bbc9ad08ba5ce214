"""Running one task in a child process, which outlives neither its time limit nor its parent.

The two share a scratch folder. The parent leaves the task there, and the child its answer.
"""

import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from .tasks import StoppedError

TASK_FLAG = "--task"
TASK, ANSWER, LOG = "task.json", "answer", "log"

_POLL_SECONDS = 0.02
_COMPILING = b"Hitscan is compiling"
_TAIL_BYTES = 4096
_SET_PARENT_DEATH_SIGNAL, _SYNCHRONIZE = 1, 0x100000


class ChildProcess:
    """A child process that starts at once on a task. Leaving its `with` block kills it."""

    def __init__(
        self,
        command: list[str],
        variables: dict[str, str],
        task: dict[str, Any],
        scratch: Path,
        folder: Path,
    ) -> None:
        self._scratch = scratch
        (scratch / TASK).write_text(json.dumps(task | {"parent": os.getpid()}))
        # Whatever a killed Blender leaves in its temporary folder goes with the scratch folder.
        temporary = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(scratch))
        with (scratch / LOG).open("wb") as log:
            self._process = subprocess.Popen(
                [*command, TASK_FLAG, scratch],
                cwd=folder if folder.is_dir() else None,
                env=os.environ | variables | temporary,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                # Ctrl+C is for the parent alone, which would take its effect for a crash.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )

    def __enter__(self) -> "ChildProcess":
        return self

    def __exit__(self, *_: object) -> None:
        with self._process as process:  # closes its input, and waits for it
            if sys.platform != "win32" and process.poll() is None:
                with contextlib.suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)
            process.kill()

    def wait(
        self, seconds: float | None, is_stopped: Callable[[], bool], log_line: Callable[[str], None]
    ) -> bool:
        """Wait until the child answers or exits. Return False if `seconds` ran out first.

        The child's lines about compiling are passed to `log_line`. Raise StoppedError once
        `is_stopped` returns True.
        """
        started = time.monotonic()
        with (self._scratch / LOG).open("rb") as log:
            while True:
                is_over = self._process.poll() is not None or (self._scratch / ANSWER).exists()
                _forward_compile_lines(log, log_line)
                if is_over:
                    return True
                if is_stopped():
                    raise StoppedError
                if seconds and time.monotonic() - started > seconds:
                    return False
                time.sleep(_POLL_SECONDS)

    def exit_reason(self) -> str:
        """Return a message that says how a child ended that left no answer."""
        code = self._process.returncode
        if code < 0:
            return f"its process was ended by signal {-code} ({signal.strsignal(-code)})"
        with (self._scratch / LOG).open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - _TAIL_BYTES))
            lines = log.read().decode(errors="replace").strip().splitlines()
        return f"its process ended with status {code}" + (f", after: {lines[-1]}" if lines else "")


def _forward_compile_lines(log: IO[bytes], log_line: Callable[[str], None]) -> None:
    """Pass each new, complete line of a child's log that is about compiling to `log_line`."""
    for line in log:
        if not line.endswith(b"\n"):
            log.seek(-len(line), os.SEEK_CUR)
            return
        if line.startswith(_COMPILING):
            log_line(line.decode(errors="replace").strip())


def _exit_after(parent: int) -> None:
    """Block until the parent process has ended, and then end this one."""
    if sys.platform == "win32":  # where a pending read of standard input can stall a DLL's loading
        import _winapi

        with contextlib.suppress(OSError):  # it has ended already
            handle = _winapi.OpenProcess(_SYNCHRONIZE, False, parent)
            _winapi.WaitForSingleObject(handle, _winapi.INFINITE)
    else:
        os.read(0, 1)
    os._exit(1)


def exit_with_parent(parent: int) -> None:
    """Make this child process end when its parent does, even if the parent is killed."""
    if sys.platform == "linux":  # this works also while Blender holds the GIL
        import ctypes

        ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, int(signal.SIGKILL))
    threading.Thread(target=_exit_after, args=(parent,), daemon=True).start()
