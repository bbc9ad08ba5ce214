"""Reading a trace list that is saved as a table: finding its separator, its header and its rows."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from ..errors import InputError
from . import cells
from .messages import error_context, format_value
from .trace_columns import AXES, column_of, find_columns

MAX_COLUMNS = 1000
MAX_HEADER_ROW = 50
"""The header must be among this many first rows, not counting blank ones."""

_SEPARATORS = "\t;,| "
_SEPARATOR_LINE = re.compile(r'\s*"?sep=([^\w"\n])"?[,;\t ]*$', re.IGNORECASE | re.MULTILINE)
_SAMPLE_LENGTH = 2**16
_DEFAULT_HEADINGS = ("start_x", "start_y", "start_z", "end_x", "end_y", "end_z")
"""The columns of a table that has no header."""
_QUOTING_ADVICE = "put quotes round any cell that holds the separator"


@dataclass(frozen=True)
class TableLayout:
    """The separator and the header of a table."""

    separator: str
    headings: tuple[str, ...]
    line: int
    """The line number of the header or, if there is no header, of the line before the
    first trace.
    """


def find_layout(text: str) -> TableLayout:
    """Return the separator and the header row that together name the most known columns.

    With no header, the table must have six numbers a row. Raises `InputError` if it has neither.
    """
    stated = _SEPARATOR_LINE.match(text)
    samples = {each: _first_rows(text, each) for each in (stated[1] if stated else _SEPARATORS)}
    layouts = [
        TableLayout(separator, tuple(row), line)
        for separator, rows in samples.items()
        for line, row in rows
    ]
    best = max(layouts, key=_header_score, default=None)
    if best and _header_score(best):
        return best
    for separator, rows in samples.items():
        if line := _first_numeric_line(rows):
            return TableLayout(separator, _DEFAULT_HEADINGS, line - 1)
    first = text.lstrip().partition("\n")[0]
    line = text.count("\n", 0, text.index(first)) + 1
    raise InputError(
        f"line {line}: found {format_value(first)}, and no header; "
        f"begin with the row {','.join(_DEFAULT_HEADINGS)}, or give six numbers a row"
    )


def read_records(text: str, layout: TableLayout) -> Iterator[tuple[str, dict[str, object]]]:
    """Yield for each trace of a table its location, such as "line 4", and its non-empty cells by
    column.
    """
    with error_context(f"line {layout.line}"):
        if len(layout.headings) > MAX_COLUMNS and any(layout.headings[MAX_COLUMNS:]):
            raise InputError(f"there are over {MAX_COLUMNS:,} columns; remove the unused ones")
        columns = find_columns(layout.headings[:MAX_COLUMNS])
    width = max(index for index, heading in enumerate(layout.headings) if heading) + 1
    for line, row in read_rows(text, layout.separator, skip=layout.line):
        if _is_comment(row) or tuple(row[:width]) == layout.headings[:width]:
            continue
        if len(row) > len(layout.headings) and (extra := next(filter(None, row[width:]), "")):
            raise InputError(
                f"line {line}: {format_value(extra)} is past the last column; {_QUOTING_ADVICE}"
            )
        yield (
            f"line {line}",
            {
                column: row[position]
                for column, position in columns.items()
                if position < len(row) and row[position]
            },
        )


def read_rows(text: str, separator: str, skip: int = 0) -> Iterator[tuple[int, list[str]]]:
    """Yield the first line number and the stripped cells of each non-blank row that begins after
    line `skip`.
    """
    lines = _LineSource(text)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            if lines.ended:
                raise csv.Error
            if line > skip and any(stripped := [cell.strip() for cell in row]):
                yield line, stripped
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"line {line}: a quote is never closed, or a cell is far too long; close or shorten it"
        ) from None


class _LineSource:
    """An iterable of a text's lines that records when they ran out, to detect a quote that is never
    closed.

    The csv module's strict mode detects that too, but would also refuse spaces after a closing
    quote.
    """

    def __init__(self, text: str) -> None:
        self._text, self.ended = text, False

    def __iter__(self) -> Iterator[str]:
        yield from io.StringIO(self._text)
        self.ended = True


def _first_rows(text: str, separator: str) -> list[tuple[int, list[str]]]:
    """Return the (line number, cells) of the first non-blank rows, among which the header
    must be.
    """
    rows: list[tuple[int, list[str]]] = []
    try:
        rows.extend(islice(read_rows(text[:_SAMPLE_LENGTH], separator), MAX_HEADER_ROW))
    except InputError:
        return rows  # the separator may be the wrong one; if not, `read_records` reports the fault
    return rows


def _header_score(layout: TableLayout) -> int:
    """Return how many known columns a candidate header names, or 0 if it could as well be
    a title.
    """
    known = {column for heading in layout.headings if heading and (column := column_of(heading))}
    if layout.separator == " " and not all(map(column_of, filter(None, layout.headings))):
        return 0
    names_a_point = any(column.startswith(("start", "end")) for column in known)
    return len(known) if names_a_point and len(known) > 1 else 0


def _first_numeric_line(rows: list[tuple[int, list[str]]]) -> int | None:
    """Return the line where a headerless table's rows of numbers begin, or None if more than titles
    and comments stand above them.
    """
    for line, row in rows:
        filled = [cell for cell in row if cell]
        numbers = sum(map(cells.is_number, filled))
        if _is_comment(filled):
            continue
        if 2 * numbers > len(_DEFAULT_HEADINGS):
            return line if len(filled) <= len(_DEFAULT_HEADINGS) else None
        if (
            len(filled) >= len(_DEFAULT_HEADINGS)
            or cells.is_number(filled[0])
            or _holds_a_point(filled)
        ):
            return None
    return None


def _is_comment(row: list[str]) -> bool:
    """Return whether a row begins with # and holds no coordinates.

    A trace may begin with # too: in its name, or in a spreadsheet's #REF!.
    """
    return row[0].startswith("#") and not _holds_a_point(row[1:])


def _holds_a_point(row: list[str]) -> bool:
    """Return whether some cells hold at least three numbers between them."""
    parts = (part for cell in row for part in cells.split_numbers(cell))
    return sum(map(cells.is_number, parts)) >= len(AXES)
