"""Finding the pairs of fixtures whose boxes overlap, and giving each a contact.

Threads share the search. They mark the contacts that exist, and list the pairs that have none.
Those then get their contacts in the order in which one thread would have found them.
"""

from typing import NamedTuple

import numpy as np

from ...bvh.box_query import END_OF_QUERY, begin_box_query, next_overlapping_leaf, prepare_box
from ...bvh.nodes import decode_leaf
from ...bvh.pairs import begin_pair_query, new_pair_stack, next_overlapping_pair
from ...bvh.traverse import new_traversal_stack
from ...runtime.arrays import Array, Bools, Ints, to_int64
from ...runtime.atomics import Atomic, atomic_load, fetch_add
from ...runtime.compiler import inline, kernel
from ...runtime.hashing import table_size
from ...runtime.records import Record, RecordArray
from ...runtime.scratch import Scratch
from ...runtime.simd import LANES
from ...runtime.team import parallel_for
from ...settings import MAX_CONTACTS
from ..records import IGNORE, NULL_INDEX, SimulationArrays
from ..settings import GRAIN
from .broad_phase import BroadPhase, pair_response, read_tree_box
from .contact_pool import NewPair, find_pair, index_pairs, too_many_contacts


class _PairTally(Record):
    """The number of new pairs, which may be more than were listed."""

    count: Atomic


class _PairSearch(NamedTuple):
    """What the threads of one search share."""

    sim: SimulationArrays
    broad_phase: BroadPhase
    table: Ints
    is_found: Bools
    new_pairs: RecordArray[NewPair]
    tally: RecordArray[_PairTally]


@inline
def _note_pair(search: _PairSearch, query: int, first: int, second: int) -> None:
    """Mark or list two fixtures that a query found, unless both sleep or they ignore each other."""
    sim = search.sim
    one, other = sim.motions[sim.fixtures[first].root], sim.motions[sim.fixtures[second].root]
    if not (one.is_awake or other.is_awake):
        return
    is_first_a = (one.motion_type, first) < (other.motion_type, second)
    a, b = (first, second) if is_first_a else (second, first)
    response = pair_response(sim, search.broad_phase, sim.fixtures[a], sim.fixtures[b])
    if response == IGNORE:
        return
    head = find_pair(sim.contacts, search.table, a, b)
    if head != NULL_INDEX:  # one whose response has changed is destroyed, and made again
        search.is_found[head] = sim.contacts[head].response == response
    else:
        number = fetch_add(search.tally[0].count, 1)
        if number < len(search.new_pairs):
            pair = search.new_pairs[number]
            pair.query, pair.fixture_a, pair.fixture_b, pair.response = query, a, b, response


@inline
def _is_past_limit(search: _PairSearch) -> bool:
    return bool(atomic_load(search.tally[0].count) > MAX_CONTACTS)


@inline
def _pair_with_siblings(child_id: int, search: _PairSearch) -> None:
    """Note the pairs between what is under one child of a node and under its earlier siblings."""
    nodes, order, stack = search.broad_phase.nodes, search.broad_phase.order, new_pair_stack()
    stack_size = begin_pair_query(nodes, child_id, stack)
    while stack_size and not _is_past_limit(search):
        leaf_a, leaf_b, stack_size = next_overlapping_pair(nodes, stack, stack_size)
        if leaf_a != END_OF_QUERY:
            a, b = order[decode_leaf(leaf_a)[0]], order[decode_leaf(leaf_b)[0]]
            _note_pair(search, child_id, to_int64(a), to_int64(b))


@inline
def _pair_if_awake(item: int, search: _PairSearch) -> None:
    """Note the pairs of one moving fixture, if it is awake."""
    sim, broad_phase, stack = search.sim, search.broad_phase, new_traversal_stack()
    index = to_int64(sim.moving_fixtures[item])
    if _is_past_limit(search) or not sim.motions[sim.fixtures[index].root].is_awake:
        return
    lower, upper = read_tree_box(broad_phase.boxes, index)
    query, stack_size = prepare_box(lower, upper), begin_box_query(stack)
    while True:
        leaf, stack_size = next_overlapping_leaf(broad_phase.nodes, query, stack, stack_size)
        if leaf == END_OF_QUERY:
            break
        found = to_int64(broad_phase.order[decode_leaf(leaf)[0]])
        if found > index or not sim.motions[sim.fixtures[found].root].is_awake:
            _note_pair(search, item, index, found)


@kernel("physics")
def _search_pairs(search: _PairSearch) -> int:
    """Mark the contacts whose boxes overlap, list the new pairs that fit, and count them all.

    If most fixtures are awake, the tree is traversed against itself, which meets each pair once.
    Otherwise there is a query for each awake fixture, which never visits most sleepers.
    """
    sim, broad_phase, awake_count = search.sim, search.broad_phase, 0
    index_pairs(sim.contacts, search.table)
    for index in sim.moving_fixtures:
        awake_count += sim.motions[sim.fixtures[index].root].is_awake
    if 2 * awake_count > len(broad_phase.order):
        parallel_for(sim.team, len(broad_phase.nodes) * LANES, 4, _pair_with_siblings, (search,))
    else:
        parallel_for(sim.team, len(sim.moving_fixtures), GRAIN, _pair_if_awake, (search,))
    return int(atomic_load(search.tally[0].count))


def find_pairs(
    sim: SimulationArrays, broad_phase: BroadPhase, scratch: Scratch
) -> tuple[RecordArray[NewPair], Array]:
    """Return the overlapping pairs that have no contact, and a mask of the contacts of the others.

    Pairs of sleeping bodies are left out. Raise InputError if there are too many.
    """
    table = scratch.take("pair table", np.int32, table_size(len(sim.contacts)))
    is_found = scratch.zeros("is found", np.bool_, len(sim.contacts))
    capacity = len(sim.contacts)
    while True:
        pairs = scratch.take("new pairs", NewPair, capacity)
        search = _PairSearch(sim, broad_phase, table, is_found, pairs, _PairTally.zeros(1))
        capacity = _search_pairs(search)
        if capacity > MAX_CONTACTS:
            raise too_many_contacts()
        if capacity <= len(pairs):
            in_order = pairs.take(pairs["query"][:capacity].argsort(kind="stable"))
            return NewPair.array(in_order), is_found
