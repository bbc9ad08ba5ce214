"""Ending a command's process at once, after its work or on Ctrl+C, with nothing left behind.

Ctrl+C gives a traceback until `exit_on_interrupt` is called. So this module, and those that load
before it, import nothing that takes Python any time to load, not even `signal` or `typing`.
"""

import _signal  # type: ignore[import-not-found]
import atexit
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

INTERRUPTED = 130
"""The exit status after Ctrl+C."""


def exit_at_once(status: int) -> "NoReturn":
    """Run Python's exit functions, delete Blender's temporary folder, and end the process.

    Nothing is unwound or flushed, and neither Blender nor any thread is waited for.
    """
    try:
        _signal.signal(_signal.SIGINT, _signal.SIG_IGN)
        atexit._run_exitfuncs()
        if bpy := sys.modules.get("bpy"):
            import shutil
            from pathlib import Path

            if Path(bpy.app.tempdir).name.startswith("blender_"):  # its own, and not the system's
                shutil.rmtree(bpy.app.tempdir, ignore_errors=True)
    finally:
        if sys.platform == "win32":  # `os._exit` would let bpy report all its memory as leaked
            import _winapi

            _winapi.TerminateProcess(_winapi.GetCurrentProcess(), status)
        os._exit(status)


def _on_interrupt(*_unused: object) -> "NoReturn":
    sys.stderr = None  # other threads are about to lose their files, and need not say so
    exit_at_once(INTERRUPTED)


def exit_on_interrupt() -> None:
    """Make Ctrl+C end this process with status 130, whatever Python code is running at the time.

    KeyboardInterrupt would not do: Blender prints and drops whatever a handler, an operator or an
    add-on raises. So drafts and temporary folders must be removed by an exit function, such as one
    of `atexit` or `weakref.finalize`, and not only by a `finally`.
    """
    _signal.signal(_signal.SIGINT, _on_interrupt)
