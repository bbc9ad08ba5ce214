"""The lines of a wavefront, and the stages that they go through."""

import math
from typing import NamedTuple

from ...bvh.walkers import Walkers
from ...colliders.records import WorldArrays
from ...runtime.arrays import Array
from ...runtime.compiler import inline
from ...runtime.counters import CounterRecord
from ...runtime.records import Double3, Float3, Float32, Int3, Int32, Record, RecordArray
from ..records import QueryRecord

FREE, TOP_NODE, ENTER, NODE, FIRST_LEAF, LEAF, CANDIDATES, LEAVE, MISSED, HIT = range(10)
"""The stages. `CANDIDATES` follows `LEAF`, and `HIT` follows `MISSED`, so a bool can choose."""

NO_COLLIDER = 2**31 - 1
"""The `hit_collider` of a line that has hit nothing. It loses every tie."""


class WavefrontLine(Record):
    """One line of a wavefront: its ray in the mesh that it is in, and its nearest hit so far."""

    shape: int
    """The address of that mesh's `ShapeRecord`."""
    axes: Int3
    """With `origin` and `shear`, the `WatertightRay`."""
    filter_origin: Float3
    """With the next two, the `ShearedRayLanes`."""
    filter_shear: Float3
    margin: Float32
    candidates: Int32
    """A bit mask of the triangles of its leaf that have passed the filter."""
    collider: Int32
    origin: Double3
    shear: Double3
    """Until the line reaches a leaf, `origin` and this are its origin and direction in the mesh."""
    t: float
    """The t of the nearest hit, or else that of the line's end."""
    hit_collider: Int32
    triangle: Int32
    corners_start: Int32
    """With `corners_count`, where `leaf_triangle` finds the triangle. A solid has a count of 0."""
    corners_count: Int32
    culls_back_faces: bool
    started_inside: bool
    row: int
    """Its index in the batch."""
    start: Double3
    direction: Double3
    solid_code: int
    """With `solid_normal` and `started_inside`, the `RayIntersection` of a hit on a solid."""
    solid_normal: Double3


class Wavefront(NamedTuple):
    """The lines that are being traced. Each has one slot of all four arrays."""

    world: WorldArrays
    query: QueryRecord
    counters: CounterRecord
    stages: Array
    lines: RecordArray[WavefrontLine]
    top_walkers: Walkers
    mesh_walkers: Walkers


@inline
def is_nearer(line: WavefrontLine, t: float, triangle: int) -> bool:
    """Return whether a hit on a line's collider beats its nearest. Lower indices win a tie."""
    if t != line.t:
        return t < line.t
    return t < math.inf and (line.collider, triangle) < (line.hit_collider, line.triangle)
