"""Reading a studio's TOML settings file. Its tables are the commands, and its keys their flags."""

import argparse
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ...errors import InputError, closest_match
from ...formats.messages import error_context, format_value
from ...formats.toml import BACKSLASH_ADVICE, read_toml
from .arguments import OptionUse, conflicting_options, flags_of, is_repeatable
from .command import Subcommand

_Words = tuple[str, ...]


def _commands_under(commands: Sequence[Subcommand], table: _Words) -> list[Subcommand]:
    """Return the commands whose words begin with those of a table."""
    return [each for each in commands if each.words[: len(table)] == table]


def _valid_keys(commands: Sequence[Subcommand], table: _Words) -> set[str]:
    """Return a table's valid keys: the flags of any of its commands, or at the top those of all."""
    flags = [set(flags_of(each.parser)) for each in _commands_under(commands, table)]
    known = set.union(*flags) if table else set.intersection(*flags) - {"--out"}
    return {flag[2:] for flag in known if flag.startswith("--")} - {"settings"}


def _subtables(commands: Sequence[Subcommand], table: _Words) -> set[str]:
    """Return the names of the tables that may lie directly in a table."""
    return {
        word for each in _commands_under(commands, table) for word in each.words[len(table) :][:1]
    }


def _unknown_key_error(
    commands: Sequence[Subcommand], table: _Words, key: str, value: Any
) -> InputError:
    """Return the error for an unknown key or table, with the nearest valid name."""
    keys, tables = _valid_keys(commands, table), _subtables(commands, table)
    known = (tables if isinstance(value, dict) else None) or keys | tables
    spelling = key.casefold().replace("_", "-")
    nearest = closest_match(spelling[:100], known, cutoff=0)
    homes = [name for name in sorted(tables) if spelling in _valid_keys(commands, (*table, name))]
    hint = " or ".join(f"[{'.'.join((*table, name))}]" for name in homes)
    return InputError(
        f"unknown {'table' if isinstance(value, dict) else 'key'} {format_value(key)}; "
        + (f"move it under {hint}, or " if hint else "")
        + f"did you mean '{nearest}'?"
    )


def _word(action: argparse.Action, value: Any, folder: Path) -> str:
    """Check one TOML value for an option, and return it as a word. A path starts from `folder`."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise InputError(f"takes text or a number, not {format_value(value)}")
    word = str(value)
    if any(character < " " for character in word):
        raise InputError(f"{format_value(word)} holds a control character; {BACKSLASH_ADVICE}")
    if action.type is Path:
        return str(folder / os.path.expanduser(word))  # noqa: PTH111 (never raises)
    try:
        converted = action.type(word) if callable(action.type) else word
    except argparse.ArgumentTypeError as error:
        raise InputError(str(error)) from None
    if action.choices and converted not in action.choices:
        choices = ", ".join(map(str, action.choices))
        raise InputError(f"takes one of {choices}, not {format_value(value)}")
    return word


def _values(action: argparse.Action, value: Any, folder: Path) -> _Words:
    """Return the words that follow an option's flag for one use of it."""
    if action.nargs is None:
        if isinstance(value, list) and str(action.metavar).endswith(",..."):
            value = ",".join(map(str, value))
        return (_word(action, value, folder),)
    values = value if isinstance(value, list) else [value]
    if not values or (isinstance(action.nargs, int) and len(values) != action.nargs):
        amount = action.nargs if isinstance(action.nargs, int) else "one or more"
        raise InputError(f"takes a list of {amount} values, not {format_value(value)}")
    return tuple(_word(action, each, folder) for each in values)


def _uses(action: argparse.Action, flag: str, value: Any, folder: Path) -> list[OptionUse]:
    """Return the uses of an option that a TOML value stands for; several if it repeats."""
    if action.nargs == 0:
        if not isinstance(value, bool):
            raise InputError(f"takes true or false, not {format_value(value)}")
        opposites = [each for each in action.option_strings if each != flag]
        has_opposite = isinstance(action, argparse.BooleanOptionalAction)
        return [
            OptionUse(action, each, ()) for each in ([flag] if value else opposites * has_opposite)
        ]
    is_many = is_repeatable(action) and isinstance(value, list)
    if is_many and action.nargs is not None:
        is_many = all(isinstance(each, list) for each in value)
    values = value if is_many else [value]
    return [OptionUse(action, flag, _values(action, each, folder)) for each in values]


def _entries(
    commands: Sequence[Subcommand], table: _Words, content: dict[str, Any]
) -> Iterator[tuple[_Words, str, Any]]:
    """Yield (table, key, value) for each key under a table, and raise for an unknown one."""
    keys, tables = _valid_keys(commands, table), _subtables(commands, table)
    for key, value in content.items():
        if key in tables:
            name = ".".join((*table, key))
            if not isinstance(value, dict):
                raise InputError(f"'{key}' is a command: write [{name}] above its keys")
            yield from _entries(commands, (*table, key), value)
        elif key.replace("_", "-") in keys:
            yield table, key, value
        else:
            place = f"[{'.'.join(table)}] has an" if table else "it has an"
            raise InputError(f"{place} {_unknown_key_error(commands, table, key, value)}")


def _for_command(
    command: Subcommand, entries: list[tuple[_Words, str, Any]], folder: Path
) -> list[OptionUse]:
    """Return the options that entries give a command. An inner table overrides an outer one."""
    flags, given = flags_of(command.parser), list[OptionUse]()
    for depth in range(len(command.words) + 1):
        chosen: dict[argparse.Action, list[OptionUse]] = {}
        for table, key, value in entries:
            flag = f"--{key.replace('_', '-')}"
            if table != command.words[:depth] or flag not in flags:
                continue
            action = flags[flag]
            with error_context(f"'{'.'.join((*table, key))}'"):
                if action in chosen:
                    raise InputError("is set twice")
                chosen[action] = _uses(action, flag, value, folder)
                for conflicting in conflicting_options(command.parser, action):
                    if chosen[action] and chosen.get(conflicting):
                        raise InputError(f"cannot go with '{chosen[conflicting][0].flag[2:]}'")
        kept = [each for each in given if each.action not in chosen]
        given = merge_options(command, kept, [each for uses in chosen.values() for each in uses])
    return given


def merge_options(
    command: Subcommand, weaker: list[OptionUse], stronger: list[OptionUse]
) -> list[OptionUse]:
    """Return both lists of options, without the weaker ones that the stronger set or exclude."""
    actions = {each.action for each in stronger}
    actions |= {
        conflicting
        for action in actions
        for conflicting in conflicting_options(command.parser, action)
    }
    return [each for each in weaker if each.action not in actions] + stronger


def read_settings(
    path: Path, commands: Sequence[Subcommand], command: Subcommand
) -> list[OptionUse]:
    """Return the options that a settings file gives one command.

    A fault anywhere in the file raises InputError, even in another command's table.
    """
    content = read_toml(path)
    with error_context(str(path)):
        entries = list(_entries(commands, (), content))
        folder = path.absolute().parent
        return {each.words: _for_command(each, entries, folder) for each in commands}[command.words]
