"""Building a tree, top down, by the binned surface area heuristic (SAH).

A node starts as one range of boxes. Its largest range is split in two until there are eight, or
until all are short enough and small enough to be leaves. The chance that a ray hits a box is
proportional to its area, so the best split is the one with the least

    cost = area(left) * leaves(left) + area(right) * leaves(right)

where leaves(side) is the side's item count over the leaf size, rounded up.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from ..runtime.arrays import Array, Floats, Ints
from ..runtime.compiler import inline, kernel, subroutine
from ..runtime.memory import stack_array
from ..runtime.records import Record, RecordArray
from ..runtime.simd import LANES, Float8, as_bytes, load, splat, store, swap_halves
from ..settings import LARGE_LEAF_AREA_FRACTION, MAX_SAH_DEPTH, SAH_BINS, STACK_SIZE
from .nodes import EMPTY_CHILD, BvhNode, Nodes, empty_box, encode_leaf, half_area, set_child_box


class _BuildRange(Record):
    """The items from `first` up to `end` that will be one child of a node, with their bounds."""

    box: Annotated[Array, np.float32, LANES]
    """The bounds of the items' boxes."""
    centroid_bounds: Annotated[Array, np.float32, LANES]
    """The bounds of the items' centroids, doubled."""
    first: int
    end: int


class _BuildTask(Record):
    """A node still to be built: its index, its items from `first` up to `end`, and its depth."""

    node: int
    first: int
    end: int
    depth: int


_new_ranges = stack_array(_BuildRange, LANES)
_new_tasks = stack_array(_BuildTask, STACK_SIZE)
_new_bin_boxes = stack_array(np.float32, 3 * SAH_BINS * LANES)
_new_bin_counts = stack_array(np.int32, 3 * SAH_BINS)
_new_costs = stack_array(np.float32, SAH_BINS)

_MIN_CENTROID_EXTENT = 1e-30
"""Centroids closer than this count as one point, since bins per metre would overflow a float32."""


class _BuildItems(NamedTuple):
    """The items that a tree is built over. The builder reorders `boxes` and `order` together."""

    boxes: Floats
    order: Ints
    bins: Ints
    """A scratch buffer for the bin that each item falls in, with one byte for each axis."""
    leaf_bits: int
    """The base-2 logarithm of the most items that a leaf holds."""


@inline
def _doubled_centroid(box: Float8) -> Float8:
    """Return twice a box's centre, laid out as a box that is one point."""
    return box - swap_halves(box)


@inline
def _bin_of(items: _BuildItems, item: int, axis: int) -> int:
    return int(items.bins[item] >> 8 * axis & 0xFF)


@inline
def _sah_cost(items: _BuildItems, box: Float8, count: int) -> Any:
    """Return the SAH cost of one side of a split: half its box's area times its number of leaves.

    The cost is NaN if the box is empty, so it never compares as the least.
    """
    return half_area(box) * np.float32(-(-count >> items.leaf_bits))


@inline
def _assign_bins(items: _BuildItems, item_range: _BuildRange, bin_count: int) -> None:
    """Write into `items.bins` the bin of each item of a range, by its centroid, on each axis."""
    lowest = load(item_range.centroid_bounds, 0)
    extent = max(abs(lowest + swap_halves(lowest)), splat(_MIN_CENTROID_EXTENT))
    bins_per_unit, last = splat(bin_count) / extent, splat(bin_count - 1)
    for item in range(item_range.first, item_range.end):
        offset = _doubled_centroid(load(items.boxes, item * LANES)) - lowest
        items.bins[item] = as_bytes(min(offset * bins_per_unit, last))


@inline
def _find_best_split(
    items: _BuildItems, item_range: _BuildRange, bin_count: int
) -> tuple[int, int]:
    """Return the axis of the cheapest SAH split, and the first bin above it (0 if no split)."""
    boxes, counts, costs_above = _new_bin_boxes(), _new_bin_counts(), _new_costs()
    for index in range(3 * bin_count):
        store(boxes, index * LANES, empty_box())
        counts[index] = 0
    for item in range(item_range.first, item_range.end):
        box = load(items.boxes, item * LANES)
        for axis in range(3):
            index = 3 * _bin_of(items, item, axis) + axis
            store(boxes, index * LANES, min(load(boxes, index * LANES), box))
            counts[index] += 1

    best_cost, best_axis, best_split = np.float32(math.inf), 0, 0
    for axis in range(3):
        box, count = empty_box(), 0
        for split in range(bin_count - 1, 0, -1):
            index = 3 * split + axis
            box, count = min(box, load(boxes, index * LANES)), count + counts[index]
            costs_above[split] = _sah_cost(items, box, count)
        box, count = empty_box(), 0
        for split in range(1, bin_count):
            index = 3 * (split - 1) + axis
            box, count = min(box, load(boxes, index * LANES)), count + counts[index]
            cost = _sah_cost(items, box, count) + costs_above[split]
            if cost < best_cost:
                best_cost, best_axis, best_split = cost, axis, split
    return best_axis, best_split


@subroutine
def _partition_by_sah(items: _BuildItems, item_range: _BuildRange) -> int:
    """Partition a range's items at the best SAH split, and return where the second part starts."""
    first, end, boxes, order = item_range.first, item_range.end, items.boxes, items.order
    bin_count = min(SAH_BINS, 4 + (end - first) // 8)
    _assign_bins(items, item_range, bin_count)
    axis, split = _find_best_split(items, item_range, bin_count)
    if split == 0:
        return int((first + end) // 2)  # all centroids coincide
    middle = first
    for item in range(first, end):  # always swapping is faster than an unpredictable branch
        box = load(boxes, item * LANES)
        store(boxes, item * LANES, load(boxes, middle * LANES))
        store(boxes, middle * LANES, box)
        order[item], order[middle] = order[middle], order[item]
        middle += _bin_of(items, item, axis) < split
    return int(middle)


@inline
def _set_range(item_range: _BuildRange, boxes: Array, first: int, end: int) -> None:
    """Make `item_range` hold the items from `first` up to `end`, and compute its two bounds."""
    bounds, centroid_bounds = empty_box(), empty_box()
    for item in range(first, end):
        box = load(boxes, item * LANES)
        bounds, centroid_bounds = min(bounds, box), min(centroid_bounds, _doubled_centroid(box))
    store(item_range.box, 0, bounds)
    store(item_range.centroid_bounds, 0, centroid_bounds)
    item_range.first, item_range.end = first, end


@subroutine
def _split_into_children(
    items: _BuildItems, task: _BuildTask, ranges: RecordArray[_BuildRange]
) -> int:
    """Divide a node's items into up to eight `ranges`, one for each child, and return how many."""
    boxes, leaf_size, use_sah = items.boxes, 1 << items.leaf_bits, task.depth < MAX_SAH_DEPTH
    _set_range(ranges[0], boxes, task.first, task.end)
    large_area = LARGE_LEAF_AREA_FRACTION * half_area(load(ranges[0].box, 0))
    for count in range(1, LANES):
        max_weight, chosen = -1.0, -1
        for index in range(count):
            size = ranges[index].end - ranges[index].first
            weight = half_area(load(ranges[index].box, 0)) if use_sah else float(size)
            is_large = use_sah and size > 1 and weight > large_area
            if (size > leaf_size or is_large) and weight > max_weight:
                max_weight, chosen = weight, index
        if chosen < 0:
            return count
        first, end = ranges[chosen].first, ranges[chosen].end
        middle = (first + end) // 2
        if use_sah and end - first > 2:
            middle = _partition_by_sah(items, ranges[chosen])
        _set_range(ranges[chosen], boxes, first, middle)
        _set_range(ranges[count], boxes, middle, end)
    return LANES


@inline
def _set_task(task: _BuildTask, node: int, first: int, end: int, depth: int) -> None:
    task.node, task.first, task.end, task.depth = node, first, end, depth


@kernel("lines")
def _build_tree(items: _BuildItems, nodes: Nodes) -> int:
    """Build a tree over the items into `nodes`, and return the number of nodes used."""
    total, leaf_size = len(items.order), 1 << items.leaf_bits
    ranges, tasks = _new_ranges(), _new_tasks()
    _set_task(tasks[0], 0, 0, total, 0)
    task_count, node_count = 1, 1
    while task_count:
        task_count -= 1
        node, depth = nodes[tasks[task_count].node], tasks[task_count].depth
        count = _split_into_children(items, tasks[task_count], ranges) if total else 0
        for slot in range(LANES):
            item_range = ranges[slot]
            set_child_box(node, slot, load(item_range.box, 0) if slot < count else empty_box())
            if slot >= count:
                node.child[slot] = EMPTY_CHILD
            elif item_range.end - item_range.first <= leaf_size:
                node.child[slot] = encode_leaf(item_range.first, item_range.end - item_range.first)
            else:
                node.child[slot] = node_count
                _set_task(
                    tasks[task_count], node_count, item_range.first, item_range.end, depth + 1
                )
                task_count, node_count = task_count + 1, node_count + 1
    return node_count


def build_tree(boxes: Array, order: Array, leaf_size: int) -> Nodes:
    """Build a tree over `boxes`, of shape (n, 8), and return its nodes as part of a larger buffer.

    The boxes and their ids in `order` are rearranged in place, so that each leaf is one range of
    them. `leaf_size` is the most items in a leaf: 1, 2, 4 or 8.
    """
    # A node has eight children, or else only leaves and more items than one leaf holds.
    max_nodes = 1 + len(order) // (LANES - 1) + len(order) // (leaf_size + 1)
    nodes = BvhNode.empty(max_nodes)
    items = _BuildItems(boxes.reshape(-1), order, np.empty_like(order), leaf_size.bit_length() - 1)
    return nodes[: _build_tree(items, nodes)]
