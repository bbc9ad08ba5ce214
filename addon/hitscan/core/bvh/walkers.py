"""Traversing trees with many rays at once, one node of each ray in turn.

A step has no branch: it tests eight boxes, pushes those that are hit, and pops the nearest. What
the ray must do next is looked up in a table, and is left to the caller's loop for that stage.
"""

from typing import Annotated, TypeAlias

import numpy as np

from ..runtime.arrays import Array, to_int64
from ..runtime.compiler import inline, subroutine
from ..runtime.memory import Span
from ..runtime.records import Float3, Float32, Int3, Int32, Record, RecordArray
from ..runtime.simd import lane, less_equal_mask, lowest_set_bit, popcount, splat
from ..runtime.sorting import (
    greatest_key_for,
    lane_keys,
    load_in_order,
    set_lanes_first,
    sorted_keys,
    store_ints,
)
from ..settings import RAY_STACK_SIZE
from .nodes import Nodes, nodes_in
from .traverse import RayAxis, TraversalRay, intersect_children

FINISHED = -(2**31)
"""The child that lies at the bottom of every stack. No leaf has this number."""


class Walker(Record):
    """One ray's traversal of one tree: a `TraversalRay`, and a stack of children to visit."""

    nodes: Span
    child: Int32
    """What it visits next: a node, a leaf or `FINISHED`."""
    size: Int32
    """The number of entries on the stack, which is also where `child` was popped from."""
    limit: Float32
    """How far the ray goes, in the units of the slab test."""
    inverse_direction: Float3
    near_offset: Float3
    far_offset: Float3
    near_row: Int3
    far_row: Int3
    t_start: float
    speed: float
    stages: Annotated[Array, np.uint8, 4]
    """The stage that its ray goes to at a node, at a leaf, and at the end."""
    children: Annotated[Array, np.int32, RAY_STACK_SIZE + 5]
    keys: Annotated[Array, np.int32, RAY_STACK_SIZE + 16]
    """Where the ray enters each of `children`. The padding makes a record an odd number of cache
    lines long, so that the records do not all fall into the same sets of the cache."""


Walkers: TypeAlias = RecordArray[Walker]
AT_NODE, AT_LEAF, AT_END = range(3)
"""The indices of a walker's `stages`."""


@inline
def _store_axis(walker: Walker, axis: int, slab: RayAxis) -> None:
    walker.near_row[axis], walker.far_row[axis] = slab.near_row, slab.far_row
    walker.inverse_direction[axis] = lane(slab.inverse_direction, 0)
    walker.near_offset[axis] = lane(slab.near_offset, 0)
    walker.far_offset[axis] = lane(slab.far_offset, 0)


@inline
def _load_axis(walker: Walker, axis: int) -> RayAxis:
    return RayAxis(
        to_int64(walker.near_row[axis]),
        to_int64(walker.far_row[axis]),
        splat(walker.inverse_direction[axis]),
        splat(walker.near_offset[axis]),
        splat(walker.far_offset[axis]),
    )


@inline
def _stage_of(walker: Walker, child: int) -> int:
    """Return the stage that a walker's ray goes to for a child."""
    return int(walker.stages[int(child < 0) + int(child == FINISHED)])


@inline
def start_walker(
    walker: Walker, nodes: Nodes, ray: TraversalRay, t_max: float, stages: tuple[int, int, int]
) -> int:
    """Put a walker at a tree's root, unless its ray passes far from the tree. Return its stage."""
    walker.nodes.address, walker.nodes.count = nodes.ctypes.data, len(nodes)
    _store_axis(walker, 0, ray.x)
    _store_axis(walker, 1, ray.y)
    _store_axis(walker, 2, ray.z)
    walker.t_start, walker.speed = ray.t_start, ray.speed
    walker.limit = (t_max - ray.t_start) * ray.speed
    walker.stages[AT_NODE], walker.stages[AT_LEAF], walker.stages[AT_END] = stages
    walker.children[0], walker.size, walker.child = FINISHED, 1, 0
    return stages[AT_NODE] if ray.t_start < np.inf else stages[AT_END]


@inline
def shorten(walker: Walker, t_max: float) -> None:
    """End a walker's ray at `t_max`, and drop the children on its stack that lie beyond that."""
    walker.limit = limit = (t_max - walker.t_start) * walker.speed
    size, greatest = 1, greatest_key_for(limit)
    for index in range(1, walker.size):
        key = walker.keys[index]
        walker.keys[size], walker.children[size] = key, walker.children[index]
        size += key <= greatest
    walker.size = size


@inline
def pop(walker: Walker, size: int) -> int:
    """Move a walker to the top one of the first `size` children on its stack. Return its stage."""
    walker.size = size - 1
    walker.child = child = walker.children[size - 1]
    return _stage_of(walker, child)


@subroutine
def visit_nodes(walkers: Walkers, slots: int, stages: Array, any_hit: bool) -> None:
    """Take the walkers in the bit mask `slots` through a node each, and write their next `stages`.

    With `any_hit`, the children that a ray hits are not sorted.
    """
    while slots:
        slot, slots = lowest_set_bit(slots), slots & (slots - 1)
        walker = walkers[slot]
        node, size = nodes_in(walker.nodes)[walker.child], to_int64(walker.size)
        ray = TraversalRay(
            _load_axis(walker, 0), _load_axis(walker, 1), _load_axis(walker, 2), 0.0, 0.0, 0.0
        )
        enter, leave = intersect_children(node.bounds, ray, splat(walker.limit))
        mask = less_equal_mask(enter, leave)
        if any_hit:
            keys = set_lanes_first(mask)
        else:
            keys = sorted_keys(lane_keys(enter, leave))
            store_ints(walker.keys, size, keys)
        store_ints(walker.children, size, load_in_order(node.child, 0, keys))
        stages[slot] = pop(walker, size + popcount(mask))
