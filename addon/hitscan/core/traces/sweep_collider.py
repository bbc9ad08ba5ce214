"""Sweeping a sphere, a capsule or a box against one collider of any kind."""

import math
from typing import NamedTuple

from ..bvh.mesh import ints_in
from ..bvh.ray_mesh import NO_TRIANGLE
from ..bvh.sweep_mesh import sweep_mesh
from ..bvh.sweep_records import ColliderSweepHit, MeshSweep
from ..colliders.records import ColliderRecord
from ..geometry.convex import doubles_in, planes_in
from ..geometry.gjk import ConvexProxy
from ..geometry.shape import MESH, ShapeRecord, shape_at
from ..geometry.sweep import MovingShape, SweepContact, recentre_contact, sweep_convex
from ..geometry.vectors import (
    ZERO,
    Affine,
    Vec3,
    abs_components,
    add,
    add_scaled,
    apply_linear,
    apply_transposed,
    cross,
    dot,
    length,
    max_abs,
    normalize_or,
    row,
    sub,
    transform_normal,
    transform_vector,
    translation,
    vec,
)
from ..runtime.compiler import inline, subroutine
from ..runtime.counters import CounterRecord
from ..settings import (
    CONTACT_TIE_DISTANCE,
    CONTACT_TOLERANCE,
    EPSILON_64,
    MAX_DEPENETRATION_ITERATIONS,
    RELIABLE_NORMAL_FACTOR,
)
from ..voxels.sweep_grid import sweep_voxels
from .records import ANY_HIT, QueryRecord


class WorldSweep(NamedTuple):
    """A swept shape with its pose and its motion in the world."""

    mover: MovingShape
    """The swept shape and its motion, in the shape's own space."""
    axes: Affine
    """The rotation from the world to the shape's space, with the start as its `translation`."""
    direction: Vec3
    """The motion from t = 0 to t = 1, in world space."""


@inline
def projected_radius(axis: Vec3, sweep: WorldSweep) -> float:
    """Return how far the swept shape extends from its centre along a world vector, `axis`.

    The result is multiplied by the length of `axis`.
    """
    local_axis = abs_components(apply_linear(sweep.axes, axis))
    return dot(local_axis, sweep.mover.half_extents) + sweep.mover.radius * length(axis)


@inline
def collider_to_frame(collider: ColliderRecord, axes: Affine) -> Affine:
    """Return the transform from a collider's space, relative to its pivot, to the frame `axes`."""
    pivot = transform_vector(collider.to_world, vec(shape_at(collider.shape).pivot))
    shift = apply_linear(axes, add(sub(translation(collider.to_world), axes.translation), pivot))
    x, y = transform_normal(collider.to_world, axes.x), transform_normal(collider.to_world, axes.y)
    return Affine(x, y, transform_normal(collider.to_world, axes.z), shift)


@inline
def local_point(collider: ColliderRecord, point: Vec3) -> Vec3:
    """Return a world point in a collider's own space, relative to its pivot."""
    offset = sub(point, translation(collider.to_world))
    return sub(transform_vector(collider.to_local, offset), vec(shape_at(collider.shape).pivot))


@inline
def _tolerance(shape: ShapeRecord, frame: Affine, travel: float) -> float:
    """Return the gap in metres within which shapes touch, with an allowance for rounding."""
    size = shape.extent * (length(frame.x) + length(frame.y) + length(frame.z))
    return float(CONTACT_TOLERANCE + EPSILON_64 * (size + max_abs(frame.translation) + travel))


@inline
def as_convex(collider: ColliderRecord, frame: Affine) -> ConvexProxy:
    """Return a convex collider's shape, transformed by `frame`, in the form GJK takes.

    A radius that is scaled uniformly stays a radius. Otherwise it is stretched with the shape.
    """
    shape = shape_at(collider.shape)
    local_radius = 0.0 if collider.uniform_scale else shape.radius
    points, triangles = doubles_in(shape.points), ints_in(shape.triangles)
    radius = shape.radius * collider.uniform_scale
    return ConvexProxy(
        points, triangles, local_radius, frame, radius, _tolerance(shape, frame, 0.0), 0.0
    )


@inline
def _most_opposed_normal(
    collider: ColliderRecord, sweep: WorldSweep, contact: SweepContact
) -> Vec3:
    """Return the normal of the face at a contact that is most opposed to the sweep's motion.

    It is in the swept shape's space. A shape with no faces gives the contact's own normal.
    """
    point = local_point(
        collider, add(sweep.axes.translation, apply_transposed(sweep.axes, contact.point))
    )
    planes = planes_in(shape_at(collider.shape).planes)
    best = contact.normal
    most_opposed = -math.inf
    for index in range(len(planes)):
        normal = transform_normal(collider.to_local, vec(planes[index].normal))
        if planes[index].offset - dot(
            vec(planes[index].normal), point
        ) <= CONTACT_TIE_DISTANCE * length(normal):
            normal = normalize_or(normal, ZERO)
            if -dot(normal, sweep.direction) > most_opposed:
                best, most_opposed = apply_linear(sweep.axes, normal), -dot(normal, sweep.direction)
    return best


@inline
def _sweep_convex_collider(
    collider: ColliderRecord, query: QueryRecord, sweep: WorldSweep, t_max: float
) -> ColliderSweepHit:
    """Return a sweep's first contact with a convex collider, up to `t_max`."""
    convex = as_convex(collider, collider_to_frame(collider, sweep.axes))
    contact = sweep_convex(convex, sweep.mover, t_max, query.mode != ANY_HIT)
    face_normal = contact.normal
    if 0 < contact.t < math.inf and query.mode != ANY_HIT:
        contact = recentre_contact(convex, sweep.mover, contact)
        face_normal = _most_opposed_normal(collider, sweep, contact)
    return ColliderSweepHit(contact, face_normal, NO_TRIANGLE, False)


@inline
def _to_mesh_sweep(
    collider: ColliderRecord, query: QueryRecord, sweep: WorldSweep, push: Vec3
) -> MeshSweep:
    """Return a sweep prepared for a mesh or voxel collider, with its start moved by `push`.

    `push` is in the swept shape's space.
    """
    start_axes, to_local = sweep.axes, collider.to_local
    axes = Affine(
        start_axes.x,
        start_axes.y,
        start_axes.z,
        add(start_axes.translation, apply_transposed(start_axes, push)),
    )
    frame = collider_to_frame(collider, axes)
    x, y = projected_radius(row(to_local, 0), sweep), projected_radius(row(to_local, 1), sweep)
    tolerance = _tolerance(shape_at(collider.shape), frame, max_abs(sweep.direction))
    return MeshSweep(
        sweep.mover,
        frame,
        local_point(collider, axes.translation),
        transform_vector(to_local, sweep.direction),
        (x, y, projected_radius(row(to_local, 2), sweep)),
        math.copysign(1.0, dot(frame.x, cross(frame.y, frame.z))),
        tolerance,
        RELIABLE_NORMAL_FACTOR * tolerance if max_abs(push) > 0 else 0.0,  # a push ends in contact
        query.cull_back_faces and not collider.double_sided,
        query.mode == ANY_HIT,
    )


@inline
def _sweep_mesh_or_voxels(
    collider: ColliderRecord,
    query: QueryRecord,
    sweep: WorldSweep,
    t_max: float,
    counters: CounterRecord,
) -> ColliderSweepHit:
    """Return a sweep's first contact with a mesh or a voxel grid, up to `t_max`.

    An initial overlap is resolved iteratively: leaving one face may not free the shape, as in a
    corner, so the pushes are added up until it is free.
    """
    first = ColliderSweepHit(SweepContact(0.0, ZERO, ZERO, 0.0), ZERO, NO_TRIANGLE, False)
    push = ZERO
    for attempt in range(MAX_DEPENETRATION_ITERATIONS):
        mesh_sweep = _to_mesh_sweep(collider, query, sweep, push)
        shape, limit = shape_at(collider.shape), 0.0 if attempt else t_max
        is_mesh = shape.kind == MESH
        if is_mesh:
            hit = sweep_mesh(shape, mesh_sweep, limit, counters)
        else:
            hit = sweep_voxels(shape, mesh_sweep, limit, counters)
        if attempt == 0:
            first = hit
        if (
            hit.contact.t > 0
            or hit.contact.depth <= RELIABLE_NORMAL_FACTOR * mesh_sweep.tolerance
            or mesh_sweep.any_hit
        ):
            if attempt <= 1:
                return first
            contact = SweepContact(
                0.0, normalize_or(push, first.contact.normal), first.contact.point, length(push)
            )
            return ColliderSweepHit(contact, first.face_normal, first.triangle, first.back_face)
        push = add_scaled(push, hit.contact.normal, hit.contact.depth)
    return first  # the shape is wedged: no push was found that frees it


@subroutine
def sweep_collider(
    collider: ColliderRecord,
    query: QueryRecord,
    sweep: WorldSweep,
    t_max: float,
    counters: CounterRecord,
) -> ColliderSweepHit:
    """Return a sweep's first contact with a collider up to `t_max`, in the swept shape's space."""
    if shape_at(collider.shape).kind >= MESH:
        return _sweep_mesh_or_voxels(collider, query, sweep, t_max, counters)
    return _sweep_convex_collider(collider, query, sweep, t_max)
