"""A moving shape against a grid, and a grid's closest point to a given one.

The BVH over the chunks is traversed by a ray that is widened to the moving shape's bounds. In each
brick that it reaches, the true shape is swept against the boxes that the cells make. An internal
face, which has another cell against it, gives no normal, so nothing catches on a seam.
"""

import math
from typing import TypeAlias

from ..bvh.mesh import ints_in
from ..bvh.nearest import PointProbe, next_near_leaf
from ..bvh.nodes import leaf_items, nodes_in
from ..bvh.ray_mesh import NO_TRIANGLE
from ..bvh.sweep_mesh import MeshSweep, MeshTouch, is_better
from ..bvh.traverse import FINISHED, aim, begin, begin_at_root, new_stack, next_leaf
from ..geometry.gjk import new_simplex, separate, support
from ..geometry.shape import ShapeRecord
from ..geometry.sweep import Touch, central_contact, no_touch, sweep_convex
from ..geometry.vectors import (
    ZERO,
    Affine,
    Vec3,
    add,
    along,
    apply,
    apply_transposed,
    dot,
    highest,
    inverse_of,
    largest_part,
    length,
    magnitudes,
    put,
    scale,
    slab_test,
    smaller,
    sub,
    unit,
    vec,
    with_component,
)
from ..runtime.compiler import inline, subroutine
from ..runtime.counters import CounterRecord
from ..runtime.memory import stack_array
from ..runtime.records import Double3, Int3, Int32, Record, RecordArray
from ..runtime.simd import first_lane
from ..settings import CELL_EPSILON, CONTACT_GAP, MAX_DEPENETRATION_CELLS, SAME_CONTACT
from .blocks import (
    ONES,
    CellBox,
    brick_box,
    bricks_of,
    cell_box_proxy,
    clamp_inside,
    find_blocks,
    is_face_exposed_at,
    new_blocks,
    point_past_face,
    solid_at,
)
from .chunks import ChunkRecord, cell_containing, chunks_in, encode_cell


class CellContact(Record):
    """A sweep's contact with one cell. The point and the normal are in the moving shape's space."""

    cell: Int3
    value: Int32
    time: float
    depth: float
    """The penetration depth of a contact at time 0, in metres."""
    point: Double3
    normal: Double3
    is_internal: bool
    """Whether the contact is with internal faces alone, which other cells cover."""


CellContacts: TypeAlias = RecordArray[CellContact]
_new_cell_contacts = stack_array(CellContact, 1)


@inline
def _leaf_chunk(grid: ShapeRecord, leaf: int) -> ChunkRecord:
    """Return the one chunk in a leaf of the grid's BVH."""
    return chunks_in(grid.chunks)[ints_in(grid.order)[leaf_items(leaf)[0]]]


@inline
def _may_touch(sweep: MeshSweep, lower: Vec3, upper: Vec3, t_max: float) -> bool:
    """Return whether the swept shape's bounding box touches a box of cells by `t_max`: a slab test
    against that box grown by the shape's half size.
    """
    extent = along(sweep.reach, ONES, CELL_EPSILON)
    t_enter, t_exit = slab_test(
        sweep.origin, sweep.direction, sub(lower, extent), add(upper, extent)
    )
    return t_enter <= smaller(t_exit, t_max)


@inline
def _depth_along(sweep: MeshSweep, normal: Vec3, point: Vec3) -> float:
    """Return how far the shape must move along `normal` from its start to clear the plane through
    `point`.
    """
    extent = dot(magnitudes(normal), sweep.mover.half)
    return max(dot(point, normal) + extent + sweep.mover.radius, 0.0)


@subroutine
def _depenetrate(
    grid: ShapeRecord, sweep: MeshSweep, to_grid: Affine, block: CellBox, contact: Touch
) -> Touch:
    """Return the shortest push out of solid cells along one of the grid's axes, as a contact at
    time 0. If no way out is found, return `contact`.
    """
    best = Touch(0.0, contact.normal, contact.point, math.inf)
    for face in range(6):
        axis, sign = 2 - face // 2, 1.0 - 2 * (face % 2)
        is_solid, lower, upper, point = True, vec(block.lower), vec(block.upper), sweep.origin
        normal = unit(apply_transposed(to_grid, with_component(ZERO, axis, sign)), ZERO)
        for _ in range(MAX_DEPENETRATION_CELLS):
            point = point_past_face(lower, upper, point, axis, sign)
            surface = with_component(point, axis, upper[axis] if sign > 0 else lower[axis])
            depth = _depth_along(sweep, normal, apply(sweep.frame, surface))
            is_solid, lower, upper = solid_at(grid, point)
            if not is_solid or depth >= best.depth:
                break
        if not is_solid and depth < best.depth:
            best = Touch(0.0, normal, contact.point, depth)
    return best if best.depth < math.inf else contact


@subroutine
def _sweep_cell_box(
    grid: ShapeRecord, sweep: MeshSweep, to_grid: Affine, block: CellBox, t_max: float
) -> MeshTouch:
    """Return a sweep's contact with one box of cells, with internal faces taken out of its normal.

    A contact after time 0 with internal faces alone is marked as one with a back face.
    """
    convex = cell_box_proxy(grid, block, sweep.frame, sweep.tolerance)
    lower = vec(block.lower)
    upper = vec(block.upper)
    contact = sweep_convex(convex, sweep.mover, t_max, not sweep.any_hit)
    if contact.t == math.inf:
        return MeshTouch(contact, ZERO, NO_TRIANGLE, False)
    contact = central_contact(convex, sweep.mover, contact)
    point, outward = apply(to_grid, contact.point), apply_transposed(sweep.frame, contact.normal)
    exposed_normal = ZERO
    face_normal = contact.normal
    best_opposition = -math.inf
    has_covered_face = False
    for axis in range(0 if sweep.any_hit else 3):
        sign = math.copysign(1.0, outward[axis])
        if abs(outward[axis]) <= SAME_CONTACT * largest_part(outward):
            continue
        if not is_face_exposed_at(grid, lower, upper, point, axis, sign):
            has_covered_face = True
            continue
        exposed_normal = with_component(exposed_normal, axis, outward[axis])
        normal = unit(apply_transposed(to_grid, with_component(ZERO, axis, sign)), ZERO)
        if -dot(normal, sweep.mover.motion) > best_opposition:
            face_normal, best_opposition = normal, -dot(normal, sweep.mover.motion)
    is_internal = has_covered_face and largest_part(exposed_normal) == 0
    if is_internal and contact.t == 0:
        contact = _depenetrate(grid, sweep, to_grid, block, contact)
    elif has_covered_face and not is_internal:
        normal = unit(apply_transposed(to_grid, exposed_normal), ZERO)
        depth = _depth_along(sweep, normal, support(convex, normal)) if contact.t == 0 else 0.0
        contact = Touch(contact.t, normal, contact.point, depth)
    code = encode_cell(grid, cell_containing(clamp_inside(lower, upper, point)))
    return MeshTouch(contact, face_normal, code, is_internal and contact.t > 0)


@inline
def _record_contact(row: CellContact, block: CellBox, hit: MeshTouch) -> None:
    """Write a sweep's hit on a one-cell box into `row`."""
    row.cell[0], row.cell[1], row.cell[2] = cell_containing(vec(block.lower))
    row.value, row.time, row.depth = block.value, hit.touch.t, hit.touch.depth
    row.is_internal = hit.back_face
    put(row.point, hit.touch.point)
    put(row.normal, hit.touch.normal)


@subroutine
def gather_contacts(
    grid: ShapeRecord,
    sweep: MeshSweep,
    t_max: float,
    stop_at_first: bool,
    contacts: CellContacts,
    counters: CounterRecord,
) -> tuple[MeshTouch, int]:
    """Sweep a shape through a grid, and return (first contact, number of contacts found).

    Of several contacts at the start, the deepest is first. If `contacts` is not empty, each cell is
    swept alone and gets a row while there is space. Without `stop_at_first`, that is every cell on
    the way. With it, some rows may still be later than the first contact.
    """
    best, count = MeshTouch(no_touch(), ZERO, NO_TRIANGLE, False), 0
    ray = aim(grid.extent, sweep.origin, sweep.direction, sweep.reach)
    to_grid = inverse_of(sweep.frame)
    stack = new_stack()
    blocks = new_blocks()
    time_tolerance = SAME_CONTACT / length(sweep.mover.motion)
    stack_size = begin(ray, stack) if grid.order.count else 0
    while True:
        leaf, stack_size = next_leaf(nodes_in(grid.nodes), ray, stack, stack_size, t_max, counters)
        if leaf == FINISHED:
            return MeshTouch(best.touch, best.face_normal, best.triangle, False), count
        chunk = _leaf_chunk(grid, leaf)
        bricks = bricks_of(chunk)
        while bricks:
            brick = first_lane(bricks)
            bricks ^= 1 << brick
            lower, upper = brick_box(chunk, brick)
            is_near = _may_touch(sweep, lower, upper, t_max)
            found = find_blocks(grid, chunk, brick, not len(contacts), blocks) if is_near else 0
            for index in range(found):
                if not _may_touch(sweep, vec(blocks[index].lower), vec(blocks[index].upper), t_max):
                    continue
                hit = _sweep_cell_box(grid, sweep, to_grid, blocks[index], t_max)
                if hit.touch.t == math.inf:
                    continue
                if sweep.any_hit:
                    return hit, 1
                if count < len(contacts):
                    _record_contact(contacts[count], blocks[index], hit)
                count += 1
                if is_better(hit, best, sweep, time_tolerance):
                    best = hit
                    if stop_at_first:
                        t_max = (
                            smaller(t_max, hit.touch.t + time_tolerance) if hit.touch.t > 0 else 0.0
                        )


@inline
def sweep_voxels(
    grid: ShapeRecord, sweep: MeshSweep, t_max: float, counters: CounterRecord
) -> MeshTouch:
    """Return a sweep's first contact with a grid up to `t_max`, with the encoded cell in place of a
    triangle's index.
    """
    return gather_contacts(grid, sweep, t_max, True, _new_cell_contacts()[:0], counters)[0]


@inline
def _distance_to_box(point: Vec3, lower: Vec3, upper: Vec3) -> float:
    """Return the distance from a point to an axis-aligned box, which is 0 inside it."""
    return length(highest(highest(sub(lower, point), sub(point, upper)), ZERO))


@subroutine
def nearest_on_voxels(
    grid: ShapeRecord, probe: PointProbe, frame: Affine, limit: float, counters: CounterRecord
) -> tuple[Vec3, int]:
    """Return (offset to a grid's closest point, its encoded cell), searching within the distance
    `limit`.

    The cell is `NO_TRIANGLE` if nothing is that near. `frame` maps the grid into a space that has
    the query point at its origin.
    """
    stack = new_stack()
    blocks = new_blocks()
    to_grid = inverse_of(frame)
    offset = ZERO
    code = NO_TRIANGLE
    stack_size = begin_at_root(stack) if grid.order.count else 0
    while True:
        leaf, stack_size = next_near_leaf(
            nodes_in(grid.nodes), probe, stack, stack_size, limit, counters
        )
        if leaf == FINISHED:
            return offset, code
        chunk = _leaf_chunk(grid, leaf)
        bricks = bricks_of(chunk)
        while bricks:
            brick = first_lane(bricks)
            bricks ^= 1 << brick
            lower, upper = brick_box(chunk, brick)
            is_near = _distance_to_box(to_grid.shift, lower, upper) <= limit * probe.speed
            for index in range(find_blocks(grid, chunk, brick, True, blocks) if is_near else 0):
                block = blocks[index]
                convex = cell_box_proxy(grid, block, frame, CONTACT_GAP)
                result = separate(convex, ZERO, ZERO, new_simplex(), 0)
                if result.distance < limit or (result.distance == limit and code == NO_TRIANGLE):
                    offset, limit = scale(result.normal, -result.distance), result.distance
                    inside = clamp_inside(
                        vec(block.lower), vec(block.upper), apply(to_grid, offset)
                    )
                    code = encode_cell(grid, cell_containing(inside))
