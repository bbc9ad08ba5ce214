"""Line traces and rays through a whole world. One kernel serves single traces and batches."""

import math

from ..bvh.ray_mesh import NO_TRIANGLE
from ..colliders.records import WorldArrays
from ..geometry.vectors import (
    ZERO,
    Quaternion,
    Vec3,
    add_scaled,
    dot,
    fast_min,
    length,
    max_abs,
    normalize_or,
    scale,
    sub,
)
from ..runtime.arrays import Ints, Points
from ..runtime.compiler import inline, kernel, subroutine
from ..runtime.counters import CounterRecord, CounterRecords
from ..settings import MIN_TRACE_LENGTH, RAY_DISTANCE_TOLERANCE
from .batch_loop import make_batch_loop
from .filtering import collider_response
from .hit_writer import write_hit_geometry, write_hit_identity
from .ray_collider import RayIntersection, intersect_collider
from .records import (
    ALL_FACES,
    ANY_HIT,
    BLOCK,
    CLOSEST_HIT,
    IGNORE,
    UNTIL_BLOCK,
    HitRecord,
    HitRecords,
    QueryRecord,
    QueryRecords,
)
from .traversal import make_world_traversal


@subroutine
def _reversed_unit(direction: Vec3) -> Vec3:
    """Return the unit vector opposite to `direction`.

    It is not inlined, or LLVM would divide for every ray in case the ray starts inside a shape.
    """
    return scale(normalize_or(direction, ZERO), -1.0)


@inline
def write_line_hit(
    hit: HitRecord, query: QueryRecord, start: Vec3, direction: Vec3, intersection: RayIntersection
) -> None:
    """Write a line's hit into `hit`. A trace's normals oppose it, and a ray's point outward."""
    t, normal = fast_min(intersection.t, query.t_max), intersection.normal
    on_mesh = intersection.triangle > NO_TRIANGLE
    hit.back_face = on_mesh and dot(normal, direction) > 0
    if not query.is_ray and (intersection.started_inside or hit.back_face):
        normal = scale(normal, -1.0) if on_mesh else _reversed_unit(direction)
    hit.time, hit.distance = t, t if query.is_ray else t * length(direction)
    hit.penetration_depth, hit.initial_overlap = 0.0, intersection.started_inside
    point = add_scaled(start, direction, t)
    write_hit_geometry(hit, point, point, normal, normal)


@inline
def _visit_with_line(
    world: WorldArrays,
    index: int,
    t_max: float,
    line: tuple[QueryRecord, Vec3, Vec3, HitRecords, int],
    state: tuple[int, int],
    counters: CounterRecord,
) -> tuple[tuple[int, int], float, bool]:
    """Write a line's hits on one collider. This is a visitor for `make_world_traversal`.

    `line` is the query, the start, the direction, the hit buffer and the line's first row in it.
    `state` is the number of hits so far, and the row of the collider that has the closest.
    """
    query, start, direction, hits, first = line
    hit_count, closest = state
    collider = world.colliders[index]
    response, t_min = collider_response(world, query, collider), 0.0
    while response != IGNORE:
        intersection = intersect_collider(collider, query, start, direction, t_min, t_max, counters)
        if intersection.t == math.inf:
            break
        if query.mode == ANY_HIT:
            return (1, index), t_max, True
        if query.mode == CLOSEST_HIT:
            if hit_count and intersection.t == t_max and index > closest:
                break  # in a tie, the collider that was added first wins, whatever the tree's order
            closest, hit_count = index, 0
        if query.mode <= UNTIL_BLOCK and response == BLOCK:
            t_max = intersection.t
        if first + hit_count < len(hits):
            hit = hits[first + hit_count]
            write_line_hit(hit, query, start, direction, intersection)
            write_hit_identity(hit, world, query, collider, intersection.triangle, response)
        hit_count += 1
        if query.mode != ALL_FACES:
            break
        t_min = intersection.t + RAY_DISTANCE_TOLERANCE * (intersection.t + 1 + max_abs(start))
    return (hit_count, closest), t_max, False


_traverse_with_line = make_world_traversal(_visit_with_line)


@inline
def _cast_line(
    world: WorldArrays,
    query: QueryRecord,
    start: Vec3,
    end: Vec3,
    _rotation: Quaternion,
    hits: HitRecords,
    first: int,
    counters: CounterRecord,
) -> int:
    """Trace one line, write its hits from `hits[first]` on while they fit, and return their count.

    If the query is a ray, `end` is its direction.
    """
    direction = end if query.is_ray else sub(end, start)
    t_max = query.t_max * (1 + RAY_DISTANCE_TOLERANCE)
    if dot(direction, direction) < MIN_TRACE_LENGTH**2:
        return 0
    line = query, start, direction, hits, first
    return _traverse_with_line(world, start, direction, ZERO, t_max, line, (0, 0), counters)[0]


_cast_lines = make_batch_loop(_cast_line)


@kernel("lines")
def trace_lines(
    world: WorldArrays,
    queries: QueryRecords,
    starts: Points,
    ends: Points,
    rotations: Points,
    hits: HitRecords,
    counts: Ints,
    counter_rows: CounterRecords,
) -> int:
    """Trace a line from each start to its end, and write the hits and each line's hit count.

    Returns the number of rows that `hits` needs, or `BAD_INPUT`.
    """
    return _cast_lines(world, queries[0], (starts, ends, rotations, hits, counts), counter_rows[0])
