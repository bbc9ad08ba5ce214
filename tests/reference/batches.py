"""Input files and process helpers for the tests of batches."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil

import hitscan

from .systems import IS_WINDOWS

DOWN = ("--from", "0", "0", "50", "--to", "0", "0", "-50")
_PATHS = Path(hitscan.__file__).parents[1], Path(__file__).with_name("stalling")
CHILD_ENVIRONMENT = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, _PATHS))}
TIMEOUT_SECONDS = 120
OWN_TERMINAL = {
    "start_new_session": True,
    "creationflags": getattr(subprocess, "CREATE_NO_WINDOW", 0),
}
"""The options that keep a process's Ctrl+C apart from that of the tests."""

_PRESS_CTRL_C = """
import ctypes, sys
kernel = ctypes.windll.kernel32
kernel.FreeConsole()
assert kernel.AttachConsole(int(sys.argv[1]))
kernel.SetConsoleCtrlHandler(None, True)
assert kernel.GenerateConsoleCtrlEvent(0, 0)
"""


def write_floor(path, height):
    """Atomically write an OBJ file of one level triangle at `height`, and return its path.

    The trace that the arguments `DOWN` describe hits the triangle.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial_path = path.with_name(".draft")
    partial_path.write_text(f"o Floor\nv -1 {height} 1\nv 1 {height} 1\nv 0 {height} -1\nf 1 2 3\n")
    return partial_path.replace(path)


def hit_heights(document):
    """Return the height of each file's first hit, from the JSON document of a batch of traces."""
    return [round(each["result"]["hits"][0]["location"][2], 3) for each in document["files"]]


def start_module(*arguments, **options):
    """Start `python -m` with `arguments`, with its output in pipes, and return the process."""
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    command = [sys.executable, "-m", *map(str, arguments)]
    return subprocess.Popen(command, env=CHILD_ENVIRONMENT, encoding="utf-8", **streams)


def wait_until(condition):
    """Poll `condition` until it returns a true value, and return that value. Fail on a timeout."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


def stall_at(path):
    """Make the first child of a batch that opens the OBJ file `path` hang there.

    Return a function that waits until one does, and returns that process. The batch must have
    `CHILD_ENVIRONMENT`'s PYTHONPATH.
    """
    marker = Path(f"{path}.stall")
    marker.touch()
    return lambda: psutil.Process(int(wait_until(marker.read_text)))


def press_ctrl_c(process):
    """Send Ctrl+C as a terminal does, to all in the group of a process with `OWN_TERMINAL`."""
    if IS_WINDOWS:
        subprocess.run([sys.executable, "-c", _PRESS_CTRL_C, str(process.pid)], check=True)
    else:
        os.killpg(process.pid, signal.SIGINT)


def has_ended(process):
    """Return whether a psutil process has exited, counting a zombie as exited."""
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
