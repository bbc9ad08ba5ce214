"""Graph colouring, which lets the solver take eight constraints at a time, as Box2D v3 does.

Edges are coloured greedily, so that no two of one colour share a dynamic body. Eight constraints of
one kind and colour make a bundle, and are solved side by side, one in each SIMD lane. The order of
solving follows from the edge list alone, so it never depends on the machine.
"""

from typing import Annotated, TypeAlias

import numpy as np

from ...colliders.records import DYNAMIC, KINEMATIC, MotionRecord
from ...geometry.vectors import ZERO, put
from ...runtime.arrays import Array, array_type
from ...runtime.compiler import inline, kernel, subroutine
from ...runtime.memory import stack_array
from ...runtime.simd import LANES, highest_set_bit, lowest_set_bit
from ..edges import ConstraintEdge, Edges
from ..joints.records import CONTACT, FIXED, POINT
from ..locks import has_locks
from ..records import SimulationArrays

_COLOUR_COUNT = 63
"""The number of colours, each of which is one bit of an int64 mask."""

_OVERFLOW = _COLOUR_COUNT
"""The colour of an edge whose bodies have no free colour. Such an edge has a bundle to itself."""

_ColourMasks: TypeAlias = Annotated[Array, array_type(np.int64)]
_new_group_starts = stack_array(np.int64, (POINT - FIXED) * (_OVERFLOW + 1) + 1)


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


@inline
def _claim_state(motion: MotionRecord, state_count: int) -> int:
    """Give a dynamic body the next solver state if it has none, and return the new state count."""
    if motion.motion_type == DYNAMIC and motion.solver_index == 0:
        motion.solver_index = state_count
        return state_count + 1
    return state_count


@inline
def _group_of(edge: ConstraintEdge, first_kind: int) -> int:
    return (edge.kind - first_kind) * (_OVERFLOW + 1) + edge.colour


@subroutine
def _assign_lanes(edges: Edges, first_kind: int, end_kind: int) -> int:
    """Pack the solved edges of a range of kinds into bundles, and return the number of bundles.

    Each bundle is of one kind and one colour.
    """
    starts, group_count = _new_group_starts(), (end_kind - first_kind) * (_OVERFLOW + 1)
    for group in range(group_count + 1):
        starts[group] = 0
    for index in range(len(edges)):
        edge = edges[index]
        if edge.is_solved and first_kind <= edge.kind < end_kind:
            starts[_group_of(edge, first_kind) + 1] += LANES if edge.colour == _OVERFLOW else 1
    for group in range(1, group_count + 1):
        starts[group] = starts[group - 1] + -(-starts[group] // LANES) * LANES
    for index in range(len(edges)):
        edge = edges[index]
        if edge.is_solved and first_kind <= edge.kind < end_kind:
            edge.lane = starts[_group_of(edge, first_kind)]
            starts[_group_of(edge, first_kind)] += LANES if edge.colour == _OVERFLOW else 1
    return int(starts[group_count] // LANES)


@subroutine
def _colour_edges(sim: SimulationArrays, edges: Edges, masks: Array, state_count: int) -> int:
    """Give each solved edge a colour, and its bodies solver states. Return the new state count."""
    for slot in sim.moving_bodies:
        masks[slot] = 0
    for index in range(len(edges)):
        edge = edges[index]
        if edge.is_solved:
            a, b = sim.motions[edge.body_a], sim.motions[edge.body_b]
            is_ground = a.motion_type != DYNAMIC or edge.body_a == edge.body_b
            edge.colour = _claim_colour(masks, edge.body_a, edge.body_b, is_ground)
            state_count = _claim_state(b, _claim_state(a, state_count))
            edge.state_a = 0 if is_ground else a.solver_index
            if a.motion_type == KINEMATIC:
                edge.state_a, state_count = state_count, state_count + 1
    return state_count


@kernel("physics")
def colour_graph(
    sim: SimulationArrays, joints: Edges, contacts: Edges, masks: _ColourMasks
) -> tuple[int, int, int, int]:
    """Give each solved edge a colour and a lane, and each dynamic body on one a solver state.

    A body with locks gets a state too, and a kinematic body gets one for each of its edges. Return
    the numbers of bundles of point constraints, of other joints and of contacts, and the number of
    states including the static state 0. `masks` is scratch space with an item for each slot.
    """
    motions, state_count = sim.motions, 1
    for slot in sim.moving_bodies:
        motions[slot].solver_index = 0
        put(motions[slot].carried_position, ZERO)
        if motions[slot].is_awake and has_locks(motions[slot]):
            state_count = _claim_state(motions[slot], state_count)
    state_count = _colour_edges(sim, joints, masks, state_count)
    state_count = _colour_edges(sim, contacts, masks, state_count)
    point_bundles = _assign_lanes(joints, POINT, POINT + 1) if len(joints) else 0
    joint_bundles = _assign_lanes(joints, FIXED, POINT) if len(joints) else 0
    return point_bundles, joint_bundles, _assign_lanes(contacts, CONTACT, FIXED), state_count
