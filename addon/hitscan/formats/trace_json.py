"""A trace list saved as JSON."""

import json
import re
from collections.abc import Iterator

from ..errors import InputError
from .messages import located, shown
from .trace_columns import find_columns

MAX_KEYS = 1000

_OPENING = re.compile(
    r'(?:\s*//.*\n)*+\s*(?:/\*|\{\s*(?:["\'}/]|\w+\s*:|$)|\[\s*(?:[-\d"/\[\]{]|$))'
)
_EXAMPLE = '{"start": [0, 0, 1], "end": [5, 0, 1]}'


class JsonObject(list[tuple[str, object]]):
    """An object's keys and values in order, so that a key given twice is not lost."""

    def __repr__(self) -> str:
        return "{...}"


def is_json(text: str) -> bool:
    """Whether it begins as JSON does, and not as a title in brackets."""
    return bool(_OPENING.match(text))


def records(text: str) -> Iterator[tuple[str, dict[str, object]]]:
    """Each trace's place, and its values by column."""
    for index, entry in enumerate(_entries(_document(text)), 1):
        with located(place := f"entry {index}"):
            if not isinstance(entry, JsonObject):
                raise InputError(f"{shown(entry)} is not a trace; write one like {_EXAMPLE}")
            if len(entry) > MAX_KEYS:
                raise InputError(f"there are over {MAX_KEYS:,} keys; remove the unused ones")
            columns = find_columns(tuple(key for key, _ in entry))
        values = {column: entry[at][1] for column, at in columns.items()}
        yield place, {column: value for column, value in values.items() if _is_given(value)}


def _is_given(value: object) -> bool:
    return bool(value.strip()) if isinstance(value, str) else value is not None


def _document(text: str) -> object:
    try:
        return json.loads(text, object_pairs_hook=JsonObject, parse_int=_whole_number)
    except json.JSONDecodeError as error:
        rest = text[error.pos :].partition("\n")[0]
        raise InputError(
            f"line {error.lineno}: bad JSON at {shown(rest) if rest else 'the end'} ({error.msg}); "
            "check the commas, quotes and brackets, and remove any comment"
        ) from None
    except RecursionError:
        raise InputError(f"line 1: the JSON is nested too deeply; write [{_EXAMPLE}]") from None


def _whole_number(digits: str) -> float:
    """An int if a float can hold it exactly, and else the nearest float, which may be infinite."""
    value = float(digits)
    return int(value) if abs(value) < 2**53 else value


def _entries(document: object) -> list[object]:
    if isinstance(document, JsonObject):
        found = [value for key, value in document if key.strip().casefold() == "traces"]
        document = found[0] if len(found) == 1 else None
    if type(document) is not list:
        raise InputError(f'line 1: expected one list; write {{"traces": [{_EXAMPLE}]}}')
    return document
