"""The kinds of value that flags take, and the flags that mean the same in several commands."""

import argparse
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias

from ...formats.messages import shown

Group: TypeAlias = argparse._ActionsContainer
"""A parser, or a group of its flags."""


def finite(text: str) -> float:
    """A number that is neither NaN nor infinite."""
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise argparse.ArgumentTypeError(f"{shown(text)} is not a finite number, such as -1.5")
    return value


def whole(text: str) -> int:
    """A whole number that fits in 64 bits."""
    try:
        value = int(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{shown(text)} is not a whole number") from None
    if abs(value) >= 2**63:
        raise argparse.ArgumentTypeError(f"{shown(text)} is far too large")
    return value


def add_number(group: Group, flag: str, unit: str, meaning: str, **more: Any) -> None:
    """Any finite number, in a unit such as METRES."""
    group.add_argument(flag, type=finite, metavar=unit, help=meaning, **more)


def add_count(group: Group, flag: str, meaning: str, **more: Any) -> None:
    """A whole number."""
    group.add_argument(flag, type=whole, metavar="N", help=meaning, **more)


def add_point(group: Group, flag: str, meaning: str, kind: Any = finite, **more: Any) -> None:
    """Three numbers."""
    group.add_argument(flag, type=kind, nargs=3, metavar=("X", "Y", "Z"), help=meaning, **more)


def add_points(group: Group, flag: str, meaning: str, kind: Any = finite) -> None:
    """Three numbers, any number of times."""
    add_point(group, flag, f"{meaning}; may be repeated", kind, action="append", default=[])


def add_names(group: Group, flag: str, meaning: str, **more: Any) -> None:
    """A name, any number of times."""
    meaning = f"{meaning}; may be repeated"
    group.add_argument(flag, action="append", default=[], metavar="NAME", help=meaning, **more)


def add_choice(group: Group, flag: str, choices: Iterable[str], meaning: str, **more: Any) -> None:
    """One of some words, in any letter case."""
    group.add_argument(flag, type=str.lower, choices=tuple(choices), help=meaning, **more)


def add_switch(group: Group, flag: str, meaning: str, **more: Any) -> None:
    """A flag and its opposite, such as --walk and --no-walk. With neither, it is None."""
    group.add_argument(flag, action=argparse.BooleanOptionalAction, help=meaning, **more)


def add_out(group: Group, metavar: str, *, may_be_input: bool) -> None:
    """--out; and --overwrite, if that can name a .blend."""
    group.add_argument("--out", type=Path, required=True, metavar=metavar, help="where to write")
    if may_be_input:
        group.add_argument("--overwrite", action="store_true", help="allow --out to be FILE itself")


def add_rules(group: Group) -> None:
    """--match-unreal and --ini."""
    meaning = "collide as Unreal does: no back faces, and no mesh for want of colliders"
    add_switch(group, "--match-unreal", f"{meaning} (default: as FILE says)")
    meaning = "take in the channels and profiles of this DefaultEngine.ini"
    group.add_argument("--ini", type=Path, metavar="PATH", help=meaning)


def add_adopt(group: Group, when: str, **more: Any) -> None:
    """--adopt and --no-adopt."""
    meaning = "use the colliders that FILE has for Unreal, Godot or a rigid body"
    add_switch(group, "--adopt", f"{meaning} (default: {when})", **more)


def add_settings_group(parser: argparse.ArgumentParser) -> Group:
    """A group for the flags that stand for settings which a file stores."""
    return parser.add_argument_group(
        "the panel's settings", "Each defaults to FILE's. A new file's is in brackets."
    )
