"""A grid's solid cells merged into boxes for collision, and which faces of those boxes are exposed.

Lengths are in cells.
"""

from ..bvh.mesh import ints_in
from ..geometry.convex import doubles_in
from ..geometry.gjk import ConvexProxy
from ..geometry.shape import ShapeRecord
from ..geometry.vectors import (
    Affine,
    Vec3,
    add,
    add_scaled,
    apply_affine,
    max_components,
    min_components,
    multiply_components,
    put,
    scale,
    sub,
    vec,
    with_component,
)
from ..runtime.arrays import to_int64
from ..runtime.compiler import inline, subroutine
from ..runtime.memory import stack_array
from ..runtime.records import Double3, Record, RecordArray
from ..runtime.simd import highest_set_bit, lowest_set_bit
from ..settings import CELL_EPSILON
from .chunks import (
    BRICK_SIDE,
    CHUNK_SIDE,
    EMPTY,
    UNLOADED,
    Cell,
    ChunkRecord,
    cell_containing,
    cell_corner,
    cell_of_bit,
    cell_shape_bounds,
    chunk_key,
    content_at,
    index_in_chunk,
    is_cube,
    value_at,
)


class CellBox(Record):
    """An axis-aligned box that covers one or more cells of the same value, measured in cells."""

    lower: Double3
    upper: Double3
    value: int


new_cell_boxes = stack_array(CellBox, BRICK_SIDE**3)

ONES: Vec3 = 1.0, 1.0, 1.0


@inline
def blocking_bricks(chunk: ChunkRecord) -> int:
    """Return a 64-bit mask of a chunk's bricks that block. All bricks of an unloaded chunk do."""
    return -1 if chunk.is_unloaded else int(chunk.bricks)


@inline
def brick_start(chunk: ChunkRecord, brick: int) -> Cell:
    """Return the lowest cell of brick number `brick` in a chunk."""
    x, y, z = chunk_key(chunk)
    return cell_of_bit((x * CHUNK_SIDE, y * CHUNK_SIDE, z * CHUNK_SIDE), brick, BRICK_SIDE)


@inline
def brick_bounds(chunk: ChunkRecord, brick: int) -> tuple[Vec3, Vec3]:
    """Return the (lower, upper) corners of brick number `brick` in a chunk, in cells."""
    lower = cell_corner(brick_start(chunk, brick))
    return lower, add_scaled(lower, ONES, BRICK_SIDE)


@inline
def _value_in_brick(chunk: ChunkRecord, start: Cell, bit: int) -> int:
    """Return the value of cell number `bit` in the brick whose lowest cell is `start`."""
    if chunk.is_unloaded:
        return UNLOADED
    return int(
        to_int64(content_at(chunk.content).cells[index_in_chunk(cell_of_bit(start, bit, 1))])
    )


@inline
def _all_have_value(chunk: ChunkRecord, start: Cell, bits: int, value: int) -> bool:
    """Return whether every cell in the mask `bits` has `value`, in the brick that begins at
    `start`.
    """
    while bits and _value_in_brick(chunk, start, lowest_set_bit(bits)) == value:
        bits ^= 1 << lowest_set_bit(bits)
    return not bits


@subroutine
def find_cell_boxes(
    grid: ShapeRecord, chunk: ChunkRecord, brick: int, merge: bool, boxes: RecordArray[CellBox]
) -> int:
    """Write the boxes of a brick's solid cells into `boxes`, and return how many there are.

    If `merge`, neighbouring cells of one value are greedily joined along X, then Y, then Z.
    Otherwise each cell gets its own box.
    """
    start, count = brick_start(chunk, brick), 0
    remaining = -1 if chunk.is_unloaded else content_at(chunk.content).bits[brick]
    while remaining:
        bit = lowest_set_bit(remaining)
        value, run = _value_in_brick(chunk, start, bit), 1 << bit
        lower, upper = cell_shape_bounds(grid, cell_of_bit(start, bit, 1), value)
        for axis in range(3 if merge else 0):
            layer, stride = run, BRICK_SIDE ** (2 - axis)
            max_growth = BRICK_SIDE - 1 - bit // stride % BRICK_SIDE
            for _ in range(max_growth if upper[axis] - lower[axis] == 1 else 0):
                layer <<= stride
                if layer & ~remaining or not _all_have_value(chunk, start, layer, value):
                    break
                run |= layer
        remaining ^= run
        upper = cell_shape_bounds(grid, cell_of_bit(start, highest_set_bit(run), 1), value)[1]
        lower = max_components(lower, vec(grid.lower))
        upper = min_components(upper, vec(grid.upper))
        put(boxes[count].lower, lower)
        put(boxes[count].upper, upper)
        boxes[count].value = value
        count += min(sub(upper, lower)) > 0  # an unloaded chunk can reach past the grid's extent
    return count


@inline
def cell_box_proxy(grid: ShapeRecord, box: CellBox, frame: Affine, tolerance: float) -> ConvexProxy:
    """Return a box of cells as a `ConvexProxy` for GJK, carried through `frame`.

    The proxy borrows the vertices and triangles of the cube in the grid's record.
    """
    lower, upper = vec(box.lower), vec(box.upper)
    half, centre = scale(sub(upper, lower), 0.5), apply_affine(frame, scale(add(lower, upper), 0.5))
    transform = Affine(
        multiply_components(frame.x, half),
        multiply_components(frame.y, half),
        multiply_components(frame.z, half),
        centre,
    )
    return ConvexProxy(
        doubles_in(grid.points), ints_in(grid.triangles), 0.0, transform, 0.0, tolerance, 0.0
    )


@inline
def clamp_inside(lower: Vec3, upper: Vec3, point: Vec3) -> Vec3:
    """Return `point` clamped to lie just inside the box from `lower` to `upper`."""
    return min_components(
        max_components(point, add_scaled(lower, ONES, CELL_EPSILON)),
        add_scaled(upper, ONES, -CELL_EPSILON),
    )


@subroutine
def solid_at(grid: ShapeRecord, point: Vec3) -> tuple[bool, Vec3, Vec3]:
    """Return (is_solid, lower, upper): whether a point is inside the box that its cell holds, and
    that box's corners.
    """
    cell = cell_containing(point)
    value = value_at(grid, cell)
    lower, upper = cell_shape_bounds(grid, cell, value)
    return (
        value != EMPTY and min(min_components(sub(point, lower), sub(upper, point))) >= 0,
        lower,
        upper,
    )


@inline
def point_past_face(lower: Vec3, upper: Vec3, point: Vec3, axis: int, sign: float) -> Vec3:
    """Return the point nearest to `point` that lies just outside one face of a box.

    The face is the upper one on `axis` if `sign` is positive, and otherwise the lower one.
    """
    plane = upper[axis] if sign > 0 else lower[axis]
    return with_component(clamp_inside(lower, upper, point), axis, plane + sign * CELL_EPSILON)


@inline
def is_face_exposed_at(
    grid: ShapeRecord, lower: Vec3, upper: Vec3, point: Vec3, axis: int, sign: float
) -> bool:
    """Return whether a box's face on `axis`, on the side `sign`, has no solid against it near
    `point`.
    """
    return not solid_at(grid, point_past_face(lower, upper, point, axis, sign))[0]


@subroutine
def is_face_covered(grid: ShapeRecord, box: CellBox, axis: int, sign: float) -> bool:
    """Return whether a box's whole face on `axis`, on the side `sign`, is hidden by full cubes or
    by cells of the box's own value.
    """
    lower, upper = vec(box.lower), vec(box.upper)
    first = cell_containing(point_past_face(lower, upper, lower, axis, sign))
    last = cell_containing(point_past_face(lower, upper, upper, axis, sign))
    if (upper[axis] if sign > 0 else lower[axis]) % 1:
        return False
    for x in range(first[0], last[0] + 1):
        for y in range(first[1], last[1] + 1):
            for z in range(first[2], last[2] + 1):
                value = value_at(grid, (x, y, z))
                is_same = value == box.value and upper[axis] - lower[axis] >= 1
                if not (is_cube(value) or is_same):
                    return False
    return True


@inline
def face_corners(box: CellBox, axis: int, sign: float) -> tuple[Vec3, Vec3, Vec3, Vec3]:
    """Return the four corners of a box's face on `axis`, on the side `sign`, anticlockwise from
    outside.
    """
    lower, upper = vec(box.lower), vec(box.upper)
    plane, u, v = upper[axis] if sign > 0 else lower[axis], (axis + 1) % 3, (axis + 2) % 3
    a, c = with_component(lower, axis, plane), with_component(upper, axis, plane)
    b, d = with_component(a, u, upper[u]), with_component(a, v, upper[v])
    return (a, b, c, d) if sign > 0 else (a, d, c, b)
