"""Tracing a large batch of lines as a wavefront. The hits are exactly those of `lines.py`.

A lone line waits for the result of each step, and the processor mispredicts about every other
branch on it. Here 64 lines are in flight, and each is at one stage of its work. A stage is a short
loop, with few branches or none, over the lines that are at it. Its turns do not depend on one
another, so the processor overlaps them. A line that ends makes room for the next of the batch.

    TOP_NODE -> ENTER -> NODE -> FIRST_LEAF -> LEAF -> CANDIDATES -> LEAVE -> MISSED or HIT
"""

from collections.abc import Callable

import numpy as np

from ...bvh.mesh import floats_in
from ...bvh.ray_mesh import leaf_triangle
from ...bvh.walkers import Walker, Walkers, visit_nodes
from ...colliders.records import WorldArrays
from ...geometry.shape import shape_at
from ...geometry.vectors import cross, row, sub, vec
from ...runtime.arrays import Ints, Points, to_int64
from ...runtime.compiler import inline, kernel
from ...runtime.counters import CounterRecords
from ...runtime.memory import stack_array
from ...runtime.simd import BYTE_LANES, equal_bytes_mask, lowest_set_bit, popcount
from ..batch_loop import BAD_INPUT, is_in_range
from ..filtering import collider_response
from ..hit_writer import write_hit_identity
from ..lines import write_line_hit
from ..ray_collider import RayIntersection, intersection_to_world
from ..records import ANY_HIT, HitRecord, HitRecords, QueryRecords, write_miss
from .colliders import enter_collider, leave_collider, start_line
from .records import (
    CANDIDATES,
    ENTER,
    FIRST_LEAF,
    FREE,
    HIT,
    LEAF,
    LEAVE,
    MISSED,
    NODE,
    TOP_NODE,
    Wavefront,
    WavefrontLine,
)
from .triangles import filter_leaf, intersect_candidates, shear_line

_ALL_SLOTS = -1

_new_stages = stack_array(np.uint8, BYTE_LANES)
_new_lines = stack_array(WavefrontLine, BYTE_LANES)
_new_walkers = stack_array(Walker, BYTE_LANES)


def _make_stage(stage: int, step: Callable[[Wavefront, int], int]) -> Callable[[Wavefront], None]:
    """Return an inline function that calls `step` on each line at a stage. That gives its next."""

    def run(front: Wavefront) -> None:
        slots = equal_bytes_mask(front.stages, stage)
        while slots:
            slot, slots = lowest_set_bit(slots), slots & (slots - 1)
            front.stages[slot] = step(front, slot)

    run.__qualname__ = f"_make_stage.{step.__name__}"
    return inline(run)


_enter_colliders = _make_stage(ENTER, enter_collider)
_shear_lines = _make_stage(FIRST_LEAF, shear_line)
_filter_leaves = _make_stage(LEAF, filter_leaf)
_intersect_candidates = _make_stage(CANDIDATES, intersect_candidates)
_leave_colliders = _make_stage(LEAVE, leave_collider)


@inline
def _visit_nodes(front: Wavefront, stage: int, walkers: Walkers) -> None:
    slots = equal_bytes_mask(front.stages, stage)
    if slots:
        front.counters.nodes += popcount(slots)
        visit_nodes(walkers, slots, front.stages, front.query.mode == ANY_HIT)


@inline
def _advance(front: Wavefront) -> None:
    """Run each stage. Most steps are at nodes, so two of those share the cost of a round."""
    _visit_nodes(front, TOP_NODE, front.top_walkers)
    _enter_colliders(front)
    _visit_nodes(front, NODE, front.mesh_walkers)
    _visit_nodes(front, NODE, front.mesh_walkers)
    _shear_lines(front)
    _filter_leaves(front)
    _intersect_candidates(front)
    _leave_colliders(front)


@inline
def _write_hit(front: Wavefront, line: WavefrontLine, hit: HitRecord) -> None:
    """Write a line's nearest hit into its record."""
    world, query = front.world, front.query
    collider, direction = world.colliders[line.hit_collider], vec(line.direction)
    if line.corners_count:
        corners = floats_in(shape_at(collider.shape).corners)
        a, b, c = leaf_triangle(corners, line.corners_start, line.corners_count, 0, 1, 2)
        local = RayIntersection(line.t, cross(sub(b, a), sub(c, a)), to_int64(line.triangle), False)
    else:
        normal = vec(line.solid_normal)
        local = RayIntersection(line.t, normal, line.solid_code, line.started_inside)
    intersection = intersection_to_world(collider, direction, local)
    write_line_hit(hit, query, vec(line.start), direction, intersection)
    response = collider_response(world, query, collider)
    write_hit_identity(hit, world, query, collider, local.triangle, response)


@kernel("wavefronts")
def trace_wavefront(
    world: WorldArrays,
    queries: QueryRecords,
    starts: Points,
    ends: Points,
    _rotations: Points,
    hits: HitRecords,
    counts: Ints,
    counter_rows: CounterRecords,
) -> int:
    """Do what `trace_lines` does, for a query whose mode is `CLOSEST_HIT` or `ANY_HIT`."""
    query, stages, lines = queries[0], _new_stages(), _new_lines()
    front = Wavefront(world, query, counter_rows[0], stages, lines, _new_walkers(), _new_walkers())
    started, free, writes_hits = 0, _ALL_SLOTS, query.mode != ANY_HIT
    for slot in range(BYTE_LANES):
        stages[slot] = FREE
    while free != _ALL_SLOTS or started < len(starts):
        while free and started < len(starts):
            slot, free = lowest_set_bit(free), free & (free - 1)
            start, end = row(starts, started), row(ends, started)
            if not (is_in_range(start) and is_in_range(end)):
                return BAD_INPUT
            stages[slot] = start_line(front, slot, start, end if query.is_ray else sub(end, start))
            lines[slot].row, counts[started] = started, 0
            if writes_hits:
                write_miss(hits[started])
            started += 1
        _advance(front)
        slots = equal_bytes_mask(stages, HIT)
        free |= slots | equal_bytes_mask(stages, MISSED)
        while slots:
            slot, slots = lowest_set_bit(slots), slots & (slots - 1)
            counts[lines[slot].row], stages[slot] = 1, FREE
            if writes_hits:
                _write_hit(front, lines[slot], hits[lines[slot].row])
    front.counters.queries += len(starts)
    return len(starts) if writes_hits else 0
