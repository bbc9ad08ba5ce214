"""Graph colouring, which lets the solver take eight constraints at a time, as Box2D v3 does.

Edges are coloured greedily, so that no two of one colour share a dynamic body. Eight constraints of
one kind and colour make a bundle, and are solved side by side, one in each SIMD lane. The order of
solving follows from the edge list alone, so it never depends on the machine.

Each group of edges (see `regions`) is coloured on its own.
"""

import numpy as np

from ...colliders.records import DYNAMIC, KINEMATIC
from ...geometry.vectors import ZERO, put
from ...runtime.arrays import Array, Ints
from ...runtime.compiler import inline, subroutine
from ...runtime.memory import fill_with_zeros, stack_array
from ...runtime.records import Int32, Record
from ...runtime.simd import LANES, highest_set_bit, lowest_set_bit
from ..edges import ConstraintEdge, Edges, EdgesByKind
from ..joints.records import CONTACT, FIXED, POINT
from ..locks import has_locks
from ..records import MAX_MANIFOLD_POINTS, SimulationArrays
from .regions import GroupStarts

_COLOUR_COUNT = 63
"""The number of colours, each of which is one bit of an int64 mask."""

_OVERFLOW = _COLOUR_COUNT
"""The colour of an edge whose bodies have no free colour. Such an edge has a bundle to itself."""

_new_run_starts = stack_array(np.int32, (POINT - FIXED) * (_OVERFLOW + 1))


class ConstraintGraph(Record):
    """The layout of one batch's constraints. Its first three fields are given to `colour_graph`."""

    depth: Int32  # of its regions
    joint_edges: GroupStarts
    contact_edges: GroupStarts
    point_bundles: GroupStarts
    joint_bundles: GroupStarts  # of the joints that are not point constraints
    contact_bundles: GroupStarts
    state_count: Int32  # with the static state 0


@inline
def bundle_counts(graph: ConstraintGraph) -> tuple[int, int, int]:
    """Return a graph's numbers of bundles: of point constraints, other joints and contacts."""
    end = (2 << graph.depth) - 1
    return graph.point_bundles[end], graph.joint_bundles[end], graph.contact_bundles[end]


@inline
def _claim_colour(masks: Array, body_a: int, body_b: int, is_ground: bool) -> int:
    """Return a colour that neither body uses, or `_OVERFLOW`, and mark it as used in `masks`.

    `is_ground` says that body A is not dynamic, and so can be shared. Such edges take the highest
    colours, which are solved last, so that other constraints cannot push a body into the ground.
    """
    used = masks[body_b] if is_ground else masks[body_a] | masks[body_b]
    free = ~used & (2**_COLOUR_COUNT - 1)
    if not free:
        return _OVERFLOW
    colour = highest_set_bit(free) if is_ground else lowest_set_bit(free)
    masks[body_b] |= 1 << colour
    if not is_ground:
        masks[body_a] |= 1 << colour
    return int(colour)


@subroutine
def _colour_edges(edges: Edges, masks: Array) -> None:
    """Give each edge of one group a colour."""
    for index in range(len(edges)):
        edge = edges[index]
        masks[edge.body_b if edge.is_on_ground else edge.body_a] = masks[edge.body_b] = 0
    for index in range(len(edges)):
        edge = edges[index]
        edge.colour = _claim_colour(masks, edge.body_a, edge.body_b, edge.is_on_ground)


@inline
def _run_of(edge: ConstraintEdge, first_kind: int) -> int:
    """Return the index of an edge's run: by kind, then colour, then number of contact points."""
    if edge.kind == CONTACT:
        return (edge.colour + 1) * MAX_MANIFOLD_POINTS - edge.point_count
    return (edge.kind - first_kind) * (_OVERFLOW + 1) + edge.colour


@subroutine
def _assign_lanes(edges: Edges, first_kind: int, end_kind: int, first_bundle: int) -> int:
    """Pack a group's edges of a range of kinds into bundles, and return the bundle after the last.

    Each bundle is of one kind and one colour. It takes as long as its manifold of most points, so
    like manifolds are kept together.
    """
    if not len(edges):
        return first_bundle
    runs_per_colour = MAX_MANIFOLD_POINTS if first_kind == CONTACT else 1
    starts = _new_run_starts()[: (end_kind - first_kind) * (_OVERFLOW + 1) * runs_per_colour]
    fill_with_zeros(starts)
    for index in range(len(edges)):
        edge = edges[index]
        if first_kind <= edge.kind < end_kind:
            starts[_run_of(edge, first_kind)] += LANES if edge.colour == _OVERFLOW else 1
    lane = first_bundle * LANES
    for first in range(0, len(starts), runs_per_colour):
        for run in range(first, first + runs_per_colour):
            starts[run], lane = lane, lane + starts[run]
        lane += -lane % LANES
    for index in range(len(edges)):
        edge = edges[index]
        if first_kind <= edge.kind < end_kind:
            edge.lane = starts[_run_of(edge, first_kind)]
            starts[_run_of(edge, first_kind)] += LANES if edge.colour == _OVERFLOW else 1
    return lane // LANES


@subroutine
def _link_states(sim: SimulationArrays, edges: Edges, state_count: int) -> int:
    """Write each edge's `state_a`, a new one for a kinematic body. Return the new state count."""
    for index in range(len(edges)):
        edge = edges[index]
        a = sim.motions[edge.body_a]
        edge.state_a = 0 if edge.is_on_ground else a.solver_index
        if a.motion_type == KINEMATIC:
            edge.state_a, state_count = state_count, state_count + 1
    return state_count


@inline
def colour_graph(
    sim: SimulationArrays, edges: EdgesByKind, degrees: Ints, masks: Array, graph: ConstraintGraph
) -> None:
    """Give each edge a colour and a lane, and each dynamic body on one a solver state.

    A body with locks gets a state too, and a kinematic body gets one for each of its edges. The
    edges must be in order of their groups. `degrees` has each body's number of edges, and `masks`
    is scratch space. Both go by slot.
    """
    state_count = 1
    for slot in sim.moving_bodies:
        motion = sim.motions[slot]
        is_locked = motion.motion_type == DYNAMIC and motion.is_awake and has_locks(motion)
        motion.solver_index = state_count if degrees[slot] or is_locked else 0
        state_count += motion.solver_index > 0
        put(motion.carried_position, ZERO)
    state_count = _link_states(sim, edges.joints, state_count)
    graph.state_count = _link_states(sim, edges.contacts, state_count)
    of_points, of_joints, of_contacts = (
        graph.point_bundles,
        graph.joint_bundles,
        graph.contact_bundles,
    )
    of_points[0] = of_joints[0] = of_contacts[0] = 0
    for group in range((2 << graph.depth) - 1):
        joints = edges.joints[graph.joint_edges[group] : graph.joint_edges[group + 1]]
        contacts = edges.contacts[graph.contact_edges[group] : graph.contact_edges[group + 1]]
        _colour_edges(joints, masks)
        _colour_edges(contacts, masks)
        of_points[group + 1] = _assign_lanes(joints, POINT, POINT + 1, of_points[group])
        of_joints[group + 1] = _assign_lanes(joints, FIXED, POINT, of_joints[group])
        of_contacts[group + 1] = _assign_lanes(contacts, CONTACT, FIXED, of_contacts[group])
