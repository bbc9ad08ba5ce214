"""Turning a command line into a batch's order and jobs, and following them to their end."""

import contextlib
import dataclasses
import json
import signal
import tempfile
import threading
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any, TextIO

from ...errors import InputError
from ...jobs.batch import local
from ...jobs.batch.discovery import find_files
from ...jobs.batch.naming import check_outputs, outputs_for
from ...jobs.batch.programs import Program
from ...jobs.batch.records import forget_unused, make_state
from ...jobs.batch.tasks import Job, Order, Verdict
from ..common import batch_options
from ..common.arguments import flags_of, words_of
from ..common.output import log_line, log_problem, printing
from ..common.request import Request
from ..common.results import BAD_INPUT, INTERRUPTED, CommandResult
from . import summary
from .outcomes import Outcomes
from .progress import Progress


def _order(request: Request, state: Path) -> Order:
    (words, command, parser), options, given = request
    apart = batch_options.NAMES | {"out"}
    # In a batch, a command gives both its text and its document.
    ignored = apart | {"json"} if options.is_batch else apart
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

    return Order(
        arguments=(
            *words,
            *words_of(each for each in given if each.action.dest not in apart),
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


def _jobs(request: Request) -> tuple[list[Path], list[Job], list[str]]:
    """The files as the command line names them, their jobs, and any warnings."""
    command, options = request.command, request.options
    out = vars(options).get("out")
    files, warnings = find_files(options.files, out)
    outputs: list[Any] = [None] * len(files)
    if out:
        ending = command.output_suffix(options)
        outputs = outputs_for(files, options.files, out, ending)
        overwrite = vars(options).get("overwrite", False)
        check_outputs(files, outputs, options.files, out, overwrite=overwrite)
    first, step = options.shard or (1, 1)
    files, outputs = files[first - 1 :: step], outputs[first - 1 :: step]
    pairs = zip(files, outputs, strict=True)
    return files, [Job(file.absolute(), to and to.absolute()) for file, to in pairs], warnings


@contextlib.contextmanager
def _interruptible() -> Iterator[None]:
    """Take a farm's request to stop as Ctrl+C, and take Ctrl+C from Blender."""
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    former = {each: signal.signal(each, signal.default_int_handler) for each in numbers}
    try:
        yield
    finally:
        for number, handler in former.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)


@contextlib.contextmanager
def _started(
    request: Request, order: Order, jobs: list[Job], program: Program, say: Callable[[str], None]
) -> Iterator[Iterator[tuple[int, Verdict]]]:
    options = request.options
    endings: Generator[tuple[int, Verdict], None, None]
    if options.scheduler:
        from ...jobs.batch import cluster

        endings = cluster.run(order, jobs, options.scheduler, options.jobs, say)
    else:
        endings = local.run(order, jobs, program, options.jobs, say)
    make_state(order.state)
    with _interruptible(), contextlib.closing(endings):
        yield endings


def run_many(request: Request, program: Program, output: TextIO) -> int:
    """Run every file, print one summary, and return the exit status."""
    command, options = request.command, request.options
    command.validate(options)
    files, jobs, warnings = _jobs(request)
    home = vars(options).get("out") or Path()
    order = _order(request, options.state or home / batch_options.STATE_NAME)
    if missing := [each for each in order.inputs if not each.exists()]:
        raise InputError(f"there is no file {missing[0]}; check its name and its folder")
    for warning in warnings:
        log_problem("warning", warning)
    outcomes, progress = Outcomes(order, files, jobs), Progress(len(jobs))
    try:
        with progress, _started(request, order, jobs, program, progress.say) as endings:
            for index, verdict in endings:
                outcomes.verdicts[index] = verdict
                progress.take(files[index], verdict, outcomes.header(index))
    except KeyboardInterrupt:
        done = f"{len(outcomes.verdicts):,} of {len(jobs):,} files"
        log_line(f"hitscan: interrupted after {done}; run the command again to resume")
        return INTERRUPTED
    ending: dict[str, Any] = {"warnings": warnings}
    try:
        command.finish(options, outcomes)
    except InputError as error:
        log_problem("error", str(error))
        ending["error"] = str(error)
    with printing(output):
        summary.write(options, outcomes, progress.seconds, ending, output)
    forget_unused(order.state)
    return BAD_INPUT if "error" in ending else outcomes.status


def run_apart(request: Request, program: Program) -> CommandResult:
    """Run one file in another process, for its time limit or on a cluster. Nothing is resumed."""
    options = request.options
    file, out = options.file, vars(options).get("out")
    # A worker may not see this folder, and from here a message names the file as it was given.
    job = Job(file.absolute(), out and out.absolute()) if options.scheduler else Job(file, out)
    with tempfile.TemporaryDirectory(prefix="hitscan-") as scratch:
        shared = options.state or Path(batch_options.STATE_NAME)
        order = _order(request, shared if options.scheduler else Path(scratch))
        order = dataclasses.replace(order, force=True)
        outcomes = Outcomes(order, [file], [job])
        with _started(request, order, [job], program, log_line) as endings:
            outcomes.verdicts.update(endings)
        return outcomes.result(0)
