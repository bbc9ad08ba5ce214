"""The columns of a trace list, and the headings that people write for them."""

import re
from collections.abc import Sequence
from functools import lru_cache

from ..errors import InputError
from .messages import correct_typo, format_value

AXES = "xyz"
VECTORS = {
    "start": "start from origin begin source tracestart startpoint startposition startlocation",
    "end": "end to target destination traceend endpoint endposition endlocation",
    "rotation": "rotation rot euler orientation",
}
"""The columns that hold three numbers, each with its accepted headings separated by spaces."""
_INITIALS = {"start": "s", "end": "e", "rotation": "r"}
_SCALARS = {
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
"""The other columns, each with its accepted headings separated by spaces."""
_METRES = {"m", "metre", "metres", "meter", "meters"}
_DEGREES = {"deg", "degree", "degrees"}
_UNITS = _METRES | _DEGREES | {"cm", "mm", "km", "uu", "ft", "feet", "in", "rad", "radians"}
_MAX_HEADING_LENGTH = 64


def _build_aliases() -> dict[str, str]:
    """Return the column for each accepted heading, spelt in lower case with no punctuation."""
    found = {
        word: column for column, words in (VECTORS | _SCALARS).items() for word in words.split()
    }
    for axis in AXES:
        for vector, words in VECTORS.items():
            found[_INITIALS[vector] + axis] = f"{vector}_{axis}"
            for word in words.split():
                found[word + axis] = found[axis + word] = f"{vector}_{axis}"
        found |= {f"{axis}0": f"start_{axis}", f"{axis}1": f"start_{axis}"}
        found[f"{axis}2"] = f"end_{axis}"
    return found


_ALIASES = _build_aliases()


def _split_heading(heading: str) -> tuple[str, str]:
    """Return a heading in lower case without punctuation or unit, and its unit or ""."""
    words = re.findall(r"[^\W_]+", heading[:_MAX_HEADING_LENGTH].casefold())
    unit = words.pop() if len(words) > 1 and words[-1] in _UNITS else ""
    return "".join(words), unit


def column_of(heading: str) -> str | None:
    """Return the column that a heading names, such as "start_x" for 'From X (m)', or None if it is
    unknown.
    """
    return _ALIASES.get(_split_heading(heading)[0])


@lru_cache(maxsize=256)
def find_columns(headings: tuple[str, ...]) -> dict[str, int]:
    """Return the index among `headings` of each known column, by the column's name.

    Raises `InputError` if a column is given twice, misspelt, in the wrong unit, or required and
    missing.
    """
    words = [_split_heading(heading)[0] for heading in headings]
    from_zero = "x0" in words and "x2" not in words
    columns: dict[str, int] = {}
    for index, word in enumerate(words):
        column = f"end_{word[0]}" if from_zero and word in ("x1", "y1", "z1") else None
        column = column or _ALIASES.get(word)
        if column is None or (column == "label" and column in columns):
            continue
        if column in columns:
            both = f"{format_value(headings[columns[column]])} and {format_value(headings[index])}"
            raise InputError(f"{both} both give {column}; remove or rename one")
        _check_unit(headings[index], column)
        columns[column] = index
    _check_spelling(headings, columns)
    for vector in VECTORS:
        _check_vector(vector, columns)
    return columns


def _check_unit(heading: str, column: str) -> None:
    """Raise `InputError` if a heading names a unit other than metres, or degrees for a rotation."""
    unit = _split_heading(heading)[1]
    allowed, name = (_DEGREES, "degrees") if column.startswith("rotation") else (_METRES, "metres")
    if unit and unit not in allowed:
        raise InputError(f"{format_value(heading)} is in {unit}; convert it to {name}")


def _check_spelling(headings: Sequence[str], columns: dict[str, int]) -> None:
    """Raise `InputError` for an unknown heading that looks like a typo of an absent column's."""
    given = {*columns, *(column.partition("_")[0] for column in columns)}
    given |= {f"{vector}_{axis}" for vector in VECTORS if vector in columns for axis in AXES}
    absent = [word for word, column in _ALIASES.items() if column not in given | {"label"}]
    for heading in headings:
        word = _split_heading(heading)[0]
        if word not in _ALIASES and (meant := correct_typo(word, absent)):
            raise InputError(
                f"{format_value(heading)} is unknown; did you mean '{_ALIASES[meant]}'? "
                "If not, give it a name less like that"
            )


def _check_vector(vector: str, columns: dict[str, int]) -> None:
    """Raise `InputError` if a vector is given both whole and by axis, or if the start or end lacks
    an axis.
    """
    parts = [f"{vector}_{axis}" for axis in AXES]
    given = [part for part in parts if part in columns]
    if given and vector in columns:
        raise InputError(f"there is both {vector} and {given[0]}; remove or rename one")
    if vector == "rotation" or vector in columns or given == parts:
        return
    absent = ", ".join(part for part in parts if part not in given)
    raise InputError(f"there is no {absent}; add that, or one '{vector}' with three numbers")
