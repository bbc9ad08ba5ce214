"""Cells as boxes for shapes to meet, and which of their faces are in the open."""

from ..bvh.mesh import ints_in
from ..geometry.convex import doubles_in
from ..geometry.gjk import Convex
from ..geometry.vectors import (
    Affine,
    Vec3,
    add,
    along,
    apply,
    highest,
    lowest,
    put,
    scale,
    sub,
    times,
    vec,
    with_part,
)
from ..runtime.arrays import AnyRecord, Array, wide
from ..runtime.compiler import inline, subroutine
from ..runtime.memory import stack_array
from ..runtime.records import Double3, Record
from ..runtime.simd import first_lane, last_bit
from ..settings import CELL_PROBE
from .chunks import (
    BRICK,
    EMPTY,
    SIDE,
    UNLOADED,
    Cell,
    as_point,
    box_in,
    cell_around,
    content_at,
    is_cube,
    key_of,
    place_in_chunk,
    stepped,
    value_at,
)


class CellBox(Record):
    """A box of cells that are all alike."""

    lower: Double3
    upper: Double3
    value: int


new_blocks = stack_array(CellBox, BRICK**3)

ONES: Vec3 = 1.0, 1.0, 1.0


@inline
def bricks_of(chunk: AnyRecord) -> int:
    """A bit for each brick that blocks."""
    return -1 if chunk.is_unloaded else int(chunk.bricks)


@inline
def brick_start(chunk: AnyRecord, brick: int) -> Cell:
    """A brick's first cell."""
    x, y, z = key_of(chunk)
    return stepped((x * SIDE, y * SIDE, z * SIDE), brick, BRICK)


@inline
def brick_box(chunk: AnyRecord, brick: int) -> tuple[Vec3, Vec3]:
    """A brick's corners."""
    lower = as_point(brick_start(chunk, brick))
    return lower, along(lower, ONES, BRICK)


@inline
def _value_of(chunk: AnyRecord, start: Cell, bit: int) -> int:
    if chunk.is_unloaded:
        return UNLOADED
    return int(wide(content_at(chunk.content).cells[place_in_chunk(stepped(start, bit, 1))]))


@inline
def _are_all(chunk: AnyRecord, start: Cell, bits: int, value: int) -> bool:
    while bits and _value_of(chunk, start, first_lane(bits)) == value:
        bits ^= 1 << first_lane(bits)
    return not bits


@subroutine
def find_blocks(grid: AnyRecord, chunk: AnyRecord, brick: int, joins: bool, blocks: Array) -> int:
    """Write a brick's boxes, and return how many. Unless it `joins` them, each is one cell's."""
    start, count = brick_start(chunk, brick), 0
    left = -1 if chunk.is_unloaded else content_at(chunk.content).bits[brick]
    while left:
        bit = first_lane(left)
        value, run = _value_of(chunk, start, bit), 1 << bit
        lower, upper = box_in(grid, stepped(start, bit, 1), value)
        for axis in range(3 if joins else 0):
            layer, stride = run, BRICK ** (2 - axis)
            room = BRICK - 1 - bit // stride % BRICK
            for _ in range(room if upper[axis] - lower[axis] == 1 else 0):
                layer <<= stride
                if layer & ~left or not _are_all(chunk, start, layer, value):
                    break
                run |= layer
        left ^= run
        upper = box_in(grid, stepped(start, last_bit(run), 1), value)[1]
        lower, upper = highest(lower, vec(grid.lower)), lowest(upper, vec(grid.upper))
        put(blocks[count].lower, lower)
        put(blocks[count].upper, upper)
        blocks[count].value = value
        count += min(sub(upper, lower)) > 0  # an unloaded chunk can reach past the grid's extent
    return count


@inline
def as_convex(grid: AnyRecord, block: AnyRecord, frame: Affine, tolerance: float) -> Convex:
    """A block, seen through a map. The grid's record holds the corners and faces of a cube."""
    lower, upper = vec(block.lower), vec(block.upper)
    half, centre = scale(sub(upper, lower), 0.5), apply(frame, scale(add(lower, upper), 0.5))
    own = Affine(times(frame.x, half), times(frame.y, half), times(frame.z, half), centre)
    return Convex(doubles_in(grid.points), ints_in(grid.triangles), 0.0, own, 0.0, tolerance)


@inline
def within(lower: Vec3, upper: Vec3, point: Vec3) -> Vec3:
    """The point that is nearest to another, just inside a box."""
    return lowest(highest(point, along(lower, ONES, CELL_PROBE)), along(upper, ONES, -CELL_PROBE))


@subroutine
def solid_around(grid: AnyRecord, point: Vec3) -> tuple[bool, Vec3, Vec3]:
    """Whether a point is in what its cell holds, and the corners of that."""
    cell = cell_around(point)
    value = value_at(grid, cell)
    lower, upper = box_in(grid, cell, value)
    return value != EMPTY and min(lowest(sub(point, lower), sub(upper, point))) >= 0, lower, upper


@inline
def past_face(lower: Vec3, upper: Vec3, point: Vec3, axis: int, sign: float) -> Vec3:
    """The point that is nearest to another, just outside one face of a box."""
    plane = upper[axis] if sign > 0 else lower[axis]
    return with_part(within(lower, upper, point), axis, plane + sign * CELL_PROBE)


@inline
def is_open_at(
    grid: AnyRecord, lower: Vec3, upper: Vec3, point: Vec3, axis: int, sign: float
) -> bool:
    """Whether a face of a box has nothing against it, near a point."""
    return not solid_around(grid, past_face(lower, upper, point, axis, sign))[0]


@subroutine
def is_covered(grid: AnyRecord, block: AnyRecord, axis: int, sign: float) -> bool:
    """Whether a whole face of a block has cubes against it, or more of the same."""
    lower, upper = vec(block.lower), vec(block.upper)
    first = cell_around(past_face(lower, upper, lower, axis, sign))
    last = cell_around(past_face(lower, upper, upper, axis, sign))
    if (upper[axis] if sign > 0 else lower[axis]) % 1:
        return False
    for x in range(first[0], last[0] + 1):
        for y in range(first[1], last[1] + 1):
            for z in range(first[2], last[2] + 1):
                value = value_at(grid, (x, y, z))
                is_same = value == block.value and upper[axis] - lower[axis] >= 1
                if not (is_cube(value) or is_same):
                    return False
    return True


@inline
def face_corners(block: AnyRecord, axis: int, sign: float) -> tuple[Vec3, Vec3, Vec3, Vec3]:
    """Anticlockwise from outside."""
    lower, upper = vec(block.lower), vec(block.upper)
    plane, u, v = upper[axis] if sign > 0 else lower[axis], (axis + 1) % 3, (axis + 2) % 3
    a, c = with_part(lower, axis, plane), with_part(upper, axis, plane)
    b, d = with_part(a, u, upper[u]), with_part(a, v, upper[v])
    return (a, b, c, d) if sign > 0 else (a, d, c, b)
