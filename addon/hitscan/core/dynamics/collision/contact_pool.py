"""The pool of contact records: creating a pair's contact, destroying it, and listing the live ones.

A pair of fixtures has a contact for as long as their bounding boxes overlap or both bodies sleep.
Each contact is on a doubly linked list that starts at its fixture B. The broad phase finds a pair's
contact in a hash table with linear probing, in a time that no number of contacts changes.
"""

import numpy as np

from ....errors import InputError
from ...geometry.vectors import ZERO, put
from ...runtime.arrays import Bools, Ints, to_int64
from ...runtime.compiler import inline, kernel, subroutine
from ...runtime.hashing import first_slot, next_slot
from ...runtime.records import Int32, Record, RecordArray
from ...settings import MAX_CONTACTS
from ..events import record_event
from ..islands import wake_body
from ..records import BLOCK, NULL_INDEX, Contact, ContactPool, Contacts, SimulationArrays
from ..settings import MAX_MESH_MANIFOLDS


class NewPair(Record):
    """Two fixtures whose boxes overlap, and that have no contact yet."""

    query: Int32  # the number of the query that found them
    fixture_a: Int32
    fixture_b: Int32
    response: Int32


def too_many_contacts() -> InputError:
    """Return the error for a simulation that would pass `MAX_CONTACTS`."""
    return InputError(
        f"the bodies need more than {MAX_CONTACTS:,} contacts at once. Are many of them in the "
        "same place?"
    )


def grow_pool(contacts: Contacts, pool: RecordArray[ContactPool], shortfall: int) -> Contacts:
    """Return a copy of `contacts` with at least `shortfall` more records, which are free.

    Raise InputError if that would be more than `MAX_CONTACTS`.
    """
    count = len(contacts)
    if count + shortfall > MAX_CONTACTS:
        raise too_many_contacts()
    grown = Contact.zeros(min(count + shortfall + count // 2, MAX_CONTACTS))
    grown[:count].view(np.uint8)[:], extra = contacts.view(np.uint8), grown[count:]
    extra["fixture_a"], extra["next"] = NULL_INDEX, np.arange(count + 1, len(grown) + 1)
    extra["next"][-1], pool["first_free"] = pool["first_free"][0], count
    pool["free_count"] += len(extra)
    return grown


@inline
def _allocate_record(sim: SimulationArrays) -> int:
    """Take a contact record off the free list, which must not be empty, and return its index."""
    pool = sim.pool[0]
    index = pool.first_free
    contact = sim.contacts[index]
    pool.first_free, pool.free_count = contact.next, pool.free_count - 1
    contact.point_count, contact.sibling = 0, NULL_INDEX
    contact.last_tick, contact.margin = NULL_INDEX, 0.0
    contact.approach_speed, contact.simplex.size = 0.0, 0
    contact.is_touching = contact.is_ghost = contact.had_impulse = False
    put(contact.normal, ZERO)
    return int(index)


@inline
def _find_slot(contacts: Contacts, table: Ints, fixture_a: int, fixture_b: int) -> int:
    """Return the hash table's slot that holds the contact of two fixtures, or else a free one."""
    slot = first_slot(table, fixture_a, fixture_b)
    while table[slot] != NULL_INDEX:
        contact = contacts[table[slot]]
        if contact.fixture_a == fixture_a and contact.fixture_b == fixture_b:
            break
        slot = next_slot(table, slot)
    return slot


@inline
def index_pairs(contacts: Contacts, table: Ints) -> None:
    """Fill a hash table with the head of every pair."""
    for slot in range(len(table)):
        table[slot] = NULL_INDEX
    for index in range(len(contacts)):
        contact = contacts[index]
        if contact.fixture_a != NULL_INDEX:
            a, b = to_int64(contact.fixture_a), to_int64(contact.fixture_b)
            table[_find_slot(contacts, table, a, b)] = index


@inline
def find_pair(contacts: Contacts, table: Ints, fixture_a: int, fixture_b: int) -> int:
    """Return the head of two fixtures' contact, or NULL_INDEX. `table` is from `index_pairs`."""
    return int(to_int64(table[_find_slot(contacts, table, fixture_a, fixture_b)]))


@inline
def _record_count(sim: SimulationArrays, pair: NewPair) -> int:
    return MAX_MESH_MANIFOLDS if sim.fixtures[pair.fixture_a].mesh else 1


@inline
def _add_pair(sim: SimulationArrays, pair: NewPair) -> int:
    """Create a pair's contact, for which the pool must have enough records. Return its head."""
    contacts, owner, head = sim.contacts, sim.fixtures[pair.fixture_b], NULL_INDEX
    for _ in range(_record_count(sim, pair)):  # the chain is built from its end
        head, sibling = _allocate_record(sim), head
        contacts[head].sibling = sibling
    index, contact = head, contacts[head]
    while index != NULL_INDEX:
        contacts[index].fixture_b, contacts[index].head = pair.fixture_b, head
        index = to_int64(contacts[index].sibling)
    contact.fixture_a, contact.response = pair.fixture_a, pair.response
    contact.next, contact.previous = owner.first_contact, NULL_INDEX
    if owner.first_contact != NULL_INDEX:
        contacts[owner.first_contact].previous = head
    owner.first_contact = head
    return head


@subroutine
def _destroy_contact(sim: SimulationArrays, index: int) -> None:
    """Return a pair's records to the pool. If it touched, end the touch and wake its bodies."""
    contacts, pool = sim.contacts, sim.pool[0]
    contact, owner = contacts[index], sim.fixtures[contacts[index].fixture_b]
    if contact.is_touching:
        record_event(sim, contact, contact, False)
        if contact.response == BLOCK:
            wake_body(sim.motions[sim.fixtures[contact.fixture_a].root])
            wake_body(sim.motions[owner.root])
    if contact.previous == NULL_INDEX:
        owner.first_contact = contact.next
    else:
        contacts[contact.previous].next = contact.next
    if contact.next != NULL_INDEX:
        contacts[contact.next].previous = contact.previous
    contact.fixture_a = NULL_INDEX
    while index != NULL_INDEX:
        contacts[index].point_count = 0
        contacts[index].next, pool.first_free = pool.first_free, index
        index, pool.free_count = to_int64(contacts[index].sibling), pool.free_count + 1


@kernel("physics")
def destroy_orphaned_contacts(sim: SimulationArrays) -> None:
    """Destroy every contact that names a fixture which is not in use."""
    for index in range(len(sim.contacts)):
        contact, fixtures = sim.contacts[index], sim.fixtures
        if contact.fixture_a != NULL_INDEX and not (
            fixtures[contact.fixture_a].is_used and fixtures[contact.fixture_b].is_used
        ):
            _destroy_contact(sim, index)


@kernel("physics")
def update_contacts(
    sim: SimulationArrays, pairs: RecordArray[NewPair], is_found: Bools, active: Ints
) -> int:
    """Give each new pair a contact, and destroy those not `is_found`, unless both bodies sleep.

    Write the heads of the new and the found contacts into `active`, and return how many there are.
    If the pool lacks records, do nothing, and return minus their number. The two arrays have an
    item for each record.
    """
    spare = sim.pool[0].free_count
    for index in range(len(pairs)):
        spare -= _record_count(sim, pairs[index])
    if spare < 0:
        return spare
    for index in range(len(pairs)):
        is_found[_add_pair(sim, pairs[index])] = True
    count, first_parted = 0, len(active)
    for index in range(len(sim.contacts)):
        contact = sim.contacts[index]
        if contact.fixture_a == NULL_INDEX:
            continue
        if is_found[index]:
            active[count] = index
            count += 1
        elif (
            sim.motions[sim.fixtures[contact.fixture_a].root].is_awake
            or sim.motions[sim.fixtures[contact.fixture_b].root].is_awake
        ):
            first_parted -= 1
            active[first_parted] = index
    for item in range(first_parted, len(active)):  # after the loop above, since this wakes bodies
        _destroy_contact(sim, to_int64(active[item]))
    return count
