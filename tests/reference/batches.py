"""Small files for batches, and the processes that they start."""

import os
import subprocess
import sys
import time
from pathlib import Path

import psutil

import hitscan

DOWN = ("--from", "0", "0", "50", "--to", "0", "0", "-50")
VARIABLES = {**os.environ, "PYTHONPATH": str(Path(hitscan.__file__).parents[1])}
PATIENCE = 120


def floor(path, height):
    """An OBJ file of one triangle under `DOWN`, which arrives whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(".draft")
    draft.write_text(f"o Floor\nv -1 {height} 1\nv 1 {height} 1\nv 0 {height} -1\nf 1 2 3\n")
    return draft.replace(path)


def heights(document):
    return [round(each["result"]["hits"][0]["location"][2], 3) for each in document["files"]]


def start(*arguments, **options):
    """`python -m`, with its output in pipes."""
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    command = [sys.executable, "-m", *map(str, arguments)]
    return subprocess.Popen(command, env=VARIABLES, text=True, **streams)


def until(condition):
    """Wait for a true value, and return it."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


def stalled(pipe):
    """Wait until a process opens a named pipe. It then stalls in reading until this is closed."""

    def writer():
        try:
            return os.fdopen(os.open(pipe, os.O_WRONLY | os.O_NONBLOCK), "wb")
        except OSError:
            return None

    return until(writer)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def has_open(process, path):
    try:
        return any(each.readlink() == path for each in Path(f"/proc/{process.pid}/fd").iterdir())
    except OSError:
        return False
