"""Solving islands in batches, each of which fits in the processor's cache and has one thread.

The batches follow from the contacts alone, so the result is the same for any number of threads.
"""

import itertools

import numpy as np

from ..colliders.records import STATIC
from ..runtime.arrays import Array, Ints
from ..runtime.compiler import inline, kernel
from ..runtime.scratch import Scratch
from ..runtime.threads import map_items
from ..runtime.union_find import join_sets, set_of
from ..settings import BATCH_CONTACTS, MESH_SIDES
from . import contact_setup, integration, solver
from .constraint_graph import ROWS, Constraints, JacobianRow, Listing, WideContact, colour_contacts
from .records import BLOCK, Tables, Tick


@inline
def _owner(tables: Tables, index: int) -> int:
    return int(tables.fixtures[tables.contacts[index].b].root)


@kernel("physics")
def _choose_batches(
    tables: Tables, active: Ints, parents: Ints, batches: Ints, owners: Ints
) -> None:
    """Write the batch of each body that moves, by its slot, and the body of each contact."""
    for slot in tables.movers:
        parents[slot], batches[slot] = slot, 0
    for place, index in enumerate(active):
        contact, owners[place] = tables.contacts[index], _owner(tables, index)
        other = tables.fixtures[contact.a].root
        if contact.response == BLOCK and contact.count and tables.motions[other].kind != STATIC:
            join_sets(parents, other, owners[place])
    for owner in owners:
        batches[set_of(parents, owner)] += 1
    batch = held = 0
    for slot in tables.movers:  # an island's lowest slot comes first, and holds its size
        if parents[slot] != slot:
            batches[slot] = batches[set_of(parents, slot)]
            continue
        if held >= BATCH_CONTACTS:
            batch, held = batch + 1, 0
        held, batches[slot] = held + batches[slot], batch


def _grouped(items: Array, groups: Array, count: int) -> list[Array]:
    ends = np.cumsum(np.bincount(groups, minlength=count)).tolist()
    items = items[np.argsort(groups.astype(np.uint16), kind="stable")]
    return [items[start:end] for start, end in itertools.pairwise([0, *ends])]


def _split(tables: Tables, active: Array) -> list[tuple[Tables, Array]]:
    if len(active) < 2 * BATCH_CONTACTS:
        return [(tables, active)]
    (parents, batches), owners = np.empty((2, len(tables.motions)), np.int32), np.empty_like(active)
    _choose_batches(tables, active, parents, batches, owners)
    count = batches[tables.movers].max() + 1
    movers = _grouped(tables.movers, batches[tables.movers], count)
    contacts = _grouped(active, batches[owners], count)
    return [(tables._replace(movers=own), some) for own, some in zip(movers, contacts, strict=True)]


def _solve(tables: Tables, tick: Tick, active: Array, scratch: Scratch) -> Array:
    """Solve these contacts, and return the states of their bodies."""
    room = min(len(tables.contacts), MESH_SIDES * len(active))
    heads, sides, places = (
        scratch.take(name, np.int32, room) for name in ("heads", "sides", "places")
    )
    used = scratch.take("used", np.int64, len(tables.motions))
    count, bundles, states = colour_contacts(tables, active, Listing(heads, sides, places, used))
    listing = Listing(heads[:count], sides[:count], places[:count], used)
    constraints = Constraints(
        scratch.zeros("bundles", WideContact, bundles),
        scratch.zeros("rows", JacobianRow, bundles * ROWS),
        scratch.zeros("states", np.float32, states * solver.STATE_SIZE),
    )
    if count:
        integration.load_states(tables, tick, constraints.states)
        contact_setup.prepare_contacts(tables, tick, listing, constraints)
        solver.solve_contacts(constraints, tick)
        contact_setup.keep_forces(tables, tick, listing, constraints)
        solver.rebound(constraints)
    return constraints.states


class BatchSolver:
    """Keeps the solver's arrays between ticks: one set for each thread."""

    def __init__(self) -> None:
        self._spare: list[Scratch] = []

    def find_movements(self, tables: Tables, tick: Tick, active: Array) -> int:
        """Give each body its new velocities and this tick's movement. Returns how many are fast."""

        def solve(batch: tuple[Tables, Array]) -> int:
            (own, contacts), scratch = batch, self._borrow()
            fast = integration.find_movements(own, tick, _solve(own, tick, contacts, scratch))
            self._spare.append(scratch)
            return fast

        return sum(map_items(solve, _split(tables, active)))

    def _borrow(self) -> Scratch:
        try:
            return self._spare.pop()
        except IndexError:
            return Scratch()
