"""Reading a trace list that is saved as JSON."""

import json
import re
from collections.abc import Iterator

from ..errors import InputError
from .messages import error_context, format_value
from .trace_columns import find_columns

MAX_KEYS = 1000

_OPENING = re.compile(
    r'(?:\s*//.*\n)*+\s*(?:/\*|\{\s*(?:["\'}/]|\w+\s*:|$)|\[\s*(?:[-\d"/\[\]{]|$))'
)
_EXAMPLE = '{"start": [0, 0, 1], "end": [5, 0, 1]}'


class JsonObject(list[tuple[str, object]]):
    """A JSON object as a list of (key, value) pairs, so that a key given twice is not lost."""

    def __repr__(self) -> str:
        return "{...}"


def is_json(text: str) -> bool:
    """Return whether `text` begins as JSON does.

    A table whose title is in brackets does not count.
    """
    return bool(_OPENING.match(text))


def read_records(text: str) -> Iterator[tuple[str, dict[str, object]]]:
    """Yield for each trace of a JSON list its location, such as "entry 2", and its non-empty values
    by column.
    """
    for index, entry in enumerate(_trace_entries(_parse_json(text)), 1):
        with error_context(location := f"entry {index}"):
            if not isinstance(entry, JsonObject):
                raise InputError(f"{format_value(entry)} is not a trace; write one like {_EXAMPLE}")
            if len(entry) > MAX_KEYS:
                raise InputError(f"there are over {MAX_KEYS:,} keys; remove the unused ones")
            columns = find_columns(tuple(key for key, _ in entry))
        values = {column: entry[position][1] for column, position in columns.items()}
        yield location, {column: value for column, value in values.items() if _is_given(value)}


def _is_given(value: object) -> bool:
    """Return whether a JSON value is neither null nor blank text."""
    return bool(value.strip()) if isinstance(value, str) else value is not None


def _parse_json(text: str) -> object:
    """Parse JSON text, with each object as a `JsonObject`. Bad syntax raises `InputError`."""
    try:
        return json.loads(text, object_pairs_hook=JsonObject, parse_int=_parse_int)
    except json.JSONDecodeError as error:
        rest = text[error.pos :].partition("\n")[0]
        raise InputError(
            f"line {error.lineno}: bad JSON at {format_value(rest) if rest else 'the end'} "
            f"({error.msg}); check the commas, quotes and brackets, and remove any comment"
        ) from None
    except RecursionError:
        raise InputError(f"line 1: the JSON is nested too deeply; write [{_EXAMPLE}]") from None


def _parse_int(digits: str) -> float:
    """Parse a JSON integer: as an int if a float can hold it exactly, else as the nearest float,
    which may be infinite.
    """
    value = float(digits)
    return int(value) if abs(value) < 2**53 else value


def _trace_entries(document: object) -> list[object]:
    """Return the list of traces in a JSON document: the document itself, or its "traces" value."""
    if isinstance(document, JsonObject):
        found = [value for key, value in document if key.strip().casefold() == "traces"]
        document = found[0] if len(found) == 1 else None
    if type(document) is not list:
        raise InputError(f'line 1: expected one list; write {{"traces": [{_EXAMPLE}]}}')
    return document
