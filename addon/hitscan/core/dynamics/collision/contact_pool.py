"""The pool of contact records: creating a pair's contact, destroying it, and listing the live ones.

A pair of fixtures has a contact for as long as their bounding boxes overlap or both bodies sleep.
Each contact is on a doubly linked list that starts at its fixture B. The broad phase finds a pair's
contact in a hash table with linear probing, in a time that no number of contacts changes.
"""

import numpy as np

from ....errors import InputError
from ...geometry.vectors import ZERO, put
from ...runtime.arrays import Ints, to_int64
from ...runtime.compiler import inline, kernel, subroutine
from ...runtime.records import RecordArray
from ...settings import MAX_CONTACTS
from ..events import record_event
from ..islands import wake_body
from ..records import BLOCK, NULL_INDEX, Contact, ContactPool, Contacts, SimulationArrays
from ..settings import MAX_MESH_MANIFOLDS


def grow_pool(contacts: Contacts, pool: RecordArray[ContactPool], shortfall: int) -> Contacts:
    """Return a copy of `contacts` with at least `shortfall` more records, which are free.

    Raise InputError if that would be more than `MAX_CONTACTS`.
    """
    count = len(contacts)
    if count + shortfall > MAX_CONTACTS:
        raise InputError(
            f"the bodies need more than {MAX_CONTACTS:,} contacts at once. Are many of them in the "
            "same place?"
        )
    extra = Contact.zeros(min(shortfall + count // 2, MAX_CONTACTS - count))
    extra["fixture_a"], extra["next"] = NULL_INDEX, np.arange(count + 1, count + 1 + len(extra))
    extra["next"][-1], pool["first_free"] = pool["first_free"][0], count
    pool["free_count"] += len(extra)
    return Contact.array(np.concatenate([contacts, extra], dtype=Contact.dtype))


@kernel("physics")
def copy_contacts(source: Contacts, target: Contacts) -> None:
    """Copy contact records, but only the links of those that are neither a head nor have points."""
    for index in range(len(source)):
        old, new = source[index], target[index]
        if old.fixture_a != NULL_INDEX or old.point_count:
            target[index] = old
        else:
            new.fixture_a, new.fixture_b, new.point_count = NULL_INDEX, old.fixture_b, 0
            new.next, new.sibling, new.head = old.next, old.sibling, old.head


@inline
def _allocate_record(sim: SimulationArrays) -> int:
    """Take a contact record off the free list, which must not be empty, and return its index."""
    pool = sim.pool[0]
    index = pool.first_free
    contact = sim.contacts[index]
    pool.first_free, pool.free_count = contact.next, pool.free_count - 1
    contact.point_count, contact.sibling = 0, NULL_INDEX
    contact.last_tick, contact.margin = NULL_INDEX, 0.0
    contact.approach_speed = 0.0
    contact.is_touching = contact.is_ghost = contact.had_impulse = False
    put(contact.normal, ZERO)
    return int(index)


def pair_table_size(contacts: Contacts) -> int:
    """Return the length of a hash table for these contacts: a power of two, at most half filled."""
    return 2 << len(contacts).bit_length()


@inline
def _find_slot(contacts: Contacts, table: Ints, fixture_a: int, fixture_b: int) -> int:
    """Return the hash table's slot that holds the contact of two fixtures, or else a free one."""
    mask = len(table) - 1
    slot = (fixture_a * 0x9E3779B1 + fixture_b * 0x85EBCA77) >> 7 & mask
    while table[slot] != NULL_INDEX:
        contact = contacts[table[slot]]
        if contact.fixture_a == fixture_a and contact.fixture_b == fixture_b:
            break
        slot = slot + 1 & mask
    return slot


@inline
def index_pairs(contacts: Contacts, table: Ints) -> None:
    """Fill a hash table with the head of every pair, and clear each one's `boxes_overlap`."""
    for slot in range(len(table)):
        table[slot] = NULL_INDEX
    for index in range(len(contacts)):
        contact = contacts[index]
        contact.boxes_overlap = False
        if contact.fixture_a != NULL_INDEX:
            a, b = to_int64(contact.fixture_a), to_int64(contact.fixture_b)
            table[_find_slot(contacts, table, a, b)] = index


@subroutine
def add_pair(
    sim: SimulationArrays, table: Ints, fixture_a: int, fixture_b: int, response: int
) -> int:
    """Find or create the contact of two fixtures, and mark that their boxes overlap.

    `table` is from `index_pairs`. A new contact is not entered there, so no pair may come twice.
    Return 0, or the number of records that the contact needs if the pool has too few.
    """
    contacts, owner = sim.contacts, sim.fixtures[fixture_b]
    head = to_int64(table[_find_slot(contacts, table, fixture_a, fixture_b)])
    if head == NULL_INDEX:
        record_count = MAX_MESH_MANIFOLDS if sim.fixtures[fixture_a].mesh else 1
        if sim.pool[0].free_count < record_count:
            return record_count
        for _ in range(record_count):  # the chain is built from its end
            head, sibling = _allocate_record(sim), head
            contacts[head].sibling = sibling
        index = head
        while index != NULL_INDEX:
            contacts[index].fixture_b, contacts[index].head = fixture_b, head
            index = to_int64(contacts[index].sibling)
        contacts[head].fixture_a, contacts[head].response = fixture_a, response
        contacts[head].next, contacts[head].previous = owner.first_contact, NULL_INDEX
        if owner.first_contact != NULL_INDEX:
            contacts[owner.first_contact].previous = head
        owner.first_contact = head
    # A contact whose response has changed stays unmarked, so it is destroyed and made again.
    if contacts[head].response == response:
        contacts[head].boxes_overlap = True
    return 0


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
def list_active_contacts(sim: SimulationArrays, active: Ints) -> int:
    """Write the heads of the contacts that the broad phase found into `active`; return how many.

    Destroy the other contacts, except those whose bodies both sleep. `active` must have an item for
    each contact record.
    """
    count, first_parted = 0, len(active)
    for index in range(len(sim.contacts)):
        contact = sim.contacts[index]
        if contact.fixture_a == NULL_INDEX:
            continue
        if contact.boxes_overlap:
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
