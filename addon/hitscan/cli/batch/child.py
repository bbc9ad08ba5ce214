"""`hitscan --task FOLDER`: the child process of a batch. It is not for people to run."""

import faulthandler
import json
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...jobs.batch.processes import ANSWER, TASK, exit_with_parent
from ...jobs.batch.tasks import FileStatus
from ..common.request import CommandRequest
from ..common.results import BAD_INPUT, DONE, EXPECTED_ERRORS, error_message
from ..common.single import run_in_process

_ENDINGS = FileStatus.DONE, FileStatus.FAILED, FileStatus.BAD_INPUT
"""The ending for each exit status, by index."""


def _compile(
    request: CommandRequest, spare_cache: str, start_blender: Callable[[], None]
) -> list[dict[str, Any]]:
    """Compile the command's kernels. Return the answer: environment variables, or an error."""
    try:
        start_blender()
        from ...jobs.batch.child import compile_features

        features = request.command.features(request.options)
    except EXPECTED_ERRORS as error:
        return [{"error": error_message(error)}]
    return [{"variables": compile_features(features, spare_cache)}]


def _run_command(
    request: CommandRequest, start_blender: Callable[[], None]
) -> list[dict[str, Any]]:
    """Run the command. Return the answer's lines: how it ended, then the rest of its record."""
    try:
        start_blender()
        result = run_in_process(request)
    except EXPECTED_ERRORS as error:
        reason = error_message(error)
        return [{"ending": FileStatus.BAD_INPUT, "error": reason, "errors": [], "warnings": []}]
    from ...jobs.batch.child import external_files

    head = {
        "ending": _ENDINGS[result.status],
        "error": None,
        "errors": result.errors,
        "warnings": result.warnings,
        "read": [str(path.absolute()) for path in external_files(request.options.file)],
        "written": [str(path.absolute()) for path in result.written],
    }
    return [head, {"text": result.text, "document": result.document}, result.attachments]


def run(
    folder: Path, parse: Callable[[list[str]], CommandRequest], start_blender: Callable[[], None]
) -> int:
    """Do the task in a scratch folder, write the answer there, and return the exit status."""
    task = json.loads((folder / TASK).read_bytes())
    exit_with_parent(task["parent"])
    faulthandler.enable()
    try:
        request = parse(task["arguments"])
        options = request.options
        options.file, options.is_batch = options.files[0], options.batch
        options.threads = task["threads"]
        if "spare_cache" in task:
            lines = _compile(request, task["spare_cache"], start_blender)
        else:
            lines = _run_command(request, start_blender)
        draft = folder / f"{ANSWER}.part"
        with draft.open("w", encoding="ascii", newline="") as file:
            file.writelines(json.dumps(line) + "\n" for line in lines)
        draft.replace(folder / ANSWER)
    except Exception:  # noqa: BLE001 (left alone, bpy may hang as Python ends)
        traceback.print_exc()
        return BAD_INPUT
    return DONE
