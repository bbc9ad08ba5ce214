"""Turning a command line into a batch of tasks, and following them to their end."""

import contextlib
import dataclasses
import json
import signal
import tempfile
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO

from ...errors import InputError
from ...jobs.batch import local
from ...jobs.batch.discovery import find_files
from ...jobs.batch.naming import check_outputs, outputs_for
from ...jobs.batch.programs import ChildProgram
from ...jobs.batch.records import delete_old_records, make_state_folder
from ...jobs.batch.tasks import BatchConfig, FileTask, TaskSummary
from ..common import batch_options
from ..common.arguments import flags_of, words_of
from ..common.exiting import INTERRUPTED
from ..common.output import guarding_output, log_line, log_problem
from ..common.request import CommandRequest
from ..common.results import BAD_INPUT, CommandResult
from . import summary
from .outcomes import BatchOutcomes
from .progress import BatchProgress


def _batch_config(request: CommandRequest, state: Path) -> BatchConfig:
    """Return the configuration that all of a request's files share, with records in `state`."""
    (words, command, parser), options, given = request
    not_passed_on = batch_options.NAMES | {"out"}
    # In a batch, a command gives both its text and its document.
    ignored = not_passed_on | {"json"} if options.is_batch else not_passed_on
    names = sorted({action.dest for action in flags_of(parser).values()} - ignored)
    values: dict[str, Any] = {name: getattr(options, name) for name in names}
    values |= {name: bool(values[name]) for name in command.report_options}
    inputs = [
        path.absolute()
        for value in values.values()
        for path in (value if isinstance(value, list) else [value])
        if isinstance(path, Path)
    ]

    def plain(value: Any) -> str:
        return str(value.absolute()) if isinstance(value, Path) else repr(value)

    return BatchConfig(
        arguments=(
            *words,
            *words_of(each for each in given if each.action.dest not in not_passed_on),
            *["--batch"] * options.is_batch,
            "--settings=",
        ),
        settings=json.dumps([words, options.is_batch, values], default=plain),
        state=state.absolute(),
        inputs=tuple(inputs),
        timeout=batch_options.DEFAULT_TIMEOUT if options.timeout is None else options.timeout,
        threads=options.threads,
        force=options.force,
    )


def _find_tasks(request: CommandRequest) -> tuple[list[Path], list[FileTask], list[str]]:
    """Return this shard's files as the command line names them, their tasks, and any warnings."""
    command, options = request.command, request.options
    out = vars(options).get("out")
    files, warnings = find_files(options.files, out)
    outputs: Sequence[Path | None] = [None] * len(files)
    if out:
        suffix = command.output_suffix(options)
        outputs = outputs_for(files, options.files, out, suffix)
        overwrite = vars(options).get("overwrite", False)
        check_outputs(files, outputs, options.files, out, overwrite=overwrite)
    first, step = options.shard or (1, 1)
    files, outputs = files[first - 1 :: step], outputs[first - 1 :: step]
    pairs = zip(files, outputs, strict=True)
    return files, [FileTask(file.absolute(), to and to.absolute()) for file, to in pairs], warnings


@contextlib.contextmanager
def _interruptible() -> Iterator[None]:
    """Raise KeyboardInterrupt on SIGINT and SIGTERM in the block, to stop a batch in order."""
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    previous = {each: signal.signal(each, signal.default_int_handler) for each in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)


@contextlib.contextmanager
def _started(
    request: CommandRequest,
    batch: BatchConfig,
    tasks: list[FileTask],
    program: ChildProgram,
    log: Callable[[str], None],
) -> Iterator[Iterator[tuple[int, TaskSummary]]]:
    """Start tasks here or on a cluster, and give an iterator of (index, summary) as they end."""
    options = request.options
    finished: Generator[tuple[int, TaskSummary], None, None]
    if options.scheduler:
        from ...jobs.batch import cluster

        finished = cluster.run(batch, tasks, options.scheduler, options.jobs, log)
    else:
        finished = local.run(batch, tasks, program, options.jobs, log)
    make_state_folder(batch.state)
    with _interruptible(), contextlib.closing(finished):
        yield finished


def run_batch(request: CommandRequest, program: ChildProgram, output: TextIO) -> int:
    """Run the command on every file, print one summary, and return the exit status."""
    command, options = request.command, request.options
    command.validate(options)
    files, tasks, warnings = _find_tasks(request)
    home = vars(options).get("out") or Path()
    batch = _batch_config(request, options.state or home / batch_options.STATE_NAME)
    if missing := [each for each in batch.inputs if not each.exists()]:
        raise InputError(f"there is no file {missing[0]}; check its name and its folder")
    for warning in warnings:
        log_problem("warning", warning)
    outcomes, progress = BatchOutcomes(batch, files, tasks), BatchProgress(len(tasks))
    try:
        with progress, _started(request, batch, tasks, program, progress.log) as finished:
            for index, task_summary in finished:
                outcomes.summaries[index] = task_summary
                progress.report_file(files[index], task_summary, outcomes.header(index))
    except KeyboardInterrupt:
        done = f"{len(outcomes.summaries):,} of {len(tasks):,} files"
        log_line(f"hitscan: interrupted after {done}; run the command again to resume")
        return INTERRUPTED
    last_keys: dict[str, Any] = {"warnings": warnings}
    try:
        command.finish(options, outcomes)
    except InputError as error:
        log_problem("error", str(error))
        last_keys["error"] = str(error)
    with guarding_output(output):
        summary.write(options, outcomes, progress.seconds, last_keys, output)
    delete_old_records(batch.state)
    return BAD_INPUT if "error" in last_keys else outcomes.status


def run_in_child(request: CommandRequest, program: ChildProgram) -> CommandResult:
    """Run one file in another process, for a time limit or on a cluster, and return its result.

    No earlier result is reused.
    """
    options = request.options
    file, out = options.file, vars(options).get("out")
    # A worker needs absolute paths. A local child gets them as given, for its messages.
    task = (
        FileTask(file.absolute(), out and out.absolute())
        if options.scheduler
        else FileTask(file, out)
    )
    with tempfile.TemporaryDirectory(prefix="hitscan-") as scratch:
        shared = options.state or Path(batch_options.STATE_NAME)
        batch = _batch_config(request, shared if options.scheduler else Path(scratch))
        batch = dataclasses.replace(batch, force=True)
        outcomes = BatchOutcomes(batch, [file], [task])
        with _started(request, batch, [task], program, log_line) as finished:
            outcomes.summaries.update(finished)
        return outcomes.result(0)
