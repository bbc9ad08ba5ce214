"""Parsing a command line, running its command, and turning the outcome into an exit status."""

import argparse
import contextlib
import functools
import json
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from .. import __version__
from ..errors import InputError, SetupError
from . import bake, colliders, export, simulate, trace
from .output import Result, claim_stdout, printable

DONE, CHECK_FAILED, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130

_COMMANDS = {"trace": trace, "colliders": colliders, "export": export, "simulate": simulate}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)  # a new flag must not break an old script
        # Left alone, argparse takes a number such as -1e3 for an option.
        self._negative_number_matcher = re.compile(r"-(\.?\d|inf|nan)", re.IGNORECASE)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see '{self.prog} --help'")


def _fill(
    command: argparse.ArgumentParser, run: Any, add_arguments: Any, *, needs_file: bool = True
) -> None:
    command.set_defaults(run=run)
    command.add_argument(
        "file",
        type=Path,
        nargs=None if needs_file else "?",
        metavar="FILE",
        help="a .blend, glTF, FBX, OBJ or USD file",
    )
    add_arguments(command)
    command.add_argument("--frame", type=int, metavar="N", help="go to this frame first")
    formats = command.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="print one JSON document")
    if run is trace.run:
        formats.add_argument("--csv", action="store_true", help="print a table for a spreadsheet")


def _parser(program: str) -> argparse.ArgumentParser:
    parser = _Parser(prog=program, description="A game engine's collision world, in Blender.")
    parser.add_argument("--version", action="version", version=f"Hitscan {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, module in _COMMANDS.items():
        command = commands.add_parser(name, help=module.SUMMARY, description=module.SUMMARY)
        _fill(command, module.run, module.add_arguments)
    command = commands.add_parser("bake", help=bake.SUMMARY, description=bake.SUMMARY)
    kinds = command.add_subparsers(title="what to bake", metavar="KIND", required=True)
    for kind, summary in bake.KINDS.items():
        command = kinds.add_parser(kind, help=summary, description=summary)
        _fill(
            command,
            bake.run,
            functools.partial(bake.add_arguments, kind=kind),
            needs_file=kind not in bake.NEED_NO_FILE,
        )
    return parser


def _report_errors(result: Result) -> int:
    for error in result.errors:
        print(f"hitscan: error: {printable(error)}", file=sys.stderr, flush=True)
    if not result.errors:
        return DONE
    return BAD_INPUT if result.is_bad_input else CHECK_FAILED


def run(
    arguments: list[str], program: str, start_blender: Callable[[], None] = lambda: None
) -> int:
    """Run a command line and return its exit status."""
    with contextlib.ExitStack() as stack:
        output = sys.stdout
        try:
            options = _parser(program).parse_args(arguments)
            output = stack.enter_context(claim_stdout())
            start_blender()
            result = options.run(options)
        except SystemExit:  # after --help or --version
            return DONE
        except KeyboardInterrupt:
            return INTERRUPTED
        except (InputError, SetupError) as error:
            print(f"hitscan: error: {printable(str(error))}", file=sys.stderr, flush=True)
            if "--json" in arguments:
                print(json.dumps({"error": str(error)}), file=output, flush=True)
            return BAD_INPUT
        for warning in result.warnings:
            print(f"hitscan: warning: {printable(warning)}", file=sys.stderr, flush=True)
        status = _report_errors(result)
        document = {**result.document, "warnings": result.warnings}
        print(
            json.dumps(document, indent=2) if options.json else result.text.rstrip("\r\n"),
            file=output,
        )
    return status
