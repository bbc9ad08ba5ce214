"""The triangles of a mesh that meet a box, a few at a time. Voxels give their open faces."""

from typing import NamedTuple

from ..bvh.box_query import DONE, aim_box, begin_within, next_leaf_within
from ..bvh.mesh import ROWS, floats_in, ints_in
from ..bvh.nodes import leaf_items, nodes_in
from ..bvh.ray_mesh import leaf_triangle
from ..geometry.shape import MESH, shape_at
from ..geometry.vectors import (
    ZERO,
    Affine,
    Vec3,
    add,
    affine,
    apply,
    apply_linear,
    boxes_meet,
    highest,
    lowest,
    magnitudes,
    put,
    scale,
    sub,
    vec,
)
from ..runtime.arrays import AnyRecord, Array, wide
from ..runtime.compiler import inline, subroutine
from ..runtime.memory import stack_array
from ..runtime.records import Double3x3, Record
from ..runtime.simd import first_lane
from ..voxels.blocks import brick_box, bricks_of, face_corners, find_blocks, is_covered, new_blocks
from ..voxels.chunks import BRICK, MATERIALS, chunks_in


class MeshTriangle(Record):
    """In the world. Its number tells its material."""

    corners: Double3x3
    number: int


TRIANGLES_AT_ONCE = 6 * BRICK**3
"""Each cell of a brick turns at most three faces to a point."""

new_triangles = stack_array(MeshTriangle, TRIANGLES_AT_ONCE)


class _Region(NamedTuple):
    """A box of the world; and in the mesh's space, a box around it and the point that looks."""

    lower: Vec3
    upper: Vec3
    low: Vec3
    high: Vec3
    eye: Vec3


class Cursor(NamedTuple):
    """How far a search has come."""

    region: _Region
    height: int
    chunk: int
    bricks: int
    """Those of the chunk that are still to be looked at."""
    is_done: bool


@inline
def corners_of(triangle: AnyRecord) -> tuple[Vec3, Vec3, Vec3]:
    """Its three."""
    return vec(triangle.corners[0]), vec(triangle.corners[1]), vec(triangle.corners[2])


@inline
def begin_near(mesh: AnyRecord, lower: Vec3, upper: Vec3, eye: Vec3, stack: Array) -> Cursor:
    """Begin a search of a box. Voxels leave out the faces that a point is behind."""
    back = affine(mesh.to_local)
    spans = Affine(magnitudes(back.x), magnitudes(back.y), magnitudes(back.z), ZERO)
    centre = apply(back, scale(add(lower, upper), 0.5))
    half = apply_linear(spans, scale(sub(upper, lower), 0.5))
    region = _Region(lower, upper, sub(centre, half), add(centre, half), apply(back, eye))
    return Cursor(region, begin_within(stack), 0, 0, shape_at(mesh.mesh).order.count == 0)


@inline
def _offer(
    mesh: AnyRecord, region: _Region, corners: tuple[Vec3, Vec3, Vec3], number: int, out: AnyRecord
) -> int:
    frame = affine(mesh.frame)
    a, b, c = apply(frame, corners[0]), apply(frame, corners[1]), apply(frame, corners[2])
    if not boxes_meet(
        lowest(lowest(a, b), c), highest(highest(a, b), c), region.lower, region.upper
    ):
        return 0
    put(out.corners[0], a)
    put(out.corners[1], b)
    put(out.corners[2], c)
    out.number = number
    return 1


@subroutine
def _of_brick(
    mesh: AnyRecord, region: _Region, chunk: AnyRecord, brick: int, triangles: Array
) -> int:
    grid, blocks, count = shape_at(mesh.mesh), new_blocks(), 0
    for side in range(3 * find_blocks(grid, chunk, brick, True, blocks)):
        block, axis = blocks[side // 3], side % 3
        lower, upper, eye = vec(block.lower), vec(block.upper), region.eye[axis]
        sign = 1.0 if eye >= upper[axis] else -1.0
        if lower[axis] < eye < upper[axis] or not boxes_meet(lower, upper, region.low, region.high):
            continue
        if not is_covered(grid, block, axis, sign):
            (a, b, c, d), number = face_corners(block, axis, sign), (block.value - 1) % MATERIALS
            count += _offer(mesh, region, (a, b, c), number, triangles[count])
            count += _offer(mesh, region, (a, c, d), number, triangles[count])
    return count


@subroutine
def next_triangles(
    mesh: AnyRecord, cursor: Cursor, stack: Array, triangles: Array
) -> tuple[Cursor, int]:
    """Write those of the next leaf or brick that has any. Returns the cursor, and how many."""
    shape, (region, height, chunk, bricks, _), count = shape_at(mesh.mesh), cursor, 0
    probe = aim_box(region.low, region.high)
    while not count:
        if bricks:
            brick, row = first_lane(bricks), chunks_in(shape.chunks)[chunk]
            bricks ^= 1 << brick
            lower, upper = brick_box(row, brick)
            if boxes_meet(lower, upper, region.low, region.high):
                count = _of_brick(mesh, region, row, brick, triangles)
            continue
        leaf, height = next_leaf_within(nodes_in(shape.nodes), probe, stack, height)
        if leaf == DONE:
            return Cursor(region, height, chunk, bricks, True), 0
        (first, items), order = leaf_items(leaf), ints_in(shape.order)
        if shape.kind != MESH:
            chunk = wide(order[first])
            bricks = bricks_of(chunks_in(shape.chunks)[chunk])
            continue
        for item in range(items):
            corners = leaf_triangle(floats_in(shape.corners), first * ROWS + item, items, 0, 1, 2)
            count += _offer(mesh, region, corners, wide(order[first + item]), triangles[count])
    return Cursor(region, height, chunk, bricks, False), count
