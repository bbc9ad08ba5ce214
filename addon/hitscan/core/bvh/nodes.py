"""The memory layout of a tree.

A node holds the boxes of its eight children axis by axis, so one SIMD test covers them all. Node 0
is the root, and a node comes before its children. A child is the index of a node if positive, a
leaf (a range of items) if negative, and empty if zero.

While building, a box is eight floats: (lower, 0, -upper, 0). The union of two is then their `min`.
"""

import math
from typing import Annotated, Any, TypeAlias

import numpy as np

from ..runtime.arrays import Array
from ..runtime.compiler import inline
from ..runtime.memory import span_reader
from ..runtime.records import Record, RecordArray
from ..runtime.simd import LANES, Float8, lane, splat, swap_halves

UPPER_OFFSET = 3 * LANES
"""Where the rows of upper bounds start in a node's `bounds`, after the lower X, Y and Z."""


class BvhNode(Record):
    """An inner node of a BVH, with the boxes of its eight children and a reference to each."""

    bounds: Annotated[Array, np.float32, 2 * UPPER_OFFSET]
    """Six rows of one float for each child: the lower X, Y and Z, then the upper X, Y and Z."""
    child: Annotated[Array, np.int32, LANES]
    """For each child, a node's index if positive, a leaf if negative, or `EMPTY_CHILD`."""


EMPTY_CHILD = 0
"""The reference in a child slot that holds nothing."""

Nodes: TypeAlias = RecordArray[BvhNode]
nodes_in = span_reader(BvhNode)


@inline
def encode_leaf(first: int, count: int) -> int:
    """Return the child reference of a leaf of 1 to 8 items that starts at item `first`."""
    return ~(first * LANES + count - 1)


@inline
def decode_leaf(leaf: int) -> tuple[int, int]:
    """Return the index of a leaf's first item in the tree's order, and its number of items."""
    return ~leaf >> 3, (~leaf & 7) + 1


@inline
def empty_box() -> Float8:
    """Return the box that contains nothing. No ray hits it, and it changes no union."""
    return splat(math.inf)


@inline
def half_area(box: Float8) -> Any:
    """Return half the surface area of a box that is not empty, as a float32."""
    size = box + swap_halves(box)
    x, y, z = lane(size, 0), lane(size, 1), lane(size, 2)
    return x * y + y * z + z * x


@inline
def set_child_box(node: BvhNode, slot: int, box: Float8) -> None:
    """Write `box` into a node as the bounds of the child in `slot`."""
    for axis in range(3):
        node.bounds[axis * LANES + slot] = lane(box, axis)
        node.bounds[UPPER_OFFSET + axis * LANES + slot] = -lane(box, 4 + axis)
