"""A grid as kernels see it: a hash table of chunks, measured in cells.

A chunk is 16 cells along each side, or 4 bricks of 4. A bit for each brick and for each cell says
whether it holds anything, so that empty space is passed without reading a cell.
"""

import math
from typing import Annotated, Any, TypeAlias

import numpy as np

from ..bvh.mesh import ints_in
from ..geometry.convex import doubles_in
from ..geometry.vectors import Vec3, add, triple
from ..runtime.arrays import AnyRecord, Array, Ints, wide
from ..runtime.compiler import inline, kernel, subroutine
from ..runtime.memory import record_reader, span_reader
from ..runtime.records import Int3, Record, RecordArray

Cell: TypeAlias = tuple[int, int, int]

SIDE, BRICK = 16, 4
"""Cells along a chunk, and along a brick."""
CELLS = SIDE**3

MATERIALS, SHAPES = 1024, 64
"""A cell's value is its material, plus this times the number of its shape."""
EMPTY, UNLOADED = 0, -1
NO_CHUNK = -1


class ChunkContent(Record):
    """Both are in the order of a C array indexed by x, y, z, as are the bits of a word."""

    bits: Annotated[Array, np.int64, BRICK**3]
    cells: Annotated[Array, np.uint16, CELLS]


class ChunkRecord(Record):
    """TODO: describe this record."""

    key: Int3
    is_unloaded: bool
    bricks: int  # a bit for each that holds anything
    content: int  # the address of a ChunkContent, if any brick does
    version: int


Chunks: TypeAlias = RecordArray[ChunkRecord]
Contents: TypeAlias = RecordArray[ChunkContent]

chunks_in, content_at = span_reader(ChunkRecord), record_reader(ChunkContent)


@inline
def key_of(chunk: AnyRecord) -> Cell:
    """A chunk's coordinates."""
    return wide(chunk.key[0]), wide(chunk.key[1]), wide(chunk.key[2])


@inline
def chunk_around(cell: Cell) -> Cell:
    """The key of a cell's chunk. Shifting rounds down, so negative cells work too."""
    return cell[0] >> 4, cell[1] >> 4, cell[2] >> 4


@inline
def place_in_chunk(cell: Cell) -> int:
    """A cell's index among `ChunkContent.cells`."""
    return (cell[0] & 15) << 8 | (cell[1] & 15) << 4 | cell[2] & 15


@inline
def bit_of(x: int, y: int, z: int) -> int:
    """The bit of a cell in its brick, or of a brick in its chunk."""
    return (x & 3) << 4 | (y & 3) << 2 | z & 3


@inline
def stepped(cell: Cell, bit: int, size: int) -> Cell:
    """The first cell of what a bit stands for, within a brick or a chunk that starts at a cell."""
    return cell[0] + (bit >> 4) * size, cell[1] + (bit >> 2 & 3) * size, cell[2] + (bit & 3) * size


@inline
def as_point(cell: Cell) -> Vec3:
    """A cell's lowest corner."""
    return float(cell[0]), float(cell[1]), float(cell[2])


@inline
def cell_around(point: Vec3) -> Cell:
    """The cell that a point is in."""
    return math.floor(point[0]), math.floor(point[1]), math.floor(point[2])


@inline
def slot_for(slots: Array, chunks: Array, key: Cell) -> Any:
    """Where the table has a chunk's row, or would put it. Its length is a power of two."""
    mixed = key[0] * 1_779_033_703 + key[1] * 3_144_134_277 + key[2] * 2_773_480_763
    slot = (mixed ^ mixed >> 17) & (len(slots) - 1)
    while slots[slot] != NO_CHUNK and key_of(chunks[slots[slot]]) != key:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@inline
def row_of(grid: AnyRecord, cell: Cell) -> Any:
    """The row of a cell's chunk, or `NO_CHUNK`."""
    slots = ints_in(grid.table)
    return wide(slots[slot_for(slots, chunks_in(grid.chunks), chunk_around(cell))])


@inline
def look_at(grid: AnyRecord, row: int, cell: Cell) -> tuple[int, int]:
    """A cell's value, and the side of the empty chunk or brick that it is in, or else 1."""
    if row == NO_CHUNK:
        return EMPTY, SIDE
    chunk = chunks_in(grid.chunks)[row]
    brick = bit_of(cell[0] >> 2, cell[1] >> 2, cell[2] >> 2)
    if chunk.is_unloaded:
        return UNLOADED, 1
    if not chunk.bricks >> brick & 1:
        return EMPTY, BRICK if chunk.bricks else SIDE
    content = content_at(chunk.content)
    if not content.bits[brick] >> bit_of(cell[0], cell[1], cell[2]) & 1:
        return EMPTY, 1
    return wide(content.cells[place_in_chunk(cell)]), 1


@subroutine
def value_at(grid: AnyRecord, cell: Cell) -> int:
    """A cell's value."""
    return look_at(grid, row_of(grid, cell), cell)[0]


@inline
def is_cube(value: int) -> bool:
    """Whether a value fills its whole cell, as an unloaded one is taken to."""
    return value != EMPTY and value < MATERIALS


@inline
def box_in(grid: AnyRecord, cell: Cell, value: int) -> tuple[Vec3, Vec3]:
    """The corners of what a cell holds."""
    corners, shape = doubles_in(grid.cell_shapes), max(value, 0) // MATERIALS
    start = as_point(cell)
    return add(start, triple(corners, 2 * shape)), add(start, triple(corners, 2 * shape + 1))


@inline
def cell_code(grid: AnyRecord, cell: Cell) -> int:
    """A cell as one number below -1, to go where a mesh's hit has its triangle."""
    return int(-2 - (row_of(grid, cell) * CELLS + place_in_chunk(cell)))


@inline
def coded_cell(grid: AnyRecord, code: int) -> Cell:
    """The cell of a `cell_code`."""
    row, place = divmod(-2 - code, CELLS)
    x, y, z = key_of(chunks_in(grid.chunks)[row])
    return x * SIDE + (place >> 8), y * SIDE + (place >> 4 & 15), z * SIDE + (place & 15)


@kernel("lines")
def index_chunks(chunks: Chunks, slots: Ints) -> None:
    """Enter each chunk in an empty table."""
    for row in range(len(chunks)):
        slots[slot_for(slots, chunks, key_of(chunks[row]))] = row


@kernel("lines")
def mark_cells(contents: Contents, chunks: Chunks) -> None:
    """Set the bits of each chunk from its cells."""
    for row in range(len(chunks)):
        content, bricks = contents[row], 0
        for brick in range(BRICK**3):
            first, bits = place_in_chunk(stepped((0, 0, 0), brick, BRICK)), 0
            for bit in range(BRICK**3):
                place = first + place_in_chunk(stepped((0, 0, 0), bit, 1))
                bits |= wide(content.cells[place] != EMPTY) << bit
            content.bits[brick] = bits
            bricks |= wide(bits != 0) << brick
        chunks[row].bricks = bricks


def new_slots(count: int) -> Array:
    """An empty table with room for this many chunks."""
    return np.full(4 << count.bit_length(), NO_CHUNK, np.int32)
