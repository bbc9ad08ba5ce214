"""The program that a batch's child processes run: this Hitscan, in this Blender or this Python."""

import functools
import hashlib
import os
import sys
from pathlib import Path
from typing import NamedTuple

_PACKAGE = Path(__file__).parents[2]
_SWITCHES_PASSED_ON = {"--factory-startup", "--python-use-system-env", "--offline-mode"}


class ChildProgram(NamedTuple):
    """The command that starts Hitscan in a child process, as Blender or as Python."""

    command: tuple[str, ...]
    blender_version: str
    """The version of the Blender or the bpy package that the command loads."""
    is_blender: bool

    @property
    def version(self) -> str:
        """A string that differs between any two programs whose results may differ."""
        return f"{sources_digest()} {self.blender_version}"

    def command_line(self, threads: int) -> tuple[list[str], dict[str, str]]:
        """Return the start of a command line, and its environment variables, for a thread count."""
        variables = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(threads))
        if self.is_blender:
            return [*self.command, "--threads", str(threads), "--command", "hitscan"], variables
        # Not sys.path: loading bpy adds a folder to that, from which bpy cannot be loaded.
        paths = [*filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))]
        if _PACKAGE.parent.name not in {"site-packages", "dist-packages"}:
            paths.insert(0, str(_PACKAGE.parent))
        return [*self.command], variables | {"PYTHONPATH": os.pathsep.join(paths)}


@functools.cache
def sources_digest() -> str:
    """Return a hash of Hitscan's sources, which differs even between checkouts of one version."""
    digest = hashlib.sha256()
    for source in sorted(_PACKAGE.rglob("*.py"), key=Path.as_posix):
        digest.update(source.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:20]


def this_python() -> ChildProgram:
    """Return the program that runs the pip package in this Python."""
    import importlib.metadata

    try:
        version = importlib.metadata.version("bpy")
    except importlib.metadata.PackageNotFoundError:
        version = ""
    return ChildProgram((sys.executable, "-P", "-m", "hitscan"), version, is_blender=False)


def this_blender(binary: str, version: str, arguments: list[str]) -> ChildProgram:
    """Return the program that runs this Blender, with its arguments that choose extensions."""
    command = [binary]
    for argument, value in zip(arguments, [*arguments[1:], ""], strict=True):
        if argument in {"--command", "-c"}:
            break
        if argument in _SWITCHES_PASSED_ON:
            command.append(argument)
        elif argument == "--addons" or argument.startswith("--env-"):
            command += [argument, value]
    return ChildProgram(tuple(command), version, is_blender=True)
