"""The `hitscan` console script, which runs on the bpy package."""

import atexit
import contextlib
import importlib
import os
import shutil
import sys
import traceback
from pathlib import Path
from typing import NoReturn

from ..errors import SetupError
from .common.results import BAD_INPUT
from .main import run

_PYTHONS_WITH_BPY = ((3, 11), (3, 13))


def _advice(error: ImportError) -> str:
    """Return a message that says why bpy could not be imported, and what to install."""
    if not (isinstance(error, ModuleNotFoundError) and error.name == "bpy"):
        return (
            f"the bpy package cannot be loaded: {error}. Install the system library that it names; "
            "on Debian or Ubuntu: apt-get install libgl1 libegl1 libsm6 libxfixes3 libxi6 "
            "libxkbcommon0 libxrender1 libxxf86vm1"
        )
    if sys.version_info[:2] in _PYTHONS_WITH_BPY:
        return "this command needs Blender's bpy package: install Hitscan with its [blender] extra"
    return (
        "this command needs Blender's bpy package, which exists only for Python 3.11 and 3.13, "
        f"not {sys.version_info[0]}.{sys.version_info[1]}. Install Hitscan with its [blender] "
        "extra under one of those, or run: blender --command hitscan"
    )


def _start_blender() -> None:
    """Load Blender as a module, and register Hitscan's properties and handlers with it."""
    try:
        importlib.import_module("bpy")
    except ImportError as error:
        raise SetupError(_advice(error)) from error
    from ..scene import handlers, properties

    properties.register()
    handlers.register()


def main() -> NoReturn:
    """Run the command that `sys.argv` gives, and exit."""
    try:
        status = run(sys.argv[1:], "hitscan", _start_blender)
    except Exception:  # noqa: BLE001 (Python's own status would be that of a failed check)
        traceback.print_exc()
        status = BAD_INPUT
    if bpy := sys.modules.get("bpy"):
        # Before Blender 5, bpy hangs or crashes as Python ends if a file had a Python driver.
        if Path(bpy.app.tempdir).name.startswith("blender_"):  # its own, and not the system's
            shutil.rmtree(bpy.app.tempdir, ignore_errors=True)
        atexit._run_exitfuncs()
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(OSError):
                stream.flush()
        os._exit(status)
    sys.exit(status)
