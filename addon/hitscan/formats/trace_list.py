"""Reading lists of traces from a table or from JSON.

Importing this module does not load the core.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

from ..errors import InputError
from . import cells, trace_json, trace_sheet
from .messages import error_context, format_value
from .shape_spec import ShapeSpec, parse_shape
from .text import read_text
from .trace_columns import AXES, VECTORS

MAX_TRACES = 250_000

Triple: TypeAlias = tuple[float, float, float]
RawTrace: TypeAlias = dict[str, object]
"""The unparsed values of one trace, by column."""

_TOTAL_ROW_NAMES = {"total", "totals", "grand total", "sum"}
_AXIS_COLUMNS = {vector: [f"{vector}_{axis}" for axis in AXES] for vector in VECTORS}


@dataclass(frozen=True)
class TraceRow:
    """One trace of a trace list. An option that the list does not give is None."""

    location: str
    """Where the trace is in its file, such as "line 4" or "entry 2", for use in error messages."""
    name: str
    start: Triple
    """The start point in metres. `end` is in metres too."""
    end: Triple
    shape: ShapeSpec | None = None
    rotation: Triple | None = None
    """The rotation of the swept shape, as Euler XYZ angles in degrees."""
    channel: str | None = None
    profile: str | None = None
    object_types: tuple[str, ...] | None = None
    ignore: tuple[str, ...] | None = None
    multi: bool | None = None
    complex: bool | None = None


def read_traces(path: Path) -> list[TraceRow]:
    """Return the traces that a table or JSON file lists.

    Its content decides the format, not its name.
    """
    text = read_text(path)
    with error_context(str(path), ", "):
        found, default_mark = _read_records(text)
        records = list(islice(found, MAX_TRACES + 1))
        if len(records) > MAX_TRACES:
            raise InputError(
                f"{records[-1][0]}: the limit is {MAX_TRACES:,} traces; split the list"
            )
        mark = cells.infer_decimal_mark(_number_strings(records), default_mark)
        rows = [_parse_row(location, record, mark) for location, record in records]
        _reject_total_row(rows)
    if not rows:
        raise InputError(f"{path} holds no traces; give at least one, with a start and an end")
    return rows


def _read_records(text: str) -> tuple[Iterator[tuple[str, RawTrace]], str | None]:
    """Return the (location, raw values) of each trace, and the decimal mark to assume if no number
    proves one. That mark is None if neither may be assumed.
    """
    if not text.strip():
        return iter(()), None
    if trace_json.is_json(text):
        return trace_json.read_records(text), "."
    layout = trace_sheet.find_layout(text)
    # Spreadsheets use semicolons where a point marks thousands.
    return trace_sheet.read_records(text, layout), None if layout.separator == ";" else "."


def _reject_total_row(rows: list[TraceRow]) -> None:
    """Raise `InputError` if the last row is named like a spreadsheet's sums, which would pass for a
    trace.
    """
    if len(rows) > 1 and rows[-1].name.casefold().rstrip(":") in _TOTAL_ROW_NAMES:
        last = rows[-1]
        raise InputError(
            f"{last.location}: '{last.name}' looks like sums; remove or rename the row"
        )


def _number_strings(records: list[tuple[str, RawTrace]]) -> Iterator[str]:
    """Yield every coordinate and angle that the records give as text."""
    for _, record in records:
        for vector in VECTORS:
            yield from (part for part in _components(record, vector) if isinstance(part, str))


def _parse_row(location: str, record: RawTrace, mark: str | None) -> TraceRow:
    """Parse one trace's raw values. `mark` is the file's decimal mark, or None if it is unknown."""
    with error_context(location, ", "):
        start, end = _parse_vector(record, "start", mark), _parse_vector(record, "end", mark)
        rotated = any(column.startswith("rotation") for column in record)
        rotation = _parse_vector(record, "rotation", mark) if rotated else None
        options = {
            key: _parse_option(key, value)
            for key, value in record.items()
            if key in _OPTION_PARSERS
        }
    label = options.pop("label", "")
    return TraceRow(location, options.pop("name", label), start, end, rotation=rotation, **options)


def _components(record: RawTrace, vector: str) -> list[object]:
    """Return the unparsed components of a vector, whether the record gives it in one column or in
    three.
    """
    value = record.get(vector)
    if value is None:
        absent = 0 if vector == "rotation" else None
        return [record.get(part, absent) for part in _AXIS_COLUMNS[vector]]
    if isinstance(value, str):
        return [*cells.split_numbers(value)]
    if isinstance(value, trace_json.JsonObject):
        by_axis = {key.strip().casefold(): each for key, each in value}
        return [by_axis.get(axis) for axis in AXES] if len(value) == len(AXES) else []
    return value if isinstance(value, list) else [value]


def _parse_vector(record: RawTrace, vector: str, mark: str | None) -> Triple:
    parts = _components(record, vector)
    if len(parts) != len(AXES):
        raise InputError(
            f"{vector}: {format_value(record[vector])} is not three numbers; write x, y and z"
        )
    x, y, z = (
        _parse_component(*each, mark) for each in zip(_AXIS_COLUMNS[vector], parts, strict=True)
    )
    return x, y, z


def _parse_component(column: str, value: object, mark: str | None) -> float:
    if value is None:
        raise InputError(f"{column}: the value is missing; write a number")
    if isinstance(value, str):
        with error_context(column):
            return cells.parse_number(value, mark)
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        raise InputError(
            f"{column}: {format_value(value)} is not a finite number; write one like -1.5"
        )
    return float(value)


def _parse_option(column: str, value: object) -> Any:
    with error_context(column):
        return _OPTION_PARSERS[column](value)


def _parse_text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise InputError(f"{format_value(value)} is not text; write it in quotes")
    return str(value).strip().encode(errors="replace").decode()  # JSON allows lone surrogates


def _parse_names(value: object) -> tuple[str, ...]:
    if type(value) is list:
        return tuple(filter(None, map(_parse_text, value)))
    return cells.split_names(_parse_text(value))


def _parse_flag(value: object) -> bool:
    return value if isinstance(value, bool) else cells.parse_bool(str(value))


_OPTION_PARSERS: dict[str, Callable[[object], object]] = {
    "name": _parse_text,
    "label": _parse_text,
    "shape": lambda value: parse_shape(_parse_text(value)),
    "channel": _parse_text,
    "profile": _parse_text,
    "object_types": _parse_names,
    "ignore": _parse_names,
    "multi": _parse_flag,
    "complex": _parse_flag,
}
