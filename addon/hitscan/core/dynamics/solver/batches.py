"""Solving islands in batches, each of which fits in the processor's cache and runs on one thread.

The islands of a batch take the same number of substeps. The batches do not depend on the number of
threads, so neither does the result.
"""

from typing import NamedTuple

import numpy as np

from ...runtime.arrays import Ints
from ...runtime.compiler import kernel
from ...runtime.memory import stack_array
from ...runtime.records import Record, RecordArray
from ...runtime.scratch import Scratch
from ...runtime.threads import map_items
from ..edges import ConstraintEdge, Edges, EdgesByKind
from ..integration import find_displacements
from ..joints.records import CONTACT, JointLinks
from ..records import NULL_INDEX, SimulationArrays, Tick, count_divisions
from ..settings import CONTACTS_PER_BATCH, MIN_THREADED_WORK
from .substep_levels import LEVEL_COUNT, BodyLoad, EdgeLoad, choose_substep_levels, level_factor
from .substeps import solve_constraints

_new_open_batches = stack_array(np.int64, LEVEL_COUNT)


class _Batch(Record):
    """Some whole islands of one level, as ranges of the sorted bodies and solved edges."""

    rate_factor: float
    body_count: int
    body_end: int
    edge_count: int
    edge_end: int
    joint_count: int  # the joints are the first of its edges


class _BatchWork(NamedTuple):
    """What one batch is solved from. Its `sim` has only its own `moving_bodies`."""

    sim: SimulationArrays
    tick: Tick
    edges: EdgesByKind
    cost: int
    """Its edges times its substeps."""


@kernel("physics")
def _assign_batches(
    sim: SimulationArrays,
    parents: Ints,
    islands: RecordArray[BodyLoad],
    numbers: Ints,
    batches: RecordArray[_Batch],
) -> int:
    """Write the batch of each moving body into `numbers`, by slot, and return how many there are.

    A batch takes the islands of one level until it has `CONTACTS_PER_BATCH` edges.
    """
    open_batches, count = _new_open_batches(), 0
    for level in range(LEVEL_COUNT):
        open_batches[level] = NULL_INDEX
    for slot in sim.moving_bodies:  # an island's root comes before its other bodies
        numbers[slot] = numbers[parents[slot]]
        if parents[slot] == slot:
            level = islands[slot].level
            number = open_batches[level]
            if number == NULL_INDEX or batches[number].edge_count >= CONTACTS_PER_BATCH:
                number, open_batches[level], count = count, count, count + 1
                batches[number].rate_factor = level_factor(level)
                batches[number].body_count = batches[number].edge_count = 0
                batches[number].joint_count = 0
            numbers[slot] = number
            batches[number].edge_count += islands[slot].edge_count
        batches[numbers[slot]].body_count += 1
    return count


@kernel("physics")
def _sort_into_batches(
    sim: SimulationArrays,
    edges: Edges,
    numbers: Ints,
    batches: RecordArray[_Batch],
    sorted_bodies: Ints,
    sorted_edges: Edges,
) -> None:
    """Copy the moving bodies and the solved edges in order of their batches, by a counting sort."""
    body_count = edge_count = 0
    for index in range(len(batches)):
        batch = batches[index]
        batch.body_end, body_count = body_count, body_count + batch.body_count
        batch.edge_end, edge_count = edge_count, edge_count + batch.edge_count
    for slot in sim.moving_bodies:
        batch = batches[numbers[slot]]
        sorted_bodies[batch.body_end] = slot
        batch.body_end += 1
    for index in range(len(edges)):
        if edges[index].is_solved:
            batch = batches[numbers[edges[index].body_b]]
            sorted_edges[batch.edge_end] = edges[index]
            batch.edge_end += 1
            batch.joint_count += edges[index].kind != CONTACT


class BatchSolver:
    """The runner of the solver's batches. It keeps a set of work buffers for each thread."""

    def __init__(self) -> None:
        self._scratch = Scratch()
        self._idle_scratch: list[Scratch] = []

    def solve(
        self, sim: SimulationArrays, tick: Tick, links: JointLinks, edges: Edges, parents: Ints
    ) -> int:
        """Give each moving body its new velocities and its displacement for this tick.

        Write the root of each one's island into `parents`. Return the number of bodies that are
        fast enough to need continuous collision.
        """
        islands = self._scratch.take("islands", BodyLoad, len(sim.motions))
        work = self._split(sim, tick, edges, parents, islands)
        work.sort(key=lambda each: -each.cost)

        def solve_batch(batch: _BatchWork) -> int:
            try:
                scratch = self._idle_scratch.pop()
            except IndexError:
                scratch = Scratch()
            states = solve_constraints(batch.sim, batch.tick, links, batch.edges, scratch)
            fast_count = find_displacements(batch.sim, batch.tick, states, islands)
            self._idle_scratch.append(scratch)
            return fast_count

        if sum(each.cost for each in work[1:]) < MIN_THREADED_WORK:
            return sum(map(solve_batch, work))
        return sum(map_items(solve_batch, work))

    def _split(
        self,
        sim: SimulationArrays,
        tick: Tick,
        edges: Edges,
        parents: Ints,
        islands: RecordArray[BodyLoad],
    ) -> list[_BatchWork]:
        """Choose each island's level, which goes into `islands`, and return the batches."""
        take, slot_count = self._scratch.take, len(sim.motions)
        numbers = take("numbers", np.int32, slot_count)
        choose_substep_levels(
            sim, tick, edges, parents, islands, take("loads", EdgeLoad, len(edges))
        )
        batches = take("batches", _Batch, LEVEL_COUNT + len(edges) // CONTACTS_PER_BATCH)
        batches = batches[: _assign_batches(sim, parents, islands, numbers, batches)]
        bodies = take("bodies", np.int32, len(sim.moving_bodies))
        solved = take("edges", ConstraintEdge, len(edges))
        _sort_into_batches(sim, edges, numbers, batches, bodies, solved)
        work = []
        for factor, body_count, body_end, edge_count, edge_end, joint_count in batches.tolist():
            rate = tick.substep_rate * factor
            substeps = count_divisions(tick.dt, rate)
            own_sim = sim._replace(moving_bodies=bodies[body_end - body_count : body_end])
            own_tick = tick._replace(substeps=substeps, substep_rate=rate)
            own = solved[edge_end - edge_count : edge_end]
            by_kind = EdgesByKind(own[:joint_count], own[joint_count:])
            work.append(_BatchWork(own_sim, own_tick, by_kind, substeps * edge_count))
        return work
