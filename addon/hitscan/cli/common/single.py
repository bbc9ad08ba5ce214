"""Running a command on one file, and printing its result."""

import json
import time
from collections.abc import Callable, Iterator
from typing import Any, TextIO

from ...errors import InputError
from ...formats.messages import fold_repeats
from ...garbage import garbage_collector_paused
from .output import guarding_output, log_problem
from .request import CommandRequest
from .results import BAD_INPUT, CommandResult, FileOutcome


def run_in_process(request: CommandRequest) -> CommandResult:
    """Run a request's command in this process, which has Blender loaded, and return its result."""
    with garbage_collector_paused():  # this loads the core and Numba, which every command needs
        from ...jobs.batch.child import set_thread_count

    if request.options.threads:
        set_thread_count(request.options.threads)
    return request.command.run(request.options)


def _json_lines(document: dict[str, Any]) -> Iterator[str]:
    """Yield a document as JSON with a line for each key and for each entry of a list.

    `json.dumps` with `indent` would bypass the fast C encoder.
    """
    for position, (key, value) in enumerate(document.items()):
        yield f"{',' if position else '{'}\n  {json.dumps(key)}: "
        if isinstance(value, list) and value:
            for index, entry in enumerate(value):
                yield f"{',' if index else '['}\n    {json.dumps(entry)}"
            yield "\n  ]"
        else:
            yield json.dumps(value)
    yield "\n}\n"


def run(request: CommandRequest, work: Callable[[], CommandResult], output: TextIO) -> int:
    """Call `work` between the command's `validate` and `finish`, and print its result.

    Return the exit status.
    """
    command, options = request.command, request.options
    command.validate(options)
    started = time.monotonic()
    try:
        result = work()
    except InputError as error:
        seconds = time.monotonic() - started
        command.finish(
            options, [FileOutcome(options.file, BAD_INPUT, {}, dict, str(error), seconds)]
        )
        raise
    document, seconds = result.document | {"warnings": result.warnings}, time.monotonic() - started
    for warning in fold_repeats(result.warnings):
        log_problem("warning", warning)
    for message in result.errors:
        log_problem("error", message)
    outcome = FileOutcome(
        options.file, result.status, document, result.attachments.copy, None, seconds
    )
    command.finish(options, [outcome])
    with guarding_output(output):
        if options.json:
            output.writelines(_json_lines(document))
        else:
            print(result.text.rstrip("\r\n"), file=output)
    return result.status
