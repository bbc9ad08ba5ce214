"""A moving shape against a grid, and a grid's closest point to a given one.

The BVH over the chunks is traversed by a ray that is widened to the moving shape's bounds. In each
brick that it reaches, the true shape is swept against the boxes that the cells make. An internal
face, which has another cell against it, gives no normal, so nothing catches on a seam.
"""

import math
from typing import TypeAlias

from ..bvh.mesh import ints_in
from ..bvh.nearest import TraversalPoint, next_near_leaf
from ..bvh.nodes import decode_leaf, nodes_in
from ..bvh.ray_mesh import NO_TRIANGLE
from ..bvh.sweep_records import ColliderSweepHit, MeshSweep, is_better_hit
from ..bvh.traverse import (
    NO_LEAF,
    begin_at_root,
    begin_traversal,
    new_traversal_stack,
    next_leaf,
    prepare_ray,
)
from ..geometry.gjk import gjk_box_distance, new_simplex, support
from ..geometry.shape import ShapeRecord
from ..geometry.sweep import SweepContact, no_contact, recentre_contact, sweep_convex
from ..geometry.vectors import (
    ZERO,
    Affine,
    Vec3,
    abs_components,
    add,
    add_scaled,
    apply_affine,
    apply_transposed,
    dot,
    fast_min,
    invert_affine,
    length,
    max_abs,
    max_components,
    normalize_or,
    put,
    scale,
    slab_test,
    sub,
    vec,
    with_component,
)
from ..runtime.compiler import inline, subroutine
from ..runtime.counters import CounterRecord
from ..runtime.memory import stack_array
from ..runtime.records import Double3, Int3, Int32, Record, RecordArray
from ..runtime.simd import lowest_set_bit
from ..settings import (
    CELL_EPSILON,
    CONTACT_TIE_DISTANCE,
    CONTACT_TOLERANCE,
    MAX_DEPENETRATION_CELLS,
)
from .cell_boxes import (
    ONES,
    CellBox,
    blocking_bricks,
    brick_bounds,
    cell_box_proxy,
    clamp_inside,
    find_cell_boxes,
    is_face_exposed_at,
    new_cell_boxes,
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
    return chunks_in(grid.chunks)[ints_in(grid.order)[decode_leaf(leaf)[0]]]


@inline
def _may_touch(sweep: MeshSweep, lower: Vec3, upper: Vec3, t_max: float) -> bool:
    """Return whether the swept shape's bounding box touches a box of cells by `t_max`: a slab test
    against that box grown by the shape's half size.
    """
    extent = add_scaled(sweep.half_extents, ONES, CELL_EPSILON)
    t_enter, t_exit = slab_test(
        sweep.origin, sweep.direction, sub(lower, extent), add(upper, extent)
    )
    return t_enter <= fast_min(t_exit, t_max)


@inline
def _depth_along(sweep: MeshSweep, normal: Vec3, point: Vec3) -> float:
    """Return how far the shape must move along `normal` from its start to clear the plane through
    `point`.
    """
    extent = dot(abs_components(normal), sweep.mover.half_extents)
    return max(dot(point, normal) + extent + sweep.mover.radius, 0.0)


@subroutine
def _depenetrate(
    grid: ShapeRecord, sweep: MeshSweep, to_grid: Affine, box: CellBox, contact: SweepContact
) -> SweepContact:
    """Return the shortest push out of solid cells along one of the grid's axes, as a contact at
    time 0. If no way out is found, return `contact`.
    """
    best = SweepContact(0.0, contact.normal, contact.point, math.inf)
    for face in range(6):
        axis, sign = 2 - face // 2, 1.0 - 2 * (face % 2)
        is_solid, lower, upper, point = True, vec(box.lower), vec(box.upper), sweep.origin
        normal = normalize_or(apply_transposed(to_grid, with_component(ZERO, axis, sign)), ZERO)
        for _ in range(MAX_DEPENETRATION_CELLS):
            point = point_past_face(lower, upper, point, axis, sign)
            surface = with_component(point, axis, upper[axis] if sign > 0 else lower[axis])
            depth = _depth_along(sweep, normal, apply_affine(sweep.frame, surface))
            is_solid, lower, upper = solid_at(grid, point)
            if not is_solid or depth >= best.depth:
                break
        if not is_solid and depth < best.depth:
            best = SweepContact(0.0, normal, contact.point, depth)
    return best if best.depth < math.inf else contact


@subroutine
def _sweep_cell_box(
    grid: ShapeRecord, sweep: MeshSweep, to_grid: Affine, box: CellBox, t_max: float
) -> ColliderSweepHit:
    """Return a sweep's contact with one box of cells, with internal faces taken out of its normal.

    A contact after time 0 with internal faces alone is marked as one with a back face.
    """
    convex = cell_box_proxy(grid, box, sweep.frame, sweep.tolerance)
    lower = vec(box.lower)
    upper = vec(box.upper)
    contact = sweep_convex(convex, sweep.mover, t_max, not sweep.any_hit)
    if contact.t == math.inf:
        return ColliderSweepHit(contact, ZERO, NO_TRIANGLE, False)
    contact = recentre_contact(convex, sweep.mover, contact)
    point = apply_affine(to_grid, contact.point)
    outward = apply_transposed(sweep.frame, contact.normal)
    exposed_normal = ZERO
    face_normal = contact.normal
    best_opposition = -math.inf
    has_covered_face = False
    for axis in range(0 if sweep.any_hit else 3):
        sign = math.copysign(1.0, outward[axis])
        if abs(outward[axis]) <= CONTACT_TIE_DISTANCE * max_abs(outward):
            continue
        if not is_face_exposed_at(grid, lower, upper, point, axis, sign):
            has_covered_face = True
            continue
        exposed_normal = with_component(exposed_normal, axis, outward[axis])
        normal = normalize_or(apply_transposed(to_grid, with_component(ZERO, axis, sign)), ZERO)
        if -dot(normal, sweep.mover.displacement) > best_opposition:
            face_normal, best_opposition = normal, -dot(normal, sweep.mover.displacement)
    is_internal = has_covered_face and max_abs(exposed_normal) == 0
    if is_internal and contact.t == 0:
        contact = _depenetrate(grid, sweep, to_grid, box, contact)
    elif has_covered_face and not is_internal:
        normal = normalize_or(apply_transposed(to_grid, exposed_normal), ZERO)
        depth = _depth_along(sweep, normal, support(convex, normal)) if contact.t == 0 else 0.0
        contact = SweepContact(contact.t, normal, contact.point, depth)
    code = encode_cell(grid, cell_containing(clamp_inside(lower, upper, point)))
    return ColliderSweepHit(contact, face_normal, code, is_internal and contact.t > 0)


@inline
def _record_contact(row: CellContact, box: CellBox, hit: ColliderSweepHit) -> None:
    """Write a sweep's hit on a one-cell box into `row`."""
    row.cell[0], row.cell[1], row.cell[2] = cell_containing(vec(box.lower))
    row.value, row.time, row.depth = box.value, hit.contact.t, hit.contact.depth
    row.is_internal = hit.back_face
    put(row.point, hit.contact.point)
    put(row.normal, hit.contact.normal)


@subroutine
def gather_contacts(
    grid: ShapeRecord,
    sweep: MeshSweep,
    t_max: float,
    stop_at_first: bool,
    contacts: CellContacts,
    counters: CounterRecord,
) -> tuple[ColliderSweepHit, int]:
    """Sweep a shape through a grid, and return (first contact, number of contacts found).

    Of several contacts at the start, the deepest is first. If `contacts` is not empty, each cell is
    swept alone and gets a row while there is space. Without `stop_at_first`, that is every cell on
    the way. With it, some rows may still be later than the first contact.
    """
    best, count = ColliderSweepHit(no_contact(), ZERO, NO_TRIANGLE, False), 0
    ray = prepare_ray(grid.extent, sweep.origin, sweep.direction, sweep.half_extents)
    to_grid = invert_affine(sweep.frame)
    stack = new_traversal_stack()
    boxes = new_cell_boxes()
    time_tolerance = CONTACT_TIE_DISTANCE / length(sweep.mover.displacement)
    stack_size = begin_traversal(ray, stack) if grid.order.count else 0
    while True:
        leaf, stack_size = next_leaf(nodes_in(grid.nodes), ray, stack, stack_size, t_max, counters)
        if leaf == NO_LEAF:
            return ColliderSweepHit(best.contact, best.face_normal, best.triangle, False), count
        chunk = _leaf_chunk(grid, leaf)
        bricks = blocking_bricks(chunk)
        while bricks:
            brick = lowest_set_bit(bricks)
            bricks ^= 1 << brick
            lower, upper = brick_bounds(chunk, brick)
            is_near = _may_touch(sweep, lower, upper, t_max)
            found = find_cell_boxes(grid, chunk, brick, not len(contacts), boxes) if is_near else 0
            for index in range(found):
                if not _may_touch(sweep, vec(boxes[index].lower), vec(boxes[index].upper), t_max):
                    continue
                hit = _sweep_cell_box(grid, sweep, to_grid, boxes[index], t_max)
                if hit.contact.t == math.inf:
                    continue
                if sweep.any_hit:
                    return hit, 1
                if count < len(contacts):
                    _record_contact(contacts[count], boxes[index], hit)
                count += 1
                if is_better_hit(hit, best, sweep, time_tolerance):
                    best = hit
                    if stop_at_first:
                        t_max = (
                            fast_min(t_max, hit.contact.t + time_tolerance)
                            if hit.contact.t > 0
                            else 0.0
                        )


@inline
def sweep_voxels(
    grid: ShapeRecord, sweep: MeshSweep, t_max: float, counters: CounterRecord
) -> ColliderSweepHit:
    """Return a sweep's first contact with a grid up to `t_max`, with the encoded cell in place of a
    triangle's index.
    """
    return gather_contacts(grid, sweep, t_max, True, _new_cell_contacts()[:0], counters)[0]


@inline
def _distance_to_box(point: Vec3, lower: Vec3, upper: Vec3) -> float:
    """Return the distance from a point to an axis-aligned box, which is 0 inside it."""
    return length(max_components(max_components(sub(lower, point), sub(point, upper)), ZERO))


@subroutine
def closest_point_on_voxels(
    grid: ShapeRecord,
    query_point: TraversalPoint,
    frame: Affine,
    max_distance: float,
    counters: CounterRecord,
) -> tuple[Vec3, int]:
    """Return (offset to a grid's closest point, its encoded cell), searching within the distance
    `max_distance`.

    The cell is `NO_TRIANGLE` if nothing is that near. `frame` maps the grid into a space that has
    the query point at its origin.
    """
    stack = new_traversal_stack()
    boxes = new_cell_boxes()
    to_grid = invert_affine(frame)
    offset = ZERO
    code = NO_TRIANGLE
    stack_size = begin_at_root(stack) if grid.order.count else 0
    while True:
        leaf, stack_size = next_near_leaf(
            nodes_in(grid.nodes), query_point, stack, stack_size, max_distance, counters
        )
        if leaf == NO_LEAF:
            return offset, code
        chunk = _leaf_chunk(grid, leaf)
        bricks = blocking_bricks(chunk)
        while bricks:
            brick = lowest_set_bit(bricks)
            bricks ^= 1 << brick
            lower, upper = brick_bounds(chunk, brick)
            is_near = (
                _distance_to_box(to_grid.translation, lower, upper)
                <= max_distance * query_point.speed
            )
            for index in range(find_cell_boxes(grid, chunk, brick, True, boxes) if is_near else 0):
                box = boxes[index]
                convex = cell_box_proxy(grid, box, frame, CONTACT_TOLERANCE)
                result = gjk_box_distance(convex, ZERO, ZERO, new_simplex(), 0)
                if result.distance < max_distance or (
                    result.distance == max_distance and code == NO_TRIANGLE
                ):
                    offset, max_distance = scale(result.normal, -result.distance), result.distance
                    inside = clamp_inside(
                        vec(box.lower), vec(box.upper), apply_affine(to_grid, offset)
                    )
                    code = encode_cell(grid, cell_containing(inside))
