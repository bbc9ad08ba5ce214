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
from ..jobs.batch.programs import ChildProgram, this_python
from .batch import child, running
from .commands import bake, check, colliders, export, simulate, trace
from .common import single
from .common.arguments import CommandLineParser
from .common.command import Command, CommandGroup, Subcommand, add_commands
from .common.exiting import INTERRUPTED
from .common.output import claim_stdout, log_problem, use_utf8
from .common.request import CommandRequest, parse, require_no_link_to_input
from .common.results import BAD_INPUT, DONE, EXPECTED_ERRORS, error_message

_COMMANDS: list[Command | CommandGroup] = [
    trace.TraceCommand(),
    colliders.CollidersCommand(),
    export.ExportCommand(),
    simulate.SimulateCommand(),
    bake.BAKE_COMMANDS,
    check.CheckCommand(),
]


class _CompileAction(argparse.Action):
    """The action of --compile, which compiles every kernel and exits."""

    def __call__(self, parser: argparse.ArgumentParser, *_unused: object) -> None:
        print(f"Every kernel is compiled, in {jobs.common.kernels.compile_everything()}")
        parser.exit()


def make_parser(program: str) -> tuple[CommandLineParser, list[Subcommand]]:
    """Return the program's argument parser, and an entry for each of its commands."""
    parser = CommandLineParser(
        prog=program, description="A game engine's collision world, in Blender."
    )
    parser.add_argument("--version", action="version", version=f"Hitscan {__version__}")
    parser.add_argument(
        "--compile",
        action=_CompileAction,
        nargs=0,
        help="compile every kernel now, so that no job waits",
    )
    return parser, add_commands(parser, _COMMANDS)


def parse_command_line(program: str, arguments: list[str]) -> CommandRequest:
    """Parse a command line, with any settings file, into a request."""
    return parse(*make_parser(program), arguments)


def run(
    arguments: list[str],
    program: str,
    start_blender: Callable[[], None] = lambda: None,
    children: Callable[[], ChildProgram] = this_python,
) -> int:
    """Run a command line and return its exit status.

    `start_blender` loads Blender if this process lacks it, and `children` returns the program that
    a batch's child processes run.
    """
    use_utf8()
    if len(arguments) == 2 and arguments[0] == TASK_FLAG:
        return child.run(
            Path(arguments[1]), functools.partial(parse_command_line, program), start_blender
        )
    with contextlib.ExitStack() as stack:
        output, wants_json = sys.stdout, "--json" in arguments
        try:
            request = parse_command_line(program, arguments)
            options = request.options
            output, wants_json = stack.enter_context(claim_stdout()), options.json
            require_no_link_to_input(request)
            if options.is_batch:
                return running.run_batch(request, children(), output)
            if options.file and (options.timeout or options.scheduler):
                work = functools.partial(running.run_in_child, request, children())
            else:
                start_blender()
                work = functools.partial(single.run_in_process, request)
            return single.run(request, work, output)
        except SystemExit:  # after --help, --version or --compile
            return DONE
        except KeyboardInterrupt:
            return INTERRUPTED
        except EXPECTED_ERRORS as error:
            log_problem("error", reason := error_message(error))
            if wants_json:
                with contextlib.suppress(OSError):
                    print(json.dumps({"error": reason}), file=output)
            return BAD_INPUT
