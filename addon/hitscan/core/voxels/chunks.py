"""A grid as kernels see it: a hash table of chunks, measured in cells.

A chunk is 16 cells along each side, and is made of 64 bricks of 4 x 4 x 4 cells. An occupancy bit
for each brick and for each cell lets a traversal pass empty space without reading a cell.

A cell's value is material + MATERIAL_COUNT * the index of its shape, or `EMPTY` or `UNLOADED`.
"""

import math
from typing import Annotated, Any, TypeAlias

import numpy as np

from ..bvh.mesh import ints_in
from ..geometry.convex import doubles_in
from ..geometry.shape import ShapeRecord
from ..geometry.vectors import Vec3, add, vec_at
from ..runtime.arrays import Array, Ints, to_int64
from ..runtime.compiler import inline, kernel, subroutine
from ..runtime.memory import record_reader, span_reader
from ..runtime.records import Int3, Record, RecordArray

Cell: TypeAlias = tuple[int, int, int]

CHUNK_SIDE = 16
"""The number of cells along each side of a chunk."""
BRICK_SIDE = 4
"""The number of cells along each side of a brick, and of bricks along each side of a chunk."""
CELLS_PER_CHUNK = CHUNK_SIDE**3

MATERIAL_COUNT = 1024
"""The number of material numbers that a cell can have, counting 0 for empty."""
MAX_CELL_SHAPES = 64
"""The most kinds of box that one grid's cells can hold."""
EMPTY = 0
UNLOADED = -1
NO_CHUNK = -1
"""The row of a chunk that does not exist, and the mark of a free slot in the hash table."""


class ChunkContent(Record):
    """The cells of one chunk.

    Bricks, cells and the bits of a mask are all ordered as in a C array that is indexed by x, y, z.
    """

    bits: Annotated[Array, np.int64, BRICK_SIDE**3]
    """The occupancy mask of each brick, with one bit for each cell that is not empty."""
    cells: Annotated[Array, np.uint16, CELLS_PER_CHUNK]
    """The value of each cell."""


class ChunkRecord(Record):
    """One chunk of a grid: its coordinates, its state, and where its cells are."""

    key: Int3
    """The chunk's coordinates: those of its cells, divided by `CHUNK_SIDE` and rounded down."""
    is_unloaded: bool
    bricks: int
    """The occupancy mask of the chunk, with one bit for each brick that is not empty."""
    content: int
    """The address of the chunk's `ChunkContent`. It is valid only if `bricks` is not 0."""
    version: int
    """The number of times that the chunk has changed."""


Chunks: TypeAlias = RecordArray[ChunkRecord]
Contents: TypeAlias = RecordArray[ChunkContent]

chunks_in, content_at = span_reader(ChunkRecord), record_reader(ChunkContent)


@inline
def chunk_key(chunk: ChunkRecord) -> Cell:
    """Return a chunk's coordinates as a tuple."""
    return to_int64(chunk.key[0]), to_int64(chunk.key[1]), to_int64(chunk.key[2])


@inline
def chunk_containing(cell: Cell) -> Cell:
    """Return the coordinates of the chunk that contains a cell.

    Shifting rounds down, so negative cells work too.
    """
    return cell[0] >> 4, cell[1] >> 4, cell[2] >> 4


@inline
def index_in_chunk(cell: Cell) -> int:
    """Return a cell's index in its chunk's `ChunkContent.cells`."""
    return (cell[0] & 15) << 8 | (cell[1] & 15) << 4 | cell[2] & 15


@inline
def occupancy_bit(x: int, y: int, z: int) -> int:
    """Return the index of a cell's bit in its brick's mask, or of a brick's bit in its chunk's
    mask.
    """
    return (x & 3) << 4 | (y & 3) << 2 | z & 3


@inline
def cell_of_bit(cell: Cell, bit: int, size: int) -> Cell:
    """Return the lowest cell of what an occupancy bit stands for.

    `cell` is the lowest cell of the brick or the chunk that the mask describes. `size` is the side
    of what one bit covers: 1 for a cell, or `BRICK_SIDE` for a brick.
    """
    return cell[0] + (bit >> 4) * size, cell[1] + (bit >> 2 & 3) * size, cell[2] + (bit & 3) * size


@inline
def cell_corner(cell: Cell) -> Vec3:
    """Return a cell's lowest corner, which is its coordinates as floats."""
    return float(cell[0]), float(cell[1]), float(cell[2])


@inline
def cell_containing(point: Vec3) -> Cell:
    """Return the cell that contains a point that is measured in cells."""
    return math.floor(point[0]), math.floor(point[1]), math.floor(point[2])


@inline
def find_slot(slots: Array, chunks: Chunks, key: Cell) -> Any:
    """Return the index of the hash table slot that holds the chunk `key`, or of the free slot where
    it would go.

    The table uses open addressing with linear probing, and its length is a power of two.
    """
    hashed = key[0] * 1_779_033_703 + key[1] * 3_144_134_277 + key[2] * 2_773_480_763
    slot = (hashed ^ hashed >> 17) & (len(slots) - 1)
    while slots[slot] != NO_CHUNK and chunk_key(chunks[slots[slot]]) != key:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@inline
def find_chunk_row(grid: ShapeRecord, cell: Cell) -> Any:
    """Return the index in `grid.chunks` of the chunk that contains a cell, or `NO_CHUNK`."""
    slots = ints_in(grid.chunk_slots)
    return to_int64(slots[find_slot(slots, chunks_in(grid.chunks), chunk_containing(cell))])


@inline
def read_cell(grid: ShapeRecord, row: int, cell: Cell) -> tuple[int, int]:
    """Return (value, empty_side) of a cell whose chunk is at `row`.

    `empty_side` is the side, in cells, of the empty chunk or brick around the cell, or else 1.
    """
    if row == NO_CHUNK:
        return EMPTY, CHUNK_SIDE
    chunk = chunks_in(grid.chunks)[row]
    brick = occupancy_bit(cell[0] >> 2, cell[1] >> 2, cell[2] >> 2)
    if chunk.is_unloaded:
        return UNLOADED, 1
    if not chunk.bricks >> brick & 1:
        return EMPTY, BRICK_SIDE if chunk.bricks else CHUNK_SIDE
    content = content_at(chunk.content)
    if not content.bits[brick] >> occupancy_bit(cell[0], cell[1], cell[2]) & 1:
        return EMPTY, 1
    return to_int64(content.cells[index_in_chunk(cell)]), 1


@subroutine
def value_at(grid: ShapeRecord, cell: Cell) -> int:
    """Return a cell's value, which may be `EMPTY` or `UNLOADED`."""
    return read_cell(grid, find_chunk_row(grid, cell), cell)[0]


@inline
def is_cube(value: int) -> bool:
    """Return whether a cell's value is solid throughout the cell, as `UNLOADED` is taken to be."""
    return value != EMPTY and value < MATERIAL_COUNT


@inline
def cell_shape_bounds(grid: ShapeRecord, cell: Cell, value: int) -> tuple[Vec3, Vec3]:
    """Return the (lower, upper) corners, in cells, of the box that a cell with `value` holds."""
    corners, shape = doubles_in(grid.cell_shapes), max(value, 0) // MATERIAL_COUNT
    start = cell_corner(cell)
    return add(start, vec_at(corners, 2 * shape)), add(start, vec_at(corners, 2 * shape + 1))


@inline
def encode_cell(grid: ShapeRecord, cell: Cell) -> int:
    """Return a cell as one integer below -1, which a hit stores in place of a triangle's index."""
    return int(-2 - (find_chunk_row(grid, cell) * CELLS_PER_CHUNK + index_in_chunk(cell)))


@inline
def decode_cell(grid: ShapeRecord, code: int) -> Cell:
    """Return the cell that `encode_cell` turned into `code`."""
    row, index = divmod(-2 - code, CELLS_PER_CHUNK)
    x, y, z = chunk_key(chunks_in(grid.chunks)[row])
    return (
        x * CHUNK_SIDE + (index >> 8),
        y * CHUNK_SIDE + (index >> 4 & 15),
        z * CHUNK_SIDE + (index & 15),
    )


@kernel("lines")
def index_chunks(chunks: Chunks, slots: Ints) -> None:
    """Insert the row of each chunk into the empty hash table `slots`."""
    for row in range(len(chunks)):
        slots[find_slot(slots, chunks, chunk_key(chunks[row]))] = row


@kernel("lines")
def compute_occupancy(contents: Contents, chunks: Chunks) -> None:
    """Set the occupancy masks of `contents` and of `chunks` from the cells' values."""
    for row in range(len(chunks)):
        content, bricks = contents[row], 0
        for brick in range(BRICK_SIDE**3):
            first, bits = index_in_chunk(cell_of_bit((0, 0, 0), brick, BRICK_SIDE)), 0
            for bit in range(BRICK_SIDE**3):
                index = first + index_in_chunk(cell_of_bit((0, 0, 0), bit, 1))
                bits |= to_int64(content.cells[index] != EMPTY) << bit
            content.bits[brick] = bits
            bricks |= to_int64(bits != 0) << brick
        chunks[row].bricks = bricks


def new_hash_table(count: int) -> Array:
    """Return an empty hash table with the capacity for `count` chunks."""
    return np.full(4 << count.bit_length(), NO_CHUNK, np.int32)
