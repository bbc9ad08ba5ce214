"""Sweeping a sphere, a capsule or a box against a mesh.

The tree is traversed in the mesh's space, by a ray that is widened to the swept shape's bounds. A
leaf's triangles are transformed into the swept shape's space eight at a time. There a separating
axis test rejects most of them, and gives the rest a distance before which they cannot be touched.
Only those are swept in float64.

On an axis n, the shape projects to an interval of radius r = |n| . half_extents + radius length(n).
After it has travelled s along the unit vector d, it can touch a triangle of corners p only if

    min(n . p) - r  <=  s (n . d)  <=  max(n . p) + r
"""

import math
from typing import NamedTuple

import numpy as np

from ..geometry.gjk import Convex
from ..geometry.shape import ShapeRecord
from ..geometry.sweep import Mover, Touch, central_contact, no_touch, sweep_convex
from ..geometry.vectors import (
    IDENTITY_MAP,
    ZERO,
    Affine,
    Vec3,
    along,
    apply,
    apply_linear,
    cross,
    dot,
    larger,
    largest_part,
    length,
    magnitudes,
    scale,
    smaller,
    sub,
    unit,
)
from ..runtime.arrays import Array, wide
from ..runtime.compiler import inline, subroutine
from ..runtime.counters import CounterRecord
from ..runtime.memory import stack_array
from ..runtime.simd import Float8, at_most, first_lane, lane, load, splat, square_root
from ..settings import SAME_CONTACT, SMALLEST_SQUARE_ROOT
from .mesh import ROWS, floats_in, ints_in
from .nodes import leaf_items, nodes_in
from .ray_mesh import NO_TRIANGLE, leaf_triangle
from .traverse import FINISHED, aim, begin, new_stack, next_leaf

_new_points = stack_array(np.float64, 9)
_new_triangle = stack_array(np.int32, 3)


class MeshSweep(NamedTuple):
    """A sweep that is prepared for one mesh or voxel grid.

    "The mesh's space" is its own space, relative to its pivot.
    """

    mover: Mover
    """The swept shape and its motion, in the swept shape's own space."""
    frame: Affine
    """The transform from the mesh's space to the swept shape's."""
    origin: Vec3
    """Where the swept shape's centre starts, in the mesh's space."""
    direction: Vec3
    """The motion from t = 0 to t = 1, in the mesh's space."""
    reach: Vec3
    """Half the size of the swept shape's bounding box, in the mesh's space."""
    handedness: float
    """-1 if the mesh is mirrored, and otherwise 1."""
    tolerance: float
    """The gap in metres within which two shapes count as touching."""
    least_depth: float
    """The depth in metres below which an initial overlap may be skipped."""
    cull_back_faces: bool
    any_hit: bool


class MeshTouch(NamedTuple):
    """A sweep's contact with one collider, in the swept shape's space."""

    touch: Touch
    """The time, normal, point and depth of the contact. Its time is infinite on a miss."""
    face_normal: Vec3
    """The normal of the face that was hit, on the swept shape's side."""
    triangle: int
    """The index of a mesh's triangle, the code of a voxel's cell, or `NO_TRIANGLE`."""
    back_face: bool


class _SweepLanes(NamedTuple):
    """A sweep in all eight SIMD lanes, in metres, starting where its ray reaches the tree."""

    frame: Affine
    """The rotation and scale into the swept shape's space, and its start in the mesh's space."""
    half_extents: Vec3
    radius: Float8
    unit_direction: Vec3


@inline
def _splat3(a: Vec3) -> Vec3:
    return splat(a[0]), splat(a[1]), splat(a[2])


@inline
def _broadcast_sweep(sweep: MeshSweep, t_start: float, margin: float) -> _SweepLanes:
    """Return a sweep in SIMD lanes, advanced to `t_start` and padded against float32's rounding."""
    frame, mover = sweep.frame, sweep.mover
    max_scale = length(frame.x) + length(frame.y) + length(frame.z)
    padded = along(mover.half, (1.0, 1.0, 1.0), 2 * max_scale * margin + sweep.tolerance)
    origin = _splat3(along(sweep.origin, sweep.direction, t_start))
    in_lanes = Affine(_splat3(frame.x), _splat3(frame.y), _splat3(frame.z), origin)
    return _SweepLanes(
        in_lanes,
        _splat3(padded),
        splat(mover.radius),
        _splat3(unit(mover.motion, ZERO)),
    )


@inline
def _transform_corners(corners: Array, start: int, count: int, lanes: _SweepLanes) -> Vec3:
    """Return one corner of each of a leaf's `count` triangles, in the swept shape's space."""
    local = load(corners, start), load(corners, start + count), load(corners, start + 2 * count)
    return apply_linear(lanes.frame, sub(local, lanes.frame.shift))


@inline
def _clip_interval(
    interval: tuple[Float8, Float8],
    axis: Vec3,
    triangle: tuple[Vec3, Vec3, Vec3],
    lanes: _SweepLanes,
) -> tuple[Float8, Float8]:
    """Return the part of a travel interval in which `axis` does not separate shape and triangle.

    Any axis is a valid test, however badly it was rounded. One that gives NaN clips nothing.
    """
    a, b, c = dot(axis, triangle[0]), dot(axis, triangle[1]), dot(axis, triangle[2])
    size = square_root(dot(axis, axis)) + splat(SMALLEST_SQUARE_ROOT)
    projected_radius = dot(magnitudes(axis), lanes.half_extents) + lanes.radius * size
    inverse_speed = splat(1.0) / dot(axis, lanes.unit_direction)
    first = (min(min(a, b), c) - projected_radius) * inverse_speed
    last = (max(max(a, b), c) + projected_radius) * inverse_speed
    return max(min(first, last), interval[0]), min(max(first, last), interval[1])


@inline
def _filter_triangles(
    corners: Array, start: int, count: int, lanes: _SweepLanes, max_distance: float
) -> tuple[int, Float8]:
    """Return a bit mask of the triangles of a leaf that may be touched within `max_distance`.

    The second value is, for each triangle, a lower bound on the distance to the contact, in metres.
    """
    a = _transform_corners(corners, start, count, lanes)
    b = _transform_corners(corners, start + 3 * count, count, lanes)
    c = _transform_corners(corners, start + 6 * count, count, lanes)
    triangle, zero, one, used = (a, b, c), splat(0.0), splat(1.0), (1 << count) - 1
    interval = _clip_interval(
        (zero, splat(max_distance)), cross(sub(b, a), sub(c, a)), triangle, lanes
    )
    for axis in ((one, zero, zero), (zero, one, zero), (zero, zero, one)):
        interval = _clip_interval(interval, axis, triangle, lanes)
    if at_most(interval[0], interval[1]) & used:
        for edge in (sub(b, a), sub(c, b), sub(a, c)):
            interval = _clip_interval(interval, cross(edge, lanes.unit_direction), triangle, lanes)
    return at_most(interval[0], interval[1]) & used, interval[0]


@inline
def _is_over_face(a: Vec3, b: Vec3, c: Vec3, face_normal: Vec3) -> bool:
    """Return whether the origin lies straight above or below the triangle abc, along its normal."""
    u = dot(cross(b, c), face_normal)
    v = dot(cross(c, a), face_normal)
    w = dot(cross(a, b), face_normal)
    margin = SAME_CONTACT * abs(u + v + w)
    return smaller(smaller(u, v), w) >= -margin or larger(larger(u, v), w) <= margin


@inline
def _push_off_plane(corner: Vec3, face_normal: Vec3, mover: Mover) -> Touch:
    """Return the overlap that pushes the swept shape out of a triangle's plane, along the normal.

    The push is toward the side that the shape's centre is on. The depth is negative if it is clear.
    """
    height = -dot(corner, face_normal)
    depth = dot(magnitudes(face_normal), mover.half) + mover.radius - abs(height)
    return Touch(
        0.0, scale(face_normal, -1.0 if height < 0 else 1.0), scale(face_normal, -height), depth
    )


@inline
def _depth_in_bounds(a: Vec3, b: Vec3, c: Vec3, mover: Mover) -> float:
    """Return how deep the swept shape starts in a triangle's bounding box.

    That is an upper bound on its penetration of the triangle itself.
    """
    depth = math.inf
    for axis in range(3):
        low = smaller(smaller(a[axis], b[axis]), c[axis])
        high = larger(larger(a[axis], b[axis]), c[axis])
        depth = smaller(depth, mover.half[axis] + mover.radius + smaller(high, -low))
    return depth


@subroutine
def _sweep_triangle(
    sweep: MeshSweep, local: tuple[Vec3, Vec3, Vec3], t_max: float, deepest: float
) -> MeshTouch:
    """Return a sweep's contact, up to `t_max`, with the mesh-space triangle `local`.

    If `t_max` is 0, an overlap that cannot be as deep as `deepest` is returned as a miss. The
    result's `triangle` is left for the caller to set.
    """
    mover, frame = sweep.mover, sweep.frame
    a, b, c = apply(frame, local[0]), apply(frame, local[1]), apply(frame, local[2])
    face_normal = scale(unit(cross(sub(b, a), sub(c, a)), ZERO), sweep.handedness)
    # A shape that starts over a face is pushed out along the face's normal. A push across an edge
    # may be shorter, but it would end in the neighbouring triangle.
    off_plane = _push_off_plane(a, face_normal, mover)
    is_over_face = off_plane.depth > 0 and _is_over_face(a, b, c, face_normal)
    max_depth = off_plane.depth
    if not is_over_face:
        max_depth = smaller(max_depth, _depth_in_bounds(a, b, c, mover))
    if t_max == 0 and max_depth < deepest - sweep.tolerance:
        return MeshTouch(no_touch(), ZERO, NO_TRIANGLE, False)
    if sweep.cull_back_faces and dot(face_normal, mover.motion) > 0:
        t_max = 0.0  # a back face stops only what starts in it
    points, triangle = _new_points(), _new_triangle()
    points[0], points[1], points[2] = a
    points[3], points[4], points[5] = b
    points[6], points[7], points[8] = c
    triangle[0], triangle[1], triangle[2] = 0, 1, 2
    convex = Convex(points, triangle, 0.0, IDENTITY_MAP, 0.0, sweep.tolerance)
    contact = sweep_convex(convex, mover, t_max, not (sweep.any_hit or is_over_face))
    if contact.t == 0:
        contact = off_plane if is_over_face else contact
    elif contact.t < math.inf and largest_part(mover.half) > 0:
        contact = central_contact(convex, mover, contact)

    side = dot(face_normal, contact.normal)
    is_back_face = side < 0 if abs(side) > SAME_CONTACT else dot(face_normal, mover.motion) > 0
    is_back_face &= not (sweep.cull_back_faces and contact.t > 0)
    return MeshTouch(
        contact, scale(face_normal, -1.0 if is_back_face else 1.0), NO_TRIANGLE, is_back_face
    )


@inline
def is_better(new: MeshTouch, old: MeshTouch, sweep: MeshSweep, t_tolerance: float) -> bool:
    """Return whether a sweep should report the hit `new` in place of `old`.

    The deepest initial overlap wins, or else the earliest contact. Among contacts within
    `t_tolerance` of each other, a front face wins, then the face most opposed to the motion, then
    the contact nearest to the shape's centre, and then the lowest triangle index.
    """
    if new.touch.t == 0 and old.touch.t == 0:
        return (new.touch.depth, old.triangle) > (old.touch.depth, new.triangle)
    if abs(new.touch.t - old.touch.t) > t_tolerance or new.touch.t == 0 or old.touch.t == 0:
        return new.touch.t < old.touch.t
    if new.back_face != old.back_face:
        return old.back_face
    motion = sweep.mover.motion
    advantage = dot(sub(old.face_normal, new.face_normal), motion)
    if abs(advantage) > SAME_CONTACT * length(motion):
        return advantage > 0
    centre = scale(motion, new.touch.t)
    advantage = length(sub(old.touch.point, centre)) - length(sub(new.touch.point, centre))
    return advantage > 0 if abs(advantage) > sweep.tolerance else new.triangle < old.triangle


@inline
def _earliest_lane(mask: int, entry_distances: Float8) -> int:
    """Return the lane, among those in `mask`, that has the least entry distance."""
    best = first_lane(mask)
    while mask:
        if lane(entry_distances, first_lane(mask)) < lane(entry_distances, best):
            best = first_lane(mask)
        mask &= mask - 1
    return int(best)


@subroutine
def sweep_mesh(
    mesh: ShapeRecord, sweep: MeshSweep, t_max: float, counters: CounterRecord
) -> MeshTouch:
    """Return a sweep's first contact with a mesh up to `t_max`, or its deepest initial overlap."""
    nodes, corners, order = nodes_in(mesh.nodes), floats_in(mesh.corners), ints_in(mesh.order)
    ray = aim(mesh.extent, sweep.origin, sweep.direction, sweep.reach)
    lanes, speed = _broadcast_sweep(sweep, ray.t_start, ray.margin), length(sweep.mover.motion)
    best, t_tolerance = MeshTouch(no_touch(), ZERO, NO_TRIANGLE, False), SAME_CONTACT / speed

    stack = new_stack()
    stack_size = begin(ray, stack)
    while True:
        leaf, stack_size = next_leaf(nodes, ray, stack, stack_size, t_max, counters)
        if leaf == FINISHED:
            return best
        first, count = leaf_items(leaf)
        counters.triangles += count
        mask, entry_distances = _filter_triangles(
            corners, first * ROWS, count, lanes, (t_max - ray.t_start) * speed
        )
        while mask:
            item = _earliest_lane(mask, entry_distances)
            mask &= ~(1 << item)
            if lane(entry_distances, item) > (t_max - ray.t_start) * speed:
                break
            local = leaf_triangle(corners, first * ROWS + item, count, 0, 1, 2)
            hit = _sweep_triangle(sweep, local, t_max, larger(best.touch.depth, sweep.least_depth))
            hit = MeshTouch(hit.touch, hit.face_normal, wide(order[first + item]), hit.back_face)
            if hit.touch.t < math.inf and is_better(hit, best, sweep, t_tolerance):
                if sweep.any_hit:
                    return hit
                best = hit
                t_max = smaller(t_max, hit.touch.t + t_tolerance) if hit.touch.t > 0 else 0.0
