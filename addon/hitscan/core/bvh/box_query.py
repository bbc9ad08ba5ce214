"""Traversing a tree for the leaves whose boxes overlap an axis-aligned box.

Two boxes overlap if, on every axis, each one's lower bound is at most the other's upper bound.
"""

from typing import NamedTuple

from ..geometry.vectors import Vec3
from ..runtime.arrays import Array
from ..runtime.compiler import inline
from ..runtime.simd import LANES, Float8, less_equal_mask, load, lowest_set_bit, splat
from .nodes import UPPER_OFFSET, Nodes

END_OF_QUERY = 0
"""What `next_overlapping_leaf` returns in place of a leaf when there are no more."""


class TraversalBox(NamedTuple):
    """An axis-aligned query box, with each of its bounds copied into all eight SIMD lanes."""

    lower: tuple[Float8, Float8, Float8]
    upper: tuple[Float8, Float8, Float8]


@inline
def prepare_box(lower: Vec3, upper: Vec3) -> TraversalBox:
    """Return the box between two corners in the form that `next_overlapping_leaf` takes.

    Rounding to float32 keeps the order of numbers, so no overlapping leaf is lost.
    """
    return TraversalBox(
        (splat(lower[0]), splat(lower[1]), splat(lower[2])),
        (splat(upper[0]), splat(upper[1]), splat(upper[2])),
    )


@inline
def begin_box_query(stack: Array) -> int:
    """Put a tree's root on the traversal stack, and return the stack's size."""
    stack[0] = 0
    return 1


@inline
def next_overlapping_leaf(
    nodes: Nodes, box: TraversalBox, stack: Array, stack_size: int
) -> tuple[int, int]:
    """Return the next leaf that overlaps `box`, or `END_OF_QUERY`; and the stack's new size."""
    while stack_size > 0:
        stack_size -= 1
        child = stack[stack_size]
        if child < 0:
            return int(child), stack_size
        node, overlap_mask = nodes[child], 0xFF
        for axis in range(3):
            overlap_mask &= less_equal_mask(load(node.bounds, axis * LANES), box.upper[axis])
            overlap_mask &= less_equal_mask(
                box.lower[axis], load(node.bounds, UPPER_OFFSET + axis * LANES)
            )
        while overlap_mask:
            stack[stack_size] = node.child[lowest_set_bit(overlap_mask)]
            stack_size += stack[stack_size] != 0  # an infinite box overlaps empty children too
            overlap_mask &= overlap_mask - 1
    return END_OF_QUERY, 0
