"""A second Blender that makes calls of the exporters: the parent's side, and the child's.

The open file's own materials go to the child once, in a .blend file, and it links the others from
their libraries. Each call is pickled to its standard input, and answered with a line of JSON on its
standard output. A task, which is any function that takes a progress callback, is sent in the same
way, and its progress comes back in lines before the answer. The child ends when its input does.
"""

import atexit
import contextlib
import functools
import json
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import bpy
from bpy.types import Material

from ...errors import InputError
from ...garbage import garbage_collector_paused
from ...steps import Steps, complete
from ...tasks import BackgroundTask, Progress
from ..common.dependencies import expose_usd
from .exporter_calls import EXPORTING, ExporterCall, call_exporter
from .staging import StagingArea

Task: TypeAlias = Callable[[Progress], None]

_PACKAGE = __name__.removesuffix(".scene.export.exporter_process")
_MATERIALS = "materials.blend"
_ANSWER = b"Hitscan's answer: "
"""The start of a line that holds an answer, among those that Blender prints as it starts."""
_FOLDER_VARIABLES = (
    *(f"BLENDER_USER_{each}" for each in ("RESOURCES", "CONFIG", "SCRIPTS", "EXTENSIONS")),
    *("TMPDIR", "TEMP", "TMP"),
)
"""The variables that keep the child out of the user's settings, and its files in its own folder."""


def _command() -> list[str]:
    """Return the command that runs `exporter_child.py` in this Blender, or with this bpy."""
    program = str(Path(__file__).with_name("exporter_child.py"))
    if not bpy.app.binary_path:
        return [sys.executable, "-P", program]
    return [bpy.app.binary_path, "--background", "--factory-startup", "--python", program]


def _key_of(material: Material) -> tuple[str, str | None]:
    """Return a material's name, and the absolute path of its library or None."""
    return material.name, bpy.path.abspath(material.library.filepath) if material.library else None


class ExporterProcess:
    """A second Blender that has copies of `materials`, and works in the new folder `folder`.

    Creating one, and calling it, raise `OSError` if the process cannot start or has ended.
    """

    def __init__(self, materials: set[Material], folder: Path) -> None:
        self._keys = {each: _key_of(each) for each in materials}
        (folder := folder.absolute()).mkdir()
        own: Any = {each for each in materials if not each.library}
        if own:
            bpy.data.libraries.write(str(folder / _MATERIALS), own, path_remap="ABSOLUTE")
        self._greeting = [(_PACKAGE, [*sys.path], folder)]
        self._process = subprocess.Popen(
            _command(),
            env=os.environ | dict.fromkeys(_FOLDER_VARIABLES, str(folder)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        atexit.register(self._kill)

    def _ask(self, call: ExporterCall | Task, progress: Progress) -> dict[str, Any]:
        """Send a call or a task to the child, and wait for its answer."""
        keys, requests = self._keys, self._process.stdin

        class CallPickler(pickle.Pickler):
            def persistent_id(self, value: object) -> object:
                return keys[value] if isinstance(value, Material) else None

        for message in (*self._greeting, call):
            CallPickler(requests, pickle.HIGHEST_PROTOCOL).dump(message)
        self._greeting = []
        requests.flush()
        for line in self._process.stdout:
            if line.startswith(_ANSWER):
                answer = dict(json.loads(line.removeprefix(_ANSWER)))
                if "progress" not in answer:
                    return answer
                progress(answer["progress"])
        raise ChildProcessError("the second Blender has ended")

    def call(self, call: ExporterCall | Task, stage: str = EXPORTING) -> Steps[list[str]]:
        """Do what `call_exporter` does, or run a task. Cancelling it ends the process."""
        with BackgroundTask(functools.partial(self._ask, call)) as task:
            try:
                yield from task.wait_in_steps(stage)
            except BaseException:
                self._kill()  # or the task would wait for the answer
                raise
            answer = task.result()
        if "error" in answer:
            raise InputError(answer["error"])
        return list(answer["names"])

    def _kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        """End the process."""
        with contextlib.suppress(OSError), self._process:  # closes its pipes
            self._kill()
        atexit.unregister(self._kill)


@functools.cache
def _material_with(name: str, library: str | None) -> Material:
    """In the child, return the material that has a `_key_of`. Raise `KeyError` if there is none."""
    if library is None:
        return bpy.data.materials[name, None]
    loading: Any = bpy.data.libraries.load(library, link=True)
    with loading as (_, linked):
        linked.materials = [name]
    material: Material | None = linked.materials[0]
    if material is None:
        raise KeyError(name)
    return material


def serve(requests: Any, folder: Path) -> None:
    """In the child, answer the calls that are pickled in the stream `requests`, until that ends."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # the parent does not read while it sends, so Blender must not fill the pipe
    if (path := folder / _MATERIALS).exists():
        bpy.ops.wm.open_mainfile(filepath=str(path), load_ui=False, use_scripts=False)
    else:
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    area = StagingArea()

    class CallUnpickler(pickle.Unpickler):
        def persistent_load(self, key: tuple[str, str | None]) -> Material:
            return _material_with(*key)

    def send(answer: dict[str, Any]) -> None:
        answers.write(b"\n" + _ANSWER + json.dumps(answer).encode() + b"\n")
        answers.flush()

    send_progress = functools.lru_cache(1)(lambda fraction: send({"progress": fraction}))
    expose_usd()
    while requests.peek(1):
        try:
            with garbage_collector_paused():
                call, names = CallUnpickler(requests).load(), []
                if isinstance(call, ExporterCall):
                    names = complete(call_exporter(area, call))
                else:
                    call(lambda fraction: send_progress(round(fraction, 2)))
            send({"names": names})
        except InputError as error:
            send({"error": str(error)})
