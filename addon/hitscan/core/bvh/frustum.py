"""Traversing a tree with a frustum: all the rays from one point whose slopes lie in a rectangle.

The axes are permuted so that the rays run mostly along the third. A point of a ray at the depth s
along that axis is origin + s (slope x, slope y, sign). It can be in a box only if

    s high_x >= lower_x - origin_x    and    s low_x <= upper_x - origin_x,

and likewise in y. Each of those four bounds s from one side, as a slab does for a single ray.
"""

import math
from typing import NamedTuple

import numpy as np

from ..geometry.vectors import Vec3, max_abs
from ..runtime.arrays import Array, to_int64
from ..runtime.compiler import inline
from ..runtime.counters import CounterRecord
from ..runtime.memory import stack_array
from ..runtime.records import Float32, Int32, Record, RecordArray
from ..runtime.simd import LANES, Float8, less_equal_mask, load, popcount, splat
from ..runtime.sorting import greatest_key_for, lane_keys, sorted_keys, store_copies, store_ints
from ..settings import STACK_SIZE
from .nodes import UPPER_OFFSET, Nodes

NO_SLOT = -1
"""What `next_leaf_slot` returns once a traversal has ended."""

_ROUNDING = 2.0**-18
"""The margin, as a fraction of the largest coordinate: four times what float32 can lose here."""
_LEAST_SLOPE = 1e-12


class _FrustumSide(Record):
    """One bound on the depth, which is (a node's row - origin) x factor."""

    row: Int32
    origin: Float32
    factor: Float32
    sense: Float32  # infinite: positive if the depth is at least that, or negative if at most


class Frustum(NamedTuple):
    """The six bounds on a frustum's depth in a box, and its margin for rounding."""

    sides: RecordArray[_FrustumSide]
    margin: float


class FrustumStack(NamedTuple):
    """The children that are still to be visited. Each has its node, and a key from `lane_keys`."""

    nodes: Array
    keys: Array


new_frustum_sides = stack_array(_FrustumSide, 6)
new_stack_column = stack_array(np.int32, STACK_SIZE)


@inline
def _set_side(side: _FrustumSide, row: int, origin: float, slope: float, outward: float) -> None:
    """Write the bound of one face of a box. `outward` is 1 for an upper face, or else -1."""
    slope = slope if abs(slope) > _LEAST_SLOPE else -outward * _LEAST_SLOPE
    side.row, side.origin, side.factor = row, origin, 1 / slope
    side.sense = math.copysign(math.inf, -outward * slope)


@inline
def prepare_frustum(
    sides: RecordArray[_FrustumSide],
    extent: float,
    axes: tuple[int, int, int],
    origin: Vec3,
    lowest: Vec3,
    highest: Vec3,
) -> Frustum:
    """Return the frustum of some slopes, for a tree whose largest coordinate is `extent`.

    `origin` and the slopes are in the order of `axes`. Both third slopes are the sign, 1 or -1.
    """
    margin = _ROUNDING * (extent + max_abs(origin))
    for index in range(3):
        row, start = axes[index] * LANES, origin[index]
        _set_side(sides[2 * index], row, start + margin, highest[index], -1.0)
        _set_side(sides[2 * index + 1], UPPER_OFFSET + row, start - margin, lowest[index], 1.0)
    return Frustum(sides, margin)


@inline
def _push_children(
    nodes: Nodes, index: int, frustum: Frustum, depth: float, stack: FrustumStack, size: int
) -> int:
    """Push the children of a node that a frustum meets, the nearest last. Return the new size."""
    bounds, enter, leave = nodes[index].bounds, splat(0.0), splat(depth)
    for number in range(6):
        side = frustum.sides[number]
        bound: Float8 = (load(bounds, side.row) - splat(side.origin)) * splat(side.factor)
        enter = max(min(bound, splat(side.sense)), enter)
        leave = min(max(bound, splat(side.sense)), leave)
    store_ints(stack.keys, size, sorted_keys(lane_keys(enter, leave)))
    store_copies(stack.nodes, size, index)
    return int(size + popcount(less_equal_mask(enter, leave)))


@inline
def begin_frustum_traversal(
    nodes: Nodes, frustum: Frustum, depth: float, stack: FrustumStack, counters: CounterRecord
) -> int:
    """Visit a tree's root with a frustum that ends at `depth`, and return the stack's size."""
    counters.nodes += 1
    return _push_children(nodes, 0, frustum, depth, stack, 0)


@inline
def next_leaf_slot(
    nodes: Nodes,
    frustum: Frustum,
    depth: float,
    stack: FrustumStack,
    size: int,
    counters: CounterRecord,
) -> tuple[int, int, int]:
    """Return the node and the slot of the next leaf within `depth`, and the stack's size.

    Near leaves come first. After the last, the slot is `NO_SLOT`.
    """
    greatest = greatest_key_for(depth)
    while size and depth >= 0:
        size -= 1
        if stack.keys[size] <= greatest:
            index, slot = to_int64(stack.nodes[size]), stack.keys[size] & (LANES - 1)
            child = to_int64(nodes[index].child[slot])
            if child < 0:
                return index, slot, size
            counters.nodes += 1
            size = _push_children(nodes, child, frustum, depth, stack, size)
    return 0, NO_SLOT, 0
