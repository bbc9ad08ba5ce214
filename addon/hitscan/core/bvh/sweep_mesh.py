"""Sweeping a sphere, a capsule or a box against a mesh.

The tree is traversed in the mesh's space, by a ray that is widened to the swept shape's bounds. A
leaf's triangles are transformed into the swept shape's space eight at a time. There a separating
axis test rejects most of them, and gives the rest a distance before which they cannot be touched.
Only those are swept in float64: in closed form if the shape meets a face, and otherwise by GJK.

On an axis n, the shape projects to an interval of radius r = |n| . half_extents + radius length(n).
After it has travelled s along the unit vector d, it can touch a triangle of corners p only if

    min(n . p) - r  <=  s (n . d)  <=  max(n . p) + r
"""

import math
from typing import NamedTuple

import numpy as np

from ..geometry.gjk import ConvexProxy
from ..geometry.shape import ShapeRecord
from ..geometry.sweep import MovingShape, SweepContact, no_contact, recentre_contact, sweep_convex
from ..geometry.vectors import (
    IDENTITY_AFFINE,
    ZERO,
    Affine,
    Vec3,
    abs_components,
    add_scaled,
    apply_affine,
    apply_linear,
    cross,
    dot,
    fast_max,
    fast_min,
    length,
    normalize_or,
    scale,
    sub,
)
from ..runtime.arrays import Array, to_int64
from ..runtime.compiler import inline, subroutine
from ..runtime.counters import CounterRecord
from ..runtime.memory import stack_array
from ..runtime.simd import Float8, lane, less_equal_mask, load, lowest_set_bit, splat, square_root
from ..settings import CONTACT_TIE_DISTANCE, LENGTH_UNDERFLOW_32
from .mesh import FLOATS_PER_TRIANGLE, floats_in, ints_in
from .nodes import decode_leaf, nodes_in
from .ray_mesh import NO_TRIANGLE, leaf_triangle
from .traverse import NO_LEAF, begin_traversal, new_traversal_stack, next_leaf, prepare_ray

_new_points = stack_array(np.float64, 9)
_new_triangle = stack_array(np.int32, 3)


class MeshSweep(NamedTuple):
    """A sweep that is prepared for one mesh or voxel grid.

    "The mesh's space" is its own space, relative to its pivot.
    """

    mover: MovingShape
    """The swept shape and its motion, in the swept shape's own space."""
    frame: Affine
    """The transform from the mesh's space to the swept shape's."""
    origin: Vec3
    """Where the swept shape's centre starts, in the mesh's space."""
    direction: Vec3
    """The motion from t = 0 to t = 1, in the mesh's space."""
    half_extents: Vec3
    """Half the size of the swept shape's bounding box, in the mesh's space."""
    handedness: float
    """-1 if the mesh is mirrored, and otherwise 1."""
    tolerance: float
    """The gap in metres within which two shapes count as touching."""
    min_depth: float
    """The depth in metres below which an initial overlap may be skipped."""
    cull_back_faces: bool
    any_hit: bool


class ColliderSweepHit(NamedTuple):
    """A sweep's contact with one collider, in the swept shape's space."""

    contact: SweepContact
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
    padded = add_scaled(
        mover.half_extents, (1.0, 1.0, 1.0), 2 * max_scale * margin + sweep.tolerance
    )
    origin = _splat3(add_scaled(sweep.origin, sweep.direction, t_start))
    in_lanes = Affine(_splat3(frame.x), _splat3(frame.y), _splat3(frame.z), origin)
    return _SweepLanes(
        in_lanes,
        _splat3(padded),
        splat(mover.radius),
        _splat3(normalize_or(mover.displacement, ZERO)),
    )


@inline
def _transform_corners(corners: Array, start: int, count: int, lanes: _SweepLanes) -> Vec3:
    """Return one corner of each of a leaf's `count` triangles, in the swept shape's space."""
    local = load(corners, start), load(corners, start + count), load(corners, start + 2 * count)
    return apply_linear(lanes.frame, sub(local, lanes.frame.translation))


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
    size = square_root(dot(axis, axis)) + splat(LENGTH_UNDERFLOW_32)
    projected_radius = dot(abs_components(axis), lanes.half_extents) + lanes.radius * size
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
    if less_equal_mask(interval[0], interval[1]) & used:
        for edge in (sub(b, a), sub(c, b), sub(a, c)):
            interval = _clip_interval(interval, cross(edge, lanes.unit_direction), triangle, lanes)
    return less_equal_mask(interval[0], interval[1]) & used, interval[0]


@inline
def _is_over_face(a: Vec3, b: Vec3, c: Vec3, face_normal: Vec3) -> bool:
    """Return whether the origin lies straight above or below the triangle abc, along its normal."""
    u = dot(cross(b, c), face_normal)
    v = dot(cross(c, a), face_normal)
    w = dot(cross(a, b), face_normal)
    margin = CONTACT_TIE_DISTANCE * abs(u + v + w)
    return fast_min(fast_min(u, v), w) >= -margin or fast_max(fast_max(u, v), w) <= margin


@inline
def _push_off_plane(corner: Vec3, face_normal: Vec3, mover: MovingShape) -> SweepContact:
    """Return the overlap that pushes the swept shape out of a triangle's plane, along the normal.

    The push is toward the side that the shape's centre is on. The depth is negative if it is clear.
    """
    height = -dot(corner, face_normal)
    depth = dot(abs_components(face_normal), mover.half_extents) + mover.radius - abs(height)
    return SweepContact(
        0.0, scale(face_normal, -1.0 if height < 0 else 1.0), scale(face_normal, -height), depth
    )


@inline
def _depth_in_bounds(a: Vec3, b: Vec3, c: Vec3, mover: MovingShape) -> float:
    """Return how deep the swept shape starts in a triangle's bounding box.

    That is an upper bound on its penetration of the triangle itself.
    """
    depth = math.inf
    for axis in range(3):
        low = fast_min(fast_min(a[axis], b[axis]), c[axis])
        high = fast_max(fast_max(a[axis], b[axis]), c[axis])
        depth = fast_min(depth, mover.half_extents[axis] + mover.radius + fast_min(high, -low))
    return depth


@inline
def _outside_edge(point: Vec3, start: Vec3, end: Vec3, normal: Vec3) -> float:
    """Return how far a point is outside an edge of a triangle that winds about `normal`."""
    return dot(cross(sub(point, start), sub(end, start)), normal) / length(sub(end, start))


@inline
def _leading_offset(half_extent: float, normal: float, tolerance: float) -> float:
    """Return the coordinate, on one axis, of the part of a box that is nearest to a plane."""
    return -math.copysign(half_extent, normal) if abs(normal) * half_extent > tolerance else 0.0


@inline
def _sweep_face(
    sweep: MeshSweep, corners: tuple[Vec3, Vec3, Vec3], plane: SweepContact, t_max: float
) -> SweepContact:
    """Return a sweep's contact with a triangle where its plane settles that; or else one at t = 0.

    `plane` is the result of `_push_off_plane`. The shape first touches the plane at one point. If
    that is in the triangle, it is the contact. If it is far outside, there is none by `t_max`: a
    sphere that is d deep in the plane cuts a disc of radius sqrt(2 r d) from it.
    """
    mover, normal, tolerance = sweep.mover, plane.normal, sweep.tolerance
    approach_speed = -dot(normal, mover.displacement)
    depth = approach_speed * t_max + plane.depth
    if plane.depth > -CONTACT_TIE_DISTANCE or depth <= 0:
        return SweepContact(0.0, ZERO, ZERO, 0.0)
    t, (x, y, z), (a, b, c) = -plane.depth / approach_speed, mover.half_extents, corners
    lead = (
        _leading_offset(x, normal[0], tolerance),
        _leading_offset(y, normal[1], tolerance),
        _leading_offset(z, normal[2], tolerance),
    )
    point = add_scaled(add_scaled(lead, mover.displacement, t), normal, -mover.radius)
    winding = scale(normal, math.copysign(1.0, dot(cross(sub(b, a), sub(c, a)), normal)))
    outside = fast_max(_outside_edge(point, a, b, winding), _outside_edge(point, b, c, winding))
    outside = fast_max(outside, _outside_edge(point, c, a, winding))
    if outside < -CONTACT_TIE_DISTANCE:
        return SweepContact(t, normal, point, 0.0)
    depth += CONTACT_TIE_DISTANCE
    along_axis = fast_min(depth / abs(normal[2]), 2 * z)  # of a capsule that leans on the plane
    reach = (
        math.sqrt(2 * mover.radius * depth) + along_axis + length(mover.displacement) * (t_max - t)
    )
    return no_contact() if x + y == 0 and outside > reach else SweepContact(0.0, ZERO, ZERO, 0.0)


@inline
def _may_touch_along_a_line(mover: MovingShape, normal: Vec3) -> bool:
    """Return whether a contact may be more than a point: a box's, or that of a capsule's side."""
    x, y, z = mover.half_extents
    return x + y > 0 or (z > 0 and abs(normal[2]) * z < math.sqrt(CONTACT_TIE_DISTANCE))


@subroutine
def _sweep_triangle(
    sweep: MeshSweep, local: tuple[Vec3, Vec3, Vec3], t_max: float, deepest: float
) -> ColliderSweepHit:
    """Return a sweep's contact, up to `t_max`, with the mesh-space triangle `local`.

    If `t_max` is 0, an overlap that cannot be as deep as `deepest` is returned as a miss. The
    result's `triangle` is left for the caller to set.
    """
    mover, frame = sweep.mover, sweep.frame
    a = apply_affine(frame, local[0])
    b = apply_affine(frame, local[1])
    c = apply_affine(frame, local[2])
    face_normal = scale(normalize_or(cross(sub(b, a), sub(c, a)), ZERO), sweep.handedness)
    # A shape that starts over a face is pushed out along the face's normal. A push across an edge
    # may be shorter, but it would end in the neighbouring triangle.
    off_plane = _push_off_plane(a, face_normal, mover)
    is_over_face = off_plane.depth > 0 and _is_over_face(a, b, c, face_normal)
    max_depth = off_plane.depth
    if not is_over_face:
        max_depth = fast_min(max_depth, _depth_in_bounds(a, b, c, mover))
    if t_max == 0 and max_depth < deepest - sweep.tolerance:
        return ColliderSweepHit(no_contact(), ZERO, NO_TRIANGLE, False)
    if sweep.cull_back_faces and dot(face_normal, mover.displacement) > 0:
        t_max = 0.0  # a back face stops only what starts in it
    contact = _sweep_face(sweep, (a, b, c), off_plane, t_max)
    if contact.t == 0:
        points, triangle = _new_points(), _new_triangle()
        points[0], points[1], points[2] = a
        points[3], points[4], points[5] = b
        points[6], points[7], points[8] = c
        triangle[0], triangle[1], triangle[2] = 0, 1, 2
        convex = ConvexProxy(points, triangle, 0.0, IDENTITY_AFFINE, 0.0, sweep.tolerance, 0.0)
        contact = sweep_convex(convex, mover, t_max, not (sweep.any_hit or is_over_face))
        if contact.t == 0:
            contact = off_plane if is_over_face else contact
        elif contact.t < math.inf and _may_touch_along_a_line(mover, contact.normal):
            contact = recentre_contact(convex, mover, contact)

    side = dot(face_normal, contact.normal)
    is_back_face = (
        side < 0 if abs(side) > CONTACT_TIE_DISTANCE else dot(face_normal, mover.displacement) > 0
    )
    is_back_face &= not (sweep.cull_back_faces and contact.t > 0)
    return ColliderSweepHit(
        contact, scale(face_normal, -1.0 if is_back_face else 1.0), NO_TRIANGLE, is_back_face
    )


@inline
def is_better_hit(
    new: ColliderSweepHit, old: ColliderSweepHit, sweep: MeshSweep, t_tolerance: float
) -> bool:
    """Return whether a sweep should report the hit `new` in place of `old`.

    The deepest initial overlap wins, or else the earliest contact. Among contacts within
    `t_tolerance` of each other, a front face wins, then the face most opposed to the motion, then
    the contact nearest to the shape's centre, and then the lowest triangle index.
    """
    if new.contact.t == 0 and old.contact.t == 0:
        return (new.contact.depth, old.triangle) > (old.contact.depth, new.triangle)
    if abs(new.contact.t - old.contact.t) > t_tolerance or new.contact.t == 0 or old.contact.t == 0:
        return new.contact.t < old.contact.t
    if new.back_face != old.back_face:
        return old.back_face
    motion = sweep.mover.displacement
    advantage = dot(sub(old.face_normal, new.face_normal), motion)
    if abs(advantage) > CONTACT_TIE_DISTANCE * length(motion):
        return advantage > 0
    centre = scale(motion, new.contact.t)
    advantage = length(sub(old.contact.point, centre)) - length(sub(new.contact.point, centre))
    return advantage > 0 if abs(advantage) > sweep.tolerance else new.triangle < old.triangle


@inline
def _earliest_lane(mask: int, entry_distances: Float8) -> int:
    """Return the lane, among those in `mask`, that has the least entry distance."""
    best = lowest_set_bit(mask)
    while mask:
        if lane(entry_distances, lowest_set_bit(mask)) < lane(entry_distances, best):
            best = lowest_set_bit(mask)
        mask &= mask - 1
    return int(best)


@subroutine
def sweep_mesh(
    mesh: ShapeRecord, sweep: MeshSweep, t_max: float, counters: CounterRecord
) -> ColliderSweepHit:
    """Return a sweep's first contact with a mesh up to `t_max`, or its deepest initial overlap."""
    nodes, corners, order = nodes_in(mesh.nodes), floats_in(mesh.corners), ints_in(mesh.order)
    ray = prepare_ray(mesh.extent, sweep.origin, sweep.direction, sweep.half_extents)
    lanes = _broadcast_sweep(sweep, ray.t_start, ray.margin)
    speed = length(sweep.mover.displacement)
    best = ColliderSweepHit(no_contact(), ZERO, NO_TRIANGLE, False)
    t_tolerance = CONTACT_TIE_DISTANCE / speed

    stack = new_traversal_stack()
    stack_size = begin_traversal(ray, stack)
    while True:
        leaf, stack_size = next_leaf(nodes, ray, stack, stack_size, t_max, counters)
        if leaf == NO_LEAF:
            return best
        first, count = decode_leaf(leaf)
        counters.triangles += count
        mask, entry_distances = _filter_triangles(
            corners, first * FLOATS_PER_TRIANGLE, count, lanes, (t_max - ray.t_start) * speed
        )
        while mask:
            item = _earliest_lane(mask, entry_distances)
            mask &= ~(1 << item)
            if lane(entry_distances, item) > (t_max - ray.t_start) * speed:
                break
            local = leaf_triangle(corners, first * FLOATS_PER_TRIANGLE + item, count, 0, 1, 2)
            hit = _sweep_triangle(
                sweep, local, t_max, fast_max(best.contact.depth, sweep.min_depth)
            )
            hit = ColliderSweepHit(
                hit.contact, hit.face_normal, to_int64(order[first + item]), hit.back_face
            )
            if hit.contact.t < math.inf and is_better_hit(hit, best, sweep, t_tolerance):
                if sweep.any_hit:
                    return hit
                best = hit
                t_max = fast_min(t_max, hit.contact.t + t_tolerance) if hit.contact.t > 0 else 0.0
