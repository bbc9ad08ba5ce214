"""The columns of a trace list, and the ways that people spell them."""

import re
from collections.abc import Sequence
from functools import lru_cache

from ..errors import InputError
from .messages import misspelt, shown

AXES = "xyz"
VECTORS = {
    "start": "start from origin begin source tracestart startpoint startposition startlocation",
    "end": "end to target destination traceend endpoint endposition endlocation",
    "rotation": "rotation rot euler orientation",
}
_INITIALS = {"start": "s", "end": "e", "rotation": "r"}
_OTHERS = {
    "name": "name tracename",
    "label": "label id trace",
    "shape": "shape traceshape",
    "channel": "channel tracechannel collisionchannel",
    "profile": "profile preset profilename collisionprofile collisionpreset",
    "object_types": "objecttypes objecttype",
    "ignore": "ignore ignored ignoreobjects ignoredobjects ignoreactors actorstoignore",
    "multi": "multi multiple multihit multitrace",
    "complex": "complex tracecomplex btracecomplex",
}
_METRES = {"m", "metre", "metres", "meter", "meters"}
_DEGREES = {"deg", "degree", "degrees"}
_UNITS = _METRES | _DEGREES | {"cm", "mm", "km", "uu", "ft", "feet", "in", "rad", "radians"}
_LONGEST_HEADING = 64


def _spellings() -> dict[str, str]:
    found = {
        word: column for column, words in (VECTORS | _OTHERS).items() for word in words.split()
    }
    for axis in AXES:
        for vector, words in VECTORS.items():
            found[_INITIALS[vector] + axis] = f"{vector}_{axis}"
            for word in words.split():
                found[word + axis] = found[axis + word] = f"{vector}_{axis}"
        found |= {f"{axis}0": f"start_{axis}", f"{axis}1": f"start_{axis}"}
        found[f"{axis}2"] = f"end_{axis}"
    return found


_SPELLINGS = _spellings()


def _word_and_unit(heading: str) -> tuple[str, str]:
    words = re.findall(r"[^\W_]+", heading[:_LONGEST_HEADING].casefold())
    unit = words.pop() if len(words) > 1 and words[-1] in _UNITS else ""
    return "".join(words), unit


def column_of(heading: str) -> str | None:
    """The column that a heading names, such as start_x for 'From X (m)'."""
    return _SPELLINGS.get(_word_and_unit(heading)[0])


@lru_cache(maxsize=256)
def find_columns(headings: tuple[str, ...]) -> dict[str, int]:
    """The place of each known column among the headings."""
    words = [_word_and_unit(heading)[0] for heading in headings]
    from_zero = "x0" in words and "x2" not in words
    columns: dict[str, int] = {}
    for index, word in enumerate(words):
        column = f"end_{word[0]}" if from_zero and word in ("x1", "y1", "z1") else None
        column = column or _SPELLINGS.get(word)
        if column is None or (column == "label" and column in columns):
            continue
        if column in columns:
            both = f"{shown(headings[columns[column]])} and {shown(headings[index])}"
            raise InputError(f"{both} both give {column}; remove or rename one")
        _check_unit(headings[index], column)
        columns[column] = index
    _check_spelling(headings, columns)
    for vector in VECTORS:
        _check_vector(vector, columns)
    return columns


def _check_unit(heading: str, column: str) -> None:
    unit = _word_and_unit(heading)[1]
    right, name = (_DEGREES, "degrees") if column.startswith("rotation") else (_METRES, "metres")
    if unit and unit not in right:
        raise InputError(f"{shown(heading)} is in {unit}; convert it to {name}")


def _check_spelling(headings: Sequence[str], columns: dict[str, int]) -> None:
    """Refuse an unknown heading that is much like that of an absent column."""
    given = {*columns, *(column.partition("_")[0] for column in columns)}
    given |= {f"{vector}_{axis}" for vector in VECTORS if vector in columns for axis in AXES}
    absent = [word for word, column in _SPELLINGS.items() if column not in given | {"label"}]
    for heading in headings:
        word = _word_and_unit(heading)[0]
        if word not in _SPELLINGS and (meant := misspelt(word, absent)):
            raise InputError(
                f"{shown(heading)} is unknown; did you mean '{_SPELLINGS[meant]}'? "
                "If not, give it a name less like that"
            )


def _check_vector(vector: str, columns: dict[str, int]) -> None:
    parts = [f"{vector}_{axis}" for axis in AXES]
    given = [part for part in parts if part in columns]
    if given and vector in columns:
        raise InputError(f"there is both {vector} and {given[0]}; remove or rename one")
    if vector == "rotation" or vector in columns or given == parts:
        return
    absent = ", ".join(part for part in parts if part not in given)
    raise InputError(f"there is no {absent}; add that, or one '{vector}' with three numbers")
