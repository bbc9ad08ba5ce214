"""Solving islands in batches, each of which fits in the processor's cache and runs on one thread.

The batches follow from the edge list alone, so the result is the same for any number of threads.
"""

import itertools
from typing import NamedTuple

import numpy as np

from ...runtime.arrays import Array, Ints
from ...runtime.compiler import kernel
from ...runtime.scratch import Scratch
from ...runtime.threads import map_items
from ...runtime.union_find import find_root
from ...settings import CONTACTS_PER_BATCH
from ..edges import ConstraintEdge, Edges
from ..integration import find_displacements
from ..islands import build_islands
from ..records import SimulationArrays, Tick
from .substeps import solve_constraints


class _IslandBatch(NamedTuple):
    """Some whole islands. `sim.moving_bodies` lists only the bodies of those islands."""

    sim: SimulationArrays
    edges: Edges


@kernel("physics")
def _assign_batches(sim: SimulationArrays, edges: Edges, parents: Ints, batches: Ints) -> None:
    """Write the batch number of each moving body into `batches`, which is indexed by slot.

    A batch takes islands until their edges weigh `CONTACTS_PER_BATCH`. Here a kinematic body joins
    the islands that it touches, because a body has only one solver state. `parents` is scratch
    space.
    """
    build_islands(sim, edges, parents, True)
    for slot in sim.moving_bodies:
        batches[slot] = 0
    for index in range(len(edges)):
        batches[find_root(parents, edges[index].body_b)] += edges[index].weight
    batch = weight = 0
    for slot in sim.moving_bodies:  # an island's lowest slot comes first, and holds its weight
        if parents[slot] != slot:
            batches[slot] = batches[find_root(parents, slot)]
            continue
        if weight >= CONTACTS_PER_BATCH:
            batch, weight = batch + 1, 0
        weight, batches[slot] = weight + batches[slot], batch


def _partition(items: Array, groups: Array, count: int) -> list[Array]:
    """Split `items` into `count` arrays by the group number of each item, keeping their order."""
    ends = np.cumsum(np.bincount(groups, minlength=count)).tolist()
    items = items.take(np.argsort(groups.astype(np.uint16), kind="stable"))
    return [items[start:end] for start, end in itertools.pairwise([0, *ends])]


def _split_into_batches(sim: SimulationArrays, edges: Edges) -> list[_IslandBatch]:
    """Return the batches of a tick. Edges that weigh less than two full batches make only one."""
    if len(edges) < 2 * CONTACTS_PER_BATCH or edges["weight"].sum() < 2 * CONTACTS_PER_BATCH:
        return [_IslandBatch(sim, edges)]
    parents, batches = np.empty((2, len(sim.motions)), np.int32)
    _assign_batches(sim, edges, parents, batches)
    count = batches[sim.moving_bodies].max() + 1
    body_groups = _partition(sim.moving_bodies, batches[sim.moving_bodies], count)
    edge_groups = _partition(edges, batches[edges["body_b"]], count)
    return [
        _IslandBatch(sim._replace(moving_bodies=bodies), ConstraintEdge.array(own_edges))
        for bodies, own_edges in zip(body_groups, edge_groups, strict=True)
    ]


class BatchSolver:
    """The runner of the solver's batches. It keeps a set of work buffers for each thread."""

    def __init__(self) -> None:
        self._idle_scratch: list[Scratch] = []

    def solve(self, sim: SimulationArrays, tick: Tick, edges: Edges) -> int:
        """Give each moving body its new velocities and its displacement for this tick.

        Return the number of bodies that are fast enough to need continuous collision.
        """

        def solve_batch(batch: _IslandBatch) -> int:
            scratch = self._borrow_scratch()
            states = solve_constraints(batch.sim, tick, batch.edges, scratch)
            fast_count = find_displacements(batch.sim, tick, states)
            self._idle_scratch.append(scratch)
            return fast_count

        return sum(map_items(solve_batch, _split_into_batches(sim, edges)))

    def _borrow_scratch(self) -> Scratch:
        try:
            return self._idle_scratch.pop()
        except IndexError:
            return Scratch()
