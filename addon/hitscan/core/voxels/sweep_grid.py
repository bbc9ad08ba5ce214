"""A moving shape against a grid, and the point of a grid that is nearest to another.

The tree over the chunks is walked by a ray widened to the mover's bounds. In each brick within its
reach the true shape is swept against the boxes that the cells make. A face that has another cell
against it gives no normal, so nothing catches on a seam.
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
    slab_times,
    smaller,
    sub,
    unit,
    vec,
    with_part,
)
from ..runtime.arrays import AnyRecord, Array
from ..runtime.compiler import inline, subroutine
from ..runtime.memory import stack_array
from ..runtime.records import Double3, Int3, Int32, Record, RecordArray
from ..runtime.simd import first_lane
from ..settings import CELL_PROBE, CONTACT_GAP, SAME_CONTACT, WAY_OUT_CELLS
from .blocks import (
    ONES,
    as_convex,
    brick_box,
    bricks_of,
    find_blocks,
    is_open_at,
    new_blocks,
    past_face,
    solid_around,
    within,
)
from .chunks import cell_around, cell_code, chunks_in


class CellContact(Record):
    """TODO: describe this record."""

    cell: Int3
    value: Int32
    time: float
    depth: float
    point: Double3  # these two are in the mover's space
    normal: Double3
    is_buried: bool


Touches: TypeAlias = RecordArray[CellContact]
_new_touches = stack_array(CellContact, 1)


@inline
def _chunk_in(grid: AnyRecord, leaf: int) -> AnyRecord:
    return chunks_in(grid.chunks)[ints_in(grid.order)[leaf_items(leaf)[0]]]


@inline
def _may_reach(sweep: MeshSweep, lower: Vec3, upper: Vec3, t_max: float) -> bool:
    reach = along(sweep.reach, ONES, CELL_PROBE)
    enter, leave = slab_times(sweep.origin, sweep.direction, sub(lower, reach), add(upper, reach))
    return enter <= smaller(leave, t_max)


@inline
def _depth_along(sweep: MeshSweep, normal: Vec3, point: Vec3) -> float:
    """The push that takes the mover past a point."""
    reach = dot(magnitudes(normal), sweep.mover.half)
    return max(dot(point, normal) + reach + sweep.mover.radius, 0.0)


@subroutine
def _way_out(
    grid: AnyRecord, sweep: MeshSweep, back: Affine, block: AnyRecord, touch: Touch
) -> Touch:
    """The shortest push out of solid cells along one of the grid's axes."""
    best = Touch(0.0, touch.normal, touch.point, math.inf)
    for face in range(6):
        axis, sign = 2 - face // 2, 1.0 - 2 * (face % 2)
        is_solid, lower, upper, point = True, vec(block.lower), vec(block.upper), sweep.origin
        normal = unit(apply_transposed(back, with_part(ZERO, axis, sign)), ZERO)
        for _ in range(WAY_OUT_CELLS):
            point = past_face(lower, upper, point, axis, sign)
            surface = with_part(point, axis, upper[axis] if sign > 0 else lower[axis])
            depth = _depth_along(sweep, normal, apply(sweep.frame, surface))
            is_solid, lower, upper = solid_around(grid, point)
            if not is_solid or depth >= best.depth:
                break
        if not is_solid and depth < best.depth:
            best = Touch(0.0, normal, touch.point, depth)
    return best if best.depth < math.inf else touch


@subroutine
def _touch_block(
    grid: AnyRecord, sweep: MeshSweep, back: Affine, block: AnyRecord, t_max: float
) -> MeshTouch:
    """A contact that only covered faces take part in is marked as a back face's."""
    convex = as_convex(grid, block, sweep.frame, sweep.tolerance)
    lower = vec(block.lower)
    upper = vec(block.upper)
    touch = sweep_convex(convex, sweep.mover, t_max, not sweep.any_hit)
    if touch.t == math.inf:
        return MeshTouch(touch, ZERO, NO_TRIANGLE, False)
    touch = central_contact(convex, sweep.mover, touch)
    point, outward = apply(back, touch.point), apply_transposed(sweep.frame, touch.normal)
    kept, face_normal, most, is_cut = ZERO, touch.normal, -math.inf, False
    for axis in range(0 if sweep.any_hit else 3):
        sign = math.copysign(1.0, outward[axis])
        if abs(outward[axis]) <= SAME_CONTACT * largest_part(outward):
            continue
        if not is_open_at(grid, lower, upper, point, axis, sign):
            is_cut = True
            continue
        kept = with_part(kept, axis, outward[axis])
        normal = unit(apply_transposed(back, with_part(ZERO, axis, sign)), ZERO)
        if -dot(normal, sweep.mover.motion) > most:
            face_normal, most = normal, -dot(normal, sweep.mover.motion)
    is_buried = is_cut and largest_part(kept) == 0
    if is_buried and touch.t == 0:
        touch = _way_out(grid, sweep, back, block, touch)
    elif is_cut and not is_buried:
        normal = unit(apply_transposed(back, kept), ZERO)
        depth = _depth_along(sweep, normal, support(convex, normal)) if touch.t == 0 else 0.0
        touch = Touch(touch.t, normal, touch.point, depth)
    code = cell_code(grid, cell_around(within(lower, upper, point)))
    return MeshTouch(touch, face_normal, code, is_buried and touch.t > 0)


@inline
def _note(row: AnyRecord, block: AnyRecord, met: MeshTouch) -> None:
    row.cell[0], row.cell[1], row.cell[2] = cell_around(vec(block.lower))
    row.value, row.time, row.depth = block.value, met.touch.t, met.touch.depth
    row.is_buried = met.back_face
    put(row.point, met.touch.point)
    put(row.normal, met.touch.normal)


@subroutine
def gather_touches(
    grid: AnyRecord, sweep: MeshSweep, t_max: float, stops: bool, touches: Array, tally: AnyRecord
) -> tuple[MeshTouch, int]:
    """The first contact, or of several at the start the deepest; and how many were found.

    If `touches` has any room, each cell is swept alone and gets a row. Unless it `stops`, that is
    every cell on the way; otherwise some rows may still be later than the first contact.
    """
    best, count = MeshTouch(no_touch(), ZERO, NO_TRIANGLE, False), 0
    probe = aim(grid.extent, sweep.origin, sweep.direction, sweep.reach)
    back = inverse_of(sweep.frame)
    stack, blocks, tie = new_stack(), new_blocks(), SAME_CONTACT / length(sweep.mover.motion)
    height = begin(probe, stack) if grid.order.count else 0
    while True:
        leaf, height = next_leaf(nodes_in(grid.nodes), probe, stack, height, t_max, tally)
        if leaf == FINISHED:
            return MeshTouch(best.touch, best.face_normal, best.triangle, False), count
        chunk = _chunk_in(grid, leaf)
        bricks = bricks_of(chunk)
        while bricks:
            brick = first_lane(bricks)
            bricks ^= 1 << brick
            lower, upper = brick_box(chunk, brick)
            is_near = _may_reach(sweep, lower, upper, t_max)
            found = find_blocks(grid, chunk, brick, not len(touches), blocks) if is_near else 0
            for index in range(found):
                if not _may_reach(sweep, vec(blocks[index].lower), vec(blocks[index].upper), t_max):
                    continue
                met = _touch_block(grid, sweep, back, blocks[index], t_max)
                if met.touch.t == math.inf:
                    continue
                if sweep.any_hit:
                    return met, 1
                if count < len(touches):
                    _note(touches[count], blocks[index], met)
                count += 1
                if is_better(met, best, sweep, tie):
                    best = met
                    if stops:
                        t_max = smaller(t_max, met.touch.t + tie) if met.touch.t > 0 else 0.0


@inline
def sweep_voxels(grid: AnyRecord, sweep: MeshSweep, t_max: float, tally: AnyRecord) -> MeshTouch:
    """The first contact up to `t_max`, with its `cell_code` in place of a triangle."""
    return gather_touches(grid, sweep, t_max, True, _new_touches()[:0], tally)[0]


@inline
def _gap(point: Vec3, lower: Vec3, upper: Vec3) -> float:
    return length(highest(highest(sub(lower, point), sub(point, upper)), ZERO))


@subroutine
def nearest_on_voxels(
    grid: AnyRecord, probe: PointProbe, frame: Affine, limit: float, tally: AnyRecord
) -> tuple[Vec3, int]:
    """The way to the nearest point within `limit`, and its `cell_code` or `NO_TRIANGLE`.

    `frame` maps the grid into a space that has the point at its origin.
    """
    stack, blocks, back, way, code = new_stack(), new_blocks(), inverse_of(frame), ZERO, NO_TRIANGLE
    height = begin_at_root(stack) if grid.order.count else 0
    while True:
        leaf, height = next_near_leaf(nodes_in(grid.nodes), probe, stack, height, limit, tally)
        if leaf == FINISHED:
            return way, code
        chunk = _chunk_in(grid, leaf)
        bricks = bricks_of(chunk)
        while bricks:
            brick = first_lane(bricks)
            bricks ^= 1 << brick
            lower, upper = brick_box(chunk, brick)
            is_near = _gap(back.shift, lower, upper) <= limit * probe.speed
            for index in range(find_blocks(grid, chunk, brick, True, blocks) if is_near else 0):
                block = blocks[index]
                convex = as_convex(grid, block, frame, CONTACT_GAP)
                apart = separate(convex, ZERO, ZERO, new_simplex(), 0)
                if apart.distance < limit or (apart.distance == limit and code == NO_TRIANGLE):
                    way, limit = scale(apart.normal, -apart.distance), apart.distance
                    inside = within(vec(block.lower), vec(block.upper), apply(back, way))
                    code = cell_code(grid, cell_around(inside))
