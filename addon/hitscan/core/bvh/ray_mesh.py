"""A ray against a mesh, in the mesh's own space.

A leaf's triangles are sifted eight at a time in float32, with a margin that rounding cannot cross.
The one or two that remain are decided in float64, so the answer does not depend on the tree.
"""

import math
from typing import NamedTuple

import numpy as np

from ..geometry.ray_triangle import RayFrame, meet_triangle, ray_frame
from ..geometry.vectors import ZERO, Vec3, along, cross, sub, vec
from ..runtime.arrays import AnyRecord, Array
from ..runtime.compiler import inline
from ..runtime.simd import Float8, at_most, first_lane, load, multiply_add, splat
from .mesh import ROWS, floats_in, ints_in
from .nodes import leaf_items, nodes_in
from .traverse import FINISHED, aim, begin, new_stack, next_leaf

NO_TRIANGLE = -1


class MeshHit(NamedTuple):
    """Where a ray meets a mesh. The normal is the triangle's own, of any length."""

    t: float
    triangle: int
    normal: Vec3


class _Sieve(NamedTuple):
    """A `RayFrame` in every lane, with its origin moved up to the mesh."""

    x: Float8
    y: Float8
    z: Float8
    shear_x: Float8
    shear_y: Float8
    margin: Float8


@inline
def _sieve(frame: RayFrame, start: float, margin: float) -> _Sieve:
    x, y, z = frame.origin
    if start:
        x, y, z = along(frame.origin, (frame.shear_x, frame.shear_y, 1.0), start / frame.t_per_z)
    shear_x, shear_y = splat(-frame.shear_x), splat(-frame.shear_y)
    return _Sieve(splat(x), splat(y), splat(z), shear_x, shear_y, splat(margin))


@inline
def _sheared(
    corners: Array, start: int, count: int, frame: RayFrame, sieve: _Sieve
) -> tuple[Float8, Float8]:
    z = load(corners, start + frame.z * count) - sieve.z
    x = load(corners, start + frame.x * count) - sieve.x
    y = load(corners, start + frame.y * count) - sieve.y
    return multiply_add(sieve.shear_x, z, x), multiply_add(sieve.shear_y, z, y)


@inline
def _sift(corners: Array, start: int, count: int, frame: RayFrame, sieve: _Sieve) -> int:
    """A mask of the leaf's triangles that the ray's line may pass through."""
    ax, ay = _sheared(corners, start, count, frame, sieve)
    bx, by = _sheared(corners, start + 3 * count, count, frame, sieve)
    cx, cy = _sheared(corners, start + 6 * count, count, frame, sieve)
    u, v, w = bx * cy - by * cx, cx * ay - cy * ax, ax * by - ay * bx
    spread = (abs(ax) + abs(ay)) + (abs(bx) + abs(by)) + (abs(cx) + abs(cy))
    noise = sieve.margin * (spread + sieve.margin)
    all_above = at_most(splat(0.0) - noise, min(min(u, v), w))
    all_below = at_most(max(max(u, v), w), noise)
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
    """The triangle whose first float is at `start`, with its axes in the order x, y, z."""
    return (
        _corner(corners, start, count, x, y, z),
        _corner(corners, start + 3 * count, count, x, y, z),
        _corner(corners, start + 6 * count, count, x, y, z),
    )


@inline
def meet_mesh(
    mesh: AnyRecord,
    origin: Vec3,
    direction: Vec3,
    t_min: float,
    t_max: float,
    cull_back_faces: bool,
    any_hit: bool,
    tally: AnyRecord,
) -> MeshHit:
    """The nearest triangle from `t_min` to `t_max`; of several as near, the first in the mesh."""
    nodes, corners, order = nodes_in(mesh.nodes), floats_in(mesh.corners), ints_in(mesh.order)
    origin = sub(origin, vec(mesh.pivot))
    probe = aim(mesh.extent, origin, direction, ZERO)
    stack = new_stack()
    leaf, height = next_leaf(nodes, probe, stack, begin(probe, stack), t_max, tally)
    if leaf == FINISHED:  # as many rays do, before the cost of readying them for triangles
        return MeshHit(math.inf, NO_TRIANGLE, ZERO)

    frame = ray_frame(origin, direction)
    sieve = _sieve(frame, probe.start, probe.margin)
    best, best_start, best_count = NO_TRIANGLE, 0, 0
    while leaf != FINISHED:
        first, count = leaf_items(leaf)
        tally.triangles += count
        mask = _sift(corners, first * ROWS, count, frame, sieve)
        while mask:
            item = first_lane(mask)
            mask &= mask - 1
            start = first * ROWS + item
            a, b, c = leaf_triangle(corners, start, count, frame.x, frame.y, frame.z)
            t, from_behind = meet_triangle(frame, a, b, c)
            if t_min <= t <= t_max and t < math.inf and not (cull_back_faces and from_behind):
                triangle = order[first + item]
                if t < t_max or best == NO_TRIANGLE or triangle < best:
                    t_max, best, best_start, best_count = t, triangle, start, count
        if any_hit and best != NO_TRIANGLE:
            break
        leaf, height = next_leaf(nodes, probe, stack, height, t_max, tally)

    if best == NO_TRIANGLE:
        return MeshHit(math.inf, best, ZERO)
    a, b, c = leaf_triangle(corners, best_start, best_count, 0, 1, 2)
    return MeshHit(t_max, best, cross(sub(b, a), sub(c, a)))
