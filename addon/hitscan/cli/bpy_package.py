"""Running a command line in a plain Python, on the bpy package."""

import contextlib
import importlib
import sys
import traceback
from typing import NoReturn

from ..errors import SetupError
from ..interrupts import interrupts_held
from .common.exiting import exit_at_once
from .common.results import BAD_INPUT
from .main import run

_PYTHONS_WITH_BPY = ((3, 11), (3, 13))


def _advice(error: ImportError) -> str:
    """Return a message that says why bpy could not be imported, and what to install."""
    if not (isinstance(error, ModuleNotFoundError) and error.name == "bpy"):
        remedy = (
            "Install the Microsoft Visual C++ Redistributable for x64"
            if sys.platform == "win32"
            else "Install the system library that it names; on Debian or Ubuntu: apt-get install "
            "libgl1 libegl1 libsm6 libxfixes3 libxi6 libxkbcommon0 libxrender1 libxxf86vm1"
        )
        return f"the bpy package cannot be loaded: {error}. {remedy}"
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
        with interrupts_held():  # until bpy can say where its temporary folder is
            importlib.import_module("bpy")
    except ImportError as error:
        raise SetupError(_advice(error)) from error
    from ..scene import handlers, properties

    properties.register()
    handlers.register()


def run_and_exit() -> NoReturn:
    """Run the command that `sys.argv` gives, and exit."""
    try:
        status = run(sys.argv[1:], "hitscan", _start_blender)
    except Exception:  # noqa: BLE001 (Python's own status would be that of a failed check)
        traceback.print_exc()
        status = BAD_INPUT
    if "bpy" not in sys.modules:
        sys.exit(status)
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError):
            stream.flush()
    # Before Blender 5, bpy hangs or crashes as Python ends if a file had a Python driver.
    exit_at_once(status)
