"""Lines and rays through a whole world. One kernel serves single traces and batches alike."""

import math

from ..bvh.ray_mesh import NO_TRIANGLE
from ..bvh.traverse import FINISHED, new_stack, next_leaf
from ..colliders.records import WorldArrays
from ..geometry.vectors import (
    ZERO,
    Quaternion,
    Vec3,
    along,
    dot,
    largest_part,
    length,
    scale,
    smaller,
    sub,
    unit,
)
from ..runtime.arrays import AnyRecord, Array, Ints, Points
from ..runtime.compiler import inline, kernel, subroutine
from ..runtime.counters import Tallies
from ..settings import MIN_TRACE_LENGTH, SAME_DISTANCE
from .collector import batch_of, collider_in, enter_world, label_hit, place_hit, response_of
from .ray_collider import Crossing, cross_collider
from .records import ANY, BLOCK, EACH_FACE, IGNORE, NEAREST, UP_TO_BLOCK, Hits, Queries


@subroutine
def _against(direction: Vec3) -> Vec3:
    """Out of line, or LLVM would divide for every ray in case it starts inside something."""
    return scale(unit(direction, ZERO), -1.0)


@inline
def _write_hit(
    hit: AnyRecord, query: AnyRecord, start: Vec3, direction: Vec3, crossing: Crossing
) -> None:
    t, normal = smaller(crossing.t, query.reach), crossing.normal
    on_mesh = crossing.triangle > NO_TRIANGLE
    hit.back_face = on_mesh and dot(normal, direction) > 0
    if not query.is_ray and (crossing.started_inside or hit.back_face):
        normal = scale(normal, -1.0) if on_mesh else _against(direction)
    hit.time, hit.distance = t, t if query.is_ray else t * length(direction)
    hit.penetration_depth, hit.initial_overlap = 0.0, crossing.started_inside
    point = along(start, direction, t)
    place_hit(hit, point, point, normal, normal)


@inline
def _cast_line(
    world: WorldArrays,
    query: AnyRecord,
    start: Vec3,
    end: Vec3,
    _rotation: Quaternion,
    hits: Array,
    first: int,
    tally: AnyRecord,
) -> int:
    direction, t_max = end if query.is_ray else sub(end, start), query.reach * (1 + SAME_DISTANCE)
    if dot(direction, direction) < MIN_TRACE_LENGTH**2:
        return 0
    stack, found, nearest = new_stack(), 0, 0
    probe, height = enter_world(world, start, direction, ZERO, stack)
    while True:
        leaf, height = next_leaf(world.nodes, probe, stack, height, t_max, tally)
        if leaf == FINISHED:
            return found
        index = collider_in(world, leaf)
        collider = world.colliders[index]
        response, t_min = response_of(world, query, collider), 0.0
        while response != IGNORE:
            crossing = cross_collider(collider, query, start, direction, t_min, t_max, tally)
            if crossing.t == math.inf:
                break
            if query.gather == ANY:
                return 1
            if query.gather == NEAREST:
                if found and crossing.t == t_max and index > nearest:
                    break  # of two as near, the one added first wins, whatever the tree's order
                nearest, found = index, 0
            if query.gather <= UP_TO_BLOCK and response == BLOCK:
                t_max = crossing.t
            if first + found < len(hits):
                hit = hits[first + found]
                _write_hit(hit, query, start, direction, crossing)
                label_hit(hit, world, query, collider, crossing.triangle, response)
            found += 1
            if query.gather != EACH_FACE:
                break
            t_min = crossing.t + SAME_DISTANCE * (crossing.t + 1 + largest_part(start))


_cast_lines = batch_of(_cast_line)


@kernel("lines")
def trace_lines(
    world: WorldArrays,
    queries: Queries,
    starts: Points,
    ends: Points,
    rotations: Points,
    hits: Hits,
    counts: Ints,
    tallies: Tallies,
) -> int:
    """Trace each line. See `batch_of`."""
    return _cast_lines(world, queries[0], (starts, ends, rotations, hits, counts), tallies[0])
