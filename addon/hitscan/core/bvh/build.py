"""Building a tree, top down, by the binned surface area heuristic.

A node starts as one run of boxes. Its largest run is split in two until there are eight, or until
all are few enough and narrow enough to be leaves. The chance that a ray meets a box goes with its
area, so the best split is the one with the least sum of area times leaves over its two sides.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from ..runtime.arrays import AnyRecord, Array, Floats, Ints
from ..runtime.compiler import inline, kernel, subroutine
from ..runtime.memory import stack_array
from ..runtime.records import Record
from ..runtime.simd import LANES, Float8, as_bytes, load, splat, store, swap_halves
from ..settings import BROAD_LEAF, SAH_BINS, SAH_DEPTH, STACK_SIZE
from .nodes import UNUSED, Node, Nodes, empty_box, half_area, make_leaf, set_child_box


class _Range(Record):
    """TODO: describe this record."""

    box: Annotated[Array, np.float32, LANES]
    centres: Annotated[Array, np.float32, LANES]
    first: int
    end: int


class _BuildTask(Record):
    """TODO: describe this record."""

    node: int
    first: int
    end: int
    depth: int


_new_runs = stack_array(_Range, LANES)
_new_tasks = stack_array(_BuildTask, STACK_SIZE)
_new_bin_boxes = stack_array(np.float32, 3 * SAH_BINS * LANES)
_new_bin_counts = stack_array(np.int32, 3 * SAH_BINS)
_new_costs = stack_array(np.float32, SAH_BINS)

_SMALLEST_SPREAD = 1e-30
"""Centres closer than this are one point, since bins per metre would overflow a float32."""


class _Items(NamedTuple):
    boxes: Floats
    order: Ints
    bins: Ints
    """Scratch: the bin that each item falls in, one byte an axis."""
    leaf_bits: int
    """A leaf holds 2 to this power."""


@inline
def _centre(box: Float8) -> Float8:
    """Twice a box's centre, laid out as a box that is one point."""
    return box - swap_halves(box)


@inline
def _bin_of(items: _Items, item: int, axis: int) -> int:
    return int(items.bins[item] >> 8 * axis & 0xFF)


@inline
def _cost(items: _Items, box: Float8, count: int) -> Any:
    """Area times leaves. Not a number if the box is empty, so it never compares as the least."""
    return half_area(box) * np.float32(-(-count >> items.leaf_bits))


@inline
def _assign_bins(items: _Items, run: AnyRecord, bin_count: int) -> None:
    lowest = load(run.centres, 0)
    spread = max(abs(lowest + swap_halves(lowest)), splat(_SMALLEST_SPREAD))
    density, last = splat(bin_count) / spread, splat(bin_count - 1)
    for item in range(run.first, run.end):
        offset = _centre(load(items.boxes, item * LANES)) - lowest
        items.bins[item] = as_bytes(min(offset * density, last))


@inline
def _best_cut(items: _Items, run: AnyRecord, bin_count: int) -> tuple[int, int]:
    """The axis of the cheapest cut and the first bin above it, which is 0 if there is no cut."""
    boxes, counts, costs_above = _new_bin_boxes(), _new_bin_counts(), _new_costs()
    for place in range(3 * bin_count):
        store(boxes, place * LANES, empty_box())
        counts[place] = 0
    for item in range(run.first, run.end):
        box = load(items.boxes, item * LANES)
        for axis in range(3):
            place = 3 * _bin_of(items, item, axis) + axis
            store(boxes, place * LANES, min(load(boxes, place * LANES), box))
            counts[place] += 1

    least, best_axis, best_cut = np.float32(math.inf), 0, 0
    for axis in range(3):
        box, count = empty_box(), 0
        for cut in range(bin_count - 1, 0, -1):
            place = 3 * cut + axis
            box, count = min(box, load(boxes, place * LANES)), count + counts[place]
            costs_above[cut] = _cost(items, box, count)
        box, count = empty_box(), 0
        for cut in range(1, bin_count):
            place = 3 * (cut - 1) + axis
            box, count = min(box, load(boxes, place * LANES)), count + counts[place]
            cost = _cost(items, box, count) + costs_above[cut]
            if cost < least:
                least, best_axis, best_cut = cost, axis, cut
    return best_axis, best_cut


@subroutine
def _split_by_area(items: _Items, run: AnyRecord) -> int:
    """Reorder a run about its best cut, and return where the second side starts."""
    first, end, boxes, order = run.first, run.end, items.boxes, items.order
    bin_count = min(SAH_BINS, 4 + (end - first) // 8)
    _assign_bins(items, run, bin_count)
    axis, cut = _best_cut(items, run, bin_count)
    if cut == 0:
        return int((first + end) // 2)  # all centres coincide
    middle = first
    for item in range(first, end):  # always swapping is faster than a branch that is a coin toss
        box = load(boxes, item * LANES)
        store(boxes, item * LANES, load(boxes, middle * LANES))
        store(boxes, middle * LANES, box)
        order[item], order[middle] = order[middle], order[item]
        middle += _bin_of(items, item, axis) < cut
    return int(middle)


@inline
def _set_run(run: AnyRecord, boxes: Array, first: int, end: int) -> None:
    whole, centres = empty_box(), empty_box()
    for item in range(first, end):
        box = load(boxes, item * LANES)
        whole, centres = min(whole, box), min(centres, _centre(box))
    store(run.box, 0, whole)
    store(run.centres, 0, centres)
    run.first, run.end = first, end


@subroutine
def _divide(items: _Items, task: AnyRecord, runs: Array) -> int:
    """Divide a node's items into up to eight runs, and return how many."""
    boxes, leaf_size, by_area = items.boxes, 1 << items.leaf_bits, task.depth < SAH_DEPTH
    _set_run(runs[0], boxes, task.first, task.end)
    broad = BROAD_LEAF * half_area(load(runs[0].box, 0))
    for count in range(1, LANES):
        greatest, chosen = -1.0, -1
        for index in range(count):
            size = runs[index].end - runs[index].first
            weight = half_area(load(runs[index].box, 0)) if by_area else float(size)
            is_broad = by_area and size > 1 and weight > broad
            if (size > leaf_size or is_broad) and weight > greatest:
                greatest, chosen = weight, index
        if chosen < 0:
            return count
        first, end = runs[chosen].first, runs[chosen].end
        middle = (first + end) // 2
        if by_area and end - first > 2:
            middle = _split_by_area(items, runs[chosen])
        _set_run(runs[chosen], boxes, first, middle)
        _set_run(runs[count], boxes, middle, end)
    return LANES


@inline
def _set_task(task: AnyRecord, node: int, first: int, end: int, depth: int) -> None:
    task.node, task.first, task.end, task.depth = node, first, end, depth


@kernel("lines")
def _build_tree(items: _Items, nodes: Nodes) -> int:
    total, leaf_size = len(items.order), 1 << items.leaf_bits
    runs, tasks = _new_runs(), _new_tasks()
    _set_task(tasks[0], 0, 0, total, 0)
    waiting, node_count = 1, 1
    while waiting:
        waiting -= 1
        node, depth = nodes[tasks[waiting].node], tasks[waiting].depth
        count = _divide(items, tasks[waiting], runs) if total else 0
        for slot in range(LANES):
            run = runs[slot]
            set_child_box(node, slot, load(run.box, 0) if slot < count else empty_box())
            if slot >= count:
                node.child[slot] = UNUSED
            elif run.end - run.first <= leaf_size:
                node.child[slot] = make_leaf(run.first, run.end - run.first)
            else:
                node.child[slot] = node_count
                _set_task(tasks[waiting], node_count, run.first, run.end, depth + 1)
                waiting, node_count = waiting + 1, node_count + 1
    return node_count


def build_tree(boxes: Array, order: Array, leaf_size: int) -> Array:
    """The nodes of a tree over boxes of shape (n, 8), in a buffer with room to spare.

    The boxes and their labels in `order` are rearranged, so that each leaf is one run of them.
    `leaf_size` is 1, 2, 4 or 8.
    """
    # A node has eight children, or else only leaves and more items than one leaf holds.
    most = 1 + len(order) // (LANES - 1) + len(order) // (leaf_size + 1)
    nodes = Node.empty(most)
    items = _Items(boxes.reshape(-1), order, np.empty_like(order), leaf_size.bit_length() - 1)
    return nodes[: _build_tree(items, nodes)]
