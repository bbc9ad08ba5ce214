"""The edge list: one edge for each constraint between two bodies, rebuilt in every tick.

Bodies are the nodes of a graph and constraints are its edges. Waking and sleeping (`islands`), the
solver's batches and the graph colouring all read this one list, and know nothing of contacts.
"""

from typing import TypeAlias

from ..runtime.arrays import Ints, to_int64
from ..runtime.compiler import kernel
from ..runtime.records import Int8, Int32, Record, RecordArray
from .records import BLOCK, NULL_INDEX, SimulationArrays


class ConstraintEdge(Record):
    """One constraint between two root bodies. If `is_linked` is set, body B is dynamic."""

    body_a: Int32  # a slot
    body_b: Int32
    constraint: Int32  # the constraint's index among those of its kind
    colour: Int8  # this and `lane` are set by `colour_graph`, if the edge is solved
    lane: Int32  # the bundle's index times LANES, plus the lane within the bundle
    weight: Int8  # what the edge adds to the size of its batch
    is_linked: bool  # whether it wakes its bodies and joins their islands
    is_solved: bool  # whether the solver takes it; only a linked edge can be solved


Edges: TypeAlias = RecordArray[ConstraintEdge]


@kernel("physics")
def list_contact_edges(sim: SimulationArrays, active: Ints, edges: Edges) -> int:
    """Write the edges of the `active` contact pairs into `edges`, and return how many there are.

    Each blocking manifold that has points gives a linked edge, and its `had_impulse` is cleared for
    the new tick. A pair with no such manifold gives one unlinked edge. Only a pair's first edge has
    a weight, which is 1.
    """
    count = 0
    for head in active:
        contact, index = sim.contacts[head], to_int64(head)
        body_a, body_b = sim.fixtures[contact.fixture_a].root, sim.fixtures[contact.fixture_b].root
        is_linked = contact.response == BLOCK and contact.point_count > 0
        while True:
            edge, count = edges[count], count + 1
            edge.body_a, edge.body_b, edge.constraint = body_a, body_b, index
            edge.weight, edge.is_linked, edge.is_solved = index == head, is_linked, is_linked
            if not is_linked:
                break
            sim.contacts[index].had_impulse = False
            index = to_int64(sim.contacts[index].sibling)
            if index == NULL_INDEX or not sim.contacts[index].point_count:
                break
    return count
