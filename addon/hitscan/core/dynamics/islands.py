"""Islands of bodies that touch, which fall asleep together and wake together."""

from ..colliders.records import DYNAMIC, KINEMATIC
from ..geometry.vectors import ZERO, largest_part, put, vec
from ..runtime.arrays import AnyRecord, Doubles, Ints
from ..runtime.compiler import inline, kernel
from ..runtime.union_find import join_sets, set_of
from .records import BLOCK, Tables, Tick


@inline
def wake(motion: AnyRecord) -> None:
    """Wake a body if it is dynamic. `wake_islands` then wakes the rest of its island."""
    if motion.kind == DYNAMIC and not (motion.is_awake or motion.has_fallen):
        motion.is_awake, motion.sleep_timer = True, 0.0


@inline
def _is_moving(motion: AnyRecord) -> bool:
    return largest_part(vec(motion.linear)) + largest_part(vec(motion.angular)) > 0


@kernel("physics")
def wake_islands(tables: Tables, active: Ints, marks: Ints) -> int:
    """Wake what these contacts touch, and each island that has a body awake. Returns how many."""
    motions, count, has_sleepers = tables.motions, 0, False
    for slot in tables.movers:
        has_sleepers |= not motions[slot].is_awake
    for index in active[: len(active) * has_sleepers]:
        contact = tables.contacts[index]
        if contact.response == BLOCK and contact.count:
            wake(motions[tables.fixtures[contact.a].root])
            wake(motions[tables.fixtures[contact.b].root])
    for slot in tables.movers:
        marks[motions[slot].island] = 0
    for slot in tables.movers:
        motion = motions[slot]
        marks[motion.island] |= motion.is_awake and motion.was_asleep
    for slot in tables.movers:
        motion = motions[slot]
        if motion.was_asleep and marks[motion.island]:
            wake(motion)
        if motion.kind == KINEMATIC:
            motion.is_awake |= _is_moving(motion)
        elif motion.is_awake and (motion.was_asleep or motion.is_idle):
            count += 1
        motion.was_asleep &= not motion.is_awake
        motion.is_idle = not motion.is_awake
    return count


@kernel("physics")
def let_sleep(tables: Tables, tick: Tick, active: Ints, parents: Ints, timers: Doubles) -> int:
    """Find the islands, and stop those that have been slow for long enough. Returns the awake."""
    motions, awake = tables.motions, 0
    for slot in tables.movers:
        parents[slot], timers[slot] = slot, tick.sleep_time
    for index in active:
        contact = tables.contacts[index]
        a, b = tables.fixtures[contact.a].root, tables.fixtures[contact.b].root
        if contact.response == BLOCK and contact.count:
            if motions[a].kind == DYNAMIC:
                join_sets(parents, a, b)
            elif motions[a].kind == KINEMATIC and motions[a].is_awake:
                motions[b].sleep_timer = 0.0
    for slot in tables.movers:
        motion = motions[slot]
        if motion.kind == DYNAMIC and motion.is_awake:
            motion.island = set_of(parents, slot)
            timer = motion.sleep_timer if motion.can_sleep and motion.sleep_timer else -1.0
            timers[motion.island] = min(timers[motion.island], timer)
    for slot in tables.movers:
        motion = motions[slot]
        if motion.kind == KINEMATIC:
            motion.is_awake = _is_moving(motion)
        elif motion.is_awake and timers[motion.island] >= tick.sleep_time - tick.dt / 2:
            motion.is_awake, motion.was_asleep, motion.is_idle = False, True, True
            put(motion.linear, ZERO)
            put(motion.angular, ZERO)
        awake += motion.is_awake
    return awake
