"""Stopping fast bodies at their first impact, so that none passes through anything.

A body is fast if it moves farther in a tick than its inner radius, less what a load has pressed
into a mesh. A sphere around each of its fixtures is swept against the others' boxes, and what that
meets is swept for the true time of impact, by conservative advancement. The body stops there with
its velocity, and the next tick's contact does the rest.

A body that slides along a floor grazes it all the way. So an impact counts only if it would also
reach the shape less a thin skin.
"""

import math

from ..bvh.box_query import DONE, aim_box, begin_within, next_leaf_within
from ..bvh.mesh import ints_in
from ..bvh.nodes import leaf_items
from ..bvh.traverse import new_stack
from ..colliders.placement import round_outward
from ..colliders.records import DYNAMIC, STATIC
from ..geometry.convex import doubles_in
from ..geometry.gjk import Convex
from ..geometry.swept_sphere import sphere_meets_box
from ..geometry.vectors import (
    ZERO,
    Vec3,
    add,
    affine,
    along,
    cross,
    dot,
    highest,
    length,
    lowest,
    put,
    scale,
    sub,
    unit,
    vec,
)
from ..runtime.arrays import AnyRecord, FloatRows, Ints
from ..runtime.compiler import inline, kernel, subroutine
from ..settings import CONTACT_GAP
from .broad_phase import Tree, bounds_of, box_of, grown, response_of
from .mesh_contacts import as_triangle, new_corners, new_loops
from .records import BLOCK, Tables, Tick
from .time_of_impact import Arc, Impact, Path, arc_of, first_impact, reach_of
from .triangles import begin_near, corners_of, new_triangles, next_triangles


@inline
def _path(motion: AnyRecord) -> Path:
    if motion.kind == STATIC:
        return Path(vec(motion.position), ZERO, ZERO)
    return Path(vec(motion.position), vec(motion.shift), vec(motion.turn))


@inline
def _sway(path: Path, place: Vec3, radius: float) -> float:
    """How far a body's turn can carry a ball of it."""
    return min(length(path.turn), 2.0) * (length(sub(place, path.centre)) + radius)


@inline
def _convex(fixture: AnyRecord, points: AnyRecord, radius: float) -> Convex:
    loops, frame = ints_in(fixture.loops), affine(fixture.frame)
    return Convex(doubles_in(points), loops, 0.0, frame, radius, CONTACT_GAP)


@kernel("physics")
def sweep_boxes(tables: Tables, boxes: FloatRows, fast: Ints) -> int:
    """Make each box hold its fixture throughout the tick. Lists the fast, and returns how many."""
    count = 0
    for index in tables.moving:
        fixture = tables.fixtures[index]
        motion, frame = tables.motions[fixture.root], affine(fixture.frame)
        if motion.is_awake and motion.kind != STATIC:
            (lower, upper), path = bounds_of(fixture, frame), _path(motion)
            lower = lowest(lower, add(lower, path.shift))
            upper = highest(upper, add(upper, path.shift))
            lower, upper = grown(lower, upper, min(length(path.turn), 2.0) * motion.swing_radius)
            round_outward(lower, upper, boxes[index])
            motion.share, motion.stopped_in = 1.0, -1
            fast[count] = index
            count += motion.is_fast
    return count


@inline
def _gets_to_plane(arc: Arc, drift: float, a: Vec3, b: Vec3, c: Vec3) -> bool:
    inward = unit(cross(sub(b, a), sub(c, a)), ZERO)
    inward = scale(inward, math.copysign(1.0, dot(sub(a, arc.start.frame.shift), inward)))
    return reach_of(arc, inward) + drift >= dot(a, inward)


@subroutine
def _impact_on(
    other: AnyRecord, other_path: Path, fixture: AnyRecord, path: Path, best: Impact
) -> Impact:
    """Where a fixture strikes another, if that is before the best so far."""
    start, move = affine(fixture.frame).shift, sub(path.shift, other_path.shift)
    reach = fixture.outer_radius + _sway(path, start, 0.0)
    drift = _sway(other_path, start, reach + length(move))
    shape = _convex(fixture, fixture.points, fixture.radius)
    inset = _convex(fixture, fixture.inset_points, fixture.inset_radius)
    if not other.mesh:
        lower, upper = bounds_of(other, affine(other.frame))
        if sphere_meets_box(start, move, reach + drift, lower, upper) >= best.t:
            return best
        convex = _convex(other, other.points, other.radius)
        return first_impact(convex, other_path, shape, inset, path, fixture.inner_radius, best)

    arc = arc_of(inset, Path(path.centre, move, path.turn))
    lower, upper = bounds_of(fixture, arc.start.frame)
    low, high = bounds_of(fixture, arc.end.frame)
    lower, upper = grown(lowest(lower, low), highest(upper, high), arc.sag + drift)
    stack, corners, loops, triangles = new_stack(), new_corners(), new_loops(), new_triangles()
    cursor = begin_near(other, lower, upper, start, stack)
    while not cursor.is_done:
        cursor, found = next_triangles(other, cursor, stack, triangles)
        for index in range(found):
            a, b, c = corners_of(triangles[index])
            low, high = lowest(lowest(a, b), c), highest(highest(a, b), c)
            if (
                _gets_to_plane(arc, drift, a, b, c)
                and sphere_meets_box(start, move, reach + drift, low, high) < best.t
            ):
                triangle = as_triangle(corners, loops, a, b, c)
                best = first_impact(
                    triangle, other_path, shape, inset, path, fixture.inner_radius, best
                )
    return best


@inline
def _may_strike(fixture: AnyRecord, motion: AnyRecord, other: AnyRecord, attempt: int) -> bool:
    """The ground comes first. Then come other bodies, again whenever either has been stopped."""
    if other.kind != DYNAMIC or attempt == 0:
        return other.kind != DYNAMIC and attempt == 0
    if (
        attempt > 1
        and attempt - 1 != motion.stopped_in
        and not (other.is_awake and attempt - 1 == other.stopped_in)
    ):
        return False
    travel = length(sub(vec(motion.shift), vec(other.shift)))
    travel += length(vec(motion.turn)) * motion.swing_radius
    return bool(travel > fixture.inner_radius)


@inline
def _cut_short(motion: AnyRecord, tick: Tick) -> None:
    linear, barrier = vec(motion.linear), vec(motion.barrier)
    if not motion.state and motion.stopped_in < 0:  # it has not fallen all that way
        linear = along(linear, tick.gravity, motion.gravity_scale * tick.dt * (motion.share - 1))
    if dot(barrier, barrier) > 0:
        linear = along(linear, barrier, max(-dot(linear, barrier), 0.0))
        put(motion.angular, scale(vec(motion.angular), motion.share))
    put(motion.linear, linear)
    put(motion.shift, scale(vec(motion.shift), motion.share))
    put(motion.turn, scale(vec(motion.turn), motion.share))


@kernel("physics")
def find_impacts(tables: Tables, tree: Tree, attempt: int, fast: Ints) -> None:
    """Note where each of these fixtures first strikes something. Threads can share them out."""
    stack = new_stack()
    for index in fast:
        fixture, best = tables.fixtures[index], Impact(1.0, ZERO)
        motion = tables.motions[fixture.root]
        lower, upper = box_of(tree.boxes, index)
        probe, height = aim_box(lower, upper), begin_within(stack)
        while True:
            leaf, height = next_leaf_within(tree.nodes, probe, stack, height)
            if leaf == DONE:
                break
            other = tables.fixtures[tree.order[leaf_items(leaf)[0]]]
            target = tables.motions[other.root]
            if (
                other.root != fixture.root
                and _may_strike(fixture, motion, target, attempt)
                and response_of(tables, tree, other, fixture) == BLOCK
            ):
                best = _impact_on(other, _path(target), fixture, _path(motion), best)
        fixture.share = best.t
        put(fixture.barrier, best.barrier)


@kernel("physics")
def stop_at_impacts(tables: Tables, tick: Tick, attempt: int, fast: Ints) -> int:
    """Cut short the movements of the bodies whose fixtures strike something. Returns how many."""
    stopped = 0
    for index in fast:
        fixture = tables.fixtures[index]
        motion = tables.motions[fixture.root]
        if fixture.share < motion.share:
            motion.share = fixture.share
            put(motion.barrier, vec(fixture.barrier))
    for index in fast:
        motion = tables.motions[tables.fixtures[index].root]
        if motion.share < 1:
            _cut_short(motion, tick)
            motion.share, motion.stopped_in, stopped = 1.0, attempt, stopped + 1
    return stopped
