"""The edge list: one edge for each constraint between two bodies, rebuilt in every tick.

Bodies are the nodes of a graph and constraints are its edges. Waking and sleeping (`islands`), the
solver's batches and the graph colouring all read this one list. The joints come first in it.
"""

from typing import NamedTuple, TypeAlias

from ..colliders.records import DYNAMIC
from ..runtime.arrays import Ints, to_int64
from ..runtime.compiler import kernel
from ..runtime.records import Float32, Int8, Int32, Record, RecordArray
from .joints.records import CONTACT
from .records import BLOCK, NULL_INDEX, SimulationArrays


class ConstraintEdge(Record):
    """One constraint between two root bodies, of which B is dynamic.

    A joint to the world or to a static body has B on both sides.
    """

    body_a: Int32  # a slot
    body_b: Int32
    constraint: Int32  # the constraint's index among those of its kind
    kind: Int8  # CONTACT, or a kind of joint
    rate: Float32  # the substeps in a second that a joint asks for
    least_rate: Float32  # those that it gets however large its island is
    calm_rate: Float32  # likewise, once that island is calm
    is_on_ground: bool  # whether A is B, or is not dynamic
    point_count: Int8  # of a contact
    group: Int8  # see `solver.regions`
    colour: Int8  # this and `lane` are set by `colour_graph`, if the edge is solved
    lane: Int32  # the bundle's index times LANES, plus the lane within the bundle
    state_a: Int32  # the solver state that stands for body A, also from `colour_graph`
    is_fresh: bool  # whether the constraint has changed in this tick
    is_solved: bool  # whether the solver takes it; any edge wakes bodies and joins islands


Edges: TypeAlias = RecordArray[ConstraintEdge]


class EdgesByKind(NamedTuple):
    """An edge list in its two parts."""

    joints: Edges
    contacts: Edges


@kernel("physics")
def list_contact_edges(sim: SimulationArrays, active: Ints, edges: Edges) -> int:
    """Write the edges of the `active` contact pairs into `edges`, and return how many there are.

    Each blocking manifold that has points gives an edge, and its `had_impulse` is cleared for the
    new tick.
    """
    count = 0
    for head in active:
        contact, index = sim.contacts[head], to_int64(head)
        body_a, body_b = sim.fixtures[contact.fixture_a].root, sim.fixtures[contact.fixture_b].root
        while contact.response == BLOCK and index != NULL_INDEX and sim.contacts[index].point_count:
            edge, count = edges[count], count + 1
            edge.body_a, edge.body_b, edge.constraint = body_a, body_b, index
            edge.kind, edge.is_fresh = CONTACT, contact.is_fresh
            edge.is_on_ground = sim.motions[body_a].motion_type != DYNAMIC
            edge.point_count = sim.contacts[index].point_count
            edge.is_solved, sim.contacts[index].had_impulse = True, False
            index = to_int64(sim.contacts[index].sibling)
    return count
