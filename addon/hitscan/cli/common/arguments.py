"""Options as they were written, so that those of two sources can be merged and passed on.

argparse has no public way to list a parser's options; this module alone looks inside.
"""

import argparse
import re
import textwrap
from collections.abc import Iterable
from typing import Any, NamedTuple, NoReturn

from ...errors import InputError

_MAX_MESSAGE_LENGTH = 400


class CommandLineParser(argparse.ArgumentParser):
    """An argument parser that raises InputError in place of exiting."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)  # a new flag must not break an old script
        # Left alone, argparse takes a number such as -1e3 for an option.
        self._negative_number_matcher = re.compile(r"-(\.?\d|inf|nan)", re.IGNORECASE)

    def error(self, message: str) -> NoReturn:
        """Raise InputError with argparse's message, shortened, and a pointer to --help."""
        raise InputError(
            f"{textwrap.shorten(message, _MAX_MESSAGE_LENGTH)}; see '{self.prog} --help'"
        )


class OptionUse(NamedTuple):
    """One use of an option as it was written: its action, its flag and its unconverted values."""

    action: argparse.Action
    flag: str
    values: tuple[str, ...]

    @property
    def words(self) -> list[str]:
        """The words that give this use on a command line."""
        if self.action.nargs is None:  # so the value may begin with a dash
            return [f"{self.flag}={self.values[0]}"]
        return [self.flag, *self.values]


def flags_of(parser: argparse.ArgumentParser) -> dict[str, argparse.Action]:
    """Return a parser's actions by each of their flags, except for --help."""
    actions = (action for action in parser._actions if action.dest != "help")
    return {flag: action for action in actions for flag in action.option_strings}


def is_repeatable(action: argparse.Action) -> bool:
    """Return whether each use of an option appends to a list."""
    return isinstance(action, argparse._AppendAction)


def conflicting_options(
    parser: argparse.ArgumentParser, action: argparse.Action
) -> set[argparse.Action]:
    """Return the options that are mutually exclusive with `action`."""
    groups = (group._group_actions for group in parser._mutually_exclusive_groups)
    return {each for group in groups if action in group for each in group} - {action}


def usage_of(parser: argparse.ArgumentParser) -> str:
    """Return a command's usage line with only what it requires. argparse's own fills a screen."""
    words = ["%(prog)s"]
    for action in parser._actions:
        value = action.metavar or "|".join(action.choices or ())
        if not action.option_strings:
            words.append(f"{value}..." if action.nargs == "+" else f"[{value}...]")
        elif action.required:
            words.append(f"{action.option_strings[0]} {value}")
    return " ".join([*words, "[options]"])


def words_of(given: Iterable[OptionUse]) -> list[str]:
    """Return the words that give some uses of options on a command line."""
    return [word for each in given for word in each.words]


def split_arguments(
    parser: argparse.ArgumentParser, arguments: list[str]
) -> tuple[list[OptionUse], list[str]]:
    """Split a command's arguments into (options, files), converting and requiring nothing."""
    given, flags = [], flags_of(parser)

    class RecordUse(argparse.Action):
        def __call__(self, _parser: Any, _options: Any, values: Any, flag: Any = None) -> None:
            if flag not in flags:
                parser.print_help()
                parser.exit()
            words = [values] if isinstance(values, str) else values or []
            given.append(OptionUse(flags[flag], flag, tuple(words)))

    lenient = CommandLineParser(prog=parser.prog, add_help=False)
    lenient.add_argument("files", nargs="*")
    for action in (each for each in parser._actions if each.option_strings):
        lenient.add_argument(*action.option_strings, action=RecordUse, nargs=action.nargs)
    files = lenient.parse_args(arguments).files
    return given, files
