"""Islands: the connected components of the edge list, which fall asleep and wake as a whole.

A body that was put to sleep by its user belongs to no such island. It is *held*: other bodies rest
against it as they do against the ground, until one that is moving touches it.
"""

import math

from ..colliders.records import DYNAMIC, KINEMATIC, STATIC, MotionRecord
from ..geometry.quaternions import quaternion, rotate
from ..geometry.vectors import ZERO, add_scaled, dot, max_abs, put, vec
from ..runtime.arrays import Doubles, Ints
from ..runtime.compiler import inline, kernel, subroutine
from ..runtime.union_find import find_root, union_sets
from .edges import ConstraintEdge, Edges
from .records import SEPARATION, SimulationArrays, Tick, surface_motion
from .settings import RATTLE_RANGE


@inline
def build_islands(sim: SimulationArrays, edges: Edges, parents: Ints) -> None:
    """Write the islands of the moving bodies into `parents`, a union-find forest indexed by slot.

    Edges join dynamic bodies, and no others. The root of an island is its lowest slot.
    """
    for slot in sim.moving_bodies:
        parents[slot] = slot
    for index in range(len(edges)):
        edge = edges[index]
        if not edge.is_on_ground:
            union_sets(parents, edge.body_a, edge.body_b)


@inline
def surface_speed(motion: MotionRecord) -> float:
    """Return the most that any point of a body can be moving, in m/s."""
    return surface_motion(motion, vec(motion.linear_velocity), vec(motion.angular_velocity))


@inline
def update_sleep_timer(motion: MotionRecord, tick: Tick) -> None:
    """Add a tick to a body's sleep timer if it is slow or rattles in place, or else clear it.

    One rattling coin would otherwise keep a whole heap awake.
    """
    radius, kept = motion.outer_radius, 1.0 if motion.sleep_timer else 0.0
    delta_position, delta_rotation = vec(motion.delta_position), vec(motion.delta_rotation)
    put(motion.drift_position, add_scaled(delta_position, vec(motion.drift_position), kept))
    put(motion.drift_rotation, add_scaled(delta_rotation, vec(motion.drift_rotation), kept))
    drift = surface_motion(motion, vec(motion.drift_position), vec(motion.drift_rotation))
    travel = surface_motion(motion, delta_position, delta_rotation)
    is_slow = max(surface_speed(motion), travel / tick.dt) < tick.sleep_speed
    in_place = drift < min(
        RATTLE_RANGE[0] * tick.sleep_speed * tick.sleep_time, RATTLE_RANGE[1] * radius
    )
    motion.sleep_timer = motion.sleep_timer + tick.dt if is_slow or in_place else 0.0


@inline
def wake_body(motion: MotionRecord) -> None:
    """Wake a sleeping dynamic body, unless it has fallen. `wake_islands` then wakes its island."""
    if motion.motion_type == DYNAMIC and not (motion.is_awake or motion.has_fallen):
        motion.is_awake, motion.sleep_timer = True, 0.0


@inline
def has_velocity(motion: MotionRecord) -> bool:
    """Return whether a body moves or turns at all."""
    linear, angular = vec(motion.linear_velocity), vec(motion.angular_velocity)
    return max_abs(linear) + max_abs(angular) > 0


@subroutine
def _wake_across(
    sim: SimulationArrays, tick: Tick, edge: ConstraintEdge, sleeper: int, other: int
) -> None:
    """Wake the body in slot `sleeper` of an edge, unless it is held and `other` leaves it be."""
    motion, waker = sim.motions[sleeper], sim.motions[other]
    if motion.is_awake or motion.motion_type != DYNAMIC:
        return
    if not (motion.slept_with_island or waker.is_disturbing):
        speed = surface_speed(waker) if waker.motion_type != STATIC else 0.0
        contact, gap = sim.contacts[edge.constraint], math.inf
        for point in range(contact.point_count):
            gap = min(gap, contact.points[point, SEPARATION])
        normal = rotate(quaternion(sim.motions[edge.body_a].rotation), vec(contact.normal))
        closing = max(-dot(vec(sim.contacts[contact.head].travel), normal), 0.0)
        if waker.motion_type == DYNAMIC:
            closing += waker.outline_speed * tick.dt
        least_speed = tick.sleep_speed if waker.motion_type == DYNAMIC else 0.0
        if speed <= least_speed or gap > max(closing, sim.fixtures[contact.fixture_b].slop):
            return
    motion.is_disturbing = not motion.slept_with_island
    wake_body(motion)


@kernel("physics")
def wake_across_edges(sim: SimulationArrays, tick: Tick, edges: Edges) -> None:
    """Wake the bodies of each contact's edge. Leave unsolved one between ground and a held body."""
    motions, has_sleepers = sim.motions, False
    for slot in sim.moving_bodies:
        has_sleepers |= not motions[slot].is_awake
    for index in range(len(edges) if has_sleepers else 0):
        edge = edges[index]
        _wake_across(sim, tick, edge, edge.body_a, edge.body_b)
        _wake_across(sim, tick, edge, edge.body_b, edge.body_a)
        edge.is_solved = (
            motions[edge.body_b].is_awake or motions[edge.body_a].motion_type == DYNAMIC
        )


@kernel("physics")
def wake_islands(sim: SimulationArrays, must_wake: Ints) -> int:
    """Wake each sleeping island that has a body awake.

    Return the number of dynamic bodies that have woken since the last call, whose contacts are
    still to be found. `must_wake` is scratch space with an item for each slot.
    """
    motions, woken = sim.motions, 0
    for slot in sim.moving_bodies:
        must_wake[motions[slot].island] = 0
    for slot in sim.moving_bodies:
        motion = motions[slot]
        must_wake[motion.island] |= motion.is_awake and motion.slept_with_island
    for slot in sim.moving_bodies:
        motion = motions[slot]
        if motion.slept_with_island and must_wake[motion.island]:
            wake_body(motion)
        if motion.motion_type == KINEMATIC:
            motion.is_awake |= has_velocity(motion)
        elif motion.is_awake and (motion.slept_with_island or motion.was_inactive):
            woken += 1
        motion.slept_with_island &= not motion.is_awake
        motion.was_inactive = not motion.is_awake
    return woken


@kernel("physics")
def sleep_islands(
    sim: SimulationArrays, tick: Tick, edges: Edges, parents: Ints, timers: Doubles
) -> int:
    """Put to sleep each island whose bodies have all been slow for `tick.sleep_time`.

    A body that has an edge to an awake kinematic body stays awake. Return the number of moving
    bodies that are still awake. `parents` holds the islands, and `timers` is scratch space like it.
    """
    motions, awake = sim.motions, 0
    for index in range(len(edges)):
        edge = edges[index]
        motion = motions[edge.body_a]
        if edge.is_on_ground and motion.motion_type == KINEMATIC and motion.is_awake:
            motions[edge.body_b].sleep_timer = 0.0
    for slot in sim.moving_bodies:
        timers[slot] = tick.sleep_time
    for slot in sim.moving_bodies:
        motion = motions[slot]
        if motion.motion_type == DYNAMIC and motion.is_awake:
            motion.island = find_root(parents, slot)
            timer = motion.sleep_timer if motion.can_sleep and motion.sleep_timer else -1.0
            timers[motion.island] = min(timers[motion.island], timer)
    for slot in sim.moving_bodies:
        motion = motions[slot]
        if motion.motion_type == KINEMATIC:
            motion.is_awake = has_velocity(motion)
        elif motion.is_awake and timers[motion.island] >= tick.sleep_time - tick.dt / 2:
            motion.is_awake, motion.slept_with_island, motion.was_inactive = False, True, True
            motion.outline_speed = 0.0
            put(motion.linear_velocity, ZERO)
            put(motion.angular_velocity, ZERO)
        awake, motion.is_disturbing = awake + motion.is_awake, False
    return awake
