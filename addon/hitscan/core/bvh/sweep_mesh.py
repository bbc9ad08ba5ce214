"""Sweeping a sphere, a capsule or a box against a mesh.

The tree is traversed in the mesh's space, by a ray that is widened to the swept shape's bounds.
`sweep_filter.py` rejects most of a leaf's triangles, and gives the rest a distance before which
they cannot be touched. Only those are swept in float64, nearest first, by `sweep_contact.py`.
"""

import math

from ..geometry.shape import ShapeRecord
from ..geometry.sweep import no_contact
from ..geometry.vectors import (
    ZERO,
    fast_max,
    fast_min,
    length,
)
from ..runtime.arrays import to_int64
from ..runtime.compiler import inline, subroutine
from ..runtime.counters import CounterRecord
from ..runtime.simd import Float8, lane, lowest_set_bit
from ..settings import CONTACT_TIE_DISTANCE
from .mesh import FLOATS_PER_TRIANGLE, floats_in, ints_in
from .nodes import decode_leaf, nodes_in
from .ray_mesh import NO_TRIANGLE, leaf_triangle
from .sweep_contact import sweep_triangle
from .sweep_filter import broadcast_sweep, filter_swept_triangles
from .sweep_records import ColliderSweepHit, MeshSweep, is_better_hit
from .traverse import NO_LEAF, begin_traversal, new_traversal_stack, next_leaf, prepare_ray


@inline
def _earliest_lane(mask: int, entry_distances: Float8) -> int:
    """Return the lane, among those in `mask`, that has the least entry distance."""
    best = lowest_set_bit(mask)
    least, mask = lane(entry_distances, best), mask & (mask - 1)
    while mask:
        item, mask = lowest_set_bit(mask), mask & (mask - 1)
        distance = lane(entry_distances, item)
        best, least = item if distance < least else best, min(distance, least)
    return int(best)


@subroutine
def sweep_mesh(
    mesh: ShapeRecord, sweep: MeshSweep, t_max: float, counters: CounterRecord
) -> ColliderSweepHit:
    """Return a sweep's first contact with a mesh up to `t_max`, or its deepest initial overlap."""
    nodes, corners, order = nodes_in(mesh.nodes), floats_in(mesh.corners), ints_in(mesh.order)
    ray = prepare_ray(mesh.extent, sweep.origin, sweep.direction, sweep.half_extents)
    best, stack = ColliderSweepHit(no_contact(), ZERO, NO_TRIANGLE, False), new_traversal_stack()
    leaf, stack_size = next_leaf(nodes, ray, stack, begin_traversal(ray, stack), t_max, counters)
    if leaf == NO_LEAF:
        return best

    lanes, speed = (
        broadcast_sweep(sweep, ray.t_start, ray.margin),
        length(sweep.mover.displacement),
    )
    t_tolerance = CONTACT_TIE_DISTANCE / speed
    while leaf != NO_LEAF:
        first, count = decode_leaf(leaf)
        counters.triangles += count
        mask, entry_distances = filter_swept_triangles(
            corners, first * FLOATS_PER_TRIANGLE, count, lanes, (t_max - ray.t_start) * speed
        )
        while mask:
            item = _earliest_lane(mask, entry_distances)
            mask &= ~(1 << item)
            if lane(entry_distances, item) > (t_max - ray.t_start) * speed:
                break
            local = leaf_triangle(corners, first * FLOATS_PER_TRIANGLE + item, count, 0, 1, 2)
            hit = sweep_triangle(
                sweep,
                local,
                lane(entry_distances, item) / speed,
                t_max,
                fast_max(best.contact.depth, sweep.min_depth),
            )
            hit = ColliderSweepHit(
                hit.contact, hit.face_normal, to_int64(order[first + item]), hit.back_face
            )
            if hit.contact.t < math.inf and is_better_hit(hit, best, sweep, t_tolerance):
                if sweep.any_hit:
                    return hit
                best = hit
                t_max = fast_min(t_max, hit.contact.t + t_tolerance) if hit.contact.t > 0 else 0.0
        leaf, stack_size = next_leaf(nodes, ray, stack, stack_size, t_max, counters)
    return best
