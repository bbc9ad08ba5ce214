"""Writing results as CSV, escaped so that a spreadsheet runs none of it as a formula."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

_FORMULA = re.compile(r"[\t\r]|\s*[-=+@]")
_NEEDS_QUOTES = re.compile(r'[,;"\t\r\n]')


def to_csv(
    rows: list[dict[str, Any]], columns: Sequence[str], *, vectors: Collection[str] = ()
) -> str:
    """Return CSV text with a header and a line for each row.

    A column in `vectors` becomes three: name_x, name_y and name_z.
    """
    header = [
        column + suffix
        for column in columns
        for suffix in (("_x", "_y", "_z") if column in vectors else ("",))
    ]
    return _format_line(header) + "".join(
        _format_line(_row_values(row, columns, vectors)) for row in rows
    )


def _row_values(
    row: dict[str, Any], columns: Sequence[str], vectors: Collection[str]
) -> Iterator[Any]:
    """Yield a row's values in column order, with each vector as three values."""
    for column in columns:
        value = row.get(column)
        if column not in vectors:
            yield value
        else:
            yield from (None, None, None) if value is None else value


def _format_line(values: Iterable[Any]) -> str:
    return (",".join(map(_format_cell, values)) or '""') + "\n"


def _format_cell(value: Any) -> str:
    """Return a value as a CSV cell.

    Text that a spreadsheet would take for a formula gets an apostrophe in front.
    """
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, list | tuple):
        return _format_cell(" ".join(map(str, value)))
    if not isinstance(value, str):
        return str(value)
    text = f"'{value}" if _FORMULA.match(value) else value
    # Before Python 3.13, the csv module leaves a lone carriage return unquoted.
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
