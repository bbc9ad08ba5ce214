"""How a tree lies in memory.

A node holds the boxes of its eight children axis by axis, so one SIMD test covers them all. Node 0
is the root, and a node comes before its children. A child is the index of a node if positive, a
run of items if negative, and unused if zero.

While building, a box is eight floats: (lower, 0, -upper, 0). The union of two is then their `min`.
"""

import math
from typing import Annotated, Any, TypeAlias

import numpy as np

from ..runtime.arrays import AnyRecord, Array
from ..runtime.compiler import inline
from ..runtime.memory import span_reader
from ..runtime.records import Record, RecordArray
from ..runtime.simd import LANES, Float8, lane, splat, swap_halves

UPPER = 3 * LANES
"""Where the rows of upper bounds start in a node's `bounds`, after the lower X, Y and Z."""


class Node(Record):
    """TODO: describe this record."""

    bounds: Annotated[Array, np.float32, 2 * UPPER]
    child: Annotated[Array, np.int32, LANES]


UNUSED = 0

Nodes: TypeAlias = RecordArray[Node]
nodes_in = span_reader(Node)


@inline
def make_leaf(first: int, count: int) -> int:
    """The child that stands for 1 to 8 items, from place `first` of the tree's order."""
    return ~(first * LANES + count - 1)


@inline
def leaf_items(leaf: int) -> tuple[int, int]:
    """A leaf's first place and its count."""
    return ~leaf >> 3, (~leaf & 7) + 1


@inline
def empty_box() -> Float8:
    """The box that holds nothing, and that no ray meets."""
    return splat(math.inf)


@inline
def half_area(box: Float8) -> Any:
    """Half the surface of a box that is not empty, as a float32."""
    size = box + swap_halves(box)
    x, y, z = lane(size, 0), lane(size, 1), lane(size, 2)
    return x * y + y * z + z * x


@inline
def set_child_box(node: AnyRecord, slot: int, box: Float8) -> None:
    """Write one child's box into a node."""
    for axis in range(3):
        node.bounds[axis * LANES + slot] = lane(box, axis)
        node.bounds[UPPER + axis * LANES + slot] = -lane(box, 4 + axis)
