"""Writing a level's placements as a CSV table, in an engine's own axes and unit."""

import csv
import json
from pathlib import Path

import numpy as np

from ...core.geometry.transforms import quaternion_from_matrix
from ...core.runtime.arrays import Array
from .placements import Placement

_DECIMALS = 7
_COLUMNS = (
    *("name", "kind", "file", "x", "y", "z", "qx", "qy", "qz", "qw"),
    *("scale_x", "scale_y", "scale_z", "properties"),
)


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
            cells = [
                np.format_float_positional(e + 0.0, trim="-") for e in numbers.round(_DECIMALS)
            ]
            properties = json.dumps(each.properties, ensure_ascii=False)
            table.writerow([name, each.kind, each.file, *cells, properties])
