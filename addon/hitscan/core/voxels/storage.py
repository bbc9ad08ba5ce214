"""A grid as bytes: a tag, a format version, and one zlib stream.

The stream holds a line of JSON, the chunks' rows, and for each chunk that holds anything a bit for
each cell and then the values of the cells whose bit is set. Numbers are little-endian.
"""

import json
import zlib
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ..runtime.arrays import Array
from ..runtime.groups import distinct_rows
from ..settings import MAX_CHUNKS
from .chunks import CELLS, MATERIALS, ChunkContent, ChunkRecord
from .layout import Layout, as_keys

_TAG, _VERSION = b"HSVX", 1
_ROW = np.dtype([("key", "<i4", 3), ("is_unloaded", "?"), ("bricks", "<i8"), ("version", "<i8")])
_VALUE = np.dtype("<u2")
_MOST_BYTES = MAX_CHUNKS * (ChunkContent.dtype.itemsize + ChunkRecord.dtype.itemsize)
_QUICKEST = 1


class Stored(NamedTuple):
    """All that a grid is."""

    layout: Layout
    shapes: dict[str, Array]
    chunks: Array
    contents: list[Array | None]


def pack(stored: Stored) -> bytes:
    """The bytes of a grid."""
    layout, rows = stored.layout, np.zeros(len(stored.chunks), _ROW)
    header = {
        "cell_size": layout.cell_size,
        "origin": layout.origin.tolist(),
        "extent": None if layout.extent is None else layout.extent.tolist(),
        "shapes": {name: box.tolist() for name, box in stored.shapes.items()},
        "chunks": len(rows),
    }
    for name in _ROW.names or ():
        rows[name] = stored.chunks[name]
    parts = [json.dumps(header).encode(), b"\n", rows.tobytes()]
    for cells in (each["cells"][0] for each in stored.contents if each is not None):
        is_set = cells != 0
        parts += [np.packbits(is_set).tobytes(), cells[is_set].astype(_VALUE).tobytes()]
    return _TAG + bytes([_VERSION]) + zlib.compress(b"".join(parts), _QUICKEST)


def _parse(data: bytes) -> tuple[Stored, Array]:
    stream = zlib.decompressobj()
    line, _, rest = stream.decompress(data, _MOST_BYTES).partition(b"\n")
    header = json.loads(line)
    layout = Layout.of(header["cell_size"], header["origin"], header["extent"])
    rows = np.frombuffer(rest, _ROW, header["chunks"])
    if not (stream.eof and len(distinct_rows(as_keys(rows["key"]))[0]) == len(rows) <= MAX_CHUNKS):
        raise ValueError
    contents, place = ChunkContent.zeros(np.count_nonzero(rows["bricks"])), rows.nbytes
    for cells in contents["cells"]:
        is_set = np.unpackbits(np.frombuffer(rest, np.uint8, CELLS // 8, place)).view(bool)
        values = np.frombuffer(rest, _VALUE, np.count_nonzero(is_set), place + CELLS // 8)
        if values.max() >= MATERIALS * len(header["shapes"]):
            raise ValueError
        cells[is_set], place = values, place + CELLS // 8 + values.nbytes
    boxes = dict(header["shapes"]).items()
    shapes = {name: np.array(box, float).reshape(2, 3) for name, box in boxes}
    return Stored(layout, shapes, rows, []), contents


def unpack(data: bytes) -> tuple[Stored, Array]:
    """A grid, with the contents of its chunks that hold anything in one array beside it."""
    if not isinstance(data, bytes | bytearray | memoryview) or len(data) < 5 or data[:4] != _TAG:
        raise InputError("these are not the bytes of a voxel grid")
    if data[4] > _VERSION:
        raise InputError(f"the voxels are of format {data[4]}, from a newer Hitscan; update it")
    try:
        return _parse(bytes(data[5:]))
    except (zlib.error, ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        raise InputError("the voxels are damaged or cut short") from error
