"""The empties that represent light probes, and the baked data that they store.

The data is little-endian, in base 64: the grid's matrix as 16 float64, its counts as 3 int32, and
then one `_PROBE_DTYPE` record for each probe. Lengths are in metres. The probes' visibility maps
follow as float16, compressed with zlib. A bake of format 1 has none.
"""

import base64
import functools
import math
import zlib

import numpy as np
from bpy.types import Context, Object

from ...core import InputError
from ...core.lighting import ProbeGrid, Probes
from ...core.runtime.arrays import Array
from ...core.settings import PROBE_VISIBILITY_SIZE
from ..common.arrays import matrix_to_array
from ..common.empties import add_empty

_HEADER_DTYPE = np.dtype([("matrix", "<f8", (4, 4)), ("counts", "<i4", 3)])
_PROBE_DTYPE = np.dtype([("sh", "<f4", (9, 3)), ("shift", "<f4", 3), ("is_buried", "?")])
_SINGLE_HALF_EXTENT = 0.25
"""Half the side, in metres, of the box within which a bake may relocate a single probe."""


def probe_grid_of(probe_object: Object, unit: float) -> ProbeGrid:
    """Return the probe grid that a probe object defines at its current transform, in metres.

    A grid fills the cube that its empty displays, and a single probe is a grid of one.
    """
    settings = probe_object.hitscan.probes
    matrix = matrix_to_array(probe_object.matrix_world, unit)
    is_grid = settings.kind == "GRID"
    matrix[:3, :3] = (
        matrix[:3, :3] * probe_object.empty_display_size
        if is_grid
        else np.eye(3) * _SINGLE_HALF_EXTENT
    )
    try:
        return ProbeGrid(matrix, settings.counts[:] if is_grid else (1, 1, 1))
    except InputError as error:
        raise InputError(f"'{probe_object.name}' cannot be baked: {error}") from None


def store_probes(probe_object: Object, probes: Probes) -> None:
    """Store baked probes in their probe object, so that they are saved with the file."""
    header = np.array([(probes.grid.matrix, probes.grid.counts)], _HEADER_DTYPE)
    rows = np.zeros(len(probes.sh), _PROBE_DTYPE)
    rows["sh"] = probes.sh
    rows["shift"] = probes.positions - probes.grid.positions
    rows["is_buried"] = probes.is_buried
    data = header.tobytes() + rows.tobytes()
    if probes.visibility is not None:
        data += zlib.compress(probes.visibility.astype("<f2").tobytes(), 1)
    probe_object.hitscan.probes.data = base64.b64encode(data).decode()


def _decode_visibility(data: bytes, count: int) -> Array | None:
    """Return the visibility maps of `count` probes, or None if they are absent or damaged."""
    try:
        raw = zlib.decompressobj().decompress(data, count * PROBE_VISIBILITY_SIZE**2 * 6)
        size = math.isqrt(len(raw) // (6 * count))
        maps = np.frombuffer(raw, "<f2").reshape(count, size, size, 3)
    except (ValueError, zlib.error):
        return None
    return maps if size > 1 and np.isfinite(maps).all() else None


@functools.lru_cache(maxsize=64)
def _decode_probes(text: str) -> Probes | None:
    """Return the probes that stored base 64 text encodes, or None if it is empty or damaged."""
    try:
        data = base64.b64decode(text)
        [header] = np.frombuffer(data, _HEADER_DTYPE, 1)
        grid = ProbeGrid(header["matrix"], header["counts"])
        rows = np.frombuffer(data, _PROBE_DTYPE, math.prod(grid.counts), _HEADER_DTYPE.itemsize)
        if not (np.isfinite(rows["sh"]).all() and np.isfinite(rows["shift"]).all()):
            return None
        return Probes(
            grid,
            rows["sh"].astype(float),
            grid.positions + rows["shift"],
            rows["is_buried"],
            visibility=_decode_visibility(data[_HEADER_DTYPE.itemsize + rows.nbytes :], len(rows)),
        )
    except ValueError:
        return None


def load_probes(probe_object: Object) -> Probes | None:
    """Return the probes that an object stores, placed as when they were baked.

    Returns None if it has no bake, or the data is damaged.
    """
    return _decode_probes(probe_object.hitscan.probes.data)


def add_probe_object(
    context: Context, kind: str, centre: tuple[float, ...], half_extents: tuple[float, ...]
) -> Object:
    """Add, select and return the empty for a "SINGLE" probe or a "GRID", in Blender units."""
    name, display = ("Probe Grid", "CUBE") if kind == "GRID" else ("Probe", "SPHERE")
    empty = add_empty(context, name, display, centre)
    empty.scale, empty.hitscan.probes.kind = half_extents, kind
    return empty
