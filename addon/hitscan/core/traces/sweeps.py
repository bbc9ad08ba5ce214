"""Spheres, capsules and boxes through a whole world. A sweep of no length is an overlap test."""

import math

from ..bvh.sweep_mesh import MeshTouch
from ..bvh.traverse import FINISHED, new_stack, next_leaf
from ..colliders.records import WorldArrays
from ..geometry.sweep import Mover
from ..geometry.vectors import (
    Quaternion,
    Vec3,
    add,
    along,
    apply_linear,
    apply_transposed,
    axes_of,
    dot,
    length,
    sub,
    vec,
)
from ..runtime.arrays import AnyRecord, Array, Ints, Points
from ..runtime.compiler import inline, kernel
from ..runtime.counters import Tallies
from ..settings import CONTACT_GAP, MIN_TRACE_LENGTH
from .collector import batch_of, collider_in, enter_world, label_hit, place_hit, response_of
from .records import ANY, BLOCK, IGNORE, NEAREST, UP_TO_BLOCK, Hits, Queries
from .sweep_collider import Sweep, reach_along, touch_collider


@inline
def _write_hit(hit: AnyRecord, query: AnyRecord, sweep: Sweep, met: MeshTouch) -> None:
    axes, touch = sweep.axes, met.touch
    hit.time, hit.distance = touch.t, touch.t * length(sweep.direction)
    hit.penetration_depth, hit.initial_overlap = touch.depth, touch.t == 0
    hit.back_face = met.back_face
    face_normal = touch.normal if touch.t == 0 or query.is_box else met.face_normal
    place_hit(
        hit,
        along(axes.shift, sweep.direction, touch.t),
        add(axes.shift, apply_transposed(axes, touch.point)),
        apply_transposed(axes, touch.normal),
        apply_transposed(axes, face_normal),
    )


@inline
def cast_shape(
    world: WorldArrays,
    query: AnyRecord,
    start: Vec3,
    end: Vec3,
    rotation: Quaternion,
    hits: Array,
    first: int,
    tally: AnyRecord,
) -> int:
    """One sweep. Writes its hits from `first` on, as far as there is room, and counts them."""
    direction, t_max = sub(end, start), 1.0
    if dot(direction, direction) < MIN_TRACE_LENGTH**2:
        direction, t_max = (0.0, 0.0, -1.0), 0.0
    axes = axes_of(rotation, start)
    mover = Mover(vec(query.half), query.radius, apply_linear(axes, direction))
    sweep = Sweep(mover, axes, direction)
    x, y = reach_along((1.0, 0.0, 0.0), sweep), reach_along((0.0, 1.0, 0.0), sweep)
    reach = along((x, y, reach_along((0.0, 0.0, 1.0), sweep)), (1.0, 1.0, 1.0), CONTACT_GAP)

    stack, found, nearest = new_stack(), 0, (math.inf, 0.0, 0)
    probe, height = enter_world(world, start, direction, reach, stack)
    while True:
        leaf, height = next_leaf(world.nodes, probe, stack, height, t_max, tally)
        if leaf == FINISHED:
            return found
        index = collider_in(world, leaf)
        collider = world.colliders[index]
        response = response_of(world, query, collider)
        if response == IGNORE:
            continue
        met = touch_collider(collider, query, sweep, t_max, tally)
        if met.touch.t == math.inf:
            continue
        if query.gather == ANY:
            return 1
        if query.gather == NEAREST:
            rank = met.touch.t, -met.touch.depth, index
            if rank > nearest:
                continue
            nearest, t_max, found = rank, met.touch.t, 0
        elif query.gather == UP_TO_BLOCK and response == BLOCK and met.touch.t > 0:
            t_max = met.touch.t  # a blocker that it starts in does not stop a sweep
        if first + found < len(hits):
            hit = hits[first + found]
            _write_hit(hit, query, sweep, met)
            label_hit(hit, world, query, collider, met.triangle, response)
        found += 1


_cast_shapes = batch_of(cast_shape)


@kernel("sweeps")
def sweep_shapes(
    world: WorldArrays,
    queries: Queries,
    starts: Points,
    ends: Points,
    rotations: Points,
    hits: Hits,
    counts: Ints,
    tallies: Tallies,
) -> int:
    """Sweep the query's shape along each line. See `batch_of`."""
    return _cast_shapes(world, queries[0], (starts, ends, rotations, hits, counts), tallies[0])
