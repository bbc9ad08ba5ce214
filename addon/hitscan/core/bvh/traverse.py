"""Walking a tree along a ray, nearest leaf first.

The walk runs in float32 and only narrows the search: every box is widened by more than rounding
can move the ray, so it never loses a leaf that the float64 ray would meet. The ray is first moved
up to the tree, which keeps that margin small however far away the ray began.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..geometry.vectors import Vec3, along, dot, larger, largest_part, smaller
from ..runtime.arrays import AnyRecord, Array
from ..runtime.compiler import inline
from ..runtime.memory import stack_array
from ..runtime.simd import (
    LANES,
    Float8,
    at_most,
    first_lane,
    lane_count,
    load,
    multiply_add,
    pack,
    splat,
    spread,
)
from ..runtime.sorting import LANE_BITS, lane_keys, last_key, least_key, store_copies, store_sorted
from ..settings import MAX_SLOPE, MAX_TREE_COORDINATE, ROUNDING_32, ROUNDING_64, STACK_SIZE
from .nodes import UPPER

FINISHED = 0
"""What `next_leaf` returns in place of a leaf when there are no more."""

_NEAR = 3.0
"""A ray that starts within this many extents of a tree's origin need not be moved up to it."""

new_stack = stack_array(np.int32, 2 * STACK_SIZE)
"""The children still to visit, nearest on top. The first half holds each one's key, which gives its
distance and its slot; the second half, the node that it belongs to."""

_ABOVE_ROOT = -1


class Slab(NamedTuple):
    """One axis of a ray. It crosses the plane at `bound` after `bound * slope + offset`."""

    near_row: int
    far_row: int
    slope: Float8
    near_offset: Float8
    far_offset: Float8


class Probe(NamedTuple):
    """A ray made ready for one tree. It measures (t - start) * speed."""

    x: Slab
    y: Slab
    z: Slab
    start: float
    """The t that the ray has been moved up to; infinite if it passes the tree by."""
    speed: float
    margin: float
    """How far the float32 ray can be from the true one."""


@inline
def _slab(axis: int, backward: int, slope: Float8, near: Float8, far: Float8) -> Slab:
    flip = (backward >> axis & 1) * UPPER
    near_row, far_row = axis * LANES + flip, axis * LANES + UPPER - flip
    return Slab(near_row, far_row, spread(slope, axis), spread(near, axis), spread(far, axis))


@inline
def aim(extent: float, origin: Vec3, direction: Vec3, reach: Vec3) -> Probe:
    """Ready a ray for a tree with no coordinate beyond `extent`. `reach` widens it to a box."""
    size, distance = extent + largest_part(reach), largest_part(origin)
    start, blur = 0.0, ROUNDING_64 * distance
    if distance > _NEAR * size:
        # The tree lies within 2 * size of its origin, so within that of the ray's nearest point.
        pace = dot(direction, direction)
        start = larger((-dot(origin, direction) - 2 * (size + blur) * math.sqrt(pace)) / pace, 0.0)
        origin = along(origin, direction, start)
        distance = largest_part(origin)
        if not distance <= smaller(_NEAR * (size + blur), 100 * MAX_TREE_COORDINATE):
            start = math.inf
    margin, speed = ROUNDING_32 * (size + distance) + blur, largest_part(direction)

    slope = splat(speed) / pack(direction)
    slope = max(min(slope, splat(MAX_SLOPE)), splat(-MAX_SLOPE))
    crossing, lead = pack(origin) * slope, (pack(reach) + splat(margin)) * abs(slope)
    near, far = splat(0.0) - lead - crossing, lead - crossing
    backward = at_most(slope, splat(0.0))
    x = _slab(0, backward, slope, near, far)
    y = _slab(1, backward, slope, near, far)
    z = _slab(2, backward, slope, near, far)
    return Probe(x, y, z, start, speed, margin)


@inline
def idle_probe() -> Probe:
    """A probe for a walk that will test no box."""
    slab = Slab(0, 0, splat(0.0), splat(0.0), splat(0.0))
    return Probe(slab, slab, slab, 0.0, 1.0, 0.0)


@inline
def begin_at_root(stack: Array) -> int:
    """Put the root on the stack, and return the stack's height."""
    stack[0], stack[STACK_SIZE] = 0, _ABOVE_ROOT
    return 1


@inline
def begin(probe: Probe, stack: Array) -> int:
    """Begin at the root if the ray comes near it."""
    return begin_at_root(stack) if probe.start < math.inf else 0


@inline
def begin_at_first_child(stack: Array) -> int:
    """Put the root's first child on the stack, untested, and return the stack's height."""
    stack[0], stack[STACK_SIZE] = 0, 0
    return 1


@inline
def _enter(bounds: Array, slab: Slab) -> Float8:
    return multiply_add(load(bounds, slab.near_row), slab.slope, slab.near_offset)


@inline
def _leave(bounds: Array, slab: Slab) -> Float8:
    return multiply_add(load(bounds, slab.far_row), slab.slope, slab.far_offset)


@inline
def _meet_children(bounds: Array, probe: Probe, limit: Float8) -> tuple[Float8, Float8]:
    """Where the ray enters and leaves each child. It misses those that it leaves first."""
    x, y, z = probe.x, probe.y, probe.z
    enter = max(max(_enter(bounds, x), _enter(bounds, y)), max(_enter(bounds, z), splat(0.0)))
    leave = min(min(_leave(bounds, x), _leave(bounds, y)), min(_leave(bounds, z), limit))
    return enter, leave


def leaf_walker(
    meet_children: Callable[..., tuple[Float8, Float8]],
) -> Callable[..., tuple[int, int]]:
    """A function that gives the next leaf that a probe meets by `t_max`, and the stack's height."""

    def walk(
        nodes: Array, probe: Any, stack: Array, height: int, t_max: float, tally: AnyRecord
    ) -> tuple[int, int]:
        limit = (t_max - probe.start) * probe.speed
        while height > 0:
            height -= 1
            key, parent = stack[height], stack[STACK_SIZE + height]
            if key > last_key(limit):
                continue
            child = 0 if parent == _ABOVE_ROOT else nodes[parent].child[key & LANE_BITS]
            while child >= 0:
                tally.nodes += 1
                node = nodes[child]
                enter, leave = meet_children(node.bounds, probe, splat(limit))
                met = at_most(enter, leave)
                if not met:
                    break
                if not met & (met - 1):  # only one, so there is nothing to sort
                    child = node.child[first_lane(met)]
                    continue
                keys = lane_keys(enter, leave)
                store_sorted(stack, height, keys)
                store_copies(stack, STACK_SIZE + height, child)
                height += lane_count(met) - 1  # all but the nearest, which is visited now
                child = node.child[least_key(keys) & LANE_BITS]
            if child < 0:
                return child, height
        return FINISHED, 0

    walk.__qualname__ = f"leaf_walker.{meet_children.__name__}"
    return inline(walk)


next_leaf = leaf_walker(_meet_children)
