"""A sweep's exact contact with one triangle of a mesh.

The triangle's face is tried first, then what `sweep_triangle.py` can settle, and GJK comes last.
"""

import math

import numpy as np

from ..geometry.closest_point import closest_point_on_triangle
from ..geometry.gjk import ConvexProxy, gjk_box_distance, new_simplex
from ..geometry.sweep import MovingShape, SweepContact, no_contact, recentre_contact, sweep_convex
from ..geometry.sweep_triangle import (
    CORES_OVERLAP,
    UNSETTLED,
    bare_contact,
    is_over_face,
    minimum_translation,
    sweep_box,
    sweep_round,
)
from ..geometry.vectors import (
    IDENTITY_AFFINE,
    ZERO,
    Triangle,
    Vec3,
    abs_components,
    add_scaled,
    apply_affine,
    cross,
    dot,
    fast_max,
    fast_min,
    normalize_or,
    scale,
    sub,
)
from ..runtime.arrays import Array
from ..runtime.compiler import inline, subroutine
from ..runtime.memory import stack_array
from ..settings import CONTACT_TIE_DISTANCE
from .ray_mesh import NO_TRIANGLE
from .sweep_records import ColliderSweepHit, MeshSweep

_new_points = stack_array(np.float64, 9)
_new_triangle = stack_array(np.int32, 3)


@inline
def _is_box(mover: MovingShape) -> bool:
    return mover.half_extents[0] + mover.half_extents[1] > 0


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
def _is_well_inside(point: Vec3, start: Vec3, end: Vec3, normal: Vec3) -> bool:
    """Return whether a point is clearly inside an edge of a triangle that winds about `normal`."""
    edge = sub(end, start)
    inside = dot(cross(edge, sub(point, start)), normal)
    return inside * abs(inside) > CONTACT_TIE_DISTANCE**2 * dot(edge, edge)


@inline
def _leading_offset(half_extent: float, normal: float, tolerance: float) -> float:
    """Return the coordinate, on one axis, of the part of a box that is nearest to a plane."""
    return -math.copysign(half_extent, normal) if abs(normal) * half_extent > tolerance else 0.0


@inline
def _sweep_face(
    sweep: MeshSweep, corners: Triangle, plane: SweepContact, t_max: float
) -> SweepContact:
    """Return a sweep's contact with a triangle where its plane settles that, or `UNSETTLED`.

    `plane` is the result of `_push_off_plane`. The shape first touches the plane at one point. If
    that is in the triangle, it is the contact.
    """
    mover, normal, tolerance = sweep.mover, plane.normal, sweep.tolerance
    approach_speed = -dot(normal, mover.displacement)
    depth = approach_speed * t_max + plane.depth
    if plane.depth > -CONTACT_TIE_DISTANCE or depth <= 0:
        return bare_contact(UNSETTLED)
    t, (x, y, z), (a, b, c) = -plane.depth / approach_speed, mover.half_extents, corners
    lead = (
        _leading_offset(x, normal[0], tolerance),
        _leading_offset(y, normal[1], tolerance),
        _leading_offset(z, normal[2], tolerance),
    )
    point = add_scaled(add_scaled(lead, mover.displacement, t), normal, -mover.radius)
    winding = scale(normal, math.copysign(1.0, dot(cross(sub(b, a), sub(c, a)), normal)))
    is_inside = _is_well_inside(point, a, b, winding) & _is_well_inside(point, b, c, winding)
    is_inside &= _is_well_inside(point, c, a, winding)
    return SweepContact(t if is_inside else UNSETTLED, normal, point, 0.0)


@inline
def _may_touch_along_a_line(mover: MovingShape, normal: Vec3) -> bool:
    """Return whether a contact may be more than a point: a box's, or that of a capsule's side."""
    z = mover.half_extents[2]
    return _is_box(mover) or (z > 0 and abs(normal[2]) * z < math.sqrt(CONTACT_TIE_DISTANCE))


@inline
def _as_convex(triangle: Triangle, points: Array, indices: Array, tolerance: float) -> ConvexProxy:
    """Return a triangle in the form that GJK takes, in two arrays of 9 and of 3."""
    points[0], points[1], points[2] = triangle[0]
    points[3], points[4], points[5] = triangle[1]
    points[6], points[7], points[8] = triangle[2]
    indices[0], indices[1], indices[2] = 0, 1, 2
    return ConvexProxy(points, indices, 0.0, IDENTITY_AFFINE, 0.0, tolerance, 0.0)


@inline
def _sweep_past_face(
    sweep: MeshSweep,
    triangle: Triangle,
    plane: SweepContact,
    t_min: float,
    t_max: float,
    deepest: float,
) -> SweepContact:
    """Return a contact that `_sweep_face` has not settled.

    An overlap that is not `deepest` deep may get no point, and with infinity gets no depth.
    """
    mover, tolerance, wants_depth = sweep.mover, sweep.tolerance, deepest < math.inf
    if not _is_box(mover):
        contact = sweep_round(triangle, mover, plane, t_min, t_max, tolerance)
    elif mover.radius:
        contact = bare_contact(UNSETTLED)
    else:
        contact = sweep_box(triangle, mover, t_max, tolerance)
        if contact.t > 0:
            return contact
    convex = _as_convex(triangle, _new_points(), _new_triangle(), tolerance)
    if contact.t == UNSETTLED:
        contact = sweep_convex(convex, mover, t_max, wants_depth)
    elif contact.t == CORES_OVERLAP:
        point, contact = contact.point, bare_contact(0.0)
        if wants_depth:
            contact = minimum_translation(triangle, mover, tolerance)
        if contact.depth >= deepest and _is_box(mover) and not sweep.min_depth:
            point = closest_point_on_triangle(triangle[0], triangle[1], triangle[2])[0]
            if max(sub(abs_components(point), mover.half_extents)) > 0:
                point = gjk_box_distance(convex, mover.half_extents, ZERO, new_simplex(), 0).point
        contact = SweepContact(0.0, contact.normal, point, contact.depth)
    if 0 < contact.t < math.inf and _may_touch_along_a_line(mover, contact.normal):
        contact = recentre_contact(convex, mover, contact)
    return contact


@subroutine
def sweep_triangle(
    sweep: MeshSweep, local: Triangle, t_min: float, t_max: float, deepest: float
) -> ColliderSweepHit:
    """Return a sweep's contact, up to `t_max`, with the mesh-space triangle `local`.

    There is none before `t_min`. If `t_max` is 0, an overlap that cannot be as deep as `deepest` is
    returned as a miss. The result's `triangle` is left for the caller to set.
    """
    mover, frame = sweep.mover, sweep.frame
    a = apply_affine(frame, local[0])
    b = apply_affine(frame, local[1])
    c = apply_affine(frame, local[2])
    face_normal = scale(normalize_or(cross(sub(b, a), sub(c, a)), ZERO), sweep.handedness)
    # A shape that starts over a face is pushed out along the face's normal. A push across an edge
    # may be shorter, but it would end in the neighbouring triangle.
    off_plane = _push_off_plane(a, face_normal, mover)
    is_over = off_plane.depth > 0 and is_over_face((a, b, c), ZERO, face_normal)
    max_depth = off_plane.depth
    if not is_over:
        max_depth = fast_min(max_depth, _depth_in_bounds(a, b, c, mover))
    if t_max == 0 and max_depth < deepest - sweep.tolerance:
        return ColliderSweepHit(no_contact(), ZERO, NO_TRIANGLE, False)
    if sweep.cull_back_faces and dot(face_normal, mover.displacement) > 0:
        t_max = 0.0  # a back face stops only what starts in it
    contact = _sweep_face(sweep, (a, b, c), off_plane, t_max)
    if contact.t == UNSETTLED:
        deepest = math.inf if sweep.any_hit or is_over else deepest
        contact = _sweep_past_face(sweep, (a, b, c), off_plane, t_min, t_max, deepest)
        contact = off_plane if contact.t == 0 and is_over else contact

    side = dot(face_normal, contact.normal)
    is_back_face = (
        side < 0 if abs(side) > CONTACT_TIE_DISTANCE else dot(face_normal, mover.displacement) > 0
    )
    is_back_face &= not (sweep.cull_back_faces and contact.t > 0)
    return ColliderSweepHit(
        contact, scale(face_normal, -1.0 if is_back_face else 1.0), NO_TRIANGLE, is_back_face
    )
