"""Compiling a feature's kernels in a child process, so that a program with a window stays alive."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from . import cache
from .compiler import kernels_of

_PACKAGE = __name__.removesuffix(".core.runtime.precompile")


class Compilation:
    """A child process that compiles one feature's kernels into the cache."""

    def __init__(self, feature: str) -> None:
        self._kernels = kernels_of(feature)
        here = Path(__file__).parent
        environment = {
            **os.environ,
            "PYTHONPATH": os.pathsep.join(sys.path),
            cache.FOLDER_VARIABLE: str(cache.folder().parent),
        }
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `close`)
        self._process = subprocess.Popen(
            [sys.executable, "-P", here / "precompile_child.py", _PACKAGE, feature],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )

    @property
    def progress(self) -> tuple[int, int]:
        """The number of the feature's kernels that are compiled, and the number in all."""
        return sum(kernel.is_compiled for kernel in self._kernels), len(self._kernels)

    @property
    def has_ended(self) -> bool:
        """Whether the child process has stopped, with or without success."""
        return self._process.poll() is not None

    def close(self) -> str:
        """Stop the child if it still runs, and return what it printed."""
        self._process.kill()
        self._process.wait()
        with self._log as log:
            log.seek(0)
            return log.read().decode(errors="replace")
