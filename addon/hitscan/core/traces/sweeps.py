"""Sweeping spheres, capsules and boxes through a world. A sweep of no length is an overlap test."""

import math
from typing import TypeAlias

from ..bvh.sweep_records import ColliderSweepHit
from ..colliders.records import WorldArrays
from ..geometry.sweep import MovingShape
from ..geometry.vectors import (
    Quaternion,
    Vec3,
    add,
    add_scaled,
    apply_linear,
    apply_transposed,
    dot,
    length,
    rotated_axes,
    sub,
    vec,
)
from ..runtime.arrays import Ints, Points
from ..runtime.compiler import inline, kernel
from ..runtime.counters import CounterRecord, CounterRecords
from ..settings import CONTACT_TOLERANCE, MIN_TRACE_LENGTH
from .batch_loop import make_batch_loop
from .filtering import collider_response
from .hit_writer import write_hit_geometry, write_hit_identity
from .records import (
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
from .sweep_collider import WorldSweep, projected_radius, sweep_collider
from .traversal import make_world_traversal


@inline
def _write_hit(
    hit: HitRecord, query: QueryRecord, sweep: WorldSweep, sweep_hit: ColliderSweepHit
) -> None:
    """Write a sweep's contact into `hit`, converted from the swept shape's space to the world's."""
    axes, contact = sweep.axes, sweep_hit.contact
    hit.time, hit.distance = contact.t, contact.t * length(sweep.direction)
    hit.penetration_depth, hit.initial_overlap = contact.depth, contact.t == 0
    hit.back_face = sweep_hit.back_face
    face_normal = contact.normal if contact.t == 0 or query.is_box else sweep_hit.face_normal
    write_hit_geometry(
        hit,
        add_scaled(axes.translation, sweep.direction, contact.t),
        add(axes.translation, apply_transposed(axes, contact.point)),
        apply_transposed(axes, contact.normal),
        apply_transposed(axes, face_normal),
    )


_Rank: TypeAlias = tuple[float, float, int]
"""A hit's time, its negated depth and its collider's row. The least is the closest hit."""


@inline
def _visit_with_shape(
    world: WorldArrays,
    index: int,
    t_max: float,
    cast: tuple[QueryRecord, WorldSweep, HitRecords, int],
    state: tuple[int, _Rank],
    counters: CounterRecord,
) -> tuple[tuple[int, _Rank], float, bool]:
    """Write a sweep's hit on one collider. This is a visitor for `make_world_traversal`.

    `cast` is the query, the sweep, the hit buffer and the sweep's first row in it. `state` is the
    number of hits so far, and the rank of the closest.
    """
    query, sweep, hits, first = cast
    hit_count, closest = state
    collider = world.colliders[index]
    response = collider_response(world, query, collider)
    if response == IGNORE:
        return state, t_max, False
    sweep_hit = sweep_collider(collider, query, sweep, t_max, counters)
    if sweep_hit.contact.t == math.inf:
        return state, t_max, False
    if query.mode == ANY_HIT:
        return (1, closest), t_max, True
    if query.mode == CLOSEST_HIT:
        rank = sweep_hit.contact.t, -sweep_hit.contact.depth, index
        if rank > closest:
            return state, t_max, False
        closest, t_max, hit_count = rank, sweep_hit.contact.t, 0
    elif query.mode == UNTIL_BLOCK and response == BLOCK and sweep_hit.contact.t > 0:
        t_max = sweep_hit.contact.t  # a sweep is not stopped by a blocker that it starts in
    if first + hit_count < len(hits):
        hit = hits[first + hit_count]
        _write_hit(hit, query, sweep, sweep_hit)
        write_hit_identity(hit, world, query, collider, sweep_hit.triangle, response)
    return (hit_count + 1, closest), t_max, False


_traverse_with_shape = make_world_traversal(_visit_with_shape)


@inline
def cast_shape(
    world: WorldArrays,
    query: QueryRecord,
    start: Vec3,
    end: Vec3,
    rotation: Quaternion,
    hits: HitRecords,
    first: int,
    counters: CounterRecord,
) -> int:
    """Sweep the query's shape from `start` to `end`, and return the number of hits.

    The hits are written from `hits[first]` on, as many as fit.
    """
    direction, t_max = sub(end, start), 1.0
    if dot(direction, direction) < MIN_TRACE_LENGTH**2:
        direction, t_max = (0.0, 0.0, -1.0), 0.0
    axes = rotated_axes(rotation, start)
    mover = MovingShape(vec(query.half_extents), query.radius, apply_linear(axes, direction))
    sweep = WorldSweep(mover, axes, direction)
    x, y = projected_radius((1.0, 0.0, 0.0), sweep), projected_radius((0.0, 1.0, 0.0), sweep)
    half_extents = add_scaled(
        (x, y, projected_radius((0.0, 0.0, 1.0), sweep)), (1.0, 1.0, 1.0), CONTACT_TOLERANCE
    )
    cast, no_hits = (query, sweep, hits, first), (0, (math.inf, 0.0, 0))
    return _traverse_with_shape(
        world, start, direction, half_extents, t_max, cast, no_hits, counters
    )[0]


_cast_shapes = make_batch_loop(cast_shape)


@kernel("sweeps")
def sweep_shapes(
    world: WorldArrays,
    queries: QueryRecords,
    starts: Points,
    ends: Points,
    rotations: Points,
    hits: HitRecords,
    counts: Ints,
    counter_rows: CounterRecords,
) -> int:
    """Sweep the query's shape from each start to its end, and write the hits and their counts.

    Returns the number of rows that `hits` needs, or `BAD_INPUT`.
    """
    return _cast_shapes(world, queries[0], (starts, ends, rotations, hits, counts), counter_rows[0])
