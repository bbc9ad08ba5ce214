"""Writing and reading a level's placements as a CSV table, in an engine's own axes and unit."""

import contextlib
import csv
import itertools
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...core.geometry.transforms import affine_matrix, quaternion_from_matrix, rotation_matrix
from ...core.runtime.arrays import Array
from ...errors import InputError
from .. import cells
from ..messages import error_context
from ..text import read_text
from ..trace_sheet import MAX_HEADER_ROW, read_rows
from .placements import Placement

_DECIMALS, _MAX_MEGABYTES = 7, 256
_COLUMNS = (
    *("name", "kind", "file", "x", "y", "z", "qx", "qy", "qz", "qw"),
    *("scale_x", "scale_y", "scale_z", "properties"),
)
_NUMBER_COLUMNS = _COLUMNS[3:-1]
_KINDS = "asset", "start", "goal"


def write_placement_table(path: Path, placements: dict[str, Placement], axes: Array) -> None:
    """Write a row for each placement, under its exported name.

    `axes` is the 3x3 matrix from metres with Z up to the engine's space. No cell can be taken for
    a formula, since names are sanitised and the properties are a JSON object.
    """
    inverse = np.linalg.inv(axes)
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(_COLUMNS)
        for name, each in placements.items():
            rotation = np.roll(quaternion_from_matrix(axes @ each.pose[:3, :3] @ inverse), -1)
            scale = (axes @ np.diag(each.scale) @ inverse).diagonal()
            numbers = np.concatenate([axes @ each.pose[:3, 3], rotation, scale])
            digits = [
                np.format_float_positional(e + 0.0, trim="-") for e in numbers.round(_DECIMALS)
            ]
            properties = json.dumps(each.properties, ensure_ascii=False)
            table.writerow([name, each.kind, each.file, *digits, properties])


def _placement_from(row: dict[str, str], mark: str | None, axes: Array) -> Placement:
    """Return the placement that a row describes. `mark` is the table's decimal point or comma."""
    numbers = np.array([cells.parse_number(row[each], mark) for each in _NUMBER_COLUMNS])
    inverse, properties = np.linalg.inv(axes), json.loads(row["properties"] or "{}")
    if not isinstance(properties, dict):
        raise InputError("its properties are not a JSON object")
    if not (row["name"] and f"_{row['name']}".isidentifier() and row["kind"].lower() in _KINDS):
        raise InputError(f"it needs an exported name, and one of the kinds {', '.join(_KINDS)}")
    rotation = inverse @ rotation_matrix(np.roll(numbers[3:7], 1)) @ axes
    scale = (inverse @ np.diag(numbers[7:]) @ axes).diagonal()
    pose = affine_matrix(rotation, inverse @ numbers[:3])
    return Placement(row["name"], row["kind"].lower(), row["file"], pose, scale, properties)


def _rows_of(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Return the line number and the cells by column of each row below the header."""
    for separator in ",;\t|":
        rows = read_rows(text, separator)
        with contextlib.suppress(InputError):  # its quotes make sense with another separator
            for line, row in itertools.islice(rows, MAX_HEADER_ROW):
                if set(header := [each.lower() for each in row]).issuperset(_COLUMNS):
                    return _rows_below(text, separator, line, header)
    raise InputError(f"it has no header with the columns {', '.join(_COLUMNS)}")


def _rows_below(
    text: str, separator: str, line: int, header: list[str]
) -> Iterator[tuple[int, dict[str, str]]]:
    for number, row in read_rows(text, separator, skip=line):
        yield number, dict(itertools.zip_longest(header, row, fillvalue=""))


def read_placement_table(path: Path, axes: Array) -> dict[str, Placement]:
    """Return by name the placements of a table, which a spreadsheet may have saved again.

    A table that cannot be read raises `InputError`.
    """
    text, placements = read_text(path, max_megabytes=_MAX_MEGABYTES), {}
    with error_context(f"{path} cannot be updated, so export every asset to replace it"):
        rows = [*_rows_of(text)]
        mark = cells.infer_decimal_mark(row[each] for _, row in rows for each in _NUMBER_COLUMNS)
        for line, row in rows:
            with error_context(f"line {line}"):
                try:
                    placements[row["name"]] = _placement_from(row, mark, axes)
                except (json.JSONDecodeError, RecursionError):
                    raise InputError("its properties are not JSON") from None
    return placements
