"""Overlapping items, found by walking a tree against itself.

Two items overlap only if their ancestors do, right up to the node where the two lines of descent
part. So each node pairs up its own children, and each pair that overlaps is opened, the larger
side first, until both sides are leaves. A child is named here by node * 8 + slot.
"""

import numpy as np

from ..runtime.arrays import AnyRecord, Array, IntRows, Ints
from ..runtime.compiler import inline, kernel
from ..runtime.memory import stack_array
from ..runtime.records import Record
from ..runtime.simd import LANES, at_most, first_lane, load, splat
from ..settings import STACK_SIZE
from .nodes import UNUSED, UPPER, Nodes, leaf_items


class _NodePair(Record):
    """TODO: describe this record."""

    first: int
    second: int


_new_stack = stack_array(_NodePair, STACK_SIZE)


@inline
def _touching(node: AnyRecord, other: AnyRecord, slot: int) -> int:
    """A mask of the children of `node` whose boxes touch that of one child of `other`."""
    mask = 0xFF
    for start in range(0, UPPER, LANES):
        mask &= at_most(load(node.bounds, start), splat(other.bounds[UPPER + start + slot]))
        mask &= at_most(splat(other.bounds[start + slot]), load(node.bounds, UPPER + start))
    return mask


@inline
def _girth(node: AnyRecord, slot: int) -> float:
    total = 0.0
    for start in range(slot, UPPER, LANES):
        total += node.bounds[UPPER + start] - node.bounds[start]
    return total


@inline
def _push(stack: Array, height: int, node: int, mask: int, partner: int) -> int:
    while mask:
        stack[height].first, stack[height].second = node * LANES + first_lane(mask), partner
        height += 1
        mask &= mask - 1
    return height


@kernel("pairs")
def _find_pairs(nodes: Nodes, order: Ints, pairs: IntRows) -> int:
    stack, count = _new_stack(), 0
    for name in range(len(nodes) * LANES):
        index, slot = divmod(name, LANES)
        if nodes[index].child[slot] == UNUSED:
            continue
        earlier = _touching(nodes[index], nodes[index], slot) & ((1 << slot) - 1)
        height = _push(stack, 0, index, earlier, name)
        while height:
            height -= 1
            a, b = stack[height].first, stack[height].second
            node_a, slot_a = nodes[a // LANES], a % LANES
            node_b, slot_b = nodes[b // LANES], b % LANES
            child_a, child_b = node_a.child[slot_a], node_b.child[slot_b]
            if child_a < 0 and child_b < 0:
                if count < len(pairs):
                    pairs[count, 0] = order[leaf_items(child_a)[0]]
                    pairs[count, 1] = order[leaf_items(child_b)[0]]
                count += 1
            elif child_b < 0 or (child_a > 0 and _girth(node_a, slot_a) > _girth(node_b, slot_b)):
                height = _push(stack, height, child_a, _touching(nodes[child_a], node_b, slot_b), b)
            else:
                height = _push(stack, height, child_b, _touching(nodes[child_b], node_a, slot_a), a)
    return count


def find_pairs(nodes: Array, order: Array) -> Array:
    """Each pair of items whose boxes touch, once, in a tree of one item a leaf."""
    room = 4 * len(order)
    while True:
        pairs = np.empty((room, 2), np.int32)
        room = _find_pairs(nodes, order, pairs)
        if room <= len(pairs):
            return pairs[:room]
