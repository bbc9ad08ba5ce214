"""A grid as bytes: a tag, a format version, and one zlib stream.

The stream holds a line of JSON, and then a row for each chunk. For each chunk that is not empty, it
then holds one bit for each cell and the values of the cells whose bit is set. Numbers are
little-endian.
"""

import json
import zlib
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ..runtime.arrays import Array
from ..runtime.groups import unique_rows
from ..settings import MAX_CHUNKS
from .chunks import CELLS_PER_CHUNK, MATERIAL_COUNT, ChunkContent, ChunkRecord, Chunks, Contents
from .layout import GridLayout, as_chunk_keys

_TAG, _VERSION = b"HSVX", 1
_ROW = np.dtype([("key", "<i4", 3), ("is_unloaded", "?"), ("bricks", "<i8"), ("version", "<i8")])
_VALUE = np.dtype("<u2")
_MAX_BYTES = MAX_CHUNKS * (ChunkContent.dtype.itemsize + ChunkRecord.dtype.itemsize)
_FASTEST_COMPRESSION = 1


class GridData(NamedTuple):
    """Everything that is saved of a grid: its layout, its cell shapes by name, its chunks, and each
    chunk's cells (None for an empty chunk).
    """

    layout: GridLayout
    shapes: dict[str, Array]
    chunks: Chunks
    contents: list[Contents | None]


def serialize_grid(stored: GridData) -> bytes:
    """Return a grid's data as compressed bytes."""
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
    return _TAG + bytes([_VERSION]) + zlib.compress(b"".join(parts), _FASTEST_COMPRESSION)


def _parse(data: bytes) -> tuple[GridData, Contents]:
    """Return (grid, contents), as `deserialize_grid` does, from the zlib stream after the tag.

    Damaged data raises one of several built-in errors.
    """
    stream = zlib.decompressobj()
    line, _, rest = stream.decompress(data, _MAX_BYTES).partition(b"\n")
    header = json.loads(line)
    layout = GridLayout.checked(header["cell_size"], header["origin"], header["extent"])
    rows = np.frombuffer(rest, _ROW, header["chunks"])
    if not (
        stream.eof and len(unique_rows(as_chunk_keys(rows["key"]))[0]) == len(rows) <= MAX_CHUNKS
    ):
        raise ValueError
    contents, offset = ChunkContent.zeros(int(np.count_nonzero(rows["bricks"]))), rows.nbytes
    for cells in contents["cells"]:
        is_set = np.unpackbits(np.frombuffer(rest, np.uint8, CELLS_PER_CHUNK // 8, offset)).view(
            bool
        )
        values = np.frombuffer(
            rest, _VALUE, np.count_nonzero(is_set), offset + CELLS_PER_CHUNK // 8
        )
        if values.max() >= MATERIAL_COUNT * len(header["shapes"]):
            raise ValueError
        cells[is_set], offset = values, offset + CELLS_PER_CHUNK // 8 + values.nbytes
    boxes = dict(header["shapes"]).items()
    shapes = {name: np.array(box, float).reshape(2, 3) for name, box in boxes}
    chunks = ChunkRecord.zeros(len(rows))
    for name in _ROW.names or ():
        chunks[name] = rows[name]
    return GridData(layout, shapes, chunks, []), contents


def deserialize_grid(data: bytes) -> tuple[GridData, Contents]:
    """Return (grid, contents) from the bytes of `serialize_grid`, or raise `InputError`.

    `contents` holds the cells of the chunks that are not empty, in one array. The grid's own list
    of contents is left empty.
    """
    if not isinstance(data, bytes | bytearray | memoryview) or len(data) < 5 or data[:4] != _TAG:
        raise InputError("these are not the bytes of a voxel grid")
    if data[4] > _VERSION:
        raise InputError(f"the voxels are of format {data[4]}, from a newer Hitscan; update it")
    try:
        return _parse(bytes(data[5:]))
    except (zlib.error, ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        raise InputError("the voxels are damaged or cut short") from error
