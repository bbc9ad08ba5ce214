"""Intersecting a ray with a mesh, in the mesh's own space.

The triangle test is the watertight one of Woop, Benthin and Wald (2013). Space is sheared so that
the ray runs along Z through the origin. The ray's line passes through the triangle abc if the edge
functions, which are its unnormalized barycentric coordinates, all have the same sign:

    u = bx cy - by cx,  v = cx ay - cy ax,  w = ax by - ay bx

A leaf's triangles are filtered eight at a time in float32, with a margin that rounding cannot
cross. The one or two that remain are tested in float64, so the answer does not depend on the tree.
"""

import math
from typing import NamedTuple

import numpy as np

from ..geometry.ray_triangle import WatertightRay, intersect_triangle, prepare_watertight_ray
from ..geometry.shape import ShapeRecord
from ..geometry.vectors import ZERO, Vec3, add_scaled, cross, sub, vec
from ..runtime.arrays import Array
from ..runtime.compiler import inline
from ..runtime.counters import CounterRecord
from ..runtime.simd import Float8, less_equal_mask, load, lowest_set_bit, multiply_add, splat
from .mesh import FLOATS_PER_TRIANGLE, floats_in, ints_in
from .nodes import decode_leaf, nodes_in
from .traverse import NO_LEAF, begin_traversal, new_traversal_stack, next_leaf, prepare_ray

NO_TRIANGLE = -1
"""The triangle index of a miss, and of a hit on a shape that is not a mesh."""


class MeshHit(NamedTuple):
    """A ray's hit on a mesh. On a miss, `t` is infinite and `triangle` is `NO_TRIANGLE`.

    `normal` is that of the triangle's front, in the mesh's space, and is not normalized.
    """

    t: float
    triangle: int
    normal: Vec3


class ShearedRayLanes(NamedTuple):
    """A sheared ray's origin, negated shear factors and error margin, in all eight SIMD lanes."""

    x: Float8
    y: Float8
    z: Float8
    shear_x: Float8
    shear_y: Float8
    margin: Float8


@inline
def broadcast_ray(sheared: WatertightRay, t_start: float, margin: float) -> ShearedRayLanes:
    """Return a sheared ray in SIMD lanes, with its origin advanced to `t_start`, near the mesh."""
    x, y, z = sheared.origin
    if t_start:
        x, y, z = add_scaled(
            sheared.origin, (sheared.shear_x, sheared.shear_y, 1.0), t_start / sheared.shear_z
        )
    shear_x, shear_y = splat(-sheared.shear_x), splat(-sheared.shear_y)
    return ShearedRayLanes(splat(x), splat(y), splat(z), shear_x, shear_y, splat(margin))


@inline
def _shear_corners(
    corners: Array, start: int, count: int, sheared: WatertightRay, lanes: ShearedRayLanes
) -> tuple[Float8, Float8]:
    """Return the sheared x and y of one corner of each of a leaf's `count` triangles."""
    z = load(corners, start + sheared.kz * count) - lanes.z
    x = load(corners, start + sheared.kx * count) - lanes.x
    y = load(corners, start + sheared.ky * count) - lanes.y
    return multiply_add(lanes.shear_x, z, x), multiply_add(lanes.shear_y, z, y)


@inline
def filter_triangles(
    corners: Array, start: int, count: int, sheared: WatertightRay, lanes: ShearedRayLanes
) -> int:
    """Return a bit mask of the triangles of a leaf that the ray's line may pass through."""
    ax, ay = _shear_corners(corners, start, count, sheared, lanes)
    bx, by = _shear_corners(corners, start + 3 * count, count, sheared, lanes)
    cx, cy = _shear_corners(corners, start + 6 * count, count, sheared, lanes)
    u, v, w = bx * cy - by * cx, cx * ay - cy * ax, ax * by - ay * bx
    magnitude = (abs(ax) + abs(ay)) + (abs(bx) + abs(by)) + (abs(cx) + abs(cy))
    error_bound = lanes.margin * (magnitude + lanes.margin)
    all_above = less_equal_mask(splat(0.0) - error_bound, min(min(u, v), w))
    all_below = less_equal_mask(max(max(u, v), w), error_bound)
    return int((all_above | all_below) & ((1 << count) - 1))


@inline
def _corner(corners: Array, start: int, count: int, x: int, y: int, z: int) -> Vec3:
    return (
        np.float64(corners[start + x * count]),
        np.float64(corners[start + y * count]),
        np.float64(corners[start + z * count]),
    )


@inline
def leaf_triangle(
    corners: Array, start: int, count: int, x: int, y: int, z: int
) -> tuple[Vec3, Vec3, Vec3]:
    """Return the three corners of one triangle of a leaf that holds `count` triangles.

    `start` is the index of its first float in `corners`. Each corner lists the axes `x`, `y`, `z`.
    """
    return (
        _corner(corners, start, count, x, y, z),
        _corner(corners, start + 3 * count, count, x, y, z),
        _corner(corners, start + 6 * count, count, x, y, z),
    )


@inline
def intersect_mesh(
    mesh: ShapeRecord,
    origin: Vec3,
    direction: Vec3,
    t_min: float,
    t_max: float,
    cull_back_faces: bool,
    any_hit: bool,
    counters: CounterRecord,
) -> MeshHit:
    """Return a ray's closest hit on a mesh from `t_min` to `t_max`, in the mesh's own space.

    In a tie, the triangle with the lowest index wins. With `any_hit`, the search stops at the first
    leaf that has a hit, which need not be the closest.
    """
    nodes, corners, order = nodes_in(mesh.nodes), floats_in(mesh.corners), ints_in(mesh.order)
    origin = sub(origin, vec(mesh.pivot))
    ray = prepare_ray(mesh.extent, origin, direction, ZERO)
    stack = new_traversal_stack()
    leaf, stack_size = next_leaf(nodes, ray, stack, begin_traversal(ray, stack), t_max, counters)
    if leaf == NO_LEAF:  # many rays reach no leaf, and are spared the set-up for triangles
        return MeshHit(math.inf, NO_TRIANGLE, ZERO)

    sheared = prepare_watertight_ray(origin, direction)
    lanes = broadcast_ray(sheared, ray.t_start, ray.margin)
    best, best_start, best_count = NO_TRIANGLE, 0, 0
    while leaf != NO_LEAF:
        first, count = decode_leaf(leaf)
        counters.triangles += count
        mask = filter_triangles(corners, first * FLOATS_PER_TRIANGLE, count, sheared, lanes)
        while mask:
            item = lowest_set_bit(mask)
            mask &= mask - 1
            start = first * FLOATS_PER_TRIANGLE + item
            a, b, c = leaf_triangle(corners, start, count, sheared.kx, sheared.ky, sheared.kz)
            t, is_back_face = intersect_triangle(sheared, a, b, c)
            if t_min <= t <= t_max and t < math.inf and not (cull_back_faces and is_back_face):
                triangle = order[first + item]
                if t < t_max or best == NO_TRIANGLE or triangle < best:
                    t_max, best, best_start, best_count = t, triangle, start, count
        if any_hit and best != NO_TRIANGLE:
            break
        leaf, stack_size = next_leaf(nodes, ray, stack, stack_size, t_max, counters)

    if best == NO_TRIANGLE:
        return MeshHit(math.inf, best, ZERO)
    a, b, c = leaf_triangle(corners, best_start, best_count, 0, 1, 2)
    return MeshHit(t_max, best, cross(sub(b, a), sub(c, a)))
