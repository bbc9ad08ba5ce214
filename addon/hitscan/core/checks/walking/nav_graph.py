"""The places that a player can stand at, and the moves between them, as kernels see them.

Each square of a lattice has a spot for each floor over it: at its centre, unless a wall is there.
"""

import math
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from ...character.mover import Gait, Stop, Walker, cell_of, drop, move, sweep
from ...geometry.vectors import ZERO, Vec3, length, put, sub, vec
from ...runtime.arrays import Array, Doubles, Ints, wide
from ...runtime.compiler import inline, kernel
from ...runtime.records import Double3, Int32, Record, RecordArray, UInt8
from ...settings import LEAST_STRIDE, SAME_SPOT
from ...traces.records import NO_BODY

WAYS = (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)
"""The squares that a move makes for, anticlockwise from +X."""

NO_SPOT, FALLS = -1, -2


class NavNode(Record):
    """TODO: describe this record."""

    place: Double3  # of the capsule's centre
    floor: float
    body: Int32  # that it stands on
    moves: Annotated[Array, np.int32, len(WAYS)]  # the spot that each leads to
    exact: UInt8  # a bit for each move that ends at its spot's very place
    blocked: UInt8  # and for each that does not get to its square


Spots: TypeAlias = RecordArray[NavNode]


class Ground(NamedTuple):
    """The spots, and a hash table of them by square, whose size is a power of two."""

    spots: Spots
    table: Ints


@inline
def _slot(ground: Ground, gait: Gait, place: Vec3) -> int:
    """The table's entry for the spot that stands for a place, or else the free one to use."""
    cell, mask = cell_of(place, gait.spacing), len(ground.table) - 1
    slot = (cell[0] * 0x9E3779B1 + cell[1] * 0x85EBCA77) >> 7 & mask
    while ground.table[slot] != NO_SPOT:
        other = vec(ground.spots[ground.table[slot]].place)
        x, y, z = sub(other, place)
        reach = SAME_SPOT + math.hypot(x, y) * min(gait.rise, 1.0)
        if cell_of(other, gait.spacing) == cell and abs(z) <= reach:
            break
        slot = slot + 1 & mask
    return slot


@inline
def _is_at(spot: NavNode, place: Vec3) -> bool:
    return length(sub(vec(spot.place), place)) < LEAST_STRIDE / 10


@inline
def _stop_at(place: Vec3, spot: NavNode) -> Stop:
    """At a place, on a spot's floor."""
    return Stop(place, ZERO, spot.floor, True, wide(spot.body))


@inline
def _arrive(arrival: NavNode, stop: Stop) -> None:
    put(arrival.place, stop.place)
    arrival.floor, arrival.body = stop.floor, stop.body


@kernel("walking")
def try_moves(walker: Walker, ground: Ground, leaving: Spots, ways: Ints, arrivals: Spots) -> None:
    """From each spot, make the moves that its `ways` has bits for. With no bit, only drop."""
    gait = walker.gait
    for index in range(len(leaving)):
        spot = leaving[index]
        stand = _stop_at(vec(spot.place), spot)
        if not ways[index]:
            _arrive(arrivals[index], drop(walker, stand.place))
        x, y = cell_of(stand.place, gait.spacing)
        for way in range(len(WAYS)):
            if not ways[index] >> way & 1:
                continue
            cell = x + WAYS[way][0], y + WAYS[way][1]
            target = (cell[0] + 0.5) * gait.spacing, (cell[1] + 0.5) * gait.spacing, stand.place[2]
            ahead = sweep(walker, stand.place, target, 0.0)
            known = ground.table[_slot(ground, gait, target)]
            if ahead.body == NO_BODY and known != NO_SPOT and _is_at(ground.spots[known], target):
                stop = _stop_at(target, ground.spots[known])  # its floor has been found before
            else:
                stop = move(walker, stand, ahead, target)
            arrival = arrivals[index * len(WAYS) + way]
            _arrive(arrival, stop)
            arrival.blocked = ahead.body != NO_BODY and cell_of(stop.place, gait.spacing) != cell


@kernel("walking")
def add_spots(ground: Ground, gait: Gait, count: int, first: int, arrivals: Spots) -> int:
    """Make a spot of each arrival that is new, and return how many spots there then are.

    They are the moves of the spots from `first` on; or if that is negative, of none.
    """
    for index in range(len(arrivals)):
        arrival, found = arrivals[index], FALLS
        if arrival.body != NO_BODY:
            slot = _slot(ground, gait, vec(arrival.place))
            if ground.table[slot] == NO_SPOT:
                new, ground.table[slot], count = ground.spots[count], count, count + 1
                _arrive(new, _stop_at(vec(arrival.place), arrival))
            found = ground.table[slot]
        if first < 0:
            arrival.moves[0] = found
            continue
        spot, way = ground.spots[first + index // len(WAYS)], index % len(WAYS)
        spot.moves[way] = found
        spot.exact |= (found >= 0 and _is_at(ground.spots[found], vec(arrival.place))) << way
        spot.blocked |= arrival.blocked << way
    return count


@kernel("walking")
def spread_costs(spots: Spots, costs: Doubles, sources: Ints) -> None:
    """Lower each cost to the length of the shortest way there. A source is 8 x spot + way."""
    has_changed = True
    while has_changed:  # spots are in the order of their first visits, so a few rounds do
        has_changed = False
        for index in range(len(spots)):
            spot = spots[index]
            for way in range(len(WAYS)):
                if spot.exact >> way & 1:
                    other = spot.moves[way]
                    cost = costs[index] + length(sub(vec(spots[other].place), vec(spot.place)))
                    if cost < costs[other] - LEAST_STRIDE:
                        costs[other], sources[other] = cost, index * len(WAYS) + way
                        has_changed = True


@kernel("walking")
def spread_marks(spots: Spots, marks: Ints) -> None:
    """Mark each spot from which a marked one can be reached."""
    has_changed, is_backward = True, False
    while has_changed:
        has_changed = False
        for turn in range(len(spots)):
            index = len(spots) - 1 - turn if is_backward else turn
            for way in range(0 if marks[index] else len(WAYS)):
                other = spots[index].moves[way]
                if other >= 0 and marks[other]:
                    marks[index], has_changed = 1, True
        is_backward = not is_backward
