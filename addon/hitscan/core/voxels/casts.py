"""The kernels behind a grid's own queries. Each takes the address of a snapshot's record."""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from ..bvh.sweep_mesh import MeshSweep
from ..geometry.shape import shape_at
from ..geometry.vectors import Vec3, divided, put, row, sub
from ..runtime.arrays import Array, IntRows, Ints, Points, wide
from ..runtime.compiler import inline, kernel
from ..runtime.counters import Tallies
from ..runtime.records import Int3, Int16, Int32, Record, RecordArray
from ..runtime.simd import first_lane
from ..settings import MAX_CELL
from .blocks import brick_start, bricks_of, face_corners, find_blocks, is_covered, new_blocks
from .chunks import BRICK, EMPTY, chunks_in, content_at, look_at, row_of, stepped
from .dda import Time, compare, segment_of, share_of
from .ray_grid import Rules, Visits, follow, normal_of
from .sweep_grid import Touches, gather_touches


class CastResult(Record):
    """TODO: describe this record."""

    time: float
    cell: Int3
    value: Int32
    normal: Annotated[Array, np.int8, 3]
    is_capped: bool  # by `max_cells`
    is_cut: bool  # by `max_distance`


class FaceRecord(Record):
    """TODO: describe this record."""

    corners: Annotated[Array, np.float32, 4, 3]
    axis: Int16
    sign: Int16
    value: Int32


Outcomes: TypeAlias = RecordArray[CastResult]
Faces: TypeAlias = RecordArray[FaceRecord]

OUT_OF_RANGE = -1


class Lines(NamedTuple):
    """Segments in metres, and what turns them into cells."""

    starts: Points
    ends: Points
    origin: Vec3
    cell_size: float
    max_distance: float
    policy: int


@inline
def _in_cells(point: Vec3, lines: Lines) -> tuple[Vec3, bool]:
    x, y, z = divided(sub(point, lines.origin), lines.cell_size)
    return (x, y, z), abs(x) <= MAX_CELL and abs(y) <= MAX_CELL and abs(z) <= MAX_CELL


@kernel("voxels")
def cast_lines(address: int, lines: Lines, rules: Rules, outcomes: Outcomes, visits: Visits) -> int:
    """Follow each line. Returns how many cells the last one visited, or `OUT_OF_RANGE`."""
    grid, count = shape_at(address), 0
    for index in range(len(outcomes)):
        start, is_near = _in_cells(row(lines.starts, index), lines)
        end, is_also_near = _in_cells(row(lines.ends, index), lines)
        if not (is_near and is_also_near):
            return OUT_OF_RANGE
        segment = segment_of(start, end, lines.max_distance / lines.cell_size, lines.policy)
        (strike, count), outcome = follow(grid, segment, rules, visits), outcomes[index]
        outcome.time = share_of(segment.limit if strike.value == EMPTY else strike.time)
        outcome.cell[0], outcome.cell[1], outcome.cell[2] = strike.cell
        outcome.value, outcome.is_capped = strike.value, count > rules.max_cells
        outcome.is_cut = compare(segment.limit, Time(1, 1)) < 0
        put(outcome.normal, normal_of(grid, segment, strike))
    return count


@kernel("voxel sweeps")
def sweep_cells(
    address: int, sweep: MeshSweep, t_max: float, stops: bool, touches: Touches, tallies: Tallies
) -> int:
    """List the cells that a shape touches, as far as there is room, and return how many."""
    return gather_touches(shape_at(address), sweep, t_max, stops, touches, tallies[0])[1]


@kernel("voxels")
def read_cells(address: int, cells: IntRows, rows: Ints, values: Ints) -> None:
    """Write each cell's value, and the row of its chunk."""
    grid = shape_at(address)
    for index in range(len(cells)):
        cell = wide(cells[index, 0]), wide(cells[index, 1]), wide(cells[index, 2])
        rows[index] = found = row_of(grid, cell)
        values[index] = look_at(grid, found, cell)[0]


@kernel("lines")
def count_cells(address: int, span: IntRows) -> int:
    """Widen a first and a last cell to hold all that are not empty, and return how many are."""
    chunks, count = chunks_in(shape_at(address).chunks), 0
    for place in range(len(chunks)):
        for brick in range(BRICK**3 if chunks[place].bricks else 0):
            bits = content_at(chunks[place].content).bits[brick]
            start = brick_start(chunks[place], brick)
            while bits:
                cell, count = stepped(start, first_lane(bits), 1), count + 1
                bits ^= 1 << first_lane(bits)
                for axis in range(3):
                    span[0, axis] = min(span[0, axis], cell[axis])
                    span[1, axis] = max(span[1, axis], cell[axis])
    return count


@kernel("voxels")
def list_faces(address: int, faces: Faces) -> int:
    """List the faces that are not covered, as far as there is room, and return how many."""
    grid, blocks, count = shape_at(address), new_blocks(), 0
    chunks = chunks_in(grid.chunks)
    for place in range(len(chunks)):
        bricks = bricks_of(chunks[place])
        while bricks:
            brick = first_lane(bricks)
            bricks ^= 1 << brick
            for side in range(6 * find_blocks(grid, chunks[place], brick, True, blocks)):
                block, axis, sign = blocks[side // 6], side % 3, 1.0 - 2 * (side % 2)
                if is_covered(grid, block, axis, sign):
                    continue
                if count < len(faces):
                    face, corners = faces[count], face_corners(block, axis, sign)
                    face.axis, face.sign, face.value = axis, sign, block.value
                    for corner in range(4):
                        put(face.corners[corner], corners[corner])
                count += 1
    return count
