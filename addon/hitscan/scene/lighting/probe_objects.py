"""The empties that stand for probes, and the bakes that they store.

A bake is little-endian: the grid's matrix as 16 float64 and its counts as 3 int32, and then
a row for each probe. Lengths are in metres.
"""

import base64
import functools

import numpy as np
from bpy.types import Context, Object

from ...core import InputError
from ...core.lighting import ProbeGrid, Probes
from ..common.arrays import array_of
from ..common.empties import add_empty

_HEAD = np.dtype([("matrix", "<f8", (4, 4)), ("counts", "<i4", 3)])
_ROW = np.dtype([("sh", "<f4", (9, 3)), ("shift", "<f4", 3), ("is_buried", "?")])
_SINGLE_SIZE = 0.25
"""Metres: half the side of the box that a single probe may be moved within."""


def grid_of(holder: Object, unit: float) -> ProbeGrid:
    """Where an object's probes are now. A grid fills the cube that its empty shows."""
    settings = holder.hitscan.probes
    matrix = array_of(holder.matrix_world, unit)
    is_grid = settings.kind == "GRID"
    matrix[:3, :3] = (
        matrix[:3, :3] * holder.empty_display_size if is_grid else np.eye(3) * _SINGLE_SIZE
    )
    try:
        return ProbeGrid(matrix, settings.counts[:] if is_grid else (1, 1, 1))
    except InputError as error:
        raise InputError(f"'{holder.name}' cannot be baked: {error}") from None


def store(holder: Object, probes: Probes) -> None:
    """Keep a bake in its object."""
    head = np.array([(probes.grid.matrix, probes.grid.counts)], _HEAD)
    rows = np.zeros(len(probes.sh), _ROW)
    rows["sh"], rows["shift"], rows["is_buried"] = (
        probes.sh,
        probes.positions - probes.grid.positions,
        probes.is_buried,
    )
    holder.hitscan.probes.data = base64.b64encode(head.tobytes() + rows.tobytes()).decode()


@functools.lru_cache(maxsize=64)
def _parsed(text: str) -> Probes | None:
    try:
        data = base64.b64decode(text)
        [head], rows = (
            np.frombuffer(data, _HEAD, 1),
            np.frombuffer(data, _ROW, offset=_HEAD.itemsize),
        )
        if not (np.isfinite(rows["sh"]).all() and np.isfinite(rows["shift"]).all()):
            return None
        grid = ProbeGrid(head["matrix"], head["counts"])
        return Probes(
            grid,
            rows["sh"].astype(float),
            grid.positions + rows["shift"].reshape(grid.positions.shape),
            rows["is_buried"],
        )
    except ValueError:
        return None


def baked(holder: Object) -> Probes | None:
    """What an object stores, as it was placed then; None if that is nothing, or is damaged."""
    return _parsed(holder.hitscan.probes.data)


def add_probes(
    context: Context, kind: str, centre: tuple[float, ...], half: tuple[float, ...]
) -> Object:
    """Make an empty, in Blender's units, and select it."""
    name, display = ("Probe Grid", "CUBE") if kind == "GRID" else ("Probe", "SPHERE")
    made = add_empty(context, name, display, centre)
    made.scale, made.hitscan.probes.kind = half, kind
    return made
