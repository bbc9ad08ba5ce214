"""The types of value that flags take, and the flags that mean the same in several commands."""

import argparse
import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeAlias

from ...formats.messages import format_value

Group: TypeAlias = argparse._ActionsContainer
"""An argument parser, or a group of its flags."""


def finite_float(text: str) -> float:
    """Parse an argument as a number that is neither NaN nor infinite."""
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise argparse.ArgumentTypeError(
            f"{format_value(text)} is not a finite number, such as -1.5"
        )
    return value


def integer(text: str) -> int:
    """Parse an argument as an integer that fits in 64 bits."""
    try:
        value = int(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{format_value(text)} is not a whole number") from None
    if abs(value) >= 2**63:
        raise argparse.ArgumentTypeError(f"{format_value(text)} is far too large")
    return value


def add_number(group: Group, flag: str, unit: str, meaning: str, **extra: Any) -> None:
    """Add a flag that takes a finite number. `unit`, such as METRES, is shown in --help."""
    group.add_argument(flag, type=finite_float, metavar=unit, help=meaning, **extra)


def add_count(group: Group, flag: str, meaning: str, **extra: Any) -> None:
    """Add a flag that takes an integer."""
    group.add_argument(flag, type=integer, metavar="N", help=meaning, **extra)


def add_point(
    group: Group,
    flag: str,
    meaning: str,
    parse: Callable[[str], float] = finite_float,
    **extra: Any,
) -> None:
    """Add a flag that takes three numbers, X Y Z, each parsed by `parse`."""
    group.add_argument(flag, type=parse, nargs=3, metavar=("X", "Y", "Z"), help=meaning, **extra)


def add_points(
    group: Group, flag: str, meaning: str, parse: Callable[[str], float] = finite_float
) -> None:
    """Add a flag that takes three numbers, and may be repeated to make a list."""
    add_point(group, flag, f"{meaning}; may be repeated", parse, action="append", default=[])


def add_names(group: Group, flag: str, meaning: str, **extra: Any) -> None:
    """Add a flag that takes a name, and may be repeated to make a list."""
    meaning = f"{meaning}; may be repeated"
    group.add_argument(flag, action="append", default=[], metavar="NAME", help=meaning, **extra)


def add_choice(group: Group, flag: str, choices: Iterable[str], meaning: str, **extra: Any) -> None:
    """Add a flag that takes one of some lower-case words, in any letter case."""
    group.add_argument(flag, type=str.lower, choices=tuple(choices), help=meaning, **extra)


def add_switch(group: Group, flag: str, meaning: str, **extra: Any) -> None:
    """Add a flag and its opposite, such as --walk and --no-walk. With neither, it is None."""
    group.add_argument(flag, action=argparse.BooleanOptionalAction, help=meaning, **extra)


def add_out(group: Group, metavar: str, *, may_be_input: bool) -> None:
    """Add the required --out, and also --overwrite if the output may be the input file."""
    group.add_argument("--out", type=Path, required=True, metavar=metavar, help="where to write")
    if may_be_input:
        group.add_argument("--overwrite", action="store_true", help="allow --out to be FILE itself")


def add_collision_rules(group: Group) -> None:
    """Add --match-unreal and --ini."""
    meaning = "collide as Unreal does: no back faces, and no mesh for want of colliders"
    add_switch(group, "--match-unreal", f"{meaning} (default: as FILE says)")
    meaning = "take in the channels and profiles of this DefaultEngine.ini"
    group.add_argument("--ini", type=Path, metavar="PATH", help=meaning)


def add_adopt(group: Group, default_text: str, **extra: Any) -> None:
    """Add --adopt and --no-adopt. `default_text` describes the default in --help."""
    meaning = "use the colliders that FILE has for Unreal, Godot or a rigid body"
    add_switch(group, "--adopt", f"{meaning} (default: {default_text})", **extra)


def add_settings_group(parser: argparse.ArgumentParser) -> Group:
    """Add and return a group for the flags that override settings stored in the file."""
    return parser.add_argument_group(
        "the panel's settings", "Each defaults to FILE's. A new file's is in brackets."
    )
