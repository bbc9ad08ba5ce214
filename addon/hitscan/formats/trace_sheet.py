"""A trace list saved as a table: its separator, its header and its rows."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from ..errors import InputError
from . import cells
from .messages import located, shown
from .trace_columns import AXES, column_of, find_columns

MAX_COLUMNS = 1000
HEADER_WITHIN = 50
"""Rows, not counting blank ones."""

_SEPARATORS = "\t;,| "
_SEPARATOR_LINE = re.compile(r'\s*"?sep=([^\w"\n])"?[,;\t ]*$', re.IGNORECASE | re.MULTILINE)
_SAMPLE_LENGTH = 2**16
_BARE = ("start_x", "start_y", "start_z", "end_x", "end_y", "end_z")
_QUOTE_IT = "put quotes round any cell that holds the separator"


@dataclass(frozen=True)
class Layout:
    """How a table is laid out."""

    separator: str
    headings: tuple[str, ...]
    line: int
    """The header's line or, if there is no header, the one before the first trace."""


def find_layout(text: str) -> Layout:
    """The separator and the row that name the most columns, or else six bare numbers a row."""
    stated = _SEPARATOR_LINE.match(text)
    samples = {each: _first_rows(text, each) for each in (stated[1] if stated else _SEPARATORS)}
    layouts = [
        Layout(separator, tuple(row), line)
        for separator, rows in samples.items()
        for line, row in rows
    ]
    best = max(layouts, key=_likeness_to_header, default=None)
    if best and _likeness_to_header(best):
        return best
    for separator, rows in samples.items():
        if line := _first_bare_line(rows):
            return Layout(separator, _BARE, line - 1)
    first = text.lstrip().partition("\n")[0]
    line = text.count("\n", 0, text.index(first)) + 1
    raise InputError(
        f"line {line}: found {shown(first)}, and no header; "
        f"begin with the row {','.join(_BARE)}, or give six numbers a row"
    )


def records(text: str, layout: Layout) -> Iterator[tuple[str, dict[str, object]]]:
    """Each trace's place, and its filled cells by column."""
    with located(f"line {layout.line}"):
        if len(layout.headings) > MAX_COLUMNS and any(layout.headings[MAX_COLUMNS:]):
            raise InputError(f"there are over {MAX_COLUMNS:,} columns; remove the unused ones")
        columns = find_columns(layout.headings[:MAX_COLUMNS])
    width = max(index for index, heading in enumerate(layout.headings) if heading) + 1
    for line, row in _rows(text, layout.separator, skip=layout.line):
        if _is_comment(row) or tuple(row[:width]) == layout.headings[:width]:
            continue
        if len(row) > len(layout.headings) and (extra := next(filter(None, row[width:]), "")):
            raise InputError(f"line {line}: {shown(extra)} is past the last column; {_QUOTE_IT}")
        yield (
            f"line {line}",
            {column: row[at] for column, at in columns.items() if at < len(row) and row[at]},
        )


def _rows(text: str, separator: str, skip: int = 0) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank and begin after `skip` lines, each with its first line."""
    lines = _Lines(text)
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


class _Lines:
    """Lines that tell when they ran out. The csv module's strict mode would refuse padding too."""

    def __init__(self, text: str) -> None:
        self._text, self.ended = text, False

    def __iter__(self) -> Iterator[str]:
        yield from io.StringIO(self._text)
        self.ended = True


def _first_rows(text: str, separator: str) -> list[tuple[int, list[str]]]:
    rows: list[tuple[int, list[str]]] = []
    try:
        rows.extend(islice(_rows(text[:_SAMPLE_LENGTH], separator), HEADER_WITHIN))
    except InputError:
        return rows  # the separator may be the wrong one; if not, `records` reports the fault
    return rows


def _likeness_to_header(layout: Layout) -> int:
    """How many columns a row names, or 0 if it may as well be a title."""
    known = {column for heading in layout.headings if heading and (column := column_of(heading))}
    if layout.separator == " " and not all(map(column_of, filter(None, layout.headings))):
        return 0
    names_a_point = any(column.startswith(("start", "end")) for column in known)
    return len(known) if names_a_point and len(known) > 1 else 0


def _first_bare_line(rows: list[tuple[int, list[str]]]) -> int | None:
    """Where the rows of numbers begin, if only titles and comments stand above them."""
    for line, row in rows:
        filled = [cell for cell in row if cell]
        numbers = sum(map(cells.is_number, filled))
        if _is_comment(filled):
            continue
        if 2 * numbers > len(_BARE):
            return line if len(filled) <= len(_BARE) else None
        if len(filled) >= len(_BARE) or cells.is_number(filled[0]) or _holds_a_point(filled):
            return None
    return None


def _is_comment(row: list[str]) -> bool:
    """A trace may begin with # too: in a name, or in a spreadsheet's #REF!."""
    return row[0].startswith("#") and not _holds_a_point(row[1:])


def _holds_a_point(row: list[str]) -> bool:
    parts = (part for cell in row for part in cells.split_numbers(cell))
    return sum(map(cells.is_number, parts)) >= len(AXES)
