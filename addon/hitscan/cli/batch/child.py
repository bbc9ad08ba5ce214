"""`hitscan --task FOLDER`: the child process of a batch. It is not for people to run."""

import faulthandler
import json
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...jobs.batch.processes import ANSWER, TASK, end_with
from ...jobs.batch.tasks import Ending
from ..common.request import Request
from ..common.results import BAD_INPUT, DONE, FAILURES, reason_of
from ..common.single import run_here

_ENDINGS = Ending.DONE, Ending.FAILED, Ending.BAD_INPUT
"""By exit status."""


def _compile(request: Request, spare_cache: str, start_blender: Callable[[], None]) -> list[Any]:
    try:
        start_blender()
        from ...jobs.batch.child import compile_features

        features = request.command.features(request.options)
    except FAILURES as error:
        return [{"error": reason_of(error)}]
    return [{"variables": compile_features(features, spare_cache)}]


def _work(request: Request, start_blender: Callable[[], None]) -> list[Any]:
    """The lines of the answer: how it ended, and then those of its record."""
    try:
        start_blender()
        result = run_here(request)
    except FAILURES as error:
        reason = reason_of(error)
        return [{"ending": Ending.BAD_INPUT, "error": reason, "errors": [], "warnings": []}]
    from ...jobs.batch.child import files_drawn_on

    head = {
        "ending": _ENDINGS[result.status],
        "error": None,
        "errors": result.errors,
        "warnings": result.warnings,
        "read": [str(path.absolute()) for path in files_drawn_on(request.options.file)],
        "written": [str(path.absolute()) for path in result.written],
    }
    return [head, {"text": result.text, "document": result.document}, result.attachments]


def run(
    folder: Path, parse: Callable[[list[str]], Request], start_blender: Callable[[], None]
) -> int:
    """Do the folder's task, and leave the answer there."""
    task = json.loads((folder / TASK).read_bytes())
    end_with(task["parent"])
    faulthandler.enable()
    try:
        request = parse(task["arguments"])
        options = request.options
        options.file, options.is_batch = options.files[0], options.batch
        options.threads = task["threads"]
        if "spare_cache" in task:
            lines = _compile(request, task["spare_cache"], start_blender)
        else:
            lines = _work(request, start_blender)
        draft = folder / f"{ANSWER}.part"
        with draft.open("w", encoding="ascii", newline="") as file:
            file.writelines(json.dumps(line) + "\n" for line in lines)
        draft.replace(folder / ANSWER)
    except Exception:  # noqa: BLE001 (left alone, bpy may hang as Python ends)
        traceback.print_exc()
        return BAD_INPUT
    return DONE
