"""Parsing a command line, running its command, and turning the outcome into an exit status."""

import argparse
import contextlib
import functools
import json
import sys
from collections.abc import Callable
from pathlib import Path

from .. import __version__, jobs
from ..jobs.batch.processes import TASK_FLAG
from ..jobs.batch.programs import Program, this_python
from .batch import child, running
from .commands import bake, check, colliders, export, simulate, trace
from .common import single
from .common.arguments import Parser
from .common.command import Command, CommandGroup, Subcommand, add_commands
from .common.output import claim_stdout, log_problem
from .common.request import Request, parse
from .common.results import BAD_INPUT, DONE, FAILURES, INTERRUPTED, reason_of

_COMMANDS: list[Command | CommandGroup] = [
    trace.TraceCommand(),
    colliders.CollidersCommand(),
    export.ExportCommand(),
    simulate.SimulateCommand(),
    bake.BAKE_COMMANDS,
    check.CheckCommand(),
]


class _Compile(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_unused: object) -> None:
        print(f"Every kernel is compiled, in {jobs.common.kernels.compile_everything()}")
        parser.exit()


def make_parser(program: str) -> tuple[Parser, list[Subcommand]]:
    """The program's parser, and its commands."""
    parser = Parser(prog=program, description="A game engine's collision world, in Blender.")
    parser.add_argument("--version", action="version", version=f"Hitscan {__version__}")
    parser.add_argument(
        "--compile", action=_Compile, nargs=0, help="compile every kernel now, so that no job waits"
    )
    return parser, add_commands(parser, _COMMANDS)


def read(program: str, arguments: list[str]) -> Request:
    """What a command line asks for."""
    return parse(*make_parser(program), arguments)


def run(
    arguments: list[str],
    program: str,
    start_blender: Callable[[], None] = lambda: None,
    children: Callable[[], Program] = this_python,
) -> int:
    """Run a command line and return its exit status. `children` says what a batch starts."""
    if len(arguments) == 2 and arguments[0] == TASK_FLAG:
        return child.run(Path(arguments[1]), functools.partial(read, program), start_blender)
    with contextlib.ExitStack() as stack:
        output, wants_json = sys.stdout, "--json" in arguments
        try:
            request = read(program, arguments)
            options = request.options
            output, wants_json = stack.enter_context(claim_stdout()), options.json
            if options.is_batch:
                return running.run_many(request, children(), output)
            if options.file and (options.timeout or options.scheduler):
                work = functools.partial(running.run_apart, request, children())
            else:
                start_blender()
                work = functools.partial(single.run_here, request)
            return single.run(request, work, output)
        except SystemExit:  # after --help, --version or --compile
            return DONE
        except KeyboardInterrupt:
            return INTERRUPTED
        except FAILURES as error:
            log_problem("error", reason := reason_of(error))
            if wants_json:
                with contextlib.suppress(OSError):
                    print(json.dumps({"error": reason}), file=output)
            return BAD_INPUT
