"""Lines and rays through a whole world. One kernel serves single traces and batches alike."""

import math
from typing import NamedTuple

import numpy as np

from ..bvh.mesh import ints_in
from ..bvh.nodes import leaf_items
from ..bvh.ray_mesh import NO_TRIANGLE
from ..bvh.traverse import (
    FINISHED,
    Probe,
    aim,
    begin,
    begin_at_first_child,
    idle_probe,
    new_stack,
    next_leaf,
)
from ..colliders.records import FALLBACK, WorldArrays
from ..geometry.shape import shape_at
from ..geometry.vectors import (
    ZERO,
    Vec3,
    add,
    along,
    dot,
    largest_part,
    length,
    put,
    row,
    smaller,
    sub,
    unit,
)
from ..runtime.arrays import Array, Ints, Points, Record
from ..runtime.compiler import inline, kernel
from ..runtime.counters import Tallies
from ..settings import MAX_COORDINATE, MIN_TRACE_LENGTH, SAME_DISTANCE
from .ray_collider import Crossing, cross_collider
from .records import ANY, EACH_FACE, NEAREST, NO_FACE, Hits, Queries, write_miss

BAD_INPUT = -1
"""What the kernel returns if a coordinate is out of range or not a number."""


class _Line(NamedTuple):
    """The points start + t direction, for t up to `t_end`."""

    start: Vec3
    direction: Vec3
    t_end: float


@inline
def _write_hit(
    hit: Record, query: Record, body: Record, collider: Record, line: _Line, crossing: Crossing
) -> None:
    t, normal = smaller(crossing.t, line.t_end), add(crossing.normal, ZERO)  # no -0.0
    on_mesh = crossing.triangle != NO_TRIANGLE
    hit.back_face = on_mesh and dot(normal, line.direction) > 0
    if not query.is_ray and (crossing.started_inside or hit.back_face):
        normal = sub(ZERO, normal if on_mesh else unit(line.direction, ZERO))
    point = along(line.start, line.direction, t)
    hit.time, hit.distance, hit.penetration_depth = (
        t,
        t if query.is_ray else t * length(line.direction),
        0.0,
    )
    put(hit.location, point)
    put(hit.impact_point, point)
    put(hit.normal, normal)
    put(hit.impact_normal, normal)
    hit.body, hit.item = body.id, body.item
    hit.part, hit.element_index = collider.part, collider.element
    hit.triangle_index = crossing.triangle
    faces = ints_in(shape_at(collider.shape).faces)
    hit.face_index = faces[crossing.triangle] if on_mesh else NO_FACE
    hit.blocking_hit, hit.initial_overlap = True, crossing.started_inside
    hit.mesh_fallback = collider.roles & query.roles == FALLBACK


@inline
def enter_world(
    world: WorldArrays, start: Vec3, direction: Vec3, reach: Vec3, stack: Array
) -> tuple[Probe, int]:
    """Begin a walk of the top tree. A lone collider's own box will do, so no ray is readied."""
    if len(world.order) == 1:
        return idle_probe(), begin_at_first_child(stack)
    probe = aim(world.extent, start, direction, reach)
    return probe, begin(probe, stack)


@inline
def _cast(
    world: WorldArrays, query: Record, line: _Line, hits: Array, first: int, tally: Record
) -> int:
    """Write one line's hits from `hits[first]` on, as far as there is room; return how many."""
    start, direction = line.start, line.direction
    t_max = line.t_end * (1 + SAME_DISTANCE)
    stack, found, nearest = new_stack(), 0, 0
    probe, height = enter_world(world, start, direction, ZERO, stack)
    while True:
        leaf, height = next_leaf(world.nodes, probe, stack, height, t_max, tally)
        if leaf == FINISHED:
            return found
        index = world.order[np.uint64(leaf_items(leaf)[0])]
        collider = world.colliders[np.uint64(index)]
        t_min = 0.0
        while collider.roles & query.roles:
            crossing = cross_collider(collider, query, start, direction, t_min, t_max, tally)
            if crossing.t == math.inf:
                break
            if query.gather == ANY:
                return 1
            if query.gather == NEAREST:
                if found and crossing.t == t_max and index > nearest:
                    break  # of two as near, the one added first wins, whatever the tree's order
                t_max, nearest, found = crossing.t, index, 0
            if first + found < len(hits):
                body = world.bodies[np.uint64(collider.body)]
                _write_hit(hits[np.uint64(first + found)], query, body, collider, line, crossing)
            found += 1
            if query.gather != EACH_FACE:
                break
            t_min = crossing.t + SAME_DISTANCE * (crossing.t + 1 + largest_part(start))


@inline
def in_range(point: Vec3) -> bool:
    """Whether a point is finite and within the limit."""
    x, y, z = point
    return abs(x) <= MAX_COORDINATE and abs(y) <= MAX_COORDINATE and abs(z) <= MAX_COORDINATE


@kernel("lines")
def trace_lines(
    world: WorldArrays,
    queries: Queries,
    starts: Points,
    ends: Points,
    hits: Hits,
    counts: Ints,
    tallies: Tallies,
) -> int:
    """Trace each line, and count its hits. Returns the room that `hits` needs, or `BAD_INPUT`."""
    query, tally, written = queries[0], tallies[0], 0
    for index in range(len(starts)):
        start, end = row(starts, index), row(ends, index)
        if not (in_range(start) and in_range(end)):
            return BAD_INPUT
        line = (
            _Line(start, end, query.reach) if query.is_ray else _Line(start, sub(end, start), 1.0)
        )
        found = 0
        if dot(line.direction, line.direction) >= MIN_TRACE_LENGTH**2:
            found = _cast(world, query, line, hits, written, tally)
        counts[index] = found
        if query.gather == NEAREST:
            if not found:
                write_miss(hits[index])
            written += 1
        elif query.gather != ANY:
            written += found
    tally.queries += len(starts)
    return written
