"""Finding the pairs of overlapping items, by traversing a tree against itself.

Two items overlap only if their ancestors do, up to the children of their lowest common ancestor.
So each node pairs up its own children, and each pair that overlaps is descended into, the larger
side first, until both sides are leaves. A child's id here is node * 8 + slot.
"""

import numpy as np

from ..runtime.arrays import Array, IntRows, Ints, to_int64
from ..runtime.compiler import inline, kernel
from ..runtime.memory import stack_array
from ..runtime.records import Record, RecordArray
from ..runtime.simd import LANES, less_equal_mask, load, lowest_set_bit, splat
from ..settings import STACK_SIZE
from .box_query import END_OF_QUERY
from .nodes import EMPTY_CHILD, UPPER_OFFSET, BvhNode, Nodes, decode_leaf


class _NodePair(Record):
    """The ids of two children whose boxes overlap, and whose subtrees are still to be compared."""

    first: int
    second: int


new_pair_stack = stack_array(_NodePair, STACK_SIZE)


@inline
def _overlap_mask(node: BvhNode, other: BvhNode, slot: int) -> int:
    """Return a bit mask of the children of `node` whose boxes overlap child `slot` of `other`."""
    mask = 0xFF
    for start in range(0, UPPER_OFFSET, LANES):
        mask &= less_equal_mask(
            load(node.bounds, start), splat(other.bounds[UPPER_OFFSET + start + slot])
        )
        mask &= less_equal_mask(
            splat(other.bounds[start + slot]), load(node.bounds, UPPER_OFFSET + start)
        )
    return mask


@inline
def _sum_of_sides(node: BvhNode, slot: int) -> float:
    """Return the sum of the width, the depth and the height of the box of a node's child."""
    total = 0.0
    for start in range(slot, UPPER_OFFSET, LANES):
        total += node.bounds[UPPER_OFFSET + start] - node.bounds[start]
    return total


@inline
def _push(
    stack: RecordArray[_NodePair], stack_size: int, node: int, mask: int, partner: int
) -> int:
    """Push each child of `node` in `mask`, paired with `partner`; return the stack's size."""
    while mask:
        stack[stack_size].first = node * LANES + lowest_set_bit(mask)
        stack[stack_size].second = partner
        stack_size += 1
        mask &= mask - 1
    return stack_size


@inline
def begin_pair_query(nodes: Nodes, child_id: int, stack: RecordArray[_NodePair]) -> int:
    """Start to pair what is under one child with what is under its earlier siblings.

    Return the size of the stack. The queries of all ids below `len(nodes) * 8` meet each pair once.
    """
    index, slot = divmod(child_id, LANES)
    if nodes[index].child[slot] == EMPTY_CHILD:
        return 0
    earlier = _overlap_mask(nodes[index], nodes[index], slot) & ((1 << slot) - 1)
    return _push(stack, 0, index, earlier, child_id)


@inline
def next_overlapping_pair(
    nodes: Nodes, stack: RecordArray[_NodePair], stack_size: int
) -> tuple[int, int, int]:
    """Return a query's next two leaves that overlap, or `END_OF_QUERY` twice; and `stack_size`."""
    while stack_size:
        stack_size -= 1
        a, b = stack[stack_size].first, stack[stack_size].second
        node_a, slot_a = nodes[a // LANES], a % LANES
        node_b, slot_b = nodes[b // LANES], b % LANES
        child_a, child_b = to_int64(node_a.child[slot_a]), to_int64(node_b.child[slot_b])
        if child_a < 0 and child_b < 0:
            return child_a, child_b, stack_size
        if child_b < 0 or (
            child_a > 0 and _sum_of_sides(node_a, slot_a) > _sum_of_sides(node_b, slot_b)
        ):
            mask = _overlap_mask(nodes[child_a], node_b, slot_b)
            stack_size = _push(stack, stack_size, child_a, mask, b)
        else:
            mask = _overlap_mask(nodes[child_b], node_a, slot_a)
            stack_size = _push(stack, stack_size, child_b, mask, a)
    return END_OF_QUERY, END_OF_QUERY, 0


@kernel("pairs")
def _find_pairs(nodes: Nodes, order: Ints, pairs: IntRows) -> int:
    """Write as many overlapping pairs of items as fit into `pairs`, and return how many exist."""
    stack, count = new_pair_stack(), 0
    for child_id in range(len(nodes) * LANES):
        stack_size = begin_pair_query(nodes, child_id, stack)
        while stack_size:
            leaf_a, leaf_b, stack_size = next_overlapping_pair(nodes, stack, stack_size)
            if leaf_a != END_OF_QUERY and count < len(pairs):
                pairs[count, 0] = order[decode_leaf(leaf_a)[0]]
                pairs[count, 1] = order[decode_leaf(leaf_b)[0]]
            count += leaf_a != END_OF_QUERY
    return count


def find_overlapping_pairs(nodes: Nodes, order: Array) -> Array:
    """Return each pair of items whose boxes touch or overlap, once, as an array of shape (n, 2).

    The tree must have one item in each leaf.
    """
    capacity = 4 * len(order)
    while True:
        pairs = np.empty((capacity, 2), np.int32)
        capacity = _find_pairs(nodes, order, pairs)
        if capacity <= len(pairs):
            return pairs[:capacity]
