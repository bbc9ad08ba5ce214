"""The kernels behind a grid's own queries. Each takes the address of a `ChunkTable`'s record."""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from ..bvh.sweep_records import MeshSweep
from ..geometry.shape import shape_at
from ..geometry.vectors import Vec3, divide, put, row, sub
from ..runtime.arrays import Array, IntRows, Ints, Points, to_int64
from ..runtime.compiler import inline, kernel
from ..runtime.counters import CounterRecords
from ..runtime.records import Int3, Int16, Int32, Record, RecordArray
from ..runtime.simd import lowest_set_bit
from ..settings import MAX_CELL_COORDINATE
from .cell_boxes import (
    blocking_bricks,
    brick_start,
    face_corners,
    find_cell_boxes,
    is_face_covered,
    new_cell_boxes,
)
from .chunks import BRICK_SIDE, EMPTY, cell_of_bit, chunks_in, content_at, find_chunk_row, read_cell
from .dda import ExactTime, compare_times, make_segment, time_to_float
from .ray_grid import DdaOptions, Visits, cell_hit_normal, traverse_grid
from .sweep_grid import CellContacts, gather_contacts


class LineCastRecord(Record):
    """The first hit of one line in a grid. On a miss, `value` is `EMPTY`."""

    time: float
    """The fraction of the segment at which the line hit, or else at which it ended."""
    cell: Int3
    value: Int32
    normal: Annotated[Array, np.int8, 3]
    reached_max_cells: bool
    """Whether `max_cells` ended the line."""
    is_shortened: bool
    """Whether `max_distance` is shorter than the segment."""


class VoxelFaceRecord(Record):
    """One exposed rectangle of a grid, with its corners in cells.

    Its normal is `sign` times the unit vector of `axis`.
    """

    corners: Annotated[Array, np.float32, 4, 3]
    axis: Int16
    sign: Int16
    value: Int32


LineCastRecords: TypeAlias = RecordArray[LineCastRecord]
VoxelFaceRecords: TypeAlias = RecordArray[VoxelFaceRecord]

OUT_OF_RANGE = -1
"""What `cast_lines` returns if an end of a line is beyond the DDA's range."""


class GridLines(NamedTuple):
    """A batch of segments in metres, with the grid's origin and cell size that convert them to
    cells.
    """

    starts: Points
    ends: Points
    origin: Vec3
    cell_size: float
    max_distance: float
    policy: int


@inline
def _to_cells(point: Vec3, lines: GridLines) -> tuple[Vec3, bool]:
    """Return (a point converted from metres to cells, whether it is within the DDA's range)."""
    x, y, z = divide(sub(point, lines.origin), lines.cell_size)
    return (x, y, z), abs(x) <= MAX_CELL_COORDINATE and abs(y) <= MAX_CELL_COORDINATE and abs(
        z
    ) <= MAX_CELL_COORDINATE


@kernel("voxels")
def cast_lines(
    address: int, lines: GridLines, options: DdaOptions, results: LineCastRecords, visits: Visits
) -> int:
    """Write each line's first hit into `results`, and the last line's cells into `visits`.

    Return how many cells the last line visited, or `OUT_OF_RANGE` if an end is too far away.
    """
    grid, count = shape_at(address), 0
    for index in range(len(results)):
        start, start_in_range = _to_cells(row(lines.starts, index), lines)
        end, end_in_range = _to_cells(row(lines.ends, index), lines)
        if not (start_in_range and end_in_range):
            return OUT_OF_RANGE
        segment = make_segment(start, end, lines.max_distance / lines.cell_size, lines.policy)
        (hit, count), result = traverse_grid(grid, segment, options, visits), results[index]
        result.time = time_to_float(segment.limit if hit.value == EMPTY else hit.time)
        result.cell[0], result.cell[1], result.cell[2] = hit.cell
        result.value, result.reached_max_cells = hit.value, count > options.max_cells
        result.is_shortened = compare_times(segment.limit, ExactTime(1, 1)) < 0
        put(result.normal, cell_hit_normal(grid, segment, hit))
    return count


@kernel("voxel sweeps")
def sweep_cells(
    address: int,
    sweep: MeshSweep,
    t_max: float,
    stop_at_first: bool,
    contacts: CellContacts,
    counters: CounterRecords,
) -> int:
    """Write as many of a sweep's contacts with cells as fit into `contacts`.

    Return how many were found.
    """
    return gather_contacts(shape_at(address), sweep, t_max, stop_at_first, contacts, counters[0])[1]


@kernel("voxels")
def read_cells(address: int, cells: IntRows, rows: Ints, values: Ints) -> None:
    """Write each cell's value into `values`, and the row of its chunk into `rows`."""
    grid = shape_at(address)
    for index in range(len(cells)):
        cell = to_int64(cells[index, 0]), to_int64(cells[index, 1]), to_int64(cells[index, 2])
        rows[index] = found = find_chunk_row(grid, cell)
        values[index] = read_cell(grid, found, cell)[0]


@kernel("lines")
def count_cells(address: int, span: IntRows) -> int:
    """Return the number of cells that are not empty, and widen `span`, which is (lowest cell,
    highest cell), to hold them all.
    """
    chunks, count = chunks_in(shape_at(address).chunks), 0
    for index in range(len(chunks)):
        for brick in range(BRICK_SIDE**3 if chunks[index].bricks else 0):
            bits = content_at(chunks[index].content).bits[brick]
            start = brick_start(chunks[index], brick)
            while bits:
                cell, count = cell_of_bit(start, lowest_set_bit(bits), 1), count + 1
                bits ^= 1 << lowest_set_bit(bits)
                for axis in range(3):
                    span[0, axis] = min(span[0, axis], cell[axis])
                    span[1, axis] = max(span[1, axis], cell[axis])
    return count


@kernel("voxels")
def list_faces(address: int, faces: VoxelFaceRecords) -> int:
    """Write as many of a grid's exposed faces as fit into `faces`. Return how many there are."""
    grid, boxes, count = shape_at(address), new_cell_boxes(), 0
    chunks = chunks_in(grid.chunks)
    for index in range(len(chunks)):
        bricks = blocking_bricks(chunks[index])
        while bricks:
            brick = lowest_set_bit(bricks)
            bricks ^= 1 << brick
            for side in range(6 * find_cell_boxes(grid, chunks[index], brick, True, boxes)):
                box, axis, sign = boxes[side // 6], side % 3, 1.0 - 2 * (side % 2)
                if is_face_covered(grid, box, axis, sign):
                    continue
                if count < len(faces):
                    face, corners = faces[count], face_corners(box, axis, sign)
                    face.axis, face.sign, face.value = axis, int(sign), box.value
                    for corner in range(4):
                        put(face.corners[corner], corners[corner])
                count += 1
    return count
