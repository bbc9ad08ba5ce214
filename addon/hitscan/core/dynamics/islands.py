"""Islands: the connected components of the edge list, which fall asleep and wake as a whole."""

from ..colliders.records import DYNAMIC, KINEMATIC, MotionRecord
from ..geometry.vectors import ZERO, max_abs, put, vec
from ..runtime.arrays import Doubles, Ints
from ..runtime.compiler import inline, kernel
from ..runtime.union_find import find_root, union_sets
from .edges import Edges
from .records import SimulationArrays, Tick


@inline
def build_islands(
    sim: SimulationArrays, edges: Edges, parents: Ints, through_kinematic: bool
) -> None:
    """Write the islands of the moving bodies into `parents`, a union-find forest indexed by slot.

    Linked edges join dynamic bodies. A static body never joins an island, and a kinematic body
    joins one only with `through_kinematic`. The root of an island is its lowest slot.
    """
    for slot in sim.moving_bodies:
        parents[slot] = slot
    for index in range(len(edges)):
        edge = edges[index]
        if edge.is_linked:
            motion_type = sim.motions[edge.body_a].motion_type
            if motion_type == DYNAMIC or (through_kinematic and motion_type == KINEMATIC):
                union_sets(parents, edge.body_a, edge.body_b)


@inline
def wake_body(motion: MotionRecord) -> None:
    """Wake a sleeping dynamic body, unless it has fallen. `wake_islands` then wakes its island."""
    if motion.motion_type == DYNAMIC and not (motion.is_awake or motion.has_fallen):
        motion.is_awake, motion.sleep_timer = True, 0.0


@inline
def _has_velocity(motion: MotionRecord) -> bool:
    linear, angular = vec(motion.linear_velocity), vec(motion.angular_velocity)
    return max_abs(linear) + max_abs(angular) > 0


@kernel("physics")
def wake_islands(sim: SimulationArrays, edges: Edges, must_wake: Ints) -> int:
    """Wake the bodies of each linked edge, and then each sleeping island that has a body awake.

    Return the number of dynamic bodies that have woken since the last call, whose contacts are
    still to be found. `must_wake` is scratch space with an item for each slot.
    """
    motions, woken, has_sleepers = sim.motions, 0, False
    for slot in sim.moving_bodies:
        has_sleepers |= not motions[slot].is_awake
    for index in range(len(edges) if has_sleepers else 0):
        edge = edges[index]
        if edge.is_linked:
            wake_body(motions[edge.body_a])
            wake_body(motions[edge.body_b])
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
            motion.is_awake |= _has_velocity(motion)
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

    A body that is linked to an awake kinematic body stays awake. Return the number of moving bodies
    that are still awake. `parents` and `timers` are scratch space with an item for each slot.
    """
    motions, awake = sim.motions, 0
    build_islands(sim, edges, parents, False)
    for index in range(len(edges)):
        edge = edges[index]
        motion = motions[edge.body_a]
        if edge.is_linked and motion.motion_type == KINEMATIC and motion.is_awake:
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
            motion.is_awake = _has_velocity(motion)
        elif motion.is_awake and timers[motion.island] >= tick.sleep_time - tick.dt / 2:
            motion.is_awake, motion.slept_with_island, motion.was_inactive = False, True, True
            put(motion.linear_velocity, ZERO)
            put(motion.angular_velocity, ZERO)
        awake += motion.is_awake
    return awake
