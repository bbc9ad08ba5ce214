"""Lists of traces, from a spreadsheet or from JSON. Importing this does not load the core."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

from ..errors import InputError
from . import cells, trace_json, trace_sheet
from .messages import located, shown
from .shape_spec import ShapeSpec, parse_shape
from .text import read_text
from .trace_columns import AXES, VECTORS

MAX_TRACES = 250_000

Triple: TypeAlias = tuple[float, float, float]
Record: TypeAlias = dict[str, object]

_TOTALS = {"total", "totals", "grand total", "sum"}
_PARTS = {vector: [f"{vector}_{axis}" for axis in AXES] for vector in VECTORS}


@dataclass(frozen=True)
class TraceRow:
    """One trace of a list. An option that the list does not give is None."""

    place: str
    """Such as "line 4" or "entry 2", for later errors."""
    name: str
    start: Triple
    """In metres, as is the end."""
    end: Triple
    shape: ShapeSpec | None = None
    rotation: Triple | None = None
    """Euler XYZ angles, in degrees."""
    channel: str | None = None
    profile: str | None = None
    object_types: tuple[str, ...] | None = None
    ignore: tuple[str, ...] | None = None
    multi: bool | None = None
    complex: bool | None = None


def read_traces(path: Path) -> list[TraceRow]:
    """The traces in a table or in JSON. The content tells which, not the file's name."""
    text = read_text(path)
    with located(str(path), ", "):
        found, usual_mark = _records(text)
        records = list(islice(found, MAX_TRACES + 1))
        if len(records) > MAX_TRACES:
            raise InputError(
                f"{records[-1][0]}: the limit is {MAX_TRACES:,} traces; split the list"
            )
        mark = cells.decimal_mark(_written_numbers(records), usual_mark)
        rows = [_row(place, record, mark) for place, record in records]
        _refuse_total(rows)
    if not rows:
        raise InputError(f"{path} holds no traces; give at least one, with a start and an end")
    return rows


def _records(text: str) -> tuple[Iterator[tuple[str, Record]], str | None]:
    """The records, and the decimal mark to assume if no number proves one."""
    if not text.strip():
        return iter(()), None
    if trace_json.is_json(text):
        return trace_json.records(text), "."
    layout = trace_sheet.find_layout(text)
    # Spreadsheets use semicolons where a point marks thousands.
    return trace_sheet.records(text, layout), None if layout.separator == ";" else "."


def _refuse_total(rows: list[TraceRow]) -> None:
    """A spreadsheet's last row of sums would pass for a trace."""
    if len(rows) > 1 and rows[-1].name.casefold().rstrip(":") in _TOTALS:
        last = rows[-1]
        raise InputError(f"{last.place}: '{last.name}' looks like sums; remove or rename the row")


def _written_numbers(records: list[tuple[str, Record]]) -> Iterator[str]:
    for _, record in records:
        for vector in VECTORS:
            yield from (part for part in _parts(record, vector) if isinstance(part, str))


def _row(place: str, record: Record, mark: str | None) -> TraceRow:
    with located(place, ", "):
        start, end = _vector(record, "start", mark), _vector(record, "end", mark)
        rotated = any(column.startswith("rotation") for column in record)
        rotation = _vector(record, "rotation", mark) if rotated else None
        options = {key: _option(key, value) for key, value in record.items() if key in _READERS}
    label = options.pop("label", "")
    return TraceRow(place, options.pop("name", label), start, end, rotation=rotation, **options)


def _parts(record: Record, vector: str) -> list[object]:
    """What was given for a vector's numbers, from one column or from three."""
    value = record.get(vector)
    if value is None:
        absent = 0 if vector == "rotation" else None
        return [record.get(part, absent) for part in _PARTS[vector]]
    if isinstance(value, str):
        return [*cells.split_numbers(value)]
    if isinstance(value, trace_json.JsonObject):
        by_axis = {key.strip().casefold(): each for key, each in value}
        return [by_axis.get(axis) for axis in AXES] if len(value) == len(AXES) else []
    return value if isinstance(value, list) else [value]


def _vector(record: Record, vector: str, mark: str | None) -> Triple:
    parts = _parts(record, vector)
    if len(parts) != len(AXES):
        raise InputError(
            f"{vector}: {shown(record[vector])} is not three numbers; write x, y and z"
        )
    x, y, z = (_number(*each, mark) for each in zip(_PARTS[vector], parts, strict=True))
    return x, y, z


def _number(column: str, value: object, mark: str | None) -> float:
    if value is None:
        raise InputError(f"{column}: the value is missing; write a number")
    if isinstance(value, str):
        with located(column):
            return cells.number(value, mark)
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        raise InputError(f"{column}: {shown(value)} is not a finite number; write one like -1.5")
    return float(value)


def _option(column: str, value: object) -> Any:
    with located(column):
        return _READERS[column](value)


def _text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise InputError(f"{shown(value)} is not text; write it in quotes")
    return str(value).strip().encode(errors="replace").decode()  # JSON allows lone surrogates


def _names(value: object) -> tuple[str, ...]:
    if type(value) is list:
        return tuple(filter(None, map(_text, value)))
    return cells.names(_text(value))


def _flag(value: object) -> bool:
    return value if isinstance(value, bool) else cells.flag(str(value))


_READERS: dict[str, Callable[[object], object]] = {
    "name": _text,
    "label": _text,
    "shape": lambda value: parse_shape(_text(value)),
    "channel": _text,
    "profile": _text,
    "object_types": _names,
    "ignore": _names,
    "multi": _flag,
    "complex": _flag,
}
