"""Saving what every step overwrites, so that a step that raises can be undone."""

from ..colliders.records import MotionRecord, Motions
from ..runtime.arrays import Array, Ints
from ..runtime.compiler import inline, kernel
from ..runtime.scratch import Scratch
from ..runtime.team import NO_TEAM, Team, parallel_for
from ..transactions import Gate
from .records import NULL_INDEX, Contact, Contacts, Fixture, Fixtures, SimulationArrays
from .settings import GRAIN


@inline
def _copy_contact(index: int, source: Contacts, target: Contacts) -> None:
    old, new = source[index], target[index]
    if old.fixture_a != NULL_INDEX or old.point_count:
        target[index] = old
    else:
        new.fixture_a, new.fixture_b, new.point_count = NULL_INDEX, old.fixture_b, 0
        new.next, new.sibling, new.head = old.next, old.sibling, old.head


@kernel("physics")
def _copy_contacts(team: Team, source: Contacts, target: Contacts) -> None:
    """Copy contact records, but only the links of those that are neither a head nor have points."""
    parallel_for(team, len(source), 4 * GRAIN, _copy_contact, (source, target))


@inline
def _take_record(index: int, source: Array, indices: Ints, target: Array) -> None:
    target[index] = source[indices[index]]


@kernel("physics")
def _take_moving(sim: SimulationArrays, motions: Motions, fixtures: Fixtures) -> None:
    """Copy the records of the moving bodies, in order of place, and of the moving fixtures."""
    team, grain = sim.team, 2 * GRAIN
    parallel_for(
        team, len(motions), grain, _take_record, (sim.motions, sim.bodies_by_place, motions)
    )
    parallel_for(
        team, len(fixtures), grain, _take_record, (sim.fixtures, sim.moving_fixtures, fixtures)
    )


def keep_moving_records(sim: SimulationArrays, gate: Gate, scratch: Scratch) -> None:
    """Log the contacts, the moving bodies and their fixtures, in copies that `scratch` holds."""
    motions = scratch.take("motions before", MotionRecord, len(sim.bodies_by_place))
    fixtures = scratch.take("fixtures before", Fixture, len(sim.moving_fixtures))
    contacts = scratch.take("contacts before", Contact, len(sim.contacts))
    _take_moving(sim, motions, fixtures)
    _copy_contacts(sim.team, sim.contacts, contacts)
    gate.on_undo(sim.motions.put, sim.bodies_by_place, motions)
    gate.on_undo(sim.fixtures.put, sim.moving_fixtures, fixtures)
    gate.on_undo(_copy_contacts, NO_TEAM, contacts, sim.contacts)
