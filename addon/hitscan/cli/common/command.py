"""The protocol that every command follows, and the argument parsers that are built from it."""

import argparse
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from ...jobs.common.features import Features
from .arguments import usage_of
from .batch_options import add_batch_arguments
from .flags import Group, add_count
from .results import CommandResult, FileOutcome


class Command(Protocol):
    """One thing that the command line can run on a file, such as `trace` or `bake sky`.

    A command inherits from this protocol, to take the defaults of the optional members. The
    command line calls `validate` once, `run` for each file, and then `finish` once.

    In a batch, `options.is_batch` is true and each `run` has a process of its own. `validate` and
    `finish` are then called in a process that may have no Blender, where `options.file` is None.
    """

    name: str
    """The word that selects the command, after the name of its `CommandGroup` if it has one."""
    summary: str
    """One line for `--help`."""
    needs_file: bool = True
    """Whether at least one FILE must be given."""
    report_options: tuple[str, ...] = ()
    """The options that name a file for `finish` to write. Any other path but --out is an input."""

    @abstractmethod
    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        """Add the command's own options to its parser."""

    def add_formats(self, group: Group) -> None:
        """Add the options that choose an output format in place of --json. By default, none."""
        return

    @abstractmethod
    def features(self, options: argparse.Namespace) -> Features:
        """Return the kernel features that the command's jobs declare, whatever a file holds.

        A batch compiles these before its first file. Blender is loaded when this is called.
        """

    def output_suffix(self, options: argparse.Namespace) -> str:
        """Return what follows each file's name in a batch's --out folder.

        That is a suffix such as ".blend", or a slash and the name of a file in a folder. The
        default, an empty string, gives each file a folder.
        """
        return ""

    def validate(self, options: argparse.Namespace) -> None:
        """Raise InputError for options that would be wrong for every file."""
        return

    @abstractmethod
    def run(self, options: argparse.Namespace) -> CommandResult:
        """Do the command's work on `options.file`, with Blender loaded."""

    def finish(self, options: argparse.Namespace, outcomes: Sequence[FileOutcome]) -> None:
        """Act on the outcomes of all the files. This is called even if every file was bad."""
        return


class CommandGroup(NamedTuple):
    """Commands that share their first word, such as `bake sky` and `bake probes`."""

    name: str
    summary: str
    commands: Sequence[Command]


class Subcommand(NamedTuple):
    """A command, with the words that select it on a command line and its argument parser."""

    words: tuple[str, ...]
    command: Command
    parser: argparse.ArgumentParser


def _add_subcommand(
    add_parser: Callable[..., argparse.ArgumentParser], command: Command, *group_name: str
) -> Subcommand:
    """Make a command's parser, with its own options and the ones that all commands share."""
    parser = add_parser(command.name, help=command.summary, description=command.summary)
    parser.add_argument(
        "files",
        type=Path,
        nargs="+" if command.needs_file else "*",
        metavar="FILE",
        help="a .blend, glTF, FBX, OBJ or USD file; or many, or folders of them",
    )
    command.add_arguments(parser)
    add_count(parser, "--frame", "go to this frame first")
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="print one JSON document")
    command.add_formats(formats)
    add_batch_arguments(parser)
    parser.usage = usage_of(parser)
    return Subcommand((*group_name, command.name), command, parser)


def add_commands(
    parser: argparse.ArgumentParser, commands: Iterable[Command | CommandGroup]
) -> list[Subcommand]:
    """Add commands and groups of them to the program's parser. Return an entry for each command."""
    added = []
    parent = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for entry in commands:
        if isinstance(entry, CommandGroup):
            name, summary, members = entry
            group = parent.add_parser(name, help=summary, description=summary)
            kinds = group.add_subparsers(title=f"what to {name}", metavar="KIND", required=True)
            added += [_add_subcommand(kinds.add_parser, each, name) for each in members]
        else:
            added.append(_add_subcommand(parent.add_parser, entry))
    return added
