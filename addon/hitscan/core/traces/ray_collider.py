"""A ray against one placed shape of any kind."""

import math
from typing import NamedTuple

from ..bvh.ray_mesh import NO_TRIANGLE, meet_mesh
from ..geometry.ray_convex import NO_FACE, convex_normal, convex_span
from ..geometry.shape import MESH, ROUND, VOXELS, shape_at
from ..geometry.vectors import (
    ZERO,
    Vec3,
    along,
    largest_part,
    map_normal,
    map_vector,
    scale,
    sub,
    translation,
    unit,
)
from ..runtime.arrays import AnyRecord, wide
from ..runtime.compiler import inline
from ..voxels.ray_grid import meet_voxels
from .records import ANY


class Crossing(NamedTuple):
    """Where a ray meets a shape, with the surface's outward normal. t is infinite on a miss."""

    t: float
    normal: Vec3
    triangle: int
    """Or the `cell_code` of a voxel."""
    started_inside: bool


@inline
def _cross_convex(
    collider: AnyRecord, query: AnyRecord, origin: Vec3, direction: Vec3, t_min: float
) -> Crossing:
    shape = shape_at(collider.shape)
    span = convex_span(shape, origin, direction)
    if span.enter > span.leave or span.leave < t_min:
        return Crossing(math.inf, ZERO, NO_TRIANGLE, False)
    is_ball = shape.kind == ROUND and shape.half_segment == 0
    if span.enter >= t_min:
        t, face = span.enter + 0.0, span.enter_face  # adding 0 turns -0.0 into 0.0
    elif t_min > 0 or (query.is_ray and is_ball):
        t, face = span.leave, span.leave_face
    else:
        t, face = 0.0, NO_FACE
    if t == math.inf:
        return Crossing(math.inf, ZERO, NO_TRIANGLE, False)
    normal = convex_normal(shape, collider.to_local, along(origin, direction, t), face)
    return Crossing(t, normal, NO_TRIANGLE, t == 0)


@inline
def cross_collider(
    collider: AnyRecord,
    query: AnyRecord,
    origin: Vec3,
    direction: Vec3,
    t_min: float,
    t_max: float,
    tally: AnyRecord,
) -> Crossing:
    """The first crossing from `t_min` to `t_max`."""
    # Subtracting first keeps a hit 10 km from the origin as exact as one beside it.
    local_origin = map_vector(collider.to_local, sub(origin, translation(collider.to_world)))
    local_direction = map_vector(collider.to_local, direction)
    shape = shape_at(collider.shape)
    if shape.kind == MESH:
        cull, any_hit = query.cull_back_faces and not collider.double_sided, query.gather == ANY
        met = meet_mesh(shape, local_origin, local_direction, t_min, t_max, cull, any_hit, tally)
        local = Crossing(met.t, met.normal, met.triangle, False)
    elif shape.kind == VOXELS:
        t, normal, code = math.inf, ZERO, NO_TRIANGLE
        if t_min == 0:  # a grid has one crossing: its first
            t, normal, code = meet_voxels(
                shape, local_origin, local_direction, query.reach, wide(query.voxel_policy)
            )
        local = Crossing(t, normal, code, t == 0)
    else:
        local = _cross_convex(collider, query, local_origin, local_direction, t_min)
    if local.t > t_max or local.t == math.inf:
        return Crossing(math.inf, ZERO, NO_TRIANGLE, False)
    normal = map_normal(collider.to_local, local.normal)
    normal = unit(normal if largest_part(normal) > 0 else scale(direction, -1.0), ZERO)
    return Crossing(local.t, normal, local.triangle, local.started_inside)
