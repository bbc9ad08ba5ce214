"""A packet: up to 32 lines from one point, with one array for each quantity.

A loop over all of a packet's lanes has no branch, so the compiler gives it SIMD instructions.
"""

import math
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from ...colliders.records import WorldArrays
from ...geometry.vectors import Vec3
from ...runtime.arrays import Array
from ...runtime.compiler import inline
from ...runtime.counters import CounterRecord
from ...runtime.records import Double3, Record
from ...runtime.simd import LANES, largest_lane, load, splat, where_positive
from ..records import HitRecords, QueryRecord

PACKET_SIZE = 32

NO_HIT = 2**63 - 1
"""The `hit_key` of a line that has hit nothing. It loses every tie."""

ENDED = -1.0
"""The t of an empty lane, and of a line whose search is over."""

_Doubles: TypeAlias = Annotated[Array, np.float64, PACKET_SIZE]
_Vectors: TypeAlias = Annotated[Array, np.float64, 3, PACKET_SIZE]
_Floats: TypeAlias = Annotated[Array, np.float32, PACKET_SIZE]
_Integers: TypeAlias = Annotated[Array, np.int64, PACKET_SIZE]


class LinePacket(Record):
    """The lines of a packet, their nearest hits so far, and their rays in the present mesh."""

    direction: _Vectors
    inverse_direction: _Vectors
    t: _Doubles  # of the nearest hit, or else of the line's end
    hit_key: _Integers  # the collider's row in the high half, and the triangle in the low
    corners: _Integers  # for `leaf_triangle`: the start times 16, plus the count; 0 for a solid
    local_direction: _Vectors
    shear: _Vectors  # see `WatertightRay`
    slope_x: _Floats  # with `slope_y`, less that of the middle of the frustum
    slope_y: _Floats
    depth: _Floats  # to which the line is still searched; negative if it takes no part
    start: Double3
    first_row: int  # in the batch
    count: int
    credit: int  # the work, in about nanoseconds, that may still be done before giving up


class PacketTrace(NamedTuple):
    """A packet, with the query and the world in which it is traced, and the batch's results."""

    world: WorldArrays
    query: QueryRecord
    counters: CounterRecord
    packet: LinePacket
    hits: HitRecords


@inline
def vector_in_lane(vectors: Array, index: int) -> Vec3:
    """Return one lane of a packet's field of vectors."""
    return vectors[0, index], vectors[1, index], vectors[2, index]


@inline
def largest_of(values: Array) -> float:
    """Return the largest number of a packet's field of float32."""
    best = load(values, 0)
    for start in range(LANES, PACKET_SIZE, LANES):
        best = max(best, load(values, start))
    return float(largest_lane(best))


@inline
def range_of(values: Array, depths: Array) -> tuple[float, float]:
    """Return the least and the largest of a field of float32, in the lanes that have a depth."""
    least, largest = splat(math.inf), splat(-math.inf)
    for start in range(0, PACKET_SIZE, LANES):
        value, depth = load(values, start), load(depths, start)
        least = min(least, where_positive(depth, value, least))
        largest = max(largest, where_positive(depth, value, largest))
    return -float(largest_lane(splat(0.0) - least)), float(largest_lane(largest))
