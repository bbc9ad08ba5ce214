"""Sorting what a tick works on by place: in slabs across the direction in which bodies spread most.

Threads divide every list in order. Once all lists run through space alike, each thread has a slab
of its own, and seldom reads what another has just written, which can be as slow as main memory. The
solver's regions are cut from the same order, so their borders are flat.
"""

import numpy as np

from ...runtime.arrays import Array, Ints, to_int64
from ...runtime.compiler import inline, kernel
from ...settings import CONTACT_TOLERANCE
from ..records import NULL_INDEX, Contacts, SimulationArrays

_SLABS = 16
"""The number of slabs that hold the middle half of the bodies."""


def spatial_order(sim: SimulationArrays) -> tuple[Array, Array]:
    """Return the moving fixtures and the moving bodies, each sorted by place."""
    slots = sim.moving_bodies
    positions = sim.motions["position"][slots]
    lower, middle, upper = np.sort(positions, axis=0)[len(slots) * np.arange(1, 4) // 4]
    _, along, across = (upper - lower).argsort()
    slab = max(upper[across] - lower[across], CONTACT_TOLERANCE) / _SLABS
    slabs = np.round((positions[:, across] - middle[across]) / slab)
    bodies, ranks = slots[np.lexsort((positions[:, along], slabs))], np.zeros(len(sim.motions), int)
    ranks[bodies] = np.arange(len(bodies))
    fixtures = sim.moving_fixtures
    return fixtures[ranks[sim.fixtures["root"][fixtures]].argsort(kind="stable")], bodies


@inline
def _copy_chain(source: Contacts, index: int, target: Contacts, head: int) -> int:
    """Copy the records of the pair at `index` to `head` and those after it. Return their end."""
    end = head
    while index != NULL_INDEX:
        target[end], index = source[index], to_int64(source[index].sibling)
        target[end].head, target[end].sibling = head, NULL_INDEX if index == NULL_INDEX else end + 1
        end += 1
    return end


@kernel("physics")
def copy_in_order(sim: SimulationArrays, fixtures: Ints, target: Contacts) -> None:
    """Copy the contacts of each of `fixtures` in turn to `target`, which then is the pool.

    `fixtures` must hold every contact's fixture B.
    """
    count = 0
    for fixture in fixtures:
        index, previous = to_int64(sim.fixtures[fixture].first_contact), NULL_INDEX
        sim.fixtures[fixture].first_contact = NULL_INDEX if index == NULL_INDEX else count
        while index != NULL_INDEX:
            head, count = count, _copy_chain(sim.contacts, index, target, count)
            index = to_int64(target[head].next)
            target[head].next = NULL_INDEX if index == NULL_INDEX else count
            target[head].previous, previous = previous, head
    sim.pool[0].first_free = count
    for index in range(count, len(target)):
        target[index].fixture_a, target[index].point_count = NULL_INDEX, 0
        target[index].next = index + 1
