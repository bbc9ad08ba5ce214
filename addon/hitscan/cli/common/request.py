"""Parsing what a command line asks for, with a settings file filling in what it leaves out."""

import argparse
import glob
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError
from ...formats.folder import real_path
from ...jobs.batch.discovery import is_folder
from .arguments import OptionUse, split_arguments, words_of
from .batch_options import SETTINGS_VARIABLE
from .command import Command, Subcommand
from .settings import merge_options, read_settings

_LONG_PATH_PREFIX = "\\\\?\\"


class CommandRequest(NamedTuple):
    """A command with its options, both parsed (`options`) and as they were written (`given`)."""

    subcommand: Subcommand
    options: argparse.Namespace
    given: list[OptionUse]

    @property
    def command(self) -> Command:
        """The command to run."""
        return self.subcommand.command


def _matches_of(pattern: str) -> list[str]:
    """Return the paths that fit a pattern with * and ?, in order. Raise InputError if none does."""
    if not {"*", "?"} & set(pattern.removeprefix(_LONG_PATH_PREFIX)):
        return [pattern]
    if matches := sorted(glob.glob(pattern.replace("[", "[[]"))):  # noqa: PTH207 (it may be absolute)
        return matches
    raise InputError(f"no file matches {pattern}")


def parse(
    parser: argparse.ArgumentParser, subcommands: Sequence[Subcommand], words: list[str]
) -> CommandRequest:
    """Parse a command line's words, merge in any settings file, and decide whether it is
    a batch.
    """
    subcommand = next((c for c in subcommands if tuple(words[: len(c.words)]) == c.words), None)
    if subcommand is None:
        parser.parse_args(words)  # for --help, --version, or what is wrong
        parser.error("a command must come first")
    given, files = split_arguments(subcommand.parser, words[len(subcommand.words) :])
    if "" in files:  # as an unset variable leaves, and which would stand for this whole folder
        raise InputError("the name of a FILE is empty")
    named = [each.values[0] for each in given if each.action.dest == "settings"]
    if settings := named[-1] if named else os.environ.get(SETTINGS_VARIABLE):
        given = merge_options(
            subcommand, read_settings(Path(settings), subcommands, subcommand), given
        )
    if sys.platform == "win32":  # Windows's shells leave this to the program
        files = [match for each in files for match in _matches_of(each)]
    options = subcommand.parser.parse_args([*words_of(given), *["--"] * bool(files), *files])
    are_many = len(files) > 1 or any(map(is_folder, options.files))
    options.is_batch = bool(files and (are_many or options.batch or options.shard))
    options.file = options.files[0] if files and not options.is_batch else None
    return CommandRequest(subcommand, options, given)


def require_no_link_to_input(request: CommandRequest) -> None:
    """Raise InputError if --out or a report is a symbolic link to an input of another kind.

    An input of the same kind is left to the command, which may be told to overwrite it.
    """
    options = vars(request.options)
    for path in filter(None, map(options.get, ("out", *request.command.report_options))):
        target = real_path(path)
        is_other_kind = target.suffix.lower() != path.suffix.lower()
        if is_other_kind and not is_folder(target) and target in map(real_path, options["files"]):
            raise InputError(f"{path} is a link to the input {target}; choose another name")
