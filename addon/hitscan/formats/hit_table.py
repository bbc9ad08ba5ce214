"""Results as CSV that a spreadsheet opens without running any of it."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

_FORMULA = re.compile(r"[\t\r]|\s*[-=+@]")
_NEEDS_QUOTES = re.compile(r'[,;"\t\r\n]')


def to_csv(
    rows: list[dict[str, Any]], columns: Sequence[str], *, vectors: Collection[str] = ()
) -> str:
    """A header and a line for each row. A column in `vectors` becomes name_x, name_y and name_z."""
    header = [
        column + suffix
        for column in columns
        for suffix in (("_x", "_y", "_z") if column in vectors else ("",))
    ]
    return _line(header) + "".join(_line(_values(row, columns, vectors)) for row in rows)


def _values(row: dict[str, Any], columns: Sequence[str], vectors: Collection[str]) -> Iterator[Any]:
    for column in columns:
        value = row.get(column)
        if column not in vectors:
            yield value
        else:
            yield from (None, None, None) if value is None else value


def _line(values: Iterable[Any]) -> str:
    return (",".join(map(_cell, values)) or '""') + "\n"


def _cell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, list | tuple):
        return _cell(" ".join(map(str, value)))
    if not isinstance(value, str):
        return str(value)
    text = f"'{value}" if _FORMULA.match(value) else value
    # Before Python 3.13, the csv module leaves a lone carriage return unquoted.
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
