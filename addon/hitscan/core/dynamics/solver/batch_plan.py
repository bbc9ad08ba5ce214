"""Sorting islands into batches, each of which fits in the processor's cache if its islands do.

The islands of a batch take the same number of substeps. The batches do not depend on the number of
threads, so neither does the result.
"""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from ...runtime.arrays import Array, Ints, array_type
from ...runtime.compiler import inline, kernel
from ...runtime.memory import fill_with_zeros, stack_array
from ...runtime.records import Record, RecordArray
from ...runtime.scratch import Scratch
from ...runtime.team import parallel_for
from ..edges import ConstraintEdge, Edges, EdgesByKind
from ..joints.records import CONTACT
from ..records import NULL_INDEX, SimulationArrays, with_bodies
from ..settings import CONTACTS_PER_BATCH, MIN_SHARED_WORK
from .constraint_graph import ConstraintGraph, bundle_counts, colour_graph
from .regions import MAX_GROUPS, assign_regions, common_ancestor, region_depth
from .substep_levels import LEVEL_COUNT, BodyLoad, level_factor

_new_open_batches = stack_array(np.int64, LEVEL_COUNT)

_WorkspaceSize: TypeAlias = tuple[int, int, int, int]
"""The counts that `allocate_workspace` takes."""


class Batch(Record):
    """Some whole islands of one level, as ranges of a `BatchPlan`'s bodies and edges."""

    rate_factor: float
    body_count: int
    body_end: int
    first_edge: int
    edge_count: int
    joint_count: int  # the joints are the first of its edges
    graph: ConstraintGraph
    is_shared: bool  # whether the whole team solves it


class BatchPlan(NamedTuple):
    """The batches of one tick, with the moving bodies and the solved edges in their order."""

    batches: RecordArray[Batch]
    bodies: Ints
    edges: Edges
    islands: RecordArray[BodyLoad]
    """An item for each slot."""


class _SlotTables(NamedTuple):
    """Scratch space with an item for each slot."""

    batch_numbers: Ints
    degrees: Ints
    regions: Ints
    masks: Annotated[Array, array_type(np.int64)]


@inline
def _assign_batches(sim: SimulationArrays, parents: Ints, plan: BatchPlan, numbers: Ints) -> int:
    """Write the batch of each moving body into `numbers`, by slot, and return how many there are.

    A batch takes the islands of one level until it has `CONTACTS_PER_BATCH` edges.
    """
    open_batches, batches, count = _new_open_batches(), plan.batches, 0
    for level in range(LEVEL_COUNT):
        open_batches[level] = NULL_INDEX
    for slot in sim.moving_bodies:  # an island's root comes before its other bodies
        numbers[slot] = numbers[parents[slot]]
        if parents[slot] == slot:
            island = plan.islands[slot]
            number = open_batches[island.level]
            if number == NULL_INDEX or batches[number].edge_count >= CONTACTS_PER_BATCH:
                number, open_batches[island.level], count = count, count, count + 1
                fill_with_zeros(batches[number:count])
                batches[number].rate_factor = level_factor(island.level)
            numbers[slot] = number
            batches[number].edge_count += island.edge_count
        batches[numbers[slot]].body_count += 1
    return count


@inline
def _sort_bodies(sim: SimulationArrays, plan: BatchPlan, count: int, tables: _SlotTables) -> None:
    """Copy the moving bodies in order of their batches, by a counting sort."""
    body_count = edge_count = 0
    for index in range(count):
        batch = plan.batches[index]
        batch.body_end, body_count = body_count, body_count + batch.body_count
        batch.first_edge, edge_count = edge_count, edge_count + batch.edge_count
    for slot in sim.bodies_by_place:
        batch, tables.degrees[slot] = plan.batches[tables.batch_numbers[slot]], 0
        plan.bodies[batch.body_end] = slot
        batch.body_end += 1


@inline
def _group_edges(edges: Edges, plan: BatchPlan, count: int, tables: _SlotTables) -> None:
    """Cut each batch into regions, give each solved edge its group, and count each group's."""
    for index in range(len(edges)):
        edge = edges[index]
        if edge.is_solved:
            tables.degrees[edge.body_b] += 1
            tables.degrees[edge.body_a] += not edge.is_on_ground
    for index in range(count):
        batch = plan.batches[index]
        batch.graph.depth = region_depth(batch.edge_count)
        bodies = plan.bodies[batch.body_end - batch.body_count : batch.body_end]
        assign_regions(bodies, tables.degrees, batch.graph.depth, tables.regions)
    for index in range(len(edges)):
        edge = edges[index]
        if edge.is_solved:
            other = edge.body_b if edge.is_on_ground else edge.body_a
            edge.group = common_ancestor(tables.regions[other], tables.regions[edge.body_b])
            graph = plan.batches[tables.batch_numbers[edge.body_b]].graph
            counts = graph.contact_edges if edge.kind == CONTACT else graph.joint_edges
            counts[edge.group + 1] += 1


@inline
def _sort_edges(edges: Edges, plan: BatchPlan, count: int, tables: _SlotTables) -> None:
    """Copy the solved edges in order of batch, joints first, and then of group."""
    for index in range(count):
        batch, joint_count, contact_count = plan.batches[index], 0, 0
        joints, contacts = batch.graph.joint_edges, batch.graph.contact_edges
        for after in range(1, MAX_GROUPS + 1):  # the group before this fills up to its start
            joints[after], joint_count = joint_count, joint_count + joints[after]
            contacts[after], contact_count = contact_count, contact_count + contacts[after]
        batch.joint_count = joint_count
    for index in range(len(edges)):
        edge = edges[index]
        if edge.is_solved:
            batch, is_contact = (
                plan.batches[tables.batch_numbers[edge.body_b]],
                edge.kind == CONTACT,
            )
            ends = batch.graph.contact_edges if is_contact else batch.graph.joint_edges
            plan.edges[batch.first_edge + batch.joint_count * is_contact + ends[edge.group + 1]] = (
                edge
            )
            ends[edge.group + 1] += 1


@inline
def batch_contents(
    sim: SimulationArrays, plan: BatchPlan, batch: Batch, is_shared: bool
) -> tuple[SimulationArrays, EdgesByKind]:
    """Return `sim` with only a batch's moving bodies, and no team unless shared; and its edges."""
    bodies = plan.bodies[batch.body_end - batch.body_count : batch.body_end]
    edges = plan.edges[batch.first_edge : batch.first_edge + batch.edge_count]
    by_kind = EdgesByKind(edges[: batch.joint_count], edges[batch.joint_count :])
    return with_bodies(sim, bodies, sim.team[: len(sim.team) * is_shared]), by_kind


@inline
def _colour_batch(index: int, sim: SimulationArrays, plan: BatchPlan, tables: _SlotTables) -> None:
    own_sim, edges = batch_contents(sim, plan, plan.batches[index], False)
    colour_graph(own_sim, edges, tables.degrees, tables.masks, plan.batches[index].graph)


@inline
def _cost(batch: Batch) -> float:
    return batch.rate_factor * (batch.edge_count + batch.body_count)


@inline
def _choose_shared(batches: RecordArray[Batch], thread_count: int) -> _WorkspaceSize:
    """Mark the batches that all threads share, and return the size of workspace that is needed."""
    total_cost, states, points, joints, contacts = 0.0, 0, 0, 0, 0
    for index in range(len(batches)):
        total_cost += _cost(batches[index])
    for index in range(len(batches)):
        batch = batches[index]
        is_large = batch.edge_count + batch.body_count >= MIN_SHARED_WORK
        batch.is_shared = is_large and 2 * thread_count * _cost(batch) > total_cost
        copies, bundles = 1 if batch.is_shared else thread_count, bundle_counts(batch.graph)
        states = max(states, copies * batch.graph.state_count)
        points = max(points, copies * bundles[0])
        joints = max(joints, copies * bundles[1])
        contacts = max(contacts, copies * bundles[2])
    return states, points, joints, contacts


@kernel("physics")
def _plan_batches(
    sim: SimulationArrays, edges: Edges, parents: Ints, plan: BatchPlan, tables: _SlotTables
) -> tuple[int, _WorkspaceSize]:
    count = _assign_batches(sim, parents, plan, tables.batch_numbers)
    _sort_bodies(sim, plan, count, tables)
    _group_edges(edges, plan, count, tables)
    _sort_edges(edges, plan, count, tables)
    parallel_for(sim.team, count, 1, _colour_batch, (sim, plan, tables))
    return count, _choose_shared(plan.batches[:count], max(len(sim.team), 1))


def plan_batches(
    sim: SimulationArrays,
    edges: Edges,
    parents: Ints,
    islands: RecordArray[BodyLoad],
    scratch: Scratch,
) -> tuple[BatchPlan, _WorkspaceSize]:
    """Sort the islands into batches, and colour each. Also return the size of their workspace.

    `parents` and `islands` are from `choose_substep_levels`.
    """
    take, slot_count = scratch.take, len(sim.motions)
    batches = take("batches", Batch, LEVEL_COUNT + len(edges) // CONTACTS_PER_BATCH)
    bodies = take("sorted bodies", np.int32, len(sim.moving_bodies))
    solved = take("sorted edges", ConstraintEdge, len(edges))
    numbers = take("slot tables", np.int32, 3 * slot_count).reshape(3, -1)
    tables = _SlotTables(numbers[0], numbers[1], numbers[2], take("masks", np.int64, slot_count))
    count, size = _plan_batches(
        sim, edges, parents, BatchPlan(batches, bodies, solved, islands), tables
    )
    return BatchPlan(batches[:count], bodies, solved, islands), size
