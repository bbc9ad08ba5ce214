"""What a command line asks for, once the settings file has filled in what it leaves out."""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError
from ...jobs.batch.discovery import is_folder
from .arguments import Given, split, words_of
from .batch_options import SETTINGS_VARIABLE
from .command import Command, Subcommand
from .settings import merged, read_settings


class Request(NamedTuple):
    """A command with its options, both parsed and as they were written."""

    subcommand: Subcommand
    options: argparse.Namespace
    given: list[Given]

    @property
    def command(self) -> Command:
        """The command to run."""
        return self.subcommand.command


def parse(
    parser: argparse.ArgumentParser, commands: Sequence[Subcommand], words: list[str]
) -> Request:
    """Read a command line."""
    command = next((c for c in commands if tuple(words[: len(c.words)]) == c.words), None)
    if command is None:
        parser.parse_args(words)  # for --help, --version, or what is wrong
        parser.error("a command must come first")
    given, files = split(command.parser, words[len(command.words) :])
    if "" in files:  # as an unset variable leaves, and which would stand for this whole folder
        raise InputError("the name of a FILE is empty")
    named = [each.values[0] for each in given if each.action.dest == "settings"]
    if settings := named[-1] if named else os.environ.get(SETTINGS_VARIABLE):
        given = merged(command, read_settings(Path(settings), commands, command), given)
    options = command.parser.parse_args([*words_of(given), *["--"] * bool(files), *files])
    are_many = len(files) > 1 or any(map(is_folder, options.files))
    options.is_batch = bool(files and (are_many or options.batch or options.shard))
    options.file = options.files[0] if files and not options.is_batch else None
    return Request(command, options, given)
