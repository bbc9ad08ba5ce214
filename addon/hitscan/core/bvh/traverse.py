"""Traversing a tree along a ray, with the nearest child of each node first.

A node's eight boxes are tested at once, by the slab test. On each axis, the ray crosses the plane
at `bound` at t = (bound - origin) / direction. It hits a box if

    max(0, t of the three near planes)  <=  min(t_max, t of the three far planes)

The traversal runs in float32 and only narrows the search: every box is widened by more than
rounding can move the ray, so no leaf that the float64 ray would hit is lost. The ray's origin is
first advanced to the tree, which keeps that margin small however far away the ray began.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..geometry.vectors import Vec3, add_scaled, dot, fast_max, fast_min, max_abs
from ..runtime.arrays import Array
from ..runtime.compiler import inline
from ..runtime.counters import CounterRecord
from ..runtime.memory import stack_array
from ..runtime.simd import (
    LANES,
    Float8,
    less_equal_mask,
    load,
    lowest_set_bit,
    multiply_add,
    pack,
    popcount,
    splat,
    splat_lane,
)
from ..runtime.sorting import (
    LANE_BITS,
    greatest_key_for,
    lane_keys,
    least_key,
    sorted_keys,
    store_copies,
    store_ints,
)
from ..settings import EPSILON_32, EPSILON_64, MAX_BVH_COORDINATE, MAX_INVERSE_DIRECTION, STACK_SIZE
from .nodes import UPPER_OFFSET, Nodes

NO_LEAF = 0
"""What `next_leaf` returns in place of a leaf when there are no more."""

_NEAR_EXTENTS = 3.0
"""A ray that starts within this many extents of a tree's origin need not be advanced to it."""

new_traversal_stack = stack_array(np.int32, 2 * STACK_SIZE)
"""Return a stack for the children that are still to be visited, with the nearest on top.

The first half holds each child's key, which gives its distance and its slot. The second half holds
its parent node.
"""

_NO_PARENT = -1


class RayAxis(NamedTuple):
    """One axis of a ray, prepared for the slab test.

    The ray crosses the plane at `bound` at `bound * inverse_direction + offset`. `near_row` and
    `far_row` are where the planes that it enters and leaves by start in a node's `bounds`.
    """

    near_row: int
    far_row: int
    inverse_direction: Float8
    near_offset: Float8
    far_offset: Float8


class TraversalRay(NamedTuple):
    """A ray prepared for traversing one tree. Its slab tests measure (t - t_start) * speed."""

    x: RayAxis
    y: RayAxis
    z: RayAxis
    t_start: float
    """The t to which the origin was advanced; infinite if the ray passes far from the tree."""
    speed: float
    """The largest absolute component of the ray's direction."""
    margin: float
    """How far the float32 ray can be from the true one, in the tree's units."""


@inline
def _ray_axis(
    axis: int, negative_axes: int, inverse_direction: Float8, near: Float8, far: Float8
) -> RayAxis:
    """Return one axis of a prepared ray, from vectors that hold the three axes in their lanes."""
    flip = (negative_axes >> axis & 1) * UPPER_OFFSET
    near_row, far_row = axis * LANES + flip, axis * LANES + UPPER_OFFSET - flip
    return RayAxis(
        near_row,
        far_row,
        splat_lane(inverse_direction, axis),
        splat_lane(near, axis),
        splat_lane(far, axis),
    )


@inline
def prepare_ray(extent: float, origin: Vec3, direction: Vec3, half_extents: Vec3) -> TraversalRay:
    """Return a ray prepared for traversing a tree that has no coordinate beyond `extent`.

    `half_extents` widens the ray to a moving box, and is zero for a plain ray.
    """
    size, distance = extent + max_abs(half_extents), max_abs(origin)
    t_start, error_64 = 0.0, EPSILON_64 * distance
    if distance > _NEAR_EXTENTS * size:
        # The tree lies within 2 * size of its origin, so within that of the ray's nearest point.
        length_squared = dot(direction, direction)
        advance = -dot(origin, direction) - 2 * (size + error_64) * math.sqrt(length_squared)
        t_start = fast_max(advance / length_squared, 0.0)
        origin = add_scaled(origin, direction, t_start)
        distance = max_abs(origin)
        if not distance <= fast_min(_NEAR_EXTENTS * (size + error_64), 100 * MAX_BVH_COORDINATE):
            t_start = math.inf
    margin, speed = EPSILON_32 * (size + distance) + error_64, max_abs(direction)

    inverse_direction = splat(speed) / pack(direction)
    inverse_direction = max(
        min(inverse_direction, splat(MAX_INVERSE_DIRECTION)), splat(-MAX_INVERSE_DIRECTION)
    )
    scaled_origin = pack(origin) * inverse_direction
    padding = (pack(half_extents) + splat(margin)) * abs(inverse_direction)
    near, far = splat(0.0) - padding - scaled_origin, padding - scaled_origin
    negative_axes = less_equal_mask(inverse_direction, splat(0.0))
    x = _ray_axis(0, negative_axes, inverse_direction, near, far)
    y = _ray_axis(1, negative_axes, inverse_direction, near, far)
    z = _ray_axis(2, negative_axes, inverse_direction, near, far)
    return TraversalRay(x, y, z, t_start, speed, margin)


@inline
def placeholder_ray() -> TraversalRay:
    """Return a dummy ray, for a traversal that will test no box."""
    slab = RayAxis(0, 0, splat(0.0), splat(0.0), splat(0.0))
    return TraversalRay(slab, slab, slab, 0.0, 1.0, 0.0)


@inline
def begin_at_root(stack: Array) -> int:
    """Put a tree's root on the traversal stack, and return the stack's size."""
    stack[0], stack[STACK_SIZE] = 0, _NO_PARENT
    return 1


@inline
def begin_traversal(ray: TraversalRay, stack: Array) -> int:
    """Put the root on the stack if the ray comes near the tree, and return the stack's size."""
    return begin_at_root(stack) if ray.t_start < math.inf else 0


@inline
def begin_at_first_child(stack: Array) -> int:
    """Put the root's first child on the stack without testing its box; return the stack's size."""
    stack[0], stack[STACK_SIZE] = 0, 0
    return 1


@inline
def _t_near(bounds: Array, slab: RayAxis) -> Float8:
    return multiply_add(load(bounds, slab.near_row), slab.inverse_direction, slab.near_offset)


@inline
def _t_far(bounds: Array, slab: RayAxis) -> Float8:
    return multiply_add(load(bounds, slab.far_row), slab.inverse_direction, slab.far_offset)


@inline
def intersect_children(bounds: Array, ray: TraversalRay, limit: Float8) -> tuple[Float8, Float8]:
    """Return where a ray enters and leaves each child's box. It misses if enter > leave."""
    x, y, z = ray.x, ray.y, ray.z
    enter = max(max(_t_near(bounds, x), _t_near(bounds, y)), max(_t_near(bounds, z), splat(0.0)))
    leave = min(min(_t_far(bounds, x), _t_far(bounds, y)), min(_t_far(bounds, z), limit))
    return enter, leave


def make_leaf_iterator(
    test_children: Callable[..., tuple[Float8, Float8]],
) -> Callable[..., tuple[int, int]]:
    """Return an inline function that continues a traversal to the next leaf within `t_max`.

    That function returns the leaf, or `NO_LEAF` at the end, and the stack's new size.
    `test_children` gives two values for each child of a node. A child is visited if the first is at
    most the second, and children are visited in the order of the first.
    """

    def next_leaf_hit(
        nodes: Nodes, ray: Any, stack: Array, stack_size: int, t_max: float, counters: CounterRecord
    ) -> tuple[int, int]:
        limit = (t_max - ray.t_start) * ray.speed
        while stack_size > 0:
            stack_size -= 1
            key, parent = stack[stack_size], stack[STACK_SIZE + stack_size]
            if key > greatest_key_for(limit):  # a hit has shortened the ray since the push
                continue
            child = 0 if parent == _NO_PARENT else nodes[parent].child[key & LANE_BITS]
            while child >= 0:
                counters.nodes += 1
                node = nodes[child]
                enter, leave = test_children(node.bounds, ray, splat(limit))
                hit_mask = less_equal_mask(enter, leave)
                if not hit_mask:
                    break
                if not hit_mask & (hit_mask - 1):  # only one, so there is nothing to sort
                    child = node.child[lowest_set_bit(hit_mask)]
                    continue
                keys = lane_keys(enter, leave)
                store_ints(stack, stack_size, sorted_keys(keys))
                store_copies(stack, STACK_SIZE + stack_size, child)
                stack_size += popcount(hit_mask) - 1  # all but the nearest, which is visited now
                child = node.child[least_key(keys) & LANE_BITS]
            if child < 0:
                return child, stack_size
        return NO_LEAF, 0

    next_leaf_hit.__qualname__ = f"make_leaf_iterator.{test_children.__name__}"
    return inline(next_leaf_hit)


next_leaf = make_leaf_iterator(intersect_children)
"""Return the next leaf whose box a ray hits by `t_max`, or `NO_LEAF`; and the stack's new size."""
