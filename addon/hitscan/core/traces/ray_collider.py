"""Intersecting a ray with one collider of any kind."""

import math
from typing import NamedTuple

from ..bvh.ray_mesh import NO_TRIANGLE, intersect_mesh
from ..colliders.records import ColliderRecord
from ..geometry.ray_convex import NO_FACE, convex_normal, intersect_convex
from ..geometry.shape import MESH, ROUND, VOXELS, shape_at
from ..geometry.vectors import (
    ZERO,
    Vec3,
    add_scaled,
    max_abs,
    normalize_or,
    scale,
    transform_normal,
)
from ..runtime.arrays import to_int64
from ..runtime.compiler import inline
from ..runtime.counters import CounterRecord
from ..voxels.ray_grid import intersect_voxels
from .records import ANY_HIT, QueryRecord
from .traversal import ray_to_local


class RayIntersection(NamedTuple):
    """The point at which a ray hits a collider, with the surface's outward normal.

    `t` is infinite on a miss.
    """

    t: float
    normal: Vec3
    triangle: int
    """The index of a mesh's triangle, the code of a voxel's cell, or `NO_TRIANGLE`."""
    started_inside: bool


@inline
def _intersect_convex(
    collider: ColliderRecord, query: QueryRecord, origin: Vec3, direction: Vec3, t_min: float
) -> RayIntersection:
    """Return the first intersection, from `t_min` on, of a local-space ray with a convex shape.

    From inside, the hit is at t = 0. It is on the far side instead if `t_min` is positive, or if
    the query is a plain ray and the shape is a sphere. The normal is in the collider's space.
    """
    shape = shape_at(collider.shape)
    span = intersect_convex(shape, origin, direction)
    if span.t_enter > span.t_exit or span.t_exit < t_min:
        return RayIntersection(math.inf, ZERO, NO_TRIANGLE, False)
    is_sphere = shape.kind == ROUND and shape.half_segment == 0
    if span.t_enter >= t_min:
        t, face = span.t_enter + 0.0, span.enter_face  # adding 0 turns -0.0 into 0.0
    elif t_min > 0 or (query.is_ray and is_sphere):
        t, face = span.t_exit, span.exit_face
    else:
        t, face = 0.0, NO_FACE
    if t == math.inf:
        return RayIntersection(math.inf, ZERO, NO_TRIANGLE, False)
    normal = convex_normal(shape, collider.to_local, add_scaled(origin, direction, t), face)
    return RayIntersection(t, normal, NO_TRIANGLE, t == 0)


@inline
def intersect_solid(
    collider: ColliderRecord, query: QueryRecord, origin: Vec3, direction: Vec3, t_min: float
) -> RayIntersection:
    """Return the first intersection of a local-space ray with a collider that is not a mesh."""
    shape = shape_at(collider.shape)
    if shape.kind != VOXELS:
        return _intersect_convex(collider, query, origin, direction, t_min)
    t, normal, code = math.inf, ZERO, NO_TRIANGLE
    if t_min == 0:  # a voxel grid reports only its first hit
        policy = to_int64(query.voxel_policy)
        t, normal, code = intersect_voxels(shape, origin, direction, query.t_max, policy)
    return RayIntersection(t, normal, code, t == 0)


@inline
def intersection_to_world(
    collider: ColliderRecord, direction: Vec3, local: RayIntersection
) -> RayIntersection:
    """Return a world ray's intersection with its normal as a unit vector in world space."""
    normal = transform_normal(collider.to_local, local.normal)
    normal = normalize_or(normal if max_abs(normal) > 0 else scale(direction, -1.0), ZERO)
    return RayIntersection(local.t, normal, local.triangle, local.started_inside)


@inline
def intersect_collider(
    collider: ColliderRecord,
    query: QueryRecord,
    origin: Vec3,
    direction: Vec3,
    t_min: float,
    t_max: float,
    counters: CounterRecord,
) -> RayIntersection:
    """Return a world ray's first intersection with a collider from `t_min` to `t_max`.

    Its normal is a unit vector in world space.
    """
    local_origin, local_direction = ray_to_local(collider, origin, direction)
    shape = shape_at(collider.shape)
    if shape.kind == MESH:
        cull, any_hit = query.cull_back_faces and not collider.double_sided, query.mode == ANY_HIT
        hit = intersect_mesh(
            shape, local_origin, local_direction, t_min, t_max, cull, any_hit, counters
        )
        local = RayIntersection(hit.t, hit.normal, hit.triangle, False)
    else:
        local = intersect_solid(collider, query, local_origin, local_direction, t_min)
    if local.t > t_max or local.t == math.inf:
        return RayIntersection(math.inf, ZERO, NO_TRIANGLE, False)
    return intersection_to_world(collider, direction, local)
