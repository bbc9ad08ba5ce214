"""Contacts as the solver's constraints, eight to a bundle.

Contacts are coloured so that no two of a colour share a dynamic body. Eight of one colour can then
be solved side by side, one in each SIMD lane, and the order never depends on the machine.

A constraint is a row: a direction d and an arm for each body, so that it limits the speed

    d . (v_b - v_a) + arm_b . w_b - arm_a . w_a.

Each point has a row along the normal. Friction has two rows for the whole contact, at its middle,
and one against twisting. Rolling resistance has two more.
"""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from ..colliders.records import DYNAMIC, STATIC
from ..runtime.arrays import AnyRecord, Array, Floats, Ints, array_type, wide
from ..runtime.compiler import inline, kernel
from ..runtime.memory import stack_array
from ..runtime.records import Record, RecordArray
from ..runtime.simd import LANES, first_lane, last_bit
from .records import (
    BLOCK,
    NONE,
    POINTS,
    Tables,
)

SLIDE, TWIST, ROLL, ROWS = POINTS, POINTS + 2, POINTS + 3, POINTS + 5
"""Where each kind of row starts in a bundle, and how many there are."""

_NUMBERS: TypeAlias = Annotated[Array, np.float32, LANES]
_VECTORS: TypeAlias = Annotated[Array, np.float32, 3 * LANES]
_EACH_POINT: TypeAlias = Annotated[Array, np.float32, POINTS * LANES]


class JacobianRow(Record):
    """TODO: describe this record."""

    arm_a: _VECTORS
    arm_b: _VECTORS
    turn_a: _VECTORS  # what an impulse of 1 adds to the angular velocity
    turn_b: _VECTORS
    mass: _NUMBERS
    impulse: _NUMBERS


class WideContact(Record):
    """TODO: describe this record."""

    a: Annotated[
        Array, np.int32, LANES
    ]  # places among the solver's states; 0 for a static body or an empty lane
    b: Annotated[Array, np.int32, LANES]
    inverse_mass_a: _NUMBERS
    inverse_mass_b: _NUMBERS
    normal: _VECTORS
    tangent: _VECTORS
    friction: _NUMBERS
    rolling: _NUMBERS
    push_rate: _NUMBERS
    hardness: _NUMBERS
    first_gaps: _EACH_POINT
    gaps: _EACH_POINT
    levers: _EACH_POINT  # from the contact's middle
    peaks: _EACH_POINT  # the largest impulse so far
    rebounds: _EACH_POINT  # the speed that restitution asks for
    points: int  # the most in any lane
    has_rolling: int
    has_rebound: int
    padding: int  # to a whole number of SIMD values


_COLOURS = 63
_new_starts = stack_array(np.int64, _COLOURS + 2)


class Constraints(NamedTuple):
    """The solver's arrays for one tick."""

    bundles: RecordArray[WideContact]
    rows: RecordArray[JacobianRow]
    states: Floats
    """For each body in a contact: see `solver`."""


class Listing(NamedTuple):
    """The contacts that need solving."""

    heads: Ints
    sides: Ints
    places: Ints
    """First the colour of each, and then its lane among all bundles."""
    used: Annotated[Array, array_type(np.int64)]
    """For each body, the colours that it is in, as bits."""


@inline
def _colour(used: Array, a: int, b: int, is_ground: bool) -> int:
    """A free colour. The ground takes the last ones, and so has the last word."""
    taken = used[b] if is_ground else used[a] | used[b]
    free = ~taken & (2**_COLOURS - 1)
    if not free:
        return _COLOURS
    colour = last_bit(free) if is_ground else first_lane(free)
    used[b] |= 1 << colour
    if not is_ground:
        used[a] |= 1 << colour
    return int(colour)


@inline
def _enlist(motion: AnyRecord, count: int) -> int:
    """Give a body that moves a place among the solver's states. Returns how many there are."""
    if motion.kind != STATIC and motion.state == 0:
        motion.state = count
        return count + 1
    return count


@kernel("physics")
def colour_contacts(tables: Tables, active: Ints, listing: Listing) -> tuple[int, int, int]:
    """Give each contact a lane. Returns the numbers of contacts, bundles and states."""
    motions, starts, count, states = tables.motions, _new_starts(), 0, 1
    for colour in range(len(starts)):
        starts[colour] = 0
    for slot in tables.movers:
        listing.used[slot], motions[slot].state = 0, 0
    for index in active:
        head = tables.contacts[index]
        a, b = tables.fixtures[head.a].root, tables.fixtures[head.b].root
        side = wide(index) if head.response == BLOCK else NONE
        while side != NONE and tables.contacts[side].count:
            contact = tables.contacts[side]
            contact.has_pushed = False
            if not contact.is_shielded:
                colour = _colour(listing.used, a, b, motions[a].kind != DYNAMIC)
                listing.heads[count], listing.sides[count] = index, side
                listing.places[count] = colour
                starts[colour + 1] += 1 if colour < _COLOURS else LANES  # with none, it is alone
                count, states = count + 1, _enlist(motions[b], _enlist(motions[a], states))
            side = wide(contact.sibling)
    for colour in range(1, len(starts)):
        starts[colour] = starts[colour - 1] + -(-starts[colour] // LANES) * LANES
    for index in range(count):
        colour = listing.places[index]
        listing.places[index] = starts[colour]
        starts[colour] += 1 if colour < _COLOURS else LANES
    return count, starts[len(starts) - 1] // LANES, states
