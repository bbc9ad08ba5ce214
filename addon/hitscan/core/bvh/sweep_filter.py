"""Culling a leaf's triangles against a swept shape, eight at a time, by separating axes.

The triangles are transformed into the swept shape's space.

On an axis n, the shape projects to an interval of radius r = |n| . half_extents + radius length(n).
After it has travelled s along the unit vector d, it can touch a triangle of corners p only if

    min(n . p) - r  <=  s (n . d)  <=  max(n . p) + r
"""

from typing import NamedTuple

from ..geometry.vectors import (
    ZERO,
    Affine,
    Triangle,
    Vec3,
    abs_components,
    add_scaled,
    apply_linear,
    cross,
    dot,
    length,
    normalize_or,
    sub,
)
from ..runtime.arrays import Array
from ..runtime.compiler import inline
from ..runtime.simd import Float8, less_equal_mask, load, splat, square_root
from ..settings import LENGTH_UNDERFLOW_32
from .sweep_records import MeshSweep


class _SweepLanes(NamedTuple):
    """A sweep in all eight SIMD lanes, in metres, starting where its ray reaches the tree."""

    frame: Affine
    """The rotation and scale into the swept shape's space, and its start in the mesh's space."""
    half_extents: Vec3
    radius: Float8
    unit_direction: Vec3
    inverse_direction: Vec3
    is_round: bool
    has_height: bool
    """Whether it extends along Z without its radius, as a capsule and a box do."""


@inline
def _splat3(a: Vec3) -> Vec3:
    return splat(a[0]), splat(a[1]), splat(a[2])


@inline
def broadcast_sweep(sweep: MeshSweep, t_start: float, margin: float) -> _SweepLanes:
    """Return a sweep in SIMD lanes, advanced to `t_start` and padded against float32's rounding."""
    frame, mover = sweep.frame, sweep.mover
    max_scale = length(frame.x) + length(frame.y) + length(frame.z)
    padded = add_scaled(
        mover.half_extents, (1.0, 1.0, 1.0), 2 * max_scale * margin + sweep.tolerance
    )
    origin = _splat3(add_scaled(sweep.origin, sweep.direction, t_start))
    in_lanes = Affine(_splat3(frame.x), _splat3(frame.y), _splat3(frame.z), origin)
    x, y, z = heading = normalize_or(mover.displacement, ZERO)
    inverse, is_round = _splat3((1 / x, 1 / y, 1 / z)), mover.radius > 0
    return _SweepLanes(
        in_lanes,
        _splat3(padded),
        splat(mover.radius),
        _splat3(heading),
        inverse,
        is_round,
        mover.half_extents[2] > 0,
    )


@inline
def _transform_corners(corners: Array, start: int, count: int, lanes: _SweepLanes) -> Vec3:
    """Return one corner of each of a leaf's `count` triangles, in the swept shape's space."""
    local = load(corners, start), load(corners, start + count), load(corners, start + 2 * count)
    return apply_linear(lanes.frame, sub(local, lanes.frame.translation))


@inline
def _clip_projections(
    interval: tuple[Float8, Float8], corners: Vec3, radius: Float8, inverse_speed: Float8
) -> tuple[Float8, Float8]:
    """Return the part of a travel interval in which a shape and a triangle overlap on one axis."""
    a, b, c = corners
    first = (min(min(a, b), c) - radius) * inverse_speed
    last = (max(max(a, b), c) + radius) * inverse_speed
    return max(min(first, last), interval[0]), min(max(first, last), interval[1])


@inline
def _clip_interval(
    interval: tuple[Float8, Float8],
    axis: Vec3,
    triangle: Triangle,
    lanes: _SweepLanes,
) -> tuple[Float8, Float8]:
    """Return the part of a travel interval in which `axis` does not separate shape and triangle.

    Any axis is a valid test, however badly it was rounded. One that gives NaN clips nothing.
    """
    corners = dot(axis, triangle[0]), dot(axis, triangle[1]), dot(axis, triangle[2])
    radius = dot(abs_components(axis), lanes.half_extents)
    if lanes.is_round:
        radius = radius + lanes.radius * (square_root(dot(axis, axis)) + splat(LENGTH_UNDERFLOW_32))
    return _clip_projections(
        interval, corners, radius, splat(1.0) / dot(axis, lanes.unit_direction)
    )


@inline
def _clip_by_edge(
    interval: tuple[Float8, Float8], edge: Vec3, triangle: Triangle, lanes: _SweepLanes
) -> tuple[Float8, Float8]:
    """Clip a travel interval by the axes across an edge that best suit the swept shape."""
    (x, y, z), zero = edge, splat(0.0)
    if lanes.is_round:
        interval = _clip_interval(interval, cross(edge, lanes.unit_direction), triangle, lanes)
    else:
        interval = _clip_interval(interval, (zero, z, zero - y), triangle, lanes)
        interval = _clip_interval(interval, (zero - z, zero, x), triangle, lanes)
    if lanes.has_height:
        interval = _clip_interval(interval, (y, zero - x, zero), triangle, lanes)
    return interval


@inline
def filter_swept_triangles(
    corners: Array, start: int, count: int, lanes: _SweepLanes, max_distance: float
) -> tuple[int, Float8]:
    """Return a bit mask of the triangles of a leaf that may be touched within `max_distance`.

    The second value is, for each triangle, a lower bound on the distance to the contact, in metres.
    """
    a = _transform_corners(corners, start, count, lanes)
    b = _transform_corners(corners, start + 3 * count, count, lanes)
    c = _transform_corners(corners, start + 6 * count, count, lanes)
    triangle, zero, used = (a, b, c), splat(0.0), (1 << count) - 1
    interval = zero, splat(max_distance)
    for axis in range(3):
        radius, inverse = lanes.half_extents[axis] + lanes.radius, lanes.inverse_direction[axis]
        interval = _clip_projections(interval, (a[axis], b[axis], c[axis]), radius, inverse)
    interval = _clip_interval(interval, cross(sub(b, a), sub(c, a)), triangle, lanes)
    if less_equal_mask(interval[0], interval[1]) & used:
        interval = _clip_by_edge(interval, sub(b, a), triangle, lanes)
        interval = _clip_by_edge(interval, sub(c, b), triangle, lanes)
        interval = _clip_by_edge(interval, sub(a, c), triangle, lanes)
    return less_equal_mask(interval[0], interval[1]) & used, interval[0]
