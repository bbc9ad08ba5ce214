"""The mid phase: listing the triangles of a mesh fixture that overlap a box, a few at a time.

Voxels give two triangles for each exposed face.
"""

from typing import NamedTuple

from ...bvh.box_query import END_OF_QUERY, begin_box_query, next_overlapping_leaf, prepare_box
from ...bvh.mesh import FLOATS_PER_TRIANGLE, floats_in, ints_in
from ...bvh.nodes import decode_leaf, nodes_in
from ...bvh.ray_mesh import leaf_triangle
from ...geometry.shape import MESH, shape_at
from ...geometry.vectors import (
    ZERO,
    Affine,
    Vec3,
    aabbs_overlap,
    abs_components,
    add,
    affine_from_matrix,
    apply_affine,
    apply_linear,
    max_components,
    min_components,
    put,
    scale,
    sub,
    vec,
)
from ...runtime.arrays import Array, to_int64
from ...runtime.compiler import inline, subroutine
from ...runtime.memory import stack_array
from ...runtime.records import Double3x3, Record, RecordArray
from ...runtime.simd import lowest_set_bit
from ...voxels.cell_boxes import (
    blocking_bricks,
    brick_bounds,
    face_corners,
    find_cell_boxes,
    is_face_covered,
    new_cell_boxes,
)
from ...voxels.chunks import BRICK_SIDE, MATERIAL_COUNT, ChunkRecord, chunks_in
from ..records import Fixture


class WorldTriangle(Record):
    """One triangle of a mesh fixture, in world space."""

    vertices: Double3x3
    material_key: int  # an index into the fixture's `material_slots`


TRIANGLE_BUFFER_SIZE = 6 * BRICK_SIDE**3
"""The most triangles that `next_triangles` writes: six (three faces) for each cell of a brick."""

new_triangle_buffer = stack_array(WorldTriangle, TRIANGLE_BUFFER_SIZE)


class _QueryRegion(NamedTuple):
    """A query's box in world space, with its bounds and its viewpoint in the mesh's space."""

    lower: Vec3
    upper: Vec3
    local_lower: Vec3
    local_upper: Vec3
    local_viewpoint: Vec3


class TriangleCursor(NamedTuple):
    """The progress of a triangle query, from which `next_triangles` continues."""

    region: _QueryRegion
    stack_size: int
    chunk: int
    """The index of the voxel chunk that is being read."""
    pending_bricks: int
    """A bit for each brick of that chunk that is still to be read."""
    is_done: bool


@inline
def triangle_vertices(triangle: WorldTriangle) -> tuple[Vec3, Vec3, Vec3]:
    """Return a triangle's three vertices."""
    return vec(triangle.vertices[0]), vec(triangle.vertices[1]), vec(triangle.vertices[2])


@inline
def begin_triangle_query(
    mesh: Fixture, lower: Vec3, upper: Vec3, viewpoint: Vec3, stack: Array
) -> TriangleCursor:
    """Return a cursor over the triangles of a mesh that overlap the world box `lower`, `upper`.

    Voxels leave out the faces that point away from `viewpoint`.
    """
    to_local = affine_from_matrix(mesh.to_local)
    absolute = Affine(
        abs_components(to_local.x), abs_components(to_local.y), abs_components(to_local.z), ZERO
    )
    centre = apply_affine(to_local, scale(add(lower, upper), 0.5))
    half = apply_linear(absolute, scale(sub(upper, lower), 0.5))
    local_viewpoint = apply_affine(to_local, viewpoint)
    region = _QueryRegion(lower, upper, sub(centre, half), add(centre, half), local_viewpoint)
    return TriangleCursor(
        region, begin_box_query(stack), 0, 0, shape_at(mesh.mesh).order.count == 0
    )


@inline
def _emit_triangle(
    mesh: Fixture,
    region: _QueryRegion,
    local: tuple[Vec3, Vec3, Vec3],
    material_key: int,
    out: WorldTriangle,
) -> int:
    """Write a triangle into `out` in world space and return 1, or 0 if it misses the region."""
    to_world = affine_from_matrix(mesh.to_world)
    a = apply_affine(to_world, local[0])
    b = apply_affine(to_world, local[1])
    c = apply_affine(to_world, local[2])
    if not aabbs_overlap(
        min_components(min_components(a, b), c),
        max_components(max_components(a, b), c),
        region.lower,
        region.upper,
    ):
        return 0
    put(out.vertices[0], a)
    put(out.vertices[1], b)
    put(out.vertices[2], c)
    out.material_key = material_key
    return 1


@subroutine
def _emit_brick(
    mesh: Fixture,
    region: _QueryRegion,
    chunk: ChunkRecord,
    brick: int,
    out: RecordArray[WorldTriangle],
) -> int:
    """Write the triangles of a voxel brick's exposed faces in the region; return how many."""
    grid, boxes, count = shape_at(mesh.mesh), new_cell_boxes(), 0
    for face in range(3 * find_cell_boxes(grid, chunk, brick, True, boxes)):
        box, axis = boxes[face // 3], face % 3
        lower, upper, eye = vec(box.lower), vec(box.upper), region.local_viewpoint[axis]
        sign = 1.0 if eye >= upper[axis] else -1.0
        if lower[axis] < eye < upper[axis]:
            continue
        if not aabbs_overlap(lower, upper, region.local_lower, region.local_upper):
            continue
        if not is_face_covered(grid, box, axis, sign):
            (a, b, c, d), key = face_corners(box, axis, sign), (box.value - 1) % MATERIAL_COUNT
            count += _emit_triangle(mesh, region, (a, b, c), key, out[count])
            count += _emit_triangle(mesh, region, (a, c, d), key, out[count])
    return count


@subroutine
def next_triangles(
    mesh: Fixture, cursor: TriangleCursor, stack: Array, out: RecordArray[WorldTriangle]
) -> tuple[TriangleCursor, int]:
    """Write the triangles of the next BVH leaf or voxel brick that has any in the box into `out`.

    Return the advanced cursor, and the number of triangles, which is 0 once the cursor is done.
    """
    shape, (region, stack_size, chunk_index, bricks, _), count = shape_at(mesh.mesh), cursor, 0
    query = prepare_box(region.local_lower, region.local_upper)
    while not count:
        if bricks:
            brick, chunk = lowest_set_bit(bricks), chunks_in(shape.chunks)[chunk_index]
            bricks ^= 1 << brick
            lower, upper = brick_bounds(chunk, brick)
            if aabbs_overlap(lower, upper, region.local_lower, region.local_upper):
                count = _emit_brick(mesh, region, chunk, brick, out)
            continue
        leaf, stack_size = next_overlapping_leaf(nodes_in(shape.nodes), query, stack, stack_size)
        if leaf == END_OF_QUERY:
            return TriangleCursor(region, stack_size, chunk_index, bricks, True), 0
        (first, items), order = decode_leaf(leaf), ints_in(shape.order)
        if shape.kind != MESH:
            chunk_index = to_int64(order[first])
            bricks = blocking_bricks(chunks_in(shape.chunks)[chunk_index])
            continue
        for item in range(items):
            local = leaf_triangle(
                floats_in(shape.corners), first * FLOATS_PER_TRIANGLE + item, items, 0, 1, 2
            )
            count += _emit_triangle(mesh, region, local, to_int64(order[first + item]), out[count])
    return TriangleCursor(region, stack_size, chunk_index, bricks, False), count
