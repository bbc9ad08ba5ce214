"""Input files and process helpers for the tests of batches."""

import os
import subprocess
import sys
import time
from pathlib import Path

import psutil

import hitscan

DOWN = ("--from", "0", "0", "50", "--to", "0", "0", "-50")
CHILD_ENVIRONMENT = {**os.environ, "PYTHONPATH": str(Path(hitscan.__file__).parents[1])}
TIMEOUT_SECONDS = 120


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
    return subprocess.Popen(command, env=CHILD_ENVIRONMENT, text=True, **streams)


def wait_until(condition):
    """Poll `condition` until it returns a true value, and return that value. Fail on a timeout."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


def wait_for_reader(pipe):
    """Wait until a process opens the named pipe `pipe` to read, and return the writing end.

    The process then blocks in reading until the returned file is closed.
    """

    def writer():
        try:
            return os.fdopen(os.open(pipe, os.O_WRONLY | os.O_NONBLOCK), "wb")
        except OSError:
            return None

    return wait_until(writer)


def has_ended(process):
    """Return whether a psutil process has exited, counting a zombie as exited."""
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def has_open(process, path):
    """Return whether `process` has the file at `path` open. This works only on Linux."""
    try:
        return any(each.readlink() == path for each in Path(f"/proc/{process.pid}/fd").iterdir())
    except OSError:
        return False
